"""Best-first search for the cheapest rules of one function.

An unfinished rule is a `Case`. It can be finished with a right side, or split into cases that no longer
depend on each other. So each case is solved once, and keeps a lower bound on its cost until then.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from neuroactr.induction.bodies import CALL, CASE, GUESS, Bodies, Found, Scope
from neuroactr.induction.evidence import Cases, is_sound_helper, recurses
from neuroactr.induction.examples import Example, Table, Values
from neuroactr.induction.invention import recursive_results, subproblems
from neuroactr.induction.regions import Region
from neuroactr.induction.terms import Term, term

_DEEPEST_INVENTION = 2
_DEAREST_GUARD = 2 * CALL


class Solution(NamedTuple):
    cases: Cases
    length: float


class Function:
    """A function whose rules are sought. `invented` collects the subfunctions that the search considers."""

    def __init__(self, table: Table, scope: Scope, invented: dict[str, "Function"], depth: int = 0) -> None:
        self.table, self.scope, self.invented, self.depth = table, scope, invented, depth
        self._cases: dict[Region, Case] = {}
        self._helpers: dict[tuple[frozenset[Example], bool], Function] = {}
        self.root = self.case(Region(table, table.examples))

    def case(self, region: Region) -> "Case":
        if region not in self._cases:
            self._cases[region] = Case(region, self)
        return self._cases[region]

    def helper(self, examples: tuple[Example, ...], may_call_back: bool) -> "Function":
        """Return the subfunction with these examples."""
        key = (frozenset(examples), may_call_back)
        if key not in self._helpers:
            table = Table(f"sub#{len(self.invented)}", examples)
            self.scope.bounds[table.name] = ()
            scope = self.scope._replace(recursive=(table, *self.scope.recursive * may_call_back))
            self._helpers[key] = Function(table, scope, self.invented, self.depth + 1)
            self.invented[table.name] = self._helpers[key]
        return self._helpers[key]

    @cached_property
    def predicates(self) -> list[tuple[Table, set[Term]]]:
        """The functions that a guard may call, with their values: those that only ever give a constant."""
        tables = (*self.scope.free, *self.scope.recursive)
        outputs = [(table, {example.output for example in table.examples}) for table in tables]
        return [each for each in outputs if all(value.ground and value.size == 1 for value in each[1])]


class Case:
    """An unfinished rule. Each `step` solves it at the cost `bound`, or shows that it costs more."""

    def __init__(self, region: Region, function: Function) -> None:
        self.region, self.function = region, function
        self.bound = CASE
        self.solution: Solution | None = None
        self._outputs = tuple(example.output for example in region.examples)
        self._recursive = {table.name for table in function.scope.recursive}
        self._splits: list[tuple[int, float, list[Case]]] = []  # cost, length, branches
        self._guarded: set[Values] = set()
        self._inventions: dict[tuple[Values, int], list[tuple[Found, Case]]] = {}

    @cached_property
    def _bodies(self) -> Bodies:
        return Bodies(self.region, self.function.scope, self._invent)

    def step(self) -> None:
        self.function.scope.check_time()
        bodies = self._bodies.with_values(self._outputs, self.bound - CASE)
        solutions = [
            Solution(((self.region, found.term),), found.length)
            for found in bodies
            if self._is_general(found)
        ]
        self._add_splits(self.bound - 2 * CASE)
        for cost, length, branches in self._splits:
            if solved := _solve_all(branches, self.bound - cost):
                cases = tuple(case for each in solved for case in each.cases)
                solutions.append(Solution(cases, length + sum(each.length for each in solved)))
        if self.function.depth and self is self.function.root:
            solutions = [each for each in solutions if is_sound_helper(each.cases, self._recursive)]
        if solutions:
            self.solution = min(solutions, key=lambda each: each.length)
        else:
            self.bound += 1

    def _is_general(self, body: Found) -> bool:
        return recurses(body.term, self._recursive) or self.region.shows_any_size

    def _add_splits(self, cost: int) -> None:
        """Add the splits that come within reach: patterns, then equalities and leaves, then guards."""
        if cost == 0:
            for guesses, parts in self.region.pattern_splits():
                self._add_split(GUESS * guesses, 0, parts)
        elif cost == GUESS:
            for guesses, parts in (*self.region.equality_splits(), *self.region.exception_splits()):
                self._add_split(GUESS * guesses, 0, parts)
        elif CALL <= cost <= _DEAREST_GUARD:
            for table, values in self.function.predicates:
                wanted = (self.function.scope.pool.one_of(*values),) * len(self._outputs)
                for test in sorted(self._bodies.calls(table, wanted, cost), key=lambda found: found.length):
                    if test.values not in self._guarded:
                        self._guarded.add(test.values)
                        self._add_split(cost, test.length, self.region.guard_split(test.term, test.values))

    def _add_split(self, cost: int, length: float, parts: list[Region]) -> None:
        if parts:
            # Of two equal trees of cases, the one that decides more examples early is better.
            length += len(self._outputs) / len(self.function.table.examples) / 64
            self._splits.append((cost, length, [self.function.case(part) for part in parts]))

    @cached_property
    def _results(self) -> list[Found]:
        return recursive_results(self.region, self._bodies)

    def _invent(self, values: Values, cost: int) -> Iterator[Found]:
        """Yield calls of subfunctions with these values. Some take the results of recursive calls."""
        if self.function.depth == _DEEPEST_INVENTION:
            return
        # With no recursive result to take, a subfunction is only of use for a part, and has two cases.
        for count, cases in ((0, 2), (1, 1), (2, 1))[values == self._outputs :]:
            budget = cost - GUESS - CALL * (1 + count)
            if budget < CASE * cases:
                continue
            if (values, count) not in self._inventions:
                self._inventions[values, count] = list(self._subfunctions(values, count))
            for call, root in self._inventions[values, count]:
                if solved := _solve_all([root], budget):
                    yield call._replace(length=call.length + solved[0].length)

    def _subfunctions(self, values: Values, count: int) -> Iterator[tuple[Found, "Case"]]:
        for results in combinations(self._results if count else (), count):
            for arguments, examples in subproblems(self.region, values, results):
                helper = self.function.helper(
                    examples, not count and isinstance(self.function.scope.order, str)
                )
                call = term(helper.table.name, tuple(each.term for each in arguments))
                yield Found(call, values, 1 + sum(each.length for each in arguments)), helper.root


def _solve_all(cases: list[Case], budget: int) -> list[Solution]:
    """Solve the cases, cheapest first, unless together they cost more than `budget`."""
    while sum(case.bound for case in cases) <= budget:
        unsolved = [case for case in cases if not case.solution]
        if not unsolved:
            return [case.solution for case in cases if case.solution]
        min(unsolved, key=lambda case: case.bound).step()
    return []
