import pytest
from probes import DRIVERS, Probe, check, model_text, start

from neuroactr.io.errors import ModelError
from neuroactr.language.reader import parse_model
from neuroactr.language.writer import write_model

FUNCTIONS = {
    "add_gap": lambda chunk, first, second: {**chunk, "gap": chunk[second] - chunk[first]},
    "give_up": lambda chunk: None,
}

PAIRS = "(chunk-type pair have want gap link) "
MAKE = "==> +imaginal> have 3 want 10"

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "the result arrives after the delay": Probe(
        PAIRS,
        [
            MAKE,
            '=imaginal> ==> =imaginal> want 12 +imaginal-action> action "add-gap" simple t slots (have want)',
            "?imaginal> buffer empty state busy ==>",
            "=imaginal> gap =g ==> !output! (=g)",
        ],
        fired=(50, 300, 350, 550),
        end=550,
        outputs=(9,),
    ),
    "a harvested chunk is still seen": Probe(
        PAIRS,
        [
            MAKE,
            '=imaginal> ==> +imaginal-action> action "add-gap" simple t slots (want have)',
            "=imaginal> gap =g ==> !output! (=g)",
        ],
        fired=(50, 300, 550),
        end=550,
        outputs=(-7,),
    ),
    "none is an error until the next request": Probe(
        PAIRS,
        [
            MAKE,
            '=imaginal> ==> +imaginal-action> action "give-up" simple t',
            "?imaginal> state error buffer failure ?imaginal-action> state error buffer failure ==> "
            "+imaginal> have 1",
            "?imaginal> - state error ==>",
        ],
        fired=(50, 300, 550, 600),
        end=750,
    ),
    "a busy module ignores it": Probe(
        PAIRS,
        [
            MAKE,
            '?imaginal-action> state busy ==> +imaginal-action> action "give-up" simple t',
            "=imaginal> have =h ==> !output! (=h)",
        ],
        fired=(50, 100, 300),
        end=300,
        outputs=(3,),
    ),
    "slots need a chunk": Probe(
        PAIRS,
        ['==> +imaginal-action> action "add-gap" simple t slots (have want)', "?imaginal> state free ==>"],
        fired=(50, 100),
        end=100,
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver, FUNCTIONS)


ACT = '=imaginal> ==> +imaginal-action> action "act" simple t'


def test_a_chunk_made_at_run_time_comes_back_as_itself():
    steps = ["==> +imaginal> link =goal", ACT, "=imaginal> link =goal gap =goal ==>"]
    run = start(PAIRS, steps, functions={"act": lambda chunk: {**chunk, "gap": chunk["link"]}}).advance()

    assert run.firings.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("result", "message"),
    [(7, "dict of slots or None"), ({"gapp": 1}, "Did you mean 'gap'"), ({"gap": [1]}, "no slot can hold")],
)
def test_a_bad_result_names_the_action(result, message):
    with pytest.raises(ModelError, match=f"imaginal action act .*{message}"):
        start(PAIRS, [MAKE, ACT], functions={"act": lambda chunk: result}).advance()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("simple t", "needs the name"),
        ('action "other" simple t', "from Python"),
        ("action give-up", "only simple"),
    ],
)
def test_a_request_that_cannot_run_is_refused(lines, message):
    with pytest.raises(ModelError, match=message):
        start(PAIRS, [f"==> +imaginal-action> {lines}"], functions=FUNCTIONS)


@pytest.mark.parametrize("name", PROBES)
def test_the_model_is_written_back(name):
    model = parse_model(model_text(*PROBES[name][:2]), functions=FUNCTIONS)

    assert parse_model(write_model(model), functions=FUNCTIONS) == model
