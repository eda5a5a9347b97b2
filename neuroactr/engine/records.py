"""A task's results: one row for each agent and trial."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Scalar, State

if TYPE_CHECKING:
    import pandas as pd


class Records:
    """Each column starts as its blank value. A column of labels holds their index, or -1 for none."""

    def __init__(self, core: Core, trials: int, columns: Mapping[str, Scalar | Sequence[str]]) -> None:
        self.trials = trials
        self.labels = {name: tuple(kind) for name, kind in columns.items() if isinstance(kind, Sequence)}
        blanks = {name: -1 if isinstance(kind, Sequence) else kind for name, kind in columns.items()}
        self._columns = {
            name: core.lasting_field(blank, trials, dtype=torch.float64 if isinstance(blank, float) else None)
            for name, blank in blanks.items()
        }
        self.joined: dict[str, pd.DataFrame] = {}
        self.done = core.lasting_field(
            0
        )  # how many trials are over, which is also the index of the present one

    def trial(self, rows: Rows) -> Int[Tensor, " row"]:
        """Return the index of the present trial, or of the last one once all are over."""
        return self.done[rows].clamp(max=self.trials - 1)

    def read(self, rows: Rows, column: str) -> Tensor:
        """Return a column of the present trial."""
        return self._columns[column].at(rows, self.trial(rows))

    def write(self, rows: Rows, **values: Tensor | Scalar) -> None:
        """Set columns of the present trial."""
        trial = self.trial(rows)
        for column, value in values.items():
            field = self._columns[column]
            field.put(rows, trial, value.to(field.dtype) if isinstance(value, Tensor) else value)

    def write_all(self, rows: Rows, column: str, values: Tensor) -> None:
        """Set a column of every trial."""
        self._columns[column][rows] = values

    def join(self, column: str, table: "pd.DataFrame") -> None:
        """Say that a column holds row numbers of `table`, whose columns the results are to have instead."""
        self.joined[column] = table

    def tensors(self, state: State) -> dict[str, Tensor]:
        """Return each column as a tensor of agents by trials."""
        return {name: field.of(state) for name, field in self._columns.items()}
