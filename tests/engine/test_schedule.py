import pytest
from probes import DRIVERS, Probe, check, model_text, start

from neuroactr.io.errors import ModelError
from neuroactr.language.reader import parse_model
from neuroactr.language.writer import write_model

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "a call wakes a waiting production": Probe(
        "(defvar *n* 0) (setf *n* 0) (defun add (k) (incf *n* k)) "
        "(schedule-event 1.5 'add :params '(2)) (schedule-event-relative 300 'add :params '(1) "
        ":time-in-ms t)",
        ["!eval! (= *n* 1) ==>", "!eval! (= *n* 3) ==>"],
        fired=(350, 1550),
        end=1550,
    ),
    "priority orders calls and a firing": Probe(
        "(defvar *n* 0) (setf *n* 0) (defun put (k) (setf *n* (+ (* 10 *n*) k))) "
        "(schedule-event .05 'put :params '(4) :priority -5) (schedule-event .05 'put :params '(2)) "
        "(schedule-event .05 'put :params '(1) :priority :max)",
        ["==> !eval! (put 3)", "==> !bind! =n *n* !output! (=n)"],
        fired=(50, 100),
        end=100,
        outputs=(1234,),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver)


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_agent_calls_a_python_function_once(driver):
    calls = []
    setup = """(schedule-event 2 "note" :params '(go 1) :output 'medium)"""
    run = start(
        setup, [], 3, functions={"note": lambda *values: calls.append(values)}, driver=driver
    ).advance()

    assert calls == [("go", 1)] * 3
    assert run.time.tolist() == [2.0] * 3


@pytest.mark.parametrize("name", PROBES)
def test_the_model_is_written_back(name):
    model = parse_model(model_text(*PROBES[name][:2]))

    assert parse_model(write_model(model)) == model


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("-1 'wait", "0 or more"),
        ("1 'wiat", "Did you mean"),
        ("1 'wait :params '(2)", "called with 1"),
        ("1 'wait :destination :audio", "unknown option"),
    ],
)
def test_a_faulty_event_is_refused(call, message):
    with pytest.raises(ModelError, match=message):
        start(f"(defun wait () nil) (schedule-event {call})", [])
