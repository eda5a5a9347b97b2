"""Tells the columns that control a table task from those that are only copied to its results."""

import re
from difflib import SequenceMatcher

import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import source_of, time_unit

_PLAIN = ("answer", "feedback", "reward", "weight", "block", "stimulus", "sound")
_TIMES = ("duration", "stimulus_duration", "feedback_duration")
_LOOKS = ("x", "y", "color")
_SOUND_TIMES = ("onset", "duration")
_NUMBERED = re.compile(r"(stimulus|sound)(_\d+)?")
_OTHER_WORDS = {"colour": "color", "stimuli": "stimulus", "stim": "stimulus", "dur": "duration"}
_OTHER_ANSWERS = re.compile(r"(correct|corr|expected)_?(ans|answer|key|resp|response)")

HEADER_NAMES = (*_PLAIN, *_TIMES)


class Columns:
    """A name may have its number with no `_`, as `x2`, and a time its unit, as `duration (ms)`."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._source = source_of(table)
        self._found: dict[str, tuple[str, float | None]] = {}
        for name in table.columns:
            control, unit = _parse(name)
            if control in self._found and control in self._controls():
                raise self._error(f"there are both '{self._found[control][0]}' and '{name}'. Keep one.")
            self._found[control] = (name, unit)
        controls = self._controls()
        for control, (name, _) in self._found.items():
            if control not in controls and not control.startswith("goal_"):
                self._check_other(name, control, [each for each in controls if each not in self._found])
        if not any(_NUMBERED.fullmatch(name) or name.startswith("goal_") for name in self._found):
            raise self._error(
                "a table of trials needs a column 'stimulus' or 'sound', or columns 'goal_<slot>'. "
                f"Found: {', '.join(table.columns[:30])[:300]}."
            )

    def find(self, control: str) -> str | None:
        """Return the table's own name for a control column, if it has the column."""
        return self._found[control][0] if control in self._found else None

    def unit(self, control: str) -> float | None:
        """Return the seconds in the unit that a time's column names, if it names one."""
        return self._found[control][1]

    def suffixes(self, kind: str) -> list[str]:
        """Return what follows `stimulus` or `sound` in each of those columns: nothing, `_2` and so on."""
        matches = filter(None, map(_NUMBERED.fullmatch, self._found))
        return [match[2] or "" for match in matches if match[1] == kind]

    def controlling(self) -> list[str]:
        """Return the table's own names of the columns that decide what a trial is like."""
        controls = set(self._controls()) - {"block", "weight"}
        return [name for key, (name, _) in self._found.items() if key in controls or key.startswith("goal_")]

    def _controls(self) -> list[str]:
        """Return the names that have an effect in this table."""
        texts, sounds = self.suffixes("stimulus"), self.suffixes("sound")
        return [
            *HEADER_NAMES,
            *(f"{look}{end}" for end in (*texts, "_feedback") for look in ("stimulus", *_LOOKS)),
            *(f"sound{end}" for end in sounds),
            *(f"sound{end}_{time}" for end in sounds for time in _SOUND_TIMES),
        ]

    def _check_other(self, name: str, control: str, absent: list[str]) -> None:
        """Refuse a column that was probably meant to control something."""
        stem, _, last = control.rpartition("_")
        absent += [f"{kind}_{last}" for kind in ("stimulus", "sound") if last.isdecimal()]
        meant = next((each for each in absent if _resembles(control, each)), None)
        if meant:
            raise self._error(
                f"the column '{name}' has no effect. Did you mean '{meant}'? "
                f"If it is only to be copied to the results, name it 'note_{name}'."
            )
        if stem in _LOOKS and last.isdecimal() and self.suffixes("stimulus"):
            raise self._error(f"there is a column '{name}', but no 'stimulus_{last}' for it.")
        if control.startswith("sound_") and last in _SOUND_TIMES:
            raise self._error(f"there is a column '{name}', but no '{stem}' for it.")

    def _error(self, message: str) -> NeuroactrError:
        return NeuroactrError(f"{self._source}: {message}")


def _parse(name: str) -> tuple[str, float | None]:
    name = re.sub(r"(?<=[a-z])(\d+)(?=_|$)", r"_\1", name)
    stem, unit = time_unit(name)
    return (stem, unit) if stem.endswith(_SOUND_TIMES) else (name, None)


def _resembles(name: str, control: str) -> bool:
    """Compare word by word, so that `stimulus_type` and `height` pass as the user's own."""
    if control == "answer" and _OTHER_ANSWERS.fullmatch(name):
        return True
    name = re.sub(r"_\(?m?s\)?$", "", name)
    words, wanted = [_OTHER_WORDS.get(word, word) for word in name.split("_")], control.split("_")
    if "".join(words) == "".join(wanted) or sorted(words) == sorted(wanted):
        return True
    return len(words) == len(wanted) and all(
        word[:1] == other[:1] and SequenceMatcher(None, word, other).ratio() >= 0.8
        for word, other in zip(words, wanted, strict=True)
    )
