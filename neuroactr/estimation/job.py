"""One fit, from the user's lists of parameters to its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from jaxtyping import Int
from scipy import stats
from torch import Tensor

from neuroactr.engine.devices import choose_device
from neuroactr.engine.task import Task
from neuroactr.estimation.comparison import compare_trials
from neuroactr.estimation.context import Context, already_warned
from neuroactr.estimation.diagnosis import concerns
from neuroactr.estimation.following import Study
from neuroactr.estimation.mean_fit import MeanFit
from neuroactr.estimation.means import read_means
from neuroactr.estimation.observation import OBSERVATION
from neuroactr.estimation.results import Estimate, parameter_table, participant_table
from neuroactr.estimation.search import Search, Uncertainty
from neuroactr.estimation.settings import checked_settings
from neuroactr.estimation.trial_fit import BLUR, TrialFit
from neuroactr.estimation.trials import Trials
from neuroactr.estimation.unknowns import Freedom, Unknown, unknowns_of
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import need_columns, refuse, texts
from neuroactr.language.parameters import setting

_SAMPLE = 64  # agents, who show what the task's means look like
_ROUGH = 0.02  # a Monte Carlo variance of the log-likelihood, for each trial


class Job:
    """A parameter that `context` fixes and `freedom` frees starts at that value."""

    def __init__(self, task: Task, context: Context, freedom: Freedom) -> None:
        self.task, self.freedom = task, freedom.spelt(context.model)
        with already_warned():  # a free parameter may yet give the others an effect
            plain, tensors = checked_settings(context.model, context.fixed, 1, context.noise)
        self.given = plain | {name: float(value) for name, value in tensors.items()}
        fixed = {name: value for name, value in self.given.items() if name not in self.freedom.free}
        self.context = replace(context, fixed=fixed)

    def unknowns(
        self, conditions: Sequence[str] = ("",), observation: Sequence[str] = (), typical: float = 1.0
    ) -> list[Unknown]:
        return unknowns_of(self.freedom, self.context.model, self.given, conditions, observation, typical)

    def _checked_starts(self, unknowns: Sequence[Unknown]) -> dict[str, float]:
        """Refuse a parameter that takes no gradient, and give the model's warnings."""
        starts = {each.name: float(each.scale.start) for each in unknowns}
        self.context.agents(1, {name: torch.tensor(x, requires_grad=True) for name, x in starts.items()})
        return starts

    def _conditions(self, trials: Trials) -> pd.Series | None:
        if not self.freedom.per_condition:
            return None
        table = trials.table
        need_columns(table, "condition")
        refuse(table, "condition", table["condition"].isna() & ~table["ABSENT"], "each trial needs one")
        return texts(table, "condition").groupby(table["EPISODE"].to_numpy()).ffill().bfill()

    def trial_fit(
        self, trials: Trials, holdout: float, groups: Int[Tensor, " participant"] | None = None
    ) -> TrialFit:
        """Set up a fit. Participants in different `groups` share nothing."""
        conditions, grid, names = self._conditions(trials), None, []
        if conditions is not None:
            positions, distinct = conditions.factorize(sort=True)
            grid, names = trials.grid(positions, 0).long(), [*map(str, distinct)]
        typical = max(float(trials.table["rt"].median()), 0.1) if trials.timed else 1.0
        unknowns = self.unknowns(names, [*OBSERVATION] if trials.timed else ["lapse"], typical)
        self._checked_starts(unknowns)
        count = len(trials.participants)
        if count < 3 and self.freedom.pooled:
            raise NeuroactrError(f"pooling needs at least 3 participants, and there are {count}.")
        if all(unknown.sharing == "per participant" for unknown in unknowns):
            groups = torch.arange(count)
        elif groups is None:
            groups = torch.zeros(count, dtype=torch.long)
        study = Study(trials, self.context, choose_device(self.context.device, len(trials.lengths)))
        return TrialFit(study, unknowns, groups, grid, holdout)

    def fit_trials(
        self, trials: Trials, holdout: float, particles: int | None, show: Callable[[Search], None]
    ) -> Estimate:
        fit = self.trial_fit(trials, holdout)
        fit.run(particles, show)
        search, uncertainty = fit.search, fit.search.uncertainty()
        scores, notes = _trial_scores(fit, uncertainty), self._concerns(fit.unknowns, search, uncertainty)
        if scores["monte_carlo_error"] ** 2 > _ROUGH * scores["trials"]:
            notes.append(f"{fit.particles} particles are too few, and may bias the estimates. Use more.")
        table = parameter_table(fit.unknowns, search, uncertainty)
        asked = pd.Series([unknown.asked for unknown in fit.unknowns], table.index)
        unit, comparison = compare_trials(fit, self._conditions(trials))
        settings = self._settings("choices and times" if trials.timed else "choices", trials.options, search)
        participants = participant_table(fit, uncertainty)
        for each in fit.hidden_thresholds(uncertainty.shared[0].diagonal().sqrt()):
            table.loc[each.label, "low"] = participants[f"{each.label}_low"] = each.scale.low
            notes.append(f"The time limit hides {each.label}: far lower values fit these data about as well.")
        return Estimate(table[asked], table[~asked], participants, comparison, unit, scores, notes, settings)

    def fit_means(
        self, table: pd.DataFrame, agents: int, starts: int | None, show: Callable[[Search], None]
    ) -> Estimate:
        if own := [*self.freedom.per_participant, *self.freedom.pooled]:
            raise NeuroactrError(f"means say nothing of single participants, so {own[0]} can only be shared.")
        if idle := [name for name in self.given if name in OBSERVATION]:
            raise NeuroactrError(f"the parameter {idle[0]} is for trials, and these data are means.")
        sample = self.context.simulate(self.task, _SAMPLE, self._checked_starts(self.unknowns()))
        means = self.task.means(sample.trials)
        points = read_means(table, self.task, means, bool(self.freedom.per_condition))
        unknowns = self.unknowns([*points["condition"].unique()])
        fit = MeanFit(self.task, self.context, points, unknowns, agents, sample.firings / _SAMPLE)
        fit.run(starts, show)
        search, uncertainty, comparison = fit.search, fit.search.uncertainty(), fit.results()
        left = len(points) - len(unknowns)
        reach = stats.t.ppf(0.975, left) * math.sqrt(len(points) / left)
        found = parameter_table(unknowns, search, uncertainty, reach)
        misses = comparison[["model", "left_out"]].sub(comparison["people"], axis=0).pow(2)
        deviations = misses.groupby(comparison["measure"], sort=False).mean(skipna=False).pow(0.5)
        scores = {
            "means": len(points),
            "agents": agents,
            "starts": fit.starts,
            "mean_deviation": deviations["model"].to_dict(),
            "leave_one_out_deviation": deviations["left_out"].to_dict(),
            **_criteria(search, len(unknowns) + len(deviations), len(points)),
        }
        notes, nobody = self._concerns(unknowns, search, uncertainty), pd.DataFrame(columns=["participant"])
        settings = self._settings("means", self.task.options, search)
        return Estimate(found, found[:0], nobody, comparison, str(means.columns[0]), scores, notes, settings)

    def _concerns(self, unknowns: Sequence[Unknown], search: Search, uncertainty: Uncertainty) -> list[str]:
        notes = [*concerns(unknowns, search, uncertainty)]
        if "bll" in self.freedom.free and self.given.get("ol", setting(self.context.model, "ol")) is True:
            notes.append(
                "Decay (bll) is poorly identified under :ol t, which ignores when a chunk was used. "
                "Try --set ol=nil."
            )
        return notes

    def _settings(self, fitted: str, options: Sequence[str], search: Search) -> dict[str, Any]:
        return {
            "converged": bool(search.converged.all()),
            "task": self.task.name,
            "model": self.context.model.name,
            "fitted_to": fitted,
            "options": list(options),
            "fixed": dict(self.context.fixed),
            "seed": self.context.seed,
            "noise": self.context.noise,
            "passes": search.passes,
        }


def _trial_scores(fit: TrialFit, uncertainty: Uncertainty) -> dict[str, Any]:
    table, best = fit.study.trials.table, fit.search.best
    count, held = int(fit.fitted.sum()), int(fit.held_out.sum())
    return {
        "participants": len(fit.study.trials.participants),
        "trials": count,
        "held_out_trials": held,
        "unanswered_trials": int((fit.fitted & table["choice"].isna()).sum()),
        "missing_trials": int(table["missing"].sum()),
        "forced_trials": int((~table["SCORED"] & ~table["missing"]).sum()),
        "nll": -float(best.value.sum()) / count,
        "held_out_nll": -float(fit.held_out_value.sum()) / held if held else None,
        **_criteria(fit.search, float(uncertainty.free.sum()), count),
        "exact": fit.particles == 1,
        "particles": fit.particles,
        "monte_carlo_error": float(best.variance.sum().sqrt()),
        "blur": BLUR * fit.blurred,
    }


def _criteria(search: Search, free: float, count: int) -> dict[str, float]:
    value = float(search.best.value.sum())
    aic, bic = (penalty * free - 2 * value for penalty in (2, math.log(count)))
    return {"log_likelihood": value, "free_parameters": free, "aic": aic, "bic": bic}
