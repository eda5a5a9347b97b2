"""Questions about each row of a table of truth values.

Torch takes a short row at a time, which is slow. Where a table lies by column, it takes many rows
at once if they are small integers.
"""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.indexing import MANY, lies_by_column
from neuroactr.engine.rows import Rows

Table = Bool[Tensor, "row item"]

_SHORT = 16  # values, which it is quicker to compare one by one than to sort


def _narrowest(holds: Table) -> torch.dtype | None:
    """Return a small type that can count the items, if counting in it is quicker."""
    rows, width = holds.shape
    if rows < MANY or not 0 < width < 1 << 15 or not (holds.is_cpu and lies_by_column(holds)):
        return None
    return torch.uint8 if width < 1 << 8 else torch.int16


def some(holds: Table) -> Bool[Tensor, " row"]:
    """Tell which rows have a true item."""
    return holds.view(torch.uint8).amax(dim=1).bool() if _narrowest(holds) else holds.any(dim=1)


def first(holds: Table) -> tuple[Bool[Tensor, " row"], Int[Tensor, " row"]]:
    """Tell which rows have a true item, and return the position of the first, or else 0."""
    if not (dtype := _narrowest(holds)):
        return holds.max(dim=1)
    width = holds.shape[1]
    highest = (holds.view(torch.uint8) * torch.arange(width, 0, -1, dtype=dtype, device=holds.device)).amax(
        dim=1
    )
    found = highest.bool()
    return found, highest.neg_().add_(width).mul_(found).long()


def count(holds: Table) -> Int[Tensor, " row"]:
    """Return the number of true items in each row, perhaps in a small type."""
    return (
        holds.view(torch.uint8).sum(dim=1, dtype=dtype) if (dtype := _narrowest(holds)) else holds.sum(dim=1)
    )


def among(values: Int[Tensor, "row item"], others: Int[Tensor, "row other"]) -> Table:
    """Tell which `values` are in the same row of `others`."""
    if others.shape[1] <= _SHORT:
        return (values[:, :, None] == others[:, None, :]).any(dim=2)
    ordered = others.sort(dim=1).values.contiguous()
    places = torch.searchsorted(ordered, values.contiguous()).clamp(max=ordered.shape[1] - 1)
    return ordered.gather(1, places) == values


def compact(rows: Rows, holds: Table) -> tuple[Int[Tensor, "row few"], Bool[Tensor, "row few"]]:
    """Return the positions where `holds` is true, moved to the front, and which entries are not padding."""
    counts = count(holds)
    if (width := rows.most(counts, holds.shape[1])) == 1:
        found, position = first(holds)
        return position.unsqueeze(1), found.unsqueeze(1)
    steps = torch.arange(holds.shape[1], device=holds.device)
    positions = rows.full(0, width + 1).scatter_(1, holds.cumsum(dim=1).mul_(holds), steps.expand_as(holds))
    return positions[:, 1:].contiguous(), steps[:width] < counts.unsqueeze(1)
