"""Production compilation in running agents. The figures are those of Lisp ACT-R 7.27.7."""

import pytest
import torch

from neuroactr.engine.agents import Agents
from neuroactr.io.errors import ModelError
from neuroactr.language.reader import parse_model
from neuroactr.tasks.fan import Fan
from neuroactr.tasks.simulation import simulate

pytestmark = pytest.mark.filterwarnings("ignore::neuroactr.io.errors.ModelWarning")

WORLD = """
(clear-all)
(define-model ferry
  (sgp :esc t :epl t :ul t :iu 5 :lf 0.1 {settings})
  (chunk-type trip step port note which)
  (chunk-type route from to)
  (define-chunks ask read rest north south east port note)
  (add-dm (ns from north to south) (se from south to east) (en from east to north))
  (define-chunks (today step ask port north note east which port))
  (goal-focus today)
  {body})
"""
ASK = "(p ask =goal> step ask port =p ==> =goal> step read +retrieval> from =p)"
READ = "(p read =goal> step read =retrieval> to =q ==> =goal> step rest port =q)"
REST = "(p rest =goal> step rest ==> !eval! (+ 1 1) =goal> step ask)"
ROUND = ASK + READ + REST

# Name -> settings, productions, and the seconds to run.
MODELS = {
    "one composite for each fact": (":nu 1", ROUND + "(spp rest :reward 4)", 2),
    "parents too far apart": (":tt 0.149", ROUND, 1),
    "parents just close enough": (":tt 0.15", ROUND, 0.4),
    "the longer time and larger reward": (
        ":nu 9",
        ROUND + "(spp ask :at 0.02 :reward 7) (spp read :reward 8)",
        1.2,
    ),
    "composites compile further": (
        ":nu 6",
        ASK + READ + "(p rest =goal> step rest ==> =goal> step ask)",
        0.95,
    ),
    "a composite that the model has": (
        "",
        ROUND + "(p known =goal> port north step ask ==> =goal> port south step rest) (spp known :u 0)",
        0.6,
    ),
    "a chunk that is still in its buffer": (
        ":nu 6",
        ASK
        + READ.replace("port =q", "note =retrieval")
        + "(p rest =goal> step rest note =n ==> =goal> step ask"
        " note nil !eval! (+ 1 1) +imaginal> note =n)",
        1.0,
    ),
    "safe lisp": (
        ":nu 6",
        "(p ask =goal> step ask port =p !safe-eval! (not (eq =p 'east)) ==> =goal> step read)"
        "(p read =goal> step read port =p !safe-bind! =q (if (eq =p 'north) 'south 'east) ==>"
        " =goal> step rest port =q)" + REST,
        1,
    ),
    "slots named by variables": (
        ":nu 6",
        "(p ask =goal> step ask which =s =s =v ==> =goal> step read +retrieval> from =v)"
        "(p read =goal> step read which =w =retrieval> to =q ==> =goal> step rest =w =q)" + REST,
        1.2,
    ),
    "a stop comes before its reward": ("", ASK + READ[:-1] + " !stop!) (spp read :reward 9)", 1),
}

# Name -> the last firings, and the utility of each production in the order of building.
LISP = {
    "one composite for each fact": (
        [(1.8, "ask"), (1.95, "read"), (2.0, "rest")],
        {
            "ask": 3.9597,
            "read": 4.0845,
            "rest": 4.1262,
            "(ask+read)#1": 2.1579,
            "(ask+read)#2": 2.1243,
            "(ask+read)#3": 1.6319,
        },
    ),
    "parents too far apart": (
        [(0.8, "ask"), (0.95, "read"), (1.0, "rest")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0},
    ),
    "parents just close enough": (
        [(0.2, "read"), (0.25, "rest"), (0.3, "ask")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0, "(ask+read)#1": 0.0},
    ),
    "the longer time and larger reward": (
        [(1.06, "rest"), (1.11, "(ask+read)#2"), (1.16, "rest")],
        {
            "ask": 5.9662,
            "read": 6.4396,
            "rest": 7.1774,
            "(ask+read)#1": 8.622,
            "(ask+read)#2": 8.622,
            "(ask+read)#3": 8.79,
        },
    ),
    "composites compile further": (
        [(0.65, "((read+rest)#1+ask)#1"), (0.8, "((read+rest)#1+ask)#1"), (0.95, "((read+rest)#1+ask)#1")],
        {
            "ask": 5.0,
            "read": 5.0,
            "rest": 5.0,
            "(ask+read)#1": 6.0,
            "(read+rest)#1": 6.0,
            "(rest+ask)#1": 6.0,
            "(ask+(read+rest)#1)#1": 6.0,
            "((read+rest)#1+ask)#1": 6.0,
            "(ask+((read+rest)#1+ask)#1)#1": 6.0,
            "(((read+rest)#1+ask)#1+((read+rest)#1+ask)#1)#1": 6.0,
            "(((read+rest)#1+ask)#1+((read+rest)#1+ask)#1)#2": 6.0,
        },
    ),
    "a composite that the model has": (
        [(0.45, "read"), (0.5, "rest"), (0.55, "ask")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0, "known": 0.0, "(ask+read)#1": 0.0},
    ),
    "a chunk that is still in its buffer": (
        [(0.75, "rest"), (0.8, "(ask+read)#1"), (1.0, "rest")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0, "(ask+read)#1": 6.0},
    ),
    "safe lisp": (
        [(0.15, "rest"), (0.2, "(ask+read)#1"), (0.25, "rest")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0, "(ask+read)#1": 6.0},
    ),
    "slots named by variables": (
        [(1.1, "(ask+read)#1"), (1.15, "rest"), (1.2, "(ask+read)#2")],
        {"ask": 5.0, "read": 5.0, "rest": 5.0, "(ask+read)#1": 6.0, "(ask+read)#2": 6.0, "(ask+read)#3": 6.0},
    ),
    "a stop comes before its reward": (
        [(0.05, "ask"), (0.2, "read")],
        {"ask": 5.0, "read": 5.0, "(ask+read)#1": 0.0},
    ),
}


def start(settings, body, count=1, first=0, **options):
    model = parse_model(WORLD.format(settings=settings, body=body))
    return Agents(model, count, first=first).start(**options)


def summary(run, agent=0):
    """Return one agent's firings and utility for each production that it has."""
    rows = zip(run.productions, run.firings[agent].tolist(), run.utilities[agent].tolist(), strict=True)
    return {name: (firings, round(utility, 3)) for name, firings, utility in rows if utility == utility}


@pytest.mark.parametrize("driver", ["indexed", "masked"])
@pytest.mark.parametrize("name", MODELS)
def test_an_agent_builds_and_fires_what_lisp_act_r_did(name, driver):
    settings, body, seconds = MODELS[name]
    fired, utilities = LISP[name]

    run = start(settings, body, traced=True, driver=driver).advance(seconds)

    assert run.engine.parts.trace.log.fired[-len(fired) :] == fired
    assert run.productions == list(utilities)
    assert run.utilities[0].tolist() == pytest.approx(list(utilities.values()), abs=1e-4)  # 32-bit floats


def test_a_reward_that_a_stop_held_back_is_paid_when_the_run_goes_on():
    run = start(*MODELS["a stop comes before its reward"][:2]).advance(1).advance(1)

    assert run.utilities[0, 1].item() == pytest.approx(5 + 0.2 * (9 - 0.05 - 5))


def test_the_trace_says_when_a_production_is_built():
    run = start("", ROUND, traced=True).advance(1)

    events = [(event.time, event.text) for event in run.engine.parts.trace.log.events]
    assert (0.2, "NEW-PRODUCTION (ASK+READ)#1") in events
    assert (0.95, "RECREATING-PRODUCTION (ASK+READ)#1") in events


# Noise decides which fact comes first, so agents build the same productions in different orders.
WANDER = ":nu 4 :egs 1 :ans 0.5", ASK.replace("from =p", "- from =p") + READ + REST + "(spp rest :reward 5)"


# Here several pairs of parents give the same composite.
CIRCLE = (
    ":nu 4.5 :egs 1 :vpft t :randomize-time t",
    "".join(
        f"(p {step} =goal> step {step} ==> =goal> step {then})"
        for step, then in (("ask", "read"), ("read", "rest"), ("rest", "ask"))
    ),
)


@pytest.mark.parametrize("driver", ["indexed", "masked"])
@pytest.mark.parametrize("model", [WANDER, CIRCLE], ids=["wander", "circle"])
def test_an_agent_does_the_same_alone_and_in_a_batch(model, driver):
    batch = start(*model, count=12, driver=driver).advance(3)

    assert batch.firings[:, 3:].sum() > 0
    for agent in (0, 5, 11):
        assert summary(start(*model, first=agent, traced=True).advance(3)) == summary(batch, agent)


def test_a_copy_goes_on_after_another_has_lengthened_the_tables():
    run = start(*WANDER, count=6).advance(0.1)
    copy = run.select(torch.tensor([4]))

    run.advance(3)

    assert copy.productions == ["ask", "read", "rest"]
    assert summary(copy.advance(3)) == summary(run, 4)


def test_the_parameters_may_differ_between_agents():
    model = parse_model(WORLD.format(settings="", body=ROUND))

    run = Agents(model, 2, parameters={"tt": [0.1, 2.0], "nu": [1.0, 2.0]}).start().advance(0.3)

    assert run.productions[3:] == ["(ask+read)#1"]
    assert run.utilities[:, 3].tolist() == pytest.approx([float("nan"), 2.0], nan_ok=True)


def test_a_production_that_doubles_at_every_firing_is_reported():
    with pytest.raises(ModelError, match="keeps compiling with itself"):
        start(":nu 6", "(p echo =goal> port =p ==> =goal> note =p !output! (=p))").advance(5)


def test_compiled_productions_and_learned_utilities_survive_a_reset():
    task = Fan()
    plain, compiling = (
        simulate(task, agents=3, parameters=parameters).trials
        for parameters in ({}, {"epl": True, "ul": True})
    )
    assert len(compiling) == len(plain)
    assert compiling["choice"].notna().all()
