"""How a task's trials read as text, for a language model that predicts the choices."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd

Trial = Mapping[str, Any]  # one row of a table of trials


class Narration(Protocol):
    """A task's wording. One player's transcript is

        instructions, situation 1, outcome 1, situation 2, outcome 2, ...

    and a choice is predicted from the last token of its situation.
    """

    name: str  # a checkpoint records it
    instructions: str
    situation_columns: tuple[str, ...]  # what the player sees before choosing
    outcome_columns: tuple[str, ...]  # what they learn after it, besides their own `choice`
    example: tuple[Trial, ...]  # a checkpoint records its transcript, to notice a change of wording

    def check(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return a user's table with this task's columns as typed values, or raise `NeuroactrError`.

        All the columns are there. `choice` is already checked, and is empty where the trial has not been
        played. An outcome may be empty too: the caller refuses that where a later trial depends on it.
        """

    def situation(self, trial: Trial) -> str:
        """Return the text up to the choice. `trial` holds the situation's columns and no others."""

    def outcome(self, trial: Trial) -> str:
        """Return the text from the choice to the end of the trial."""

    def features(self, trial: Trial, earlier: Sequence[Trial]) -> list[float]:
        """Return, for the baseline, every quantity that the transcript gives before this choice."""
