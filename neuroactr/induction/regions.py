"""The examples that one rule is to cover, their least general generalisation, and the ways to split them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeVar

from neuroactr.induction.examples import Example, Path, Table, Values, is_simple
from neuroactr.induction.terms import (
    EMPTY,
    SUCCESSOR,
    TRUE,
    ZERO,
    Binding,
    Rule,
    Term,
    substitute,
    term,
    variables,
)

Split = tuple[int, list["Region"]]  # how many guesses it involves, and its parts
Key = TypeVar("Key", bound=Hashable)


class Position(NamedTuple):
    """A place that the inputs of all the examples have, and what each has there."""

    path: Path
    variable: Term
    values: Values
    depth: int  # how many constructors a pattern must add to reach it
    length: float  # as part of a right side: least for a variable that the pattern has anyway
    varies: bool  # the examples differ in its constructor, so the generalisation has a variable here

    @property
    def guesses(self) -> int:
        """Reaching far into what the examples happen to share is a guess, as in taking 8 from a number."""
        return max(0, self.depth - 2)


def _variable(path: Path) -> Term:
    return term("P" + ".".join(map(str, path)))


def _path(variable: Term) -> Path:
    return tuple(map(int, variable.head[1:].split(".")))


def _above(path: Path) -> Iterator[Path]:
    return (path[:length] for length in range(1, len(path)))


def _at(inputs: Values, path: Path) -> Term:
    value = inputs[path[0]]
    for step in path[1:]:
        value = value.arguments[step]
    return value


@dataclass(frozen=True)
class Region:
    """Some examples of a function, and the tests that single them out."""

    table: Table
    examples: tuple[Example, ...]
    pinned: frozenset[Path] = frozenset()  # where the constructor has been tested
    same: frozenset[tuple[Path, Path]] = frozenset()  # the first repeats the second
    guards: tuple[tuple[Term, Term], ...] = ()

    @cached_property
    def _opened(self) -> frozenset[Path]:
        tested = (*self.pinned, *(path for pair in self.same for path in pair))
        return self.pinned.union(*map(_above, tested))

    @cached_property
    def positions(self) -> list[Position]:
        """The least general generalisation: every place that the examples share, outermost first."""
        repeated, found = dict(self.same), []
        columns = zip(*(example.inputs for example in self.examples), strict=True)
        queue: list[tuple[Path, Values, int]] = [((at,), values, 0) for at, values in enumerate(columns)]
        for path, values, depth in queue:
            if path in repeated:
                continue
            symbol = values[0].symbol
            varies = values[0].is_variable or any(value.symbol != symbol for value in values)
            length = 1 + depth / 8 + (path in self._opened) / 16
            found.append(Position(path, _variable(path), values, depth, length, varies))
            if not varies:
                inner = zip(*(value.arguments for value in values), strict=True)
                below = depth + (path not in self._opened)
                queue += [((*path, at), parts, below) for at, parts in enumerate(inner)]
        return found

    @cached_property
    def leaves(self) -> list[Position]:
        """The variables of the pattern that the tests alone give."""
        return [each for each in self.positions if not each.depth and each.path not in self._opened]

    def rule(self, body: Term) -> Rule:
        """Return the rule with this body, which is written in the variables of `positions`.

        Its pattern keeps as much of the generalisation as the tests and the body need. What else a few
        examples share, such as the heights of two stacks, is chance.
        """
        used = set(variables(body, *(test for test, _ in self.guards)))
        opened, repeated = self._opened.union(*(_above(_path(each)) for each in used)), dict(self.same)

        def pattern(path: Path) -> Term:
            if path in repeated:
                return pattern(repeated[path])
            if path not in opened:
                return self._never_varies(path) or _variable(path)
            head, arity = _at(self.examples[0].inputs, path).symbol
            return term(head, tuple([pattern((*path, at)) for at in range(arity)]))

        binding: Binding = {each: pattern(_path(each)) for each in used}
        left = term(self.table.name, tuple([pattern((at,)) for at in range(self.table.arity)]))
        guards = tuple((substitute(test, binding), value) for test, value in self.guards)
        return Rule(left, substitute(body, binding), guards)

    @staticmethod
    def moved(call: Term) -> int:
        """Count the variables that a recursive call passes to another argument than they came from."""
        return sum(_path(each)[0] != at for at, part in enumerate(call.arguments) for each in variables(part))

    def _never_varies(self, path: Path) -> Term | None:
        """Return the list or number that every example has here, if one does: none shows what others do."""
        value = _at(self.examples[0].inputs, path)
        is_structure = value.arguments or value is EMPTY or value is ZERO
        return value if is_structure and path in self.table.constant_places else None

    def _groups(self, keys: Iterable[Key]) -> dict[Key, tuple[Example, ...]]:
        groups: dict[Key, list[Example]] = {}
        for key, example in zip(keys, self.examples, strict=True):
            groups.setdefault(key, []).append(example)
        return {key: tuple(group) for key, group in groups.items()}

    def pattern_splits(self) -> Iterator[Split]:
        """Yield the splits by a constructor."""
        for position in self.positions:
            if not position.varies or any(value.is_variable for value in position.values):
                continue
            groups = self._groups(value.symbol for value in position.values)
            thin = any(self._is_thin(position, symbol) for symbol in groups if symbol[1])
            if thin and not self._is_label(position):
                continue
            pinned = self.pinned | {position.path}
            ordered = sorted(groups, key=lambda symbol: symbol[1])
            parts = [replace(self, examples=groups[symbol], pinned=pinned) for symbol in ordered]
            if all(not arity and head not in (EMPTY.head, ZERO.head) for head, arity in groups):
                yield from self._constant_splits(position, parts)
            else:
                yield position.guesses + 2 * thin, parts

    def _is_thin(self, position: Position, symbol: tuple[str, int]) -> bool:
        """A case for inputs of any size needs examples of several sizes, or it only restates an example."""
        values = [value for value in position.values if value.symbol == symbol]
        if all((symbol, at) not in self.table.recursive for at in range(symbol[1])):
            return len(values) == 1 and any(part.arguments for part in values[0].arguments)
        inputs = self.examples[0].inputs
        before = sum(
            path in self.pinned and _at(inputs, path).symbol == symbol for path in _above(position.path)
        )
        return len({value.size for value in values}) < max(2, before)

    @cached_property
    def shows_any_size(self) -> bool:
        """Whether, in each argument that the pattern takes apart, the examples vary in what is left over."""
        rests: dict[int, list[Position]] = {}
        # An equality or a guard can decide a case whatever is left over, but not on one ground example.
        is_single = len(self.examples) == 1 and all(each.ground for each in self.examples[0].inputs)
        for leaf in self.leaves if is_single or not (self.same or self.guards) else ():
            if leaf.path[1:]:
                outer = next(each for each in self.positions if each.path == leaf.path[:-1])
                if (outer.values[0].symbol, leaf.path[-1]) in self.table.recursive and not self._is_label(
                    outer
                ):
                    rests.setdefault(leaf.path[0], []).append(leaf)
        return all(
            any(leaf.varies or len({value.size for value in leaf.values}) > 1 for leaf in leaves)
            for leaves in rests.values()
        )

    def _is_label(self, position: Position) -> bool:
        """Tell whether numerals here may be mere labels: digits in a list, or a classifier's attributes."""
        if not all(value is ZERO or value.head == SUCCESSOR for value in position.values):
            return False
        if _at(self.examples[0].inputs, position.path[:1]).head not in (SUCCESSOR, ZERO.head):
            return True
        return self.table.is_flat

    def _constant_splits(self, position: Position, parts: list["Region"]) -> Iterator[Split]:
        path = position.path
        if path[1:] and parts[2:]:  # in a structure, one constant may stand out from all the others
            for part in parts:
                others = tuple(each for each in self.examples if each not in part.examples)
                yield position.guesses + 2, [part, replace(self, examples=others)]
        if not path[1:] and len({example.inputs[path[0]] for example in self.table.examples}) > len(parts):
            # As in a decision tree, the commonest value stands in for those that no example here has.
            *parts, commonest = sorted(parts, key=lambda part: len(part.examples))
            parts.append(replace(self, examples=commonest.examples))
        yield position.guesses, parts

    def equality_splits(self) -> Iterator[Split]:
        """Yield the splits by whether two places are equal. It is doubtful between constants or numbers."""
        free = [
            each
            for each in self.positions
            if each.path not in self._opened and not self.guards and all(map(is_simple, each.values))
        ]
        for first, second in combinations(free, 2):
            groups = self._groups(a is b for a, b in zip(first.values, second.values, strict=True))
            if len(groups) < 2:
                continue
            doubtful = any(value.ground for value in (*first.values, *second.values))
            if len(groups[False]) > 1 and len(groups[True]) > doubtful:
                equal = replace(self, examples=groups[True], same=self.same | {(second.path, first.path)})
                yield (
                    1 + first.guesses + second.guesses + 2 * doubtful,
                    [equal, replace(self, examples=groups[False])],
                )

    def exception_splits(self) -> Iterator[Split]:
        """Yield the splits of an argument into a node whose branches all end, and every other node."""
        for at, first in enumerate(self.examples[0].inputs):
            branches = [
                each
                for each in self.leaves
                if each.path[:-1] == (at,) and (first.symbol, each.path[-1]) in self.table.recursive
            ]
            if len(branches) < 2 or not all(each.varies for each in branches):
                continue
            rows = list(zip(*(each.values for each in branches), strict=True))
            ends = {row for row in rows if all(value.ground and not value.arguments for value in row)}
            groups = self._groups(row in ends for row in rows)
            if len(ends) == 1 and len(groups.get(False, ())) > 1:
                pinned = self.pinned.union(each.path for each in branches)
                leaf = replace(self, examples=groups[True], pinned=pinned)
                yield 1, [leaf, replace(self, examples=groups[False])]

    def guard_split(self, test: Term, values: Sequence[Term]) -> list["Region"]:
        """Return the split by a call's value, or nothing if some value has too few examples."""
        groups = self._groups(values)
        if len(groups) < 2 or min(map(len, groups.values())) < 2:
            return []
        *tested, otherwise = sorted(groups, key=lambda value: (value is not TRUE, value.head))
        parts = [replace(self, examples=groups[each], guards=(*self.guards, (test, each))) for each in tested]
        return [*parts, replace(self, examples=groups[otherwise])]
