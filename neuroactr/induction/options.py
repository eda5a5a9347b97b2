"""What one example allows for some arguments, as the search works back from its result.

A result seldom fixes a call's arguments: many inputs give `true`. So each example keeps all the rows of
arguments that would do, and they are narrowed as one argument after another is chosen.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from neuroactr.induction.examples import Table, Values
from neuroactr.induction.terms import ANY, Term

Result = TypeVar("Result")


class _Memo(dict[Term, Result]):
    """A function's results, which the search's inner loops can look up without a Python call."""

    def __init__(self, function: Callable[[Term], Result]) -> None:
        self._function = function

    def __missing__(self, key: Term) -> Result:
        found = self[key] = self._function(key)
        return found


class Pool:
    """Makes equal `Options` one object, so that each step from it is worked out once in a search."""

    def __init__(self) -> None:
        self._made: dict[frozenset[Values], Options] = {}

    def options(self, rows: Iterable[Values]) -> "Options":
        key = frozenset(rows)
        if key not in self._made:
            self._made[key] = Options(key, self)
        return self._made[key]

    def one_of(self, *values: Term) -> "Options":
        return self.options([(value,) for value in values])


class Options:
    """A set of rows of equal length. Rows of length one are the values that a single term may have."""

    def __init__(self, rows: frozenset[Values], pool: Pool) -> None:
        self.rows, self._pool = rows, pool
        self.after = _Memo(self._after)  # what may follow a first value
        self.allows = _Memo(lambda value: value is self.only if self.only else bool(self.after[value].rows))
        self._inside: dict[tuple[str, int], Options] = {}
        self._sources: dict[tuple[Table, Values | None], Options] = {}
        # The one value that a single term must have, if the example fixes it.
        only = next(iter(rows)) if len(rows) == 1 else ()
        self.only = only[0] if len(only) == 1 and not only[0].vague else None

    @cached_property
    def first(self) -> "Options":
        return self._pool.options([row[:1] for row in self.rows])

    @cached_property
    def symbols(self) -> frozenset[tuple[str, int]]:
        return frozenset(row[0].symbol for row in self.rows if not row[0].is_variable)

    @cached_property
    def is_open(self) -> bool:
        return (ANY,) in self.rows

    def _after(self, value: Term) -> "Options":
        rows = [row[1:] for row in self.rows if row[0] is value or (row[0].vague and _fits(row[0], value))]
        return self._pool.options(rows)

    def inside(self, symbol: tuple[str, int]) -> "Options":
        """Return the arguments that this constructor may have."""
        if symbol not in self._inside:
            rows = [value.arguments for (value,) in self.rows if value.symbol == symbol]
            self._inside[symbol] = self._pool.options([(ANY,) * symbol[1]] if self.is_open else rows)
        return self._inside[symbol]

    def sources(self, table: Table, below: Values | None) -> "Options":
        """Return the arguments that a call may have. A recursive one must be smaller than `below`."""
        found = self._sources.get((table, below))
        if found is None:
            if below is None:
                rows = [row for (value,) in self.rows for row in table.sources(value)]
            else:
                rows = [row for row in self.sources(table, None).rows if _smaller(row, table, below)]
            found = self._sources[table, below] = self._pool.options(rows)
        return found


def _fits(pattern: Term, value: Term) -> bool:
    if pattern is ANY or not pattern.vague:
        return pattern is ANY or pattern is value
    return pattern.symbol == value.symbol and all(map(_fits, pattern.arguments, value.arguments))


def _smaller(row: Values, table: Table, below: Values) -> bool:
    if len(row) != len(below):
        return sum(part.size for part in row) < sum(part.size for part in below)
    return any(part.size < below[at].size for part, at in zip(row, table.order, strict=True))
