"""Building Sticks as text."""

from collections.abc import Sequence

import pandas as pd

from neuroactr.engine.narration import Trial
from neuroactr.io.tables import flags, numbers, refuse
from neuroactr.tasks.building_sticks.problems import CLASSIC, CLEAR_MARGIN, Problem

_SIDES = {"overshoot": "over", "undershoot": "under"}
_MEMORY_DECAYS = (0.0, 0.8, 1.0)  # the last trial, a fading average, and a plain count


class SticksNarration:
    """One short line a trial, because every token costs a pass through the backbone."""

    name = "building-sticks"
    instructions = "Sticks: go over or under?\n"
    situation_columns: tuple[str, ...] = Problem._fields
    outcome_columns: tuple[str, ...] = ("resets", "solved")
    example: tuple[Trial, ...] = (
        {**CLASSIC[0]._asdict(), "choice": "undershoot", "resets": 0, "solved": True},
        {**CLASSIC[1]._asdict(), "choice": "undershoot", "resets": 1, "solved": True},
        {**CLASSIC[4]._asdict(), "choice": "overshoot", "resets": 0, "solved": True},
        {**CLASSIC[8]._asdict(), "choice": "overshoot", "resets": 1, "solved": True},
    )

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Lengths must have a < c < target < b. A played trial needs `resets`; `solved` is optional."""
        checked = trials.assign(**{name: numbers(trials, name) for name in Problem._fields})
        refuse(trials, "a", checked["a"] <= 0, "a length must be above 0")
        for short, long in (("a", "c"), ("c", "target"), ("target", "b")):
            refuse(trials, short, checked[short] >= checked[long], "the lengths need a < c < target < b")
        trials = trials.reindex(columns=trials.columns.union(self.outcome_columns, sort=False))
        resets = numbers(trials, "resets", allow_missing=True)
        refuse(trials, "resets", (resets < 0) | (resets % 1 > 0), "a count is needed")
        return checked.assign(resets=resets, solved=flags(trials, "solved").fillna(True))

    def situation(self, trial: Trial) -> str:
        """Say which first stick looks nearer to the target."""
        return f"{_looks(trial)} nearer:"

    def outcome(self, trial: Trial) -> str:
        """Say which strategy came first, and whether it worked."""
        return f" {_SIDES[trial['choice']]} {'won' if _worked(trial) else 'failed'}\n"

    def features(self, trial: Trial, earlier: Sequence[Trial]) -> list[float]:
        """Return the looks, and the history."""
        return [float(_looks(trial) == side) for side in _SIDES.values()]


def _looks(trial: Trial) -> str:
    over, under = trial["b"] - trial["target"], trial["target"] - trial["c"]
    if abs(over - under) <= CLEAR_MARGIN:
        return "neither"
    return "over" if over < under else "under"


def _worked(trial: Trial) -> bool:
    return bool(trial["solved"]) and trial["resets"] == 0
