"""The conditions under which a model is done."""

from collections.abc import Iterator, Sequence

import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.clock import NEVER
from neuroactr.engine.task import STOPPED
from neuroactr.engine.values import made_at_run_time
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.implied import buffer_actions
from neuroactr.language.model import Model
from neuroactr.language.productions import BufferTest, Condition, Query, Slot
from neuroactr.language.values import Variable
from neuroactr.ordering.lines import joined, lines_of
from neuroactr.ordering.striking import Struck
from neuroactr.tasks.design import model_slot, slot_value

Ending = tuple[Condition, ...]

_AGENTS, _SECONDS = 32, 100
_ADVICE = "Say when it is done, as with --until goal.state=done."


def own_ending(model: Model) -> Ending:
    """Return a test of the whole goal that the model, running alone as it was written, always ends with.

    A final state alone would not do: a learner would go straight to it, and skip the work.
    """
    with torch.inference_mode():
        run = Agents(model, _AGENTS)(seconds=_SECONDS)
    core, goal, everyone = run.engine.core, run.engine.parts.buffers["goal"], run.everyone
    if ((core.clock.earliest(run.state) != NEVER) & (run.engine.lab.status[everyone] != STOPPED)).any():
        raise NeuroactrError(f"the model {model.name} is still running after {_SECONDS} s. {_ADVICE}")
    if not run.firings.any():
        raise NeuroactrError(f"no rule of the model {model.name} fires when it runs alone. Give it a task.")
    if not goal.has(everyone).any():
        return (Query("goal", (Slot("buffer", "empty"),)),)
    held = {slot: goal.slot(everyone, slot).unique() for slot in goal.layout.slots}
    if not goal.has(everyone).all() or any(len(codes) > 1 for codes in held.values()):
        raise NeuroactrError(f"the model {model.name} does not always end with the same goal. {_ADVICE}")
    # A chunk that was made during the run has no name that a condition could give.
    named = {slot: int(codes) for slot, codes in held.items() if not made_at_run_time(int(codes))}
    tests = (Slot(slot, core.symbols.decode(code)) for slot, code in named.items())
    return (BufferTest("goal", tuple(tests)),)


def untested_states(model: Model, struck: Struck) -> Iterator[Ending]:
    """Yield a test of each value that a rule gives a struck-out slot of the goal, and that no rule tests."""
    tests = {line for rule in model.productions for line in lines_of(rule.conditions)}
    slots = {
        slot.name
        for lines in struck.values()
        for line in lines
        if isinstance(line, BufferTest) and line.buffer == "goal"
        for slot in line.slots
    }
    actions = [a for rule in model.productions for a in buffer_actions(rule, "=*+") if a.buffer == "goal"]
    for slot in dict.fromkeys(slot for action in actions for slot in action.slots):
        test = BufferTest("goal", (slot,))
        if slot.name in slots and not isinstance(slot.value, Variable) and test not in tests:
            yield (test,)


def named_ending(model: Model, tests: Sequence[str]) -> Ending:
    """Return the conditions that texts of the form `BUFFER.SLOT=VALUE` stand for."""
    lines = []
    for test in tests:
        place, _, value = test.partition("=")
        buffer, _, slot = place.strip().lower().partition(".")
        if not (slot and value.strip()):
            raise NeuroactrError(f"a final condition is BUFFER.SLOT=VALUE, as goal.state=done, not '{test}'.")
        if buffer not in BUFFERS:
            raise NeuroactrError(f"there is no buffer '{buffer}'. {suggest(buffer, BUFFERS)}")
        tested = [line for rule in model.productions for line in lines_of(rule.conditions)]
        known = [s.name for line in tested if isinstance(line, BufferTest) for s in line.slots]
        slot = model_slot(slot, [*model.slots, *(name for name in known if isinstance(name, str))])
        lines.append(BufferTest(buffer, (Slot(slot, slot_value(value)),)))
    return joined(lines)
