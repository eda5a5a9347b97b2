"""Makes the calls of a recorded step again: on a GPU, as CUDA graphs."""

import bisect
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from neuroactr.engine.tape import Branch, Call, NeedsHostError, Store, View, aten

# An estimate of what it costs to ask the GPU whether a branch has any agent, in small kernels.
_GATE = 24
_KERNEL_ELEMENTS = 500_000  # that a GPU gets through in the time that it takes to start a kernel


@dataclass
class _Segment:
    """Calls that are made together. After them, the host may need to know which of `tested` have agents."""

    calls: list[Call] = field(default_factory=list)
    tested: list[Branch] = field(default_factory=list)
    graph: torch.cuda.CUDAGraph | None = None


@dataclass
class _Gate:
    """What is skipped if a branch has no agent."""

    branch: Branch
    flag: int
    items: list["_Segment | _Gate"] = field(default_factory=list)


class Replay:
    """A step with no Python in it. If `gated`, it is cut into phases, and the host skips the idle ones."""

    def __init__(self, calls: list[Call], device: torch.device, *, gated: bool) -> None:
        self._device, self._cuda = device, device.type == "cuda"
        self._gates = _worth_a_gate(calls) if gated else {}
        self._flags = torch.zeros(len(self._gates), dtype=torch.bool, device=device)
        self._copied = torch.zeros(len(self._gates), dtype=torch.bool, pin_memory=self._cuda)
        self._live, self._waiting = self._copied.numpy(), False
        self._values: dict[Store, Tensor] = {}
        self._aliases: dict[Store, View] = {}
        self.segments: list[_Segment] = []
        self._items = self._cut(calls)
        self._last_use: dict[Store, Call | None] = {}  # None if it is kept to the end
        for segment in self.segments:
            self._last_use |= {view.store: call for call in segment.calls for view in call.inputs}
            self._last_use |= {branch.mask.store: None for branch in segment.tested}
        if self._cuda:
            self._capture()

    def _cut(self, calls: list[Call]) -> list[_Segment | _Gate]:
        """Return the calls in their order, nested in the gates of their branches."""
        top: list[_Segment | _Gate] = []
        opened: list[_Gate] = []
        makers: dict[Store, _Segment] = {}
        tested: set[Branch] = set()

        for call in calls:
            if self._is_needless(call):
                continue
            path = [branch for branch in call.path or () if branch in self._gates]
            while [gate.branch for gate in opened] != path[: len(opened)]:
                opened.pop()
            for branch in path[len(opened) :]:
                if branch not in tested:
                    tested.add(branch)
                    makers[branch.mask.store].tested.append(branch)
                gate = _Gate(branch, self._gates[branch])
                (opened[-1].items if opened else top).append(gate)
                opened.append(gate)
            items = opened[-1].items if opened else top
            if not items or isinstance(items[-1], _Gate):
                self.segments.append(_Segment())
                items.append(self.segments[-1])
            self.segments[-1].calls.append(call)
            makers |= {view.store: self.segments[-1] for view in call.results if view}
        return top

    def _is_needless(self, call: Call) -> bool:
        """Do away with a call that makes a constant, or a copy for which its source can stand in."""
        result = call.results[0] if len(call.results) == 1 else None
        if result is None or len(result.store.writes) > 1:
            return False
        if not call.inputs and torch.Tag.nondeterministic_seeded not in getattr(call.operator, "tags", ()):
            result.store.lasting = call.operator(*call.arguments, **call.keywords)
            return True
        source = call.inputs[0] if call.operator is aten.clone.default else None
        if (
            not source
            or source.store.lasting is None
            or (len(source.shape) > 1 and source.strides != result.strides)
        ):
            return False
        writes = source.store.writes
        if bisect.bisect(writes, result.store.writes[0]) != bisect.bisect(
            writes, max(result.store.reads, default=0)
        ):
            return False
        self._aliases[result.store] = source
        return True

    def _tensor(self, value: Any) -> Any:
        if not isinstance(value, View):
            return [self._tensor(each) for each in value] if isinstance(value, list) else value
        store, shape, strides, offset, dtype = value
        if source := self._aliases.get(store):
            step = source.strides[0] if len(source.shape) == 1 else 1
            store, strides, offset = (
                source.store,
                tuple(s * step for s in strides),
                source.offset + offset * step,
            )
        base = self._values[store] if store.lasting is None else store.lasting
        return (base if base.dtype == dtype else base.view(dtype)).as_strided(shape, strides, offset)

    @torch.inference_mode()
    def _make(self, segment: _Segment) -> None:
        for call in segment.calls:
            keywords = {name: self._tensor(value) for name, value in call.keywords.items()}
            made = call.operator(*self._tensor(call.arguments), **keywords)
            for view, tensor in zip(
                call.results, made if isinstance(made, list | tuple) else [made], strict=True
            ):
                if view and view.store in self._last_use:
                    self._values[view.store] = _laid_out(tensor, view)
            for view in call.inputs:
                if self._last_use[view.store] is call:
                    self._values.pop(view.store, None)
        for branch in segment.tested:
            torch.any(self._tensor(branch.mask), out=self._flags[self._gates[branch]])
        if segment.tested:
            self._copied.copy_(self._flags, non_blocking=True)

    def _capture(self) -> None:
        """Capture the segments in their order, so that they can share memory as the calls did."""
        pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(self._device)
        stream.wait_stream(torch.cuda.current_stream(self._device))
        # A capture makes tensors that all later ones change, whatever their mode.
        with torch.cuda.stream(stream), torch.inference_mode(False):
            square = torch.ones(2, 2, device=self._device, dtype=torch.float64)
            torch.mm(square, square)  # cuBLAS cannot set itself up within a capture
            for segment in self.segments:
                segment.graph = torch.cuda.CUDAGraph()
                try:
                    segment.graph.capture_begin(pool, capture_error_mode="thread_local")
                    try:
                        self._make(segment)
                    finally:
                        segment.graph.capture_end()
                except RuntimeError as error:
                    raise NeedsHostError(f"CUDA cannot capture it: {error}") from error
        stream.synchronize()

    def __call__(self) -> None:
        self._play(self._items, torch.cuda.current_stream(self._device) if self._cuda else None)

    def _play(self, items: list[_Segment | _Gate], stream: torch.cuda.Stream | None) -> None:
        for item in items:
            if isinstance(item, _Gate):
                if self._waiting and stream is not None:
                    stream.synchronize()
                    self._waiting = False
                if self._live[item.flag]:
                    self._play(item.items, stream)
            elif item.graph is None:
                self._make(item)
            else:
                item.graph.replay()
                self._waiting = self._waiting or bool(item.tested)


def _laid_out(tensor: Tensor, view: View) -> Tensor:
    """Return a result with the strides that it had on the tape."""
    if all(a == b or size < 2 for a, b, size in zip(tensor.stride(), view.strides, view.shape, strict=True)):
        return tensor
    return tensor.new_empty_strided(view.shape, view.strides).copy_(tensor)


def _worth_a_gate(calls: list[Call]) -> dict[Branch, int]:
    """Number the branches that cost more to run than to ask about."""
    costs: Counter[Branch] = Counter()
    for call in calls:
        if call.operator is not aten.clone.default:
            elements = max((math.prod(view.shape) for view in call.results if view), default=0)
            for branch in call.path or ():
                costs[branch] += 1 + elements // _KERNEL_ELEMENTS
    gated = [branch for branch, cost in costs.items() if cost >= _GATE]
    return {branch: number for number, branch in enumerate(gated)}
