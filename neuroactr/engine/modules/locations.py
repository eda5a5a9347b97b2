"""The `where` half of vision: location requests, and stuffing the visual-location buffer."""

from collections.abc import Callable
from dataclasses import replace

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.buffers import FULL, UNREQUESTED
from neuroactr.engine.clock import NEVER, Timer, milliseconds
from neuroactr.engine.display import COORDINATES
from neuroactr.engine.geometry import VIEWING_DISTANCE
from neuroactr.engine.layout import Chunks
from neuroactr.engine.modules.search import EXTREMES, least, narrow, split_words
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import FEATURE_SLOT
from neuroactr.engine.reductions import count, first
from neuroactr.engine.requests import VARYING, Line, Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import ByColumn
from neuroactr.engine.values import NIL, numbers
from neuroactr.language.productions import Slot
from neuroactr.language.values import Variable

_DEFAULT = (Slot(":attended", "new"), Slot("screen-x", "lowest"))
_AXES = {"current-x": 0, "current-y": 1, "current-distance": 2}


def point_of(parts: Parts, chunks: Chunks) -> Float[Tensor, "row xyz"]:
    """Return the coordinates of chunks in memory's layout. x and y are NaN where a chunk has none."""
    points = numbers(parts.memory.layout.some(chunks, COORDINATES)).float()
    points[:, 2].nan_to_num_(nan=VIEWING_DISTANCE)
    return points


class Focus:
    """Where visual attention is."""

    def __init__(self, parts: Parts) -> None:
        self.location = parts.registers.allocate()  # the chunk that the latest shift was given
        self.point = parts.core.field(0.0, 3, kind=ByColumn)
        self.feature = parts.core.field(NIL)  # the feature that `location` was made from
        self.engaged = parts.core.field(False)  # False at first and after a `clear`

    def follow(self, rows: Rows, other: "Focus") -> None:
        """Move to where `other` is."""
        if other is not self:
            self.location[rows], self.point[rows] = other.location[rows], other.point[rows]
            self.feature[rows] = other.feature[rows]


class Locations:
    """The visual-location buffer."""

    def __init__(self, parts: Parts, focus: Focus, follows_firing: Callable[[Rows, Timer], Tensor]) -> None:
        """`follows_firing` tells where a timer that has just started is due with the selected production."""
        self._follows_firing = follows_firing
        self._parts, self._core, self._display, self._focus = parts, parts.core, parts.display, focus
        self.buffer = parts.buffers["visual-location"]
        self.failed = self._core.field(False)
        self._ties = self._core.draws("location")
        self._varying = bool(parts.plan.held_symbols & {*EXTREMES, "current"})
        self._unstuff = self._core.clock.timer()
        changed = any(
            a.buffer == "visual-location" and a.kind in "=@" and (a.slots or a.source)
            for a in parts.plan.actions
        )
        self._stuffed = parts.registers.allocate(len(self.buffer.layout)) if changed else None
        # Each form of `set-visloc-default` that has been asked for, and each agent's own form and values.
        default = self._core.model.visloc_default
        self._defaults = [tuple(_DEFAULT if default is None else default)]
        self._default = self._core.field(1)
        setting = [
            r for r in parts.plan.requests("visual-location") if Slot("set-visloc-default", "t") in r.slots
        ]
        self._default_values = parts.registers.allocate(
            max((len(request.slots) for request in setting), default=0)
        )
        # What keeps such a request from stuffing the buffer: a `+visual>` or an unstuffing at its instant.
        self._held_at = self._core.field(NEVER) if setting else None
        self._unstuffs_first = self._core.field(False) if setting else None

    def hold(self, rows: Rows) -> None:
        """Note a `+visual>` action. Vision stays locked for any further firing at this instant."""
        if self._held_at:
            self._held_at[rows] = self._core.clock.now[rows]

    def request(self, rows: Rows, request: Request) -> Rows | None:
        """Answer a request. Return the agents, within `rows`, that found what they asked for."""
        setting = request.line("set-visloc-default")
        if setting and setting.given is None:
            self._set_default(rows, [line for line in request.lines if line is not setting])
            return None
        place, found = self._search(rows, request)
        self.failed[rows] = ~found
        finding, missing = rows.either(found)
        if missing:
            self.buffer.fail(missing)
            if self._parts.trace:
                self._parts.trace.note(missing, "visual", "find-loc-failure")
        if finding:
            self._deliver(finding, finding.pick(place), requested=True)
        return finding

    def stuff(self, rows: Rows) -> None:
        """Put the match of the default request in each buffer that has no chunk."""
        if not (empty := rows.where(~self.buffer.has(rows))):
            return
        for number, asking in empty.split(self._default[empty], len(self._defaults) + 1):
            place, found = self._search(asking, self._default_request(asking, self._defaults[number - 1]))
            if stuffing := asking.where(found):
                self._deliver(stuffing, stuffing.pick(place), requested=False)
                self._schedule_unstuffing(stuffing)

    def unstuff(self, everyone: Rows) -> None:
        """Withdraw stuffed chunks that have gone unused too long. A firing at this instant comes first."""
        if (due := self._unstuff.ring(everyone)) and (
            rows := due.where(self.buffer.has(due, FULL | UNREQUESTED))
        ):
            self.buffer.erase(rows)
            if self._parts.trace:
                self._parts.trace.note(rows, "visual", "ERASE-BUFFER VISUAL-LOCATION")

    def settle(self, everyone: Rows) -> None:
        """Call off the unstuffing of chunks that were used, so that it does not prolong the run."""
        if rows := self._unstuff.awaiting(everyone):
            untouched = self.buffer.has(rows, FULL | UNREQUESTED)
            if self._stuffed:
                untouched &= (self._stuffed[rows] == self.buffer.slots[rows]).all(dim=1)
            if used := rows.where(~untouched):
                self._unstuff.cancel(used)

    def attended(self, rows: Rows, marker: str | None) -> Bool[Tensor, " row"]:
        """Answer the query `attended` about the chunk in the buffer."""
        place, present = self._display.find(rows, self.buffer.slot(rows, FEATURE_SLOT))
        passed = self._display.attended(rows, marker).gather(1, place[:, None])[:, 0]
        return self.buffer.has(rows) & passed.where(present, marker is None)

    def _deliver(self, rows: Rows, place: Int[Tensor, " row"], *, requested: bool) -> None:
        chunks = self.buffer.layout.convert(
            self._display.location(rows, place), self._display.location_layout
        )
        self.buffer.set(rows, chunks, requested=requested)
        if self._parts.trace:
            self._parts.trace.set_buffer(rows, self.buffer)

    def _schedule_unstuffing(self, rows: Rows) -> None:
        if (delay := self._core.setting("unstuff-visual-location")) is not None:
            self._unstuff.start(
                rows, self._core.duration("visual-onset-span", rows) if delay is True else milliseconds(delay)
            )
            if self._unstuffs_first:
                self._unstuffs_first[rows] = ~self._follows_firing(rows, self._unstuff)
            if self._stuffed:
                self._stuffed[rows] = self.buffer.slots[rows]

    def _set_default(self, rows: Rows, lines: list[Line]) -> None:
        form = tuple(Slot(line.name, line.value, line.modifier) for line in lines)
        if form not in self._defaults:
            self._defaults.append(form)
        self._default[rows] = self._defaults.index(form) + 1
        values = self._default_values[rows]
        for position, line in enumerate(lines):
            values[:, position] = line.codes
        self._default_values[rows] = values
        barred = self._display.locked[rows]
        if self._held_at and self._unstuffs_first:
            now = self._core.clock.now[rows]
            # An unstuffing that was decided on before the firing erases whatever the firing stuffs.
            barred |= (self._held_at[rows] == now) | (
                self._unstuffs_first[rows] & (self._unstuff.due[rows] == now)
            )
        self.stuff(rows.where(~barred))

    def _default_request(self, rows: Rows, form: tuple[Slot, ...]) -> Request:
        lines = []
        for position, slot in enumerate(form):
            if isinstance(slot.value, Variable):
                codes = self._default_values[rows][:, position]
            else:
                codes = rows.full(self._core.symbols.encode(slot.value))
            lines.append(Line(str(slot.name), slot.modifier, slot.value, codes))
        return Request(tuple(lines))

    def _search(self, rows: Rows, request: Request) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the place of the best feature, and whether there is one."""
        display, symbols = self._display, self._core.symbols
        features, tests = display.shown[rows], request.tests
        eligible = features.bool()
        if marker := request.line(":attended"):
            for line in split_words(marker, ("t", "new"), symbols):
                passed = display.attended(rows, line.value if isinstance(line.value, str) else None)
                eligible = eligible & line.or_not_given(passed if line.modifier == "=" else ~passed)
        if self._varying:
            tests = [part for line in tests for part in split_words(line, ("current",), symbols)]
        tests = [self._with_current(rows, line) if line.value == "current" else line for line in tests]
        # One plain test, such as of the kind, tends to leave few places for the others.
        if not self._varying and tests and tests[0].value not in EXTREMES:
            eligible, tests = eligible & tests[0].admits(display.value(features, tests[0].name)), tests[1:]
        if (places := rows.occupied(eligible)) is not None:
            features, eligible = (each.T.index_select(0, places).T for each in (features, eligible))
        eligible = narrow(eligible, tests, lambda slot: display.value(features, slot), symbols, self._varying)
        if nearest := request.line(":nearest"):
            eligible = least(eligible, self._distances(rows, nearest, display.points(features)))
        found, place = first(eligible)
        if tied := rows.where(count(eligible) > 1):
            onsets = display.onset[tied] if places is None else display.onset.at(tied, places[None])
            place = tied.place(place, self._ties.one_of(tied, least(tied.pick(eligible), -onsets)))
        return place if places is None else places.index_select(0, place), found

    def _with_current(self, rows: Rows, line: Line) -> Line:
        """Test against the attended feature's value, or drop the test if it has none."""
        place, present = self._display.find(rows, self._focus.feature[rows])
        if gone := rows.where(~present):
            # The attended location may since have merged with that of a feature just like it.
            memory = self._parts.memory
            chunks = memory.slots_of(gone, self._focus.location[gone])
            other, exists = self._display.find(gone, memory.layout.slot(chunks, FEATURE_SLOT))
            place, present = gone.place(place, other), gone.place(present, exists)
        codes = self._display.value(self._display.shown.at(rows, place), line.name)
        given = present & self._focus.engaged[rows] & (codes != NIL)
        return replace(
            line, value=VARYING, codes=codes, given=given if line.given is None else given & line.given
        )

    def _distances(
        self, rows: Rows, nearest: Line, points: list[Float[Tensor, "row place"]]
    ) -> Float[Tensor, "row place"]:
        origin = self._focus.point[rows].where(self._focus.engaged[rows][:, None], 0.0)
        origin[:, 2] += VIEWING_DISTANCE * ~self._focus.engaged[rows]
        symbols, axes = self._core.symbols, rows.full(1.0, 3)
        for word, axis in _AXES.items():
            if nearest.value in (word, VARYING):
                named = torch.arange(3, device=axes.device) == axis
                axes = axes * (named | (nearest.codes != symbols.encode(word))[:, None])
        if nearest.value not in (*_AXES, "current"):
            relative = (axes.sum(dim=1) == 1) | (nearest.codes == symbols.encode("current"))
            origin = origin.where(
                relative[:, None], point_of(self._parts, self._parts.memory.slots_of(rows, nearest.codes))
            )
        # A chunk with no coordinates is equally far from everything.
        along = zip(points, origin.split(1, dim=1), axes.split(1, dim=1), strict=True)
        x, y, z = (((point - start) * used).square() for point, start, used in along)
        return (x + y + z).nan_to_num()
