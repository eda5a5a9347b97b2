"""Finds the productions whose conditions hold.

The candidates of a leaf share most of their tests, so each distinct test is done once and sets a
bit. A production matches if its own bits have the values that it needs.
"""

import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.conditions import Bits, Conditions, Pair
from neuroactr.engine.procedural.guards import Guard
from neuroactr.engine.procedural.ragged import Ragged
from neuroactr.engine.procedural.sieve import Sieve
from neuroactr.engine.procedural.tree import Leaf, Tree
from neuroactr.engine.registers import ZERO_COLUMN
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, ORDERS, TEST_BITS

_WORD = 52  # the bits that a float64 sums exactly
_NEVER = (0, 1)  # the pattern of padding, and of conditions that contradict each other
_RELATIONS = ("=", "<", "<=")
_MOST_LISTED = 256  # productions, among which the host keeps track of the candidates
_NO_BITS, _NO_PAIR = Bits(ZERO_COLUMN, 0, 0), Pair((ZERO_COLUMN, 0), "=", (ZERO_COLUMN, 0))

Outcomes = Sequence[tuple[Bits | Pair, bool]]


@dataclass
class ConflictSet:
    """Each agent's candidates, and which of them match."""

    productions: Int[Tensor, "row candidate"]
    matched: Bool[Tensor, "row candidate"]
    bound: Int[Tensor, "row candidate variable"] | None = None  # what their guards have bound
    mismatch: Float[Tensor, "row candidate"] | None = None  # under :ppm
    identities: Int[Tensor, "row candidate"] | None = None  # for noise, where not all are the model's own
    possible: int = -1  # has the bit of each production that may be among the candidates

    def at(self, position: Int[Tensor, " row"]) -> Int[Tensor, " row"]:
        """Return each agent's production at a position among its candidates."""
        candidates = self.productions
        return (
            candidates if candidates.shape[1] == 1 else candidates.gather(1, position.unsqueeze(1))
        ).select(1, 0)

    def make_room(self, rows: Rows, variables: int, partial: bool) -> None:
        """Make the tensors that guards write to."""
        if variables:
            self.bound = rows.full(NIL, self.matched.shape[1], variables)
        if partial:
            self.mismatch = rows.full(0.0, self.matched.shape[1])


class Matcher:
    """The conditions of all productions, as tables."""

    def __init__(
        self, parts: Parts, conditions: Sequence[Conditions], guards: Sequence[Guard | None]
    ) -> None:
        self._core, self._registers = parts.core, parts.registers
        self._tree = Tree(parts.core, parts.registers, [each.constants() for each in conditions])
        self._sieve = Sieve(parts, self._tree.leaves, conditions)
        leaves, self.empty = self._sieve.leaves, self._sieve.empty  # the leaf with no candidate, or -1
        self._members = (
            [sum(1 << p for p in leaf) for leaf in leaves] if len(conditions) <= _MOST_LISTED else None
        )
        flags, self._conditions = self._sieve.flags, conditions
        self._tabulate(leaves, [[o for o in each.outcomes if o[0] not in flags] for each in conditions])

        guarded = [tuple((k, guard) for k, p in enumerate(leaf) if (guard := guards[p])) for leaf in leaves]
        self._guarded = list(dict.fromkeys([(), *guarded]))
        numbers = {group: number for number, group in enumerate(self._guarded)}
        self._guarded_of = self._core.tensor([numbers[group] for group in guarded])
        self._guarded_leaves = {number for number, group in enumerate(guarded) if group}
        self.most_bound = max((len(guard.binds) for guard in guards if guard), default=0)

    def _tabulate(self, leaves: Sequence[Leaf], outcomes: Sequence[Outcomes]) -> None:
        core = self._core
        tests = [{test for p in leaf for test, _ in outcomes[p]} for leaf in leaves]
        bits = [sorted(test for test in leaf if isinstance(test, Bits)) for leaf in tests]
        pairs = [sorted(test for test in leaf if isinstance(test, Pair)) for leaf in tests]
        self._bits = Ragged(core, bits, _NO_BITS)
        flat = [list(map(_flat, leaf)) for leaf in pairs]
        self._pairs = Ragged(core, flat, _flat(_NO_PAIR)) if any(pairs) else None
        self._has_pairs = core.tensor(list(map(bool, pairs)), torch.bool)
        self._pair_leaves = {number for number, leaf in enumerate(pairs) if leaf}
        self._relations = sorted({pair.relation for leaf in pairs for pair in leaf})

        # The pairs take the first bits, so that the other tests can be cut short.
        most_pairs = max(map(len, pairs))
        count = most_pairs + max(self._bits.longest, 1)
        words = -(-count // _WORD)
        weights = [[2.0 ** (bit % _WORD) * (bit // _WORD == w) for w in range(words)] for bit in range(count)]
        self._pair_weights, self._weights = core.tensor(weights, torch.float64).split(
            [most_pairs, max(self._bits.longest, 1)]
        )
        candidates = []
        for leaf, own_bits, own_pairs in zip(leaves, bits, pairs, strict=True):
            bit_of = {
                test: 1 << bit for bit, test in (*enumerate(own_pairs), *enumerate(own_bits, most_pairs))
            }
            candidates.append([(p, *_pattern(outcomes[p], bit_of, words)) for p in leaf])
        self._candidates = Ragged(core, candidates, (0, *_NEVER * words))

    def covers(self, other: Conditions) -> bool:
        """Tell whether a further production can match only where the leaf has some candidate."""
        needs = {*other.constants().items(), *other.outcomes}
        return any(each <= needs for each in self._leaf_needs)

    @functools.cached_property
    def _leaf_needs(self) -> list[set[object]]:
        """What keeps each production in a leaf."""
        flags = self._sieve.flags
        return [
            {*each.constants().items(), *(outcome for outcome in each.outcomes if outcome[0] in flags)}
            for each in self._conditions
        ]

    def leaf(self, everyone: Rows) -> Int[Tensor, " agent"]:
        """Return each agent's leaf of candidates."""
        return self._sieve(everyone, self._tree.leaf(everyone))

    def __call__(self, rows: Rows, leaf: Int[Tensor, " row"]) -> ConflictSet:
        # What the host knows of the leaves spares it the work that none of them has.
        leaves = rows.distinct(leaf, len(self._sieve.leaves))
        columns, constants, masks = self._bits(leaf, self._bits.width(rows, leaf, leaves), leaves)
        passed = self._registers.read(rows, columns, constants).bitwise_and_(masks).logical_not()
        words = passed.double().mm(self._weights[: passed.shape[1]]).long()
        if (
            self._pairs
            and _any_of(self._pair_leaves, leaves)
            and (comparing := rows.where(self._has_pairs.index_select(0, leaf)))
        ):
            passed = self._compare(comparing, *self._pairs(comparing.pick(leaf), self._pairs.longest))
            words = comparing.place(
                words, comparing.pick(words) + (passed.double() @ self._pair_weights).long()
            )
        productions, *patterns = self._candidates(leaf, self._candidates.width(rows, leaf, leaves), leaves)
        differences = (
            cared.bitwise_and(words if len(patterns) == 2 else words.narrow(1, word, 1)).bitwise_xor_(wanted)
            for word, (cared, wanted) in enumerate(zip(patterns[::2], patterns[1::2], strict=True))
        )
        conflict = ConflictSet(productions, functools.reduce(torch.bitwise_or, differences).logical_not())
        if leaves and self._members:
            conflict.possible = functools.reduce(operator.or_, map(self._members.__getitem__, leaves))
        if _any_of(self._guarded_leaves, leaves):
            self._apply_guards(rows, leaf, conflict)
        return conflict

    def _compare(self, rows: Rows, *tables: Tensor) -> Bool[Tensor, "row pair"]:
        left_columns, left_constants, right_columns, right_constants, relation = tables
        left = self._registers.read(rows, left_columns, left_constants).bitwise_and_(TEST_BITS)
        right = self._registers.read(rows, right_columns, right_constants).bitwise_and_(TEST_BITS)
        passed = None
        for sign in self._relations:
            holds = (
                left == right
                if sign == "="
                else ORDERS[sign](left.view(torch.float64), right.view(torch.float64))
            )
            passed = holds if passed is None else holds.where(relation == _RELATIONS.index(sign), passed)
        assert passed is not None
        return passed

    def _apply_guards(self, rows: Rows, leaf: Int[Tensor, " row"], conflict: ConflictSet) -> None:
        conflict.make_room(rows, self.most_bound, self._core.has("ppm"))
        groups = self._guarded_of.index_select(0, leaf)
        for number, _ in rows.split(groups, len(self._guarded)):
            for position, guard in self._guarded[number]:
                if trying := rows.where((groups == number) & conflict.matched[:, position]):
                    apply_guard(guard, trying, conflict, position)


def _any_of(special: set[int], leaves: Collection[int] | None) -> bool:
    return bool(special) and (leaves is None or not special.isdisjoint(leaves))


def apply_guard(guard: Guard, rows: Rows, conflict: ConflictSet, position: int) -> None:
    """Try the guard of one candidate on rows within those of `conflict`, and note the outcome there."""
    outcome = guard(rows)
    _place(rows, conflict.matched[:, position], outcome.passed)
    for variable, codes in enumerate(outcome.bound):
        assert conflict.bound is not None
        _place(rows, conflict.bound[:, position, variable], codes)
    if conflict.mismatch is not None:
        _place(rows, conflict.mismatch[:, position], outcome.mismatch)


def _place(rows: Rows, column: Tensor, values: Tensor) -> None:
    column.copy_(rows.place(column, values))


def _flat(pair: Pair) -> tuple[int, ...]:
    return (*pair.left, *pair.right, _RELATIONS.index(pair.relation))


def _pattern(outcomes: Outcomes, bit_of: Mapping[Any, int], words: int) -> Sequence[int]:
    """Return, word by word, the bits that a production cares about and the values that it wants."""
    on = sum(bit_of[test] for test, outcome in outcomes if outcome)
    off = sum(bit_of[test] for test, outcome in outcomes if not outcome)
    if on & off:
        return _NEVER * words
    return [bits >> word * _WORD & (1 << _WORD) - 1 for word in range(words) for bits in (on | off, on)]
