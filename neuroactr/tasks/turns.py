"""Does any task a trial at a time, so that something outside the agents can look, or choose for them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.narration import NO_ANSWER
from neuroactr.engine.run import Run
from neuroactr.engine.task import FINISHED, STOPPED, Task, response_name
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.values import String
from neuroactr.tasks.supervision import Supervisor


class Turns:
    """Agents wait as each trial begins.

    turns = Turns(task, Agents(model, 100))
    while turns.waiting.any():
        print(turns.present())
        turns.advance()
    """

    def __init__(self, task: Task, agents: Agents) -> None:
        self.task, self.trial = task, 0  # the index of the present trial
        self._supervisor = Supervisor(task, agents.count)
        self.run = agents.start(self._supervisor)
        self._lab = self.run.engine.lab
        self._lab.pauses = True
        assert self._lab.records  # the supervisor has seen to that
        self._records = self._lab.records

    @property
    def waiting(self) -> np.ndarray:
        """Which agents have the present trial before them."""
        status, done = self._lab.status.of(self.run.state), self._records.done.of(self.run.state)
        return ((status != FINISHED) & (done == self.trial)).cpu().numpy()

    def present(self) -> pd.DataFrame:
        """Return every agent's row for the present trial, as far as it is written."""
        return self._row(self.run, self.trial)

    def advance(self) -> pd.DataFrame:
        """Let the agents do the present trial, and return every agent's row for it."""
        # A choice that was made for an agent can end its trial at once. It must not go on through the next.
        status, state = self._lab.status, self.run.state
        ahead = (status.of(state) == STOPPED) & (self._records.done.of(state) > self.trial)
        status.of(state).masked_fill_(ahead, FINISHED)
        self.run.advance(watch=self._supervisor.watch)
        status.of(self.run.state).masked_fill_(ahead, STOPPED)
        self.trial += 1
        return self._row(self.run, self.trial - 1)

    def trials(self) -> pd.DataFrame:
        """Return all trials that have ended, as `simulate` gives them."""
        trials = self.task.finish(self._supervisor.collect(self.run))
        if shortfall := self._supervisor.shortfall(trials, self._supervisor.stuck_in(self.run)):
            raise NeuroactrError(shortfall)
        return trials

    def shares(self, options: Sequence[str], copies: int) -> Float[np.ndarray, "agent option"]:
        """Estimate each agent's probabilities for the present trial, by letting `copies` of it go ahead."""
        forked = self.run.fork(copies).advance(watch=self._supervisor.watch)
        choices = self._row(forked, self.trial)["choice"].to_numpy(dtype=object, na_value=NO_ANSWER)
        counts = (choices.reshape(-1, copies, 1) == np.array(options, dtype=object)).sum(axis=1)
        counts = counts + 0.5 / len(options)  # no number of copies can show that an option is impossible
        return counts / counts.sum(axis=1, keepdims=True)

    def choose(self, options: Sequence[str], choices: Int[Tensor, " agent"]) -> None:
        """Make each waiting agent's choice for it. A choice that the task ignores gives way to the next.

        An option is the key of its name, unless the experiment has `perform(rows, options)`.
        """
        experiment, lab = self.run.engine.experiment, self._lab
        keys = {label: key for key, label in getattr(self.task, "labels", {}).items()}
        codes = lab.tensor([lab.encode(String(response_name(keys.get(name, name)))) for name in options])
        open_ = self.waiting & (np.array(options)[choices.numpy()] != NO_ANSWER)
        for shift in range(len(options)):
            if not (rows := self.run.everyone.where(lab.tensor(open_, torch.bool))):
                return
            chosen = (rows.pick(choices.to(codes.device)) + shift) % len(options)
            if perform := getattr(experiment, "perform", None):
                perform(rows, chosen)
            else:
                experiment.on_key(rows, codes[chosen])
            open_ = open_ & self.waiting & self.present()["choice"].isna().to_numpy()
        if open_.any():
            raise NeuroactrError(
                f"the task '{self.task.name}' takes no key for its options as a trial begins. "
                "Give its experiment a method `perform(rows, options)` that plays an option out."
            )

    def _row(self, run: Run, trial: int) -> pd.DataFrame:
        return self.task.finish(self._records.table(run.state, only=trial))
