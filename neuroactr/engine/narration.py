"""How a task's trials read as text, for a language model that predicts the choices."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
from jaxtyping import Float

Trial = Mapping[str, Any]  # one row of a table of trials
NO_ANSWER = "none"  # an option of tasks in which a trial can pass with no response


class Narration(Protocol):
    """A task's wording. One player's transcript is

        instructions, situation 1, outcome 1, situation 2, outcome 2, ...

    and a choice is predicted from the last token of its situation. Subclass it for the defaults.
    """

    instructions: str
    situation_columns: tuple[str, ...] = ()  # what the player sees first. Where `forced`, it has no say
    outcome_columns: tuple[str, ...] = ()  # what they learn after choosing, besides their own `choice`
    optional_columns: tuple[str, ...] = ()  # of the situation, for `check` to fill in
    example: tuple[Trial, ...] = ()  # a checkpoint records its transcript, to notice a change of wording

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return a user's table with this task's columns as typed values, or raise `NeuroactrError`.

        All the columns are there, and each player's rows are together and in order. `choice` is already
        checked, and is empty where the trial has not been played. An outcome may be empty too: the caller
        refuses that where a later trial depends on it.
        """
        return trials

    def spell(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return rows that the task itself has written, with their cells as `check` would give them."""
        return trials

    def situation(self, trial: Trial) -> str:
        """Return the text up to the choice. `trial` holds the situation's columns and no others."""

    def word(self, option: str) -> str:
        """Return the text with which the outcome of this option opens."""
        return f" {option}"

    def outcome(self, trial: Trial) -> str:
        """Return the text from the choice to the end of the trial."""

    def features(self, trials: pd.DataFrame) -> Float[np.ndarray, "trial feature"]:
        """Return, for the baseline, every quantity that the transcript gives before each choice.

        The table is checked, and all its trials are played. The baseline adds the earlier choices itself.
        """
        return np.empty((len(trials), 0))


def earlier_sums(
    values: Float[np.ndarray, "trial feature"], starts: pd.Series, *decays: float
) -> Float[np.ndarray, "trial feature*decay"]:
    """Return sums over the rows before each, back to the last that `starts` marks, for each decay.

    A row's weight is decay ** (rows between), so 0 gives the last row alone and 1 a plain sum.
    """
    place = starts.groupby(starts.to_numpy().cumsum()).cumcount().to_numpy()
    sums = np.zeros((*values.shape, len(decays)), dtype=np.float32)
    order = place.argsort(kind="stable")
    for rows in np.split(order, np.bincount(place).cumsum()[:-1])[1:]:
        sums[rows] = sums[rows - 1] * decays + values[rows - 1, :, None]
    return sums.reshape(len(values), -1)


def first_of(trials: pd.DataFrame, *columns: str) -> pd.Series:
    """Mark each row in which the player, or one of `columns`, differs from the row before."""
    keys = trials[["agent", *columns]]
    return (keys != keys.shift()).fillna(True).any(axis=1)
