"""Everything that changes during a run: a list of tensors, each with the agent axis first."""

import math
from collections.abc import Iterable, Sequence

import psutil
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.indexing import Scalar, lies_by_column
from neuroactr.engine.rows import Rows
from neuroactr.io.errors import NeuroactrError

_LARGE = 1 << 27  # bytes


class NoRoomError(NeuroactrError):
    """The agents do not fit in memory."""


class State:
    """The tensors of a batch of agents. Each `Field` of an engine names one of them."""

    def __init__(self, tensors: list[Tensor], idle: Iterable["Field"] = ()) -> None:
        self.tensors = tensors
        self.count, self.device = tensors[0].shape[0], tensors[0].device
        self.idle = set(idle)  # timers that the host knows no agent to have pending

    def select(self, agents: Int[Tensor, " agent"]) -> "State":
        """Return a copy that holds these agents, in this order and as often as they are listed."""
        return State([_selected(tensor, agents) for tensor in self.tensors], self.idle)

    def detach(self) -> "State":
        """Return a copy through which no gradient flows back."""
        return State([tensor.detach().clone() for tensor in self.tensors], self.idle)

    def make_room(self, fields: Iterable["Field"], used: Int[Tensor, " agent"], more: int) -> None:
        """Grow these fields, so that each agent has `more` entries beyond those it has `used`."""
        width = int(used.max()) + more
        for field in fields:
            field.reserve(self, width)


def _selected(data: Tensor, agents: Int[Tensor, " agent"]) -> Tensor:
    return data.T.index_select(1, agents).T if lies_by_column(data) else data.index_select(0, agents)


def _part(data: Tensor, part: int | slice) -> Tensor:
    return data.select(1, part) if isinstance(part, int) else data[:, part]


class Field:
    """One tensor of the state. `field[rows]` reads some agents' values, and assignment writes them.

    Reading always copies. Writing is in place unless a gradient flows through the values.
    """

    def __init__(self, position: int, blank: Scalar, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        self.position, self.blank, self.shape, self.dtype = position, blank, shape, dtype
        self._exact = not dtype.is_floating_point  # so that no gradient can flow through it

    def empty(self, shape: Sequence[int], device: torch.device) -> Tensor:
        """Return an unfilled tensor for this field."""
        return torch.empty(shape, dtype=self.dtype, device=device)

    def of(self, state: State) -> Tensor:
        """Return the whole tensor, uncopied."""
        return state.tensors[self.position]

    def __getitem__(self, rows: Rows) -> Tensor:
        return rows.read(rows.state.tensors[self.position])

    def __setitem__(self, rows: Rows, values: Tensor | Scalar) -> None:
        rows.write(*self._writable(rows.state, values))

    def columns(self, rows: Rows, part: int | slice) -> Tensor:
        """Read the same part of the second axis for every agent."""
        return rows.read(_part(rows.state.tensors[self.position], part))

    def set_columns(self, rows: Rows, part: int | slice, values: Tensor | Scalar) -> None:
        """Write the same part of the second axis for every agent."""
        data, values = self._writable(rows.state, values)
        rows.write(_part(data, part), values)

    def at(self, rows: Rows, index: Int[Tensor, "#row *entry"], part: int | slice | None = None) -> Tensor:
        """Read each agent's own entries of the second axis, or one `part` of each."""
        data = rows.state.tensors[self.position]
        return rows.read_at(data if part is None else data[:, :, part], index)

    def put(
        self, rows: Rows, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar, part: int | None = None
    ) -> None:
        """Write each agent's own entries of the second axis, or one `part` of each."""
        data, values = self._writable(rows.state, values)
        rows.write_at(data if part is None else data.select(2, part), index, values)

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
            grown = state.tensors[self.position] = self.empty(shape, data.device)
            grown.narrow(axis, 0, old).copy_(data)
            grown.narrow(axis, old, shape[axis] - old).fill_(self.blank)

    def _writable(self, state: State, values: Tensor | Scalar) -> tuple[Tensor, Tensor | Scalar]:
        data = state.tensors[self.position]
        if self._exact:
            return data, values
        tracked = data.requires_grad
        if isinstance(values, Tensor):
            tracked = tracked or values.requires_grad
            if values.dtype != self.dtype:
                values = values.to(self.dtype)  # as from a user's network, or under another default dtype
        if tracked:
            data = state.tensors[self.position] = data.clone()
        return data, values


class ByColumn(Field):
    """A field of two axes, of which a column lies together in memory, rather than an agent's row.

    That suits a table in which many agents use the same column at the same time.
    """

    def empty(self, shape: Sequence[int], device: torch.device) -> Tensor:
        return super().empty(shape[::-1], device).T


def _check_room(needed: int, agents: int, device: torch.device) -> None:
    # Linux grants memory that it does not have and then kills the process, so ask first.
    if device.type == "cpu" and needed > _LARGE and needed > (free := psutil.virtual_memory().available):
        raise NoRoomError(
            f"{agents:,} agents need another {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "are free. Run fewer agents at a time."
        )


class Schema:
    """The fields that an engine has declared."""

    def __init__(self) -> None:
        self._fields: list[Field] = []
        self._resettable: list[Field] = []

    def field(
        self, blank: Scalar, *shape: int, dtype: torch.dtype | None = None, kind: type[Field] = Field
    ) -> Field:
        """Declare a tensor of `shape` per agent that starts as `blank`, whose type gives the dtype."""
        self._resettable.append(self.lasting_field(blank, *shape, dtype=dtype, kind=kind))
        return self._resettable[-1]

    def lasting_field(
        self, blank: Scalar, *shape: int, dtype: torch.dtype | None = None, kind: type[Field] = Field
    ) -> Field:
        """Declare a field that keeps its values when the model is reset."""
        default = {bool: torch.bool, int: torch.int64, float: torch.float32}[type(blank)]
        self._fields.append(kind(len(self._fields), blank, shape, dtype or default))
        return self._fields[-1]

    def reset(self, rows: Rows) -> None:
        """Blank all but the lasting fields of these agents."""
        for field in self._resettable:
            field[rows] = field.blank

    def clear(self, rows: Rows) -> None:
        """Blank every field of these agents, the lasting ones too."""
        for field in self._fields:
            field[rows] = field.blank

    def new_state(self, count: int, device: torch.device) -> State:
        """Return a blank state for `count` agents."""
        each = sum(math.prod(field.shape) * field.dtype.itemsize for field in self._fields)
        _check_room(each * count, count, device)
        return State(
            [field.empty((count, *field.shape), device).fill_(field.blank) for field in self._fields]
        )
