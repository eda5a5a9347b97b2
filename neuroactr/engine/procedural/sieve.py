"""Drops the candidates that need a chunk in a buffer that has none, or a module that is not busy.

Those are the usual reasons why nothing matches, so most agents that are waiting need no other test.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.conditions import Bits, Conditions
from neuroactr.engine.procedural.tree import Leaf
from neuroactr.engine.rows import Rows

_MOST_FLAGS, _MOST_ENTRIES = 6, 1 << 14


class Sieve:
    """A table from a leaf of the tree and some *flags*, which are tests of one bit, to a smaller leaf."""

    def __init__(self, parts: Parts, leaves: Sequence[Leaf], conditions: Sequence[Conditions]) -> None:
        core, self._registers = parts.core, parts.registers.field
        tested = (test for each in conditions for test, _ in each.outcomes)
        counts = Counter(test for test in tested if isinstance(test, Bits) and test.mask == 1)
        if set(counts) == {Bits(parts.buffers["goal"].status.start, 0, 1)}:
            counts.clear()  # there is nearly always a goal
        room = (_MOST_ENTRIES // sum(len(leaf) + 1 for leaf in leaves)).bit_length() - 1
        # No leaf needs these tests again.
        self.flags = sorted(counts, key=lambda test: (-counts[test], test))[: max(min(room, _MOST_FLAGS), 0)]
        self.leaves, self.empty = list(leaves), -1
        if not self.flags:
            return
        self._columns = core.tensor([flag.column for flag in self.flags])
        self._weights = core.tensor([[1 << bit] for bit in range(len(self.flags))])
        numbers: dict[Leaf, int] = {}
        passing = [self._passing(each) for each in conditions]
        table = [
            numbers.setdefault(tuple(p for p in leaf if passing[p][held]), len(numbers))
            for leaf in leaves
            for held in range(1 << len(self.flags))
        ]
        self.leaves, self.empty, self._table = list(numbers), numbers.get((), -1), core.tensor(table)

    def _passing(self, conditions: Conditions) -> list[bool]:
        """Tell, for each value of the flags, whether a production can match."""
        held = np.arange(1 << len(self.flags))
        passing = np.ones_like(held, dtype=bool)
        for test, wanted in conditions.outcomes:
            if test in self.flags:
                passing &= (held >> self.flags.index(test) & 1 == 0) == wanted
        return passing.tolist()

    def __call__(self, everyone: Rows, leaf: Int[Tensor, " agent"]) -> Int[Tensor, " agent"]:
        """Return the smaller leaves."""
        if not self.flags:
            return leaf
        flags = self._registers.of(everyone.state).T.index_select(0, self._columns)
        held = flags.bitwise_and_(1).mul_(self._weights).sum(dim=0)
        return self._table.index_select(0, held.add_(leaf, alpha=1 << len(self.flags)))
