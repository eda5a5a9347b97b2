"""The imaginal module, which takes `:imaginal-delay` to make or change a chunk."""

from neuroactr.engine.layout import Chunks
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows

_UNCHANGED = 1  # the code of no value


class Imaginal(Module):
    buffers = ("imaginal",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._buffer = parts.buffers["imaginal"]
        self._pending = parts.registers.allocate(len(self._buffer.layout))
        self._done = self.core.clock.timer()
        self._modifying = self.core.field(False)

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        self._begin(rows, request.chunk(rows, self._buffer.layout), modifying=False)

    def modify(self, buffer: str, rows: Rows, request: Request) -> None:
        layout = self._buffer.layout
        self._begin(rows, request.written_over(rows.full(_UNCHANGED, len(layout)), layout), modifying=True)

    def _begin(self, rows: Rows, chunks: Chunks, *, modifying: bool) -> None:
        if free := rows.where(~self._done.pending(rows)):
            self._pending[free], self._modifying[free] = free.pick(chunks), modifying
            delay = self.core.duration("imaginal-delay", free)
            self._done.start(free, self.core.randomized_ms(free, delay) if self.core.has("vidt") else delay)

    def busy(self, buffer: str, rows: Rows) -> Answers:
        return self._done.pending(rows)

    def after_firing(self, everyone: Rows) -> None:
        if not (rows := self._done.ring(everyone)):
            return
        modifying = self._modifying[rows]
        if making := rows.where(~modifying):
            self._buffer.clear(making)  # first, since the new chunk may name the old one
            self._buffer.set(making, self._pending[making])
            self.note(making, "SET-BUFFER-CHUNK-FROM-SPEC IMAGINAL")
        if changing := rows.where(modifying):
            changes = self._pending[changing]
            self._buffer.slots[changing] = changes.where(changes != _UNCHANGED, self._buffer.slots[changing])
            self.note(changing, "MOD-BUFFER-CHUNK IMAGINAL")
