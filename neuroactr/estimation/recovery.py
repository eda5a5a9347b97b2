"""Parameter recovery: fits agents whose parameters are known, to show what a design can tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from neuroactr.equations import Noise
from neuroactr.estimation.context import Context
from neuroactr.estimation.data import read_data
from neuroactr.estimation.fitting import passes_shown
from neuroactr.estimation.job import Job
from neuroactr.estimation.results import NORMAL_95, intervals
from neuroactr.estimation.trial_fit import TrialFit
from neuroactr.estimation.trials import read_trials
from neuroactr.estimation.unknowns import Freedom
from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, model_for

_HANDICAP = 0.3  # how far from the truth a fit starts, on each parameter's line


@dataclass(frozen=True)
class Recovery:
    """`estimates` has a row for each data set and shared parameter, or for each participant and own one."""

    # `parameter`, `dataset`, `participant`, `truth`, `estimate`, `low`, `high`, `converged`
    estimates: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """By parameter: mean truth and estimate, relative error, coverage, and correlation with the truth."""
        table = self.estimates
        error = (table["estimate"] - table["truth"]).abs() / table["truth"].abs()
        covered = table["truth"].between(table["low"], table["high"])
        groups = table.assign(error=error, coverage=covered).groupby("parameter", sort=False)
        means = groups[["truth", "estimate", "coverage", "converged"]].mean()
        ranks = {name: _correlation(rows) for name, rows in groups}
        return means.assign(
            median_error=groups["error"].median(),
            largest_error=groups["error"].max(),
            correlation=pd.Series(ranks),
        )


def _correlation(rows: pd.DataFrame) -> float:
    varies = min(rows["truth"].nunique(), rows["estimate"].nunique()) > 1
    return rows["truth"].corr(rows["estimate"], method="spearman") if varies else np.nan


def recover(
    task: TaskLike,
    model: ModelLike | None = None,
    *,
    free: Sequence[str] = (),
    per_participant: Sequence[str] = (),
    pooled: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    participants: int = 200,
    datasets: int = 1,
    spread: float = 0.3,
    choices_only: bool = False,
    particles: int | None = None,
    seed: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
    progress: bool = False,
) -> Recovery:
    """Simulate `datasets` experiments with `parameters` as the truth, and fit them all as one batch.

    A parameter that is `per_participant` or `pooled` varies around the truth with SD `spread`: of its log if
    it is positive, and of its log-odds if it is a share. Each fit starts away from the truth.
    """
    if participants < 1 or datasets < 1 or not spread >= 0:
        raise NeuroactrError("recovery needs at least 1 participant and data set, and a spread of 0 or more.")
    task = load_task(task)
    freedom = Freedom(free, per_participant, pooled=pooled)
    job = Job(task, Context(model_for(task, model), parameters or {}, noise, seed, device), freedom)
    count, generator, truths, starts = participants * datasets, np.random.default_rng(seed), {}, {}
    for number, unknown in enumerate(job.unknowns()):
        scale = unknown.scale
        centre = torch.tensor(scale.on_line(scale.start), dtype=torch.float64)
        deviations = torch.tensor(generator.normal(0, spread * (unknown.sharing != "shared"), count))
        truths[unknown.name] = scale.natural(centre + deviations).numpy()
        starts[unknown.name] = float(scale.natural(centre + _HANDICAP * (-1) ** number))
    table = read_data(job.context.simulate(task, count, truths).trials, {})
    trials = read_trials(table, task, job.context.model, labels={}, choices_only=choices_only, timeout=None)
    job.given |= starts
    fit = job.trial_fit(trials, 0.0, torch.arange(count) // participants)
    with passes_shown(progress) as show:
        fit.run(particles, show)
    return Recovery(_estimates(fit, truths, participants))


def _estimates(fit: TrialFit, truths: Mapping[str, np.ndarray], participants: int) -> pd.DataFrame:
    search, uncertainty, parts = fit.search, fit.search.uncertainty(), []
    dataset = search.groups.numpy()
    shared = intervals(fit.unknowns, search, search.shared, uncertainty.shared, NORMAL_95)[dataset]
    own = intervals(fit.unknowns, search, search.values, uncertainty.units, NORMAL_95)
    for column, (name, truth) in enumerate(truths.items()):
        alike = fit.unknowns[column].sharing == "shared"
        rows = pd.DataFrame(
            {
                "parameter": name,
                "dataset": dataset,
                "participant": None if alike else range(len(dataset)),
                "truth": truth,
            }
        )
        rows[["estimate", "low", "high"]] = (shared if alike else own)[:, column]
        parts.append(
            rows.assign(converged=search.converged[search.groups].numpy())[:: participants if alike else 1]
        )
    return pd.concat(parts, ignore_index=True)
