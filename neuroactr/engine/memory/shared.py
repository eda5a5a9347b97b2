"""The chunks of the model file. All agents share them, and they never change."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.layout import Layout
from neuroactr.engine.lookup import Lookup
from neuroactr.engine.values import NIL, TEST_BITS, Codes, index_of
from neuroactr.language.model import Chunk


@dataclass(frozen=True)
class Pool:
    """Chunks that a request must consider, sorted by the slot that it selects them by, if any."""

    chunks: Int[Tensor, " entry"]  # rows of the shared table
    position: Int[Tensor, " chunk"]  # of each row in `chunks`, or -1
    keys: Int[Tensor, " entry+1"] | None  # the last is larger than any
    runs: Int[Tensor, " entry+1"] | None  # how many chunks have each one's key
    widest: int  # the most chunks that one request can select


class SharedChunks:
    """A table with a row for each chunk, numbered as its symbol is. Rows 0 and 1 are blank."""

    def __init__(self, core: Core, layout: Layout) -> None:
        self._core, self._layout = core, layout
        self.chunks = [Chunk("nil"), Chunk("t"), *core.model.chunks.values()]
        rows = [layout.encode(chunk.slots) for chunk in self.chunks]
        self._values = np.array(rows, dtype=np.int64).reshape(len(rows), len(layout))
        self.in_memory = np.flatnonzero([chunk.in_memory for chunk in self.chunks])
        self.slots = core.tensor(self._values)
        self._pools: dict[tuple[frozenset[str], str | None], Pool] = {}

    def row_of(self, names: Codes) -> Int[Tensor, "..."]:
        """Return the row of each name, or 0 if it is not that of a shared chunk."""
        index = index_of(names)
        return index * ((index > 0) & (index < len(self.chunks)))

    @functools.cached_property
    def by_fingerprint(self) -> Lookup:
        """The row of the chunk in memory that has a fingerprint, or 0."""
        prints = self._layout.fingerprint(self.slots[self._core.tensor(self.in_memory)])
        return Lookup(self._core, dict(zip(prints.tolist(), self.in_memory.tolist(), strict=True)), 0)

    @functools.cached_property
    def uses(self) -> Lookup:
        """How many slots of the chunks in memory hold a value."""
        values, counts = np.unique(self._values[self.in_memory], return_counts=True)
        entries = dict(zip(values.tolist(), counts.tolist(), strict=True))
        return Lookup(self._core, entries, 0.0, torch.float32)

    def pool(self, filled: frozenset[str], keys: list[str]) -> tuple[Pool, str | None]:
        """Return the chunks in memory with these slots `filled`, indexed by the best of `keys`."""
        key = min(keys, key=lambda slot: self._pool(filled, slot).widest, default=None)
        return self._pool(filled, key), key

    def _pool(self, filled: frozenset[str], key: str | None) -> Pool:
        if (filled, key) not in self._pools:
            rows = self.in_memory
            for slot in filled:
                rows = rows[self._column(rows, slot) != NIL]
            keys, runs, widest = None, None, len(rows)
            if key:
                values = self._column(rows, key) & TEST_BITS
                order, counts = values.argsort(kind="stable"), np.unique(values, return_counts=True)[1]
                keys = self._core.tensor(np.append(values[order], np.iinfo(np.int64).max))
                rows, runs = rows[order], self._core.tensor(np.append(counts.repeat(counts), 0))
                widest = int(counts.max(initial=0))
            position = np.full(len(self.chunks), -1)
            position[rows] = np.arange(len(rows))
            self._pools[filled, key] = Pool(
                self._core.tensor(rows), self._core.tensor(position), keys, runs, widest
            )
        return self._pools[filled, key]

    def _column(self, rows: np.ndarray, slot: str) -> np.ndarray:
        position = self._layout.position.get(slot)
        return np.full(len(rows), NIL) if position is None else self._values[rows, position]
