"""The learner on held-out equations, and its refusals."""

from itertools import product
from pathlib import Path

import further_tasks
import pytest
from further_tasks import background

from neuroactr.induction.learner import InductionError
from neuroactr.induction.reading import read_rules
from neuroactr.induction.rules import induce
from neuroactr.induction.termination import terminates
from neuroactr.io.errors import NeuroactrError

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent for path in HERE.glob("tasks/*/examples.eq"))
TASKS = {folder.name: {path.stem: path.read_text() for path in folder.glob("*.eq")} for folder in FOLDERS}
TASKS |= {name: files for name, files in further_tasks.TASKS.items() if name not in further_tasks.UNSOLVED}
REVERSE = TASKS["reverse"]["examples"].splitlines()[1:]
CLASSES = "ynnyyynynnynnyyynn"


def learned(name):
    files = TASKS[name]
    sources = [[files[kind]] if kind in files else None for kind in ("examples", "background", "library")]
    return induce(*sources, seconds=60)


def test_no_task_hides_another():
    assert len(FOLDERS) == 26
    assert len(TASKS) == 26 + len(further_tasks.TASKS) - len(further_tasks.UNSOLVED)


@pytest.mark.parametrize("name", TASKS)
def test_the_rules_give_every_held_out_equation(name):
    score = learned(name).test([TASKS[name]["test"]])
    assert score.failures == ()
    assert score.passed == score.total >= 20


def test_tower_has_the_published_rules():
    assert str(learned("tower")).splitlines() == [
        "tower(A,B) = B if istower(A,B)",
        "tower(s(A),B) = put(s(A),A,clear(s(A),clear(A,tower(A,B))))",
    ]


def test_two_targets_call_each_other_when_that_saves_a_case():
    assert str(learned("even_odd")).splitlines() == [
        "even(0) = true",
        "even(s(A)) = odd(A)",
        "odd(0) = false",
        "odd(s(A)) = even(A)",
    ]


def test_a_finished_target_is_background_to_another():
    rules = induce([TASKS["times"]["examples"], TASKS["mult"]["background"]])
    assert "times(s(A),B) = add(B,times(A,B))" in str(rules)


def test_background_that_is_not_needed_does_no_harm():
    extra = [
        getattr(background, name) for name in ("ADD", "MULT", "APPEND", "LEQ", "MAX", "MINUS", "LENGTH", "OR")
    ]
    library = [rules.replace("; ", "\n") for _, rules in extra]
    rules = induce([TASKS["insert"]["examples"]], [examples for examples, _ in extra], library)
    assert rules.test([TASKS["insert"]["test"]]).failures == ()


def test_the_order_of_the_examples_does_not_matter():
    assert str(induce(REVERSE[::-1] * 2)) == str(induce(REVERSE))


def test_a_subfunction_takes_no_name_that_is_in_use():
    rules = induce([line.replace("reverse", "sub1") for line in REVERSE])
    assert rules.evaluate("sub1([a,b,c,d,e,f])") == "[f,e,d,c,b,a]"


def test_printed_rules_can_be_read_back_as_a_library():
    rules = learned("tower")
    assert read_rules([str(rules)], "library") == list(rules.rules)


def test_a_gap_below_large_examples_is_bridged():
    files = TASKS["isort"]
    examples = files["examples"].replace("isort([1,2]) = [1,2]\n", "")
    assert induce([examples], [files["background"]], [files["library"]]).test([files["test"]]).failures == ()


def test_an_argument_that_never_varies_stays_in_the_pattern():
    rules = induce([f"add(2,{n}) = {n + 2}" for n in range(4)])
    assert str(rules) == "add(2,A) = s(s(A))"


@pytest.mark.parametrize(
    ("examples", "advice"),
    [
        (
            REVERSE[3:],
            r"smaller examples would help.*reverse\(\[\]\), reverse\(\[A\]\), reverse\(\[A,B\]\)\.",
        ),
        (REVERSE[2:3], r"smaller examples would help.*reverse\(\[\]\), reverse\(\[A\]\)\."),
        (REVERSE[:2] + REVERSE[3:], r"smaller examples would help.*: reverse\(\[A,B\]\)\."),
        (REVERSE[:2], r"next larger, such as reverse\(\[A,B\]\)"),
        (REVERSE[:3], r"next larger, such as reverse\(\[A,B,C\]\)"),
        ([f"prime({n}) = {p}" for n, p in enumerate([2, 3, 5, 7, 11, 13, 17])], "Check each result"),
        (["capital(france) = paris", "capital(peru) = lima", "capital(mali) = bamako"], "share a result"),
        (["member(X,[]) = false", "member(X,[A]) = false", "member(X,[A,B]) = false"], "next larger"),
    ],
)
def test_a_list_of_the_examples_is_never_offered_as_a_rule(examples, advice):
    with pytest.raises(InductionError, match=f"too few examples.*{advice}"):
        induce(examples)


def numbered(results):
    return [f"f({n}) = {result}" for n, result in enumerate(results.split())]


@pytest.mark.parametrize(
    "examples",
    [
        numbered("3 6 3 4"),  # two exceptions, and a line through the other two
        numbered("no yes no no yes yes yes no no no yes"),
        numbered("no yes no yes no yes yes no"),
        [f"f({at // 4},{at % 4}) = {x}" for at, x in enumerate("nnyyynnnnnyynynn")],
        [f"f({','.join(row)}) = {x}" for row, x in zip(product("abc", "def", "gh"), CLASSES, strict=True)],
        ["f(X,X) = true"],
        # Numbers that do not just count off the elements are no labels.
        ["sort([]) = []", "sort([2]) = [2]", "sort([3,1]) = [1,3]", "sort([2,3,1]) = [1,2,3]"],
        # Without the calls that it needs, leq is fitted by three cases with two examples each.
        [f"leq({a},{b}) = {str(a <= b).lower()}" for a, b in ("00", "02", "11", "20", "21", "22")],
    ],
)
def test_rules_that_fit_by_chance_are_refused(examples):
    with pytest.raises(InductionError, match="too few examples"):
        induce(examples)


def test_no_rule_for_inputs_of_any_size_copies_one_example():
    lines = TASKS["tower"]["examples"].splitlines()[-4:]
    with pytest.raises(InductionError):
        induce(lines, [TASKS["tower"]["background"]], seconds=0.5)


@pytest.mark.parametrize(
    "function", [lambda xs: xs[::-1], lambda xs: xs[-1], lambda xs: xs[:-1], lambda xs: len(xs) + 1]
)
def test_numbers_that_count_off_the_elements_are_labels(function):
    lists = [list(range(1, size + 1)) for size in range(1, 6)]
    rules = induce([f"f({xs}) = {function(xs)}" for xs in lists])
    unseen = [9, 0, 4, 4, 17, 2, 30]
    assert rules.test([f"f({unseen}) = {function(unseen)}"]).failures == ()


def test_the_time_limit_is_reported_with_the_examples_that_would_help():
    with pytest.raises(InductionError, match=r"time limit of 1e-09 s.*reverse\(\[A\]\)"):
        induce(REVERSE[:1] + REVERSE[2:], seconds=1e-9)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (["f([A,B]) = A", "# a comment", "f([X,Y]) = Y"], "line 3 contradicts line 1"),
        (["add(0,Y) = Y", "add(0,1) = 2"], "line 2 contradicts line 1"),
        (["f(0,Y) = a", "f(X,0) = b"], "line 2 contradicts line 1"),
        (
            ["f(0) = a", "f(0) = b", "f(1) = a", "f(1) = c"],
            "line 2 contradicts line 1.*line 4 contradicts line 3",
        ),
    ],
)
def test_contradictions_are_named_by_line(examples, message):
    with pytest.raises(NeuroactrError, match=message):
        induce(examples)


@pytest.mark.parametrize(
    ("rules", "ends"),
    [
        (["a(s(M),0) = a(M,1)", "a(s(M),s(N)) = a(M,a(s(M),N))"], True),
        (["weave([X|T],L) = [X|weave(L,T)]"], True),
        (["f(s(X),Y) = f(X,s(Y))", "f(X,s(Y)) = f(s(X),Y)"], False),  # each reduces something
        (["f(s(X)) = g(X)", "g(X) = f(s(X))"], False),
        (["f(p(X,Y)) = f(p(X,X))"], False),
    ],
)
def test_termination(rules, ends):
    parsed = read_rules(rules, "library")
    assert terminates(parsed, dict.fromkeys((rule.left.head for rule in parsed), ())) is ends


def test_an_accent_is_the_same_however_it_is_saved():
    assert induce(REVERSE).evaluate("reverse([cafe\u0301,b])") == "[b,caf\u00e9]"


def test_the_time_limit_holds_while_rules_are_tried_on_a_large_example():
    examples = ["fib(30) = 0", *(f"fib({n}) = {value}" for n, value in enumerate([1, 1, 2, 3, 5, 8, 13], 1))]
    with pytest.raises(InductionError, match="time limit"):
        induce(examples, seconds=1)
