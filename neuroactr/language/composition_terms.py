"""The terms of a production: replacing them, and telling when two productions are the same."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

from neuroactr.language.expressions import Constant
from neuroactr.language.implied import queries
from neuroactr.language.productions import (
    Action,
    Bind,
    BufferAction,
    BufferTest,
    Condition,
    Eval,
    Output,
    Production,
    Query,
    Slot,
)
from neuroactr.language.values import String, Term, Variable

Part = Condition | Action
Change = Callable[[Term], Term]
_Part = TypeVar("_Part", bound=Part)


@dataclass(frozen=True)
class Fixed(Variable):
    """A constant that cannot be written out, such as a chunk that is made at run time."""


def is_free(term: Term) -> bool:
    """Tell whether a term is a variable that matching binds."""
    return type(term) is Variable


def rewritten(parts: Iterable[_Part], change: Change) -> tuple[_Part, ...]:
    """Return the conditions or actions with `change` applied to each value, and each variable slot name."""
    return tuple(_rewritten(part, change) for part in parts)


def _rewritten(part: Any, change: Change) -> Any:
    if isinstance(part, BufferTest | Query | BufferAction):
        slots = tuple(_slot(slot, change) for slot in part.slots)
        if isinstance(part, BufferAction):
            return BufferAction(part.kind, part.buffer, slots, part.source)
        return type(part)(part.buffer, slots)
    if isinstance(part, Output):
        return replace(part, items=tuple(map(change, part.items)))
    if isinstance(part, Bind):
        part = replace(part, variable=change(part.variable))  # type: ignore[arg-type]
    if isinstance(part, Bind | Eval):
        return replace(part, expression=_expression(part.expression, change))
    return part


def _slot(slot: Slot, change: Change) -> Slot:
    name: Any = slot.name if isinstance(slot.name, str) else change(slot.name)
    return Slot(name, change(slot.value), slot.modifier)


def _expression(node: Any, change: Change) -> Any:
    if isinstance(node, Variable | Constant):
        term = change(node.value if isinstance(node, Constant) else node)
        return term if isinstance(term, Variable) else Constant(term)
    if isinstance(node, tuple):
        return tuple(_expression(each, change) for each in node)
    if is_dataclass(node) and not isinstance(node, type):
        inner = {f.name: _expression(getattr(node, f.name), change) for f in fields(node) if f.compare}
        return replace(node, **inner)
    return node


def variables_in(parts: Iterable[Part]) -> list[Variable]:
    """Return the variables of conditions or actions, in order of appearance."""
    terms: list[Term] = []

    def note(term: Term) -> Term:
        terms.append(term)
        return term

    for part in parts:
        if isinstance(part, BufferTest | Query | BufferAction):
            terms += [term for slot in part.slots for term in (slot.name, slot.value)]
        else:
            _rewritten(part, note)
    return list(dict.fromkeys(term for term in terms if isinstance(term, Variable)))


def inputs_of(bind: Bind) -> list[Variable]:
    """Return the variables from which a `!bind!` computes its own."""
    return variables_in([Eval(bind.expression)])


def buffer_variables(conditions: Iterable[Condition]) -> set[Variable]:
    """Return the variables, such as `=goal`, that name the chunks of the tested buffers."""
    return {Variable(test.buffer) for test in conditions if isinstance(test, BufferTest)}


def signature(production: Production) -> str:
    """Return a text that is equal for productions that ACT-R takes for the same.

    Order, the names of variables, the case of strings and the type of numbers do not count.
    """
    names: dict[Term, Term] = {name: name for name in buffer_variables(production.conditions)}

    def plain(term: Term) -> Term:
        if isinstance(term, String):
            return String(term.text.lower())
        return float(term) if isinstance(term, int) else names.get(term, term)

    # A variable is known by the first slot that binds it, or else by its Lisp.
    tests = [part for part in production.conditions if isinstance(part, BufferTest)]
    lines = [(test.buffer, slot) for test in tests for slot in test.slots if is_free(slot.value)]
    for dynamic in (False, True):
        places = [(f"{b} {plain(s.name)}", s.value) for b, s in lines if is_free(s.name) == dynamic]
        for place, variable in sorted(places, key=lambda each: each[0]):
            names.setdefault(variable, Variable(place))
    for part in (*production.conditions, *production.actions):
        if isinstance(part, Bind):
            names.setdefault(part.variable, Variable(repr(_expression(part.expression, plain))))

    conditions = [
        *(part for part in production.conditions if not isinstance(part, Query)),
        *queries(production),
    ]
    return repr([sorted(_text(part, plain) for part in side) for side in (conditions, production.actions)])


def _text(part: Part, plain: Change) -> str:
    if not isinstance(part, BufferTest | Query | BufferAction):
        return repr(_rewritten(part, plain))
    kind = part.kind if isinstance(part, BufferAction) else "?" if isinstance(part, Query) else "="
    lines = sorted(f"{slot.modifier} {plain(slot.name)} {plain(slot.value)!r}" for slot in part.slots)
    return f"{kind}{part.buffer}> {' '.join(lines)}"
