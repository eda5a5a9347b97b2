"""The agents that an update applies to.

Modules are written once against `Rows`. `Indexed` rows hold only the agents concerned, which is
the least work on a CPU. `Masked` rows always span the batch, so no shape depends on the data and
nothing is read back from the device.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from jaxtyping import Bool, Int
from torch import Tensor

if TYPE_CHECKING:
    from neuroactr.engine.state import State

# Wide work is cut into pieces of about this many elements, which bounds memory and suits the cache.
_PIECE = 1 << 19


class Rows(ABC):
    """Some agents of a `State`. A tensor that belongs to these rows has `size` along its first axis.

    `where` and `split` give rows *within* these. Their `pick` narrows a tensor of the enclosing
    rows, and their `place` goes the other way.
    """

    __slots__ = ("agents", "size", "state")
    mask: Bool[Tensor, " row"] | None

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
    def most(self, counts: Int[Tensor, " row"], limit: int) -> int:
        """Return a width from 1 to `limit` that is at least as large as each of `counts`."""

    @abstractmethod
    def pieces(self, width: int) -> Iterator["Rows"]:
        """Yield these rows in parts that are small enough for work of `width` elements an agent."""

    @abstractmethod
    def on_host(self) -> "Indexed":
        """Return just these agents, for work that Python must do. This may wait for the device."""

    def full(self, value: float, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        """Return a tensor of `value` that belongs to these rows."""
        return torch.full((self.size, *shape), value, dtype=dtype, device=self.agents.device)


class Indexed(Rows):
    """Rows that list their agents."""

    __slots__ = ("_positions",)
    mask = None

    def __init__(
        self, state: "State", agents: Int[Tensor, " row"], positions: Int[Tensor, " row"] | None = None
    ) -> None:
        super().__init__(state, agents)
        self._positions = positions  # within the enclosing rows; None if these are all of them

    def __bool__(self) -> bool:
        return self.size > 0

    def where(self, holds: Bool[Tensor, " row"]) -> "Indexed":
        return self._at(holds.nonzero().view(-1))

    def _at(self, positions: Int[Tensor, " row"]) -> "Indexed":
        size = positions.shape[0]
        if size == self.size:
            return Indexed(self.state, self.agents)
        if size == 0 or self.size == self.state.count:
            return Indexed(self.state, positions, positions)
        return Indexed(self.state, self.agents.index_select(0, positions), positions)

    def split(self, keys: Int[Tensor, " row"], count: int) -> Iterator[tuple[int, "Indexed"]]:
        for key, size in enumerate(keys.bincount().tolist()):
            if key and size:
                yield key, self.on_host() if size == self.size else self.where(keys == key)

    def pick(self, values: Tensor) -> Tensor:
        return values if self._positions is None else values.index_select(0, self._positions)

    def place(self, into: Tensor, values: Tensor) -> Tensor:
        return values if self._positions is None else into.index_copy(0, self._positions, values)

    def most(self, counts: Int[Tensor, " row"], limit: int) -> int:
        return min(max(int(counts.max()), 1), limit) if self.size else 1

    def pieces(self, width: int) -> Iterator["Indexed"]:
        step = max(_PIECE // max(width, 1), 1)
        if step >= self.size:
            yield self.on_host()
        else:
            yield from map(self._at, torch.arange(self.size, device=self.agents.device).split(step))

    def on_host(self) -> "Indexed":
        return Indexed(self.state, self.agents)


class Masked(Rows):
    """Rows that span the batch. Agents outside the mask compute too, but nothing of theirs is written."""

    __slots__ = ("mask",)
    mask: Bool[Tensor, " row"]

    def __init__(
        self, state: "State", agents: Int[Tensor, " row"], mask: Bool[Tensor, " row"] | None = None
    ) -> None:
        super().__init__(state, agents)
        self.mask = torch.ones_like(agents, dtype=torch.bool) if mask is None else mask

    def __bool__(self) -> bool:
        return True

    def where(self, holds: Bool[Tensor, " row"]) -> "Masked":
        return Masked(self.state, self.agents, self.mask & holds)

    def split(self, keys: Int[Tensor, " row"], count: int) -> Iterator[tuple[int, "Masked"]]:
        return ((key, self.where(keys == key)) for key in range(1, count))

    def pick(self, values: Tensor) -> Tensor:
        return values

    def place(self, into: Tensor, values: Tensor) -> Tensor:
        return torch.where(self.mask.view(-1, *[1] * (into.dim() - 1)), values, into)

    def most(self, counts: Int[Tensor, " row"], limit: int) -> int:
        return limit

    def pieces(self, width: int) -> Iterator["Masked"]:
        yield self

    def on_host(self) -> Indexed:
        return Indexed(self.state, self.agents).where(self.mask)
