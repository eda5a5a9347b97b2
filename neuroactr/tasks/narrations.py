"""Wordings for slot machines and for any table of trials, and finding the wording of a task."""

import re
import string
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from jaxtyping import Float

from neuroactr.engine.narration import Narration, Trial, earlier_sums, first_of
from neuroactr.engine.task import Task
from neuroactr.io.tables import flags, numbers, refuse
from neuroactr.tasks.bandits import Bandit, Horizon
from neuroactr.tasks.building_sticks.narration import SticksNarration
from neuroactr.tasks.table import TableTask

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.\d+|,(?!\d{3}$)\d+)?([eE][+-]\d\d)?")
_BUCKETS = 32  # for the words of a column, which differ from split to split


@dataclass(frozen=True)
class BanditNarration(Narration):
    """A line for each game, with a letter and a payoff for each play. A colon comes before a free choice.

    payoffs:  long A54 B33 B41 A60: A48: B35
    choices:  long A B B A A B

    The second is for a head that ACT-R agents tell what to expect, so it needs neither payoffs nor colons.
    """

    options: Sequence[str]
    horizons: bool = False  # whether games differ in length and have forced plays
    wording: Literal["payoffs", "choices"] = "payoffs"

    instructions = "Slots"
    outcome_columns = ("reward",)
    optional_columns = ("turn", "forced")

    def __post_init__(self) -> None:
        columns = ("game", "turn", "forced", *["horizon"] * self.horizons)
        play = {"game": 1, "horizon": 5, "choice": self.options[-1], "reward": -3.0}
        object.__setattr__(self, "situation_columns", columns)
        object.__setattr__(self, "example", tuple(play | {"turn": n, "forced": n < 2} for n in (1, 2)))

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Turns are counted within each `game`. A play is free unless it is `forced`."""
        refuse(trials, "game", trials["game"].isna(), "every row needs its game")
        games, played = first_of(trials, "game").to_numpy().cumsum(), trials["choice"].notna().astype(int)
        checked = trials.assign(
            turn=played.groupby(games).cumsum() - played + 1,
            forced=flags(trials, "forced").fillna(False).astype(bool),
            reward=numbers(trials, "reward", allow_missing=True),
        )
        return checked.assign(horizon=numbers(trials, "horizon")) if self.horizons else checked

    def situation(self, trial: Trial) -> str:
        length = ("short" if trial["horizon"] <= 5 else "long") if self.horizons else ""
        prompt = "" if trial["forced"] or self.wording == "choices" else ":"
        return f"\n{length}{prompt}" if trial["turn"] == 1 else prompt

    def word(self, option: str) -> str:
        place = list(self.options).index(option)
        return f" {string.ascii_uppercase[place % 26] * (1 + place // 26)}"

    def outcome(self, trial: Trial) -> str:
        return self.word(trial["choice"]) + (f"{trial['reward']:.4g}" if self.wording == "payoffs" else "")

    def features(self, trials: pd.DataFrame) -> Float[np.ndarray, "trial feature"]:
        """Return each machine's plays and mean payoffs in this game, apart for each kind of turn."""
        played = trials["choice"].to_numpy()[:, None] == np.array(self.options, dtype=object)
        starts, paid = trials["turn"] == 1, played * trials["reward"].fillna(0).to_numpy()[:, None]
        counts, sums = (earlier_sums(values, starts, 0.0, 0.6, 1.0) for values in (played * 1.0, paid))
        means = np.divide(sums, counts, out=np.zeros_like(sums), where=counts > 0) / 10
        known = np.hstack([means, np.sqrt(counts), counts == 0])
        first_free = earlier_sums(~trials[["forced"]].to_numpy(), starts, 1.0) == 0
        short = (trials[["horizon"]] <= 5).to_numpy() if self.horizons else trials[["turn"]].to_numpy() / 10
        return np.hstack([known, known * first_free, known * short])


@dataclass(frozen=True)
class TableNarration(Narration):
    """A line for each row, with the named columns' cells: `stimulus barn: 3, feedback 7`."""

    situation_columns: tuple[str, ...] = ()
    outcome_columns: tuple[str, ...] = ()
    instructions: str = "Choices\n"

    def __post_init__(self) -> None:
        cells = dict.fromkeys((*self.situation_columns, *self.outcome_columns), 1.0)
        object.__setattr__(self, "example", (cells | {"choice": "x"},))

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Any cell may be empty. A number reads the same however a file spells it."""
        shown = {name: _words(trials[name]) for name in (*self.situation_columns, *self.outcome_columns)}
        if "forced" in self.situation_columns:
            shown["forced"] = flags(trials, "forced").fillna(False).astype(bool)
        return trials.assign(**shown)

    spell = check

    def situation(self, trial: Trial) -> str:
        return ", ".join(_cells(trial, self.situation_columns)) + ":"

    def outcome(self, trial: Trial) -> str:
        return ", ".join([self.word(trial["choice"]), *_cells(trial, self.outcome_columns)]) + "\n"

    def features(self, trials: pd.DataFrame) -> Float[np.ndarray, "trial feature"]:
        """Return the cells, and earlier outcomes: alone, by the choice made, and in this same situation."""
        seen, learned = (
            _encoded(trials, columns) for columns in (self.situation_columns, self.outcome_columns)
        )
        choices = _encoded(trials.assign(choice="=" + trials["choice"]), ["choice"])[:, 1:]
        payoffs = learned[:, : len(self.outcome_columns)]
        paid = (choices[:, :, None] * payoffs[:, None]).reshape(len(trials), -1)
        history = earlier_sums(np.hstack([learned, paid]), first_of(trials), 0.0, 0.8)
        order = trials.groupby(["agent", *self.situation_columns]).ngroup().to_numpy().argsort(kind="stable")
        starts = first_of(trials.iloc[order], *self.situation_columns)
        alike = earlier_sums(np.hstack([learned, choices])[order], starts, 0.0, 0.8)[order.argsort()]
        return np.hstack([seen, history, alike])


# A checkpoint can only pick from this table. It never names code to import.
WORDINGS: dict[str, Any] = {"sticks": SticksNarration, "bandit": BanditNarration, "table": TableNarration}


def narration_of(task: Task) -> Narration | None:
    """Return the task's own wording or, for the kinds of task that we know, ours."""
    if task.narration is not None:
        return task.narration
    if isinstance(task, Bandit | Horizon):
        return BanditNarration(list(task.options), horizons=isinstance(task, Horizon))
    if isinstance(task, TableTask):
        shown = task.table.filter(regex=r"^((stimulus|sound)_?\d*|goal_.*)$").nunique(dropna=False)
        feedback = ["feedback"] if "feedback" in task.table else []
        return TableNarration(tuple(shown.index[shown > 1]), tuple(feedback))
    return None


def describe(narration: Narration) -> dict[str, Any]:
    """Return the plain values from which `WORDINGS` makes a built-in wording again."""
    kind = next((name for name, built_in in WORDINGS.items() if type(narration) is built_in), None)
    return {"kind": kind, **asdict(narration)} if kind else {"kind": "own"}  # type: ignore[call-overload]


def _words(cells: pd.Series) -> pd.Series:
    text = cells.astype("string").fillna("")
    return text.map({cell: _spelt(cell) for cell in text.unique()})


def _spelt(cell: str) -> str:
    """Return the one spelling of a number or a truth value. `007` and `1,234` stay as they are."""
    cell = " ".join(unicodedata.normalize("NFKC", cell).split())
    if _NUMBER.fullmatch(cell):
        return f"{float(cell.replace(',', '.')):.15g}"
    return cell.lower() if cell.lower() in ("true", "false") else cell


def _cells(trial: Trial, columns: Sequence[str]) -> list[str]:
    return [f"{name.replace('_', ' ')} {trial[name]}" for name in columns if trial[name] != ""]


def _encoded(trials: pd.DataFrame, columns: Sequence[str]) -> Float[np.ndarray, "trial feature"]:
    """Return each column's numbers, and then counts of the other cells by a hash of their text."""
    values, words = np.zeros((len(trials), len(columns))), np.zeros((len(trials), _BUCKETS))
    for place, name in enumerate(columns):
        number = pd.to_numeric(trials[name], errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        values[:, place] = np.nan_to_num(number, posinf=0, neginf=0)
        which, distinct = pd.factorize(trials[name])
        buckets = np.array([zlib.crc32(f"{name} {cell}".encode()) % _BUCKETS for cell in distinct])
        words[np.arange(len(trials)), buckets[which]] += 1
    return np.hstack([values, words])
