"""Production compilation: one production that does what two did in a row.

Composing has two stages, so that the costly one serves many firings. `compose` needs only the
parents, and leaves a hole for each binding that becomes a constant. `Template.filled` fills them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from neuroactr.language.composition_terms import (
    Fixed,
    Part,
    buffer_variables,
    inputs_of,
    is_free,
    rewritten,
    variables_in,
)
from neuroactr.language.composition_usage import EMPTY, WRITTEN, Usage, may_follow, usages
from neuroactr.language.implied import is_harvested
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
    Stop,
)
from neuroactr.language.values import String, Term, Variable

Link = tuple[Term, Term]
_MODIFIERS = ("=", "-", "<", ">", "<=", ">=")


@dataclass(frozen=True)
class Binding(Fixed):
    """The value that a variable had when the first parent (0) or the second (1) fired."""

    parent: int


class Parent:
    """A production in the first place (0) or the second (1), with variables that the other place lacks."""

    def __init__(self, production: Production, place: int) -> None:
        self.original, self._place = production, place
        self._shared = buffer_variables(production.conditions)

    @cached_property
    def production(self) -> Production:
        conditions, actions = (
            rewritten(map(_in_slot_order, side), self._own)
            for side in (self.original.conditions, self.original.actions)
        )
        return replace(self.original, conditions=conditions, actions=actions)

    @cached_property
    def usages(self) -> dict[str, Usage]:
        return usages(self.production)

    def _own(self, term: Term) -> Term:
        apart = isinstance(term, Variable) and is_free(term) and term not in self._shared
        return Variable(f"{self._place} {term.name}") if apart else term  # type: ignore[union-attr]

    def binding(self, term: Term) -> Term:
        """Return what stands for the value that one of its terms had."""
        if not (isinstance(term, Variable) and is_free(term)):
            return term
        return Binding(term.name.removeprefix(f"{self._place} "), self._place)


def _in_slot_order(part: Any) -> Any:
    if not isinstance(part, BufferTest | Query | BufferAction):
        return part

    def order(slot: Slot) -> tuple[int, str]:
        name = f"={slot.name.name}" if isinstance(slot.name, Variable) else slot.name.removeprefix(":")
        return _MODIFIERS.index(slot.modifier), name.upper()

    return replace(part, slots=tuple(sorted(part.slots, key=order)))


def slot_variables(production: Production) -> list[Variable]:
    """Return the variables that name slots. `compose` needs their values."""
    parts = (*production.conditions, *production.actions)
    slots = [slot for part in parts if isinstance(part, BufferTest | BufferAction) for slot in part.slots]
    return list(dict.fromkeys(slot.name for slot in slots if isinstance(slot.name, Variable)))


@dataclass(frozen=True)
class Template:
    """A composite with `holes`. It is sound only if the two terms of each of `checks` were equal."""

    production: Production
    holes: tuple[Binding, ...]
    checks: tuple[Link, ...]

    def filled(self, values: Sequence[Term]) -> Production:
        """Return the production that has these values in the holes."""
        given: dict[Term, Term] = dict(zip(self.holes, values, strict=True))
        return _tidied(_substituted(self.production, given))


def compose(
    first: Parent,
    second: Parent,
    slot_names: Mapping[Term, str],
    *,
    do_not_harvest: Collection[str] = (),
    partial: bool = False,
) -> Template | None:
    """Compose two productions that compile, unless their use of a buffer forbids it.

    `slot_names` has the `Binding` of each variable that names a slot. `partial` is whether `:ppm` is on.
    """
    uses = {
        buffer: (first.usages.get(buffer, Usage()), second.usages.get(buffer, Usage()))
        for buffer in sorted({*first.usages, *second.usages})
    }
    if not all(may_follow(name, *use, second.production, do_not_harvest) for name, use in uses.items()):
        return None
    return _Composer(first, second, uses, slot_names, do_not_harvest, partial).template()


@dataclass
class _Composer:
    first: Parent
    second: Parent
    uses: Mapping[str, tuple[Usage, Usage]]
    slot_names: Mapping[Term, str]
    do_not_harvest: Collection[str]
    partial: bool

    def template(self) -> Template | None:
        checks = [] if self.partial else [(a, b) for a, b in self._checks() if _loose(a) != _loose(b)]
        if any(not isinstance(a, Variable) and not isinstance(b, Variable) for a, b in checks):
            return None
        production = _substituted(self._joined(), self._unified())
        tested = buffer_variables(production.conditions)
        bound = {*tested, *variables_in(production.conditions)}
        bound |= {action.variable for action in production.actions if isinstance(action, Bind)}
        # A value that the second parent got from a test that has vanished becomes a constant.
        lost = [name for name in variables_in(production.actions) if name not in bound and _of_second(name)]
        production = _substituted(production, {name: self._binding(name) for name in lost})
        if not _is_bound(production):
            return None
        names = variables_in((*production.conditions, *production.actions))
        return Template(production, tuple(n for n in names if isinstance(n, Binding)), tuple(checks))

    def _binding(self, term: Term) -> Term:
        binding = (self.second if _of_second(term) else self.first).binding(term)
        return self.slot_names.get(binding, binding)

    def _name(self, slot: Slot) -> Term:
        return self._binding(slot.name)

    def _checks(self) -> Iterator[Link]:
        """Yield what the first parent wrote with what the second found, which something may have changed."""
        for one, two in self.uses.values():
            written = one.request or one.change
            if written and two.test and written.buffer in WRITTEN:
                for before, after in self._same_slots(written.slots, two.test.slots):
                    yield self.first.binding(before.value), self.second.binding(after.value)

    def _same_slots(self, earlier: Sequence[Slot], later: Sequence[Slot]) -> list[tuple[Slot, Slot]]:
        return [
            (a, b) for a in earlier for b in later if a.modifier == "=" and self._name(a) == self._name(b)
        ]

    def _without(self, slots: Sequence[Slot], part: BufferAction | None) -> tuple[Slot, ...]:
        written = {self._name(slot) for slot in part.slots} if part else set()
        return tuple(slot for slot in slots if self._name(slot) not in written)

    def _links(self) -> Iterator[Link]:
        """Yield each term that is to be replaced, with its replacement."""
        for buffer, (one, two) in self.uses.items():
            if two.test and buffer in WRITTEN:
                yield from self._chunk_links(one, two, two.test)
            elif two.test and one.request and buffer == "retrieval":
                # The request and its harvest vanish, so all that they depended on becomes constant.
                yield Variable(buffer), Binding(buffer, 1)
                for parent, part in ((self.first, one.request), (self.second, two.test)):
                    terms: list[Term] = [slot.name for slot in part.slots]
                    terms += [slot.value for slot in part.slots if slot.modifier == "="]
                    yield from ((term, parent.binding(term)) for term in terms)
        for action in self.first.production.actions:
            if isinstance(action, Bind):
                yield from ((name, self.first.binding(name)) for name in variables_in([action]))

    def _chunk_links(self, one: Usage, two: Usage, test: BufferTest) -> Iterator[Link]:
        """Link the chunk that the first parent leaves in a buffer to the second's test of it."""
        written = one.request or one.change
        mixed = not one.request and one.changes_by("*") and two.changes_by("=")
        if test.buffer == "goal" and (mixed or not written):
            return  # ACT-R links nothing here, and so keeps both parents' variables
        tested = one.test.slots if one.test and not one.request else ()
        left = written.slots if written else ()
        if written:
            names = self._same_slots((*tested, *left), test.slots)
            names += self._same_slots(left, two.change.slots if two.change else ())
            yield from ((a.name, b.name) if is_free(a.name) else (b.name, a.name) for a, b in names)
        for before, after in self._same_slots((*self._without(tested, written), *left), test.slots):
            yield (before.value, after.value) if _is_constant(after.value) else (after.value, before.value)

    def _unified(self) -> dict[Term, Term]:
        """Return the replacement of each variable that the links settle."""
        conditions = (*self.first.production.conditions, *self.second.production.conditions)
        computed = {part.variable for part in conditions if isinstance(part, Bind)}
        replaced: dict[Term, Term] = {}
        for link in sorted(self._links(), key=lambda link: _is_constant(link[1])):
            old, new = (replaced.get(term, term) for term in link)
            if not is_free(old) or old in computed or old == new:
                continue
            if self.partial and _is_constant(new) and not isinstance(new, Binding):
                new = self._binding(old)  # what was there, which need not be what was tested for
            new = self.slot_names.get(new, new)
            replaced = {name: new if term == old else term for name, term in replaced.items()} | {old: new}
        return replaced

    def _joined(self) -> Production:
        one, two = self.first.production, self.second.production
        conditions: list[Any] = [self._test(*use) for use in self.uses.values()]
        conditions += [self._query(buffer, *use) for buffer, use in self.uses.items()]
        conditions += [part for part in (*one.conditions, *two.conditions) if isinstance(part, Eval | Bind)]
        actions: list[Any] = [*_lisp(one, Eval, Output), *_lisp(two, Bind, Stop, Eval, Output)]
        actions += [action for buffer, use in self.uses.items() for action in self._actions(buffer, *use)]
        times = [parent.at for parent in (one, two) if parent.at is not None]
        return Production(
            "a compiled production",
            tuple(filter(None, conditions)),
            tuple(filter(None, actions)),
            at=max(times, default=None),
            reward=_larger_reward(one, two),
        )

    def _test(self, one: Usage, two: Usage) -> BufferTest | None:
        if one.request or not two.test:
            return one.test
        slots = (*(one.test.slots if one.test else ()), *self._without(two.test.slots, one.change))
        return BufferTest(two.test.buffer, slots)

    def _query(self, buffer: str, one: Usage, two: Usage) -> Query | None:
        if buffer == "goal":
            return None
        if one.query or one.request or not two.query:
            return one.query
        # The first parent's harvest may be what emptied the buffer.
        emptied = one.only_tests or (buffer == "imaginal" and not one.test)
        if emptied and is_harvested(buffer, self.do_not_harvest):
            slots = tuple(slot for slot in two.query.slots if slot != EMPTY)
            return Query(buffer, slots) if slots else None
        return two.query

    def _actions(self, buffer: str, one: Usage, two: Usage) -> list[BufferAction | None]:
        if one.request:
            if buffer == "retrieval" and (two.test or two.request):
                return [two.request]
            return [one.change, self._overlaid(one.request, two.change)]
        if not one.change:
            return [two.change, two.request]
        if two.only_tests and is_harvested(buffer, self.do_not_harvest):
            return []  # the first only kept the chunk from being harvested
        return [self._overlaid(one.change, two.change), two.request]

    def _overlaid(self, earlier: BufferAction, later: BufferAction | None) -> BufferAction:
        return replace(earlier, slots=(*self._without(earlier.slots, later), *(later.slots if later else ())))


def _of_second(term: Term) -> bool:
    return isinstance(term, Variable) and term.name.startswith("1 ")


def _is_constant(term: Term) -> bool:
    """A variable such as `=goal` counts as a constant: it means the same in both parents."""
    return not (isinstance(term, Variable) and is_free(term) and term.name[:2] in ("0 ", "1 "))


def _loose(term: Term) -> Term:
    return String(term.text.lower()) if isinstance(term, String) else term


def _lisp(production: Production, *kinds: type) -> list[Action]:
    """Return actions kind by kind, each kind backwards, which is the order that ACT-R gives them."""
    return [action for kind in kinds for action in reversed(production.actions) if isinstance(action, kind)]


def _larger_reward(*parents: Production) -> float | Literal[True] | None:
    rewards = [parent.reward for parent in parents if parent.reward is not None]
    return max(rewards, key=lambda reward: (reward is not True, reward), default=None)


def _substituted(production: Production, replaced: Mapping[Term, Term]) -> Production:
    if not replaced:
        return production

    def change(term: Term) -> Term:
        return replaced.get(term, term) if isinstance(term, Variable) else term

    conditions, actions = rewritten(production.conditions, change), rewritten(production.actions, change)
    return replace(production, conditions=conditions, actions=actions)


def _is_bound(production: Production) -> bool:
    """Tell whether something binds each variable. ACT-R refuses the composite otherwise."""
    bound: set[Term] = {*buffer_variables(production.conditions)}
    for side in (production.conditions, production.actions):
        waiting: list[tuple[list[Any], Term]] = [
            ([slot.name], slot.value) for part in side if isinstance(part, BufferTest) for slot in part.slots
        ]
        waiting += [(inputs_of(part), part.variable) for part in side if isinstance(part, Bind)]
        size = -1
        while size != (size := len(bound)):
            bound |= {term for needs, term in waiting if _all_bound(needs, bound)}
        if not _all_bound(variables_in(side), bound):
            return False
    return True


def _all_bound(terms: Sequence[Term], bound: Collection[Term]) -> bool:
    return all(term in bound for term in terms if is_free(term))


def _tidied(production: Production) -> Production:
    """Drop what both parents say, and number the variables so that equal composites are written alike."""
    binds = [part for part in production.conditions if isinstance(part, Bind)]
    by_lisp = {bind.expression: bind.variable for bind in binds}
    production = _substituted(production, {bind.variable: by_lisp[bind.expression] for bind in binds})
    conditions: list[Condition] = [
        BufferTest(part.buffer, tuple(dict.fromkeys(part.slots))) if isinstance(part, BufferTest) else part
        for part in dict.fromkeys(production.conditions)
    ]
    actions = [
        action
        for position, action in enumerate(production.actions, 1)
        if not (isinstance(action, Eval) and action in production.actions[position:])
    ]
    parts: list[Part] = [*conditions, *actions]
    names = [name for name in variables_in(parts) if not _is_constant(name)]
    production = replace(production, conditions=tuple(conditions), actions=tuple(actions))
    return _substituted(production, {name: Variable(f"v{number}") for number, name in enumerate(names)})
