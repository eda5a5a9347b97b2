"""A record of everything that one agent does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.buffers import Buffer
from neuroactr.engine.core import Core
from neuroactr.engine.layout import Layout
from neuroactr.engine.memory.store import OUTSIDE, Memory
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import FIRST_SOUND, NIL, Codes, index_of, made_at_run_time
from neuroactr.language.implied import clears
from neuroactr.language.printing import format_values, show
from neuroactr.language.productions import Production
from neuroactr.language.values import String

Slots = dict[str, Any]

_MODULES = {"retrieval": "declarative", "visual": "vision", "visual-location": "vision", "manual": "motor"}
_MODULES |= {"vocal": "speech", "aural": "audio", "aural-location": "audio"}
_NESTING = 32  # a chain of chunks is written out this deep


class Event(NamedTuple):
    """One line of a trace. What the model prints has no module."""

    time: float
    module: str
    text: str

    def __str__(self) -> str:
        return f"{self.time:10.3f}   {self.module.upper():<23}{self.text}" if self.module else self.text


@dataclass
class Log:
    """The events, and the main ones again as data. Times are in seconds."""

    events: list[Event] = field(default_factory=list)
    fired: list[tuple[float, str]] = field(default_factory=list)
    retrievals: list[tuple[float, Slots | None, float | None]] = field(default_factory=list)
    outputs: list[tuple[float, list[Any]]] = field(default_factory=list)
    actions: list[tuple[float, str, Any]] = field(default_factory=list)


class Trace:
    """Writes the log of an engine that runs a single agent."""

    def __init__(self, core: Core, memory: Memory, buffers: Mapping[str, Buffer]) -> None:
        self._core, self._memory, self._buffers = core, memory, buffers
        self.log = Log()
        self.latest_request: tuple[float, Request] | None = None

    def _now(self, rows: Rows) -> Iterator[float]:
        """Yield the agent's time, if it is among `rows`."""
        return (time / 1000 for time in self._core.clock.now[rows.on_host()].tolist())

    def _show(self, codes: Codes) -> str:
        return show(self._core.symbols.decode(int(codes)))

    def note(self, rows: Rows, module: str, text: str, *values: Codes) -> None:
        """Add an event of a module, or of the module behind a buffer."""
        for time in self._now(rows):
            line = " ".join([text, *map(self._show, values)])
            self.log.events.append(Event(time, _MODULES.get(module, module), line))

    def set_buffer(self, rows: Rows, buffer: Buffer) -> None:
        for _ in self._now(rows):
            slots = self._described(rows, buffer.slots[rows][0], buffer.layout)
            plain = " ".join(
                f"{slot} {value}" for slot, value in slots.items() if not isinstance(value, dict)
            )
            self.note(rows, buffer.name, f"SET-BUFFER-CHUNK {buffer.name.upper()} ({plain})")

    def fired(self, rows: Rows, numbers: Int[Tensor, " row"], productions: Sequence[Production]) -> None:
        for time in self._now(rows):
            production = productions[int(numbers)]
            self.log.fired.append((time, production.name))
            self.note(rows, "procedural", f"PRODUCTION-FIRED {production.name.upper()}")

    def cleared(self, rows: Rows, numbers: Int[Tensor, " row"], productions: Sequence[Production]) -> None:
        for _ in self._now(rows):
            for buffer in clears(productions[int(numbers)], self._core.setting("do-not-harvest")):
                self.note(rows, "procedural", f"CLEAR-BUFFER {buffer.upper()}")

    def requested(self, rows: Rows, request: Request) -> None:
        for time in self._now(rows):
            self.latest_request = (time, request)
            self.note(rows, "retrieval", "start-retrieval")

    def retrieved(self, rows: Rows, names: Codes, activation: Float[Tensor, " row"] | None) -> None:
        for time in self._now(rows):
            if int(names) == NIL:
                self.log.retrievals.append((time, None, None))
                self.note(rows, "retrieval", "RETRIEVAL-FAILURE")
                continue
            slots = self._described(rows, self._memory.slots_of(rows, names)[0], self._memory.layout)
            self.log.retrievals.append((time, slots, None if activation is None else activation.item()))
            self.note(rows, "retrieval", "RETRIEVED-CHUNK", names)
            self.note(rows, "retrieval", "SET-BUFFER-CHUNK RETRIEVAL", names)

    def output(self, rows: Rows, template: str | None, *items: Codes) -> None:
        for time in self._now(rows):
            if template is None:
                text, values = (
                    " ".join(map(self._show, items)),
                    [self._plain(rows, int(item)) for item in items],
                )
            else:
                text = format_values(template, [self._core.symbols.decode(int(item)) for item in items])
                values = [f'"{text}"']
            self.log.outputs.append((time, values))
            self.log.events.append(Event(time, "", text))

    def print(self, rows: Rows, to_text: Callable[..., str], *values: Codes) -> None:
        for time in self._now(rows):
            text = to_text(*(self._core.symbols.decode(int(value)) for value in values))
            self.log.events.append(Event(time, "", text.strip("\n")))

    def key(self, rows: Rows, keys: Codes) -> None:
        for time in self._now(rows):
            self.log.actions.append((time, "keyboard", self._show(keys)))
            self.note(rows, "keyboard", "output-key", keys)

    def mouse(
        self, rows: Rows, points: Float[Tensor, "row xy"], finger: Tensor | None, fingers: Sequence[str]
    ) -> None:
        for time in self._now(rows):
            x, y = (int(value) if value.is_integer() else value for value in points[0].tolist())
            action = ["move", x, y] if finger is None else ["click", x, y, fingers[int(finger)]]
            self.log.actions.append((time, "mouse", action))
            self.note(rows, "mouse", f"{'move-cursor' if finger is None else 'click-mouse'} ({x} {y})")

    def buffer(self, rows: Rows, name: str) -> Slots | None:
        """Return the slots of the chunk in a buffer, if there is one."""
        buffer = self._buffers.get(name)
        if buffer is None or not buffer.has(rows):
            return None
        return self._described(rows, buffer.slots[rows][0], buffer.layout)

    def memory(self, rows: Rows) -> list[tuple[Slots, float]]:
        """Return every chunk in declarative memory, with its number of references."""
        memory, history = self._memory, self._memory.history
        assert history  # a traced engine counts uses
        own = memory.fingerprint[rows][0] != OUTSIDE
        shared = self._core.tensor(memory.shared.in_memory)
        shared = shared[~torch.isin(memory.name.shared[shared], memory.name.own[rows][0])]
        chunks, counts = (
            torch.cat([each.shared[shared], each.own[rows][0][own]]) for each in (memory.slots, history.count)
        )
        uses = [int(count) if count.is_integer() else count for count in counts.tolist()]
        return [
            (self._described(rows, chunk, memory.layout), n) for chunk, n in zip(chunks, uses, strict=True)
        ]

    def _described(
        self, rows: Rows, chunk: Int[Tensor, " slot"], layout: Layout, outer: tuple[int, ...] = ()
    ) -> Slots:
        return {slot: self._plain(rows, code, outer) for slot, code in layout.filled(chunk.tolist()).items()}

    def _plain(self, rows: Rows, code: int, outer: tuple[int, ...] = ()) -> Any:
        """Return a value as JSON can hold it. A chunk made at run time has no name, so it is written out."""
        unnamed = made_at_run_time(code) and index_of(code) < FIRST_SOUND
        if unnamed and code not in outer and len(outer) < _NESTING:
            chunk = self._memory.slots_of(rows, rows.full(code))[0]
            return self._described(rows, chunk, self._memory.layout, (*outer, code))
        value = self._core.symbols.decode(code)
        return f'"{value.text}"' if isinstance(value, String) else value
