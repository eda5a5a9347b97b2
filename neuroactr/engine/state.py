"""Everything that changes during a run: a list of tensors, each with the agent axis first."""

import math

import psutil
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.io.errors import NeuroactrError

Scalar = bool | int | float

_LARGE = 1 << 27  # bytes


class State:
    """The tensors of a batch of agents. Each `Field` of an engine names one of them."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self.tensors = tensors
        self.count = tensors[0].shape[0]

    def select(self, agents: Int[Tensor, " agent"]) -> "State":
        """Return a copy that holds these agents, in this order and as often as they are listed."""
        return State([tensor.index_select(0, agents) for tensor in self.tensors])

    def detach(self) -> "State":
        """Return a copy through which no gradient flows back."""
        return State([tensor.detach().clone() for tensor in self.tensors])


class Field:
    """One tensor of the state. `field[rows]` reads some agents' values, and assignment writes them.

    Reading always copies. Writing is in place unless a gradient flows through the values.
    """

    def __init__(self, position: int, blank: Scalar, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        self.position, self.blank, self.shape, self.dtype = position, blank, shape, dtype

    def of(self, state: State) -> Tensor:
        """Return the whole tensor, uncopied."""
        return state.tensors[self.position]

    def __getitem__(self, rows: Rows) -> Tensor:
        return rows.state.tensors[self.position].index_select(0, rows.agents)

    def __setitem__(self, rows: Rows, values: Tensor | Scalar) -> None:
        _write(self._writable(rows.state, values), rows.agents, values, rows)

    def columns(self, rows: Rows, part: int | slice) -> Tensor:
        """Read the same part of the second axis for every agent."""
        return rows.state.tensors[self.position][:, part].index_select(0, rows.agents)

    def set_columns(self, rows: Rows, part: int | slice, values: Tensor | Scalar) -> None:
        """Write the same part of the second axis for every agent."""
        _write(self._writable(rows.state, values)[:, part], rows.agents, values, rows)

    def at(self, rows: Rows, index: Int[Tensor, "#row *entry"]) -> Tensor:
        """Read each agent's own entries of the second axis."""
        data = rows.state.tensors[self.position]
        flat = _flat_index(data, rows, index)
        if flat.dim() == 1:
            return data.flatten(0, 1).index_select(0, flat)
        return data.flatten(0, 1).index_select(0, flat.view(-1)).view(*flat.shape, *data.shape[2:])

    def put(self, rows: Rows, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar) -> None:
        """Write each agent's own entries of the second axis."""
        data = self._writable(rows.state, values)
        _write(data.flatten(0, 1), _flat_index(data, rows, index), values, rows)

    def width(self, state: State, axis: int = 1) -> int:
        """Return the present length of an axis."""
        return state.tensors[self.position].shape[axis]

    def reserve(self, state: State, width: int, axis: int = 1) -> None:
        """Grow an axis to hold at least `width` entries. Only the host may call this."""
        data = self.of(state)
        if (old := data.shape[axis]) < width:
            shape = list(data.shape)
            shape[axis] = max(width, 2 * old if data.nbytes < _LARGE else old + old // 2)
            _check_room(math.prod(shape) * data.itemsize, state.count, data.device)
            grown = state.tensors[self.position] = data.new_empty(shape)
            grown.narrow(axis, 0, old).copy_(data)
            grown.narrow(axis, old, shape[axis] - old).fill_(self.blank)

    def _writable(self, state: State, values: Tensor | Scalar) -> Tensor:
        data = state.tensors[self.position]
        if data.requires_grad or (isinstance(values, Tensor) and values.requires_grad):
            data = state.tensors[self.position] = data.clone()
        return data


def _flat_index(data: Tensor, rows: Rows, index: Tensor) -> Tensor:
    agents = rows.agents if index.dim() == 1 else rows.agents.view(-1, *[1] * (index.dim() - 1))
    return torch.add(index, agents, alpha=data.shape[1]).contiguous()


def _write(data: Tensor, index: Tensor, values: Tensor | Scalar, rows: Rows) -> None:
    """Set `data[index] = values` for the agents in `rows`, by the fastest call for each shape."""
    if isinstance(values, Tensor) and values.dtype != data.dtype and data.is_floating_point():
        values = values.to(data.dtype)  # as from a user's network, or under another default dtype
    plain = rows.mask is None and data.dim() == index.dim() == 1
    if plain and (not isinstance(values, Tensor) or values.shape == index.shape):
        data.scatter_(0, index, values)
        return
    shape, index = (*index.shape, *data.shape[1:]), index.view(-1)
    if rows.mask is not None:
        held = data.index_select(0, index).view(shape)
        values = torch.where(rows.mask.view(-1, *[1] * (len(shape) - 1)), values, held)
    if not isinstance(values, Tensor):
        data.index_fill_(0, index, values)
    elif data.dim() == 1:
        data.scatter_(0, index, values.expand(shape).reshape(-1))
    else:
        data.index_copy_(0, index, values.expand(shape).reshape(index.shape[0], *data.shape[1:]))


def _check_room(needed: int, agents: int, device: torch.device) -> None:
    # Linux grants memory that it does not have and then kills the process, so ask first.
    if device.type == "cpu" and needed > _LARGE and needed > (free := psutil.virtual_memory().available):
        raise NeuroactrError(
            f"{agents:,} agents need another {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "are free. Run fewer agents at a time."
        )


class Schema:
    """The fields that an engine has declared."""

    def __init__(self) -> None:
        self._fields: list[Field] = []
        self._resettable: list[Field] = []

    def field(self, blank: Scalar, *shape: int, dtype: torch.dtype | None = None) -> Field:
        """Declare a tensor of `shape` per agent that starts as `blank`, whose type gives the dtype."""
        self._resettable.append(self.lasting_field(blank, *shape, dtype=dtype))
        return self._resettable[-1]

    def lasting_field(self, blank: Scalar, *shape: int, dtype: torch.dtype | None = None) -> Field:
        """Declare a field that keeps its values when the model is reset."""
        default = {bool: torch.bool, int: torch.int64, float: torch.float32}[type(blank)]
        self._fields.append(Field(len(self._fields), blank, shape, dtype or default))
        return self._fields[-1]

    def reset(self, rows: Rows) -> None:
        """Blank all but the lasting fields of these agents."""
        for field in self._resettable:
            field[rows] = field.blank

    def new_state(self, count: int, device: torch.device) -> State:
        """Return a blank state for `count` agents."""
        each = sum(math.prod(field.shape) * field.dtype.itemsize for field in self._fields)
        _check_room(each * count, count, device)
        return State(
            [torch.full((count, *f.shape), f.blank, dtype=f.dtype, device=device) for f in self._fields]
        )
