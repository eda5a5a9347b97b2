"""The imaginal module, which takes `:imaginal-delay` to make or change a chunk."""

from collections.abc import Mapping

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.layout import Chunks
from neuroactr.engine.lisp.python import Names
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Indexed, Rows
from neuroactr.engine.values import NIL
from neuroactr.io.errors import ModelError, suggest
from neuroactr.language.draft import function_key
from neuroactr.language.printing import show
from neuroactr.language.values import Value, python_value

_UNCHANGED = 1  # the code of no value


class Imaginal(Module):
    buffers = ("imaginal", "imaginal-action")
    optional = ("imaginal-action",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._buffer = parts.buffers["imaginal"]
        self._pending = parts.registers.allocate(len(self._buffer.layout))
        self._done = self.core.clock.timer()
        self._modifying = self.core.field(False)
        self._modified = any(a.kind == "*" and a.buffer == "imaginal" for a in parts.plan.actions)
        self._actions = _Actions(parts) if parts.plan.requests("imaginal-action") else None

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        if buffer == "imaginal":
            self._begin(rows, request.chunk(rows, self._buffer.layout), modifying=False)
        elif self._actions and (free := rows.where(~self._done.pending(rows))):
            if request.line("slots"):  # ACT-R ignores such a request unless there is a chunk
                request, free = request.pick(free), free.where(self._actions.had_chunk[free])
            self._act(self._actions, free, request.pick(free))

    def _act(self, actions: "_Actions", rows: Rows, request: Request) -> None:
        if host := rows.on_host():
            chunks, failed = actions.call(host, request.pick(host))
            self._begin(host, chunks, modifying=False)
            actions.failing[host] = failed
            self._buffer.clear(host)

    def modify(self, buffer: str, rows: Rows, request: Request) -> None:
        layout = self._buffer.layout
        self._begin(rows, request.written_over(rows.full(_UNCHANGED, len(layout)), layout), modifying=True)

    def _change(self, rows: Rows) -> None:
        """Make the modifications that are due. The module stays busy until `after_firing`."""
        due = self._done.due[rows] == self.core.clock.instant[rows]
        if changing := rows.where(due & self._modifying[rows]):
            changes = self._pending[changing]
            self._buffer.slots[changing] = changes.where(changes != _UNCHANGED, self._buffer.slots[changing])
            self._pending[changing] = _UNCHANGED

    def _begin(self, rows: Rows, chunks: Chunks, *, modifying: bool) -> None:
        if free := rows.where(~self._done.pending(rows)):
            self._pending[free], self._modifying[free] = free.pick(chunks), modifying
            seconds = self.core.number("imaginal-delay", free)
            delay = milliseconds(seconds)
            self._done.start(
                free, self.core.randomized_ms(free, delay) if self.core.has("vidt") else delay, seconds
            )
            if self._actions and not modifying:
                self._actions.failed[free] = False

    def busy(self, buffer: str, rows: Rows) -> Answers:
        return self._done.pending(rows)

    def error(self, buffer: str, rows: Rows) -> Answers:
        return self._actions.failed[rows] if self._actions else rows.full(False)

    def before_firing(self, everyone: Rows) -> None:
        if self._modified:
            self._change(everyone)
        if self._actions:
            self._actions.had_chunk[everyone] = self._buffer.has(everyone)
            self._fail(self._actions, everyone)

    def _fail(self, actions: "_Actions", everyone: Rows) -> None:
        due = self._done.due[everyone] == self.core.clock.instant[everyone]
        if rows := everyone.where(due & actions.failing[everyone]):
            self._done.cancel(rows)
            actions.failing[rows], actions.failed[rows] = False, True
            for name in self.buffers:
                self.parts.buffers[name].fail(rows)
            self.note(rows, "set-imaginal-error")

    def after_firing(self, everyone: Rows) -> None:
        if self._actions:
            self._fail(self._actions, everyone)  # one that takes no time
        if self._modified:
            self._change(everyone)  # likewise
        if not (rows := self._done.ring(everyone)):
            return
        modifying = self._modifying[rows]
        if making := rows.where(~modifying):
            self._buffer.clear(making)  # first, since the new chunk may name the old one
            self._buffer.set(making, self._pending[making])
            self.note(making, "SET-BUFFER-CHUNK-FROM-SPEC IMAGINAL")
        if self.trace:
            self.note(rows.where(modifying), "MOD-BUFFER-CHUNK IMAGINAL")


class _Actions:
    """Calls the Python functions that `+imaginal-action>` names."""

    def __init__(self, parts: Parts) -> None:
        core = self._core = parts.core
        self._buffer = parts.buffers["imaginal"]
        # A function sees the chunk even if its own production clears the buffer.
        self.had_chunk = core.field(False)
        self.failing, self.failed = core.field(False), core.field(False)

    def call(self, rows: Indexed, request: Request) -> tuple[Chunks, Answers]:
        """Return the new chunks, and where the function gave None."""
        decode, layout = self._core.symbols.decode, self._buffer.layout
        chunks = self._buffer.slots[rows].where(self.had_chunk[rows][:, None], NIL).tolist()
        listed = [line.codes.tolist() for line in request.lines if line.name == "slots"]
        results = [
            self._call_one(function_key(show(decode(action))), chunk, [decode(slot) for slot in slots])
            for action, chunk, *slots in zip(
                request.value(rows, "action").tolist(), chunks, *listed, strict=True
            )
        ]
        made = self._core.tensor([layout.encode({}) if result is None else result for result in results])
        return made, self._core.tensor([result is None for result in results]).bool()

    def _call_one(self, name: str, chunk: list[int], arguments: list[Value]) -> list[int] | None:
        names, layout = Names(self._core), self._buffer.layout
        result = self._core.model.python_functions[name](names.slots(layout, chunk), *arguments)
        if result is None:
            return None
        values = self._checked(name, result)
        return [names.encode(values.get(slot)) for slot in layout.slots]

    def _checked(self, name: str, result: object) -> dict[str, Value]:
        known = self._buffer.layout.slots
        if not isinstance(result, Mapping):
            raise ModelError(
                f"the imaginal action {name} must return a dict of slots or None, not {result!r}."
            )
        try:
            values = {str(slot).lower(): python_value(value) for slot, value in result.items()}
        except TypeError as error:
            raise ModelError(f"the imaginal action {name} returned a chunk, but {error}.") from None
        if strangers := [slot for slot in values if slot not in known]:
            raise ModelError(
                f"the imaginal action {name} fills the slot '{strangers[0]}', which no chunk-type has. "
                f"{suggest(strangers[0], known)}"
            )
        return values
