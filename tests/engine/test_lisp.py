"""Lisp in productions, and its faults at run time. The figures are Lisp ACT-R 7.27.7's."""

import pytest
from probes import DRIVERS, Probe, check, start

from neuroactr.io.errors import ModelError

PROBES = {
    "a bind moves up to the first action that needs it": Probe(
        "(defvar *count* 1)",
        ["==> !output! (=old) !eval! (incf *count*) !bind! =old (+ *count* 0)"],
        fired=(50,),
        end=50,
        outputs=(1,),
    ),
    "a reward of nil keeps the selections": Probe(
        "(sgp :esc t :ul t) (p rival =goal> step 3 ==> =goal> step 8 !output! (1)) (p back =goal> "
        "step 4 kept nil ==> =goal> step 5 kept 1 !eval! (trigger-reward nil)) (p pay =goal> step 5 "
        "==> =goal> step 3 !eval! (trigger-reward -9))",
        ["==>", "==>", "==>", "==>"],
        fired=(50, 100, 150, 200, 250, 300, 350),
        end=350,
        outputs=(1,),
    ),
    "ratios stay exact": Probe(
        "",
        ["==> !bind! =n (* 3 (/ 7 3)) !bind! =whole (integerp =n) !output! (=n =whole)"],
        fired=(50,),
        end=50,
        outputs=(7, "t"),
    ),
    "a written ratio is no float": Probe(
        "",
        ["==> !bind! =a (if (floatp 1/3) 1 0) !bind! =b (if (eql 1/3 (/ 2 6)) 1 0) !output! (=a =b)"],
        fired=(50,),
        end=50,
        outputs=(0, 1),
    ),
    "a symbol compares as its name in capitals": Probe(
        "(defun bit-of (x) (if x 1 0))",
        [
            """==> !bind! =a (bit-of (string-equal 'yes "Yes")) !bind! =b (bit-of (string= 'yes "YES"))
            !bind! =c (bit-of (string= "yes" 'yes)) !output! (=a =b =c)"""
        ],
        fired=(50,),
        end=50,
        outputs=(1, 1, 0),
    ),
    "setq makes a global that nothing declares": Probe(
        "(defun twice-next (x) (setq next (1+ x)) (* next 2))",
        ["==> !bind! =n (twice-next 2) !bind! =now (get-time) !output! (=n =now)"],
        fired=(50,),
        end=50,
        outputs=(6, 50),
    ),
    "a function may call itself": Probe(
        "(defun triangle (n) (cond ((zerop n) 0) (t (let ((rest (triangle (1- n)))) (+ n rest)))))",
        ["==> !bind! =n (triangle 12) !output! (=n)"],
        fired=(50,),
        end=50,
        outputs=(78,),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_agrees_with_lisp(name, driver):
    check(PROBES[name], driver)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    ("setup", "form", "message"),
    [
        ("", "(/ 1 (- =n =n))", "dividing by 0"),
        ("", "(mod 1 =n)", "dividing by 0"),
        ("", "(+ =n 'heron)", "needs numbers"),
        ("", "(* (+ =n 1e30) 1e30)", "needs numbers"),
        ("(defun dive (n) (dive (1+ n)))", "(dive =n)", "dive calls itself without end"),
        ("(defun next (n) (1+ n)) (defun dive (n) (dive (next n)))", "(dive =n)", "dive calls itself"),
        pytest.param(
            "".join(f"(defun f{i} () (f{i + 1}))" for i in range(400)) + "(defun f400 ())",
            "(f0)",
            "chain of calls",
            id="chain",
        ),
        ("(defun fork (n) (+ (fork n) (fork n)))", "(fork =n)", "fork calls itself without end"),
    ],
)
def test_an_impossible_calculation_is_reported(setup, form, message, driver):
    with pytest.raises(ModelError, match=message):
        start(
            f"{setup} (p calculate =goal> step =n ==> -goal> !eval! {form})", [], 2, driver=driver
        ).advance()


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_branch_that_is_not_taken_has_no_fault(driver):
    steps = ["==> !eval! (if (zerop (mp-time-ms)) (/ 1 0) 1)"]

    assert start("", steps, driver=driver).advance().time.item() == 0.05


@pytest.mark.parametrize(
    "result",
    [[1], {}, object(), 1j, float("nan"), float("inf"), 1e300, 10**400],
    ids=lambda result: type(result).__name__,
)
def test_a_python_function_must_return_a_slot_value(result):
    with pytest.raises(ModelError, match="function guess returned"):
        start(
            "", ["==> !bind! =x (guess) !output! (=x)"], functions={"guess": lambda: result}, traced=True
        ).advance()
