"""Exported models on the engine."""

import re
from pathlib import Path

import pytest

from neuroactr import parse_model, run_model
from neuroactr.induction.rules import induce

TASKS = Path(__file__).parent / "tasks"
pytestmark = pytest.mark.filterwarnings("error")


def learned(name):
    files = (TASKS / name / f"{kind}.eq" for kind in ("examples", "background", "library"))
    return induce(*(path if path.exists() else None for path in files), seconds=60)


def shortest_test(name):
    lines = (TASKS / name / "test.eq").read_text().splitlines()
    # A tower that stands already would test nothing.
    lines = [line for line in lines if line.startswith(name) and (name != "tower" or line.count("put(") > 3)]
    return min(lines, key=len).split(" = ")


@pytest.mark.parametrize("name", ["hanoi", "tower", "reverse"])
def test_1000_agents_give_a_held_out_answer(name):
    call, answer = shortest_test(name)
    agents = learned(name).simulate(call, agents=1000)
    assert agents["answer"].tolist() == [answer] * 1000
    assert agents["correct"].all()


@pytest.mark.parametrize(
    "name", ["ackermann", "ancestor", "clearblock", "isort", "lasts", "playtennis", "sentence"]
)
def test_other_kinds_of_rule_run_as_productions(name):
    call, answer = shortest_test(name)
    assert learned(name).simulate(call, agents=2)["answer"].tolist() == [answer] * 2


@pytest.mark.parametrize(
    ("name", "call", "seconds"),
    [
        ("reverse", "reverse([a,b,c])", 4.43),
        ("hanoi", "hanoi(3,a,b,c,start)", 23.47),
        ("tower", "tower(3,[[2,4,1],[3]])", 37.22),
    ],
)
def test_the_file_prints_its_answer_and_ends_when_it_does_in_lisp_actr(name, call, seconds):
    """The times were recorded from Lisp ACT-R 7.27.7."""
    rules = learned(name)
    run = run_model(parse_model(rules.model_text(call)), 100).data
    assert run["end_time"] == pytest.approx(seconds)
    names = re.findall(r"\b(?!s/|zero/|cons/|empty/)([a-z]+)/\d", str(run["outputs"]).lower())
    assert names == re.findall("[a-z]+", rules.evaluate(call))


def test_each_disc_doubles_the_time():
    rules = learned("hanoi")
    two, three, four = (rules.simulate(f"hanoi({n},a,b,c,start)", agents=2)["rt"][0] for n in (1, 2, 3))
    assert four - three == pytest.approx(2 * (three - two))


def test_noise_makes_agents_give_up_on_longer_problems():
    rules = learned("reverse")
    short, long = (
        rules.simulate(call, agents=300, parameters={"ans": 0.5})
        for call in ("reverse([a])", "reverse([a,b,c,d,e])")
    )
    assert short["correct"].mean() > long["correct"].mean() + 0.2
    assert long["answer"].isna().equals(long["rt"].isna())
    assert long["rt"].std() > 0


def test_partial_matching_gives_wrong_answers():
    agents = learned("reverse").simulate(
        "reverse([a,b,c])", agents=200, seconds=10, parameters={"ans": 0.2, "mp": 1}
    )
    wrong = agents["answer"].dropna() != "[c,b,a]"
    assert 0 < wrong.mean() < 0.5
    assert agents["correct"].sum() == (~wrong).sum()


def test_names_that_mean_something_to_actr_stay_data():
    agents = learned("reverse").simulate("reverse([nil,t,aB,ab,red,empty,cons(a,b),A,a,e1,2])", agents=2)
    assert agents["answer"][0] == "[2,e1,a,a_,cons(a,b),empty,red,ab,aB,t,nil]"
