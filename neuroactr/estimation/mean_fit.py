"""Fits parameters to published means: least squares on simulations, with a variance for each measure."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from jaxtyping import Bool, Float
from scipy.stats import qmc
from torch import Tensor

from neuroactr.engine.devices import choose_device
from neuroactr.engine.run import Run
from neuroactr.engine.task import Task
from neuroactr.estimation.context import Context, already_warned
from neuroactr.estimation.derivatives import agents_at_once, jacobian_columns, leaves_of
from neuroactr.estimation.diagnosis import refuse_idle, tangles
from neuroactr.estimation.search import Evaluation, Search, Vectors
from neuroactr.estimation.unknowns import Unknown, natural_values
from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.simulation import trial_table
from neuroactr.tasks.supervision import Supervisor

_PARTS = 8  # of the agents, whose scatter shows the Monte Carlo noise
_FEW = 1000  # agents, which are enough while the peak is far
_DECISIVE = 0.99  # a mean with more leverage decides a parameter alone, so nothing else predicts it
_MISSES = 36  # with `Evaluation.variance`, it marks misses of three times the noise
_NUDGE = 1e-4
_ROUGH, _FINE = 0.03, 0.003  # gains in log-likelihood, for each parameter, that are not worth a step
_STARTS, _FARTHEST = 7, 3.0  # and how far from the first the others may be, on the unknowns' lines


class MeanFit:
    """`points` is as `read_means` gives it. Every simulation has the same seed. An agent makes `firings`."""

    def __init__(
        self,
        task: Task,
        context: Context,
        points: pd.DataFrame,
        unknowns: Sequence[Unknown],
        agents: int,
        firings: float,
    ) -> None:
        if len(points) <= len(unknowns):
            raise NeuroactrError(f"{len(points)} means cannot decide {len(unknowns)} parameters. Free fewer.")
        self.task, self.points, self.unknowns = task, points, unknowns
        self._context, self._agents = context, max(agents, _PARTS)
        self._device = choose_device(context.device, agents)
        self._room = agents_at_once(firings, self._device)
        self._conditions = [rows for _, rows in points.groupby("condition", sort=False)]
        self.search = Search(unknowns, torch.zeros(1, dtype=torch.long))
        self.starts = 1
        self._people = torch.tensor(points["people"].to_numpy())
        self._measure = torch.tensor(pd.factorize(points["measure"])[0])
        self._seen: dict[tuple[float, ...], tuple[Tensor, Tensor]] = {}

    def run(self, starts: int | None, show: Callable[[Search], None]) -> None:
        """Fit with few agents, from more `starts` if need be, and go on from the best with them all."""

        def watch(search: Search) -> None:
            show(search)
            if search.passes == 1:
                refuse_idle(self.unknowns, search.best)

        few = partial(self.evaluate, _FEW if self._agents > 2 * _FEW else self._agents)
        best, origin = self.search, self.search.shared
        best.run(few, _ROUGH, watch)
        # Parameters that trade off make ridges, on which one start may well miss the peak. That is worth
        # knowing only if the misses are well above the simulation's own noise.
        poor = best.best.variance * _MISSES < len(self.points)
        self.starts = starts or (_STARTS if poor and tangles(best.uncertainty().shared) else 1)
        offsets = qmc.LatinHypercube(len(self.unknowns), seed=self._context.seed).random(self.starts - 1)
        for offset in _FARTHEST * (2 * torch.tensor(offsets) - 1):
            passes, self.search = self.search.passes, Search(self.unknowns, best.groups)
            self.search.passes, self.search.shared = passes, (origin + offset).clamp(best.low, best.high)
            self.search.run(few, _ROUGH, show)
            best = self.search if self.search.best.value > best.best.value else best
        best.passes, self.search = self.search.passes, best
        best.run(partial(self.evaluate, self._agents), _FINE, show)

    def _values(
        self, x: Sequence[Float[Tensor, " agent"]], condition: int
    ) -> dict[str, Float[Tensor, " agent"]]:
        values = natural_values(self.unknowns, x, torch.full((len(x[0]), 1), condition))
        return {name: each[:, 0] for name, each in values.items()}

    def evaluate(self, agents: int, x: Vectors, _: Bool[Tensor, " unit"]) -> Evaluation:
        """Simulate, and return the normal log-likelihood of people's means around the agents'."""
        sums = torch.zeros(_PARTS, len(self.points), 2 + x.shape[1], dtype=torch.float64)
        for number, points in enumerate(self._conditions):
            for block in np.array_split(range(agents), math.ceil(agents / self._room)):
                sums[:, points.index.tolist()] += self._simulate(x, number, int(block[0]), len(block), points)
        whole, parts = sums.sum(dim=0), sums / sums[:, :, :1].clamp(min=1)
        means, slopes = whole[:, 1] / whole[:, 0], whole[:, 2:] / whole[:, :1]
        if not self.search.passes and means.isnan().any():
            point = self.points.iloc[int(means.isnan().nonzero()[0])]
            raise NeuroactrError(
                f"the agents give no {point['measure']} for {point['unit']}, so it cannot be fitted."
            )
        self._seen[tuple(x[0].tolist())] = means, slopes
        misses, noise = self._people - means, parts[:, :, 1].var(dim=0) / _PARTS
        precision = 1 / self._by_measure(misses.square()).clamp(min=1e-10)
        gradients = (precision * misses) @ parts[:, :, 2:]
        gaps = (parts[:, :, 2:] - slopes) / math.sqrt(_PARTS * (_PARTS - 1))
        curvature = slopes.T @ (precision[:, None] * slopes)
        wobble = gradients.T.cov().reshape_as(curvature) / _PARTS + slopes.T @ (
            (precision**2 * noise)[:, None] * slopes
        )
        return Evaluation(
            ((precision / (2 * math.pi)).log() - 1).sum()[None] / 2,
            ((precision * misses) @ slopes)[None],
            curvature[None],
            (curvature - (gaps.mT @ (precision[:, None] * gaps)).sum(dim=0))[None],
            ((precision * misses).square() * noise).sum()[None] / 4,  # most of it is the same at every step
            wobble[None],
            torch.zeros(1),
        )

    def _by_measure(self, values: Float[Tensor, " point"]) -> Float[Tensor, " point"]:
        """Return the mean over each point's measure."""
        return (self._measure.bincount(values) / self._measure.bincount())[self._measure]

    def _simulate(
        self, x: Vectors, condition: int, first: int, count: int, points: pd.DataFrame
    ) -> Float[Tensor, "part point sum"]:
        """Return the count, the sum of the values, and the sums of their derivatives."""
        leaves, supervisor = leaves_of(x.repeat(count, 1)), Supervisor(self.task, count)
        with already_warned():
            agents = self._context.agents(count, self._values(leaves, condition), first)
        run = agents.to(self._device).start(supervisor, driver="indexed").advance(watch=supervisor.watch)
        sums = torch.zeros(_PARTS, len(points), 2 + x.shape[1], dtype=torch.float64)
        part, units, terms = self._terms(run, leaves, first, [*points["measure"].unique()])
        for measure, each in terms.items():
            position = pd.Series(range(len(points)), index=points["unit"])[
                (points["measure"] == measure).to_numpy()
            ]
            point = torch.tensor(units.map(position).fillna(-1).to_numpy(dtype=int))
            kept = (point >= 0) & ~each[:, 1].isnan()
            sums.index_put_((part[kept], point[kept]), each[kept], accumulate=True)
        return sums

    def _terms(
        self, run: Run, leaves: list[Tensor], first: int, measures: list[str]
    ) -> tuple[Tensor, pd.Series, dict[str, Float[Tensor, "value sum"]]]:
        """Return each measured value's part and unit and, by measure, what it adds to each sum.

        A parameter moves a time itself, and makes the agent's choices more or less likely.
        """
        records, table = run.engine.lab.records, trial_table(run, self.task)
        assert records and records.scores
        times = [
            name for name, column in run.trials.items() if column.requires_grad and name in self.task.measures
        ]
        outputs = [records.scores.of(run.state), *(run.trials[name] for name in times)]
        measured = self.task.measured(table)
        units, values = measured.iloc[:, 0], measured.reindex(columns=measures, fill_value=0).astype(float)
        surprise = (values - values.groupby(units.to_numpy()).transform("mean")).to_numpy()
        agent, trial = (measured.index.get_level_values(level).to_numpy() for level in (0, 1))
        rows = table["agent"].to_numpy() - first, table["trial"].to_numpy() - 1
        columns = [np.ones_like(surprise), values.to_numpy()]
        for score, *drifts in jacobian_columns(outputs, leaves):
            columns.append(surprise * score.cpu().numpy()[agent - first, trial - 1, None])
            if moved := {
                n: table[n] + _NUDGE * d.cpu().numpy()[rows]
                for n, d in zip(times, drifts, strict=True)
                if n in measures and d.any()
            }:
                after = self.task.measured(table.assign(**moved)).reindex(columns=measures, fill_value=0)
                columns[-1] = columns[-1] + (after.to_numpy(dtype=float) - columns[1]) / _NUDGE
        terms = torch.tensor(np.stack(columns, axis=2))
        return torch.tensor(agent % _PARTS), units, dict(zip(measures, terms.unbind(dim=1), strict=True))

    def results(self) -> pd.DataFrame:
        """Add to `points` the means of a fresh simulation, and what each would be had it been left out.

        The second follows from the derivatives at the peak, with no new fit.
        """
        x, table = self.search.values, self.points.assign(model=math.nan)
        for number, points in enumerate(self._conditions):
            values = {name: float(value) for name, value in self._values([*x.T], number).items()}
            fresh = self.task.means(self._context.simulate(self.task, 2 * self._agents, values).trials)
            cells = fresh.set_index(fresh.columns[0]).stack()
            wanted = pd.MultiIndex.from_frame(points[["unit", "measure"]])
            table.loc[points.index, "model"] = cells.reindex(wanted).to_numpy(dtype=float)
        means, slopes = self._seen[tuple(x[0].tolist())]
        weighted = (
            slopes[:, ~self.search.at_bound(x[0])]
            / self._by_measure((self._people - means).square()).clamp(min=1e-10).sqrt()[:, None]
        )
        leverage = (weighted * torch.linalg.pinv(weighted, rtol=1e-3).T).sum(dim=1).numpy()
        leverage[leverage > _DECISIVE] = math.nan
        return table.assign(left_out=table["people"] + (table["model"] - table["people"]) / (1 - leverage))
