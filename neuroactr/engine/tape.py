"""Notes the tensor calls of a masked step, and works out which rows each call is made for."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Int
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from neuroactr.engine.indexing import Scalar
from neuroactr.engine.rows import Indexed, Masked
from neuroactr.engine.state import State

aten = torch.ops.aten

_WIDEST = 1 << 26  # elements. Wider work keeps a GPU busy as it is, and must be done in pieces.
_ARRIVALS = {aten.lift_fresh, aten.to, aten._to_copy}
_READING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class NeedsHostError(Exception):
    """The step cannot be replayed."""


@dataclass(eq=False, slots=True)
class Store:
    """The memory behind some tensors. It is a result of the step, unless it has a `lasting` tensor."""

    lasting: Tensor | None = None
    writes: list[int] = field(default_factory=list)  # positions on the tape
    reads: list[int] = field(default_factory=list)


class View(NamedTuple):
    """A tensor, as a way of reading a store."""

    store: Store
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype


@dataclass(eq=False, slots=True)
class Branch:
    """The rows that one `where` gave. `path` leads from the outermost branch to this one."""

    mask: View
    position: int  # on the tape, by which its mask is known
    path: tuple["Branch", ...] = ()


@dataclass(eq=False, slots=True)
class Call:
    """An operator, with a `View` for each tensor. No agent needs it but those at the end of `path`."""

    operator: Callable[..., Any]
    arguments: list[Any]
    keywords: dict[str, Any]
    inputs: list[View]
    results: list[View | None]  # None for one that is no new tensor
    changes: list[Store]
    path: tuple[Branch, ...] | None = None


class Tape(TorchDispatchMode):
    """Makes and notes each call, but for those that would change a lasting tensor, which it only notes."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.path: tuple[Branch, ...] | None = None  # of the rows that are being written
        self._device = device
        self._stores = WeakIdKeyDictionary()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else the first call imports it, which takes seconds

    def view(self, tensor: Tensor, *, result: bool = False) -> View:
        memory = tensor.untyped_storage()
        if (store := self._stores.get(memory)) is None:
            store = self._stores[memory] = Store(None if result else tensor)
        return View(store, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()), tensor.dtype)

    def _viewed(self, value: Any, inputs: list[View]) -> Any:
        if isinstance(value, Tensor):
            inputs.append(self.view(value))
            return inputs[-1]
        return [self._viewed(each, inputs) for each in value] if isinstance(value, list | tuple) else value

    def __torch_dispatch__(
        self, operator: OpOverload, types: Any, arguments: tuple[Any, ...] = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        if operator.overloadpacket in _ARRIVALS and (
            operator is aten.lift_fresh.default or arguments[0].device != self._device
        ):
            # Data from Python is kept as a constant. The step gets a copy, which it may change.
            if (constant := operator(*arguments, **keywords)).device != self._device:
                return constant
            operator, arguments, keywords = aten.clone.default, (constant,), {}
        inputs: list[View] = []
        given = self._viewed(arguments, inputs)
        named = {name: self._viewed(value, inputs) for name, value in keywords.items()}
        targets = [keywords[k] if isinstance(k, str) else arguments[k] for k in _targets(operator)]
        changes = [self.view(target).store for target in targets]
        if _reads_back(operator, inputs):
            raise NeedsHostError(f"it calls {operator}, whose result the host must wait for")
        result = (
            targets[0] if changes and changes[0].lasting is not None else operator(*arguments, **keywords)
        )
        results = self._results(operator, result, inputs)
        if changes or any(results):
            self._add(Call(operator, given, named, inputs, results, changes, self.path if changes else None))
        return result

    def _results(self, operator: OpOverload, result: Any, inputs: list[View]) -> list[View | None]:
        views: list[View | None] = []
        for tensor in result if isinstance(result, list | tuple) else [result]:
            if not isinstance(tensor, Tensor) or (tensor.device != self._device and tensor.dim()):
                raise NeedsHostError(f"it calls {operator}, whose result is on the host")
            new = tensor.untyped_storage() not in self._stores
            views.append(self.view(tensor, result=True) if new else None)
        return views

    def _add(self, call: Call) -> None:
        for view in call.inputs:
            view.store.reads.append(len(self.calls))
        for store in (*call.changes, *(view.store for view in call.results if view)):
            store.writes.append(len(self.calls))
        self.calls.append(call)


@functools.cache
def _targets(operator: OpOverload) -> list[int | str]:
    """Return the positions or names of the arguments that an operator changes."""
    return [
        argument.name if argument.kwarg_only else position
        for position, argument in enumerate(operator._schema.arguments)
        if argument.alias_info and argument.alias_info.is_write
    ]


def _reads_back(operator: OpOverload, inputs: list[View]) -> bool:
    if operator is aten.index.Tensor:
        return any(index.dtype == torch.bool for index in inputs[1:])
    return _is_tagged(operator)


@functools.cache
def _is_tagged(operator: OpOverload) -> bool:
    return bool(_READING.intersection(operator.tags))


class Taped(Masked):
    """Masked rows that tell the tape whose values they write."""

    __slots__ = ("_path", "_tape")

    def __init__(
        self,
        state: State,
        agents: Int[Tensor, " row"],
        mask: Bool[Tensor, " row"],
        tape: Tape,
        path: tuple[Branch, ...] = (),
    ) -> None:
        super().__init__(state, agents, mask)
        self._tape, self._path = tape, path

    def _under(self, mask: Bool[Tensor, " row"]) -> "Taped":
        branch = Branch(self._tape.view(mask), len(self._tape.calls))
        branch.path = (*self._path, branch)
        return Taped(self.state, self.agents, mask, self._tape, branch.path)

    def place(self, into: Tensor, values: Tensor) -> Tensor:
        self.write(result := into.clone(), values)  # so that `values` is not read if these rows are skipped
        return result

    def pieces(self, width: int) -> Iterator["Taped"]:
        if width * self.size > _WIDEST:
            raise NeedsHostError("it is too wide to do for all agents at once")
        yield self

    def on_host(self) -> Indexed:
        raise NeedsHostError("it calls on Python, as a trace, a Python function and :epl do")

    def write(self, data: Tensor, values: Tensor | Scalar) -> None:
        self._tape.path = self._path
        if isinstance(values, Tensor) and values.dtype == data.dtype:
            torch.where(self._mask_for(data), values, data, out=data)  # one kernel, not two
        else:
            super().write(data, values)
        self._tape.path = None

    def write_at(self, data: Tensor, index: Int[Tensor, "#row *entry"], values: Tensor | Scalar) -> None:
        self._tape.path = self._path
        super().write_at(data, index, values)
        self._tape.path = None


def record(everyone: Masked, step: Callable[[Masked], None]) -> list[Call]:
    """Return the calls of a step that have any effect, each with its path. The state stays as it is."""
    tape, tensors = Tape(everyone.agents.device), list(everyone.state.tensors)
    with torch.no_grad(), tape:
        step(Taped(everyone.state, everyone.agents, everyone.mask, tape))
    if any(now is not before for now, before in zip(everyone.state.tensors, tensors, strict=True)):
        raise NeedsHostError("it grows the state")
    return _narrowed(tape.calls)


def _narrowed(calls: list[Call]) -> list[Call]:
    """Give each call the narrowest branch that holds all who read its results, and drop it if none does."""
    needed: dict[Store, tuple[Branch, ...]] = {}

    def need(store: Store, path: tuple[Branch, ...]) -> None:
        needed[store] = _shared(needed.get(store, path), path)

    kept = []
    for position in reversed(range(len(calls))):
        call = calls[position]
        stores = [*call.changes, *(view.store for view in call.results if view)]
        paths = [
            () if s.lasting is not None else needed[s] for s in stores if s.lasting is not None or s in needed
        ]
        if not paths:
            continue
        if call.path is None:
            call.path = tuple(b for b in functools.reduce(_shared, paths) if b.position <= position)
        for view in call.inputs:
            need(view.store, call.path)
        for branch in call.path:
            need(branch.mask.store, branch.path[:-1])
        kept.append(call)
    return kept[::-1]


def _shared(first: tuple[Branch, ...], second: tuple[Branch, ...]) -> tuple[Branch, ...]:
    """Return the start that two paths have in common."""
    depth = min(len(first), len(second))
    while depth and first[depth - 1] is not second[depth - 1]:
        depth -= 1
    return first[:depth]
