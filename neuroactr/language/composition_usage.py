"""Which productions may be compiled, and which uses of a buffer may follow each other in one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from neuroactr.language.composition_terms import Part, inputs_of, variables_in
from neuroactr.language.implied import buffer_actions, is_harvested, queries
from neuroactr.language.productions import (
    Bind,
    BufferAction,
    BufferTest,
    Eval,
    Production,
    Query,
    Slot,
    Stop,
)
from neuroactr.language.values import Variable

# The buffers whose chunks productions write. All others only take requests.
WRITTEN = ("goal", "imaginal")
_PERCEPTUAL = ("visual-location", "visual", "aural-location", "aural", "temporal")

EMPTY, _BUSY, _FREE = Slot("buffer", "empty"), Slot("state", "busy"), Slot("state", "free")


def compiles(production: Production) -> bool:
    """Tell whether a production can be a parent at all."""
    for side in (production.conditions, production.actions):
        if any(isinstance(part, Eval | Bind) and not part.safe for part in side):
            return False
        binds = [part for part in side if isinstance(part, Bind)]
        if {bind.variable for bind in binds} & {name for bind in binds for name in inputs_of(bind)}:
            return False
    tests = [part for part in production.conditions if isinstance(part, BufferTest | Query)]
    return all(slot.modifier == "=" for test in tests for slot in test.slots) and not any(
        action.kind == "@" or action.source for action in buffer_actions(production, "=@*+")
    )


def compiles_first(production: Production) -> bool:
    """Tell whether a production can be the first of two parents."""
    actions = [(action.kind, action.buffer) for action in buffer_actions(production, "=*+")]
    return compiles(production) and Stop() not in production.actions and len(set(actions)) == len(actions)


@dataclass
class Usage:
    """What one production does with one buffer. Of two parts of a kind, only the first counts."""

    test: BufferTest | None = None
    query: Query | None = None
    change: BufferAction | None = None  # `=` or `*`
    request: BufferAction | None = None
    barred: bool = False  # it clears the buffer, or has both `=` and `*`

    @property
    def acts(self) -> bool:
        return bool(self.change or self.request or self.barred)

    @property
    def only_tests(self) -> bool:
        """Whether strict harvesting would clear the buffer."""
        return bool(self.test) and not self.acts

    def changes_by(self, kind: str) -> bool:
        return self.change is not None and self.change.kind == kind

    def asks_only(self, *slots: Slot) -> bool:
        return self.query is None or set(self.query.slots) <= set(slots)


def usages(production: Production) -> dict[str, Usage]:
    """Return how a production uses each of its buffers. A hidden `state free` counts as a query."""
    found: dict[str, Usage] = {}
    for part in (*production.conditions, *queries(production), *production.actions):
        if not isinstance(part, BufferTest | Query | BufferAction):
            continue
        usage = found.setdefault(part.buffer, Usage())
        if isinstance(part, BufferTest):
            usage.test = part
        elif isinstance(part, Query):
            usage.query = usage.query or part
        elif part.kind == "+":
            usage.request = usage.request or part
        else:
            usage.change = usage.change or part
            usage.barred |= part.kind == "-" or not usage.changes_by(part.kind)
    return found


def may_follow(buffer: str, first: Usage, second: Usage, later: Production, kept: Collection[str]) -> bool:
    """Tell whether two uses of a buffer can be joined.

    `later` is the production that makes the second, and `kept` is `:do-not-harvest`.
    """
    if not (first.test or first.acts or second.test or second.acts):
        return True  # ACT-R does not look at a buffer that is only queried
    if not (_is_known(buffer, first) and _is_known(buffer, second)):
        return False
    if not (second.test or second.query or second.acts):
        return True
    if first.request and second.test and _names(buffer, later.conditions):
        return False
    harvested = is_harvested(buffer, kept)
    if buffer in WRITTEN:
        return _may_follow_writing(buffer, first, second, later, harvested)
    if not first.request:
        again = first.test and second.test and (harvested or buffer == "retrieval")
        return _same_queries(first, second) and not again
    if buffer == "retrieval":
        return bool(second.test) or second.asks_only(_BUSY, EMPTY)
    waiting = (_BUSY, EMPTY) if buffer in _PERCEPTUAL else (_BUSY,)
    return not (second.test or second.request) and second.asks_only(*waiting)


def _is_known(buffer: str, usage: Usage) -> bool:
    """Tell whether ACT-R can compose this use of the buffer with anything."""
    if usage.barred:
        return False
    if buffer == "goal":
        return not usage.query
    if buffer == "imaginal":
        return not (usage.request and usage.changes_by("*"))
    return not usage.change and (not usage.test or buffer in (*_PERCEPTUAL, "retrieval"))


def _may_follow_writing(buffer: str, first: Usage, second: Usage, later: Production, harvested: bool) -> bool:
    # One production cannot both write a chunk and harvest it.
    clears = second.only_tests and harvested
    if first.request or (first.changes_by("*") and buffer == "imaginal"):
        if not second.test:
            return not second.request and second.asks_only(_BUSY, EMPTY)
        unchecked = second.query and not second.changes_by("*")
        names_new_chunk = first.request and not unchecked and _names(buffer, later.actions)
        return second.asks_only(_FREE) and not (second.request or clears or names_new_chunk)
    if first.change:
        mixed = first.changes_by("=") and second.changes_by("*")
        return _same_queries(first, second) and not (mixed or (clears and first.change.slots))
    return _same_queries(first, second) and not (first.test and second.test and harvested)


def _same_queries(first: Usage, second: Usage) -> bool:
    return not (first.query and second.query) or set(first.query.slots) == set(second.query.slots)


def _names(buffer: str, parts: Sequence[Part]) -> bool:
    return Variable(buffer) in variables_in(parts)
