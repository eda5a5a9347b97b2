"""The stages of an action that the hands and the voice have in common: preparation, then execution.

An action's whole timetable is known when it is requested, so it is worked out then. The clock
stops at a change of stage only if the model could tell the difference.
"""

from collections.abc import Iterator

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO, NEVER, Milliseconds
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.language.values import Value

_START, _INITIATED, _EFFECT, _FINISH = range(4)


class LastCommand:
    """Answers the query `last-command`, if the model makes it."""

    def __init__(self, parts: Parts, buffer: str) -> None:
        self._symbols = parts.core.symbols
        asked = parts.plan.asks(buffer, "last-command")
        self._command = parts.core.field(self._symbols.encode("none")) if asked else None

    def set(self, rows: Rows, command: str) -> None:
        if self._command:
            self._command[rows] = self._symbols.encode(command)

    def was(self, rows: Rows, command: Value) -> Bool[Tensor, " row"]:
        assert self._command
        return self._command[rows] == self._symbols.encode(command)


class Stages:
    """Each agent's queue of actions. Every action carries `payload` integers to its effect."""

    def __init__(self, parts: Parts, buffer: str, payload: int) -> None:
        core, plan = parts.core, parts.plan
        self._clock = core.clock
        self._next = core.clock.timer()
        self._times = core.field(LONG_AGO, 1, 4)
        self._payload = core.field(0, 1, payload)
        self._requested, self._prepared, self._free = (core.field(LONG_AGO) for _ in range(3))
        self._cleared = core.field(LONG_AGO)
        self._abandoned = core.field(LONG_AGO)  # when a preparation that a clear cut off would have ended
        self._overlapping = not plan.waits_for(buffer)
        self._every_stage = self._overlapping or plan.watches_every_event()
        self.last_command = LastCommand(parts, buffer)

    def preparing(self, rows: Rows) -> Bool[Tensor, " row"]:
        """Tell where a request would jam."""
        return self._prepared[rows] > self._clock.now[rows]

    def busy(self, rows: Rows) -> Bool[Tensor, " row"]:
        return self._free[rows] > self._clock.now[rows]

    def query(self, rows: Rows, slot: str, value: Value) -> Bool[Tensor, " row"]:
        """Tell where a stage is busy, or answer `last-command`."""
        if slot == "last-command":
            return self.last_command.was(rows, value)
        if slot == "preparation":
            return self.preparing(rows)
        now, times = self._clock.now[rows][:, None], self._times[rows]
        started = times[:, :, _START] <= now
        if slot == "execution":
            return (started & (now < times[:, :, _FINISH])).any(dim=1)
        # The processor is busy from a request or a start until the next initiation, or a clear, is over.
        initiated, requested, cleared = times[:, :, _INITIATED], self._requested[rows], self._cleared[rows]
        freed = torch.maximum(
            initiated.where(initiated <= now, LONG_AGO).amax(dim=1),
            cleared.where(cleared <= now[:, 0], LONG_AGO),
        )
        return (started & (now < initiated)).any(dim=1) | ((requested >= freed) & (requested != LONG_AGO))

    def add(
        self,
        rows: Rows,
        preparation: Milliseconds,
        initiation: Milliseconds,
        effect: Milliseconds,
        finish: Milliseconds,
        payload: Int[Tensor, "row payload"],
    ) -> None:
        """Queue an action. All times but `preparation` count from the start of its execution."""
        now = self._clock.now[rows]
        prepared = now + preparation
        start = torch.maximum(prepared, self._free[rows])
        if self._clock.drifts:
            self._next.follow(rows.where(start == prepared))  # otherwise it follows the action before it
        times = torch.stack([start, start + initiation, start + effect, start + finish], dim=1)
        entry = self._times[rows][:, :, _FINISH].min(dim=1).indices
        self._times.put(rows, entry, times)
        self._payload.put(rows, entry, payload)
        self._requested[rows], self._prepared[rows], self._free[rows] = now, prepared, times[:, _FINISH]
        self._schedule(rows)

    def clear(self, rows: Rows, duration: Milliseconds) -> None:
        """Drop the actions that have not started, and be in preparation for `duration`."""
        now, times = self._clock.now[rows], self._times[rows]
        times = times.where(times[:, :, _START, None] <= now[:, None, None], LONG_AGO)
        self._times[rows] = times
        # ACT-R still has the event that ends an abandoned preparation: it frees that stage, and takes time.
        prepared = self._prepared[rows]
        self._abandoned[rows] = torch.maximum(prepared, self._abandoned[rows])
        self._prepared[rows] = torch.minimum(prepared.where(prepared > now, NEVER), now + duration)
        requested, cleared = self._requested[rows], self._cleared[rows]
        self._requested[rows] = requested.where((requested >= cleared) | (cleared > now), LONG_AGO)
        self._cleared[rows] = now + duration
        self._free[rows] = torch.maximum(now + duration, times[:, :, _FINISH].amax(dim=1))
        self._next.follow(rows)
        self._schedule(rows)

    def effects(self, everyone: Rows) -> Iterator[tuple[Rows, Int[Tensor, "row payload"]]]:
        """Yield the agents with an action that takes effect at this instant, and its payload."""
        if rows := self._next.ring(everyone):
            now = self._clock.now[rows]
            self.last_command.set(rows.where(self._cleared[rows] == now), "none")
            self._schedule(rows)
            due, entry = (self._times[rows][:, :, _EFFECT] == now[:, None]).max(dim=1)
            if acting := rows.where(due):
                yield acting, self._payload.at(acting, acting.pick(entry))

    def _schedule(self, rows: Rows) -> None:
        times, now = self._times[rows], self._clock.now[rows]
        if self._every_stage:
            ends = (end[rows][:, None] for end in (self._prepared, self._cleared, self._abandoned))
            times = torch.cat([times.flatten(1), *ends], dim=1)
            self._next.due[rows] = times.where(times > now[:, None], NEVER).min(dim=1).values
        else:
            effect, free = (
                time.where(time > now, NEVER) for time in (times[:, 0, _EFFECT], self._free[rows])
            )
            self._next.due[rows] = torch.minimum(effect, free)

    def reserve(self, state: State, steps: int) -> None:
        """Make room for one more action a step."""
        if self._overlapping:
            queued = self._times.of(state)[:, :, _FINISH] >= self._clock.now.of(state)[:, None]
            state.make_room((self._times, self._payload), queued.sum(dim=1), steps)


class StagedModule(Module):
    """A module whose state is that of its `Stages`."""

    _stages: Stages

    def busy(self, buffer: str, rows: Rows) -> Answers:
        return self._stages.busy(rows)

    def query(self, buffer: str, rows: Rows, slot: str, value: Value) -> Answers:
        return self._stages.query(rows, slot, value)

    def reserve(self, state: State, steps: int) -> None:
        self._stages.reserve(state, steps)
