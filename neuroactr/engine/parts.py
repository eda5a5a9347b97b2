"""The pieces of an engine that modules and productions work with."""

from collections.abc import Iterable, Mapping
from typing import Literal

from neuroactr.engine.buffers import EMPTY, Buffer
from neuroactr.engine.core import Core
from neuroactr.engine.details import Details
from neuroactr.engine.display import Display
from neuroactr.engine.layout import Layout
from neuroactr.engine.lisp.interpreter import Lisp
from neuroactr.engine.memory.activation import Activation
from neuroactr.engine.memory.similarity import Similarities
from neuroactr.engine.memory.store import Memory
from neuroactr.engine.networks import Networks
from neuroactr.engine.plan import Plan
from neuroactr.engine.registers import Registers
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab
from neuroactr.engine.trace import Trace

# What a run logs: nothing, each competition, or that and every event of its one agent.
Watching = Literal["details", "trace"] | None


class Parts:
    """Buffers, memory, the Lisp subset and the outside world, laid out for one model and task."""

    def __init__(
        self,
        core: Core,
        lab: Lab,
        experiment: Experiment,
        supplied: Mapping[str, Iterable[str]],
        watching: Watching,
    ) -> None:
        traced = watching == "trace"
        self.core, self.lab, self.experiment = core, lab, experiment
        self.display: Display = lab.display
        self.plan = Plan(core, supplied, keep_memory=traced)
        self.registers = Registers(core.schema)
        self.buffers = {
            name: Buffer(name, Layout(core, slots), self.registers) for name, slots in self.plan.slots.items()
        }
        self.memory = Memory(core, self.plan, self.registers, self.buffers, count_uses=traced)
        self.trace = Trace(core, self.memory, self.buffers) if traced else None
        self.details = Details(core, self.memory, lab.records) if watching else None
        self.lisp = Lisp(core, self.buffers, self.memory, self.trace)
        self.networks = Networks(core)
        self.similarities = Similarities(core, self.lisp, self.networks)
        self.activation = Activation(core, self.memory, self.buffers, self.similarities, self.lisp)

    def start(self, everyone: Rows) -> None:
        """Fill a blank state as loading the model file does."""
        self.registers.start(everyone)
        self.lisp.start(everyone)
        for buffer in self.buffers.values():
            buffer.status[everyone] = EMPTY
        for name, chunk in self.core.model.buffer_chunks.items():
            buffer, defined = self.buffers[name], self.core.model.chunks.get(chunk)
            slots = self.core.tensor(buffer.layout.encode(defined.slots if defined else {}))
            requested = name in self.core.model.requested_buffers
            buffer.set(everyone, slots, requested=requested, origin=self.core.symbols.encode(chunk))
            if self.trace:
                self.trace.note(everyone, name, f"SET-BUFFER-CHUNK {name.upper()} {chunk.upper()}")
