import subprocess
import sys

import pytest

from neuroactr.io.errors import ModelError
from neuroactr.language.model import Chunk, Feature, Sound
from neuroactr.language.productions import BufferAction, BufferTest, Output, Query, Slot
from neuroactr.language.reader import load_model, parse_model
from neuroactr.language.values import String, Variable


def read(text, **functions):
    return parse_model(f"(define-model m (chunk-type task step next)\n{text})", functions=functions)


def test_isa_is_written_out_as_default_slots():
    model = read("""(chunk-type boat (floats yes)) (chunk-type (yacht (:include boat)) "Sails." (masts 1))
        (add-dm (sloop isa yacht) (wreck "Sunk." isa yacht floats nil) (isa boat) bare)
        (p a =goal> isa yacht > masts 2 ?visual-location> attended nil
           ==> +manual> isa clear +visual> clear +retrieval> isa boat - floats no +imaginal> =goal)""")
    assert {name: chunk.slots for name, chunk in model.chunks.items()} == {
        "sloop": {"floats": "yes", "masts": 1},
        "wreck": {"masts": 1},
        "boat0": {"floats": "yes"},
        "bare": {},
    }
    assert model.productions[0].conditions == (
        BufferTest("goal", (Slot("masts", 2, ">"), Slot("floats", "yes"))),
        Query("visual-location", (Slot("attended", None),)),
    )
    assert model.productions[0].actions == (
        BufferAction("+", "manual", (Slot("clear", "t"),)),
        BufferAction("+", "visual", (Slot("clear", "t"),)),
        BufferAction("+", "retrieval", (Slot("floats", "no", "-"), Slot("floats", "yes"))),
        BufferAction("+", "imaginal", source=Variable("goal")),
    )


def test_spp_in_all_its_forms_and_redefinition():
    model = read("""(p a ==>) (p b ==>) (p c ==>) (p d ==>) (spp :u 1) (spp (a b) :at .1) (spp) (spp a :u :at)
        (spp (a :reward t) ((b c) :reward 2 :fixed-utility t)) (p b "Again." ==>) (pdisable d)""")
    assert [(rule.name, rule.u, rule.at, rule.reward, rule.fixed_utility) for rule in model.productions] == [
        ("a", 1, 0.1, True, False),
        ("c", 1, None, 2, True),
        ("b", None, None, None, False),
    ]


def test_base_levels_depend_on_bll_at_the_time():
    model = read("""(add-dm a b c) (set-base-levels (a 1.5)) (sgp :bll .5 :ol nil)
        (set-base-levels (b 4 -20)) (sdp c :creation-time -9)""")
    assert list(model.chunks.values()) == [
        Chunk("a", {}, True, base_level=1.5),
        Chunk("b", {}, True, creation_time=-20, reference_count=4),
        Chunk("c", {}, True, creation_time=-9, references=(0,)),  # its one reference does not move
    ]


def test_constant_lisp_fills_the_arguments_of_functions():
    model = read("""(defvar *rt* (- (/ 1 2))) (sgp-fct (list :rt *rt*)) (sgp-fct `(:lf ,(* 2 .1)))
        (goal-focus-fct (car (define-chunks (isa task step 1)))) (mod-focus next 2)
        (set-buffer-chunk 'imaginal '(step 3)) (new-tone-sound 500 .2 100 t)""")
    assert model.parameters == {"rt": -0.5, "lf": 0.2}
    assert {buffer: model.chunks[name].slots for buffer, name in model.buffer_chunks.items()} == {
        "goal": {"step": 1, "next": 2},
        "imaginal": {"step": 3},
    }
    assert model.requested_buffers == {"imaginal"}
    assert model.sounds == (Sound("tone", 500, 0.1, 0.2),)


def test_a_feature_splits_into_location_and_object():
    model = read("""(add-visicon-features
        '(isa (visual-location text) screen-x 1 screen-y 2 color red value (text "Hi") step (nil 3)))""")
    location = {"screen-x": 1, "screen-y": 2, "color": "red", "value": "text", "kind": "text"}
    assert model.features == (
        Feature(location, {"color": "red", "value": String("Hi"), "step": 3, "text": "t"}),
    )
    assert model.chunks["red"].slots == {"color": "red"}


def test_output_forms_and_binds_in_order_of_need():
    (rule,) = read("""(p a ==> !bind! =y (+ =x 1) !bind! =x 1
        !output! =x !output! (is =y) !output! ("~a" =x) !output! "plain")""").productions
    assert [bind.variable.name for bind in rule.actions[:2]] == ["x", "y"]
    assert rule.actions[2:] == (
        Output((Variable("x"),)),
        Output(("is", Variable("y"))),
        Output((Variable("x"),), "~a"),
        Output((String("plain"),)),
    )


def test_one_model_may_span_files(tmp_path):
    (tmp_path / "a.lisp").write_text("(clear-all) (define-model m (sgp :v t :do-not-harvest visual))")
    (tmp_path / "b.lisp").write_text("(sgp :do-not-harvest imaginal) (p a ==> !stop!)")
    model = load_model([tmp_path / "a.lisp", tmp_path / "b.lisp"])
    assert model.parameters == {"do-not-harvest": ("visual", "imaginal")}
    assert model.productions[0].place.file.endswith("b.lisp")


def test_a_python_command_can_add_to_the_model_while_it_loads():
    model = read('(call-act-r-command "make-facts" 2)', make_facts=lambda n: f"(add-dm (fact step {n}))")
    assert model.chunks["fact"].slots == {"step": 2}


def test_an_undeclared_slot_that_is_filled_works_with_a_warning():
    model = read("(add-dm (a isa task nxet 1)) (p a =goal> nxet 1 ==>)")
    assert model.warnings == ("<text>:2:21: no chunk-type has a slot 'nxet'. Did you mean 'next'?",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(p a =goal> nxet 1 ==>)", "2:13: no chunk-type has a slot 'nxet'. Did you mean 'next'"),
        ("(p a =goal> isa tsak ==>)", "2:17: unknown chunk-type 'tsak'. Did you mean 'task'"),
        ("(p a =gaol> ==>)", "2:6: unknown buffer 'gaol'. Did you mean 'goal'"),
        ("(sgp :ecs t)", "2:6: unknown parameter 'ecs'. Did you mean 'esc'"),
        ("(sgp :ans -1)", ":ans must be a positive number or nil, not -1"),
        ("(sgp :cursor-noise t)", ":cursor-noise is supported only at its default, nil"),
        ("(sgp :sim-hook absent)", "the function 'absent'"),
        ("(p begin ==>) (spp begn :u 1)", "unknown production 'begn'. Did you mean 'begin'"),
        ("(add-dm heron) (goal-focus herron)", "unknown chunk 'herron'. Did you mean 'heron'"),
        ("(add-dm a (a step 1))", "this model already defines a chunk named a"),
        ("(add-dm (red step 1))", "ACT-R itself already defines"),
        ("(define-chunks a) (set-base-levels (a 1))", "not in declarative memory"),
        ("(set-similarities (1 2 -.5))", "between chunks only"),
        ("(p a =goal> step =step ==> +goal> step =stpe)", "2:40: .*=stpe is never bound.*'=step'"),
        ("(p a =goal> - step =x ==>)", "=x is never bound"),
        ("(p a !bind! =x (+ =y 1) !bind! =y (+ =x 1) ==>)", "=x, =y .* are circular"),
        ("(p a =goal> step =x ==> !bind! =x 1)", "already has a value"),
        ("(p a =goal> step =x =x =y =y 1 ==>)", "=y names a slot"),
        ("(p a ==> =goal> step 1)", "modifies a buffer that is not tested"),
        ("(p a =goal> =goal> ==>)", "only one =goal> condition"),
        ("(p a =goal> ==> =goal> - step 1)", "makes a test"),
        ("(p a =goal> step ==>)", "do not pair up"),
        ("(p a =goal> step 1)", "needs one ==>"),
        ("(p a +goal> ==>)", "cannot be a condition"),
        ("(p a ?goal> state fre ==>)", "Did you mean 'free'"),
        ("(p a ?goal> attended t ==>)", "unknown goal query"),
        ("(p a ==> +retrieval> :attended t)", "unknown retrieval request parameter"),
        ("(p a ==> +blending>)", "require-extra"),
        ("(p a ==> +visual> isa start-tracking)", "start-tracking, which is not supported"),
        ("(p a ==> +manual> cmd press-key)", "press-key needs a value for key"),
        ("(p a ==> +visual-location> :nearest clockwise)", "not supported"),
        ("(p a ==> !mv-bind! (=x =y) (floor 1 2))", "!mv-bind! is not supported"),
        ('(load "other.lisp")', "the command 'load' is not supported"),
        ("(defvar *x* #.(run-program))", "must be a constant"),
        ("(define-model other)", "only one model"),
    ],
)
def test_a_fault_gives_its_place_and_cause(text, message):
    with pytest.raises(ModelError, match=message) as caught:
        read(text)
    assert str(caught.value).startswith("<text>:2:")
    assert "\n" not in str(caught.value)


def test_all_faults_come_at_once():
    with pytest.raises(ModelError) as caught:
        read("(sgp :foo 1 :lf -1)\n(run 10)\n(p a =gaol> ==> !eval! (+ (open 1) (close 2)))")
    assert [line.split(":")[1] for line in str(caught.value).splitlines()] == ["2", "2", "3", "4", "4", "4"]


def test_reading_does_not_import_torch():
    code = (
        "import sys, neuroactr.language.reader, neuroactr.language.builder; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
