"""A run in progress, and the loop that drives it."""

from collections.abc import Callable

import torch
from jaxtyping import Float, Int, Shaped
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import NEVER, in_seconds
from neuroactr.engine.devices import threads_for
from neuroactr.engine.drivers import STEPS, Driver, Stepper
from neuroactr.engine.engine import Engine
from neuroactr.engine.noise import agent_keys, derive
from neuroactr.engine.procedural.utility import LearnedUtilities
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.task import RUNNING, STOPPED
from neuroactr.io.errors import ModelError, NeuroactrError

STANDSTILL = 1000  # steps with no time passing that count as an endless loop


class Run:
    """The state of a batch of agents, with the engine that moves it. `Agents.start` makes one."""

    def __init__(self, engine: Engine, state: State, driver: Driver = "auto") -> None:
        self.engine, self.state, self.driver = engine, state, driver
        self.stepper, self._advanced = Stepper(engine, state, driver), False

    @property
    def everyone(self) -> Rows:
        """All agents, as the driver hands them to the modules."""
        return self.stepper.everyone

    def begin(self, seed: int, first: int) -> "Run":
        """Bring a blank state to time 0, with agents numbered from `first`."""
        core, everyone = self.engine.core, self.everyone
        core.key[everyone] = agent_keys(seed, first, everyone.size, core.device)
        core.agent[everyone] = first + everyone.agents
        self.engine.start(everyone)
        self._advanced = False
        return self

    def restart(self, seed: int, first: int) -> "Run":
        """Begin again with new agents, numbered from `first`, with the same memory, engine and graphs."""
        self.engine.core.schema.clear(self.everyone)
        return self.begin(seed, first)

    def advance(self, seconds: float | None = None, *, watch: Callable[["Run"], None] | None = None) -> "Run":
        """Run until each agent has nothing left to do, stops, or has used `seconds` more of its own time.

        `watch` is called every few steps.
        """
        if seconds is not None and not 0 <= seconds < 1e15:
            raise NeuroactrError(
                f"the time to run must be a finite number of seconds, 0 or more, not {seconds}."
            )
        engine, state, everyone = self.engine, self.state, self.everyone
        clock, status = engine.core.clock, engine.lab.status
        if self._advanced:
            self.stepper.forget()
        self._advanced = True
        if stopped := everyone.where(status[everyone] == STOPPED):
            status[stopped] = RUNNING
            engine.wake.start(stopped, 0)
        engine.deadline[everyone] = (
            NEVER - 1 if seconds is None else clock.now[everyone] + round(seconds * 1000)
        )
        each = engine.parts.registers.width + len(engine.parts.memory.shared.in_memory)
        with threads_for(state.count * each):
            self._loop(everyone, watch)
        cut_short = everyone.where((clock.earliest(state) != NEVER) & (status[everyone] == RUNNING))
        clock.now[cut_short] = engine.deadline[cut_short]
        if clock.drifts:
            clock.drifts[cut_short] = 0.0
        return self

    def _loop(self, everyone: Rows, watch: Callable[["Run"], None] | None) -> None:
        engine, state, clock = self.engine, self.state, self.engine.core.clock
        lived, still = clock.now[everyone] + clock.earlier[everyone], everyone.full(0)
        while True:
            with torch.autocast(engine.core.device.type, enabled=False):
                self.stepper()
            engine.core.raise_faults(state)
            if watch:
                watch(self)
            if not engine.unfinished(state):
                return
            before, lived = lived, clock.now.of(state) + clock.earlier.of(state)
            still = (still + STEPS * clock.taking_part(state)) * (lived == before)
            if still.max() >= STANDSTILL:
                raise ModelError(self._describe_loop(int(still.argmax())))

    def _describe_loop(self, agent: int) -> str:
        procedural, now = self.engine.procedural, self.engine.core.clock.now.of(self.state)[agent]
        if self.engine.lab.timer.due.of(self.state)[agent] <= now:
            return f"the task loops with no time passing: its timer rang {STANDSTILL:,} times at one instant."
        latest = procedural.rules.productions[int(procedural.selected.of(self.state)[agent])].name
        return (
            f"the model loops with no time passing: {STANDSTILL:,} steps "
            f"at {float(self.time[agent]):.3f} s, most recently the production {latest}. "
            "Give a production of the loop an action time (:at, :dat) above 0."
        )

    @property
    def time(self) -> Float[Tensor, " agent"]:
        """Each agent's clock, in seconds."""
        clock = self.engine.core.clock
        return in_seconds(clock.now.of(self.state)) + clock.drift(self.everyone)

    @property
    def productions(self) -> list[str]:
        """The productions' names, in the order of `utilities` and `firings`.

        After the model's own come those that any agent has compiled. `(first+second)#k` is the k-th
        that an agent built from those parents, so it need not be the same production in two agents.
        """
        return self.engine.procedural.named(self.state)[0]

    @property
    def firings(self) -> Int[Tensor, "agent *production"]:
        """How often each agent has fired each production or, in a task, any production."""
        firings = self.engine.procedural.firings.of(self.state)
        return self._by_name(firings, 0) if firings.dim() > 1 else firings

    @property
    def utilities(self) -> Float[Tensor, "agent production"] | None:
        """Each agent's utilities, if the model learns them. NaN is for a production that it has not built."""
        utilities = self.engine.procedural.utilities
        if not isinstance(utilities, LearnedUtilities):
            return None
        return self._by_name(utilities.utility.of(self.state), torch.nan)

    def _by_name(
        self, table: Shaped[Tensor, "agent row"], blank: float
    ) -> Shaped[Tensor, "agent production"]:
        rows = self.engine.procedural.named(self.state)[1]
        return table.gather(1, rows.clamp(min=0)).masked_fill(rows < 0, blank)

    @property
    def trials(self) -> dict[str, Tensor]:
        """The task's columns, each a tensor of agents by trials."""
        return self.engine.lab.records.tensors(self.state) if self.engine.lab.records else {}

    @property
    def trace(self) -> str:
        """The events so far of a traced run, a line each."""
        trace = self.engine.parts.trace
        if trace is None:
            raise NeuroactrError("this run keeps no trace. Start it with `traced=True`.")
        return "\n".join(map(str, trace.log.events))

    def chose(self, response: str, column: str = "choice") -> Float[Tensor, "agent trial"]:
        """Return 1 where the response was this option, key or word, 0 for another, and NaN for none."""
        if self.engine.lab.records is None:
            raise NeuroactrError("this run records no trials.")
        return self.engine.lab.records.indicator(self.state, column, response)

    def mean(self, values: Shaped[Tensor, "agent *measure"]) -> Float[Tensor, "*measure"]:
        """Return the mean over agents, leaving out NaN, with the gradient of its expected value.

        A plain mean would miss how the parameters change which choices are made.
        """
        score = self.engine.core.score
        return equations.expectation(values, score.of(self.state) if score else None)

    def mean_by_trial(self, values: Shaped[Tensor, "agent trial"]) -> Float[Tensor, " trial"]:
        """As `mean`, with a steadier gradient, for values that depend on nothing after their own trial."""
        records = self.engine.lab.records
        if records is None or values.shape[:2] != (self.state.count, records.trials):
            raise NeuroactrError("`mean_by_trial` needs a task, and values by agent and trial.")
        return equations.expectation(values, records.scores.of(self.state) if records.scores else None)

    def select(self, agents: Int[Tensor, " agent"]) -> "Run":
        """Return a copy with these agents. Each goes on exactly as it would have here."""
        return Run(self.engine, self.state.select(agents.to(self.engine.core.device)), self.driver)

    def fork(self, copies: int) -> "Run":
        """Return `copies` of each agent, side by side. They share its past and have futures of their own."""
        order = torch.arange(self.state.count * copies, device=self.engine.core.device)
        forked, key = self.select(order // copies), self.engine.core.key
        key.of(forked.state).copy_(derive(key.of(forked.state), 1 + order % copies))
        return forked

    def detach(self) -> "Run":
        """Return a copy through which no gradient flows back to the run so far."""
        return Run(self.engine, self.state.detach(), self.driver)
