"""A task as agents meet it while they follow people's trials."""

import warnings
from collections.abc import Callable
from functools import cache

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.records import Records
from neuroactr.engine.rows import Rows
from neuroactr.engine.run import Run
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.estimation.steering import Steering
from neuroactr.estimation.trials import Trials
from neuroactr.io.errors import ModelWarning, NeuroactrError
from neuroactr.io.tables import flags, numbers, source_of
from neuroactr.tasks.supervision import Supervisor


class Script:
    """The columns of people's trials, by episode and step. Each is read when a task first asks for it."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.numbers: Callable[[str, bool], Float[Tensor, "episode step"]] = cache(self._numbers)
        self.labels: Callable[[str], tuple[list[str], Int[Tensor, "episode step"]]] = cache(self._labels)

    def _numbers(self, column: str, truths: bool) -> Float[Tensor, "episode step"]:
        script = self.trials.script
        return self.trials.grid(
            flags(script, column) if truths else numbers(script, column, allow_missing=True)
        )

    def _labels(self, column: str) -> tuple[list[str], Int[Tensor, "episode step"]]:
        """Return a column's distinct texts, and the position among them of each trial's, or -1."""
        positions, names = self.trials.script[column].factorize()
        return [*map(str, names)], self.trials.grid(positions, -1).long()


class Follower(Task):
    """Stages the task for `each` agents to an episode, who stop as each trial begins."""

    records: Records
    steering: Steering

    def __init__(self, script: Script, episodes: Int[Tensor, " episode"], each: int) -> None:
        self._script, self._episodes, self._each = script, episodes, each
        self._task, self._asked = script.trials.task, False
        self._grids: dict[str, tuple[Tensor, Tensor]] = {}
        self.supervisor = Supervisor(self._task, len(episodes) * each)

    def stage(self, lab: Lab) -> Experiment:
        self._lab, self.steering, known = lab, Steering(lab), len(lab.core.streams)
        lab.script, lab.pauses = self._observed, True
        experiment, trials, name = self.supervisor.stage(lab), self._script.trials, self._task.name
        self._streams = [lab.chance, *lab.core.streams[known:]]
        assert lab.records
        self.records, lab.records.scores = lab.records, None
        if not lab.records.is_text("choice"):
            raise NeuroactrError(
                f"the task '{name}' must record a `choice`, as `str` or as a list of labels."
            )
        if trials.timed and "rt" not in lab.records:
            raise NeuroactrError(
                f"the task '{name}' records no `rt`. Fit the choices alone, with --choices-only."
            )
        if (longest := int(trials.lengths.max())) > lab.records.trials:
            raise NeuroactrError(
                f"{source_of(trials.table)}: a participant has {longest:,} trials, "
                f"and the task only {lab.records.trials:,}."
            )
        return experiment

    def column(self, name: str, truths: bool = False) -> tuple[Tensor, Tensor]:
        """Return a column by episode and step as the task would record it, and where it is known."""
        if name not in self._grids:
            if self.records.is_text(name):
                names, positions = self._script.labels(name)
                positions = positions[self._episodes]
                values, known = (
                    torch.tensor([*(self.records.code(name, text) for text in names), 0])[positions],
                    positions >= 0,
                )
            else:
                values = self._script.numbers(name, truths)[self._episodes]
                values, known = values.nan_to_num(), ~values.isnan()
            self._grids[name] = values.to(self._lab.core.device), known.to(self._lab.core.device)
        return self._grids[name]

    def _observed(self, rows: Rows, name: str, own: Tensor) -> Tensor:
        self._asked = True
        if name not in self._script.trials.script:
            warnings.warn(
                f"the data have no column '{name}', so it is simulated.", ModelWarning, stacklevel=2
            )
            return own
        values, known = self.column(name, own.dtype == torch.bool)
        place = (
            self._lab.core.agent[rows] // self._each,
            self.records.done[rows].clamp(max=known.shape[1] - 1),
        )
        return values[place].to(own.dtype).where(known[place], own)

    def check_trial(self, run: Run, step: int) -> None:
        """Refuse a trial that did not end, or that was not the one that the participant had."""
        name = self._task.name
        if (self.records.done.of(run.state) <= step).any():
            raise NeuroactrError(
                f"the task '{name}' did not get to the end of trial {step + 1}. To see why, `simulate` it."
            )
        if not self._asked and any(stream.used(run.state) for stream in self._streams):
            raise NeuroactrError(
                f"the task '{name}' draws at random, so agents would not get what the participants got. "
                "Pass each draw through `lab.observed`, which reads it from the data."
            )
