"""A split of every task as tensors, and the batches that are drawn from it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.specs import TaskSpec
from neuroactr.llm.transcripts import Recording
from neuroactr.llm.windows import Tokens, Window


class Targets(NamedTuple):
    """What is known of some decisions of one task."""

    rows: Int[Tensor, " decision"]  # of the task's recording
    choices: Int[Tensor, " decision"]
    probabilities: Float[Tensor, "decision option"]  # 1 for the choice, if no others are known
    utilities: Float[Tensor, "decision production"]  # NaN if unknown, or if the production does not match
    conflict_sets: Int[Tensor, " decision"]  # -1 if unknown

    @classmethod
    def of(cls, trials: pd.DataFrame, task: TaskSpec) -> "Targets":
        """Return the targets of every row."""
        choices = torch.tensor(pd.Index(task.options).get_indexer(pd.Index(trials["choice"]))).clamp(min=0)
        probabilities = _columns(trials, [f"p_{option}" for option in task.options])
        probabilities = probabilities.where(
            probabilities.sum(dim=1, keepdim=True).isfinite(), torch.eye(len(task.options))[choices]
        )
        rule, sets = task.competition, torch.full_like(choices, -1)
        utilities = _columns(trials, [f"u_{name}" for name in rule.productions] if rule else [])
        for number, members in enumerate(rule.conflict_sets if rule else ()):
            matches = torch.tensor([place in members for place in range(utilities.shape[1])])
            sets[(utilities.isfinite() == matches).all(dim=1)] = number
        return cls(torch.arange(len(trials)), choices, probabilities, utilities, sets)

    def take(self, rows: Int[Tensor, " decision"]) -> "Targets":
        return Targets(*(column[rows] for column in self))


class Batch(NamedTuple):
    """Decisions in order of task: their tokens or, from a frozen backbone, their states."""

    inputs: Tokens | Float[Tensor, "decision width"]
    targets: list[Targets]


class Corpus:
    """One device's share of a split. Its units are windows or, once their states are cached, decisions."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        tasks: Sequence[TaskSpec],
        backbone: Backbone,
        share: tuple[int, int] = (0, 1),
        progress: bool = False,
    ) -> None:
        self.targets = [Targets.of(each.trials, task) for each, task in zip(recordings, tasks, strict=True)]
        windows = [
            (task, window)
            for task, recording in enumerate(recordings)
            for window in scored_windows(backbone, recording)
        ]
        rank, devices = share
        if len(windows) < devices:
            raise NeuroactrError(f"There are {len(windows)} transcripts, too few for {devices} devices.")
        # Every device must take the same number of steps, so these two are of the whole split.
        self.decisions = sum(len(window.rows) for _, window in windows) / devices
        self._least_windows, self.windows = len(windows) // devices, windows[rank::devices]
        self.states: Float[Tensor, "decision width"] | None = None
        if backbone.spec.method == "frozen":
            self._cache(backbone, progress)

    def _cache(self, backbone: Backbone, progress: bool) -> None:
        """A frozen backbone reads each window once."""
        self._places = torch.tensor([(task, row) for task, window in self.windows for row in window.rows])
        starts = np.cumsum([0, *(len(window.rows) for _, window in self.windows)]).tolist()
        renumbered = [
            window._replace(rows=list(range(start, end)))
            for (_, window), start, end in zip(self.windows, starts, starts[1:], strict=False)
        ]
        self.states = backbone.states(renumbered, len(self._places), progress=progress)

    def __len__(self) -> int:
        return len(self.windows if self.states is None else self.states)

    def steps(self, batch_size: int) -> int:
        """Return the number of batches of about `batch_size` decisions. A window is never divided."""
        steps = math.ceil(self.decisions / batch_size)
        return min(steps, self._least_windows) if self.states is None else steps

    def batch(self, units: Int[Tensor, " unit"]) -> Batch:
        units = units.sort().values
        if self.states is not None:
            inputs, (tasks, rows) = self.states[units], self._places[units].T
        else:
            chosen = [self.windows[unit] for unit in units.tolist()]
            inputs = Tokens.of([window for _, window in chosen])  # type: ignore[assignment]
            tasks, rows = torch.tensor([(task, row) for task, window in chosen for row in window.rows]).T
        return Batch(inputs, [targets.take(rows[tasks == task]) for task, targets in enumerate(self.targets)])

    def in_order(self, batch_size: int) -> "Batches":
        """Return the batches for scoring."""
        return Batches(lambda epoch: self, self.steps(batch_size), lambda: (0, 0), seed=None)


class Batches:
    """An epoch's batches. Their order depends on seed and epoch alone, so a run can resume among them.

    `place` gives the epoch, and how many of its batches are done.
    """

    def __init__(
        self,
        corpus: Callable[[int], Corpus],
        steps: int,
        place: Callable[[], tuple[int, int]],
        seed: int | None,
    ) -> None:
        self._corpus, self._steps, self._place, self._seed = corpus, steps, place, seed

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Batch]:
        epoch, done = self._place()
        corpus = self._corpus(epoch)
        order = torch.arange(max(len(corpus), self._steps)) % len(corpus)
        if self._seed is not None:
            order = order[np.random.default_rng([self._seed, epoch]).permutation(len(order))]
        yield from map(corpus.batch, order.tensor_split(self._steps)[done:])


def scored_windows(backbone: Backbone, recording: Recording) -> list[Window]:
    """Return a recording's windows with just the decisions that belong to its split."""
    scored, windows = recording.trials["scored"].tolist(), []
    for tokens, places, rows in backbone.encoder.windows(recording.transcripts):
        if own := [number for number, row in enumerate(rows) if scored[row]]:
            places, rows = [places[number] for number in own], [rows[number] for number in own]
            windows.append(Window(tokens[: places[-1] + 1], places, rows))
    return windows


def _columns(trials: pd.DataFrame, names: list[str]) -> Float[Tensor, "decision column"]:
    return torch.tensor(trials.reindex(columns=names).to_numpy(dtype="float32", na_value=np.nan))
