"""What a model can do, worked out before it runs, so that the rest costs nothing.

The plan errs on the side of too much: it may keep a slot or a chunk that is never needed.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, cast

from neuroactr.engine.core import Core
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.composition_terms import variables_in
from neuroactr.language.expressions import Call, Constant
from neuroactr.language.implied import buffer_actions, queries
from neuroactr.language.model import Model
from neuroactr.language.productions import BufferAction, BufferTest, Production, Query, Slot
from neuroactr.language.values import Term, Variable

_Node = TypeVar("_Node")

# A slot that no model can name. It ties a location chunk to the feature that it came from.
FEATURE_SLOT = "(feature)"

_CLAUSES = (BufferTest, Query, BufferAction)

RETRIEVING = ("retrieval", "blending")
# The buffers that take whatever chunk a request describes.
_CREATING = ("goal", "imaginal")
# Lisp whose value can change while the buffers stay as they are.
_UNSTEADY = ("mp-time", "mp-time-ms", "act-r-random", "random", "act-r-noise")


def find(tree: Any, kind: type[_Node]) -> Iterator[_Node]:
    """Yield every part of a production or an expression that is a `kind`."""
    waiting, sought = [tree], cast(Any, kind)
    while waiting:
        part = waiting.pop()
        if isinstance(part, kind):
            yield part
        if isinstance(part, tuple):
            waiting += reversed(part)
        elif names := _inner(part.__class__, sought):
            waiting += [getattr(part, name) for name in names]


@functools.cache
def _inner(holder: Any, kind: Any) -> list[str]:
    """Return the fields in which a `kind` may be, last first. Most of a model is slots, with no Lisp."""
    if holder is Production:
        return ["actions", "conditions"]
    if not is_dataclass(holder) or (holder in _CLAUSES and kind in (Call, Constant, *_CLAUSES)):
        return []
    return [field.name for field in reversed(fields(holder)) if field.compare]


def variables_used(rule: Production) -> list[Variable]:
    """Return the variables of a production's actions, with those that name the chunk of an indirect one."""
    sources = [action.source for action in rule.actions if isinstance(action, BufferAction)]
    return variables_in(rule.actions) + [source for source in sources if isinstance(source, Variable)]


def buffers_used(model: Model) -> set[str]:
    """Return the buffers that a model fills, tests or acts on."""
    parts = (part for rule in model.productions for part in (*rule.conditions, *rule.actions))
    named = {part.buffer for part in parts if isinstance(part, BufferAction | BufferTest | Query)}
    return {"goal", *named, *model.buffer_chunks, *_read_by(model, "buffer-slot-value", "buffer-read")}


def _read_by(model: Model, *functions: str) -> set[str]:
    calls = find((*model.productions, *model.functions.values()), Call)
    firsts = [call.arguments[0] for call in calls if call.function in functions]
    return {str(first.value) for first in firsts if isinstance(first, Constant)}


class Plan:
    """The buffers in use, the slots that each can hold, and the chunks worth keeping."""

    def __init__(self, core: Core, supplied: Mapping[str, Iterable[str]], keep_memory: bool) -> None:
        """`supplied` has the buffers in use, with the slots that modules and the task can put in each."""
        model = self._model = core.model
        rules = model.productions
        self.actions = [a for rule in rules for a in rule.actions if isinstance(a, BufferAction)]
        self.queries = [c for rule in rules for c in rule.conditions if isinstance(c, Query)]
        self.buffers = [name for name in BUFFERS if name in supplied]
        self.pointed_at = self._pointed_at(core) & set(self.buffers)
        self._redraws = core.has("ut") or (core.has("ppm") and core.has("sim-hook"))
        # ACT-R's own keywords are chunks that hold their own names, but no production reads them.
        chunks = [c for c in model.chunks.values() if c.in_memory or c.name not in c.slots.values()]
        held: list[Term] = [value for chunk in chunks for value in chunk.slots.values()]
        held += [s.value for a in self.actions if a.kind != "+" or a.buffer in _CREATING for s in a.slots]
        held += [constant.value for constant in find((*rules, *model.functions.values()), Constant)]
        self.held_symbols = {value for value in held if isinstance(value, str)}  # a variable can hold these
        self.dynamic_slots = _dynamic_slots(model, self.actions)

        self.slots = {name: set(supplied.get(name, ())) for name in self.buffers}
        for name, chunk in model.buffer_chunks.items():
            self.slots[name] |= set(model.chunks[chunk].slots if chunk in model.chunks else ())
        if self.requests("imaginal-action"):  # its function may fill any slot that the model knows
            named = (slot.name for slot in find(tuple(find(rules, BufferTest)), Slot))
            self.slots["imaginal"] |= {*model.slots, *(name for name in named if isinstance(name, str))}
        self.memory_slots = {slot for chunk in model.chunks.values() for slot in chunk.slots}
        self.retrievable: set[str] = set()
        self.stored = set(self.buffers) if keep_memory else set(self.pointed_at)
        while self._spread_slots(core):
            pass

    def requests(self, *buffers: str) -> list[BufferAction]:
        """Return the model's requests to these buffers."""
        return [action for action in self.actions if action.kind == "+" and action.buffer in buffers]

    def asks(self, buffer: str, *slots: str) -> bool:
        """Tell whether any production makes one of these queries of `buffer`."""
        return any(s.name in slots for query in self.queries if query.buffer == buffer for s in query.slots)

    def waits_for(self, buffer: str) -> bool:
        """Tell whether the model asks something of this buffer's module only when it is free."""
        for rule in self._model.productions:
            requests = sum(action.buffer == buffer for action in buffer_actions(rule, "+"))
            asked = {slot for query in queries(rule) if query.buffer == buffer for slot in query.slots}
            if requests > bool(asked & {Slot("state", "free"), Slot("state", "busy", "-")}):
                return False
        return True

    def clears(self, buffer: str) -> bool:
        """Tell whether the model can send this buffer's module a `clear`."""
        requests = self.requests(buffer)
        slots = [slot for request in requests for slot in request.slots]
        named = any("clear" in (slot.name, slot.value) for slot in slots)
        open_ended = any(request.source for request in requests) or any(
            isinstance(slot.value if slot.name == "cmd" else slot.name, Variable) for slot in slots
        )
        return named or open_ended

    def watches_every_event(self) -> bool:
        """Tell whether one more conflict resolution, when no buffer or state has changed, could matter."""
        lasting = ("state", "modality", "buffer", "error")
        passing = any(slot.name not in lasting for query in self.queries for slot in query.slots)
        conditions = tuple(rule.conditions for rule in self._model.productions)
        own = {*self._model.functions, *self._model.python_functions}
        impure = any(call.function in own or call.function in _UNSTEADY for call in find(conditions, Call))
        return self._redraws or passing or impure

    def _pointed_at(self, core: Core) -> set[str]:
        """Return the buffers whose chunk is ever used as a value."""
        rules = self._model.productions
        used = {v.name for rule in rules for v in (*variables_in(rule.conditions), *variables_used(rule))}
        return (
            used
            | _read_by(self._model, "buffer-read")
            | ({"visual-location"} if core.has("auto-attend") else set())
        )

    def _spread_slots(self, core: Core) -> bool:
        """Follow slots one step through actions and memory, and tell whether anything was new."""
        before = sum(map(len, (*self.slots.values(), self.memory_slots, self.stored, self.retrievable)))
        for action in self.actions:
            if action.kind != "+" or action.buffer in (*_CREATING, "blending"):
                self.slots[action.buffer] |= self._written(action)
        needs = [_needed_slots(request) for request in self.requests(*RETRIEVING)]
        for name, slots in self.slots.items():
            if name in RETRIEVING:
                slots |= self.memory_slots
            if any(needed <= slots for needed in needs):
                self.retrievable.add(name)
            # Every chunk in memory counts towards a fan, even one that is never retrieved.
            if name in self.retrievable or (needs and core.has("mas")):
                self.stored.add(name)
            if name in self.stored:
                self.memory_slots |= slots
        return before != sum(
            map(len, (*self.slots.values(), self.memory_slots, self.stored, self.retrievable))
        )

    def _written(self, action: BufferAction) -> set[str]:
        slots = set(self.memory_slots) if action.source else set()
        for slot in action.slots:
            if isinstance(slot.name, Variable):
                slots |= self.dynamic_slots
            elif not slot.name.startswith(":"):
                slots.add(slot.name)
        return slots


def _needed_slots(request: BufferAction) -> set[str]:
    """Return the slots that a chunk must have filled to answer `request`."""
    return {
        slot.name
        for slot in request.slots
        if isinstance(slot.name, str) and not slot.name.startswith(":") and needs_value(slot)
    }


def needs_value(slot: Slot) -> bool:
    """Tell whether an empty slot fails this test."""
    return (slot.value is None) == (slot.modifier == "-")


def _dynamic_slots(model: Model, actions: list[BufferAction]) -> set[str]:
    """Return the symbols that a variable in an action could turn into a slot."""
    if not any(isinstance(slot.name, Variable) for action in actions for slot in action.slots):
        return set()
    held = [(name, value) for chunk in model.chunks.values() for name, value in chunk.slots.items()]
    written = [(slot.name, slot.value) for action in actions for slot in action.slots]
    quoted = {constant.value for constant in find((*model.productions, *model.functions.values()), Constant)}
    sources = _sources_of_slot_names(model.productions)
    values = {value for name, value in held + written if sources is None or name in sources}
    return {value for value in values | quoted | set(model.slots) if isinstance(value, str)} - {"t"}


def _sources_of_slot_names(rules: tuple[Production, ...]) -> set[str | Variable] | None:
    """Return the slots whose values can end up naming a slot, or None if any can."""
    sources: set[str | Variable] = set()
    size = -1
    while size != len(sources):
        size = len(sources)
        for rule in rules:
            written = list(find(rule.actions, Slot))
            names = {slot.name for slot in written} | {slot.value for slot in written if slot.name in sources}
            variables = {name for name in names if isinstance(name, Variable)}
            binding = [slot for slot in find(rule.conditions, Slot) if slot.value in variables]
            if variables - {slot.value for slot in binding if isinstance(slot.name, str)}:
                return None
            sources |= {slot.name for slot in binding}
    return sources
