"""A table of trials, checked and put in the form that the table task runs."""

import math
import re
from dataclasses import dataclass

import pandas as pd

from neuroactr.engine.window import Window
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import numbers, refuse
from neuroactr.language.model import Feature
from neuroactr.language.values import String, Value

RESULT_COLUMNS = ("agent", "trial", "choice", "rt", "correct")

_STIMULUS = re.compile(r"stimulus(_?\d+)?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_LONGEST_PLAUSIBLE = 99  # seconds; more is probably in milliseconds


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
        self._table = table
        self._check_columns()
        suffixes = [found[1] or "" for name in table.columns if (found := _STIMULUS.fullmatch(name))]
        columns = [self._texts(f"stimulus{end}", end, x, y + 30 * line) for line, end in enumerate(suffixes)]
        self.stimuli = [[text for column in columns if (text := column[row])] for row in range(len(table))]
        self.feedback = [[text] if text else [] for text in self._texts("feedback", "_feedback", x, y)]
        self.goal = {
            name.removeprefix("goal_").replace("_", "-"): [slot_value(cell) for cell in self._cells(name)]
            for name in table.columns
            if name.startswith("goal_")
        }
        self.answers = [cell and cell.lower() for cell in self._cells("answer")]
        self.durations = self._seconds("duration")
        pauses = zip(self._seconds("feedback_duration"), self.feedback, strict=True)
        self.feedback_durations = [
            float(bool(texts)) if math.isnan(pause) else pause for pause, texts in pauses
        ]
        self.rewards = self._numbers("reward", math.nan)
        self.weights = self._numbers("weight", 1.0)
        if "weight" in table:
            refuse(table, "weight", pd.Series(self.weights) <= 0, "a weight must be above 0")
        self.blocks = pd.factorize(pd.Series(self._cells("block")), use_na_sentinel=False)[0].tolist()

    def _check_columns(self) -> None:
        names, source = list(self._table.columns), str(self._table.index[0]).rsplit(":", 1)[0]
        if not any(_STIMULUS.fullmatch(name) or name.startswith("goal_") for name in names):
            raise NeuroactrError(
                f"{source}: a table of trials needs a column 'stimulus', or columns 'goal_<slot>'. "
                f"{suggest('stimulus', names).replace('Did you mean', 'Should it be')}"
            )

    def _cells(self, column: str) -> list[str | None]:
        if column not in self._table:
            return [None] * len(self._table)
        cells = self._table[column]
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        cells = cells.convert_dtypes() if pd.api.types.is_float_dtype(cells) else cells
        return [None if pd.isna(cell) else str(cell) for cell in cells.tolist()]

    def _numbers(self, column: str, default: float) -> list[float]:
        if column not in self._table:
            return [default] * len(self._table)
        return numbers(self._table, column, allow_missing=True).fillna(default).tolist()

    def _seconds(self, column: str) -> list[float]:
        """Read `column`, or the same with the unit `_s` or `_ms` after its name."""
        table = self._table
        given = [name for name in (column, f"{column}_s", f"{column}_ms") if name in table]
        if len(given) > 1:
            raise NeuroactrError(f"the table of trials has both '{given[0]}' and '{given[1]}'. Keep one.")
        if not given:
            return [math.nan] * len(table)
        values = numbers(table, given[0], allow_missing=True)
        refuse(table, given[0], (values < 0) | (values > 1e9), "a time must be from 0 to 1e9")
        if given[0] == column:
            advice = f"is that seconds? Name the column '{column}_s' or '{column}_ms'"
            refuse(table, column, values > _LONGEST_PLAUSIBLE, advice)
        return (values / (1000 if given[0].endswith("_ms") else 1)).tolist()

    def _texts(self, column: str, suffix: str, x: int, y: int) -> list[Text | None]:
        parts = self._cells(column), self._numbers(f"x{suffix}", x), self._numbers(f"y{suffix}", y)
        return [
            Text(words, round(left), round(top), (color or "black").lower()) if words else None
            for words, left, top, color in zip(*parts, self._cells(f"color{suffix}"), strict=True)
        ]


def slot_value(cell: object) -> Value:
    """Read a value as a model file would: a number, a "string" in its quotes, nil, or a symbol."""
    if cell is None or isinstance(cell, bool):
        return "t" if cell else None
    if isinstance(cell, int | float | String):
        return cell
    text = str(cell).strip()
    if _NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    if len(text) > 1 and text[0] == text[-1] == '"':
        return String(text[1:-1])
    return None if text.lower() == "nil" else text.lower()
