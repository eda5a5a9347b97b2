"""Every variable of a production must get a value, and not by way of itself."""

from collections.abc import Iterable, Sequence

from neuroactr.io.errors import suggest
from neuroactr.language.draft import Draft
from neuroactr.language.library import walk
from neuroactr.language.nodes import Node
from neuroactr.language.productions import (
    Action,
    Bind,
    BufferAction,
    BufferTest,
    Condition,
    Eval,
    Output,
    Query,
)
from neuroactr.language.values import Variable

Clause = tuple[Condition | Action, Sequence[Node]]  # and the nodes that it was read from


def _used(part: Condition | Action) -> list[str]:
    terms: Iterable[object] = ()
    if isinstance(part, BufferTest | Query | BufferAction):
        terms = [term for slot in part.slots for term in (slot.name, slot.value)]
        terms.append(part.source if isinstance(part, BufferAction) else None)
    elif isinstance(part, Eval | Bind):
        terms = [item for item, _ in walk(part.expression)]
    elif isinstance(part, Output):
        terms = part.items
    return list(dict.fromkeys(term.name for term in terms if isinstance(term, Variable)))


def _providers(part: Condition | Action) -> list[tuple[str, set[str]]]:
    """Return each variable that `part` can bind, with the variables that it needs first."""
    if isinstance(part, Bind):
        return [(part.variable.name, set(_used(part)))]
    if not isinstance(part, BufferTest):
        return []
    slots = [slot for slot in part.slots if slot.modifier == "="]
    return [(part.buffer, set())] + [
        (slot.value.name, {slot.name.name} if isinstance(slot.name, Variable) else set())
        for slot in slots
        if isinstance(slot.value, Variable)
    ]


def _find(nodes: Sequence[Node], name: str) -> Node | None:
    for node in nodes:
        found = _find(node.items(), name) if node.is_list else node if node.value == f"={name}" else None
        if found:
            return found
    return None


def check_bindings(draft: Draft, production: str, side: Sequence[Clause], before: set[str]) -> set[str]:
    """Check one side of a production, given the variables bound `before` it. Returns all that it binds."""
    providers = [provider for part, _ in side for provider in _providers(part)]
    offered = before | {name for name, _ in providers}
    unbound = [(name, nodes) for part, nodes in side for name in _used(part) if name not in offered]
    for name, nodes in unbound:
        hint = " " + suggest(f"={name}", [f"={other}" for other in offered]) if offered else ""
        message = f"the variable ={name} is never bound in the production {production}.{hint}"
        draft.report((_find(nodes, name) or nodes[0]).fault(message))
    bound = set(before)
    while ready := {name for name, needs in providers if name not in bound and needs <= bound}:
        bound |= ready
    if offered - bound and not unbound:
        circle = ", ".join(f"={name}" for name in sorted(offered - bound))
        nodes = next(nodes for part, nodes in side if set(_used(part)) - bound)
        draft.report(nodes[0].fault(f"the bindings of {circle} in the production {production} are circular."))
    elif not unbound:
        _check_indirection(draft, side)
    _check_bound_once(draft, production, side, before)
    return offered


def _check_bound_once(draft: Draft, production: str, side: Sequence[Clause], before: set[str]) -> None:
    taken = before | {part.buffer for part, _ in side if isinstance(part, BufferTest)}
    for part, nodes in side:
        if isinstance(part, Bind):
            if part.variable.name in taken:
                draft.report(nodes[1].fault(f"the variable {nodes[1]} already has a value in {production}."))
            taken.add(part.variable.name)


def _check_indirection(draft: Draft, side: Sequence[Clause]) -> None:
    """A variable that names a slot in a test may not itself come from a slot named by a variable."""
    direct = {
        name for part, _ in side for name, needs in _providers(part) if isinstance(part, Bind) or not needs
    }
    for part, nodes in side:
        for slot in part.slots if isinstance(part, BufferTest) else ():
            if isinstance(slot.name, Variable) and slot.name.name not in direct:
                message = f"={slot.name.name} names a slot, so it must be bound by a slot with a fixed name."
                draft.report((_find(nodes, slot.name.name) or nodes[0]).fault(message))


def in_binding_order(side: Sequence[Clause]) -> list[Clause]:
    """Reorder the binds among themselves so that each follows those whose variables it uses."""
    waiting = [(part, nodes) for part, nodes in side if isinstance(part, Bind)]
    result: list[Clause] = []
    for clause in side:
        if not isinstance(clause[0], Bind):
            result.append(clause)
            continue
        pending = {part.variable.name for part, _ in waiting}
        index = next((i for i, (part, _) in enumerate(waiting) if pending.isdisjoint(_used(part))), 0)
        result.append(waiting.pop(index))
    return result
