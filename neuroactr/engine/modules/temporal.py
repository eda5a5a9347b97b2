"""The temporal module, which counts ticks that grow longer and noisier."""

from jaxtyping import Float
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import milliseconds
from neuroactr.engine.modules.module import Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, integer_codes, numbers

_SHORTEST = 0.001
_START_SPREAD = 5  # an agent's own first tick varies this many times as much as the others


class Temporal(Module):
    buffers = ("temporal",)
    supplies = {"temporal": ("ticks",)}  # noqa: RUF012

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._buffer = parts.buffers["temporal"]
        self._next = self.core.clock.timer()
        self._first, self._length = self.core.field(0.0), self.core.field(0.0)  # in seconds
        self._count = self.core.field(0)  # its own, whatever a production writes in the buffer
        self._noise = self.core.draws("ticks")

    def start(self, everyone: Rows) -> None:
        usual = (everyone.full(0) + self.core.duration("time-master-start-increment", everyone)) / 1000
        self._first[everyone] = self._noisy(everyone, usual, _START_SPREAD)

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        self._next.cancel(rows)
        if counting := rows.where(request.value(rows, "ticks") != NIL):
            self._buffer.set(counting, counting.full(NIL, len(self._buffer.layout)))
            self.note(counting, "SET-BUFFER-CHUNK-FROM-SPEC TEMPORAL")
            self._tick(counting, counting.full(0), self._first[counting])

    def modify(self, buffer: str, rows: Rows, request: Request) -> None:
        self._buffer.modify(rows, request)

    def at_last(self, everyone: Rows) -> None:
        if not (rows := self._next.ring(everyone)):
            return
        if ticking := rows.where(~numbers(self._buffer.slot(rows, "ticks")).isnan()):
            count = self._count[ticking] + 1
            self._tick(ticking, count, self._length[ticking] * self.core.number("time-mult", ticking))
            if self.trace:
                self.note(ticking, "Incrementing time ticks to", integer_codes(count))

    def _tick(self, rows: Rows, count: Tensor, usual: Float[Tensor, " row"]) -> None:
        """Show `count`, and start a tick that lasts about `usual` seconds."""
        self._count[rows] = count
        self.parts.registers.field.set_columns(rows, self._buffer.column("ticks"), integer_codes(count))
        self._length[rows] = length = self._noisy(rows, usual)
        self._next.start(rows, milliseconds(length))

    def _noisy(self, rows: Rows, usual: Float[Tensor, " row"], spread: int = 1) -> Float[Tensor, " row"]:
        scale = spread * self.core.number("time-noise", rows) * usual
        return equations.add_noise(usual, self._noise.uniform(rows), scale).clamp(min=_SHORTEST).detach()
