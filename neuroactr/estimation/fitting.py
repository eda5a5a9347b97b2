"""`estimate`: fits a model's parameters to people's trials, or to their published means."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from scipy import stats

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import choose_device
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.estimation.data import Data, read_data
from neuroactr.estimation.diagnosis import concerns
from neuroactr.estimation.following import Study
from neuroactr.estimation.mean_fit import MeanFit, read_means
from neuroactr.estimation.observation import OBSERVATION
from neuroactr.estimation.results import Estimate, parameter_table, participant_table, trial_comparison
from neuroactr.estimation.search import Search
from neuroactr.estimation.settings import checked_settings
from neuroactr.estimation.trial_fit import BLUR, TrialFit
from neuroactr.estimation.trials import Trials, read_trials
from neuroactr.estimation.unknowns import Freedom, Unknown, unknowns_of
from neuroactr.io.errors import ModelWarning, NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.io.tables import need_columns, refuse, texts
from neuroactr.language.model import Model
from neuroactr.language.parameters import setting
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, model_for, simulate


def estimate(
    task: TaskLike,
    data: Data | None = None,
    model: ModelLike | None = None,
    *,
    free: Sequence[str] = (),
    per_participant: Sequence[str] = (),
    per_condition: Sequence[str] = (),
    pooled: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    choices_only: bool = False,
    timeout: float | None = None,
    holdout: float = 0.2,
    particles: int | None = None,
    agents: int = 6000,
    seed: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
    progress: bool = False,
) -> Estimate:
    """Fit the named parameters to `data`: trials, means, or by default the task's published means.

    A name in `per_participant`, `per_condition` or `pooled` is free too. `parameters` fixes others, and gives
    free ones their start. `columns` and `labels` map our names of columns and responses to theirs. The last
    `holdout` of each participant's trials is scored before it is fitted. A fit to means simulates `agents`.
    """
    began, task = time.perf_counter(), load_task(task)
    if data is None and task.human is None:
        raise NeuroactrError(f"the task '{task.name}' comes with no human means. Give data, as with --data.")
    if not 0 <= holdout < 1 or agents < 1 or (particles is not None and particles < 1):
        raise NeuroactrError("`holdout` must be from 0 to below 1, and `agents` and `particles` at least 1.")
    freedom = Freedom(free, per_participant, per_condition, pooled, bounds or {})
    job = Job.of(task, model_for(task, model), freedom, parameters or {}, seed, noise, device)
    table = read_data(task.human if data is None else data, columns or {}, task.options)  # type: ignore[arg-type]
    with passes_shown(progress) as show:
        if "choice" in table or "participant" in table:
            trials = read_trials(
                table, task, job.model, labels=labels or {}, choices_only=choices_only, timeout=timeout
            )
            result = job.fit_trials(trials, holdout, particles, show)
        else:
            result = job.fit_means(
                table.drop(columns=["rt", "rt_s", "rt_ms"] * choices_only, errors="ignore"), agents, show
            )
    result.settings["seconds"] = time.perf_counter() - began
    return result


@contextmanager
def passes_shown(progress: bool) -> Iterator[Callable[[Search], None]]:
    """Turn gradients on for a fit, and yield what counts its passes on any progress bar."""
    with progress_bar(progress, None, "passes") as move, torch.enable_grad():
        yield lambda search: move(lambda: search.passes)


@dataclass(frozen=True)
class Job:
    """What to fit, checked. `given` has the fixed parameters, and the starts of free ones."""

    task: Task
    model: Model
    freedom: Freedom
    given: Mapping[str, Any]
    seed: int
    noise: Noise
    device: str

    @classmethod
    def of(
        cls,
        task: Task,
        model: Model,
        freedom: Freedom,
        parameters: Mapping[str, Any],
        seed: int,
        noise: Noise,
        device: str,
    ) -> "Job":
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", ModelWarning
            )  # a free parameter may yet give the others an effect
            given, varying = checked_settings(model, parameters, 1, noise)
        given |= {name: float(value) for name, value in varying.items()}
        return cls(task, model, freedom.spelt(model), given, seed, noise, device)

    @property
    def fixed(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name not in self.freedom.free}

    def _unknowns(
        self, conditions: Sequence[str], observation: Sequence[str] = (), typical: float = 1.0
    ) -> list[Unknown]:
        unknowns = unknowns_of(self.freedom, self.model, self.given, conditions, observation, typical)
        starts = {each.name: torch.tensor(float(each.scale.start), requires_grad=True) for each in unknowns}
        own = {name: value for name, value in (self.fixed | starts).items() if name not in OBSERVATION}
        Agents(self.model, parameters=own, noise=self.noise)  # refuses what takes no gradient, and warns
        return unknowns

    def _conditions(self, trials: Trials) -> pd.Series | None:
        if not self.freedom.per_condition:
            return None
        table = trials.table
        need_columns(table, "condition")
        refuse(
            table, "condition", table["condition"].isna() & ~table["absent"], "each trial needs its condition"
        )
        return texts(table, "condition").groupby(table["episode"].to_numpy()).ffill().bfill()

    def trial_fit(self, trials: Trials, holdout: float, groups: torch.Tensor | None = None) -> TrialFit:
        """Set up a fit. Participants in different `groups` share nothing."""
        conditions, grid, names = self._conditions(trials), None, []
        if conditions is not None:
            positions, distinct = conditions.factorize(sort=True)
            grid, names = trials.grid(positions, 0).long(), [*map(str, distinct)]
        typical = max(float(trials.table["rt"].median()), 0.1) if trials.timed else 1.0
        unknowns = self._unknowns(names, [*OBSERVATION] if trials.timed else ["lapse"], typical)
        count = len(trials.participants)
        if all(unknown.sharing == "per participant" for unknown in unknowns):
            groups = torch.arange(count)
        elif count < 3 and self.freedom.pooled:
            raise NeuroactrError(f"pooling needs at least 3 participants, and there are {count}.")
        device = choose_device(self.device, len(trials.lengths))
        study = Study(trials, self.model, self.fixed, self.noise, self.seed, device)
        return TrialFit(
            study, unknowns, torch.zeros(count, dtype=torch.long) if groups is None else groups, grid, holdout
        )

    def fit_trials(
        self, trials: Trials, holdout: float, particles: int | None, show: Callable[[Search], None]
    ) -> Estimate:
        fit = self.trial_fit(trials, holdout)
        fit.run(particles, show)
        search, uncertainty = fit.search, fit.search.uncertainty()
        count, held = int(fit.fitted.sum()), int(fit.held_out.sum())
        table, error = trials.table, float(search.best.variance.sum().sqrt())
        scores = {
            "participants": len(trials.participants),
            "trials": count,
            "held_out_trials": held,
            "unanswered_trials": int((table["scored"] & table["choice"].isna()).sum()),
            "missing_trials": int(table["missing"].sum()),
            "forced_trials": int((~table["scored"] & ~table["missing"]).sum()),
            "nll": -float(search.best.value.sum()) / count,
            "held_out_nll": -float(fit.held_out_value.sum()) / held if held else None,
            **_criteria(search, float(uncertainty.free.sum()), count),
            "exact": fit.particles == 1,
            "particles": fit.particles,
            "monte_carlo_error": error,
            "blur": BLUR * fit.blurred,
        }
        notes = [*concerns(fit.unknowns, search, uncertainty), *self._decay_note(fit.unknowns)]
        if error**2 > 0.02 * count:
            notes.append(
                f"{fit.particles} particles leave the likelihood rough, and the estimates may be biased. Use more."
            )
        parameters, asked = (
            parameter_table(fit.unknowns, search, uncertainty),
            [u.asked for u in fit.unknowns],
        )
        unit, comparison = trial_comparison(fit, self._conditions(trials))
        settings = self._settings("choices and times" if trials.timed else "choices", trials.options, search)
        others, participants = parameters[[not each for each in asked]], participant_table(fit, uncertainty)
        return Estimate(parameters[asked], others, participants, comparison, unit, scores, notes, settings)

    def fit_means(self, table: pd.DataFrame, agents: int, show: Callable[[Search], None]) -> Estimate:
        if own := [*self.freedom.per_participant, *self.freedom.pooled]:
            raise NeuroactrError(f"means say nothing of single participants, so {own[0]} can only be shared.")
        if idle := [name for name in self.given if name in OBSERVATION]:
            raise NeuroactrError(f"the parameter {idle[0]} is for trials, and these data are means.")
        starts = {unknown.name: unknown.scale.start for unknown in self._unknowns([""])}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ModelWarning)
            sample = simulate(
                self.task,
                self.model,
                agents=32,
                parameters=self.fixed | starts,
                noise=self.noise,
                strict=True,
            )
            means = self.task.means(sample.trials)
            points = read_means(table, self.task, means, bool(self.freedom.per_condition))
            unknowns = self._unknowns([*points["condition"].unique()])
        device = choose_device(self.device, agents)
        options = {"agents": agents, "seed": self.seed, "noise": self.noise, "device": device}
        options["firings"] = sample.firings / sample.agents
        fit = MeanFit(self.task, self.model, points, unknowns, self.fixed, **options)  # type: ignore[arg-type]
        fit.run(show)
        search, uncertainty, comparison = fit.search, fit.search.uncertainty(), fit.results()
        left = len(points) - len(unknowns)
        parameters = parameter_table(
            unknowns, search, uncertainty, stats.t.ppf(0.975, left) * math.sqrt(len(points) / left)
        )
        misses = comparison[["model", "left_out"]].sub(comparison["people"], axis=0).pow(2)
        deviations = misses.groupby(comparison["measure"], sort=False).mean().pow(0.5)
        scores = {
            "means": len(points),
            "agents": agents,
            "mean_deviation": deviations["model"].to_dict(),
            "leave_one_out_deviation": deviations["left_out"].to_dict(),
            **_criteria(search, len(unknowns) + len(deviations), len(points)),
        }
        notes = [*concerns(unknowns, search, uncertainty), *self._decay_note(unknowns)]
        nobody, unit = pd.DataFrame(columns=["participant"]), str(means.columns[0])
        return Estimate(
            parameters,
            parameters[:0],
            nobody,
            comparison,
            unit,
            scores,
            notes,
            self._settings("means", self.task.options, search),
        )

    def _decay_note(self, unknowns: Sequence[Unknown]) -> list[str]:
        if (
            any(each.name == "bll" for each in unknowns)
            and self.given.get("ol", setting(self.model, "ol")) is True
        ):
            return [
                "Decay (bll) is poorly identified under :ol t, which ignores when a chunk was used. Try --set ol=nil."
            ]
        return []

    def _settings(self, fitted: str, options: Sequence[str], search: Search) -> dict[str, Any]:
        return {
            "converged": bool(search.converged.all()),
            "task": self.task.name,
            "model": self.model.name,
            "fitted_to": fitted,
            "options": list(options),
            "fixed": self.fixed,
            "seed": self.seed,
            "noise": self.noise,
            "passes": search.passes,
        }


def _criteria(search: Search, free: float, count: int) -> dict[str, float]:
    value = float(search.best.value.sum())
    return {
        "log_likelihood": value,
        "free_parameters": free,
        "aic": 2 * (free - value),
        "bic": free * math.log(count) - 2 * value,
    }
