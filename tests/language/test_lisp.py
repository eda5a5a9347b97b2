import pytest

from neuroactr.io.errors import ModelError
from neuroactr.language.expressions import Assign, Call, Constant, Function, Global, If, Let, Local
from neuroactr.language.printing import format_values, show
from neuroactr.language.reader import parse_model
from neuroactr.language.values import String, Variable
from neuroactr.language.writer import write_model


def read(expression, lisp="", **functions):
    rule = f"(p a =goal> n =n ==> !eval! {expression})"
    text = f"(define-model m (chunk-type task n) {rule}) (defvar *v* 0) {lisp}"
    return parse_model(text, functions=functions)


def reduced(expression, **functions):
    model = read(expression, **functions)
    assert parse_model(write_model(model), functions=functions) == model
    return model.productions[0].actions[0].expression


def test_core_forms():
    assert reduced("(let ((x =n) y) (if x (setf *v* 'a)))") == Let(
        (("x", Variable("n")), ("y", Constant(None))),
        If(Local("x"), Assign(Global("*v*"), Constant("a")), Constant(None)),
    )


@pytest.mark.parametrize(
    ("sugar", "core"),
    [
        ("(cond ((> =n 1) 1 2) (=n) (t 3))", "(if (> =n 1) (progn 1 2) (or =n 3))"),
        ("(when =n 1)", "(if =n 1 nil)"),
        ("(unless =n 1)", "(if =n nil 1)"),
        ("(let* ((a 1) (b a)) (declare (ignore a)) b)", "(let ((a 1)) (let ((b a)) b))"),
        ("(decf *v*)", "(setf *v* (- *v* 1))"),
        ("(setq *v* 1 *v* 2)", "(progn (setf *v* 1) (setf *v* 2))"),
        ("(no-output (chunk-slot-value =goal n))", "(chunk-slot-value-fct =goal 'n)"),
        ("(member =n '(a 2))", "(let ((%key =n)) (or (eql %key 'a) (eql %key 2)))"),
        ("(case =n (a 1) (otherwise 2))", "(let ((%key =n)) (if (or (eql %key 'a)) 1 2))"),
    ],
)
def test_other_forms_are_reduced_to_the_core(sugar, core):
    assert reduced(sugar) == reduced(core)


def test_only_reachable_defuns_must_compile():
    model = read(
        "(f 1)", '(defun f (x) "Loops." (g x)) (defun g (x) (f x)) (defun save () (open #p"x" `(,@a #\\))))'
    )
    assert set(model.functions) == {"f", "g"}
    assert model.functions["f"] == Function(("x",), Call("g", (Local("x"),)))


def test_a_python_function_overrides_a_defun_and_may_be_named_by_a_string():
    assert reduced('("My-Score" =n)', my_score=abs) == Call("my-score", (Variable("n"),))
    model = read("(score 1)", "(defun score (x) (loop))", score=abs)
    assert (model.functions, model.python_functions) == ({}, {"score": abs})


def test_a_hook_reaches_a_defun_through_its_command():
    model = read(
        "1", """(defun near (a b) (- a b)) (add-act-r-command "sims" 'near) (sgp :sim-hook "sims")"""
    )
    assert model.parameters["sim-hook"] == "near"
    assert "near" in model.functions


@pytest.mark.parametrize(
    ("expression", "lisp", "message"),
    [
        ("(sqr 2)", "", "'sqr' is not in the supported Lisp.*'sqrt'"),
        ("(mod 1)", "", "mod takes 2 arguments, not 1"),
        ("(f 1)", "(defun f ())", "defined with 0 arguments and called with 1"),
        ("(f 1)", "(defun f (&optional x))", "&optional is not supported"),
        ("(f)", '(defun f () (run-program "ls"))', "'run-program' is not in the supported Lisp"),
        ("(eq =n done)", "", "unknown Lisp variable 'done'"),
        ("(let ((*v* 1)) 1)", "", "binding the global"),
        ("(print *l*)", "(defvar *l* '(1 2))", "holds a list"),
        ("(buffer-read =n)", "", "written in place"),
        ('(format t "~{~a~}" =n)', "", "directive '~{' is not supported"),
        ('(format t "~a ~a" =n)', "", "needs 2 values"),
        ("(cond " + "(=n 1)" * 2000 + ")", "", "nested more than"),
    ],
)
def test_unsupported_lisp_is_refused_by_name(expression, lisp, message):
    with pytest.raises(ModelError, match=message):
        read(expression, lisp)


# The expected text is what SBCL prints.
@pytest.mark.parametrize(
    ("template", "value", "text"),
    [
        ("~,2f", 0.125, "0.13"),
        ("~,2F", 2.675, "2.67"),
        ("~5,1f", 2, "  2.0"),
        ("~f", 1e10, "10000000000.0"),
        ("~6f", 3.14159265, "3.1416"),
        ("~4f", 0.123456, ".123"),
        ("~3,2f", 0.5, ".50"),
        ("~,0f", 2.5, "3."),
        ("~,2f", "a", "A"),
        ("~5,'0d", 42, "00042"),
        ("~d", 1.5, "1.5"),
        ("~5a|", "a", "A    |"),
        ("~5@a", "b", "    B"),
        ("~s", String("x"), '"x"'),
        ("~&~a~&~&~~~%", None, "NIL\n~\n"),
    ],
)
def test_format_directives(template, value, text):
    assert format_values(template, [value]) == text


def test_floats_show_their_shortest_single_precision_digits():
    assert [show(value) for value in (1 / 3, 1e7, 1.5e-4, 100.0, 0.0)] == [
        "0.33333334",
        "1.0e7",
        "1.5e-4",
        "100.0",
        "0.0",
    ]
