"""Reading and writing parts of a tensor, by the quickest call for each shape and layout.

A table *lies by column* if neighbouring agents are neighbours in memory. Work on many agents then runs
along them, and not along a row of a few items, so results are laid out as their inputs are.
"""

import torch
from jaxtyping import Int, Shaped
from torch import Tensor

Scalar = bool | int | float

MANY = 512  # agents, for whom an element saved matters more than a call


def lies_by_column(data: Tensor) -> bool:
    """Tell whether a tensor has two axes, and its agents are next to each other in memory."""
    return data.ndim == 2 and (strides := data.stride())[0] < strides[1]


def copied(data: Tensor) -> Tensor:
    """Return a copy, which lies by column if `data` does."""
    return data.clone(
        memory_format=torch.preserve_format if lies_by_column(data) else torch.contiguous_format
    )


def selected(data: Tensor, rows: Int[Tensor, " row"]) -> Tensor:
    """Return a copy of some rows, which lies by column if `data` does."""
    if lies_by_column(data) and not data.requires_grad:
        return data.T.gather(1, rows.expand(data.shape[1], -1)).T
    return data.index_select(0, rows)


def looked_up(table: Shaped[Tensor, " key"], keys: Int[Tensor, "row *item"]) -> Shaped[Tensor, "row *item"]:
    """Return `table[keys]`, which lies by column if the keys do."""
    if keys.ndim == 1:
        return table.index_select(0, keys)
    if lies_by_column(keys):
        return table.expand(keys.shape[1], -1).gather(1, keys.T).T
    return table.expand(keys.shape[0], -1).gather(1, keys)


def flattened(
    data: Tensor, agents: Int[Tensor, " row"], index: Int[Tensor, "#row *entry"]
) -> tuple[Tensor, Int[Tensor, "row *entry"]]:
    """Return `data` with its first two axes as one, and the index along that, laid out as `index` is."""
    if index.ndim > 1:
        agents = agents.view(-1, *[1] * (index.ndim - 1))
    if not lies_by_column(data):
        return data.flatten(0, 1), index.add(agents, alpha=data.shape[1])
    if index.ndim == 2 and not index.stride(0):  # all agents have the same entries
        return data.T.view(-1), agents.T.add(index.T, alpha=data.shape[0]).T
    return data.T.view(-1), agents.add(index, alpha=data.shape[0])


def tracked(data: Tensor, values: Tensor | Scalar) -> bool:
    """Tell whether a gradient flows through a write. That of `scatter_` would keep all of `data`."""
    return data.requires_grad or (isinstance(values, Tensor) and values.requires_grad)


def scatter(data: Tensor, index: Tensor, values: Tensor | Scalar) -> None:
    """Set `data[index] = values`, by the fastest call for each shape."""
    if not isinstance(values, Tensor):
        data.index_fill_(0, index if index.ndim == 1 else index.reshape(-1), values)
        return
    quick = not (data.requires_grad or values.requires_grad)
    if quick and data.ndim == index.ndim == values.ndim == 1 and values.numel() == index.numel():
        data.scatter_(0, index, values)
        return
    shape, index = (*index.shape, *data.shape[1:]), index.reshape(-1)
    values = values if values.shape == shape else values.expand(shape)
    if quick and data.ndim == 1:
        data.scatter_(0, index, values.reshape(-1))
    elif quick and shape[0] >= MANY and lies_by_column(data):
        data.T.scatter_(1, index.expand(shape[::-1]), values.T)
    else:
        data.index_copy_(0, index, values if values.ndim == data.ndim else values.flatten(0, -data.ndim))
