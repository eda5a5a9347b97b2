"""Finds the few productions worth testing, in a time that hardly grows with their number.

Each node hashes one register to choose a child. A collision only adds candidates, and every
candidate is tested in full afterwards, so nothing needs checking here.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.noise import identity
from neuroactr.engine.registers import ZERO_COLUMN, Registers
from neuroactr.engine.rows import Rows

Leaf = tuple[int, ...]

_SMALL_LEAF, _DEEPEST = 3, 8
_MULTIPLIERS = [identity(f"level {depth}") | 1 for depth in range(_DEEPEST)]


class Tree:
    """A decision tree over the constants that productions need in registers."""

    def __init__(self, core: Core, registers: Registers, needs: Sequence[Mapping[int, int]]) -> None:
        """`needs` has, for each production, the code that it needs in each column."""
        self._registers, self._needs = registers, needs
        self._leaves: dict[Leaf, int] = {}
        self._nodes: dict[tuple[Leaf, int], int] = {}
        self._table: list[list[int]] = []  # per node: column, shift, middle of its children, leaf
        self._children: list[int] = []
        self._depth = 0
        # With :er nil, ACT-R gives a tie to the production defined last.
        self._grow(tuple(reversed(range(len(needs)))), 0)
        self.leaves = list(self._leaves)
        self._column, self._shift, self._middle, self._leaf = core.tensor(self._table).T.contiguous()
        self._child = core.tensor(self._children)

    def leaf(self, rows: Rows) -> Int[Tensor, " row"]:
        """Return the number of the leaf that holds every production that might match."""
        if not self._depth:
            return rows.full(0)
        column, shift, middle, _ = self._table[0]
        keys = self._registers.field.columns(rows, column)
        node = self._child.index_select(0, ((keys >> 8) * _MULTIPLIERS[0] >> shift) + middle)
        for multiplier in _MULTIPLIERS[1 : self._depth]:
            keys = self._registers.field.at(rows, self._column.index_select(0, node))
            branch = (keys >> 8) * multiplier >> self._shift.index_select(0, node)
            node = self._child.index_select(0, branch + self._middle.index_select(0, node))
        return self._leaf.index_select(0, node)

    def _grow(self, productions: Leaf, depth: int) -> int:
        if (productions, depth) in self._nodes:
            return self._nodes[productions, depth]
        node = self._nodes[productions, depth] = len(self._table)
        self._table.append([])
        column = self._best_column(productions) if depth < _DEEPEST else None
        if column is None:
            children, bits = [node, node], 1
        else:
            self._depth = max(self._depth, depth + 1)
            branches, bits = self._branches(productions, column, depth)
            children = [self._grow(branch, depth + 1) for branch in branches]
        leaf = 0 if column else self._leaves.setdefault(productions, len(self._leaves))
        self._table[node] = [column or ZERO_COLUMN, 64 - bits, len(self._children) + len(children) // 2, leaf]
        self._children += children
        return node

    def _best_column(self, productions: Leaf) -> int | None:
        """Return the column that shrinks the largest branch most, without copying too many productions."""
        if len(productions) <= _SMALL_LEAF:
            return None
        codes: dict[int, Counter[int]] = {}
        for production in productions:
            for column, code in self._needs[production].items():
                codes.setdefault(column, Counter())[code >> 8] += 1
        largest = {}
        for column, counts in codes.items():
            indifferent = len(productions) - counts.total()
            if indifferent * len(counts) <= 16 * len(productions):
                largest[column] = indifferent + max(counts.values())
        best = min(largest, key=largest.__getitem__, default=None)
        return best if best is not None and largest[best] <= 0.8 * len(productions) else None

    def _branches(self, productions: Leaf, column: int, depth: int) -> tuple[list[Leaf], int]:
        needing = {p: self._needs[p][column] >> 8 for p in productions if column in self._needs[p]}
        hashes = {p: (key * _MULTIPLIERS[depth] + 2**63) % 2**64 for p, key in needing.items()}
        distinct = set(hashes.values())
        bits = len(distinct).bit_length() + 1
        while bits < 12 and len({value >> 64 - bits for value in distinct}) < len(distinct):
            bits += 1
        indifferent = tuple(p for p in productions if p not in needing)
        chosen: dict[int, list[int]] = {}
        for production, value in hashes.items():
            chosen.setdefault(value >> 64 - bits, list(indifferent)).append(production)
        return [
            tuple(sorted(chosen[b], reverse=True)) if b in chosen else indifferent for b in range(2**bits)
        ], bits
