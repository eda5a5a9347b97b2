"""Finds a rule's right side, working back from the results that its examples need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import getitem
from typing import NamedTuple

from neuroactr.induction.examples import Table, Values
from neuroactr.induction.options import Options, Pool
from neuroactr.induction.regions import Region
from neuroactr.induction.termination import Bounds, Order, reduces
from neuroactr.induction.terms import Term, term

# The preference among programs. A constructor that the results dictate is free; one that is chosen from
# several that would do is a guess.
CASE, CALL, GUESS = 3, 2, 1
_MOST_GUESSED = 3 * CALL  # what a term may cost if the examples do not fix its values

Wanted = tuple[Options, ...]  # for each example


class Found(NamedTuple):
    """A term, its value in each example, and its length, which decides between terms of one cost."""

    term: Term
    values: Values
    length: float


class Scope(NamedTuple):
    """What a function may call. A call of a `recursive` one must be smaller than the rule's left side."""

    free: tuple[Table, ...]
    recursive: tuple[Table, ...]
    order: Order
    bounds: Bounds
    pool: Pool
    check_time: Callable[[], None]


@dataclass
class _Goal:
    exact: Values | None  # the values, if the examples fix them
    by_cost: list[list[Found]] = field(default_factory=list)
    seen: set[Values] = field(default_factory=set)


class Bodies:
    """The terms that a region's rule can use, cheapest first. `invent` offers calls of new functions."""

    def __init__(
        self, region: Region, scope: Scope, invent: Callable[[Values, int], Iterator[Found]]
    ) -> None:
        self._region, self._scope, self._invent = region, scope, invent
        self._goals: dict[Wanted, _Goal] = {}
        self._arguments: dict[tuple[Wanted, Table], Wanted | None] = {}
        self._calls: dict[tuple[Table, Values], Found | None] = {}
        self._inputs = [example.inputs for example in region.examples]
        self._places: dict[int, list[Found]] = {}
        for each in region.positions:
            found = Found(each.variable, each.values, each.length)
            self._places.setdefault(GUESS * each.guesses, []).append(found)

    def with_values(self, values: Values, cost: int) -> list[Found]:
        """Return the best term with these values, if the least that such a term costs is `cost`."""
        return self._terms(tuple(map(self._scope.pool.one_of, values)), cost)

    def _terms(self, wanted: Wanted, cost: int) -> list[Found]:
        """Return a term for each new tuple of values that the examples allow at exactly this cost."""
        goal = self._goals.get(wanted)
        if goal is None:
            fixed = tuple([each.only for each in wanted if each.only])
            goal = self._goals[wanted] = _Goal(fixed if len(fixed) == len(wanted) else None)
        while len(goal.by_cost) <= cost:
            if goal.seen if goal.exact else cost > _MOST_GUESSED:
                return []
            self._scope.check_time()
            best: dict[Values, Found] = {}
            for found in self._candidates(wanted, goal.exact, len(goal.by_cost)):
                if (
                    found.values not in goal.seen
                    and found.length < best.setdefault(found.values, found).length
                ):
                    best[found.values] = found
            goal.seen.update(best)
            goal.by_cost.append(list(best.values()))
        return goal.by_cost[cost]

    def _candidates(self, wanted: Wanted, exact: Values | None, cost: int) -> Iterator[Found]:
        is_free = all(each.is_open and len(each.rows) == 1 for each in wanted)
        allowed = [each.allows for each in wanted]
        places = [each for each in self._places.get(cost, ()) if all(map(getitem, allowed, each.values))]
        elements = [each for each in places if is_free and all(len(v.arguments) < 2 for v in each.values)]
        yield from elements or places
        if exact and exact[0].ground and len(set(exact)) == 1:
            yield Found(exact[0], exact, exact[0].size)
            return
        if is_free:  # the results say nothing about this argument, so there is nothing to work back from
            return
        if exact or GUESS <= cost <= GUESS + CALL:
            yield from self._constructions(wanted, cost if exact else cost - GUESS)
        if cost >= CALL:
            for table in (*self._scope.recursive, *self._scope.free):
                yield from self.calls(table, wanted, cost)
        if exact and cost > CALL + CASE:
            yield from self._invent(exact, cost)

    def _constructions(self, wanted: Wanted, cost: int) -> Iterator[Found]:
        closed = [each.symbols for each in wanted if not each.is_open]
        shared = (
            frozenset.intersection(*closed) if closed else frozenset().union(*(w.symbols for w in wanted))
        )
        for head, arity in sorted(shared):
            if not arity:
                if not cost:
                    yield Found(term(head), (term(head),) * len(wanted), 1)
                continue
            for parts in self._fill(tuple([each.inside((head, arity)) for each in wanted]), arity, cost):
                rows = zip(*[part.values for part in parts], strict=True)
                yield _joined(head, parts, tuple([term(head, row) for row in rows]))

    def calls(self, table: Table, wanted: Wanted, cost: int) -> Iterator[Found]:
        """Yield the calls of a function, at this cost, that are instances of its examples."""
        if (wanted, table) not in self._arguments:
            self._arguments[wanted, table] = self._sources(table, wanted)
        rows = self._arguments[wanted, table]
        if rows is None:
            return
        places, allowed = [table.order.index(at) for at in range(table.arity)], [w.allows for w in wanted]
        # Where the order makes no difference, the dearer argument can be last, when more is known about it.
        either_way = table.commutes and table not in self._scope.recursive
        for chosen in self._fill(rows, table.arity, cost - CALL, cheaper_first=either_way):
            found = self.call(table, tuple([chosen[at] for at in places]))
            if found and all(map(getitem, allowed, found.values)):
                yield found

    def call(self, table: Table, parts: tuple[Found, ...]) -> Found | None:
        """Return the call with these arguments, if the examples know its values and it can end."""
        key = (table, tuple([part.term for part in parts]))
        if key not in self._calls:
            self._calls[key] = self._new_call(table, parts)
        return self._calls[key]

    def _new_call(self, table: Table, parts: tuple[Found, ...]) -> Found | None:
        values = []
        for inputs in zip(*[part.values for part in parts], strict=True):
            if (value := table.value(inputs)) is None:
                return None
            values.append(value)
        found = _joined(table.name, parts, tuple(values))
        if table not in self._scope.recursive:
            return found
        rule = self._region.rule(found.term)
        if not reduces(rule.right, rule.left, self._scope.order, self._scope.bounds):
            return None
        # Of two terms of one cost, prefer that with fewer recursive calls, and with arguments left in place.
        return found._replace(length=found.length + (8 + self._region.moved(found.term)) / 32)

    def _sources(self, table: Table, wanted: Wanted) -> Wanted | None:
        is_recursive, rows = table in self._scope.recursive, []
        for options, inputs in zip(wanted, self._inputs, strict=True):
            rows.append(options.sources(table, inputs if is_recursive else None))
            if not rows[-1].rows:
                return None
        return tuple(rows)

    def _fill(
        self, rows: Wanted, count: int, cost: int, *, cheaper_first: bool = False
    ) -> Iterator[tuple[Found, ...]]:
        """Yield `count` arguments of this total cost, whose values are one of each example's rows."""
        wanted = tuple([each.first for each in rows])
        if count == 1:
            yield from ((found,) for found in self._terms(wanted, cost))
            return
        following = [each.after for each in rows]
        for spent in range((cost // 2 if cheaper_first else cost) + 1):
            for found in self._terms(wanted, spent):
                self._scope.check_time()
                rest = tuple(map(getitem, following, found.values))
                for others in self._fill(rest, count - 1, cost - spent):
                    yield found, *others


def _joined(head: str, parts: tuple[Found, ...], values: Values) -> Found:
    return Found(term(head, tuple([part.term for part in parts])), values, 1 + sum(p.length for p in parts))
