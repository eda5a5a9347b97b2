"""What a fit found, as tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import stats
from torch import Tensor

from neuroactr.estimation.search import Search, Uncertainty
from neuroactr.estimation.trial_fit import TrialFit
from neuroactr.estimation.unknowns import Unknown

NORMAL_95 = 1.959964
_INTERVAL = ["estimate", "low", "high"]


@dataclass(frozen=True)
class Estimate:
    """The result of `estimate`. `low` and `high` are the ends of a 95% interval."""

    parameters: pd.DataFrame  # by name: `estimate`, `low`, `high`, `sharing`, and `spread` if it is pooled
    observation: pd.DataFrame  # the same for the lapse rate and the residual time
    participants: pd.DataFrame  # a row each: their own values, and how well their trials are fitted
    comparison: pd.DataFrame  # `people` beside `model`, for each `condition`, `unit` and `measure`
    unit: str  # what the comparison goes by
    scores: dict[str, Any]
    concerns: list[str]  # each a reason not to trust the estimates
    settings: dict[str, Any]

    @property
    def summary(self) -> dict[str, Any]:
        """Everything but the participants and the comparison."""
        tables = {"parameters": self.parameters, "observation": self.observation}
        nested = {
            key: {name: row.dropna().to_dict() for name, row in table.iterrows()}
            for key, table in tables.items()
        }
        return {**nested, **self.scores, "concerns": self.concerns, **self.settings}


def intervals(
    unknowns: Sequence[Unknown], search: Search, x: Tensor, covariance: Tensor, reach: float
) -> np.ndarray:
    """Return the estimate and both ends for each row of `x` and unknown, `reach` standard errors apart."""
    errors = covariance.diagonal(dim1=1, dim2=2).sqrt()
    # A value held at a bound has no covariance, so its own curvature stands in.
    information = (
        search.best.curvature if len(x) == len(search.groups) else search.total(search.best.curvature)
    )
    errors = errors.where(errors > 0, information.diagonal(dim1=1, dim2=2).clamp(min=1e-9).rsqrt())
    ends = (x + torch.tensor([0.0, -reach, reach])[:, None, None] * errors * ~search.held).clamp(
        search.low, search.high
    )
    return torch.stack([u.scale.natural(ends[:, :, i]).T for i, u in enumerate(unknowns)], dim=1).numpy()


def parameter_table(
    unknowns: Sequence[Unknown], search: Search, uncertainty: Uncertainty, reach: float = NORMAL_95
) -> pd.DataFrame:
    """Return a row for each unknown. For one that each participant has, it is their median."""
    shared = intervals(unknowns, search, search.shared, uncertainty.shared, reach)[0]
    each = intervals(unknowns, search, search.values, uncertainty.units, reach)
    rows = []
    for i, unknown in enumerate(unknowns):
        own = unknown.sharing == "per participant"
        values = _median(each[search.informed[:, i].numpy(), i]) if own else shared[i]
        spread = math.nan
        if unknown.sharing == "pooled":
            ends = unknown.scale.natural(search.shared[0, i] + search.spread[0, i] * torch.tensor([-1, 1]))
            spread = float(ends.diff()) / 2
        rows.append([*values, unknown.sharing, spread])
    names = pd.Index([unknown.label for unknown in unknowns], name="parameter")
    return pd.DataFrame(rows, index=names, columns=[*_INTERVAL, "sharing", "spread"])


def _median(each: np.ndarray) -> np.ndarray:
    """Return the median estimate, with its interval by ranks or, for a few, all of theirs."""
    if not len(each):
        return np.full(3, math.nan)
    rank = max(int(stats.binom.ppf(0.025, len(each), 0.5)), 1)
    low, high = (each[:, 0],) * 2 if len(each) > 5 else (each[:, 1], each[:, 2])
    return np.array([np.median(each[:, 0]), np.sort(low)[rank - 1], np.sort(high)[-rank]])


def participant_table(fit: TrialFit, uncertainty: Uncertainty) -> pd.DataFrame:
    """Return each participant's trials, their mean negative log-likelihoods, and their values."""
    search, trials = fit.search, fit.study.trials
    fitted, held = (
        rows.groupby(trials.table["participant"].to_numpy(), sort=False).sum().to_numpy()
        for rows in (fit.fitted, fit.held_out)
    )
    columns: dict[str, Any] = {"participant": trials.participants}
    ends = intervals(fit.unknowns, search, search.values, uncertainty.units, NORMAL_95)
    for i, unknown in enumerate(fit.unknowns):
        if unknown.sharing == "per participant":
            ends[~search.informed[:, i].numpy(), i] = math.nan
        if unknown.asked or unknown.sharing != "shared":
            columns |= {f"{unknown.label}{end}": ends[:, i, n] for n, end in enumerate(("", "_low", "_high"))}
    columns |= {"trials": fitted, "nll": -search.best.value.numpy() / pd.Series(fitted).where(fitted > 0)}
    columns |= {
        "held_out_trials": held,
        "held_out_nll": -fit.held_out_value.numpy() / pd.Series(held).where(held > 0),
    }
    return pd.DataFrame(columns | {"converged": search.converged[search.groups].numpy()})
