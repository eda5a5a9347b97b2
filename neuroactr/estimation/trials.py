"""People's trials, checked and laid out as episodes: the stretches that one agent follows from its start."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine import keyboard
from neuroactr.engine.networks import vocabulary
from neuroactr.engine.plan import find
from neuroactr.engine.task import Task, response_name
from neuroactr.estimation.data import read_seconds
from neuroactr.io.errors import ModelWarning, NeuroactrError, suggest
from neuroactr.io.tables import flags, meanings, need_columns, numbers, refuse, source_of, spellings, texts
from neuroactr.language.model import Model
from neuroactr.language.productions import BufferAction
from neuroactr.language.values import String
from neuroactr.tasks.table import TableTask

Labels = Mapping[str, str | Sequence[str]]  # their name or names for each of our responses
_LONGEST_TIMEOUT = 100  # times the median response time, or seconds if that is more


@dataclass(frozen=True)
class Trials:
    """`table` has a row for each trial in order, and `script` the same rows as the task reads them.

    `table` has the user's own columns, of which `participant`, `trial`, `choice`, `rt` and `missing` are
    checked. Those are all in lower case, so none is lost to ours: `EPISODE` and `STEP` (both from 0),
    `SOURCE` (the row of the data, or -1), `ABSENT` (from the data), `TIME_LIMIT` and `SCORED`.
    """

    task: Task  # as it replays these
    table: pd.DataFrame
    script: pd.DataFrame
    options: tuple[str, ...]  # what a lapse chooses among
    recorded: tuple[str, ...]  # the same, as the keys or labels that the task records
    timed: bool

    @cached_property
    def participants(self) -> pd.Index:
        return pd.Index(self.table["participant"].unique())

    @cached_property
    def lengths(self) -> Int[Tensor, " episode"]:
        return self.places[0].bincount()

    @cached_property
    def owners(self) -> Int[Tensor, " episode"]:
        """Each episode's position in `participants`."""
        firsts = self.table.loc[self.table["STEP"].to_numpy() == 0, "participant"]
        return torch.tensor(self.participants.get_indexer(firsts))

    @cached_property
    def places(self) -> tuple[Int[Tensor, " row"], Int[Tensor, " row"]]:
        """Each row's episode and step."""
        return torch.tensor(self.table["EPISODE"].tolist()), torch.tensor(self.table["STEP"].tolist())

    def grid(self, values: pd.Series | np.ndarray, blank: float = math.nan) -> Float[Tensor, "episode step"]:
        """Lay out a value for each row by episode and step."""
        grid = torch.full((len(self.lengths), int(self.lengths.max())), blank, dtype=torch.float64)
        grid[self.places] = torch.tensor(pd.Series(values).to_numpy(dtype=float, na_value=np.nan).copy())
        return grid


def read_trials(
    table: pd.DataFrame,
    task: Task,
    model: Model,
    *,
    labels: Labels,
    choices_only: bool,
    timeout: float | None,
) -> Trials:
    """Check a table from `read_data`. `labels` maps our responses to theirs."""
    need_columns(table, "choice")
    times = read_seconds(table) if timeout or not choices_only else None
    if timeout is not None:
        _check_timeout(timeout, times)
    choices = _choices(table, task, model, labels)
    table = table.assign(
        participant=_participants(table),
        choice=choices,
        rt=np.nan if times is None else times.where(choices.notna()),
        SOURCE=range(len(table)),
        missing=flags(table, "missing").fillna(False) if "missing" in table else False,
    )
    table = _in_order(table, task.episodes(table))
    follower, script = task.following(table, int(table["STEP"].max()) + 1)
    # Agents follow a late response, since it had its outcome, but it is scored as none.
    late = table["rt"] >= (timeout or math.inf)
    table = table.assign(
        choice=table["choice"].mask(late), rt=np.nan if choices_only else table["rt"].mask(late)
    )
    timed = bool(table["rt"].notna().any())
    table = _with_scoring(table, script, timeout)
    if "choice_2" in table:
        warnings.warn("only the first response of each trial is scored.", ModelWarning, stacklevel=2)
    options = tuple(dict.fromkeys([*task.options, *choices.dropna().unique()]))
    keys = {label: key for key, label in task.labels.items()}
    script = script.assign(choice=script["choice"].replace(keys))
    return Trials(follower, table, script, options, tuple(keys.get(name, name) for name in options), timed)


def _with_scoring(table: pd.DataFrame, script: pd.DataFrame, timeout: float | None) -> pd.DataFrame:
    """Add each trial's `TIME_LIMIT`, and whether it is `SCORED`."""
    limits = numbers(script, "TIME_LIMIT", allow_missing=True) if "TIME_LIMIT" in script else np.nan
    table = table.assign(TIME_LIMIT=limits).fillna({"TIME_LIMIT": math.inf})
    advice = "the trial's time limit is shorter. To count slow responses as time-outs, give --timeout"
    refuse(table, "rt", table["rt"] > table["TIME_LIMIT"], advice)
    free = flags(script, "SCORED").fillna(True) if "SCORED" in script else True
    scored = (~table["missing"] & free).astype(bool)
    if not (scored & table["choice"].notna()).any():
        raise NeuroactrError(f"{source_of(table)}: no trial has a response to score.")
    return table.assign(TIME_LIMIT=table["TIME_LIMIT"].clip(upper=timeout), SCORED=scored)


def _check_timeout(timeout: float, times: pd.Series | None) -> None:
    if not 0 < timeout < math.inf:
        raise NeuroactrError(f"a timeout must be a number of seconds above 0, not {timeout}.")
    if times is not None and timeout > _LONGEST_TIMEOUT * max(times.median(), 1):
        raise NeuroactrError(f"a timeout is in seconds, and {timeout:g} looks like milliseconds.")


def _participants(table: pd.DataFrame) -> pd.Series | str:
    if "participant" not in table and "trial" in table and table["trial"].is_unique:
        return "1"
    need_columns(table, "participant")
    refuse(table, "participant", table["participant"].isna(), "each trial needs its participant")
    return texts(table, "participant")


def _choices(table: pd.DataFrame, task: Task, model: Model, labels: Labels) -> pd.Series:
    """Return the responses under the task's names for them. An empty label of ours stands for none."""
    # To a model that presses no keys, `period` is a word and not the key ".".
    presses = any(action.buffer == "manual" for action in find(model.productions, BufferAction))
    named = response_name if presses or not isinstance(task, TableTask) else str.lower
    cells, others = meanings(table, "choice"), {*map(named, _other_responses(task, model))}
    names = {**task.labels, **{option.lower(): option for option in task.options}}
    renamed = {
        str(each).strip().lower(): str(ours).strip().lower()
        for ours, theirs in labels.items()
        for each in (theirs if isinstance(theirs, list | tuple) else [theirs])
    }
    found: dict[str, str | None] = {}
    written = spellings(texts(table, "choice").dropna().unique())
    for cell in cells.dropna().unique():
        key = renamed.get(cell, cell)
        name = names.get(key) or names.get(key := named(key))
        if key and not name and key not in others:
            hint = f"{suggest(key, task.options)} " if task.options else ""
            advice = "If it is their name for one, or for none, add --label OURS=THEIRS or --label =THEIRS"
            refuse(table, "choice", cells == cell, f"it is no response of the task. {hint}{advice}")
        found[cell] = name or written.get(key, key) or None
    return cells.map(found).astype("string")


def _other_responses(task: Task, model: Model) -> set[str]:
    """Return what else may be a response: a table lists only the right answers, if any."""
    if task.options and (task.labels or not isinstance(task, TableTask)):
        return set()
    words = [word.text for word in vocabulary(model) if isinstance(word, String)]
    if isinstance(task, TableTask):
        words += [word for each in task.answer_words for word in each]
    if not task.options:
        screens = task.design.stimuli if isinstance(task, TableTask) else []
        words += [
            *keyboard.strokes(),
            *(w for screen in screens for text in screen for w in text.words.split()),
        ]
    return set(words)


def _in_order(table: pd.DataFrame, episodes: pd.Series | None) -> pd.DataFrame:
    """Sort the trials into episodes, and put in an `absent` row for each trial number that is skipped."""
    keys = pd.DataFrame({"person": pd.factorize(table["participant"])[0]})
    keys["stretch"] = 0 if episodes is None else pd.factorize(episodes)[0]
    episode = keys.groupby(["person", "stretch"], sort=False).ngroup()
    trial = _trial_numbers(
        table, keys if episodes is not None and keys.duplicated().any() else keys[["person"]]
    )
    # An episode's numbers either start afresh, or go on from those of the one before.
    first = trial.groupby(episode).transform("min")
    afresh = episodes is None or keys[["person"]].assign(trial=trial).duplicated().any()
    step = (trial - (1 if afresh else first)).to_numpy()
    ordered = table.assign(EPISODE=episode.to_numpy(), STEP=step, trial=trial.to_numpy(), ABSENT=False)
    lengths = ordered.groupby("EPISODE")["STEP"].max().to_numpy() + 1
    if lengths.sum() > 3 * len(table):
        advice = "most trial numbers are skipped. Number the trials 1, 2, 3, or leave out the column"
        refuse(table, "trial", pd.Series(step == step.max()), advice)
    if lengths.sum() > len(table):
        ordered = pd.concat([ordered, _absent_rows(ordered, lengths)])
    return ordered.astype({"missing": bool}).sort_values(["EPISODE", "STEP"], kind="stable")


def _trial_numbers(table: pd.DataFrame, within: pd.DataFrame) -> pd.Series:
    """Return a number from 1 for each trial, which no other has that is alike in the columns of `within`."""
    if "trial" not in table:
        return within.groupby("person").cumcount() + 1
    trial = numbers(table, "trial").reset_index(drop=True)
    refuse(table, "trial", (trial % 1 != 0) | ~trial.between(0, 1e9), "a whole number from 0 is needed")
    trial = trial.astype(int) + (trial.min() == 0)
    if "block" in table and within.assign(trial=trial).duplicated().any():
        trial = trial + _trials_before_block(texts(table, "block").fillna(""), within["person"], trial)
    refuse(
        table, "trial", within.assign(trial=trial).duplicated(), "the participant has had that trial already"
    )
    return trial


def _trials_before_block(names: pd.Series, person: pd.Series, trial: pd.Series) -> pd.Series:
    """Numbered blocks are in that order, and as long as anyone's. Named ones are as they come."""
    if names.str.fullmatch(r"\d{1,9}").all():
        block = names.astype(int).reset_index(drop=True)
        sizes = trial.groupby(block).max()
        return block.map(sizes.cumsum() - sizes)
    block = trial.groupby([person, names.to_numpy()], sort=False).ngroup()
    sizes = trial.groupby(block).max()
    return block.map(sizes.groupby(person.groupby(block).first()).cumsum() - sizes)


def _absent_rows(table: pd.DataFrame, lengths: Int[np.ndarray, " episode"]) -> pd.DataFrame:
    there = np.arange(lengths.max()) >= lengths[:, None]
    there[table["EPISODE"], table["STEP"]] = True
    episode, step = np.nonzero(~there)
    sample = table.drop_duplicates("EPISODE").set_index("EPISODE").loc[episode]
    rows = {"participant": sample["participant"].array, "EPISODE": episode, "STEP": step}
    rows["trial"] = (sample["trial"] - sample["STEP"]).to_numpy() + step
    index = pd.Index([f"{source_of(table)}, a skipped trial"] * len(step), name="place")
    return pd.DataFrame(rows | {"SOURCE": -1, "missing": True, "ABSENT": True}, index=index)
