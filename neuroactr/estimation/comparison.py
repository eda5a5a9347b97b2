"""People's mean choices and times, beside what a fitted model expected of the same trials."""

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.equations import residual_quantile
from neuroactr.estimation.observation import RESIDUAL
from neuroactr.estimation.trial_fit import TrialFit
from neuroactr.estimation.trials import Trials
from neuroactr.estimation.unknowns import natural_values
from neuroactr.io.tables import meanings, with_numbers

_MOST_OPTIONS = 4


def compare_trials(fit: TrialFit, conditions: pd.Series | None) -> tuple[str, pd.DataFrame]:
    """Return what the means go by, and `people` and `model` for each `condition`, `unit` and `measure`."""
    trials, (count, expected) = fit.study.trials, fit.forecast()
    kept = (trials.table["SCORED"] & (trials.table["EPISODE"] < count)).to_numpy()
    table, places = trials.table[kept], tuple(each[torch.tensor(kept)] for each in trials.places)
    shares = expected.probabilities[places].numpy()
    chosen = np.stack([table["choice"].isin([option]) for option in trials.options], axis=1)
    # For each measure: people's values, the model's, and the weights of the model's.
    measures = {
        name: ((chosen * counts).sum(axis=1), (shares * counts).sum(axis=1), np.ones(len(table)))
        for name, counts in _choice_measures(trials, table).items()
    }
    if trials.timed:
        times = (expected.seconds[places] + _mean_residual(fit)[trials.owners[places[0]]]).numpy()
        measures["rt"] = table["rt"].to_numpy(), np.nan_to_num(times), shares.sum(axis=1) * ~np.isnan(times)
    unit = trials.task.by or ("" if trials.task.human is None else str(trials.task.human.columns[0]))
    by = with_numbers(table[[unit]])[unit] if unit in table else table["STEP"] + 1
    keys = {"condition": "" if conditions is None else conditions.to_numpy()[kept], "unit": by.to_numpy()}
    parts = []
    for name, (people, model, weight) in measures.items():
        cells = pd.DataFrame({**keys, "people": people, "model": model * weight, "weight": weight})
        means = cells.groupby(["condition", "unit"]).mean()
        means["model"] = (means["model"] / means.pop("weight")).where(means["people"].notna())
        parts.append(means.reset_index().assign(measure=name))
    return unit if unit in table else "trial", pd.concat(parts, ignore_index=True)


def _choice_measures(trials: Trials, table: pd.DataFrame) -> dict[str, Float[np.ndarray, "#row option"]]:
    """Return which options count toward each measure, or NaN on a row that it leaves out.

    Of two options, one mirrors the other. Where the better one varies, their shares are flat, and only
    what is correct or repeated shows any learning.
    """
    options, is_pair = trials.options, len(trials.options) == 2
    shares = dict(zip(options[: 1 if is_pair else _MOST_OPTIONS], np.eye(len(options)), strict=False))
    if "answer" in table:
        answers, names = meanings(table, "answer"), zip(options, trials.recorded, strict=True)
        correct = np.stack([answers.isin([label.lower(), key]) for label, key in names], axis=1)
        return (shares if is_pair else {}) | {"correct": correct}
    before = trials.table.groupby("EPISODE")["choice"].shift()[table.index]
    same = np.stack([before.isin([option]) for option in options], axis=1)
    return shares | (
        {"repeated": np.where(same.any(axis=1, keepdims=True), same, np.nan)} if same.any() else {}
    )


def _mean_residual(fit: TrialFit) -> Float[Tensor, " participant"]:
    x = fit.search.values
    values = natural_values(fit.unknowns, x.T)
    shape = [
        values[name].mean(dim=1) if name in values else x.new_full((len(x),), fit.study.context.fixed[name])
        for name in RESIDUAL
    ]
    normal = torch.special.ndtri((torch.arange(200, dtype=torch.float64) + 0.5) / 200)
    return residual_quantile(normal.expand(len(x), -1), *shape).mean(dim=1)
