"""Catches a task that is faulty, never ends, or ends with nothing to show."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import psutil

from neuroactr.engine.records import Records
from neuroactr.engine.run import Run
from neuroactr.engine.task import RUNNING, Experiment, Lab, Task
from neuroactr.io.errors import NeuroactrError

_COPIES = 2  # of the results, while the blocks' tables are joined
_PACKING = 40  # the most that Parquet can be expected to shrink them

Stuck = tuple[int, str]  # how many agents, and the first


class Supervisor(Task):
    """Stands between one simulation and its task. It sees each block of the `agents` in turn."""

    _records: Records

    def __init__(self, task: Task, agents: int, *, spill: Path | None = None, collects: bool = True) -> None:
        """The trials must fit in memory or the folder `spill`, if this process `collects` them."""
        self._task, self._agents, self._spill, self._unchecked = task, agents, spill, collects
        self.maskable = getattr(task, "maskable", False)
        self._collected = 0

    def stage(self, lab: Lab) -> Experiment:
        experiment, name = self._task.stage(lab), self._task.name
        if not isinstance(experiment, Experiment):
            raise NeuroactrError(f"`stage` of the task '{name}' must return an `Experiment`.")
        if lab.records is None:
            raise NeuroactrError(f"the task '{name}' records no trials. Declare them with `lab.record`.")
        self._records = lab.records
        if self._unchecked:
            self._check_room(lab.records.bytes_per_agent() * self._agents)
            self._unchecked = False
        return experiment

    def _check_room(self, size: int) -> None:
        if self._spill:
            existing = next(
                folder for folder in (self._spill, *self._spill.absolute().parents) if folder.exists()
            )
            needed, free, where = size // _PACKING, shutil.disk_usage(existing).free, "disk"
        else:
            needed, free, where = size * _COPIES, psutil.virtual_memory().available, "memory"
        if needed > free:
            raise NeuroactrError(
                f"the trials of {self._agents:,} agents need about {needed / 1e9:,.3f} GB of {where}, and "
                f"{free / 1e9:,.3f} GB are free. Run fewer agents{'' if self._spill else ', or use `spill`'}."
            )

    def watch(self, run: Run, show: Callable[[Callable[[], float]], None] | None = None) -> None:
        """Refuse an endless trial, and `show` how many agents' worth of trials are done."""
        records, limit = self._records, self._task.longest_trial
        if len(late := (run.engine.lab.trial_time(run.everyone) > limit).nonzero()):
            raise NeuroactrError(
                f"the task '{self._task.name}' does not end: {self._describe(run, int(late[0]))} has lasted "
                f"over {limit:g} s. End it with `lab.next_trial`, or raise the task's `longest_trial`."
            )
        if show:
            show(lambda: self._collected + int(records.done.of(run.state).sum()) / records.trials)

    def collect(self, run: Run) -> pd.DataFrame:
        """Return the trials of a block that has run to its end."""
        self._collected += run.state.count
        return self._records.table(run.state)

    def stuck_in(self, run: Run) -> list[Stuck]:
        """Describe the agents of such a block that did not finish, if there are any."""
        stuck = (run.engine.lab.status.of(run.state) == RUNNING).nonzero()
        return [(len(stuck), self._describe(run, int(stuck[0])))] if len(stuck) else []

    def shortfall(self, trials: pd.DataFrame, stuck: list[Stuck]) -> str | None:
        """Say what is missing from the trials of all blocks, if anything is."""
        advice = "To see why, trace one agent, with --agent or `replay`."
        if stuck:
            count, first = sum(count for count, _ in stuck), stuck[0][1]
            return (
                f"{count:,} of {self._agents:,} agents had nothing left to do before the task ended, "
                f"first in {first}. The model did not answer, or the task did not go on: "
                f"`on_idle` or `lab.after` can end such a trial. {advice}"
            )
        if trials.empty:
            return f"no agent ended a trial. {advice}"
        if "choice" in trials and trials["choice"].isna().all():
            return f"the model never answered, in {len(trials):,} trials. {advice}"
        return None

    def _describe(self, run: Run, row: int) -> str:
        trial, agent = self._records.done.of(run.state)[row] + 1, run.engine.core.agent.of(run.state)[row]
        return f"trial {int(trial)} of agent {int(agent)}"
