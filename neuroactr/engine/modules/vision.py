"""The vision module: shifts of attention, and what follows when the display changes."""

import math
from collections.abc import Iterator
from typing import TypeVar

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO, Timer, milliseconds
from neuroactr.engine.core import Core
from neuroactr.engine.display import COORDINATES, Update
from neuroactr.engine.geometry import VIEWING_DISTANCE
from neuroactr.engine.modules.locations import Focus, Locations, point_of
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.modules.search import least
from neuroactr.engine.modules.stages import LastCommand
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import FEATURE_SLOT
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, Codes, equal
from neuroactr.equations.parameters import across
from neuroactr.language.values import Value

_CLEAR_MS = _AUTO_ATTEND_MS = 50
_AT_ONCE = 4  # encodings, and automatic shifts, that can be pending in a model where they overlap


class _Encoding:
    """A look that is under way, at the place that `target` holds."""

    def __init__(self, parts: Parts, target: Focus, can_follow: bool) -> None:
        self.target, self.done, self.requested = target, parts.core.clock.timer(), parts.core.field(False)
        self.late = parts.core.field(False) if can_follow else None  # it ends just after a firing


class _AutoShift:
    """A shift that `:auto-attend` will make, to the chunk that `location` names."""

    def __init__(self, parts: Parts) -> None:
        self.location, self.done = parts.registers.allocate(), parts.core.clock.timer()


_Event = TypeVar("_Event", _Encoding, _AutoShift)


def _vacancies(events: list[_Event], rows: Rows) -> Iterator[tuple[_Event, Rows]]:
    """Give each agent the first of `events` that it does not have pending, or else the last."""
    for event in events[:-1]:
        taken = event.done.pending(rows)
        yield event, rows.where(~taken)
        if not (rows := rows.where(taken)):
            return
    yield events[-1], rows


def _outlasts_encoding(core: Core) -> bool:
    """Tell whether a whole encoding could pass between a production's selection and its firing."""
    usual, latency = core.setting("dat"), core.setting("visual-attention-latency")
    if not isinstance(usual, int | float) or not isinstance(latency, int | float):
        return True
    return max([usual, *(rule.at or 0.0 for rule in core.model.productions)]) >= latency


class Vision(Module):
    buffers = ("visual", "visual-location")

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        core = self.core
        self._display, self._buffer = parts.display, parts.buffers["visual"]
        self._focus = Focus(parts)
        self._locations = Locations(parts, self._focus, self._follows_firing)
        self._cleared = core.clock.timer()
        automatic = core.has("auto-attend")
        self._auto_shifts = [_AutoShift(parts) for _ in range(_AT_ONCE if automatic else 0)]
        # An automatic shift, or one after a `clear`, does not wait for the one before it. All are encoded.
        self._clears = parts.plan.clears("visual")
        overlapping = automatic or (self._clears and not parts.plan.waits_for("visual"))
        targets = [Focus(parts) for _ in range(_AT_ONCE)] if overlapping else [self._focus]
        self._slow_firings = _outlasts_encoding(core)
        self._encodings = [_Encoding(parts, target, self._slow_firings) for target in targets]
        self._executing = core.field(False)
        self._processing = core.field(False) if parts.plan.asks("visual", "processor") else None
        self._attended = core.field(NIL)  # the feature that the latest encoding found
        self._failed = core.field(False)
        self._scene_changed = core.field(LONG_AGO) if parts.plan.asks("visual", "scene-change") else None
        self._last_command = LastCommand(parts, "visual")
        self._ties = core.draws("encoding")
        self._commands = {
            "move-attention": lambda rows, request: self._shift(rows, request.value(rows, "screen-pos")),
            "clear": self._clear,
            "clear-scene-change": self._clear_scene_change,
            "clear-all-finsts": self._clear_finsts,
        }

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        if self._slow_firings and not request.line("set-visloc-default"):
            self._finish_late(rows)
        if buffer == "visual":
            self._locations.hold(rows)
            for command, handler, asking, part in request.commands(rows, self.core.symbols, self._commands):
                self._last_command.set(asking, command)
                handler(asking, part)
            return
        self.note(rows, "Set-visloc-default" if request.line("set-visloc-default") else "Find-location")
        finding = self._locations.request(rows, request)
        self._last_command.set(rows, "set-visloc-default" if finding is None else "find-location")
        if finding and self._auto_shifts:
            self._set_stages(finding, executing=True, processing=True)
            for shift, waiting in _vacancies(self._auto_shifts, finding):
                shift.location[waiting] = self._locations.buffer.chunk_name
                shift.done.start(waiting, _AUTO_ATTEND_MS)

    def fixate(self, rows: Rows, x: float, y: float) -> None:
        """Rest attention on a point, unless it is engaged already. What appears there is encoded."""
        if idle := rows.where(~self._focus.engaged[rows]):
            self._focus.point[idle] = self.core.tensor([x, y, VIEWING_DISTANCE], torch.float32)
            self._focus.engaged[idle], self._focus.location[idle], self._focus.feature[idle] = True, NIL, NIL

    def _shift(self, rows: Rows, names: Codes) -> None:
        chunks = self.parts.memory.slots_of(rows, names)
        point = point_of(self.parts, chunks)
        if shifting := rows.where(~self._executing[rows] & ~(point[:, 0] + point[:, 1]).isnan()):
            self.note(shifting, "Move-attention")
            focus = self._focus
            focus.location[shifting], focus.point[shifting] = shifting.pick(names), shifting.pick(point)
            focus.feature[shifting] = shifting.pick(self.parts.memory.layout.slot(chunks, FEATURE_SLOT))
            focus.engaged[shifting], self._attended[shifting], self._failed[shifting] = True, NIL, False
            self._start_encoding(shifting, requested=True)

    def _start_encoding(self, rows: Rows, *, requested: bool) -> None:
        self._set_stages(rows, executing=True, processing=requested)
        for encoding, looking in _vacancies(self._encodings, rows):
            self._look(encoding, looking, requested)

    def _look(self, encoding: _Encoding, rows: Rows, requested: bool) -> None:
        encoding.target.follow(rows, self._focus)
        encoding.requested[rows] = requested
        latency = self.core.number("visual-attention-latency", rows)
        encoding.done.start(rows, self.core.randomized_ms(rows, milliseconds(latency)), latency)
        if encoding.late:
            encoding.late[rows] = self._follows_firing(rows, encoding.done)

    def _follows_firing(self, rows: Rows, started: Timer) -> Answers:
        """Tell where an event that was just scheduled ties with a firing, which then comes first."""
        return started.due[rows] == self.firing.due[rows]

    def _clear(self, rows: Rows, request: Request) -> None:
        self.note(rows, "CLEAR")
        self._focus.engaged[rows], self._attended[rows] = False, NIL
        self._failed[rows] = self._locations.failed[rows] = False
        self._executing[rows] = False  # an encoding goes on all the same
        self._clear_scene_change(rows, request)
        self._cleared.start(rows, _CLEAR_MS)

    def _clear_scene_change(self, rows: Rows, request: Request) -> None:
        if self._scene_changed:
            self._scene_changed[rows] = LONG_AGO

    def _clear_finsts(self, rows: Rows, request: Request) -> None:
        self._display.finst[rows] = LONG_AGO

    def before_firing(self, everyone: Rows) -> None:
        if rows := self._cleared.ring(everyone):
            self._last_command.set(rows, "none")
            if self._processing:
                self._processing[rows] = False
        for encoding in self._encodings:
            if rows := encoding.done.ring(everyone):
                if encoding.late:
                    late = encoding.late[rows] & (self.firing.due[rows] == self.core.clock.now[rows])
                    encoding.done.start(rows.where(late), 0)
                    rows = rows.where(~late)
                self._finish(rows, encoding)
        # Vision is freed before any shift starts, so that only one of an instant's shifts is made.
        due = [(shift, rows) for shift in self._auto_shifts if (rows := shift.done.ring(everyone))]
        for _, rows in due:
            self._set_stages(rows, executing=False, processing=False)
        for shift, rows in due:
            self._shift(rows, shift.location[rows])

    def _finish_late(self, rows: Rows) -> None:
        """End the encodings that waited for this instant's firing. They come before its requests."""
        for encoding in self._encodings:
            assert encoding.late
            due = encoding.late[rows] & (encoding.done.due[rows] == self.core.clock.instant[rows])
            if ending := rows.where(due):
                encoding.done.cancel(ending)
                self._finish(ending, encoding)

    def _finish(self, rows: Rows, encoding: _Encoding) -> None:
        if rows:
            self._focus.follow(rows, encoding.target)
            self._encode(rows, encoding.requested[rows])

    def _encode(self, rows: Rows, requested: Bool[Tensor, " row"]) -> None:
        self._set_stages(rows, executing=False, processing=False)
        self.note(rows, "Encoding-complete")
        display, focus = self._display, self._focus
        place, found = display.find(rows, focus.feature[rows])
        found &= self._near(rows, display.shown.at(rows, place))[0]
        if searching := rows.where(~found):
            other, exists = self._best_nearby(searching)
            place, found = searching.place(place, other), searching.place(found, exists)
        focus.engaged[rows], self._attended[rows] = True, display.names.at(rows, place)
        seeing, missing = rows.either(found)
        if missing:
            self._attended[missing], self._failed[missing] = NIL, True
            self._buffer.fail(missing, requested=missing.pick(requested))
            self.note(missing, "No visual-object found")
        if seeing:
            place = seeing.pick(place)
            chunks = self._buffer.layout.convert(
                display.object(seeing, place, focus.location[seeing]), display.object_layout
            )
            self._buffer.set(seeing, chunks, requested=seeing.pick(requested))
            display.mark(seeing, place)
            if self.trace:
                self.trace.set_buffer(seeing, self._buffer)

    def _near(
        self, rows: Rows, features: Int[Tensor, "row *place"]
    ) -> tuple[Bool[Tensor, "row *place"], Float[Tensor, "row *place"]]:
        """Tell which features are within `:visual-movement-tolerance`, and their squared distances."""
        x, y, depth = self._display.points(features)
        point = self._focus.point[rows]
        focus_x, focus_y, _ = (point if features.ndim == 1 else point.unsqueeze(2)).unbind(dim=1)
        distances = x.sub_(focus_x).square_().add_(y.sub_(focus_y).square_())
        tolerance = across(self.core.number("visual-movement-tolerance", rows), distances)
        slope = (
            tolerance.deg2rad().tan() if isinstance(tolerance, Tensor) else math.tan(math.radians(tolerance))
        )
        return features.bool() & (distances <= (depth * slope).square()), distances

    def _best_nearby(self, rows: Rows) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the nearby feature that is most like the location given, and whether there is one."""
        display, memory = self._display, self.parts.memory
        features = display.shown[rows]
        near, distances = self._near(rows, features)
        exists, place = near.max(dim=1)
        if tied := rows.where(near.sum(dim=1) > 1):
            location, features = memory.slots_of(tied, self._focus.location[tied]), tied.pick(features)
            shared = torch.zeros_like(features)
            for slot in set(display.union_layout.slots) & set(memory.layout.slots) - {
                FEATURE_SLOT,
                *COORDINATES,
            }:
                wanted = memory.layout.slot(location, slot)[:, None]
                shared += equal(display.value(features, slot), wanted) & (wanted != NIL)
            best = least(least(tied.pick(near), -shared), tied.pick(distances))
            place = tied.place(place, self._ties.one_of(tied, best))
        return place, exists

    def after_firing(self, everyone: Rows) -> None:
        if self._slow_firings:
            self._finish_late(everyone)
        self._locations.unstuff(everyone)
        if rows := self._display.ready(everyone):
            self.note(rows, "visicon-update")
            update = self._display.update(rows)
            self._note_scene_change(rows, update)
            self._reencode(rows, update)
            self._locations.stuff(rows)

    def _note_scene_change(self, rows: Rows, update: Update) -> None:
        if self._scene_changed:
            before, deleted, added, modified = (part.sum(dim=1) for part in vars(update).values())
            share = (deleted + added + modified) / (before + added).clamp(min=1)
            enough = share >= self.core.number("scene-change-threshold", rows)
            self._scene_changed[rows] = self.core.clock.now[rows].where(enough, LONG_AGO)

    def _reencode(self, rows: Rows, update: Update) -> None:
        """Look again if what was attended has changed, or if something has appeared where nothing was."""
        if idle := rows.where(self._focus.engaged[rows] & ~self._executing[rows]):
            attended = self._attended[idle]
            place, present = self._display.find(idle, attended)
            changed = ~present | idle.pick(update.modified).gather(1, place[:, None])[:, 0]
            if blank := idle.where(attended == NIL):
                changed = blank.place(changed, self._near(blank, self._display.shown[blank])[0].any(dim=1))
            if looking := idle.where(changed):
                self._start_encoding(looking, requested=False)

    def at_last(self, everyone: Rows) -> None:
        self._locations.settle(everyone)

    def _set_stages(self, rows: Rows, *, executing: bool, processing: bool) -> None:
        self._executing[rows] = executing
        if self._processing:
            self._processing[rows] = processing

    def busy(self, buffer: str, rows: Rows) -> Answers:
        if buffer != "visual":
            return rows.full(False)
        return self._executing[rows] | self._cleared.pending(rows) if self._clears else self._executing[rows]

    def error(self, buffer: str, rows: Rows) -> Answers:
        return (self._failed if buffer == "visual" else self._locations.failed)[rows]

    def query(self, buffer: str, rows: Rows, slot: str, value: Value) -> Answers:
        match slot:
            case "attended":
                return self._locations.attended(rows, value if isinstance(value, str) else None)
            case "preparation":
                return self._cleared.pending(rows)
            case "execution":
                return self._executing[rows]
            case "processor":
                assert self._processing
                return self._processing[rows]
            case "last-command":
                return self._last_command.was(rows, value)
        assert self._scene_changed
        changed = self._scene_changed[rows] >= self.core.clock.now[rows] - self.core.duration(
            "visual-onset-span", rows
        )
        return changed if value else ~changed
