"""A production's conditions as tests of the registers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from neuroactr.engine.buffers import FULL, STATUS_BITS
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import find
from neuroactr.engine.procedural.variables import Coded
from neuroactr.engine.registers import ZERO_COLUMN, Columns, Operand
from neuroactr.engine.values import NIL, TEST_BITS
from neuroactr.language.implied import queries
from neuroactr.language.productions import Bind, BufferTest, Condition, Eval, Production, Slot
from neuroactr.language.values import Term, Value, Variable

# A question to a module: its buffer, the query, and the value asked about.
Question = tuple[str, str, Value]
_Line = TypeVar("_Line", bound=Condition)


class Bits(NamedTuple):
    """True if a register agrees with `constant` in the bits of `mask`."""

    column: int
    constant: int
    mask: int = TEST_BITS


class Pair(NamedTuple):
    """True if two operands stand in a relation: `=`, `<` or `<=`."""

    left: Operand
    relation: str
    right: Operand


@dataclass
class Conditions:
    """The tests that tables can do, with the outcome that each must have, and those that they cannot."""

    outcomes: set[tuple[Bits | Pair, bool]] = field(default_factory=set)
    bindings: dict[Variable, Operand] = field(default_factory=dict)
    # Lisp, slots named by variables, partial matches, and whatever needs a variable that one of those binds.
    guards: list[Eval | Bind | BufferTest] = field(default_factory=list)  # one slot to a test

    def constants(self) -> dict[int, int]:
        """Return the code that must be in each register that is tested against one."""
        needed = [test for test, wanted in self.outcomes if wanted and isinstance(test, Bits)]
        return {test.column: test.constant for test in sorted(needed) if test.mask == TEST_BITS}


def question(buffer: str, slot: Slot) -> tuple[Question, bool]:
    """Return the question behind a module query, and the answer that it needs."""
    name, value, wanted = str(slot.name), slot.value, slot.modifier == "="
    assert not isinstance(value, Variable)
    if name == "error":
        return (buffer, "state", "error"), wanted == (value is not None)
    if value == "free":
        value, wanted = "busy", not wanted
    return (buffer, "state" if name == "modality" else name, value), wanted


def compile_conditions(
    production: Production, variables: Iterable[Variable], parts: Parts, answers: Mapping[Question, Columns]
) -> Conditions:
    """Sort the conditions. `answers` has the register that holds the answer to each question."""
    compiled = Conditions(bindings={name: name.operand for name in variables if isinstance(name, Coded)})
    for query in queries(production):
        for slot in query.slots:
            if slot == Slot("buffer", "empty", "-"):  # ACT-R wants a chunk: a failure will not do
                compiled.outcomes.add((Bits(parts.buffers[query.buffer].status.start, 0, FULL), False))
            elif slot.name == "buffer":
                status = Bits(parts.buffers[query.buffer].status.start, 0, STATUS_BITS[str(slot.value)])
                compiled.outcomes.add((status, slot.modifier != "="))
            else:
                asked, wanted = question(query.buffer, slot)
                compiled.outcomes.add((Bits(answers[asked].start, 0, 1), not wanted))
    for buffer, slot in _bind_variables(production, parts, compiled):
        _add_test(buffer, slot, parts, compiled)
    compiled.guards += [
        condition for condition in production.conditions if isinstance(condition, Eval | Bind)
    ]
    compiled.guards = in_working_order(compiled.guards, compiled.bindings)
    return compiled


def _bind_variables(production: Production, parts: Parts, compiled: Conditions) -> list[tuple[str, Slot]]:
    """Bind each variable where it first equals a named slot, and return the remaining slot tests."""
    tests = [condition for condition in production.conditions if isinstance(condition, BufferTest)]
    for test in tests:
        buffer = parts.buffers[test.buffer]
        compiled.outcomes.add((Bits(buffer.status.start, 0, FULL), False))
        compiled.bindings[Variable(test.buffer)] = (ZERO_COLUMN, buffer.chunk_name)
    remaining = []
    for test in tests:
        for slot in test.slots:
            binds = (
                slot.modifier == "=" and isinstance(slot.name, str) and slot.value not in compiled.bindings
            )
            if binds and isinstance(slot.value, Variable):
                column = parts.buffers[test.buffer].column(str(slot.name))
                compiled.bindings[slot.value] = (column, 0)
                compiled.outcomes.add((Bits(column, NIL), False))
            else:
                remaining.append((test.buffer, slot))
    return remaining


def _add_test(buffer: str, slot: Slot, parts: Parts, compiled: Conditions) -> None:
    late = isinstance(slot.value, Variable) and slot.value not in compiled.bindings
    if isinstance(slot.name, Variable) or late or matches_partially(slot, parts):
        compiled.guards.append(BufferTest(buffer, (slot,)))
        return
    column, value = parts.buffers[buffer].column(slot.name), operand(slot.value, compiled.bindings, parts)
    if slot.modifier in ("=", "-"):
        test = Bits(column, value[1]) if value[0] == ZERO_COLUMN else Pair((column, 0), "=", value)
        compiled.outcomes.add((test, slot.modifier == "="))
    elif slot.modifier.startswith("<"):
        compiled.outcomes.add((Pair((column, 0), slot.modifier, value), True))
    else:
        compiled.outcomes.add((Pair(value, slot.modifier.replace(">", "<"), (column, 0)), True))


def operand(term: Term, bindings: Mapping[Variable, Operand], parts: Parts) -> Operand:
    """Return where a variable or a constant is read from."""
    return bindings[term] if isinstance(term, Variable) else (ZERO_COLUMN, parts.core.symbols.encode(term))


def matches_partially(slot: Slot, parts: Parts) -> bool:
    """Tell whether `:ppm` could let another value pass this test."""
    if not parts.core.has("ppm") or slot.modifier != "=" or slot.value is None:
        return False
    similar = {value for pair in parts.core.model.similarities for value in pair}
    return parts.similarities.open_ended or isinstance(slot.value, Variable) or slot.value in similar


def in_working_order(lines: Iterable[_Line], known: Iterable[Variable]) -> list[_Line]:
    """Order conditions of one slot each so that each comes after those that bind its variables."""
    waiting, bound, ordered = list(lines), set(known), []
    while waiting:
        ready = next(line for line in waiting if set(find(_inputs(line), Variable)) <= bound)
        waiting.remove(ready)
        ordered.append(ready)
        bound |= set(find(ready, Variable))
    return ordered


def _inputs(line: Condition) -> object:
    if isinstance(line, Eval | Bind):
        return line.expression
    return line.slots[0].name if line.slots[0].modifier == "=" else line
