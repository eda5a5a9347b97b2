"""The ways of taking steps, and the choice among them. All give the same results."""

from typing import Literal, get_args

import torch

from neuroactr.engine.devices import MOST_REPLAYED
from neuroactr.engine.engine import Engine
from neuroactr.engine.pacing import FiringPacer, Pacers, TrialPacer
from neuroactr.engine.replay import Replay
from neuroactr.engine.rows import Indexed, Masked, Rows
from neuroactr.engine.state import State
from neuroactr.engine.tape import NeedsHostError, record
from neuroactr.io.errors import NeuroactrError, suggest

Driver = Literal["auto", "indexed", "masked", "phased"]

STEPS = 8  # between two looks by the host
_BEFORE_CAPTURE = 96  # indexed steps, so that a short run does not pay for capturing


class Stepper:
    """Takes one state's steps. `driver` is the way that it goes at present, and `reason` why it must."""

    def __init__(self, engine: Engine, state: State, wanted: Driver) -> None:
        if wanted not in get_args(Driver):
            raise NeuroactrError(f"unknown driver '{wanted}'. {suggest(wanted, get_args(Driver))}")
        self._engine, self._state, self._wanted = engine, state, wanted
        with torch.inference_mode(False):
            self._agents = torch.arange(state.count, device=engine.core.device)
        self.reason = "a gradient flows through it" if engine.core.differentiable else ""
        self.forget()

    def forget(self) -> None:
        """Drop what was captured, since a task may have changed its tables."""
        self.driver: Driver = "indexed" if self._wanted == "auto" else self._wanted
        self.replay: Replay | None = None
        self._captured: list[torch.Tensor] = []
        self._pacers: Pacers | None = None
        self._steps = 0

    @property
    def everyone(self) -> Rows:
        """All agents, for work between steps."""
        return (Masked if self._wanted == "masked" else Indexed)(self._state, self._agents)

    def __call__(self) -> None:
        """Take `STEPS` steps."""
        engine, state = self._engine, self._state
        if self._wanted == "auto" and self._steps == _BEFORE_CAPTURE and self._repays_capture():
            self.driver = "phased"
        self._steps += STEPS
        if self.driver != "indexed":
            state.idle.clear()  # a replay does not keep it up
            engine.reserve(state, STEPS)
            self._capture()
        everyone = self.everyone
        for _ in range(STEPS):
            if self.replay:
                self.replay()
                continue
            if self.driver == "indexed":
                engine.reserve(state, 1)
            self._step(everyone)

    def _step(self, everyone: Rows) -> None:
        self._engine.step(everyone, self._paced())

    def _paced(self) -> Pacers:
        # Unless idle work is skipped, a step costs the same whatever the agents do, and waiting adds steps.
        if self._pacers is None and self._state.count > 1 and self.driver != "masked":
            engine, records = self._engine, self._engine.lab.records
            rows = (Masked if self.driver == "phased" else Indexed)(self._state, self._agents)
            self._pacers = Pacers(
                TrialPacer(rows, records.done) if records else None,
                FiringPacer(rows, engine.procedural.firing.due) if engine.awaits_modules else None,
            )
        return self._pacers or Pacers()

    def _repays_capture(self) -> bool:
        return self._agents.is_cuda and self._engine.maskable and self._state.count <= MOST_REPLAYED

    def _capture(self) -> None:
        """Record the step, unless that has been done for the state's present tensors."""
        state = self._state
        if self.replay and all(now is then for now, then in zip(state.tensors, self._captured, strict=True)):
            return
        self.replay, self._captured = None, []
        if not self.reason and (self._agents.is_cuda or self.driver != "masked"):
            self._engine.reserve(state, 4 * STEPS)  # as it must be done again whenever the state grows
            self._paced()
            try:
                calls = record(Masked(state, self._agents), self._step)
                self.replay = Replay(calls, self._agents.device, gated=self.driver == "phased")
                self._captured = list(state.tensors)
            except (NeedsHostError, torch.OutOfMemoryError) as error:
                self.reason = str(error)
        if self.reason and self.driver != "masked":
            self.driver = "indexed"
