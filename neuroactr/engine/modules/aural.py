"""The audio module: finding a sound, and attending to it."""

from dataclasses import replace

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine import sounds
from neuroactr.engine.clock import LONG_AGO, NEVER, in_seconds
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.modules.search import EXTREMES, Eligible, narrow, split_words
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Line, Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.sounds import ATTENDED, CONTENT, DETECTED, EXPIRES, ID, KIND, OFFSET, ONSET, RECODE
from neuroactr.engine.state import State
from neuroactr.engine.values import NIL, Codes, float_codes, index_of, integer_codes, is_chunk, numbers
from neuroactr.language.values import Value

_CLEAR_MS = 50
_STEADY_SLOTS = {"id": ID, "kind": KIND, "location": sounds.LOCATION, "pitch": sounds.PITCH}
_END_SLOTS = ("offset", "duration")  # empty until the sound is over
_EVENT_SLOTS = (*_STEADY_SLOTS, "onset", *_END_SLOTS)
_SOUND_SLOTS = {"kind": KIND, "content": CONTENT, "event": ID}


def _event_slot(entries: Int[Tensor, "... column"], now: Int[Tensor, "..."], slot: str) -> Codes:
    """Return a slot of the audio events that stand for sounds."""
    if slot in _STEADY_SLOTS:
        return entries[..., _STEADY_SLOTS[slot]]
    onset, offset = entries[..., ONSET], entries[..., OFFSET]
    if slot in _END_SLOTS:
        codes = integer_codes(offset) if slot == "offset" else float_codes(in_seconds(offset - onset))
        return codes.where(offset <= now, NIL)
    return integer_codes(onset) if slot == "onset" else torch.full_like(onset, NIL)


def _marker(entries: Int[Tensor, "... column"], now: Int[Tensor, "..."], name: str) -> Bool[Tensor, "..."]:
    """Tell which sounds are `attended`, or which are `finished`."""
    return entries[..., ATTENDED] == 1 if name == "attended" else entries[..., OFFSET] <= now


class AudioEvents:
    """The aural-location buffer."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._core, self._sounds = parts, parts.core, parts.lab.sounds
        self._buffer = parts.buffers["aural-location"]
        self.failed = self._core.field(False)
        # ACT-R forgets decayed sounds only when it looks for one. Until then, queries still know them.
        self.searched = self._core.field(LONG_AGO + 1)
        self._ended = self._core.clock.timer()
        self._ties = self._core.draws("sound")
        self._varying = bool(parts.plan.held_symbols & set(EXTREMES))

    def request(self, rows: Rows, request: Request, *, requested: bool = True) -> None:
        """Put a detectable sound that matches in the buffer, at random if there are several."""
        now, entries = self._core.clock.now[rows], self._sounds.entries[rows]
        eligible = self._search(entries, now[:, None], request)
        found = eligible.any(dim=1)
        self.searched[rows], self.failed[rows] = now, ~found
        if missing := rows.where(~found):
            self._buffer.fail(missing, requested=requested)
            if self._parts.trace:
                self._parts.trace.note(missing, "aural", "find-sound-failure")
        if finding := rows.where(found):
            place = self._ties.one_of(finding, finding.pick(eligible))
            self._deliver(finding, self._sounds.entries.at(finding, place), requested)

    def stuff(self, rows: Rows) -> None:
        """Put an unattended sound in each buffer that has no chunk."""
        if empty := rows.where(~self._buffer.has(rows)):
            self.request(empty, Request((Line(":attended", "=", None, empty.full(NIL)),)), requested=False)

    def _search(self, entries: sounds.Entries, now: Int[Tensor, "row 1"], request: Request) -> Eligible:
        eligible = (entries[:, :, DETECTED] <= now) & (now <= entries[:, :, EXPIRES])
        for name in ("attended", "finished"):
            if line := request.line(f":{name}"):
                eligible &= _marker(entries, now, name) == (line.codes != NIL)[:, None]
        symbols, tests = self._core.symbols, request.tests
        if self._varying:
            tests = [part for line in tests for part in split_words(line, EXTREMES, symbols)]

        def read(slot: str) -> Codes:
            return _event_slot(entries, now, slot)

        eligible = narrow(eligible, [t for t in tests if t.value not in EXTREMES], read, symbols, False)
        for line in (line for line in tests if line.value in EXTREMES):
            # Hearing drops such a test unless every remaining sound has a number for it.
            given = ~(eligible & numbers(read(line.name)).isnan()).any(dim=1)
            line = replace(line, given=given if line.given is None else given & line.given)
            eligible = narrow(eligible, [line], read, symbols, False)
        return eligible

    def _deliver(self, rows: Rows, entry: Int[Tensor, "row column"], requested: bool) -> None:
        now = self._core.clock.now[rows]
        chunks = torch.stack([_event_slot(entry, now, slot) for slot in self._buffer.layout.slots], dim=1)
        self._buffer.set(rows, chunks, requested=requested)
        self._sounds.latest[rows] = entry[:, ID]
        self._ended.due[rows] = entry[:, OFFSET].where(entry[:, OFFSET] > now, NEVER)
        if self._parts.trace:
            self._parts.trace.set_buffer(rows, self._buffer)

    def complete(self, everyone: Rows) -> None:
        """Give a waiting chunk the offset and duration of its sound, which ends now."""
        if rows := self._ended.ring(everyone):
            entry = self._sounds.entries.at(rows, self._sounds.find(rows, self._sounds.latest[rows])[0])
            for slot in _END_SLOTS:
                codes = _event_slot(entry, self._core.clock.now[rows], slot)
                self._parts.registers.field.set_columns(rows, self._buffer.column(slot), codes)
            if self._parts.trace:
                self._parts.trace.note(rows, "aural", "AUDIO-EVENT-ENDED", entry[:, ID])

    def settle(self, everyone: Rows) -> None:
        """Stop waiting for the end of a sound that has left the buffer, lest it prolong the run."""
        if rows := self._ended.awaiting(everyone):
            self._ended.cancel(rows.where(self._buffer.slot(rows, "id") != self._sounds.latest[rows]))

    def query(self, rows: Rows, name: str, value: Value) -> Answers:
        """Answer `attended` or `finished`. Neither t nor nil holds of a forgotten sound."""
        place, present = self._sounds.find(rows, self._buffer.slot(rows, "id"))
        entry = self._sounds.entries.at(rows, place)
        known = present & (entry[:, EXPIRES] >= self.searched[rows])
        return known & (_marker(entry, self._core.clock.now[rows], name) == (value is not None))


class Aural(Module):
    buffers = ("aural", "aural-location")
    supplies = {"aural": _SOUND_SLOTS, "aural-location": _EVENT_SLOTS}  # noqa: RUF012

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        core = self.core
        self._sounds, self._buffer = parts.lab.sounds, parts.buffers["aural"]
        self._sounds.build(stop_at_onsets=parts.plan.watches_every_event())
        self._events = AudioEvents(parts)
        self._encoded, self._cleared = core.clock.timer(), core.clock.timer()
        # The entry of the sound being encoded, and of one that enters the buffer later in this instant.
        self._sound, self._arriving = (core.field(NIL, ATTENDED + 1) for _ in range(2))
        self._failed = core.field(False)

    def start(self, everyone: Rows) -> None:
        self._sounds.start(everyone)

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        if buffer == "aural-location":
            self.note(rows, "FIND-SOUND")
            self._events.request(rows, request)
            return
        for _, _, clearing, _ in request.commands(rows, self.core.symbols, {"clear": None}):
            self.note(clearing, "CLEAR")
            self._failed[clearing] = self._events.failed[clearing] = False
            self._cleared.start(clearing.where(~self._cleared.pending(clearing)), _CLEAR_MS)
        if request.line("event"):
            events = request.value(rows, "event")
            if attending := rows.where(is_chunk(events) & ~self._encoded.pending(rows)):
                self._attend(attending, attending.pick(events))

    def _attend(self, rows: Rows, events: Codes) -> None:
        """Start to encode the sound behind an audio event, or behind its `id`."""
        self.note(rows, "ATTEND-SOUND")
        core, memory, now = self.core, self.parts.memory, self.core.clock.now[rows]
        names = memory.layout.slot(memory.slots_of(rows, events), "id")
        place, present = self._sounds.find(rows, events.where(index_of(events) >= sounds.FIRST_SOUND, names))
        entry = self._sounds.entries.at(rows, place)
        present &= entry[:, EXPIRES] >= now
        self._sound[rows] = entry.where(present[:, None], NIL)
        self._events.searched[rows], self._failed[rows] = now, False
        delay = entry[:, RECODE].where(present, core.duration("digit-recode-delay", rows))
        self._encoded.start(rows, core.randomized_ms(rows, delay))

    def before_firing(self, everyone: Rows) -> None:
        self._events.complete(everyone)
        if detecting := self._sounds.detected(everyone):
            self._events.stuff(detecting)
        self._cleared.ring(everyone)
        if rows := self._encoded.ring(everyone):
            self._finish_encoding(rows)

    def _finish_encoding(self, rows: Rows) -> None:
        entry = self._sound[rows]
        # A sound that was forgotten while it was being encoded gives neither a chunk nor a failure.
        self._arriving[rows] = entry.where((entry[:, EXPIRES] >= self._events.searched[rows])[:, None], NIL)
        place, present = self._sounds.find(rows, entry[:, ID])
        if marking := rows.where(present):
            attended = marking.pick(entry).clone()
            attended[:, ATTENDED] = 1
            self._sounds.entries.put(marking, marking.pick(place), attended)
        if failing := rows.where(entry[:, ID] == NIL):
            self._failed[failing] = True
            self._buffer.fail(failing)
            self.note(failing, "attend-sound-failure")

    def after_firing(self, everyone: Rows) -> None:
        if rows := everyone.where(self._arriving.of(everyone.state)[:, ID] != NIL):
            entry, layout = self._arriving[rows], self._buffer.layout
            chunks = rows.full(NIL, len(layout))
            for slot, column in _SOUND_SLOTS.items():
                chunks[:, layout.position[slot]] = entry[:, column]
            self._buffer.set(rows, chunks)
            self._arriving[rows] = NIL
            if self.trace:
                self.trace.set_buffer(rows, self._buffer)

    def at_last(self, everyone: Rows) -> None:
        self._events.settle(everyone)

    def busy(self, buffer: str, rows: Rows) -> Answers:
        if buffer == "aural-location":
            return rows.full(False)
        return self._encoded.pending(rows) | self._cleared.pending(rows)

    def error(self, buffer: str, rows: Rows) -> Answers:
        return (self._failed if buffer == "aural" else self._events.failed)[rows]

    def query(self, buffer: str, rows: Rows, slot: str, value: Value) -> Answers:
        if buffer == "aural-location":
            return self._events.query(rows, slot, value)
        if slot == "processor":
            return rows.full(False)
        return (self._cleared if slot == "preparation" else self._encoded).pending(rows)

    def reserve(self, state: State, steps: int) -> None:
        self._sounds.reserve(state, steps)
