"""Tables of trials to transcripts. A decision sees its own situation and earlier trials, and no more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from torch import Tensor

from neuroactr.engine.narration import NO_ANSWER, Narration, Trial
from neuroactr.estimation.data import Data, read_data
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import labels, need_columns, numbers, refuse, tidy_table

_PLAYER_COLUMNS = ("participant", "agent", "subject")


class Passage(NamedTuple):
    """One trial. Its two parts are tokenised apart, so that no token spans a choice."""

    situation: str
    outcome: str
    row: int | None = None  # of the table, if the choice between the two is to be predicted


@dataclass(frozen=True)
class Transcript:
    """One player's text."""

    instructions: str
    passages: Sequence[Passage]

    @property
    def text(self) -> str:
        return self.instructions + "".join(passage.situation + passage.outcome for passage in self.passages)


class Recording(NamedTuple):
    """A checked table of trials, and the transcripts whose passages point at its rows."""

    trials: pd.DataFrame
    transcripts: list[Transcript]
    followed: Float[Tensor, "row option"] | None = None  # following agents' log-probabilities, if known


def needed_columns(narration: Narration) -> list[str]:
    """Return the columns without which a trial cannot be put in words."""
    return [name for name in narration.situation_columns if name not in narration.optional_columns]


def read_trials(data: Data, needed: Sequence[str], columns: Mapping[str, str]) -> pd.DataFrame:
    """Read a user's table as `estimate` does. `columns` gives their name for any of ours."""
    table = read_data(data, columns, tuple(needed))
    need_columns(table, *needed)
    return table


def check_trials(table: pd.DataFrame, narration: Narration, options: Sequence[str]) -> pd.DataFrame:
    """Return a user's table with `agent`, `trial`, `choice` and the task's columns, typed and checked."""
    table = tidy_table(table, required=needed_columns(narration))
    columns = ("choice", *narration.optional_columns, *narration.outcome_columns)
    absent = [name for name in columns if name not in table]
    trials = table.assign(agent=_players(table), **dict.fromkeys(absent))
    if "choice" in absent:
        for name in narration.outcome_columns:
            refuse(trials, name, trials[name].notna(), "an outcome needs a 'choice' column beside it")
    trials = trials.assign(trial=_trial_numbers(trials), choice=as_labels(trials["choice"]))
    trials["choice"] = labels(trials, "choice", options)
    if NO_ANSWER in options:  # an outcome shows that the trial took place
        passed = trials[list(narration.outcome_columns)].notna().any(axis=1)
        trials["choice"] = trials["choice"].mask(trials["choice"].isna() & passed, NO_ANSWER)
    order = play_order(trials)
    trials = narration.check(trials.iloc[order])
    unplayed, last = trials["choice"].isna(), ~trials.duplicated("agent", keep="last")
    refuse(trials, "choice", unplayed & is_forced(trials, narration), "a forced trial needs its choice")
    for name in narration.outcome_columns:
        lacking = ~unplayed & ~last & trials[name].isna()
        refuse(trials, name, lacking, "later trials depend on how this one went, so it needs a value")
    return trials.iloc[order.argsort()]


def as_labels(choices: pd.Series) -> pd.Series:
    """Return choices as text. A column of numbers with a gap in it holds 1.0, and that means 1."""
    return choices.astype("string").str.strip().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def is_forced(trials: pd.DataFrame, narration: Narration) -> pd.Series:
    """Mark the rows that are read but not predicted, since the player had no say."""
    forced = trials["forced"] if "forced" in narration.situation_columns else False
    return pd.Series(forced, index=trials.index, dtype=bool)


def play_order(trials: pd.DataFrame) -> np.ndarray:
    """Return the row numbers that put each player's trials together and in order."""
    return np.lexsort((trials["trial"].to_numpy(), pd.factorize(trials["agent"])[0]))


def transcribe(trials: pd.DataFrame, narration: Narration, hints: Sequence[str] = ()) -> list[Transcript]:
    """Return one transcript for each player's played trials, and one for each row with no choice.

    Each row's hint, if there are any, goes just before a free choice.
    """
    columns = [*narration.situation_columns, "choice", *narration.outcome_columns]
    records: list[Trial] = trials[columns].to_dict("records")  # type: ignore[assignment]
    forced, unplayed = is_forced(trials, narration).tolist(), trials["choice"].isna().tolist()
    told = trials[list(narration.outcome_columns)].notna().all(axis=1).tolist()
    order, players = play_order(trials), pd.factorize(trials["agent"])[0]
    transcripts = []
    for rows in np.split(order, np.bincount(players).cumsum()[:-1]):
        past: list[Passage] = []
        asides = []
        for row in rows.tolist():
            situation = situation_text(narration, records[row])
            situation += hints[row] if hints and not forced[row] else ""
            if unplayed[row]:  # it is part of nobody's past
                asides.append([*(Passage(*passage[:2]) for passage in past), Passage(situation, "", row)])
            else:
                outcome = narration.outcome(records[row]) if told[row] else ""
                past.append(Passage(situation, outcome, None if forced[row] else row))
        transcripts += [Transcript(narration.instructions, each) for each in (past, *asides) if each]
    return transcripts


def situation_text(narration: Narration, trial: Trial) -> str:
    """Return a trial's text up to its choice. The wording is shown nothing that comes later."""
    return narration.situation({name: trial[name] for name in narration.situation_columns})


def example_text(narration: Narration) -> str:
    """Return the transcript of the narration's own example, which shows its wording."""
    trials = (situation_text(narration, trial) + narration.outcome(trial) for trial in narration.example)
    return narration.instructions + "".join(trials)


def pick(name: str | None, known: Sequence[str], what: str) -> str:
    """Return the one of `known` that a user means, however they spell `-` and `_`."""
    if name is None:
        if len(known) > 1:
            raise NeuroactrError(f"there are several {what}s, so name one: {', '.join(known)}.")
        return known[0]
    spelt = {each.lower().replace("_", "-"): each for each in known}
    if name not in known and name.lower().replace("_", "-") not in spelt:
        raise NeuroactrError(f"unknown {what} '{name}'. {suggest(name, known)}")
    return name if name in known else spelt[name.lower().replace("_", "-")]


def _players(table: pd.DataFrame) -> pd.Series | int:
    """Return whose trial each row is. The same name in two experiments is not one person."""
    player = next((name for name in _PLAYER_COLUMNS if name in table), None)
    if player is None:
        return 1
    refuse(table, player, table[player].isna(), "every row needs its player")
    if "experiment" not in table or table["experiment"].nunique() < 2:
        return table[player]
    return table["experiment"].astype("string").fillna("") + "/" + table[player].astype("string")


def _trial_numbers(trials: pd.DataFrame) -> pd.Series:
    """Return `trial` or, where it starts anew in each game or block, a count that runs through them."""
    if "trial" not in trials:
        return trials.groupby("agent").cumcount() + 1
    keys = pd.DataFrame({"agent": trials["agent"], "trial": numbers(trials, "trial")}).reset_index(drop=True)
    for name in ("game", "block"):
        if name in trials and keys.duplicated().any():
            numbered = pd.to_numeric(trials[name], errors="coerce")
            keys.insert(
                1, name, numbered.to_numpy() if numbered.notna().all() else pd.factorize(trials[name])[0]
            )
    reason = "this player has that trial twice. Tell players apart by 'agent'"
    refuse(trials, "trial", keys.duplicated(), reason)
    if len(keys.columns) > 2:
        keys["trial"] = keys.sort_values(list(keys.columns[1:])).groupby("agent").cumcount() + 1
    whole = (keys["trial"] % 1 == 0).all() and (keys["trial"].abs() < 2**53).all()
    return keys["trial"].astype(int if whole else float).set_axis(trials.index)
