from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroactr.language.builder import ModelBuilder
from neuroactr.language.reader import load_model, parse_model
from neuroactr.language.values import String
from neuroactr.language.writer import write_model

MODELS = sorted((Path(__file__).parents[1] / "conformance").glob("*.lisp"))
QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_conformance_model_loads_cleanly_and_survives_writing(path):
    model = load_model(path)
    assert model.warnings == ()
    assert parse_model(write_model(model)) == model


@pytest.mark.parametrize(
    "commands",
    [
        "(set-base-levels (a 2)) (sgp :bll .5)",
        "(sgp :bll .5 :ol 2) (sdp a :reference-count 9 :reference-list (-1 -2 -3)) (sgp :ol t :bll nil)",
        "(add-dm (b next c)) (define-chunks (c next b)) (sgp :seed (3 4) :do-not-harvest nil)",
    ],
)
def test_state_that_depends_on_the_order_of_commands_survives_writing(commands):
    model = parse_model(f"(define-model m (add-dm a) {commands})")
    assert parse_model(write_model(model)) == model


@QUICK
@given(st.text(), st.text(min_size=1).filter(lambda text: text[0] != "="))
def test_any_text_stays_text(string, symbol):
    model = ModelBuilder().add_dm("a", name=String(string), value=symbol).build()
    assert parse_model(write_model(model)) == model
