"""Building Sticks as text."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from jaxtyping import Float

from neuroactr.engine.narration import Narration, Trial, earlier_sums, first_of
from neuroactr.io.tables import flags, numbers, refuse
from neuroactr.tasks.building_sticks.problems import CLASSIC, CLEAR_MARGIN, RANGES, Problem, climb

_WORDS = {"overshoot": " over", "undershoot": " under"}
_DECAYS = (0.0, 0.8, 1.0)  # the last trial only, a fading sum, and a plain count
# Numbers are capped so that every line has the same tokens in the same places.
_MOST_PIXELS, _MOST_CLICKS = 99, 9


@dataclass(frozen=True)
class SticksNarration(Narration):
    """A few tokens a trial, as each is paid for.

        nearer:   C55 under worked3
        lengths:  B250 C55 T125: under worked3

    The first says which stick is nearer to the target, and by how many pixels. The second works nothing out.
    Both end with the first strategy, whether it worked, and the clicks that the trial took.
    """

    wording: Literal["nearer", "lengths"] = "nearer"

    instructions = "Sticks: B goes over, C under.\n"
    situation_columns = Problem._fields
    outcome_columns = ("resets", "solved", "clicks")
    example = (
        {**CLASSIC[0]._asdict(), "choice": "undershoot", "resets": 0, "solved": True, "clicks": 3},
        {**CLASSIC[1]._asdict(), "choice": "undershoot", "resets": 1, "solved": True, "clicks": 12},
        {**CLASSIC[8]._asdict(), "choice": "overshoot", "resets": 0, "solved": False, "clicks": 1},
    )

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Lengths must have a < c < target < b. By default a trial is solved, in a hill climber's clicks."""
        checked = trials.assign(**{name: numbers(trials, name) for name in Problem._fields})
        refuse(trials, "a", checked["a"] <= 0, "a length must be above 0")
        for short, long in (("a", "c"), ("c", "target"), ("target", "b")):
            reason = f"it must be less than '{long}', as the task has a < c < target < b"
            refuse(trials, short, checked[short] >= checked[long], reason)
        _warn_of_odd_lengths(checked)
        for name in ("resets", "clicks"):
            counts = checked[name] = numbers(trials, name, allow_missing=True)
            refuse(trials, name, (counts < 0) | (counts % 1 > 0), "a count is needed")
        clicks = checked["clicks"].where(checked["clicks"].notna(), _usual_clicks(checked))
        return checked.assign(clicks=clicks, solved=flags(trials, "solved").fillna(True))

    def situation(self, trial: Trial) -> str:
        if self.wording == "lengths":
            return f"B{round(trial['b'])} C{round(trial['c'])} T{round(trial['target']):03d}:"
        lead = round(_lead(trial))
        return f" {'B' if lead > 0 else 'C'}{min(abs(lead), _MOST_PIXELS):02d}"

    def word(self, option: str) -> str:
        return _WORDS[option]

    def outcome(self, trial: Trial) -> str:
        result = "worked" if trial["solved"] and not trial["resets"] else "failed"
        clicks, end = min(int(trial["clicks"]), _MOST_CLICKS), "\n" if self.wording == "lengths" else ""
        return f"{self.word(trial['choice'])} {result}{clicks}{end}"

    def features(self, trials: pd.DataFrame) -> Float[np.ndarray, "trial feature"]:
        """Return lengths, and counts and clicks of each kind of earlier trial, apart for each present look.

        A look is which stick is clearly nearer. The baseline is told the margin, and the head is not.
        """
        lead = _lead(trials).to_numpy()
        look = 1 + (lead > CLEAR_MARGIN) - (lead < -CLEAR_MARGIN)
        worked = (trials["solved"] & (trials["resets"] == 0)).to_numpy(dtype=bool, na_value=False)
        kinds = np.eye(12)[4 * look + 2 * (trials["choice"] == "overshoot").to_numpy(dtype=bool) + worked]
        clicks = trials["clicks"].fillna(0).to_numpy()[:, None] / _MOST_CLICKS
        history = earlier_sums(np.hstack([kinds, kinds * clicks]), first_of(trials), *_DECAYS)
        present = np.hstack([history, trials[["b", "c", "target"]] / 100, np.ones_like(clicks)])
        return (np.eye(3)[look][:, :, None] * present[:, None]).reshape(len(trials), -1)


def _lead(trial: Trial | pd.DataFrame) -> Any:
    """Return by how much the long stick comes nearer to the target than the middle one."""
    return (trial["target"] - trial["c"]) - (trial["b"] - trial["target"])


def _usual_clicks(trials: pd.DataFrame) -> np.ndarray:
    a, b, c, target = trials[list(Problem._fields)].to_numpy().T
    over, under = climb(b - target, a, c)[1], climb(target - c, a, c)[1]
    first = np.where((trials["choice"] == "overshoot").to_numpy(dtype=bool, na_value=False), over, under)
    return np.where(trials["resets"] > 0, over + under, first)


def _warn_of_odd_lengths(trials: pd.DataFrame) -> None:
    """The head reads digits, so lengths in another unit would give a confident and meaningless answer."""
    odd = [
        f"{name} ({low} to {high})"
        for name, (low, high) in RANGES.items()
        if name != "a" and not trials[name].between(low, high).all()  # the text does not depend on a
    ]
    if odd:
        message = f"some lengths are outside the pixels that heads are trained on: {', '.join(odd)}."
        warnings.warn(message, stacklevel=1)
