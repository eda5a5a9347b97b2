"""Using a trained head. Nothing here needs Lightning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import pandas as pd
import torch

from neuroactr.engine.narration import Narration, Trial
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import read_table
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.checkpoint import HeadSpec, read_checkpoint
from neuroactr.llm.head import ChoiceHead
from neuroactr.llm.transcripts import check_trials, transcribe
from neuroactr.tasks.building_sticks.narration import SticksNarration

# A checkpoint can only pick from this table. It never names code to import.
_NARRATIONS: dict[str, Narration] = {SticksNarration.name: SticksNarration()}

Trials = pd.DataFrame | Sequence[Trial] | str | Path


@dataclass(frozen=True)
class TrainedHead:
    """A choice head with its backbone and wording.

    head = load_head("results/building-sticks-1/last.ckpt")
    head.predict({"a": 15, "b": 250, "c": 55, "target": 125})
    """

    options: tuple[str, ...]
    narration: Narration
    backbone: Backbone
    head: ChoiceHead

    @overload
    def predict(self, trials: Trial, *, progress: bool = False) -> dict[str, float]: ...
    @overload
    def predict(self, trials: Trials, *, progress: bool = False) -> pd.DataFrame: ...
    def predict(self, trials: Trial | Trials, *, progress: bool = False) -> dict[str, float] | pd.DataFrame:
        """Return each option's probability: a dict for one trial, or a table with a row for each trial.

        A row's past is the same player's earlier rows that have a `choice`. Its own choice is never seen.
        """
        if isinstance(trials, Mapping):
            return dict(zip(self.options, self.predict([trials]).iloc[0].tolist(), strict=True))
        probabilities = self.predict_checked(self.check(trials), progress=progress)
        if isinstance(trials, pd.DataFrame):
            probabilities.index = trials.dropna(how="all").index
        return probabilities

    def predict_checked(self, checked: pd.DataFrame, *, progress: bool = False) -> pd.DataFrame:
        """Return `predict`'s table for trials that `check` has returned."""
        states = self.backbone.states(
            transcribe(checked, self.narration), progress="Reading" if progress else None
        )
        with torch.no_grad():
            probabilities = self.head(states).double().softmax(dim=-1)
        return pd.DataFrame(probabilities.numpy(), columns=list(self.options))

    def transcripts(self, trials: Trials) -> list[str]:
        """Return the text that the backbone reads for these trials."""
        return [transcript.text for transcript in transcribe(self.check(trials), self.narration)]

    def check(self, trials: Trials) -> pd.DataFrame:
        """Return a file, table or list of trials as a typed table, or raise `NeuroactrError`."""
        if isinstance(trials, str | Path):
            trials = read_table(trials, required=self.narration.situation_columns)
        return check_trials(pd.DataFrame(trials), self.narration, self.options)


def load_head(
    checkpoint: str | Path, *, backbone: str | Path | None = None, device: str = "cpu"
) -> TrainedHead:
    """Load the `last.ckpt` that `neuroactr fit` wrote, or the folder that holds it.

    `backbone` gives another place for the same weights, such as a local copy of a hub model.
    """
    spec, head, _ = read_checkpoint(checkpoint)
    if spec.narration not in _NARRATIONS:
        hint = suggest(spec.narration, _NARRATIONS)
        raise NeuroactrError(
            f"{checkpoint}: the checkpoint is for an unknown task, '{spec.narration}'. {hint}"
        )
    narration = _NARRATIONS[spec.narration]
    model = Backbone(backbone or spec.backbone, spec.layers)
    spec.require(HeadSpec.of(spec.options, narration, model, spec.units))
    model.to(device)
    return TrainedHead(tuple(spec.options), narration, model, head)
