"""The agents that an update applies to.

Modules are written once against `Rows`. `Indexed` rows hold only the agents concerned, which is
the least work on a CPU. `Masked` rows always span the batch, so no shape depends on the data and
nothing is read back from the device.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.indexing import (
    MANY,
    Scalar,
    copied,
    flattened,
    lies_by_column,
    scatter,
    selected,
    tracked,
)

if TYPE_CHECKING:
    from neuroactr.engine.state import State

# Wide work is cut into pieces of about this many elements, which bounds memory and suits the cache.
_PIECE, _GPU_PIECE = 1 << 19, 1 << 26
_FEW = 128  # keys, which Python gets through as fast as a call does


class Rows(ABC):
    """Some agents of a `State`. A tensor that belongs to these rows has `size` along its first axis.

    `where` and `split` give rows *within* these. Their `pick` narrows a tensor of the enclosing
    rows, and their `place` goes the other way.
    """

    __slots__ = ("agents", "size", "state")

    def __init__(self, state: "State", agents: Int[Tensor, " row"]) -> None:
        self.state, self.agents, self.size = state, agents, agents.shape[0]

    @abstractmethod
    def __bool__(self) -> bool:
        """False only if it is known that no agent is here."""

    @abstractmethod
    def where(self, holds: Bool[Tensor, " row"]) -> "Rows":
        """Return the rows for which `holds` is true."""

    @abstractmethod
    def split(self, keys: Int[Tensor, " row"], count: int) -> Iterator[tuple[int, "Rows"]]:
        """Yield each key from 1 to `count - 1` with its rows. Key 0 means that there is nothing to do."""

    @abstractmethod
    def pick(self, values: Tensor) -> Tensor:
        """Return the part of the enclosing rows' `values` that belongs to these rows."""

    @abstractmethod
    def place(self, into: Tensor, values: Tensor) -> Tensor:
        """Return a copy of the enclosing rows' tensor `into`, with `values` for these rows."""

    @abstractmethod
    def most(self, counts: Int[Tensor, " row"], limit: int, least: int = 1) -> int:
        """Return a width from `least` to `limit` that is at least as large as each of `counts`."""

    @abstractmethod
    def pieces(self, width: int) -> Iterator["Rows"]:
        """Yield these rows in parts that are small enough for work of `width` elements an agent."""

    @abstractmethod
    def on_host(self) -> "Indexed":
        """Return just these agents, for work that Python must do. This may wait for the device."""

    @abstractmethod
    def read(self, data: Tensor) -> Tensor:
        """Return a copy of these agents' part of a tensor of the state."""

    @abstractmethod
    def write(self, data: Tensor, values: Tensor | Scalar) -> None:
        """Set these agents' part of a tensor of the state, in place."""

    @abstractmethod
    def write_at(self, data: Tensor, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar) -> None:
        """Set each agent's own entries of the second axis, in place."""

    @abstractmethod
    def read_at(self, data: Tensor, index: Int[Tensor, "#row *entry"]) -> Tensor:
        """Return each agent's own entries of the second axis."""

    @abstractmethod
    def all(self) -> "Rows":
        """Return all of these rows, as rows within them."""

    def distinct(self, keys: Int[Tensor, " row"], count: int) -> Collection[int] | None:
        """Return the keys, all below `count`, that these agents have, if they are few and quick to find."""
        return None

    def count(self, holds: Bool[Tensor, " row"]) -> Int[Tensor, ""] | int:
        """Count the true values, on the host if that costs no wait."""
        return holds.count_nonzero()

    def occupied(self, holds: Bool[Tensor, "row item"]) -> Int[Tensor, " kept"] | None:
        """Return the items, at least one, that hold for some agent, if it pays to drop the others."""
        return None

    def either(self, holds: Bool[Tensor, " row"]) -> tuple["Rows", "Rows"]:
        """Return the rows for which `holds` is true, and the others."""
        rows = self.where(holds)
        return rows, self.nobody() if rows.are_all else self.where(~holds) if rows else self.all()

    @property
    def are_all(self) -> bool:
        """Whether these are known to be all of the enclosing rows."""
        return False

    def nobody(self) -> "Rows":
        """Return none of these rows."""
        return self.where(self.full(False))

    def leave_all(self, data: Int[Tensor, " agent"], highest: int) -> bool:
        """Tell whether it is known that, with these agents at the `highest` value, all agents are."""
        return False

    def replace(self, data: Int[Tensor, "agent column"], old: int, new: Int[Tensor, " row"]) -> None:
        """Put each agent's `new` value wherever it has the `old` one."""
        held = self.read(data)
        self.write(data, torch.where(held == old, new[:, None], held))

    def full(self, value: float, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        """Return a tensor of `value` that belongs to these rows."""
        return torch.full((self.size, *shape), value, dtype=dtype, device=self.state.device)


class Indexed(Rows):
    """Rows that list their agents."""

    __slots__ = ("_nobody", "_positions", "_whole")

    def __init__(
        self, state: "State", agents: Int[Tensor, " row"], positions: Int[Tensor, " row"] | None = None
    ) -> None:
        self.state, self.agents, self.size = state, agents, agents.shape[0]
        self._positions = positions  # within the enclosing rows; None if these are all of them
        self._whole = self.size == state.count
        self._nobody: Indexed | None = None

    def __bool__(self) -> bool:
        return self.size > 0

    def where(self, holds: Bool[Tensor, " row"]) -> "Indexed":
        if self.size == 1:
            return self.all() if holds.item() else self.nobody()
        if not holds.is_cpu:
            size = len(positions := holds.nonzero().view(-1))
        # NumPy counts and lists the same memory three times as fast as torch does.
        elif 0 < (size := int(np.count_nonzero(flags := holds.numpy()))) < self.size:
            positions = torch.from_numpy(flags.nonzero()[0])
        return self.all() if size == self.size else self._at(positions) if size else self.nobody()

    def all(self) -> "Indexed":
        return self if self._positions is None else Indexed(self.state, self.agents)

    def distinct(self, keys: Int[Tensor, " row"], count: int) -> Collection[int] | None:
        if self.size <= _FEW:
            return set(keys.tolist())
        # On a GPU, counting would wait twice more, and its threads would queue for the few sums.
        marks = keys.bincount() if keys.is_cpu else keys.new_zeros(count).index_fill_(0, keys, 1).cpu()
        present = marks.numpy().nonzero()[0]
        return present.tolist() if len(present) <= _FEW else None

    def count(self, holds: Bool[Tensor, " row"]) -> Int[Tensor, ""] | int:
        return int(np.count_nonzero(holds.numpy())) if holds.is_cpu else holds.count_nonzero()

    def occupied(self, holds: Bool[Tensor, "row item"]) -> Int[Tensor, " kept"] | None:
        if holds.numel() < 8 * MANY:
            return None
        kept = holds.view(torch.uint8).amax(dim=0).nonzero().view(-1)
        return None if len(kept) == holds.shape[1] else kept if len(kept) else kept.new_zeros(1)

    @property
    def are_all(self) -> bool:
        return self._positions is None

    def nobody(self) -> "Indexed":
        if self._nobody is None:
            none = _no_agents(self.agents.device)
            self._nobody = Indexed(self.state, none, none)
        return self._nobody

    def leave_all(self, data: Int[Tensor, " agent"], highest: int) -> bool:
        return self._whole or (data.is_cpu and int(data.min()) == highest)

    def replace(self, data: Int[Tensor, "agent column"], old: int, new: Int[Tensor, " row"]) -> None:
        if self.size < MANY:
            super().replace(data, old, new)
            return
        looked_at = data if 8 * self.size > self.state.count else self.read(data)
        for column in (looked_at == old).view(torch.uint8).amax(dim=0).nonzero().view(-1).tolist():
            held = self.read(data[:, column])
            self.write(data[:, column], new.where(held == old, held))

    def _at(self, positions: Int[Tensor, " row"]) -> "Indexed":
        if self._whole:
            return Indexed(self.state, positions, positions)
        return Indexed(self.state, self.agents.index_select(0, positions), positions)

    def split(self, keys: Int[Tensor, " row"], count: int) -> Iterator[tuple[int, "Indexed"]]:
        present = self.distinct(keys, count) or keys.unique().tolist()
        for key in sorted(present):
            if key:
                yield key, self.all() if len(present) == 1 else self.where(keys == key)

    def pick(self, values: Tensor) -> Tensor:
        return values if self._positions is None else selected(values, self._positions)

    def place(self, into: Tensor, values: Tensor) -> Tensor:
        return values if self._positions is None else into.index_copy(0, self._positions, values)

    def most(self, counts: Int[Tensor, " row"], limit: int, least: int = 1) -> int:
        most = int(counts if self.size == 1 else counts.max()) if self.size else 0
        return min(max(most, least), limit)

    def pieces(self, width: int) -> Iterator["Indexed"]:
        step = max((_PIECE if self.agents.is_cpu else _GPU_PIECE) // max(width, 1), 1)
        if step >= self.size:
            yield self.all()
        else:
            yield from map(self._at, torch.arange(self.size, device=self.agents.device).split(step))

    def on_host(self) -> "Indexed":
        return self.all()

    def read(self, data: Tensor) -> Tensor:
        if data.ndim == 1:
            return data.clone() if self._whole else data.index_select(0, self.agents)
        if not self._whole:
            return selected(data, self.agents)
        return copied(data)

    def write(self, data: Tensor, values: Tensor | Scalar) -> None:
        if not isinstance(values, Tensor):
            data.fill_(values) if self._whole else data.index_fill_(0, self.agents, values)
        elif self._whole:
            data.copy_(values)
        else:
            scatter(data, self.agents, values)

    def read_at(self, data: Tensor, index: Int[Tensor, "#row *entry"]) -> Tensor:
        # Autograd would save the index, which its owner may change.
        if not data.requires_grad:
            if index.ndim == 1 and self.size < MANY:
                return data[self.agents, index]
            if self._whole and data.ndim == index.ndim == 2 and index.shape[0] == self.size:
                return data.T.gather(0, index.T).T if lies_by_column(index) else data.gather(1, index)
        entries, flat = flattened(data, self.agents, index)
        if flat.ndim == 1:
            return entries.index_select(0, flat)
        if data.ndim == 2 and lies_by_column(flat):
            return entries.index_select(0, flat.T.view(-1)).view(flat.shape[::-1]).T
        return entries.index_select(0, flat.reshape(-1)).view(*flat.shape, *data.shape[2:])

    def write_at(self, data: Tensor, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar) -> None:
        plain = isinstance(values, Tensor) and not tracked(data, values)
        if plain and index.ndim == 1 and self.size < MANY:
            data[self.agents, index] = values
        elif not (
            isinstance(values, Tensor) and data.ndim == index.ndim == 2 and values.shape == index.shape
        ):
            scatter(*flattened(data, self.agents, index), values)
        elif plain and self._whole and index.shape[0] == self.size:
            data.scatter_(1, index, values)
        else:
            entries, flat = flattened(data, self.agents, index)
            scatter(entries, *((flat.T, values.T) if lies_by_column(flat) else (flat, values)))


class Masked(Rows):
    """Rows that span the batch. Agents outside the mask compute too, but nothing of theirs is written."""

    __slots__ = ("mask",)

    def __init__(
        self, state: "State", agents: Int[Tensor, " row"], mask: Bool[Tensor, " row"] | None = None
    ) -> None:
        super().__init__(state, agents)
        self.mask = torch.ones_like(agents, dtype=torch.bool) if mask is None else mask

    def __bool__(self) -> bool:
        return True

    def where(self, holds: Bool[Tensor, " row"]) -> "Masked":
        return self._under(self.mask & holds)

    def all(self) -> "Masked":
        return self

    def _under(self, mask: Bool[Tensor, " row"]) -> "Masked":
        return Masked(self.state, self.agents, mask)

    def split(self, keys: Int[Tensor, " row"], count: int) -> Iterator[tuple[int, "Masked"]]:
        masks = (keys == torch.arange(1, count, device=keys.device)[:, None]) & self.mask
        return enumerate([self._under(mask) for mask in masks.unbind()], 1)

    def pick(self, values: Tensor) -> Tensor:
        return values

    def place(self, into: Tensor, values: Tensor) -> Tensor:
        return self._blend(values, into)

    def most(self, counts: Int[Tensor, " row"], limit: int, least: int = 1) -> int:
        return limit

    def pieces(self, width: int) -> Iterator["Masked"]:
        yield self

    def on_host(self) -> Indexed:
        return Indexed(self.state, self.agents).where(self.mask)

    def read(self, data: Tensor) -> Tensor:
        return copied(data)

    def write(self, data: Tensor, values: Tensor | Scalar) -> None:
        if isinstance(values, Tensor):
            data.copy_(self._blend(values, data))
        else:
            data.masked_fill_(self._mask_for(data), values)

    def read_at(self, data: Tensor, index: Int[Tensor, "#row *entry"]) -> Tensor:
        return data[self._entries(data, index)]

    def _entries(self, data: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        # Autograd would save the index, which its owner may change.
        return self.agents.view(-1, *[1] * (index.ndim - 1)), index.clone() if data.requires_grad else index

    def write_at(self, data: Tensor, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar) -> None:
        values = self._blend(values, self.read_at(data, index))
        data.index_put_(self._entries(values, index), values)

    def _blend(self, values: Tensor | Scalar, held: Tensor) -> Tensor:
        return torch.where(self._mask_for(held), values, held)

    def _mask_for(self, data: Tensor) -> Bool[Tensor, "row ..."]:
        return self.mask if data.ndim == 1 else self.mask.view(-1, *[1] * (data.ndim - 1))


@functools.cache
def _no_agents(device: torch.device) -> Int[Tensor, " 0"]:
    with torch.inference_mode(False):
        return torch.zeros(0, dtype=torch.int64, device=device)
