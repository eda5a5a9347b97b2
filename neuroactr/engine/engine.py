"""One model, compiled for one task and device, and the step that moves all agents on."""

from collections.abc import Iterable

import torch

from neuroactr.engine.clock import NEVER
from neuroactr.engine.core import Core
from neuroactr.engine.memory import sweeping
from neuroactr.engine.modules.module import Module
from neuroactr.engine.modules.motor import Motor
from neuroactr.engine.modules.registry import MODULES
from neuroactr.engine.modules.schedule import Schedule
from neuroactr.engine.modules.vision import Vision
from neuroactr.engine.noise import derive
from neuroactr.engine.pacing import Pacer
from neuroactr.engine.parts import Parts, Watching
from neuroactr.engine.plan import buffers_used
from neuroactr.engine.procedural.module import Procedural
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.task import RUNNING, Experiment, Lab, Task
from neuroactr.io.errors import ModelError


class Engine:
    """Tables and code only. What changes in a run is in a `State`, so one engine can serve many."""

    def __init__(self, core: Core, task: Task | None, watching: Watching) -> None:
        self.core, self.lab = core, Lab(core)
        self.lab.engine = self
        # Whether all its code is known to stay in range for agents outside the rows.
        self.maskable = getattr(task, "maskable", False) if task else not core.networks
        display = self.lab.display
        self.experiment = task.stage(self.lab) if task else Experiment(self.lab)
        self._scenery = display.add([core.model.features]) if core.model.features else None

        used = self._buffers_used()
        kinds = [kind for kind in MODULES if used & set(kind.buffers)]
        if missing := used.difference(*(kind.buffers for kind in kinds)):
            raise ModelError(f"the engine has no module for the buffer {', '.join(sorted(missing))}.")
        if core.model.scheduled:
            kinds.insert(0, Schedule)
        self.parts = Parts(core, self.lab, self.experiment, self._supplies(kinds, used), watching)
        self.modules = [kind(self.parts) for kind in kinds]
        self.motor = next((module for module in self.modules if isinstance(module, Motor)), None)
        self.vision = next((module for module in self.modules if isinstance(module, Vision)), None)
        by_buffer = {buffer: module for module in self.modules for buffer in module.buffers}
        self.procedural = Procedural(self.parts, by_buffer, count_each=task is None)
        self.wake = core.clock.timer(prompt=True)  # an event that only brings about conflict resolution
        self.deadline = core.lasting_field(NEVER - 1)
        # Whether the name of a stored chunk can be held anywhere but in registers and other such chunks.
        outside = self.lab.policy or core.networks or core.model.python_functions or core.has("epl")
        self._sweeps = not (outside or watching == "trace" or self.parts.memory.standing)
        self._hears_idle = type(self.experiment).on_idle is not Experiment.on_idle

    def _buffers_used(self) -> set[str]:
        """Return the buffers that the model or the task names, and those that its surroundings reach."""
        used = buffers_used(self.core.model) | set(self.lab.supplies)
        heard = "vocal" in used or self.core.model.sounds or self.lab.sounds.per_step
        return used | ({"visual"} if self.lab.display.size else set()) | ({"aural"} if heard else set())

    def _supplies(self, kinds: list[type[Module]], used: set[str]) -> dict[str, Iterable[str]]:
        """Return the slots that the modules and the task can put in each buffer."""
        supplies = {
            name: {*kind.supplies.get(name, ())}
            for kind in kinds
            for name in kind.buffers
            if name in used or name not in kind.optional
        }
        if Vision in kinds:
            display = self.lab.display
            display.build()
            supplies |= {
                "visual": {*display.object_layout.slots},
                "visual-location": {*display.location_layout.slots},
            }
        return {name: slots | self.lab.supplies.get(name, set()) for name, slots in supplies.items()}

    def start(self, everyone: Rows) -> None:
        """Bring a blank state to time 0."""
        self.core.start(everyone)
        self.reserve(everyone.state, 1)
        for timer in (*self.core.clock.model_timers, self.lab.timer):
            timer.cancel(everyone)  # which tells the host that it is idle
        self._load(everyone)
        self.experiment.start(everyone)

    def reset(self, rows: Rows) -> None:
        """Take these agents back to time 0 and a freshly loaded model, with new noise. Their instant ends."""
        core, deadline = self.core, self.deadline[rows]
        now = core.clock.now[rows]
        core.clock.earlier[rows] = core.clock.earlier[rows] + now
        self.deadline[rows] = deadline.where(deadline == NEVER - 1, deadline - now)
        core.key[rows] = derive(core.key[rows], rows.full(-1))
        core.schema.reset(rows)
        self._load(rows)

    def _load(self, rows: Rows) -> None:
        self.parts.start(rows)
        for module in self.modules:
            module.start(rows)
        self.procedural.start(rows)
        if self._scenery:
            self._scenery.show(rows)
        self.wake.start(rows, 0)

    def reserve(self, state: State, steps: int) -> None:
        """Grow the state, so that this many steps can pass with no help from the host."""
        memory = self.parts.memory
        if (more := memory.arrivals(steps)) and self._sweeps:
            sweeping.make_room(memory, state, more)
        elif more:
            memory.grow(state, more)
        for module in self.modules:
            module.reserve(state, steps)
        self.procedural.reserve(state, steps)

    def step(self, everyone: Rows, pacer: Pacer | None = None) -> None:
        """Move each agent to its own next event, and run that instant in ACT-R's order of priority."""
        self._advance(everyone, pacer)
        self.wake.ring(everyone)
        if ringing := self.lab.timer.ring(everyone):
            self.experiment.on_timer(ringing)
        if pacer:
            pacer.note_trials(everyone.state)
        for module in self.modules:
            module.before_firing(everyone)
        if firing := self.procedural.firing.ring(everyone):
            fired = self.procedural.fire(firing)
        for module in self.modules:
            module.after_firing(everyone)
        if firing:
            self.procedural.finish_firing(firing, fired)
        for module in self.modules:
            module.at_last(everyone)
        self._resolve(everyone)

    def _advance(self, everyone: Rows, pacer: Pacer | None) -> None:
        """Set each agent's instant: the time of its next event, or -1 if it sits this step out."""
        clock, state, status = self.core.clock, everyone.state, self.lab.status
        own, running = clock.earliest(state, clock.model_timers), status.of(state) == RUNNING
        if pacer:
            busy = running & (own < self.lab.timer.due.of(state)) & (own <= self.deadline.of(state))
            running = pacer.free(state, running, busy)
        if self._hears_idle and (idle := everyone.where((own == NEVER) & running)):
            self.experiment.on_idle(idle)
            own, running = clock.earliest(state, clock.model_timers), running & (status.of(state) == RUNNING)
        upcoming = own if self.lab.timer.due in state.idle else own.minimum(self.lab.timer.due.of(state))
        moving = (upcoming <= self.deadline.of(state)) & running
        instant = clock.instant.of(state).copy_(upcoming.where(moving, -1))
        torch.maximum(clock.now.of(state), instant, out=clock.now.of(state))

    def unfinished(self, state: State) -> bool:
        """Tell whether another step could do anything."""
        due = self.core.clock.earliest(state) <= self.deadline.of(state)
        due &= self.lab.status.of(state) == RUNNING
        return bool((due | (self.core.clock.instant.of(state) >= 0)).any())

    def _resolve(self, everyone: Rows) -> None:
        """Run conflict resolution for the agents whose instant is over and who have selected nothing."""
        clock, state = self.core.clock, everyone.state
        instant, firing = clock.instant.of(state), self.procedural.firing.due
        ready = (instant >= 0) & (clock.earliest(state) > instant) & (self.lab.status.of(state) == RUNNING)
        if firing not in state.idle:
            ready &= firing.of(state) == NEVER
        if resolving := everyone.where(ready):
            self.procedural.resolve(resolving)
