import json

import numpy as np
import pandas as pd
import pytest
import torch

from neuroactr import Agents, BuildingSticks, Horizon, TableTask, load_head, parse_model, simulate
from neuroactr.cli.main import main
from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.head import ChoiceHead
from neuroactr.llm.play import play
from neuroactr.llm.prediction import TrainedHead
from neuroactr.llm.specs import BackboneSpec, HeadSpec, TaskSpec
from neuroactr.tasks.building_sticks.problems import CLASSIC
from neuroactr.tasks.narrations import TableNarration
from neuroactr.tasks.turns import Turns

pytest_plugins = ["tests.llm.fixtures"]


def test_play_writes_trials_whose_probabilities_are_those_of_one_pass_over_them(trained, tmp_path):
    arguments = [
        "play",
        str(trained),
        "--agents",
        "60",
        "--dtype",
        "float32",
        "--untuned",
        "--out",
        str(tmp_path),
    ]
    assert main(arguments) == 0
    trials, summary = (
        pd.read_parquet(tmp_path / "trials.parquet"),
        json.loads((tmp_path / "summary.json").read_text()),
    )

    assert len(trials) == 60 * 15 and summary["agents"] == 60 and trials["rt"].isna().all()
    assert trials["p_overshoot"].to_numpy() == pytest.approx(
        load_head(trained).predict(trials)["overshoot"], abs=1e-4
    )
    for _, half in trials.groupby(trials["p_overshoot"] > trials["p_overshoot"].median()):
        assert (half["choice"] == "overshoot").mean() == pytest.approx(
            half["p_overshoot"].mean(), abs=0.095
        )  # 4 SE
    assert set(summary["play"]["overshoot"]) == {"people", "agents", "untuned backbone", "head"}
    report = (tmp_path / "report.html").read_text()
    assert "Playing building-sticks" in report and "Predicting building-sticks" in report


def test_the_agents_beside_the_head_take_parameters(trained, no_plots, tmp_path):
    arguments = ["play", str(trained), "--agents", "3", "--set", "egs=0.01", "--out", str(tmp_path)]
    assert main(arguments) == 0
    # With so little noise only a tie is in doubt. The model's own agents score about 0.57.
    assert json.loads((tmp_path / "summary.json").read_text())["nll"]["floor"] < 0.2
    with pytest.raises(NeuroactrError, match="need `live`"):
        play(load_head(trained), agents=1, parameters={"egs": 1})


def test_a_player_with_no_hands_fares_as_an_agent_that_starts_the_same_way():
    agents = simulate("building-sticks", agents=20).trials
    turns = Turns(BuildingSticks(), Agents(parse_model("(define-model player)"), 20))
    for _, trial in agents.groupby("trial"):
        turns.choose(BuildingSticks.options, torch.tensor((trial["choice"] == "undershoot").to_numpy(int)))
        turns.advance()
    columns = ["choice", "solved", "clicks", "resets"]
    pd.testing.assert_frame_equal(turns.trials()[columns], agents[columns])


def test_a_forced_trial_overrules_the_player():
    turns = Turns(Horizon(1), Agents(parse_model("(define-model player)"), 30))
    while turns.waiting.any():
        turns.choose(Horizon.options, torch.zeros(30, dtype=torch.long))
        turns.advance()
    trials = turns.trials()
    assert (trials.loc[~trials["forced"], "choice"] == "1").all()
    assert trials[trials["forced"]].groupby("agent")["choice"].nunique().eq(2).all()


def test_a_response_that_ends_its_trial_at_once_costs_no_other_trial(tiny_llama):
    """In the same round, some copies get the word that stays for a set time, and the rest the other."""
    rows = [{"stimulus": "red", "answer": "j", "duration": 2}, {"stimulus": "blue", "answer": "f"}]
    task, narration = TableTask(rows * 2, shuffle=True), TableNarration(("stimulus",))
    backbone, tasks = Backbone(BackboneSpec(str(tiny_llama), 2)), [TaskSpec("own", ["f", "j"], None, "")]
    readout = ChoiceHead(backbone.width, 0, tasks)
    head = TrainedHead(HeadSpec(backbone.spec, "", 0, tasks), backbone, readout, [narration], [None])

    trials = play(head, task, agents=8).trials

    assert len(trials) == 8 * 4 and trials["choice"].notna().all()
    assert trials.groupby("trial")["stimulus"].nunique().max() == 2
    assert trials["p_j"].to_numpy() == pytest.approx(head.predict(trials)["j"], abs=1e-4)


def test_a_copy_plays_the_same_among_any_number_of_others(trained):
    head, task = load_head(trained), BuildingSticks(CLASSIC[:4])
    few, many = (play(head, task, agents=count, seed=3).trials for count in (5, 9))
    assert few["choice"].tolist() == many["choice"][:20].tolist()
    assert many["choice"].tolist() != play(head, task, agents=9, seed=4).trials["choice"].tolist()


def test_the_heads_utilities_drive_live_agents(trained):
    head, task = load_head(trained), BuildingSticks(CLASSIC[:3])
    trials = play(head, task, agents=10, live=True).trials
    reading = head.read(0, head.recordings(trials)[0])
    # Neither stick is clearly nearer after the first problem, so only the two force- rules compete.
    lead = (reading.utilities[:, 1] - reading.utilities[:, 3]).numpy()[trials["trial"] > 1]
    noise = np.random.default_rng(0).logistic(0, 3, size=(2, 100_000, 1))
    expected = (lead + noise[0] > noise[1]).mean(axis=0)
    assert trials.loc[trials["trial"] > 1, "p_overshoot"].to_numpy() == pytest.approx(
        expected, abs=0.007
    )  # 4 SE
    assert (trials["rt"] > 1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bandit"], "the head chooses among overshoot"),
        (["--agents", "0"], "at least 1 agent"),
        (["stix"], "unknown task"),
    ],
)
def test_a_mistake_gets_one_message(trained, tmp_path, capsys, arguments, message):
    assert main(["play", str(trained), *arguments, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
