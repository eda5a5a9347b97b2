"""Choices from a user's file: a table of trials, or transcripts."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from neuroactr.engine.narration import Narration
from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import column_name, labels, numbers, refuse
from neuroactr.io.text import read_text
from neuroactr.llm.followers import Followers
from neuroactr.llm.psych101 import holds_transcripts, read_transcripts
from neuroactr.llm.specs import Competition, Following
from neuroactr.llm.transcripts import (
    Recording,
    as_labels,
    check_trials,
    is_forced,
    needed_columns,
    read_trials,
    transcribe,
)
from neuroactr.training.agents import AgentMaterial
from neuroactr.training.sources import TRAIN, VALIDATION, Material, Source


class FileMaterial(Material):
    """A column `split` says which rows are for what. Without one, a share of the players is held out."""

    def __init__(
        self,
        name: str,
        whole: Recording,
        options: list[str],
        held_out: float,
        narration: Narration | None = None,
        agents: AgentMaterial | None = None,
    ) -> None:
        if len(options) < 2:
            raise NeuroactrError(
                f"{name} has only the choice '{options[0]}'. Name the others in data.options."
            )
        self.name, self.options, self.narration, self.whole = name, options, narration, whole
        self.agents = agents  # of the same task, if it is a known one
        trials = whole.trials
        free = trials["choice"].notna() & ~(
            is_forced(trials, narration) if narration else trials["trial"] < 0
        )
        splits = _named_splits(trials) if "split" in trials else _drawn_splits(trials[free], held_out, trials)
        self._splits = splits.where(free.to_numpy(), "").to_numpy()
        self.test_splits = [
            split for split in pd.unique(self._splits) if split not in ("", TRAIN, VALIDATION)
        ]
        for split in (TRAIN, VALIDATION):
            if split not in self._splits:
                raise NeuroactrError(f"{name} has no choice for the split '{split}'. Give more trials.")

    def follow(self, task: Task, source: Source) -> None:
        """Have agents follow these people. With no free parameter, they need do so only once."""
        model, free = (
            read_text(source.model) if source.model else None,
            list(dict.fromkeys(source.free or ())),
        )
        self.following = Following(model, source.parameters or {}, free, source.noise, source.particles)
        self.followers = Followers(task, self.following, self.options)
        assert self.narration
        self.whole = self.followers.recording(self.whole.trials, self.narration)

    def competition(self) -> Competition | None:
        return self.agents.competition() if self.agents else None

    def competitors(self) -> list[str]:
        """With no noise in utilities, a choice has no gradient by them."""
        return self.agents.competitors() if self.agents and self.followers and self.followers.noisy else []

    def player_hashes(self) -> tuple[set[int], set[int]]:
        trials, seen = self.whole.trials, self.narration.situation_columns if self.narration else ()
        cells = trials[["agent", "trial", "choice", *seen]].astype(str)
        rows = pd.util.hash_pandas_object(cells if self.narration else cells + self.name, index=False)
        hashes = (rows // 2**24).groupby(trials["agent"].to_numpy()).transform("sum")  # with room to add up
        trained = self._splits == TRAIN
        held_out = {*hashes[~trained & (self._splits != "")].tolist()}
        return {*hashes[trained].tolist()} - held_out, held_out

    def recording(self, split: str, epoch: int = 0) -> Recording:
        scored = self._splits == split
        transcripts = [
            transcript
            for transcript in self.whole.transcripts
            if any(passage.row is not None and scored[passage.row] for passage in transcript.passages)
        ]
        return Recording(self.whole.trials.assign(scored=scored), transcripts, self.whole.followed)


def file_material(source: Source, held_out: float) -> list[FileMaterial]:
    """Return a table's task, or each experiment of a file of transcripts."""
    assert source.file
    if holds_transcripts(source.file):
        if source.follow or source.free:
            raise NeuroactrError("agents can follow a table of trials, but not transcripts.")
        found = []
        for name, (trials, transcripts, _) in read_transcripts(source.file).items():
            options = _options(source, trials)
            whole = Recording(trials.assign(choice=labels(trials, "choice", options)), transcripts)
            found.append(FileMaterial(name, whole, options, held_out))
        return found
    follows = source.follow or source.free
    # Followers have parameters, such as the lapse rate, that agents on their own do not.
    alone = replace(source, parameters=None) if follows else source
    agents = AgentMaterial(alone, {}, 0) if source.task and (follows or not source.names_columns) else None
    narration = source.narration(agents.task if agents else None)
    named = narration.outcome_columns if source.names_columns else ()
    table = read_trials(source.file, [*needed_columns(narration), "choice", *named], source.columns or {})
    if agents and source.options and list(map(str, source.options)) != agents.options:
        raise NeuroactrError(f"the options of {agents.name} are {', '.join(agents.options)}.")
    options = agents.options if agents else _options(source, table)
    trials = _with_probabilities(check_trials(table, narration, options), options)
    if (trials := trials.dropna(subset="choice")).empty:
        raise NeuroactrError(f"{source.file}: no row has a choice.")
    whole = Recording(trials, transcribe(trials, narration))
    name = agents.name if agents else Path(source.file).stem
    material = FileMaterial(name, whole, options, held_out, narration, agents)
    if agents and follows:
        material.follow(agents.task, source)
    return [material]


def _options(source: Source, trials: pd.DataFrame) -> list[str]:
    if source.options:
        return list(dict.fromkeys(as_labels(pd.Series(source.options))))
    if (choices := as_labels(trials["choice"]).dropna()).empty:
        raise NeuroactrError(f"{source.file}: no row has a choice.")
    spellings = choices.value_counts().index.to_series()  # of `left` and `Left`, the commoner
    return sorted(spellings[~spellings.str.lower().duplicated()])


def _with_probabilities(trials: pd.DataFrame, options: list[str]) -> pd.DataFrame:
    """Keep the columns `p_OPTION` if every option has one."""
    names = {f"p_{option}": column_name(f"p_{option}") for option in options}
    shares = {}
    if all(name in trials for name in names.values()):
        shares = {ours: numbers(trials, name, allow_missing=True) for ours, name in names.items()}
        table, first = pd.DataFrame(shares), next(iter(names.values()))
        bad = ((table.sum(axis=1, skipna=False) - 1).abs() > 0.01) | (table < 0).any(axis=1)
        refuse(trials, first, bad, f"{', '.join(names)} are taken as probabilities, so they must add up to 1")
    return trials.drop(columns=list(names), errors="ignore").assign(**shares)


def _named_splits(trials: pd.DataFrame) -> pd.Series:
    splits = trials["split"].astype("string").str.strip().str.lower().fillna("")
    if not {TRAIN, VALIDATION} <= set(splits):
        raise NeuroactrError(
            f"{trials.index[0]}: a column 'split' must mark some rows 'train' and some 'validation'. Any "
            "other word names a test split, and a row with none is only read."
        )
    return splits


def _drawn_splits(free: pd.DataFrame, share: float, trials: pd.DataFrame) -> pd.Series:
    """Hold out players by a hash of their names, so that no seed or order of rows can mix two splits.

    Of fewer than three players, hold out the latest trials.
    """
    names = sorted(map(str, free["agent"].unique()), key=lambda name: hashlib.sha256(name.encode()).digest())
    if len(names) >= 3:
        ranks = trials["agent"].astype(str).map({name: rank for rank, name in enumerate(names)})
        test, size = "unseen_people", min(max(1, round(share * len(names))), (len(names) - 1) // 2)
    else:
        ranks = trials.groupby("agent")["trial"].rank(ascending=False, method="first") - 1
        test, size = "later_trials", max(1, round(share * len(trials) / max(1, len(names))))
    return pd.Series(np.select([ranks < size, ranks < 2 * size], [test, VALIDATION], TRAIN))
