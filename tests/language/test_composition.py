"""Composing two productions. Each expected composite, or refusal, is what Lisp ACT-R 7.27.7 gave."""

import pytest

from neuroactr.language.composition import Parent, compose
from neuroactr.language.composition_terms import signature
from neuroactr.language.composition_usage import compiles, compiles_first
from neuroactr.language.reader import parse_model

WORLD = """
(clear-all)
(define-model kitchen
  (sgp :esc t :epl t)
  (chunk-type job step a b)
  (define-chunks one two end tea milk)
  (add-dm (pair a tea b milk))
  (define-chunks (job step one a tea b milk) (tray a milk b tea))
  (goal-focus job)
  (set-buffer-chunk 'imaginal 'tray)
  (add-visicon-features '(screen-x 10 screen-y 10))
  (p first =goal> step one {} =goal> step two {})
  (p second =goal> step two {} =goal> step end {}))
"""
PUNCH = "+manual> cmd punch hand left finger index"
LOOK = "+visual> cmd move-attention screen-pos =visual-location"
BINDINGS = {"x": "tea", "y": "milk"}

# Each production is the rest of its conditions and its actions, and then the rest of its change to the goal.
COMPOSED = {
    "variables pass through the goal": (
        ("a =x ==>", "b =x"),
        ("b =z ==>", "a =z"),
        ("a =x ==>", "a =x b =x"),
    ),
    "a constant reaches back": (("a =x ==>", "b =x"), ("b tea ==>", ""), ("a tea ==>", "b tea")),
    "a retrieval vanishes": (
        ("a =x ==> +retrieval> a =x", ""),
        ("=retrieval> b =y ==>", "a =y"),
        ("a tea ==>", "a milk"),
    ),
    "a change joins the request for its chunk": (
        ("a =x ==> +imaginal> a =x", ""),
        ("=imaginal> a =z ==> =imaginal> b =z", ""),
        ("a =x ==> +imaginal> a =x b =x", ""),
    ),
    "a change joins a modification request": (
        ("=imaginal> ==> *imaginal> a tea", ""),
        ("=imaginal> ?imaginal> state free ==> =imaginal> b milk", ""),
        ("=imaginal> ==> *imaginal> a tea b milk", ""),
    ),
    "a harvest undoes an empty change": (
        ("=imaginal> a =y ==> =imaginal>", ""),
        ("=imaginal> b =x ==>", ""),
        ("=imaginal> a =y b =x ==>", ""),
    ),
    "a harvest answers a query": (
        ("=visual-location> ==>", ""),
        ("?visual-location> buffer empty ==>", ""),
        ("=visual-location> ==>", ""),
    ),
    "a movement is kept": (("==>", ""), (f"==> {PUNCH}", ""), (f"==> {PUNCH}", "")),
    "the first parent's bind becomes a constant": (
        ("a =x ==> !safe-bind! =y (if (eq =x 'tea) 'milk 'tea)", "a =y"),
        ("==> !stop!", ""),
        ("a tea ==> !stop!", "a milk"),
    ),
}
REFUSED = {
    "eval": (("==> !eval! (+ 1 1)", ""), ("==>", "")),
    "bind": (("==>", ""), ("!bind! =z (+ 1 1) ==>", "a =z")),
    "negation": (("- a milk ==>", ""), ("==>", "")),
    "negated query": (("==>", ""), ("?manual> - state busy ==>", "")),
    "overwrite": (("==> @imaginal> a tea", ""), ("==>", "")),
    "indirect request": (("==>", ""), ("==> +retrieval> pair", "")),
    "clear": (("==> -imaginal>", ""), ("==>", "")),
    "query of the goal": (("?goal> state free ==>", ""), ("==>", "")),
    "retrieval failure": (("==> +retrieval> a milk", ""), ("?retrieval> buffer failure ==>", "")),
    "two movements": ((f"==> {PUNCH}", ""), (f"==> {PUNCH}", "")),
    "a look and its harvest": ((f"=visual-location> ==> {LOOK}", ""), ("=visual> ==>", "")),
    "a chunk that is made and harvested": (("==> +imaginal> a tea", ""), ("=imaginal> ==>", "")),
    "the name of a chunk that is yet to be made": (
        ("==> +imaginal> a tea", ""),
        ("=imaginal> ==> =imaginal>", "a =imaginal"),
    ),
    "timing and its harvest": (("==> +temporal> isa time", ""), ("=temporal> ==>", "")),
}


def parents(first, second):
    return parse_model(WORLD.format(*first, *second)).productions


def written(production):
    """Return a production that takes both steps."""
    text = WORLD.replace("=goal> step two {})", "=goal> step end {})")
    return parse_model(text.format(*production, "==>", "")).productions[0]


def composite(first, second):
    if not (compiles_first(first) and compiles(second)):
        return None
    template = compose(Parent(first, 0), Parent(second, 1), {})
    return template and template.filled([BINDINGS[hole.name] for hole in template.holes])


@pytest.mark.parametrize("name", COMPOSED)
def test_a_composite_is_that_of_lisp_act_r(name):
    first, second, expected = COMPOSED[name]

    assert signature(composite(*parents(first, second))) == signature(written(expected))


@pytest.mark.parametrize("name", REFUSED)
def test_what_lisp_act_r_does_not_compose(name):
    assert composite(*parents(*REFUSED[name])) is None


def test_order_names_and_spelling_do_not_tell_productions_apart():
    one = written(('a =x b "Tea" ==> +imaginal> a 3', "b =x"))
    same = written(('b "tea" a =y ?imaginal> state free ==> +imaginal> a 3.0', "b =y"))
    other = written(('b =x a "Tea" ==> +imaginal> a 3', "b =x"))

    assert signature(one) == signature(same) != signature(other)
