"""What holds for any input. The examples are seeded, so each run tries the same ones."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neuroactr as na
from neuroactr.bayes.bif import parse_bif
from neuroactr.induction.reading import read_rules
from neuroactr.io.tables import read_table

HERE = Path(__file__).parent
MODELS = [path.read_text(encoding="utf-8") for path in sorted((HERE / "conformance").glob("*.lisp"))]
NETWORK = (HERE / "bayes" / "garden.bif").read_text(encoding="utf-8")
EQUATIONS = "take(0,[A|T]) = []\ntake(s(N),[A,b|T]) = [A|take(N,T)] if even(N), f(12) = pair(a,[]).\n"
TABLE = 'stimulus,answer,duration (ms),goal_n,x\n"a, b",f,500,1.5,10\n007,NA,,nil,20\n'
ODD = ["", "0", "-1", "1e99", "1/0", "nil", "t", "é", "²", "=x", "#|", "/*", "\n", *"()[]{}\"'|\\;,."]


def quick(examples):
    unhurried = [HealthCheck.too_slow]
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=unhurried
    )


@st.composite
def damaged(draw, *texts):
    """Replace a few words or marks by odd ones, or by others of the same text."""
    text = texts[draw(st.integers(0, len(texts) - 1))]
    parts = re.findall(r"(?:[\w.:=-]+|\S)\s*", re.sub(r"^;.*\n", "", text, flags=re.MULTILINE))
    place = st.integers(0, len(parts) - 1)
    for _ in range(draw(st.integers(1, 3))):
        parts[draw(place)] = draw(st.sampled_from(ODD) | place.map(parts.__getitem__)) + " "
    return "".join(parts)


@quick(200)
@given(damaged(*MODELS))
def test_a_damaged_model_is_refused_or_survives_writing(text):
    try:
        model = na.parse_model(text)
    except na.ModelError:
        return
    assert na.parse_model(na.write_model(model)) == model


@quick(150)
@given(damaged(NETWORK))
def test_a_damaged_network_is_refused_or_has_whole_tables(text):
    with suppress(na.NeuroactrError):
        for table in parse_bif(text).tables:
            assert table.sum(axis=-1) == pytest.approx(1)


@quick(200)
@given(damaged(EQUATIONS))
def test_damaged_equations_are_refused_or_survive_writing(text):
    try:
        rules = read_rules([text], "library")
    except na.NeuroactrError:
        return
    assert read_rules(map(str, rules), "library") == rules


@pytest.mark.filterwarnings("ignore:.*code page 1252")
@quick(60)
@given(damaged(TABLE).map(str.encode) | st.binary())
def test_a_damaged_table_is_refused_or_has_a_trial_for_each_row(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(data)
    with suppress(na.NeuroactrError):
        assert len(na.TableTask(path).design.stimuli) == len(read_table(path, expected=["stimulus"]))


@quick(12)
@given(
    st.sampled_from(["noisy-utilities", "noisy-competitors", "random-ties", "randomized-times"]),
    st.integers(0, 2**31),
    st.integers(0, 10**9),
    st.integers(0, 30),
    st.integers(1, 10),
)
def test_an_agents_draws_do_not_depend_on_its_batch(name, seed, first, skipped, count):
    model = na.load_model(HERE / "conformance" / f"{name}.lisp")
    whole = na.Agents(model, 40, seed=seed, first=first).start().advance(1.0)
    part = na.Agents(model, count, seed=seed, first=first + skipped).start().advance(1.0)
    assert part.firings.tolist() == whole.firings[skipped : skipped + count].tolist()
    assert part.time.tolist() == whole.time[skipped : skipped + count].tolist()
