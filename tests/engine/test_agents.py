import math

import pytest
import torch
from conformance_checks import EXPECTED, FOLDER
from scipy import stats
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import neuroactr
from neuroactr import Agents, ModelError, ModelWarning, NeuroactrError, parse_model
from neuroactr.engine.noise import agent_keys, derive, uniforms

BANDIT = FOLDER / "noisy-bandit.lisp"
PRACTICE = FOLDER / "noisy-practice.lisp"
RECALL = parse_model("""
(define-model recall (sgp :esc t :blc 1)
  (chunk-type fact size) (add-dm (size 1)) (goal-focus (size 0))
  (p ask =goal> size 0 ==> =goal> size 1 +retrieval> size 1))""")


def test_a_parameter_may_differ_between_agents():
    factors = [0.1, 0.5, 2.0]

    run = Agents(RECALL, 3, parameters={"lf": factors})()

    assert run.time.tolist() == pytest.approx([0.05 + round(factor / math.e, 3) for factor in factors])


def test_the_module_holds_parameters_and_nothing_of_a_run():
    agents = Agents(
        RECALL, 2, parameters={":LF": nn.Parameter(torch.tensor(0.5)), "le": torch.ones(2), "rt": -1}
    )
    agents()
    other = Agents(RECALL, 2, parameters={"lf": nn.Parameter(torch.tensor(9.0)), "le": torch.zeros(2)})

    other.load_state_dict(agents.state_dict())

    assert [name for name, _ in agents.named_parameters()] == ["lf"]
    assert list(agents.state_dict()) == ["lf", "le"]
    assert other().time.tolist() == [0.234] * 2  # 0.05 + 0.5 / e


def test_a_gradient_reaches_a_parameter_through_the_learned_utilities():
    model = parse_model("""
    (define-model twice (sgp :esc t :ul t)
      (chunk-type count left) (goal-focus (left 2))
      (p step =goal> > left 0 left =n ==> !bind! =m (1- =n) =goal> left =m)
      (spp step :reward 3.05))""")
    agents = Agents(model, parameters={"alpha": nn.Parameter(torch.tensor(0.25))})

    agents().utilities.sum().backward()

    assert agents.alpha.grad.item() == pytest.approx(3 * 2 * 0.75)  # U = 3 (1 - (1 - alpha) ** 2)


@pytest.mark.parametrize("model", [BANDIT, PRACTICE])
def test_an_agent_does_the_same_in_any_batch(model):
    whole, part = Agents(model, 300, seed=5)(), Agents(model, 100, seed=5, first=150)()
    alone = Agents(model, seed=5, first=170).start(traced=True).advance()

    # A float sum may differ in its last bit with the shape of the batch, and so round another way.
    assert (whole.time[150:250] == part.time).double().mean() >= 0.99
    assert alone.firings[0].tolist() == whole.firings[170].tolist()
    assert (whole.time != Agents(model, 300, seed=6)().time).double().mean() > 0.8


def test_a_seed_in_the_file_seeds_the_batch_and_leaves_the_agents_different():
    model = parse_model(BANDIT.read_text().replace(":esc t", ":esc t :seed (7 0)"))

    times = Agents(model, 50)().time

    assert times.tolist() == Agents(BANDIT, 50, seed=7)().time.tolist()
    assert len(times.unique()) > 20


def test_running_in_pieces_changes_nothing():
    pieces = Agents(BANDIT, 40).start()
    for _ in range(4):
        pieces.advance(0.7)

    whole = Agents(BANDIT, 40)()
    assert torch.equal(pieces.advance().utilities, whole.utilities)
    assert torch.equal(pieces.time, whole.time)


def test_selected_agents_go_on_as_they_would_have_and_forks_go_their_own_ways():
    run = Agents(BANDIT, 10).start().advance(1.0)
    selected, forked = run.select(torch.tensor([7, 2])), run.fork(20)

    assert torch.equal(forked.firings[::20], run.firings)
    assert selected.advance().time.tolist() == run.advance().time[[7, 2]].tolist()
    assert len(forked.advance().time[:20].unique()) > 5


def test_a_run_leaves_the_number_of_threads_as_it_was():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        Agents(RECALL)()
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(usual)


def test_autocast_leaves_a_run_alone():
    with torch.autocast("cpu"):
        inside = Agents(PRACTICE, 50)()

    assert torch.equal(inside.time, Agents(PRACTICE, 50)().time)


def test_draws_are_uniform_and_unrelated_between_neighbours():
    keys = agent_keys(0, 0, 400, torch.device("cpu"))
    draws = uniforms(derive(derive(keys[:, None], torch.arange(100))[:, :, None], torch.arange(5))).double()

    assert 0 < draws.min() < draws.max() < 1
    assert stats.kstest(draws.flatten(), "uniform").pvalue > 0.001
    for axis in range(3):
        pairs = draws.narrow(axis, 0, draws.shape[axis] - 1), draws.narrow(axis, 1, draws.shape[axis] - 1)
        assert stats.pearsonr(*(side.flatten() for side in pairs)).pvalue > 0.001


@pytest.mark.parametrize("name", EXPECTED)
def test_every_tensor_is_made_on_the_agents_device(name):
    """With another default device, a tensor made without naming ours fails as it would beside a GPU."""
    agents, seconds = Agents(FOLDER / f"{name}.lisp", 3), EXPECTED[name]["run_seconds"]

    with torch.device("meta"):
        elsewhere = agents(seconds=seconds)

    assert elsewhere.time.tolist() == agents(seconds=seconds).time.tolist()


def test_a_task_keeps_to_the_agents_device_too():
    task = neuroactr.BuildingSticks(neuroactr.random_problems(5, seed=0), trials=2)
    agents = Agents(task.model, 3)

    with torch.device("meta"):
        elsewhere = agents(task)

    assert elsewhere.trials["rt"].tolist() == agents(task).trials["rt"].tolist()


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        self.seen.append((function.__name__.split(".")[0], getattr(result, "shape", None)))
        return result


def test_a_masked_step_is_the_same_work_whatever_the_agents_do_and_reads_nothing_back():
    task = neuroactr.BuildingSticks()
    run, steps = Agents(task.model, 4).start(task, driver="masked").advance(1.0), []
    run.engine.deadline[run.everyone] = 60_000
    run.engine.reserve(run.state, 20)
    for _ in range(20):
        with Operations() as operations:
            run.engine.step(run.everyone)
        steps.append(operations.seen)

    assert run.time.min() > 1.5
    assert all(step == steps[0] for step in steps)
    assert not {"_local_scalar_dense", "nonzero", "bincount"} & {name for name, _ in steps[0]}


def test_a_setting_that_cannot_take_effect_is_reported():
    with pytest.warns(ModelWarning, match=":egs has no effect without :esc t"):
        Agents(parse_model("(define-model plain)"), parameters={"egs": 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": {"lff": 1}}, "Did you mean 'lf'"),
        ({"parameters": {"lf": torch.ones(3)}}, r"shape \(3,\), but there are 2 agents"),
        ({"parameters": {"lf": [1.0, -1.0]}}, "must be a non-negative number, not -1"),
        ({"parameters": {"lf": [1.0, math.nan]}}, "must be a non-negative number"),
        ({"parameters": {"esc": torch.ones(2)}}, "one plain value"),
        ({"noise": "gaussian"}, "logistic, softmax"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(NeuroactrError, match=message):
        Agents(RECALL, 2, **options)


def test_a_loop_with_no_time_passing_is_stopped():
    model = parse_model("(define-model stuck (sgp :dat 0) (p again ?goal> buffer empty ==>))")

    with pytest.raises(ModelError, match=r"no time passing.*again"):
        Agents(model)()


def test_a_long_but_finite_chain_of_firings_may_take_no_time():
    model = parse_model("""
    (define-model quick (sgp :dat 0) (chunk-type count left) (goal-focus (left 900))
      (p step =goal> > left 0 left =n ==> !bind! =m (1- =n) =goal> left =m))""")

    assert Agents(model)().firings.tolist() == [[900]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("(spp idle :reward 1)", ":reward has no effect without :ul t"),
        ("(set-base-levels (one 2))", "base level has no effect without :esc t"),
        ("(set-similarities (one two -0.5))", "without :mp or :ppm"),
        ("(add-sji (one two 1))", "without :mas"),
        ("(sgp :tmp 1)", "does not blend"),
    ],
)
def test_a_command_that_cannot_take_effect_is_reported(command, message):
    model = parse_model(f"(define-model plain (add-dm (one) (two)) (p idle =goal> ==>) {command})")

    with pytest.warns(ModelWarning, match=message):
        Agents(model)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_whose_settings_all_count_brings_no_warning(name):
    assert Agents(FOLDER / f"{name}.lisp").model.name == name


def test_a_batch_too_big_for_memory_is_refused_before_it_is_made():
    with pytest.raises(NeuroactrError, match="Run fewer agents"):
        Agents(RECALL, 10**12).start()


@pytest.mark.parametrize("name", ["noisy-bandit", "noisy-practice", "mouse-pointing", "blending"])
def test_another_default_dtype_changes_nothing(name):
    agents = Agents(FOLDER / f"{name}.lisp", 20)
    usual = agents().firings
    torch.set_default_dtype(torch.float64)
    try:
        assert torch.equal(agents().firings, usual)
    finally:
        torch.set_default_dtype(torch.float32)


def test_waiting_for_the_others_at_a_new_trial_changes_no_result():
    task = neuroactr.BuildingSticks(neuroactr.random_problems(50, seed=0), trials=3)
    together = Agents(task.model, 30)(task).trials["rt"]

    alone = [Agents(task.model, first=agent)(task).trials["rt"][0].tolist() for agent in (0, 13, 29)]

    assert alone == together[[0, 13, 29]].tolist()
