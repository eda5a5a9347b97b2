"""Each agent's own clock, in whole milliseconds, and the timers that stand for its pending events."""

import functools
from collections.abc import Sequence
from typing import overload

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.indexing import Scalar
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, Schema, State
from neuroactr.equations.parameters import PerAgent

NEVER = 1 << 62
LONG_AGO = -NEVER
SITTING_OUT = NEVER + 1  # an instant at which no event is due, and after which none is
Milliseconds = int | Int[Tensor, " row"]

_LONGEST = float(1 << 50)  # an infinite or undefined latency must still fit the clock


@overload
def milliseconds(seconds: float) -> int: ...
@overload
def milliseconds(seconds: Tensor) -> Int[Tensor, " row"]: ...
def milliseconds(seconds: PerAgent) -> Milliseconds:
    """Round a duration as ACT-R does: in 32-bit floats, halves to even."""
    if isinstance(seconds, Tensor):
        return (seconds.detach().float() * 1000).round_().nan_to_num_(_LONGEST).clamp_(max=_LONGEST).long()
    return _rounded(seconds)


@functools.lru_cache(maxsize=256)
def _rounded(seconds: float) -> int:
    return round(min(float(np.float32(min(seconds, _LONGEST)) * np.float32(1000)), _LONGEST))


def in_seconds(time: Int[Tensor, "..."]) -> Float[Tensor, "..."]:
    """Turn milliseconds into the nearest float64 number of seconds, on any device."""
    # Given a plain number, CUDA multiplies by its reciprocal, which makes 350 ms 0.35000000000000003 s.
    return time.double() / (time.new_full((), 1000, dtype=torch.float64) if time.is_cuda else 1000)


def drift_of(seconds: PerAgent) -> PerAgent:
    """Return zeros that carry a duration's gradient past the rounding of the clock."""
    return seconds - seconds.detach() if isinstance(seconds, Tensor) and seconds.requires_grad else 0.0


class Due(Field):
    """The times of one kind of event. The host notes when there are none, and then spends nothing on it."""

    def __setitem__(self, rows: Rows, values: Tensor | Scalar) -> None:
        super().__setitem__(rows, values)
        if isinstance(values, Tensor) or values != NEVER:
            rows.state.idle.discard(self)
        elif self not in rows.state.idle and rows.leave_all(self.of(rows.state), NEVER):
            rows.state.idle.add(self)


class Timer:
    """At most one pending event per agent."""

    def __init__(self, clock: "Clock", due: Field, drift: Field | None) -> None:
        self._clock, self.due, self._drift = clock, due, drift

    def start(self, rows: Rows, delay: Milliseconds, seconds: PerAgent = 0.0) -> None:
        """Schedule the event, in place of any that is pending. `seconds` is the unrounded `delay`."""
        now = self._clock.now[rows]
        self.due[rows] = now if isinstance(delay, int) and not delay else now.add_(delay)
        self.follow(rows, seconds)

    def follow(self, rows: Rows, seconds: PerAgent = 0.0) -> None:
        """Note, for gradients, that the event's time is that of this instant plus `seconds`."""
        if self._drift:
            self._drift[rows] = self._clock.drift(rows) + drift_of(seconds)

    def cancel(self, rows: Rows) -> None:
        self.due[rows] = NEVER

    def pending(self, rows: Rows) -> Bool[Tensor, " row"]:
        return rows.full(False) if self.due in rows.state.idle else self.due[rows] != NEVER

    def awaiting(self, everyone: Rows) -> Rows:
        """Return the agents that have the event pending."""
        if self.due in everyone.state.idle:
            return everyone.nobody()
        return everyone.where(self.due.of(everyone.state) != NEVER)

    def ring(self, everyone: Rows) -> Rows:
        """Return the agents whose event is due at this instant, and take it off their schedule."""
        state = everyone.state
        if self.due in state.idle:
            return everyone.nobody()
        rows = everyone.where(self.due.of(state) == self._clock.instant.of(state))
        if rows:
            self.cancel(rows)
            if self._drift and self._clock.drifts:
                self._clock.drifts[rows] = self._drift[rows]
        return rows


class Clock:
    """The time of every agent.

    Where gradients are on, each time has a *drift* in seconds. It is always 0, so it changes nothing
    that happens, but its gradient is that of the unrounded time.
    """

    def __init__(self, schema: Schema, differentiable: bool) -> None:
        self._schema = schema
        self.now = schema.field(0)
        self.drifts = schema.field(0.0) if differentiable else None
        self.instant = schema.field(SITTING_OUT)  # `now`, for the agents that take part in this step
        self.earlier = schema.lasting_field(0)  # the time that passed before the latest reset
        self.model_timers: list[Timer] = []
        self.task_timers: list[Timer] = []

    def taking_part(self, state: State) -> Bool[Tensor, " agent"]:
        """Tell which agents moved in the latest step."""
        return self.instant.of(state) != SITTING_OUT

    def drift(self, rows: Rows) -> PerAgent:
        """Return the drift of `now`."""
        return self.drifts[rows] if self.drifts else 0.0

    def timer(self, *, task: bool = False, prompt: bool = False) -> Timer:
        """Declare a kind of event. An agent that awaits only its task's events is idle.

        A `prompt` event only ever comes at the time of another, so it needs no drift of its own.
        """
        drift = self._schema.field(0.0) if self.drifts and not prompt else None
        timer = Timer(self, self._schema.field(NEVER, kind=Due), drift)
        (self.task_timers if task else self.model_timers).append(timer)
        return timer

    def earliest(self, state: State, timers: Sequence[Timer] | None = None) -> Int[Tensor, " agent"]:
        """Return the time of each agent's next event, or `NEVER`."""
        timers = self.model_timers + self.task_timers if timers is None else timers
        times = [timer.due.of(state) for timer in timers if timer.due not in state.idle]
        if len(times) > 3 and not times[0].is_cpu:
            return torch.stack(times).amin(dim=0)  # in two kernels
        return functools.reduce(torch.minimum, times) if times else timers[0].due.of(state)
