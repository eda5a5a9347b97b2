"""Every driver, on every device at hand, gives what the CPU's indexed driver gives.

On a CPU, the calls that a GPU would capture are made one by one, from the same recording.
"""

import warnings

import pandas as pd
import pytest
import torch
from conformance_checks import EXPECTED, FOLDER, check_deterministic
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

import neuroactr as na
from neuroactr.engine.devices import choose_device
from neuroactr.engine.rows import Masked
from neuroactr.engine.running import describe_agent
from neuroactr.engine.state import State
from neuroactr.engine.tape import record

GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
WAYS = [
    ("cpu", "phased"),
    *(pytest.param("cuda", driver, marks=GPU) for driver in ("indexed", "masked", "phased")),
]
TASKS = [
    na.BuildingSticks([(10, 155, 22, 101), (15, 250, 55, 125)], trials=2),
    na.PairedAssociates(blocks=2),
    na.Horizon(games=2),
]
NEED_THE_HOST = {"compilation", "noisy-compilation"}
COIN = """(define-model coin (sgp :esc t :ul t :egs 0.5) (chunk-type game step) (goal-focus (step call))
  (p heads =goal> step call ==> {action}) (p tails =goal> step call ==>) (spp heads :reward 1))"""


def conformance(name, device, driver, count=1, **options):
    with torch.inference_mode():
        agents = na.Agents(FOLDER / f"{name}.lisp", count).to(device)
        return agents.start(driver=driver, **options).advance(EXPECTED[name]["run_seconds"])


def share_alike(run, reference):
    firings = (run.firings.cpu() == reference.firings).view(run.state.count, -1).all(dim=1)
    return (firings & (run.time.cpu() == reference.time)).double().mean()


@pytest.mark.parametrize(("device", "driver"), WAYS)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_conformance_model_does_the_same(name, device, driver):
    count = 200 if EXPECTED[name]["kind"] == "stochastic" else 2
    run = conformance(name, device, driver, count)

    assert share_alike(run, conformance(name, "cpu", "indexed", count)) >= 0.99  # a float may round otherwise
    assert (run.stepper.replay is not None) == (driver != "indexed" and name not in NEED_THE_HOST)


@GPU
@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name]["kind"] == "deterministic"])
def test_one_agent_on_a_gpu_does_what_lisp_act_r_did(name):
    check_deterministic(describe_agent(conformance(name, "cuda", "auto", traced=True)).data, EXPECTED[name])


@pytest.mark.parametrize(("device", "driver"), WAYS)
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_task_has_the_same_trials_also_after_a_restart(task, device, driver):
    with torch.inference_mode():
        run = na.Agents(task.model, 5, seed=1).to(device).start(task, driver=driver).advance()
        first, again = na.trial_table(run, task), na.trial_table(run.restart(1, 5).advance(), task)

    expected = na.simulate(task, agents=10, seed=1, device="cpu").trials
    pd.testing.assert_frame_equal(pd.concat([first, again], ignore_index=True), expected, atol=1e-5)
    assert (run.stepper.replay is not None) == (driver != "indexed")


@pytest.mark.parametrize("task", [*TASKS, na.Fan()], ids=lambda task: task.name)
def test_a_large_batch_does_what_its_agents_do_in_a_small_one(task):
    """Many agents take other ways through matching, searching and renaming."""
    many, few = (na.simulate(task, agents=count, device="cpu").trials for count in (1200, 40))
    pd.testing.assert_frame_equal(many[: len(few)], few)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_conformance_model_does_the_same_in_a_large_batch(name):
    many, few = (conformance(name, "cpu", "indexed", count) for count in (1200, 20))

    assert many.time[:20].tolist() == few.time.tolist()
    assert many.firings[:20].sum(dim=1).tolist() == few.firings.sum(dim=1).tolist()


def test_chunks_that_nothing_names_are_dropped_and_the_others_keep_their_links():
    """Of 200 goals, those from 20 to 23 form a chain, which later ones hand on. It is then walked back."""
    model = na.parse_model("""(define-model chain (chunk-type link n before sum) (goal-focus (n 1))
      (p early =goal> n =n < n 20 ==> !bind! =m (1+ =n) +goal> n =m)
      (p link =goal> n =n >= n 20 < n 24 ==> !bind! =m (1+ =n) +goal> n =m before =goal)
      (p late =goal> n =n >= n 24 < n 200 before =chain ==> !bind! =m (1+ =n) +goal> n =m before =chain)
      (p turn =goal> n 200 before =chain ?imaginal> state free ==> +goal> sum 0 +imaginal> =chain)
      (p back =goal> sum =sum =imaginal> n =n before =before ==>
        !bind! =more (+ =sum =n) =goal> sum =more +imaginal> =before)
      (p right =goal> sum 66 =imaginal> n 20 before nil ==> -goal>))""")
    run = na.Agents(model, 2)()

    assert run.firings[:, -1].tolist() == [1, 1]  # 23 + 22 + 21, and then the start of the chain
    assert run.engine.parts.memory.fingerprint.width(run.state) < 100


def test_a_step_traces_as_one_graph_that_reads_nothing_back():
    task = TASKS[0]
    run, reference = (na.Agents(task.model, 3).start(task, driver=driver) for driver in ("masked", "indexed"))
    run.engine.reserve(run.state, 30)

    def step(*tensors):
        run.engine.step(Masked(State(list(tensors)), torch.arange(3)))

    with torch.no_grad():
        graph = make_fx(step)(*run.state.detach().tensors)  # which fails on any value that Python asks for
        for _ in range(250):
            graph(*run.state.tensors)
            reference.engine.reserve(reference.state, 1)
            reference.engine.step(reference.everyone)

    tags = {tag for node in graph.graph.nodes for tag in getattr(node.target, "tags", ())}
    assert torch.Tag.data_dependent_output not in tags
    assert "nonzero" not in graph.code
    assert reference.trials["solved"].any()
    torch.testing.assert_close(run.trials, reference.trials, equal_nan=True)
    assert share_alike(run, reference) == 1


def test_recording_a_step_leaves_the_state_as_it_was():
    run = na.Agents(TASKS[0].model, 3).start(TASKS[0], driver="masked").advance(0.3)
    run.engine.deadline[run.everyone] = 60_000
    before = run.state.detach()
    assert record(run.everyone, run.engine.step)
    torch.testing.assert_close(run.state.tensors, before.tensors, equal_nan=True)


@pytest.mark.parametrize(("device", "driver"), WAYS)
def test_a_python_function_is_called_for_each_firing_whatever_the_driver(device, driver):
    calls = []
    model = na.parse_model(COIN.format(action="!eval! (note)"), functions={"note": lambda: calls.append(1)})
    run = na.Agents(model, 20).to(device).start(driver=driver).advance(1)

    assert len(calls) == run.firings[:, 0].sum() > 0
    assert driver == "indexed" or "Python" in run.stepper.reason


@pytest.mark.parametrize(("device", "driver"), WAYS)
def test_gradients_are_the_same_whatever_the_driver(device, driver):
    def gradient(device, driver):
        parameters = {"egs": nn.Parameter(torch.tensor(0.5)), "alpha": nn.Parameter(torch.tensor(0.3))}
        agents = na.Agents(na.parse_model(COIN.format(action="")), 500, parameters=parameters).to(device)
        run = agents.start(driver=driver).advance(0.5)
        (run.mean(run.firings[:, 0].float()) + run.mean(run.utilities[:, 0])).backward()
        return torch.stack([parameter.grad.cpu() for parameter in agents.parameters()])

    expected = gradient("cpu", "indexed")
    assert expected.abs().min() > 0
    torch.testing.assert_close(gradient(device, driver), expected, rtol=1e-3, atol=1e-5)  # the order of sums


@GPU
def test_a_gpu_replays_a_long_run_unasked_unless_the_task_forbids_it():
    task = na.ProbabilityLearning()
    assert na.Agents(task.model, 100).to("cuda")(task).stepper.driver == "phased"
    task.maskable = False
    assert na.Agents(task.model, 100).to("cuda")(task).stepper.driver == "indexed"


@pytest.mark.parametrize("task", [*TASKS, na.Fan(), na.Bandit(games=1)], ids=lambda task: task.name)
def test_every_tensor_of_a_task_is_made_on_the_agents_device(task):
    agents = na.Agents(task.model, 3)
    with torch.device("meta"):  # where any other tensor goes, and cannot be used
        run = agents(task)
    assert run.firings.min() > 0


@pytest.mark.parametrize("name", EXPECTED)
def test_every_tensor_of_a_model_is_made_on_the_agents_device(name):
    with warnings.catch_warnings(action="ignore"):
        agents = na.Agents(FOLDER / f"{name}.lisp")
    with torch.device("meta"):
        run = agents.start(traced=True).advance(min(EXPECTED[name]["run_seconds"], 1))
    assert run.trace


@pytest.mark.parametrize(
    ("agents", "cores", "replayed", "expected"),
    [
        (20_000, 1, True, "cuda"),
        (20_000, 1, False, "cpu"),
        (20_000, 8, True, "cpu"),
        (200_000, 16, True, "cpu"),  # too many to replay, and few for each core
        (1_000_000, 16, True, "cuda"),
    ],
)
def test_a_gpu_is_chosen_only_for_a_large_share_of_a_core(monkeypatch, agents, cores, replayed, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto", agents, cores=cores, replayed=replayed).type == expected


def test_an_unknown_driver_is_refused():
    with pytest.raises(na.NeuroactrError, match="Did you mean 'phased'"):
        na.Agents(na.parse_model(COIN.format(action=""))).start(driver="phase")
