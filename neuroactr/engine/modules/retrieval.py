"""The declarative module: retrieval requests and their finsts."""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import LONG_AGO, milliseconds
from neuroactr.engine.memory.activation import overridden
from neuroactr.engine.memory.candidates import Candidates, find_candidates
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.noise import Entrants
from neuroactr.engine.parts import Parts
from neuroactr.engine.reductions import among
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, TRUE
from neuroactr.language.values import Value


class Finsts:
    """The chunks that were retrieved most recently."""

    def __init__(self, parts: Parts) -> None:
        self._core = parts.core
        count = self._core.setting("declarative-num-finsts")
        self._names, self._times = self._core.field(NIL, count), self._core.field(LONG_AGO, count)

    def on(self, rows: Rows, names: Int[Tensor, "row chunk"]) -> Bool[Tensor, "row chunk"]:
        """Tell which chunks have a finst."""
        earliest = self._core.clock.now[rows] - self._core.duration("declarative-finst-span", rows)
        marked = self._names[rows].where(self._times[rows] >= earliest[:, None], 0)
        return among(names, marked)

    def place(self, rows: Rows, names: Int[Tensor, " row"]) -> None:
        if self._names.shape[0]:
            # A chunk renews its own finst, or else takes the oldest.
            times = self._times[rows].where(self._names[rows] != names[:, None], LONG_AGO - 1)
            position = times.min(dim=1).indices
            self._names.put(rows, position, names)
            self._times.put(rows, position, self._core.clock.now[rows])

    def reset(self, rows: Rows) -> None:
        self._times[rows] = LONG_AGO


class Retrieval(Module):
    buffers = ("retrieval",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._buffer = parts.buffers["retrieval"]
        self._done = self.core.clock.timer()
        self._chunk = self.core.field(NIL)  # the name of the chunk on its way, or nil for a failure
        self._activation = self.core.field(0.0) if self.trace else None
        self._failed = self.core.field(False)
        self._contest = self.core.contest("retrieval")
        slots = {slot.name for request in parts.plan.requests("retrieval") for slot in request.slots}
        wanted = ":recently-retrieved" in slots or parts.plan.asks("retrieval", "recently-retrieved")
        self._finsts = Finsts(parts) if wanted else None

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        if self.trace:
            self.trace.requested(rows, request)
        self._failed[rows] = False
        partial = self.core.has("esc") and self.core.has("mp")
        for found, part in find_candidates(self.parts.memory, rows, request, partial):
            self._choose(self._filter_recent(found, part), part)

    def _filter_recent(self, found: Candidates, request: Request) -> Candidates:
        for line in request.lines:
            if line.name == ":recently-retrieved" and self._finsts:
                reset = line.codes == self.core.symbols.encode("reset")
                if resetting := found.rows.where(reset):
                    self._finsts.reset(resetting)
                marked = self._finsts.on(found.rows, found.get(self.parts.memory.name))
                wanted = (line.codes == TRUE) ^ (line.modifier == "-")
                found = found.only((marked == wanted[:, None]) | reset[:, None])
        return found

    def _choose(self, found: Candidates, request: Request) -> None:
        core, rows, standing = self.core, found.rows, self.parts.activation.standing
        if core.has("esc"):
            activations = self.parts.activation(found, request)
            scale = core.number("ans", rows) if core.has("ans") else None
            threshold = overridden(core, rows, request, "rt")
        else:
            activations, scale, threshold = torch.where(found.eligible, 0.0, -torch.inf), None, None
        precedence = found.get(standing.precedence) if scale is None else None
        entrants = Entrants(activations, found.get(standing.identity), scale, threshold, precedence)
        winner, activation, success = self._contest.race(rows, entrants)
        if details := self.parts.details:
            chances = details.chances(activations, scale, threshold)
            details.chunks(found, "retrieval", activations, chances, winner.where(success, -1))
        self._chunk[rows] = (
            found.get(self.parts.memory.name).gather(1, winner[:, None])[:, 0].where(success, NIL)
        )
        if threshold is None:
            self._done.start(rows, 0)
            return
        factor, exponent = core.number("lf", rows), core.number("le", rows)
        latency = equations.retrieval_latency(activation.where(success, threshold), factor, exponent)
        self._done.start(rows, milliseconds(latency), latency)
        if self._activation:
            self._activation[rows] = activation

    def before_firing(self, everyone: Rows) -> None:
        if not (rows := self._done.ring(everyone)):
            return
        names, memory = self._chunk[rows], self.parts.memory
        if self.trace and self._activation:
            self.trace.retrieved(rows, names, self._activation[rows] if self.core.has("esc") else None)
        if failing := rows.where(names == NIL):
            self._buffer.fail(failing)
            self._failed[failing] = True
        if arriving := rows.where(names != NIL):
            names = arriving.pick(names)
            chunks = self._buffer.layout.convert(memory.slots_of(arriving, names), memory.layout)
            self._buffer.set(arriving, chunks, origin=memory.origin_of(arriving, names))
            if self._finsts:
                self._finsts.place(arriving, names)

    # A retrieval that takes no time lands in the step that asked for it.
    at_last = before_firing

    def busy(self, buffer: str, rows: Rows) -> Answers:
        return self._done.pending(rows)

    def error(self, buffer: str, rows: Rows) -> Answers:
        return self._failed[rows]

    def query(self, buffer: str, rows: Rows, slot: str, value: Value) -> Answers:
        assert self._finsts
        names, memory = self._chunk[rows], self.parts.memory
        marked = self._finsts.on(rows, names[:, None])[:, 0]
        # Once the chunk in the buffer has changed, neither t nor nil holds.
        retrieved = self._buffer.layout.convert(memory.slots_of(rows, names), memory.layout)
        intact = self._buffer.has(rows) & (self._buffer.slots[rows] == retrieved).all(dim=1)
        return intact & (marked if value else ~marked)
