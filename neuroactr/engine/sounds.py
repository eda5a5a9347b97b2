"""What each agent can hear: the model file's sounds, its own speech, and a task's sounds.

A task declares its sounds when it is staged, and plays them in its handlers:

    self.tones = lab.sounds.add([Sound("tone", 500, duration=0.2), Sound("tone", 2000, duration=0.2)])
    ...
    self.tones.play(rows, which)
"""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO, NEVER, Milliseconds, milliseconds
from neuroactr.engine.core import Core
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.values import FIRST_SOUND, NIL, STRINGS, Codes, code_of, index_of
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.model import Sound
from neuroactr.language.values import String

# The columns of an entry: five slot values, five times in milliseconds, and a flag.
ID, KIND, CONTENT, LOCATION, PITCH, ONSET, OFFSET, DETECTED, EXPIRES, RECODE, ATTENDED = range(11)
Entries = Int[Tensor, "row entry column"]

_LOW_HZ, _HIGH_HZ = 900, 1500
_WORD_LEAD_MS = 150  # a long word is encoded in this much less than its duration


class Playlist:
    """Sounds that a task can play, any number of times."""

    def __init__(self, sounds: "Sounds", table: Int[Tensor, "sound 6"]) -> None:
        self._sounds, self._table = sounds, table

    def play(self, rows: Rows, which: Int[Tensor, " row"] | int = 0) -> None:
        """Have each agent hear the sound at position `which`. Its `onset` counts from now."""
        chosen = self._table.index_select(0, which if isinstance(which, Tensor) else rows.full(which))
        self._sounds.play(rows, *chosen.unbind(dim=1))


class Sounds:
    """The audicon of every agent. Sounds are added first, and `build` then declares the state."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.per_step = 0  # the most sounds that one step can make
        self._lengths = core.tensor([0])

    def add(self, sounds: Sequence[Sound], at_once: int = 1) -> Playlist:
        """Declare sounds. `at_once` is how many of them an agent may be played at one instant."""
        if not sounds:
            raise NeuroactrError("a playlist needs at least one sound.")
        self.per_step += at_once
        return Playlist(self, self._core.tensor([self._row(sound) for sound in sounds]))

    def _row(self, sound: Sound) -> list[int]:
        content, pitch = sound.content, "middle"
        if sound.kind == "word" and isinstance(content, str | String):
            content = String(content) if isinstance(content, str) else content
        elif sound.kind not in ("tone", "digit") or not isinstance(content, int | float):
            raise NeuroactrError(f"a sound is a word with a text, or a tone or digit with a number: {sound}.")
        elif sound.kind == "tone":
            pitch = "high" if content > _HIGH_HZ else "low" if content < _LOW_HZ else pitch
        if min(sound.onset, sound.duration or 0) < 0 or (sound.kind == "tone" and sound.duration is None):
            raise NeuroactrError(f"a sound's times cannot be negative, and a tone needs a duration: {sound}.")
        slots = map(self._core.symbols.encode, (sound.kind, content, sound.location, pitch))
        return [*slots, int(milliseconds(sound.onset)), int(milliseconds(sound.duration or 0.0))]

    def build(self, stop_at_onsets: bool) -> None:
        """Declare the state. The clock stops at a sound's onset only if the model could tell."""
        core = self._core
        self._events = [ONSET, DETECTED] if stop_at_onsets else [DETECTED]
        self.entries = core.field(LONG_AGO, len(core.model.sounds) + 1, ATTENDED + 1)
        self.latest = core.field(NIL)  # the sound last put in a buffer, whose entry outlasts its decay
        self._count = core.field(0)
        self._next = core.clock.timer()

    def start(self, everyone: Rows) -> None:
        """Schedule the sounds of the model file."""
        for sound in self._core.model.sounds:
            Playlist(self, self._core.tensor([self._row(sound)])).play(everyone)
        self.reserve(everyone.state, 1)

    def articulation(self, rows: Rows, words: Codes) -> Int[Tensor, " row"]:
        """Return how many milliseconds it takes to say each string."""
        syllables = (self._length_of(words) / self._core.number("char-per-syllable", rows)).clamp(min=1)
        return (syllables * self._core.duration("syllable-rate", rows)).round().long()

    def _length_of(self, words: Codes) -> Int[Tensor, " row"]:
        # Python makes every string, so the table catches up without a look at the device.
        if len(strings := self._core.symbols.strings()) >= len(self._lengths):
            self._lengths = self._core.tensor([*map(len, strings), 0])
        return self._lengths.take((index_of(words) - STRINGS).clamp(0, len(strings)))

    def play(
        self,
        rows: Rows,
        kind: Codes,
        content: Codes,
        location: Codes,
        pitch: Codes,
        wait: Milliseconds,
        duration: Int[Tensor, " row"],
    ) -> None:
        """Make a tone, digit or word that starts after `wait`. A word of no duration gets its usual one."""
        core = self._core
        tone, word = (kind == core.symbols.encode(name) for name in ("tone", "word"))
        duration = self.articulation(rows, content).where(word & (duration == 0), duration)
        detection, recode = (self._delay(rows, tone, stage) for stage in ("detect", "recode"))
        recode = torch.maximum((duration / 2).round().long(), duration - _WORD_LEAD_MS).where(word, recode)
        slots = (kind, content, location, pitch)
        self._enter(rows, slots, wait, duration, core.randomized_ms(rows, detection), recode)

    def _delay(self, rows: Rows, tone: Bool[Tensor, " row"], stage: str) -> Int[Tensor, " row"]:
        of_tone, of_digit = (self._core.duration(f"{kind}-{stage}-delay", rows) for kind in ("tone", "digit"))
        return torch.where(tone, of_tone, of_digit)

    def say(self, rows: Rows, words: Codes, *, aloud: bool) -> None:
        """Have each agent hear its own speech or, if not `aloud`, its inner voice."""
        source = "self" if aloud else "internal"
        kind, location, pitch = (rows.full(self._core.symbols.encode(v)) for v in ("word", source, "middle"))
        if aloud:
            self.play(rows, kind, words, location, pitch, 0, rows.full(0))
        else:
            detection = self._core.duration("subvocalize-detect-delay", rows)
            self._enter(rows, (kind, words, location, pitch), 0, self.articulation(rows, words), detection, 0)

    def _enter(
        self,
        rows: Rows,
        slots: Sequence[Codes],
        wait: Milliseconds,
        duration: Milliseconds,
        detection: Milliseconds,
        recode: Milliseconds,
    ) -> None:
        core, count, zero = self._core, self._count[rows], rows.full(0)
        now = core.clock.now[rows]
        onset = now + wait
        expires = onset + duration + core.duration("sound-decay-time", rows)
        times = (onset, onset + duration, onset + detection, expires, zero + recode)
        entry = torch.stack([code_of(FIRST_SOUND + count), *slots, *times, zero], dim=1)
        room, place = _spent(self.entries[rows], now, self.latest[rows]).max(dim=1)
        core.fail(rows, ~room, "the task plays more sounds at one instant than its `at_once` allows")
        self.entries.put(rows, place, entry)
        self._count[rows] = count + 1
        first = onset.where(onset > now, entry[:, DETECTED]) if ONSET in self._events else entry[:, DETECTED]
        self._next.due[rows] = torch.minimum(self._next.due[rows], first)
        self._next.follow(rows)

    def detected(self, everyone: Rows) -> Rows:
        """Return the agents for whom a sound becomes detectable at this instant."""
        if not (rows := self._next.ring(everyone)):
            return rows
        now, entries = self._core.clock.now[rows][:, None], self.entries[rows]
        times = torch.cat([entries[:, :, event] for event in self._events], dim=1)
        self._next.due[rows] = times.where(times > now, NEVER).amin(dim=1)
        return rows.where((entries[:, :, DETECTED] == now).any(dim=1))

    def find(self, rows: Rows, names: Codes) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the place of each named sound, and whether it has one."""
        present, place = (self.entries[rows][:, :, ID] == names[:, None]).max(dim=1)
        return place, present

    def reserve(self, state: State, steps: int) -> None:
        """Make room for the sounds of this many steps."""
        if self.per_step:
            spent = _spent(self.entries.of(state), self._core.clock.now.of(state), self.latest.of(state))
            # The spare entry is for a decayed sound that is still the latest.
            state.make_room([self.entries], (~spent).sum(dim=1), steps * self.per_step + 1)


def _spent(entries: Entries, now: Int[Tensor, " row"], latest: Codes) -> Bool[Tensor, "row entry"]:
    """Tell which entries can be used again."""
    over = torch.maximum(entries[:, :, EXPIRES], entries[:, :, DETECTED]) < now[:, None]
    return over & (entries[:, :, ID] != latest[:, None])
