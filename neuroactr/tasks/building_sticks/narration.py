"""Building Sticks as text."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neuroactr.engine.narration import Trial
from neuroactr.io.tables import flags, numbers, refuse
from neuroactr.tasks.building_sticks.problems import CLASSIC, CLEAR_MARGIN, RANGES, Problem

_NEARER = ("B", "C", "neither")
_OUTCOMES = {
    "overshoot": ("over worked", "over then under", "over failed"),
    "undershoot": ("under worked", "under then over", "under failed"),
}
_ALL_OUTCOMES = sum(_OUTCOMES.values(), ())
_DECAYS = np.array([0.0, 0.8, 1.0])  # the last trial only, a fading sum, and a plain count


class SticksNarration:
    """One short line a trial, such as `125 over 70 under: under then over`.

    It gives the two distances to the target and not the four lengths, as every digit is a token to pay for.
    """

    name = "building-sticks"
    instructions = "Sticks: go over or under?\n"
    situation_columns: tuple[str, ...] = Problem._fields
    outcome_columns: tuple[str, ...] = ("resets", "solved")
    example: tuple[Trial, ...] = (
        {**CLASSIC[0]._asdict(), "choice": "undershoot", "resets": 0, "solved": True},
        {**CLASSIC[1]._asdict(), "choice": "undershoot", "resets": 1, "solved": True},
        {**CLASSIC[4]._asdict(), "choice": "overshoot", "resets": 0, "solved": True},
        {**CLASSIC[8]._asdict(), "choice": "overshoot", "resets": 1, "solved": False},
        {**CLASSIC[9]._asdict(), "choice": "overshoot", "resets": 1, "solved": True},
    )

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Lengths must have a < c < target < b. A trial counts as solved unless `solved` says otherwise."""
        checked = trials.assign(**{name: numbers(trials, name) for name in Problem._fields})
        refuse(trials, "a", checked["a"] <= 0, "a length must be above 0")
        for short, long in (("a", "c"), ("c", "target"), ("target", "b")):
            reason = f"it must be less than '{long}', as the task has a < c < target < b"
            refuse(trials, short, checked[short] >= checked[long], reason)
        _warn_of_odd_lengths(checked)
        resets = numbers(trials, "resets", allow_missing=True)
        refuse(trials, "resets", (resets < 0) | (resets % 1 > 0), "a count is needed")
        return checked.assign(resets=resets, solved=flags(trials, "solved").fillna(True))

    def situation(self, trial: Trial) -> str:
        """Say by how many pixels stick B overshoots the target, and stick C undershoots it."""
        over, under = _distances(trial)
        return f"{over} over {under} under:"

    def outcome(self, trial: Trial) -> str:
        """Say which strategy came first, and whether the player had to switch."""
        return f" {_result(trial)}\n"

    def features(self, trial: Trial, earlier: Sequence[Trial]) -> list[float]:
        """Return the distances, and counts of each kind of earlier trial, apart for each present look.

        A look is which stick is clearly nearer. The baseline is told the margin that the head must learn.
        """
        history = np.zeros((len(_NEARER), len(_ALL_OUTCOMES), len(_DECAYS)))
        for age, past in enumerate(reversed(earlier)):
            history[_NEARER.index(_nearer(past)), _ALL_OUTCOMES.index(_result(past))] += _DECAYS**age
        looks = [_nearer(trial) == stick for stick in _NEARER]
        distances = np.divide(_distances(trial), 100)  # about as large as the counts, which share their prior
        return np.outer(looks, [*history.ravel(), *distances, 1.0]).ravel().tolist()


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


def _distances(trial: Trial) -> tuple[int, int]:
    return round(trial["b"] - trial["target"]), round(trial["target"] - trial["c"])


def _nearer(trial: Trial) -> str:
    over, under = _distances(trial)
    if abs(over - under) <= CLEAR_MARGIN:
        return "neither"
    return "B" if over < under else "C"


def _result(trial: Trial) -> str:
    worked, switched, failed = _OUTCOMES[trial["choice"]]
    if not trial["solved"]:
        return failed
    return switched if trial["resets"] else worked
