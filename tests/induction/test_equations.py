"""Reading, printing and evaluating terms."""

import pickle
from pathlib import Path

import pytest

from neuroactr.induction import evaluation
from neuroactr.induction.evaluation import EvaluationError, Evaluator
from neuroactr.induction.reading import read_rules, read_term
from neuroactr.induction.rules import induce
from neuroactr.io.errors import NeuroactrError

TASKS = Path(__file__).parent / "tasks"


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("s(s(0))", "2"),
        ("s( s(Y) )", "s(s(Y))"),
        ("[a|[b|[]]]", "[a,b]"),
        ("[ a , [ ] | T ]", "[a,[]|T]"),
        ("f(s,if,größe,007)", "f(s,if,größe,7)"),
    ],
)
def test_terms_print_in_their_short_form(typed, printed):
    assert str(read_term(typed)) == printed
    assert pickle.loads(pickle.dumps(read_term(typed))) is read_term(printed)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = (TASKS / "last/examples.eq").read_text()
    path = tmp_path / "examples.eq"
    path.write_bytes(text.replace(",", ",\u00a0").replace("\n", ".\t# note\r\n\r\n").encode("utf-16"))
    assert read_rules(path, "examples") == read_rules([text], "examples")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["f(0) = 0", "f([A,B) = A"], r":2:7: unexpected '\)'. A '\]' is missing"),
        (["f(0)"], ":1:5: the line ends too early"),
        (["f(-1) = 0"], ":1:3: unexpected '-'"),
        (["f(A) = B"], "the variable B is not on the left side"),
        (["Last([A]) = A"], "'Last' has a capital"),
        (["f(_) = a"], "starts with a letter"),
        (["[a] = b"], "must be a function with its arguments"),
        (["f(0) = 0", "f(1,1) = 0"], r":2:1: f has 2 argument\(s\) here, but 1 on line 1"),
        (["f(1) = f(0)"], "cannot be part of a value"),
        (["f(X) = a if g(X)"], "only a rule of a library"),
        (["f(99999999999) = 0"], "at most 1,000,000"),
        (["f(20000) = 0"], "20,002 constructors, and the limit is 10,000"),
        (["# nothing"], "there are no equations"),
        ([f"f({n}) = {2**n * 5000}" for n in range(4)], ":4:1: this equation is nested too deeply"),
    ],
)
def test_mistakes_name_their_line_and_cause(lines, message):
    with pytest.raises(NeuroactrError, match=message):
        induce(lines)


def test_terms_100_000_deep_are_read_evaluated_and_printed():
    depth = 100_000
    rules = induce(["wrap(z) = z", "wrap(a(z)) = b(z)", "wrap(a(a(z))) = b(b(z))"])
    assert rules.evaluate(f"wrap({'a(' * depth}z{')' * depth})") == f"{'b(' * depth}z{')' * depth}"


def test_the_first_matching_rule_applies_and_a_repeated_variable_needs_equal_values():
    evaluate = Evaluator(read_rules(["same(X,X) = yes", "same(X,Y) = no"], "library"))
    assert str(evaluate(read_term("[same([1],[s(0)]),same([1],[2])]"))) == "[yes,no]"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("f(X) = f(X)", "never end"),
        ("f(X) = f(s(X))", "nest over 100 deep"),
        ("f(1) = 0", r"no rule applies to f\(0\)"),
    ],
)
def test_a_library_that_gives_no_value_is_stopped(rule, message, monkeypatch):
    monkeypatch.setattr(evaluation, "DEEPEST", 100)
    with pytest.raises(EvaluationError, match=message):
        Evaluator(read_rules([rule], "library"))(read_term("f(0)"))


def test_without_a_library_the_background_examples_serve_as_far_as_they_go():
    rules = induce(TASKS / "mult/examples.eq", TASKS / "mult/background.eq")
    assert rules.evaluate("mult(9,6)") == "54"
    with pytest.raises(EvaluationError, match="Give general rules for add with --library"):
        rules.evaluate("mult(2,7)")
