"""The calls that a model file schedules with `schedule-event`."""

from collections.abc import Sequence
from itertools import groupby

from neuroactr.engine.clock import NEVER, milliseconds
from neuroactr.engine.modules.module import Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.rows import Rows
from neuroactr.language.model import ScheduledCall


class _Timetable:
    """Calls by time and then by priority, and how far each agent has come through them."""

    def __init__(self, parts: Parts, calls: Sequence[ScheduledCall]) -> None:
        self._parts, core = parts, parts.core
        ordered = sorted(calls, key=lambda call: (milliseconds(call.time), -call.priority))
        instants = {time: list(each) for time, each in groupby(ordered, lambda call: milliseconds(call.time))}
        self._calls, self._times = list(instants.values()), core.tensor([*instants, NEVER]).clamp(min=0)
        self._done, self._next = core.field(0), core.clock.timer()

    def start(self, everyone: Rows) -> None:
        self._next.due[everyone] = self._times[0]

    def run(self, everyone: Rows) -> None:
        if not (rows := self._next.ring(everyone)):
            return
        parts, done = self._parts, self._done[rows] + 1
        self._done[rows], self._next.due[rows] = done, self._times.take(done.clamp(max=len(self._calls)))
        for number, due in rows.split(done, len(self._calls) + 1):
            for call in self._calls[number - 1]:
                arguments = [due.full(parts.core.symbols.encode(value)) for value in call.arguments]
                if parts.trace:
                    parts.trace.note(due, "none", call.function, *arguments)
                parts.lisp.call(call.function, due, arguments)


class Schedule(Module):
    """A call of negative priority comes after the actions of a production that fires at its instant."""

    buffers = ()

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        calls = self.core.model.scheduled
        self._early = _Timetable(parts, [call for call in calls if call.priority >= 0])
        self._late = _Timetable(parts, [call for call in calls if call.priority < 0])

    def start(self, everyone: Rows) -> None:
        self._early.start(everyone)
        self._late.start(everyone)

    def before_firing(self, everyone: Rows) -> None:
        self._early.run(everyone)

    def after_firing(self, everyone: Rows) -> None:
        self._late.run(everyone)
