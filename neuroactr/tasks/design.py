"""A table of trials, checked and put in the form that the table task runs."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from neuroactr.engine.window import Window
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import column_name, meanings, need_columns, numbers, refuse, texts, texts_with_points
from neuroactr.language.model import Feature, Sound
from neuroactr.language.values import String, Value
from neuroactr.tasks.columns import Columns

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]\d\d?)?", re.IGNORECASE)
_TONE = re.compile(r"(\d+\.?\d*)\s*hz", re.IGNORECASE)
_CELL_ERROR = r"#(N/A|NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|CALC!)"
_TONE_SECONDS = 0.5
_NOT_LABELS = ("participant", "trial", "choice", "rt", "correct", "missing")
_LONGEST_PLAUSIBLE = 15  # seconds; more could be in milliseconds, since one frame of a screen lasts 16
_FARTHEST = 100_000  # pixels


@dataclass(frozen=True)
class Text:
    """Words at a place in the window."""

    words: str
    x: int
    y: int
    color: str

    def features(self, window: Window, centred: bool) -> list[Feature]:
        return (window.centred_text if centred else window.text)(self.words, self.x, self.y, color=self.color)


class Design:
    """The columns that say what happens, each as a list with an entry for every row. Times are in seconds."""

    def __init__(self, table: pd.DataFrame, x: int, y: int) -> None:
        self._table, self._columns = table, Columns(table)
        self._refuse_cell_errors()
        lines = enumerate(self._columns.suffixes("stimulus"))
        shown = [self._texts(f"stimulus{end}", end, x, y + 30 * line) for line, end in lines]
        self.stimuli = [[text for column in shown if (text := column[row])] for row in range(len(table))]
        self.sounds = [self._sounds(f"sound{end}") for end in self._columns.suffixes("sound")]
        self.feedback = [[text] if text else [] for text in self._texts("feedback", "_feedback", x, y)]
        self.goal = {
            name.removeprefix("goal_"): [*map(slot_value, _listed(texts_with_points(table, name)))]
            for name in table.columns
            if name.startswith("goal_")
        }
        self.answers = _whole_numbers(self._cells("answer"))
        self.durations, self.exposures = self._seconds("duration"), self._seconds("stimulus_duration")
        pauses = zip(self._seconds("feedback_duration"), self.feedback, strict=True)
        self.feedback_durations = [
            float(bool(screen)) if math.isnan(pause) else pause for pause, screen in pauses
        ]
        self.rewards = self._numbers("reward", math.nan)
        self.weights = self._numbers("weight", 1.0)
        if "weight" in table:
            refuse(table, "weight", pd.Series(self.weights) <= 0, "a weight must be above 0")
        self.blocks = pd.factorize(pd.Series(self._cells("block")), use_na_sentinel=False)[0].tolist()
        self._refuse_empty_trials()

    def rows_of(self, trials: pd.DataFrame, in_order: bool, also: Iterable[str] = ()) -> pd.Series:
        """Return the row of the table that each of people's trials was, or NaN where that is not known.

        The columns that both have decide it and, if the table is given `in_order`, the trial's number.
        `also` are further columns that change what a trial is like.
        """
        controls = [*self._columns.controlling(), *also]
        shared = [name for name in controls if name in trials]
        # Other columns, such as a probe's number, count too if the table has every combination of them.
        labels = [
            name for name in self._table.columns if name in trials and name not in (*controls, *_NOT_LABELS)
        ]
        present = trials[~trials["ABSENT"]]
        for name in labels:
            if _keys(present, [*shared, name]).isin(_keys(self._table, [*shared, name])).all():
                shared.append(name)
        own, theirs = _keys(self._table, shared), _keys(trials, shared)
        rows = theirs.map(pd.Series(range(len(own)), index=own).groupby(level=0).first()).astype(float)
        placed = pd.Series(False, index=trials.index)
        if in_order:
            numbered = trials["trial"] - 1
            agrees = own.to_numpy()[numbered.clip(upper=len(own) - 1)] == theirs
            placed = (numbered < len(own)) & (agrees | trials["ABSENT"])
            rows = rows.mask(placed, numbered)
        if (doubtful := ~placed & ~trials["ABSENT"]).any():
            for name in controls:
                if _keys(self._table, [name]).groupby(own).nunique().max() > 1:
                    need_columns(trials, name)
        if shared:
            unseen = [
                name for name in shared if not _keys(trials, [name]).isin(_keys(self._table, [name])).all()
            ]
            reason = "the task has no such trial. To fit other trials, give a table of them as the task"
            refuse(trials, (unseen or shared)[0], doubtful & rows.isna(), reason)
        return rows.where(placed | doubtful)

    def _refuse_cell_errors(self) -> None:
        """A spreadsheet takes a stimulus such as `-ing` for a formula, and saves `#NAME?` in its place."""
        for name in self._columns.controlling():
            if re.fullmatch(r"(stimulus|sound)_?\d*|answer|feedback|goal_.*", name):
                failed = texts(self._table, name).str.fullmatch(_CELL_ERROR).fillna(False)
                refuse(self._table, name, failed, "that is a spreadsheet's error. Mend or empty the cell")

    def _refuse_empty_trials(self) -> None:
        """A note or a total under the table would otherwise become a trial."""
        sounds = zip(*self.sounds, self.stimuli, self.feedback, strict=True)
        goals = zip(*self.goal.values(), [None] * len(self._table), strict=True)
        for place, shown, goal, seconds in zip(self._table.index, sounds, goals, self.durations, strict=True):
            if not any(shown) and all(value is None for value in goal) and math.isnan(seconds):
                raise NeuroactrError(
                    f"{place}: the row has no stimulus, sound or goal. If it is a pause, give it a duration."
                )

    def _cells(self, column: str) -> list[str | None]:
        if not (name := self._columns.find(column)):
            return [None] * len(self._table)
        return _listed(texts(self._table, name))

    def _numbers(self, column: str, default: float, most: float = 1e30) -> list[float]:
        if not (name := self._columns.find(column)):
            return [default] * len(self._table)
        values = numbers(self._table, name, allow_missing=True)
        refuse(self._table, name, values.abs() > most, f"it must be within {most:g} of 0")
        return values.fillna(default).tolist()

    def _seconds(self, column: str) -> list[float]:
        table = self._table
        if not (name := self._columns.find(column)):
            return [math.nan] * len(table)
        values, unit = numbers(table, name, allow_missing=True), self._columns.unit(column)
        refuse(table, name, (values < 0) | (values > 1e9), "a time must be from 0 to 1e9")
        if unit is None:
            advice = f"if that is seconds, name the column '{name}_s', and for milliseconds '{name}_ms'"
            refuse(table, name, values > _LONGEST_PLAUSIBLE, advice)
        return (values * (unit or 1)).tolist()

    def _sounds(self, column: str) -> list[Sound | None]:
        parts = self._cells(column), self._seconds(f"{column}_onset"), self._seconds(f"{column}_duration")
        return [_sound(cell, *times) if cell else None for cell, *times in zip(*parts, strict=True)]

    def _texts(self, column: str, suffix: str, x: int, y: int) -> list[Text | None]:
        parts = (
            self._cells(column),
            self._numbers(f"x{suffix}", x, _FARTHEST),
            self._numbers(f"y{suffix}", y, _FARTHEST),
        )
        return [
            Text(words, round(left), round(top), (color or "black").lower()) if words else None
            for words, left, top, color in zip(*parts, self._cells(f"color{suffix}"), strict=True)
        ]


def _listed(cells: pd.Series) -> list[str | None]:
    return [None if pd.isna(cell) else cell for cell in cells.tolist()]


def _whole_numbers(cells: list[str | None]) -> list[str | None]:
    """pandas writes the key 1 as `1.0` in a column that has empty cells."""
    if all(re.fullmatch(r"-?\d+[.,]0+", cell) for cell in cells if cell):
        return [cell and re.sub(r"[.,]0+", "", cell) for cell in cells]
    return cells


def _keys(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Return text that is the same for rows whose cells mean the same."""
    keys = pd.Series("", index=table.index, dtype="string")
    for name in columns:
        keys += meanings(table, name).fillna("") + "\t"
    return keys


def _sound(cell: str, onset: float, duration: float) -> Sound:
    """Read `440 Hz` as a tone, a whole number as a digit, and anything else as a word."""
    start, length = 0.0 if math.isnan(onset) else onset, None if math.isnan(duration) else duration
    if tone := _TONE.fullmatch(cell):
        return Sound("tone", slot_value(tone[1]), start, _TONE_SECONDS if length is None else length)
    if cell.isdecimal():
        return Sound("digit", int(cell), start, length)
    return Sound("word", cell, start, length)


def model_slot(name: str, known: Iterable[str]) -> str:
    """Return the slot as the model spells it, since a column or a keyword has `_` for `-`."""
    by_spelling = {column_name(slot).replace("_", "-"): slot for slot in known}
    if (key := column_name(name).replace("_", "-")) not in by_spelling:
        raise NeuroactrError(f"the model declares no slot '{name}' there. {suggest(key, by_spelling)}")
    return by_spelling[key]


def slot_value(cell: object) -> Value:
    """Read a value as a model file would: a number, a "string" in its quotes, nil, or a symbol."""
    if cell is None or isinstance(cell, bool):
        return "t" if cell else None
    if isinstance(cell, int | float | String):
        return cell
    text = str(cell).strip()
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    if len(text) > 1 and text[0] == text[-1] == '"':
        return String(text[1:-1])
    return None if text.lower() == "nil" else text.lower()
