"""Chunks as rows of slot values."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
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
        self._sources: dict[tuple[str, ...], Tensor] = {}

    def __len__(self) -> int:
        return len(self.slots)

    def encode(self, slots: Mapping[str, Value]) -> list[int]:
        """Return a chunk's row."""
        return [self._core.symbols.encode(slots.get(slot)) for slot in self.slots]

    def filled(self, chunk: Sequence[int]) -> dict[str, int]:
        """Return the codes in a chunk's row that a model can see."""
        held = zip(self.slots, chunk, strict=True)
        return {slot: code for slot, code in held if code != NIL and slot != FEATURE_SLOT}

    def slot(self, chunks: Chunks, name: str) -> Int[Tensor, "*batch"]:
        """Return one slot of each chunk."""
        return (
            chunks[..., self.position[name]]
            if name in self.position
            else chunks.new_full(chunks.shape[:-1], NIL)
        )

    def named_slot(self, chunks: Chunks, names: Int[Tensor, "*batch"]) -> Int[Tensor, "*batch"]:
        """Return, of each chunk, the slot that a symbol names."""
        return NIL + ((chunks - NIL) * (self._names == names[..., None])).sum(dim=-1)

    def convert(self, chunks: Chunks, source: "Layout") -> Chunks:
        """Return chunks of the `source` layout in this one."""
        if source.slots == self.slots:
            return chunks
        if source.slots not in self._sources:
            positions = [source.position.get(slot, len(source)) for slot in self.slots]
            self._sources[source.slots] = self._core.tensor(positions)
        padded = torch.nn.functional.pad(chunks, (0, 1), value=NIL)
        return padded.gather(-1, self._sources[source.slots].expand(*chunks.shape[:-1], -1))

    def fingerprint(self, chunks: Chunks) -> Int[Tensor, "*batch"]:
        """Return an odd 64-bit hash that is the same, in any layout, for chunks that merge."""
        return mix(((chunks & MERGE_BITS) - NIL) * self._salts).sum(dim=-1) | 1
