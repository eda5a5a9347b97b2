"""However the agents are dealt out, they do what one batch does."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
import torch

import neuroactr as na
from neuroactr.engine import agents, state
from neuroactr.tasks import blocks, collection, cores, simulation

TASK = na.ProbabilityLearning(trials=6)
SWEEP = {"egs": [0.3, 2.0]}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "block_size", lambda *_: 16)


@pytest.mark.parametrize("options", [{}, {"sweep": SWEEP}, {"details": True}], ids=str)
def test_blocks_give_the_tables_of_one_batch(options, request):
    whole = na.simulate(TASK, agents=41, first_agent=7, **options)
    request.getfixturevalue("small_blocks")
    parts = na.simulate(TASK, agents=41, first_agent=7, **options)

    pd.testing.assert_frame_equal(parts.trials, whole.trials)
    assert parts.firings == whole.firings
    if whole.details is not None:
        pd.testing.assert_frame_equal(parts.details, whole.details)


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(simulation, "processes_for", lambda agents: 3)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
class TestSeveralCores:
    def test_they_give_the_tables_of_one(self, request):
        options = {"agents": 41, "sweep": SWEEP, "details": True}
        whole, draws = na.simulate(TASK, **options), torch.get_rng_state()
        request.getfixturevalue("three_cores")
        request.getfixturevalue("small_blocks")
        parts = na.simulate(TASK, **options)

        pd.testing.assert_frame_equal(parts.trials, whole.trials)
        pd.testing.assert_frame_equal(parts.details, whole.details)
        assert torch.equal(torch.get_rng_state(), draws)

    def test_an_error_keeps_its_message(self, three_cores):
        model = na.parse_model(
            "(define-model spin (sgp :dat 0) (chunk-type c n) (goal-focus (n 1)) (p again =goal> ==> =goal>))"
        )
        with pytest.raises(na.ModelError, match=r"^the model loops with no time passing"):
            na.simulate(TASK, model, agents=6)

    def test_the_share_of_a_process_that_dies_is_done_all_the_same(self):
        parent = os.getpid()

        def work(item):
            if item == 4 and os.getpid() != parent:
                os.kill(os.getpid(), signal.SIGKILL)
            return item, os.getpid() == parent

        done = list(cores.spread(work, range(9), 3))
        assert [item for item, _ in done] == list(range(9))
        assert [item for item, here in done if here] == [0, 3, 4, 6, 7]

    def test_a_fault_in_another_process_is_raised_here_with_its_own_traceback(self):
        with pytest.raises(ZeroDivisionError) as caught:
            list(cores.spread(lambda item: 1 / (item - 1), range(3), 3))
        assert caught.traceback[-1].name == "<lambda>"
        assert not multiprocessing.active_children()

    def test_a_python_function_is_called_in_the_users_own_process(self, three_cores):
        calls = []
        text = (
            "(define-model once (chunk-type c n) (goal-focus (n 1)) (p note =goal> ==> !eval! (note) -goal>))"
        )
        with pytest.warns(na.ModelWarning):
            na.simulate(
                na.BuildingSticks(),
                na.parse_model(text, functions={"note": lambda: calls.append(1)}),
                agents=6,
            )
        assert len(calls) == 6


def test_a_block_that_does_not_fit_in_memory_is_cut_until_it_does(monkeypatch):
    whole, start, sizes = na.simulate(TASK, agents=30), agents.Agents.start, []

    def start_few(self, *arguments, **options):
        sizes.append(self.count)
        if self.count > 10:
            raise state.NoRoomError
        return start(self, *arguments, **options)

    monkeypatch.setattr(agents.Agents, "start", start_few)
    pd.testing.assert_frame_equal(na.simulate(TASK, agents=30).trials, whole.trials)
    assert sizes[:3] == [30, 15, 5]


def test_trials_that_do_not_fit_in_memory_go_to_disk(tmp_path, monkeypatch, small_blocks):
    whole = na.simulate(TASK, agents=25, sweep=SWEEP, spill=tmp_path / "unused")
    assert not whole.spilled
    monkeypatch.setattr(collection, "_MOST_BYTES", 5000)
    result = na.simulate(TASK, agents=25, sweep=SWEEP, spill=tmp_path / "spill")
    na.save_simulation(result, tmp_path / "saved")

    for folder in ("spill", "saved"):
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / folder / "trials.parquet"), whole.trials)
    thinning = result.spilled["trials"].thinning
    sample = whole.trials[whole.trials["agent"] % 25 % thinning == 0].reset_index(drop=True)
    assert thinning > 1
    pd.testing.assert_frame_equal(result.trials, sample)
    assert f"one agent in every {thinning}" in (tmp_path / "saved" / "report.html").read_text()


def test_two_processes_under_torchrun_write_what_one_does(tmp_path):
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2 -m neuroactr"
    command = "simulate probability-learning --agents 33 --seed 5 --set egs=0.5,1,2 --device cpu --out out"
    arguments = [sys.executable, *launch.split(), *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr

    alone = na.simulate("probability-learning", agents=33, seed=5, sweep={"egs": [0.5, 1, 2]})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out" / "trials.parquet"), alone.trials)
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["firings"] == alone.firings
    assert done.stdout.count("99 agents fired") == 1
