"""Chunks as rows of slot values."""

from collections.abc import Iterable, Mapping, Sequence

from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.indexing import lies_by_column
from neuroactr.engine.noise import identity, mix
from neuroactr.engine.plan import FEATURE_SLOT
from neuroactr.engine.values import MERGE_BITS, NIL
from neuroactr.language.values import Value

Chunks = Int[Tensor, "*batch slot"]


class Layout:
    """An order of slots. A slot that it lacks reads as nil."""

    def __init__(self, core: Core, slots: Iterable[str]) -> None:
        self._core = core
        self.slots = tuple(sorted(slots))
        self.position = {slot: position for position, slot in enumerate(self.slots)}
        self._salts = core.tensor([0 if slot == FEATURE_SLOT else identity(slot) | 1 for slot in self.slots])
        self._names = core.tensor([core.symbols.encode(slot) for slot in self.slots])
        self._selections: dict[tuple[str, ...], tuple[Tensor, Tensor | None]] = {}

    def __len__(self) -> int:
        return len(self.slots)

    def encode(self, slots: Mapping[str, Value]) -> list[int]:
        """Return a chunk's row."""
        encode = self._core.symbols.encode
        return [encode(slots[slot]) if slot in slots else NIL for slot in self.slots]

    def filled(self, chunk: Sequence[int]) -> dict[str, int]:
        """Return the codes in a chunk's row that a model can see."""
        held = zip(self.slots, chunk, strict=True)
        return {slot: code for slot, code in held if code != NIL and slot != FEATURE_SLOT}

    def slot(self, chunks: Chunks, name: str) -> Int[Tensor, "*batch"]:
        """Return one slot of each chunk."""
        return (
            chunks.select(-1, self.position[name])
            if name in self.position
            else chunks.new_full(chunks.shape[:-1], NIL)
        )

    def named_slot(self, chunks: Chunks, names: Int[Tensor, "*batch"]) -> Int[Tensor, "*batch"]:
        """Return, of each chunk, the slot that a symbol names."""
        return NIL + ((chunks - NIL) * (self._names == names[..., None])).sum(dim=-1)

    def convert(self, chunks: Chunks, source: "Layout") -> Chunks:
        """Return chunks of the `source` layout in this one."""
        return chunks if source.slots == self.slots else source.some(chunks, self.slots)

    def some(self, chunks: Chunks, names: tuple[str, ...]) -> Chunks:
        """Return these slots of each chunk, in a table that lies by column if that of the chunks does."""
        if names not in self._selections:
            lacking = [position for position, name in enumerate(names) if name not in self.position]
            present = [self.position.get(name, 0) for name in names]
            self._selections[names] = (
                self._core.tensor(present),
                self._core.tensor(lacking) if lacking else None,
            )
        positions, absent = self._selections[names]
        if not self.slots:
            return chunks.new_full((*chunks.shape[:-1], len(names)), NIL)
        if lies_by_column(chunks):
            chosen = chunks.T.index_select(0, positions).T
        else:
            chosen = chunks.gather(-1, positions.expand(*chunks.shape[:-1], -1))
        return chosen if absent is None else chosen.index_fill_(-1, absent, NIL)

    def fingerprint(self, chunks: Chunks) -> Int[Tensor, "*batch"]:
        """Return an odd 64-bit hash that is the same, in any layout, for chunks that merge."""
        return mix((chunks & MERGE_BITS).sub_(NIL).mul_(self._salts)).sum(dim=-1) | 1
