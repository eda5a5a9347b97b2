"""A grid of parameter values, run as one batch."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.language.items import Item, item_value, parse_item
from neuroactr.language.model import Model
from neuroactr.language.parameters import PARAMETERS, check_setting, parameter_name


class Grid:
    """Every combination of the swept values, with `each` agents at it. The last parameter varies fastest."""

    def __init__(self, model: Model, sweep: Mapping[str, Sequence[Any]], each: int, first: int = 0) -> None:
        self._model, self._each, self._first = model, each, first
        self.axes = {str(key := self._key(name)): _numbers(key, values) for name, values in sweep.items()}
        self._points = np.array(list(itertools.product(*self.axes.values())))
        self.columns: dict[str, str] = {}
        self.agents = each * len(self._points)

    def _key(self, name: str) -> str | Item:
        return parse_item(self._model, name) or parameter_name(name)

    def parameters(self, fixed: Mapping[str, Any]) -> dict[str, Any]:
        """Return the `fixed` parameters, and each agent's value of the swept ones."""
        if both := {str(self._key(name)) for name in fixed} & set(self.axes):
            raise NeuroactrError(f"the parameter {both.pop()} is both set and swept.")
        return {
            **fixed,
            **{name: self._points[:, axis].repeat(self._each) for axis, name in enumerate(self.axes)},
        }

    def place(self, agents: pd.Series) -> pd.Series:
        """Return each agent's number among those at its point."""
        return (agents - self._first) % self._each

    def label(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return `trials` with a column for each swept parameter, and note their names in `columns`."""
        self.columns = {name: f"{name}_parameter" if name in trials else name for name in self.axes}
        if not self.axes:
            return trials
        points = self._points[(trials["agent"].to_numpy() - self._first) // self._each]
        return trials.assign(**dict(zip(self.columns.values(), points.T, strict=True)))


def _numbers(name: str | Item, values: Sequence[Any]) -> list[float]:
    if isinstance(name, Item):
        checked: list[Any] = [item_value(name, value) for value in values]
    else:
        checked = [check_setting(name, value) for value in values]
    if not checked or None in checked or not (isinstance(name, Item) or PARAMETERS[name].continuous):
        raise NeuroactrError(
            f"a sweep of {name} cannot run as one batch. It takes numbers, for a continuous parameter."
        )
    return list(dict.fromkeys(checked))
