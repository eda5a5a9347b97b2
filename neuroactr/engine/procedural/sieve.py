"""Drops the candidates that need a chunk in a buffer that has none.

That is the usual reason why nothing matches, so most agents that are waiting need no other test.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.buffers import FULL
from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.conditions import Bits, Conditions
from neuroactr.engine.procedural.tree import Leaf
from neuroactr.engine.rows import MANY, Rows

_MOST_BUFFERS, _MOST_ENTRIES = 5, 1 << 14


class Sieve:
    """A table from a leaf of the tree, and which buffers are full, to a smaller leaf."""

    def __init__(self, parts: Parts, leaves: Sequence[Leaf], conditions: Sequence[Conditions]) -> None:
        full = {name: (Bits(buffer.status.start, 0, FULL), False) for name, buffer in parts.buffers.items()}
        needs = [[name for name, test in full.items() if test in each.outcomes] for each in conditions]
        counts = Counter(name for need in needs for name in need)
        telling = [name for name, count in counts.most_common() if count < len(conditions)]
        room = (_MOST_ENTRIES // sum(len(leaf) + 1 for leaf in leaves)).bit_length() - 1
        names = telling[: max(min(room, _MOST_BUFFERS), 0)]
        self._statuses, self._has_tree = [parts.buffers[name].status for name in names], len(leaves) > 1

        wanted = [sum(1 << bit for bit, name in enumerate(names) if name in need) for need in needs]
        numbers = {leaf: number for number, leaf in enumerate(leaves)}
        table = [
            numbers.setdefault(tuple(p for p in leaf if not wanted[p] & ~held), len(numbers))
            for leaf in leaves
            for held in range(1 << len(names))
            for _ in range(FULL)  # so that the bit of the status needs no shift
        ]
        self.leaves = list(numbers)  # the tree's keep their numbers
        self._table, self._empty = parts.core.tensor(table), numbers.get((), -1)

    def __call__(self, rows: Rows, leaf: Int[Tensor, " row"]) -> tuple[Int[Tensor, " row"], Rows]:
        """Return the smaller leaves, and the agents whose leaf is not empty."""
        # A few agents in many leaves nearly always leave something to test, so the calls would be wasted.
        if self._statuses and (rows.size >= MANY or not self._has_tree):
            entry = leaf * (FULL << len(self._statuses))
            for bit, status in enumerate(self._statuses):
                entry = torch.add(entry, status[rows] & FULL, alpha=1 << bit)
            leaf = self._table.index_select(0, entry)
            return leaf, rows.where(leaf != self._empty)
        return leaf, rows.all()
