"""What real model files hold besides a model. What ACT-R does with each is as in Lisp ACT-R 7.27.7."""

import pytest

from neuroactr.io.errors import ModelError
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.model import Chunk
from neuroactr.language.reader import parse_model
from neuroactr.language.writer import write_model

RULE = "(p a =goal> step 1 ==> !stop!)"


def read(inside="", after="", **functions):
    text = f"(define-model m (chunk-type task step) {inside})\n{after}"
    return parse_model(text, functions=functions)


@pytest.mark.parametrize(
    "form",
    [
        "(dm)",
        "(sdm step 1)",
        "(whynot a)",
        "(pp-fct (list 'a))",
        '(format t "Loaded ~a~%" (sgp :esc))',
        "(print-visicon)",
        "(run 10 :real-time t)",
    ],
)
def test_a_command_for_the_prompt_is_left_out_with_a_warning(form):
    model = read(RULE, form)
    assert model == read(RULE)
    (warning,) = model.warnings
    assert warning.startswith(f"<text>:2:1: {form.split()[0].rstrip(')')}")
    assert "left out" in warning


def test_a_file_may_end_by_resetting_running_and_asking():
    model = read(f'(call-act-r-command "more") {RULE}', "(reset) (run 1) (spp a :u) (sdp)", more=lambda: RULE)
    assert model.productions == read(RULE).productions


def test_printing_in_a_production_is_left_out_where_its_value_is_unused():
    model = read("(p a =goal> ==> !eval! (pprint-chunks-fct (list =goal)) !bind! =x (progn (terpri) 1))")
    assert [warning.split()[1] for warning in model.warnings] == ["(pprint-chunks-fct", "(terpri"]
    with pytest.raises(ModelError, match="'buffer-chunk' is not in the supported Lisp"):
        read("(p a !eval! (buffer-chunk goal) ==>)")


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ("(run 1) (sgp :esc t)", r"2:1: \(run \.\.\.\) is followed by \(sgp"),
        (f"{RULE} (reset)", r"this reset would undo \(p \.\.\.\) at <text>:2:1"),
        ("(print (sgp :esc t))", "'print' is not supported"),
        ('(print (open "notes"))', "'print' is not supported"),
        ('(format *log* "x")', "'format' is not supported"),
        ("(print 1 *log*)", "'print' is not supported"),
        ('(run (delete-file "notes"))', "must be a constant"),
        ('(actr-load "more.lisp")', "Give all the files of the model"),
        ("(defmethod on-key (key) key)", "Move the experiment to a task"),
        ("(defun experiment ()) (experiment)", "Remove the call"),
        ("(dotimes (i 3) (add-dm (step 1)))", "call-act-r-command"),
        ("(defun f () (loop)) (p b ==> !eval! (f))", "Replace the defun"),
        ("(defvar *x* (sqrt -1))", "no real result"),
        ("(defvar *x* (expt 9 (expt 9 9)))", "overflows"),
    ],
)
def test_the_rest_is_refused_with_what_to_do(after, message):
    with pytest.raises(ModelError, match=message):
        read("", after)


def test_zero_leaves_noise_and_decay_as_they_were():
    model = read("(sgp :ans .3) (sgp :ans 0 :bll 0)")
    assert model.parameters == {"ans": 0.3}
    assert ["leaves it at 0.3" in model.warnings[0], "leaves it at nil" in model.warnings[1]] == [True, True]


def test_a_trace_file_is_not_written(tmp_path):
    model = read(f'(sgp :v "{tmp_path}/trace.txt")')
    assert "cannot write files" in model.warnings[0]
    assert not list(tmp_path.iterdir())


def test_a_definition_that_adds_nothing_to_a_chunk_is_left_out():
    model = read("(add-dm (a step 1) (a step 1) (left isa chunk)) (define-chunks (c step 3)) (add-dm c)")
    assert [chunk.name for chunk in model.chunks.values() if chunk.in_memory] == ["a"]
    assert len(model.warnings) == 3


@pytest.mark.parametrize(
    ("use", "taken"),
    [
        ("(add-dm (a step b))", True),
        ("(define-chunks a) (mod-chunk a step b)", True),
        ("(p a =goal> - step b ==>)", True),
        ("(p a =goal> ==> =goal> step b)", True),
        ("(p a =goal> ==> +retrieval> step b *goal> step b !output! b)", False),
        ("(goal-focus (step b))", False),
    ],
)
def test_a_name_in_a_slot_becomes_an_empty_chunk_that_cannot_be_defined_later(use, taken):
    model = read(f"{use} (add-dm (b step 2))")
    assert model.chunks["b"] == (Chunk("b") if taken else Chunk("b", {"step": 2}, in_memory=True))
    assert any("Define it in that command, or before it" in warning for warning in model.warnings) == taken
    assert parse_model(write_model(model)) == model


def test_chunks_of_one_command_or_of_a_builder_may_name_later_ones():
    built = ModelBuilder("m").chunk_type("task", "step").add_dm("a", step="b").add_dm("b", step=2).build()
    assert built == read("(add-dm (a step b) (b step 2))") == parse_model(write_model(built))
    assert built.chunks["b"].slots == {"step": 2}


def test_constant_arithmetic_keeps_lisps_kinds_of_number():
    model = read("(defvar a (sqrt 4)) (defvar b (expt 2 3)) (defvar c (max 1 (log 8 2))) (defvar d (1+ 1))")
    assert [repr(value) for value in model.variables.values()] == ["2.0", "8", "3.0", "2"]
