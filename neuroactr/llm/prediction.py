"""Using a trained head. Nothing here needs Lightning."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard, overload

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from neuroactr.engine.narration import Narration, Trial
from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import labels
from neuroactr.llm.backbone import Backbone, find_device, find_dtype
from neuroactr.llm.checkpoint import read_checkpoint, require_fit, stored_shapes
from neuroactr.llm.followers import Followers
from neuroactr.llm.head import ChoiceHead, Reading
from neuroactr.llm.psych101 import holds_transcripts, read_transcripts
from neuroactr.llm.specs import Competition, Dtype, HeadSpec, TaskSpec
from neuroactr.llm.transcripts import (
    Recording,
    check_trials,
    example_text,
    is_forced,
    needed_columns,
    pick,
    read_trials,
    transcribe,
)
from neuroactr.tasks.catalogue import TASKS, TaskLike, load_task
from neuroactr.tasks.narrations import WORDINGS

Trials = pd.DataFrame | Sequence[Trial] | str | Path
_ROWS_AT_ONCE = 8192


class TrainedHead(nn.Module):
    """A choice head with its backbone and wordings.

        head = load_head("building-sticks")
        head.predict({"a": 15, "b": 250, "c": 55, "target": 125})

    Trials are a DataFrame, a list of rows, or the path of a table or of transcripts. `task` says which
    of several tasks a table is of, and `columns` gives their name for any of our columns.
    """

    def __init__(
        self,
        spec: HeadSpec,
        backbone: Backbone,
        head: ChoiceHead,
        narrations: Sequence[Narration | None],
        followers: Sequence[Followers | None],
    ) -> None:
        super().__init__()
        self.spec, self.backbone, self.head, self.narrations = spec, backbone, head, narrations
        self.tasks, self.followers = [task.name for task in spec.tasks], followers

    @property
    def options(self) -> tuple[str, ...]:
        """The options of its one task."""
        return tuple(self.spec.tasks[self.number(None)].options)

    def number(self, task: str | None) -> int:
        """Return a task's position. A head with one task needs no name."""
        return self.tasks.index(pick(task, self.tasks, "task"))

    @overload
    def predict(self, trials: Trial, task: str | None = None, **settings: Any) -> dict[str, float]: ...
    @overload
    def predict(self, trials: Trials, task: str | None = None, **settings: Any) -> pd.DataFrame: ...
    def predict(
        self, trials: Trial | Trials, task: str | None = None, **settings: Any
    ) -> dict[str, float] | pd.DataFrame:
        """Return each option's probability: a dict for one trial, or a table with a row for each trial.

        A row's past is the same player's earlier rows that have a `choice`. Its own choice is never seen.
        """
        if _is_one_trial(trials):
            only = self.predict([trials], task, **settings).iloc[0]
            return {str(option): share for option, share in only.items()}
        shares = self.explain(trials, task, **settings).filter(regex="^p_")
        return shares.rename(columns=lambda name: name.removeprefix("p_"))

    def explain(
        self,
        trials: Trial | Trials,
        task: str | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """Return `agent`, `trial`, `choice` and `p_OPTION` for each trial, and what ACT-R's rule adds.

        That is the likeliest `production` (of those that lead to the row's `choice`, if it has one), and
        `u_PRODUCTION`, the utility of each production that probably matches. Where agents follow the
        players, `added_PRODUCTION` is what the head adds to their utility.
        """
        recordings = self.recordings(trials, task, columns)
        tables = [self._explained(number, each, progress) for number, each in recordings.items()]
        table = pd.concat(tables)
        if len(tables) > 1:
            lines = np.concatenate([each.trials["line"] for each in recordings.values()])
            table = table.iloc[lines.argsort(kind="stable")]
        index = trials.dropna(how="all").index if isinstance(trials, pd.DataFrame) else range(len(table))
        return table.set_axis(index)

    def transcripts(
        self, trials: Trial | Trials, task: str | None = None, *, columns: Mapping[str, str] | None = None
    ) -> list[str]:
        """Return the text that the backbone reads for these trials."""
        recordings = self.recordings(trials, task, columns).values()
        return [each.text for found in recordings for each in found.transcripts]

    def recordings(
        self, trials: Trial | Trials, task: str | None = None, columns: Mapping[str, str] | None = None
    ) -> dict[int, Recording]:
        """Return each task's checked trials and their transcripts, or raise `NeuroactrError`."""
        if holds_transcripts(trials):
            return self._ready_made(str(trials), task)
        number = self.number(task)
        if (narration := self.narrations[number]) is None:
            raise NeuroactrError(
                f"The head learned {self.tasks[number]} from transcripts, so give it those, in a .jsonl file."
            )
        rows = [trials] if _is_one_trial(trials) else trials
        data = rows if isinstance(rows, str | Path) else pd.DataFrame(rows)
        checked = check_trials(
            read_trials(data, needed_columns(narration), columns or {}),
            narration,
            self.spec.tasks[number].options,
        )
        if followers := self.followers[number]:
            return {number: followers.recording(checked, narration)}
        return {number: Recording(checked, transcribe(checked, narration))}

    @torch.no_grad()
    def read(self, number: int, recording: Recording, progress: bool = False) -> Reading:
        """Return the head's outputs for every row of one task's recording, on the CPU."""
        windows = self.backbone.encoder.windows(recording.transcripts)
        states = self.backbone.states(windows, len(recording.trials), progress=progress)
        if self.followers[number]:
            unread = (states == 0).all(dim=1)

            def follow(added: dict[str, Tensor]) -> Any:
                return self.followed(
                    number, recording, {n: each.cpu() * ~unread for n, each in added.items()}
                )

            readings = [self.head(states, number, follow)]
        else:
            readings = [self.head(part, number) for part in states.split(_ROWS_AT_ONCE)]
        parts: Any = [
            None if each[0] is None else torch.cat(each).cpu().float() for each in zip(*readings, strict=True)
        ]
        return Reading(*parts)

    @torch.no_grad()
    def followed(
        self, number: int, recording: Recording, added: Mapping[str, Tensor] | None = None
    ) -> Tensor | None:
        """Return the log-probabilities of any agents that follow people: alone, or with `added` utilities."""
        if not (followers := self.followers[number]) or (recording.followed is not None and not added):
            return recording.followed
        return followers(recording.trials, self._steps(number), added=added)

    def actr_parameters(self, task: str | None = None) -> dict[str, float]:
        """Return the ACT-R parameters that trained with the head."""
        followers = self.followers[number := self.number(task)]
        values = followers.parameters(self._steps(number)) if followers else {}
        return {name: value.item() for name, value in values.items()}

    def _steps(self, number: int) -> Any:
        return self.head.readouts[number].steps

    def _ready_made(self, path: str, task: str | None) -> dict[int, Recording]:
        experiments, found = read_transcripts(path), {}
        if task is not None and len(experiments) > 1:
            raise NeuroactrError(f"{path} holds several experiments, and each names its own task.")
        for experiment, (trials, transcripts, _) in experiments.items():
            alone = len(experiments) == len(self.tasks) == 1
            number = self.number(task if task or alone else experiment)
            if self.followers[number]:
                raise NeuroactrError(f"{path}: this head has agents follow each player, so it needs a table.")
            if self.narrations[number] is not None:
                message = f"the head learned {self.tasks[number]} in its own wording, and knows no other."
                warnings.warn(message, stacklevel=1)
            choices = labels(trials, "choice", self.spec.tasks[number].options)
            found[number] = Recording(trials.assign(choice=choices), transcripts)
        return found

    def _explained(self, number: int, recording: Recording, progress: bool) -> pd.DataFrame:
        task, narration, trials = self.spec.tasks[number], self.narrations[number], recording.trials
        reading = self.read(number, recording, progress)
        shares = reading.log_probabilities.double().softmax(dim=-1).numpy()
        chosen = pd.Index(task.options).get_indexer(pd.Index(trials["choice"]))
        if narration is not None:
            forced = is_forced(trials, narration).to_numpy()
            shares[forced] = np.eye(len(task.options))[chosen[forced]]
        columns: dict[str, Any] = {
            f"p_{option}": shares[:, place] for place, option in enumerate(task.options)
        }
        if task.competition:
            columns |= explanation(task.competition, reading, chosen)
        if task.following and reading.added is not None and (followers := self.followers[number]):
            added = followers.unit * reading.added.double().numpy()
            added[forced] = np.nan
            columns |= {f"added_{name}": added[:, n] for n, name in enumerate(task.following.productions)}
        return trials[["agent", "trial", "choice"]].assign(**columns)


def explanation(competition: Competition, reading: Reading, chosen: np.ndarray) -> dict[str, Any]:
    """Return the columns `production` and `u_PRODUCTION`. `chosen` is each row's option, or -1."""
    assert reading.firing is not None and reading.utilities is not None and reading.conflict_sets is not None
    columns = {"production": likeliest_production(competition, reading.firing.numpy(), chosen)}
    for place, name in enumerate(competition.productions):
        matching = reading.conflict_sets[:, [place in each for each in competition.conflict_sets]].exp()
        utility = reading.utilities[:, place].where(matching.sum(dim=1) > 0.5, torch.nan)
        columns[f"u_{name}"] = utility.double().numpy()
    return columns


def likeliest_production(competition: Competition, firing: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the name of the production that most probably made each choice, or will where it is -1."""
    possible = (chosen[:, None] == competition.leads_to) | (chosen[:, None] < 0)
    return np.array(competition.productions)[np.where(possible, firing, -1).argmax(axis=1)]


def _is_one_trial(trials: Trial | Trials) -> TypeGuard[Trial]:
    """A dict of columns is a table, as it is to pandas."""
    return isinstance(trials, Mapping) and not any(map(pd.api.types.is_list_like, trials.values()))


def load_head(
    checkpoint: str | Path,
    *,
    backbone: str | Path | None = None,
    device: str | torch.device = "cpu",
    dtype: Dtype = "float32",
    device_map: str | None = None,
    tasks: Sequence[TaskLike] = (),
) -> TrainedHead:
    """Load a checkpoint that `neuroactr fit` wrote, the folder that holds one, or a built-in one by name.

    `backbone` gives another place for the same weights, such as a local copy of a hub model. `device_map`
    has accelerate spread a large one. `tasks` supply any wording that is written in your own Python.
    """
    spec, contents = read_checkpoint(checkpoint)
    own = {task.name: task for task in map(load_task, tasks)}
    narrations = [_narration(task, own, str(checkpoint)) for task in spec.tasks]
    place = find_device(device)
    named = replace(spec.backbone, name=str(backbone or spec.backbone.name))
    with torch.random.fork_rng(devices=[]):  # the first values of the trained weights are thrown away
        model = Backbone(named, find_dtype(dtype, place), device_map)
        head = ChoiceHead(model.width, spec.units, spec.tasks)
    worded = [
        replace(task, prompt_form=example_text(narration)) if narration else task
        for task, narration in zip(spec.tasks, narrations, strict=True)
    ]
    actual = HeadSpec(model.spec, model.fingerprint, spec.units, worded)
    spec.require(actual)
    trained = TrainedHead(actual, model, head, narrations, [_followers(task, own) for task in spec.tasks])
    require_fit(stored_shapes(trained), contents["state_dict"])
    trained.load_state_dict(contents["state_dict"], strict=False)
    return trained.to(place).eval()


def _followers(task: TaskSpec, own: Mapping[str, Task]) -> Followers | None:
    if not task.following:
        return None
    if task.name not in own and task.name not in TASKS:
        raise NeuroactrError(f"the head has agents do '{task.name}'. Give that task's file, as with --task.")
    return Followers(own.get(task.name) or TASKS[task.name](), task.following, task.options)


def _narration(task: TaskSpec, own: Mapping[str, Task], source: str) -> Narration | None:
    if task.narration is None:
        return None
    settings = dict(task.narration)
    if (kind := str(settings.pop("kind", None))) == "own":
        if task.name not in own or own[task.name].narration is None:
            raise NeuroactrError(
                f"{source}: the task '{task.name}' has a wording of its own, and a checkpoint never names "
                "code. Give the task's Python file, as with --task."
            )
        return own[task.name].narration
    if kind not in WORDINGS:
        raise NeuroactrError(f"{source}: it has an unknown wording, '{kind}'. {suggest(kind, WORDINGS)}")
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(WORDINGS[kind]).validate_python(settings)
    except (ValueError, LookupError):
        raise NeuroactrError(f"{source}: the checkpoint is damaged: it has no valid wording.") from None
