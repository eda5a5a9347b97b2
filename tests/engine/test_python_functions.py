"""What a Python function or hook can learn of the agent that calls it."""

import pytest
from probes import DRIVERS, start

LEARN = [
    '==> +imaginal> word "ox" size 2',
    '=imaginal> ==> +imaginal> word "heron" size 5',
    "=imaginal> ==> -imaginal>",
    "==> +retrieval> - word nil",
]
WORDS = "(chunk-type entry word size) (sgp :esc t :rt -9)"


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("hook", ["bl-hook", "activation-offsets"])
def test_a_hook_reads_the_slots_of_chunks_that_each_agent_has_learned(hook, driver):
    seen = {}

    def favour(chunk, *, slots, agent):
        return slots(chunk)["size"] * (1 if agent % 2 else -1)

    def note(word, *, agent):
        seen[agent] = word.text

    steps = [*LEARN, "=retrieval> word =word ==> !eval! (note =word)"]
    functions = {"favour": favour, "note": note}
    start(f"{WORDS} (sgp :{hook} favour)", steps, 4, functions=functions, driver=driver).advance(20)
    assert seen == {0: "ox", 1: "heron", 2: "ox", 3: "heron"}


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_function_reads_a_buffer_and_the_clock_and_can_hand_a_chunk_back(driver):
    seen = []

    def look(chunk, *, slots, time):
        seen.append((time, slots(chunk), slots("begin"), slots(7)))
        return chunk

    steps = [
        "==> +imaginal> size 2",
        "=imaginal> !bind! =same (look =imaginal) !eval! (eq =same =imaginal) ==>",
    ]
    run = start(WORDS, steps, functions={"look": look}, driver=driver).advance(1)
    assert run.firings.tolist() == [[1, 1]]
    assert seen == [(0.25, {"size": 2}, {"step": 0}, {})]  # one production, and :imaginal-delay
