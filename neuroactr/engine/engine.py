"""One model, compiled for one task and device, and the step that moves all agents on."""

from collections.abc import Iterable

import torch
from jaxtyping import Bool
from torch import Tensor

from neuroactr.engine.clock import NEVER, SITTING_OUT
from neuroactr.engine.core import Core
from neuroactr.engine.devices import keep_freed_memory
from neuroactr.engine.memory import sweeping
from neuroactr.engine.modules.goal import Goal
from neuroactr.engine.modules.module import Module
from neuroactr.engine.modules.motor import Motor
from neuroactr.engine.modules.registry import MODULES
from neuroactr.engine.modules.schedule import Schedule
from neuroactr.engine.modules.vision import Vision
from neuroactr.engine.noise import derive
from neuroactr.engine.pacing import Pacers
from neuroactr.engine.parts import Parts, Watching
from neuroactr.engine.plan import buffers_used
from neuroactr.engine.procedural.module import Procedural
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.io.errors import ModelError

_UNPACED = Pacers()


class Engine:
    """Tables and code only. What changes in a run is in a `State`, so one engine can serve many."""

    def __init__(self, core: Core, task: Task | None, watching: Watching) -> None:
        keep_freed_memory()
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
        self.deadline, self._sitting_out = core.lasting_field(NEVER - 1), core.tensor(SITTING_OUT)
        # Whether the name of a stored chunk can be held anywhere but in registers and other such chunks.
        outside = self.lab.policy or core.networks or core.model.python_functions or core.has("epl")
        self._sweeps = not (outside or watching == "trace" or self.parts.memory.standing)
        self.awaits_modules = any(not isinstance(module, Goal) for module in self.modules)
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

    def step(self, everyone: Rows, pacers: Pacers = _UNPACED) -> None:
        """Move each agent to its own next event, and run that instant in ACT-R's order of priority."""
        self._advance(everyone, pacers)
        self.wake.ring(everyone)
        if ringing := self.lab.timer.ring(everyone):
            self.experiment.on_timer(ringing)
        if pacers.trials:
            pacers.trials.note_trials(everyone.state)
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

    def _advance(self, everyone: Rows, pacers: Pacers) -> None:
        """Set each agent's instant to the time of its next event, unless it sits this step out."""
        clock, state, task = self.core.clock, everyone.state, self.lab.timer.due
        own, running = clock.earliest(state, clock.model_timers), self._is_running(state)
        moving = None
        if pacer := pacers.trials:
            busy = (own < task.of(state)).logical_and_(own <= self.deadline.of(state)).logical_and_(running)
            running = pacer.free(everyone, running, busy)
            moving = running if pacer.holds_back else None  # then none of these is idle, or out of time
        if moving is None and self._hears_idle and (idle := everyone.where((own == NEVER) & running)):
            self.experiment.on_idle(idle)
            own, running = clock.earliest(state, clock.model_timers), running & self._is_running(state)
        if moving is None:
            own = own if task in state.idle else own.minimum(task.of(state))
            moving = (own <= self.deadline.of(state)).logical_and_(running)
        if pacers.firings:
            moving = pacers.firings.free(everyone, moving, own)
        torch.where(moving, own, self._sitting_out, out=clock.instant.of(state))
        torch.where(moving, own, clock.now.of(state), out=clock.now.of(state))

    def _is_running(self, state: State) -> Bool[Tensor, " agent"]:
        return self.lab.status.of(state).logical_not()  # as RUNNING is 0

    def unfinished(self, state: State) -> bool:
        """Tell whether another step could do anything."""
        due = (self.core.clock.earliest(state) <= self.deadline.of(state)) & self._is_running(state)
        return bool((due | self.core.clock.taking_part(state)).any())

    def _resolve(self, everyone: Rows) -> None:
        """Run conflict resolution for the agents whose instant is over and who have selected nothing."""
        clock, state, firing = self.core.clock, everyone.state, self.procedural.firing.due
        ready = (clock.earliest(state) > clock.instant.of(state)).logical_and_(self._is_running(state))
        if firing not in state.idle:
            ready.logical_and_(firing.of(state) == NEVER)
        self.procedural.resolve(everyone, ready)
