"""A task's results: one row for each agent and trial."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.indexing import Scalar
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, State
from neuroactr.engine.values import NIL, equal
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.printing import show
from neuroactr.language.values import String

if TYPE_CHECKING:
    import pandas as pd

Kind = type | Sequence[str]
_BLANKS: dict[Any, Scalar] = {bool: False, int: 0, float: math.nan, str: NIL}


class Records:
    """Each column is `bool`, `int`, `float`, `str` or a list of labels, and starts false, 0 or missing.

    A `str` column takes keys and words as the handlers get them. A column of labels holds their index.
    """

    def __init__(self, core: Core, trials: int, columns: Mapping[str, Kind]) -> None:
        if not isinstance(trials, int) or trials < 1:
            raise NeuroactrError(f"a task must record at least 1 trial, not {trials}.")
        self._core, self.trials, self._kinds = core, trials, dict(columns)
        self._columns = {name: self._declare(name, kind) for name, kind in columns.items()}
        self._joined: dict[str, pd.DataFrame] = {}
        # The log-probability of each agent's choices up to the end of each trial.
        self.scores = core.lasting_field(0.0, trials) if core.differentiable else None
        # How many trials are over, which is also the index of the present one.
        self.done = core.lasting_field(0)

    def _declare(self, name: str, kind: Kind) -> Field:
        if name in ("agent", "trial"):
            raise NeuroactrError(f"every table of trials has the column '{name}' already. Use another name.")
        if isinstance(kind, list | tuple):
            return self._core.lasting_field(-1, self.trials)
        if not isinstance(kind, type) or kind not in _BLANKS:
            raise NeuroactrError(
                f"the column '{name}' must be bool, int, float, str or a list of labels, not {kind!r}."
            )
        dtype = torch.float64 if kind is float else None
        return self._core.lasting_field(_BLANKS[kind], self.trials, dtype=dtype)

    def _field(self, column: str) -> Field:
        if column not in self._columns:
            raise NeuroactrError(f"the task records no column '{column}'. {suggest(column, self._columns)}")
        return self._columns[column]

    def trial(self, rows: Rows) -> Int[Tensor, " row"]:
        """Return the index of the present trial, or of the last one once all are over."""
        return self.done[rows].clamp(max=self.trials - 1)

    def read(self, rows: Rows, column: str) -> Tensor:
        """Return a column of the present trial."""
        return self._field(column).at(rows, self.trial(rows))

    def write(self, rows: Rows, /, **values: Tensor | Scalar) -> None:
        """Set columns of the present trial."""
        trial = self.trial(rows)
        for column, value in values.items():
            field = self._field(column)
            field.put(rows, trial, value.to(field.dtype) if isinstance(value, Tensor) else value)

    def write_all(self, rows: Rows, column: str, values: Tensor) -> None:
        """Set a column of every trial."""
        self._field(column)[rows] = values

    def join(self, column: str, table: "pd.DataFrame") -> None:
        """Say that a column holds row numbers of `table`, whose columns the results are to have instead."""
        self._joined[column] = table

    def tensors(self, state: State) -> dict[str, Tensor]:
        """Return each column as a tensor of agents by trials."""
        return {name: field.of(state) for name, field in self._columns.items()}

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def is_text(self, column: str) -> bool:
        """Tell whether there is such a column, of labels, keys or words."""
        return column in self and self._kinds[column] not in (bool, int, float)

    def code(self, column: str, label: str) -> int:
        """Return what a column of labels, keys or words holds for `label`."""
        kind = self._kinds[column]
        if kind is str:
            return self._core.symbols.encode(String(label))
        labels = () if isinstance(kind, type) else kind
        if label not in labels:
            raise NeuroactrError(f"the column '{column}' has no label '{label}'. {suggest(label, labels)}")
        return labels.index(label)

    def same(self, column: str, values: Tensor, codes: Tensor | int) -> Bool[Tensor, "..."]:
        """Tell where values of a column of labels, keys or words are those of `code`."""
        return equal(values, codes) if self._kinds[column] is str else values == codes

    def filled(self, column: str, values: Tensor) -> Bool[Tensor, "..."]:
        """Tell where values of a column of labels, keys or words are not missing."""
        return values != self._field(column).blank

    def indicator(self, state: State, column: str, label: str) -> Float[Tensor, "agent trial"]:
        """Return 1 where a column of labels, keys or words has `label`, 0 for another, and NaN for none."""
        values, known = self._field(column).of(state), [text.lower() for text in self._core.symbols.strings()]
        if self._kinds[column] is str and label.lower() not in known:
            raise NeuroactrError(f"'{label}' is no key, and no word of the model. {suggest(label, known)}")
        same = self.same(column, values, self.code(column, label))
        return same.float().where(self.filled(column, values), torch.nan)

    def bytes_per_agent(self) -> int:
        """Estimate the size of one agent's rows in `table`."""
        joined = sum(table.shape[1] for table in self._joined.values())
        return self.trials * (2 + len(self._columns) + joined) * 12

    def table(self, state: State, only: int | None = None) -> "pd.DataFrame":
        """Return a row for each agent and each trial that it has ended, or for the trial of index `only`."""
        import pandas as pd

        numbers = self._core.agent.of(state).cpu().numpy()
        part = slice(None) if only is None else slice(only, only + 1)
        trials = np.arange(1, self.trials + 1)[part]
        columns: dict[str, Any] = {
            "agent": numbers.repeat(len(trials)),
            "trial": np.tile(trials, len(numbers)),
        }
        for name, tensor in self.tensors(state).items():
            values = tensor.detach()[:, part].to("cpu", copy=True).flatten().numpy()
            if name in self._joined:
                columns |= {str(key): cells.array.take(values) for key, cells in self._joined[name].items()}
            elif self._kinds[name] in (bool, int, float):
                columns[name] = values
            else:
                which, distinct = pd.factorize(values)
                labels = [self._label(name, value) for value in distinct.tolist()]
                columns[name] = pd.array(labels, dtype="str").take(which)
        table, done = pd.DataFrame(columns, copy=False), self.done.of(state).cpu().numpy()
        if only is not None or done.min() >= self.trials:
            return table
        return table[columns["trial"] <= done.repeat(self.trials)].reset_index(drop=True)

    def _label(self, column: str, value: int) -> str | None:
        labels = self._kinds[column]
        if isinstance(labels, type):
            return None if value == NIL else show(self._core.symbols.decode(value)).lower()
        if not -1 <= value < len(labels):
            raise NeuroactrError(
                f"the column '{column}' takes a position in its {len(labels)} labels, and got {value}. "
                "To record keys or words as they come, declare it as `str`."
            )
        return None if value < 0 else labels[value]
