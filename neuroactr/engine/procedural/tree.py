"""Finds the few productions worth testing, in a time that hardly grows with their number.

Each node hashes some registers to choose a child. A collision only adds candidates, and every
candidate is tested in full afterwards, so nothing needs checking here.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.noise import identity
from neuroactr.engine.procedural.ragged import Ragged
from neuroactr.engine.registers import ZERO_COLUMN, Registers
from neuroactr.engine.rows import Rows

Leaf = tuple[int, ...]

_SMALL_LEAF, _DEEPEST, _MOST_COLUMNS, _ATTEMPTS = 3, 8, 12, 12
_MULTIPLIERS = np.array(
    [identity(f"multiplier {k}") | 1 for k in range(_DEEPEST * _ATTEMPTS * _MOST_COLUMNS)]
).reshape(_DEEPEST, _ATTEMPTS, _MOST_COLUMNS)


class _Node(NamedTuple):
    terms: Sequence[tuple[int, int]]  # the columns that it hashes, each with its multiplier
    shift: int  # leaves a signed number of the child
    middle: int  # where its children's numbers count from


class Tree:
    """A decision tree over the constants that productions need in registers."""

    def __init__(self, core: Core, registers: Registers, needs: Sequence[Mapping[int, int]]) -> None:
        """`needs` has, for each production, the code that it needs in each column."""
        self._registers, self._needs = registers.field, needs
        self._leaves: dict[Leaf, int] = {}
        self._known: dict[tuple[Leaf, int], int] = {}
        self._nodes: list[_Node] = []
        self._children: list[int] = []  # a node's number, or the complement of a leaf's
        self._depth = 0
        # With :er nil, ACT-R gives a tie to the production defined last.
        self._grow(tuple(reversed(range(len(needs)))), 0)
        self.leaves = list(self._leaves)
        # Each leaf becomes a node that leads to itself, and keeps its number.
        count, children = len(self.leaves), np.array(self._children, dtype=np.int64)
        nodes = [*(_Node((), 0, len(children) + leaf) for leaf in range(count)), *self._nodes]
        children = np.where(children < 0, ~children, children + count)
        self._child = core.tensor(np.concatenate([children, np.arange(count)]))
        self._terms = Ragged(core, [node.terms for node in nodes], (ZERO_COLUMN, 0))
        self._shift, self._middle = core.tensor([node[1:] for node in nodes]).T.contiguous()

    def leaf(self, everyone: Rows) -> Int[Tensor, " agent"]:
        """Return the number of the leaf that holds every production that might match."""
        if not self._depth:
            return everyone.full(0)
        (terms, shift, middle), registers = self._nodes[-1], self._registers.of(everyone.state)
        keys, *others = ((registers.select(1, column) >> 8).mul_(factor) for column, factor in terms)
        node = self._child.index_select(0, (sum(others, keys) >> shift).add_(middle))
        for depth in range(1, self._depth):
            if depth > 1 and not everyone.where(node >= len(self.leaves)):
                break
            columns, factors = self._terms(node, width := self._terms.width(everyone, node))
            keys = self._registers.at(everyone, columns).bitwise_right_shift_(8).mul_(factors)
            keys = (keys.sum(dim=1) if width > 1 else keys[:, 0]) >> self._shift.index_select(0, node)
            node = self._child.index_select(0, keys.add_(self._middle.index_select(0, node)))
        return node

    def _grow(self, productions: Leaf, depth: int) -> int:
        if (productions, depth) not in self._known:
            if depth < _DEEPEST and (columns := self._best_columns(productions)):
                self._depth = max(self._depth, depth + 1)
                self._nodes.append(self._split(productions, columns, depth))
                self._known[productions, depth] = len(self._nodes) - 1
            else:
                self._known[productions, depth] = ~self._leaves.setdefault(productions, len(self._leaves))
        return self._known[productions, depth]

    def _best_columns(self, productions: Leaf) -> list[int]:
        """Return the column that shrinks the largest branch most, without copying too many productions.

        With it go the others in which the same productions all need constants, and differ.
        """
        if len(productions) <= _SMALL_LEAF:
            return []
        needs = [self._needs[production] for production in productions]
        codes: dict[int, Counter[int]] = defaultdict(Counter)
        for (column, code), count in Counter(item for need in needs for item in need.items()).items():
            codes[column][code >> 8] += count
        largest = {}
        for column, counts in codes.items():
            indifferent = len(productions) - counts.total()
            if indifferent * len(counts) <= 16 * len(productions):
                largest[column] = indifferent + max(counts.values())
        best = min(largest, key=largest.__getitem__, default=None)
        if best is None or largest[best] > 0.8 * len(productions):
            return []
        needing = [need for need in needs if best in need]
        others = [c for c in codes if c != best and len(codes[c]) > 1 and all(c in need for need in needing)]
        columns = [best, *others][:_MOST_COLUMNS]
        branches = len({tuple(need[column] for column in columns) for need in needing})
        return columns if (len(needs) - len(needing)) * branches <= 16 * len(needs) else [best]

    def _split(self, productions: Leaf, columns: Sequence[int], depth: int) -> _Node:
        by_key: dict[tuple[int, ...], list[int]] = defaultdict(list)
        indifferent = tuple(p for p in productions if columns[0] not in self._needs[p])
        for production in productions:
            if columns[0] in (need := self._needs[production]):
                by_key[tuple(need[column] >> 8 for column in columns)].append(production)
        factors, bits, places = _hash_apart(np.array(list(by_key)), depth)
        branches: dict[int, list[int]] = defaultdict(lambda: list(indifferent))
        for place, needing in zip(places.tolist(), by_key.values(), strict=True):
            branches[place] += needing
        children = [self._grow(indifferent, depth + 1)] * 2**bits
        for place, branch in branches.items():
            children[2 ** (bits - 1) + place] = self._grow(tuple(sorted(branch, reverse=True)), depth + 1)
        self._children += children
        terms = list(zip(columns, factors.tolist(), strict=True))
        return _Node(terms, 64 - bits, len(self._children) - 2 ** (bits - 1))


def _hash_apart(
    keys: Int[np.ndarray, "key column"], depth: int
) -> tuple[Int[np.ndarray, " column"], int, Int[np.ndarray, " key"]]:
    """Return multipliers and a number of bits under which few keys collide, and each key's place."""
    factors = _MULTIPLIERS[depth, :, : keys.shape[1]]
    hashes = np.sort(factors @ keys.T)
    for bits in range(len(keys).bit_length() + 1, len(keys).bit_length() + 7):
        collisions = (np.diff(hashes >> 64 - bits) == 0).sum(axis=1)
        if not collisions.min():
            break
    best = factors[collisions.argmin()]
    return best, bits, keys @ best >> 64 - bits
