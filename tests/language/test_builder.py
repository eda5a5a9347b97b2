import re
from pathlib import Path

import pytest

from neuroactr.io.errors import ModelError
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.library import BUILT_INS
from neuroactr.language.parameters import PARAMETERS
from neuroactr.language.reader import parse_model
from neuroactr.language.values import String

MANUAL = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")


def double(n):
    return 2 * n


def test_a_built_model_equals_the_file():
    built = ModelBuilder("Same").sgp(esc=True, bll=0.5, do_not_harvest="imaginal").defvar("*seen*", 0)
    built.chunk_type("thing", "size").chunk_type("bird", "call", include="thing", defaults={"legs": 2})
    built.add_dm("wren", isa="bird", size=1, call=String("Tik")).add_dm({"size": 9}).define_chunks("lark")
    built.set_base_levels({"wren": (3, -10)}).sdp("chunk0", reference_count=2).goal_focus(size=4)
    built.set_similarities({("wren", "lark"): -0.2}).add_sji({("lark", "wren"): 1}).install_device("keyboard")
    built.add_visicon_features({"screen-x": 1, "screen-y": 2, "value": ("text", String("A"))})
    built.p(
        "ask",
        {"=goal": {"size": "=s", "- call": ["wren", "lark"]}, "!eval!": ("not", ("eq", "=s", "big"))},
        {
            "!bind!": {"=t": (double, ("incf", "*seen*"))},
            "+retrieval>": {"< size": "=t", "isa": "bird", ":recently-retrieved": None},
            "+imaginal": "=goal",
            "-goal": None,
            "!output!": ["size", "=s"],
            "!stop!": None,
        },
        u=2,
        fixed_utility=True,
    )
    text = """(defvar *seen* 0) (define-model same (sgp :esc t :bll .5 :do-not-harvest imaginal)
        (chunk-type thing size) (chunk-type (bird (:include thing)) call (legs 2))
        (add-dm (wren isa bird size 1 call "Tik") (size 9)) (define-chunks lark)
        (set-base-levels (wren 3 -10)) (sdp chunk0 :reference-count 2) (goal-focus (size 4))
        (set-similarities (wren lark -.2)) (add-sji (lark wren 1)) (install-device '("motor" "keyboard"))
        (add-visicon-features '(screen-x 1 screen-y 2 value (text "A")))
        (p ask =goal> size =s - call wren - call lark !eval! (not (eq =s 'big))
         ==> !bind! =t (double (incf *seen*)) +retrieval> isa bird < size =t :recently-retrieved nil
           +imaginal> =goal -goal> !output! (size =s) !stop!)
        (spp ask :u 2 :fixed-utility t))"""
    assert built.build() == parse_model(text, functions={"double": double})


def test_a_fault_gives_the_python_line():
    builder = ModelBuilder().p("a", {"=gaol": {}}, {})
    with pytest.raises(
        ModelError, match=r"test_builder.py:\d+:1: unknown buffer 'gaol'. Did you mean 'goal'"
    ):
        builder.build()
    with pytest.raises(ModelError, match="cannot be part of a model"):
        builder.add_dm("a", size=float("nan"))


def test_the_examples_in_the_manual_agree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "count.lisp").write_text(re.findall(r"```lisp\n(.*?)```", MANUAL, re.DOTALL)[0])
    names = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(code, names)
    assert names["built"] == names["model"]


def test_the_manual_lists_every_parameter_and_built_in():
    words = set(re.split(r"[`\s]", MANUAL))
    assert {f":{name}" for name in PARAMETERS if not name.endswith("-activation")} | set(BUILT_INS) <= words
