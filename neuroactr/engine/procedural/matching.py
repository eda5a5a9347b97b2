"""Finds the productions whose conditions hold.

The candidates of a leaf share most of their tests, so each distinct test is done once and sets a
bit. A production matches if its own bits have the values that it needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.conditions import Bits, Conditions, Pair
from neuroactr.engine.procedural.guards import Guard
from neuroactr.engine.procedural.tree import Tree
from neuroactr.engine.registers import ZERO_COLUMN
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, TEST_BITS

_WORD = 52  # the bits that a float64 sums exactly
_RELATIONS = ("=", "<", "<=")
_NO_BITS, _NO_PAIR = Bits(ZERO_COLUMN, 0, 0), Pair((ZERO_COLUMN, 0), "=", (ZERO_COLUMN, 0))


@dataclass
class ConflictSet:
    """Each agent's candidates, and which of them match."""

    productions: Int[Tensor, "row candidate"]
    matched: Bool[Tensor, "row candidate"]
    bound: Int[Tensor, "row candidate variable"] | None = None  # what their guards have bound
    mismatch: Float[Tensor, "row candidate"] | None = None  # under :ppm
    identities: Int[Tensor, "row candidate"] | None = None  # for noise, where not all are the model's own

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
        leaves = self._tree.leaves
        self._width = max(*map(len, leaves), 1)
        self._productions = self._core.tensor([_padded(leaf, self._width, 0) for leaf in leaves])
        self._tabulate([[conditions[production] for production in leaf] for leaf in leaves])

        guarded = [tuple((k, guard) for k, p in enumerate(leaf) if (guard := guards[p])) for leaf in leaves]
        self._guarded = list(dict.fromkeys([(), *guarded]))
        numbers = {group: number for number, group in enumerate(self._guarded)}
        self._guarded_of = self._core.tensor([numbers[group] for group in guarded])
        self.most_bound = max((len(guard.binds) for guard in guards if guard), default=0)

    def _tabulate(self, leaves: list[list[Conditions]]) -> None:
        tests = [sorted({test for each in leaf for test, _ in each.outcomes}, key=repr) for leaf in leaves]
        bits = [[test for test in leaf if isinstance(test, Bits)] for leaf in tests]
        pairs = [[test for test in leaf if isinstance(test, Pair)] for leaf in tests]
        most_bits, most_pairs = max(*map(len, bits), 1), max(map(len, pairs))
        self._bits = self._tables([_padded(leaf, most_bits, _NO_BITS) for leaf in bits])
        flat = [list(map(_flat, _padded(leaf, most_pairs, _NO_PAIR))) for leaf in pairs]
        self._pairs = self._tables(flat) if most_pairs else None

        count = most_bits + most_pairs
        words = -(-count // _WORD)
        weights = [[2.0 ** (bit % _WORD) * (bit // _WORD == w) for w in range(words)] for bit in range(count)]
        self._weights = self._core.tensor(weights, torch.float64)
        patterns = []
        for leaf, own_bits, own_pairs in zip(leaves, bits, pairs, strict=True):
            bit_of = {test: bit for bit, test in (*enumerate(own_bits), *enumerate(own_pairs, most_bits))}
            patterns.append([_pattern(each, bit_of, words) for each in _padded(leaf, self._width, None)])
        self._patterns = self._tables(patterns)

    def _tables(self, records: list[list]) -> tuple[Int[Tensor, "leaf entry ..."], ...]:
        """Turn each leaf's list of records into one table for each field of a record."""
        return self._core.tensor(records).movedim(2, 0).contiguous().unbind()

    def __call__(self, rows: Rows) -> ConflictSet:
        leaf = self._tree.leaf(rows)
        columns, constants, masks = _rows_of(self._bits, leaf)
        passed = self._registers.read(rows, columns, constants).bitwise_and_(masks).logical_not()
        if self._pairs:
            passed = torch.cat([passed, self._compare(rows, *_rows_of(self._pairs, leaf))], dim=1)
        words = (passed.double() @ self._weights).long()
        cared, wanted = _rows_of(self._patterns, leaf)
        differences = cared.bitwise_and_(words[:, None]).bitwise_xor_(wanted)
        matched = (differences[:, :, 0] if words.shape[1] == 1 else differences.any(dim=2)).logical_not()
        conflict = ConflictSet(self._productions.index_select(0, leaf), matched)
        if len(self._guarded) > 1:
            self._apply_guards(rows, leaf, conflict)
        return conflict

    def _compare(self, rows: Rows, *tables: Tensor) -> Bool[Tensor, "row pair"]:
        left_columns, left_constants, right_columns, right_constants, relation = tables
        left = self._registers.read(rows, left_columns, left_constants).bitwise_and_(TEST_BITS)
        right = self._registers.read(rows, right_columns, right_constants).bitwise_and_(TEST_BITS)
        low, high = left.view(torch.float64), right.view(torch.float64)
        return (
            ((left == right) & (relation == 0))
            | ((low < high) & (relation == 1))
            | ((low <= high) & (relation == 2))
        )

    def _apply_guards(self, rows: Rows, leaf: Int[Tensor, " row"], conflict: ConflictSet) -> None:
        conflict.make_room(rows, self.most_bound, self._core.has("ppm"))
        groups = self._guarded_of.index_select(0, leaf)
        for number, _ in rows.split(groups, len(self._guarded)):
            for position, guard in self._guarded[number]:
                if trying := rows.where((groups == number) & conflict.matched[:, position]):
                    apply_guard(guard, trying, conflict, position)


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


def _rows_of(tables: Sequence[Tensor], leaf: Int[Tensor, " row"]) -> list[Tensor]:
    return [table.index_select(0, leaf) for table in tables]


def _flat(pair: Pair) -> tuple[int, ...]:
    return (*pair.left, *pair.right, _RELATIONS.index(pair.relation))


def _padded(items: Sequence, width: int, blank: object) -> list:
    return [*items, *[blank] * (width - len(items))]


def _pattern(conditions: Conditions | None, bit_of: dict, words: int) -> list[list[int]]:
    """Return the bits that a production cares about and the values that it wants, word by word."""
    if conditions is None or len({test for test, _ in conditions.outcomes}) < len(conditions.outcomes):
        return [[0] * words, [1] * words]  # padding, or conditions that contradict each other
    cared = sum(1 << bit_of[test] for test, _ in conditions.outcomes)
    wanted = sum(1 << bit_of[test] for test, outcome in conditions.outcomes if outcome)
    return [[bits >> word * _WORD & (1 << _WORD) - 1 for word in range(words)] for bits in (cared, wanted)]
