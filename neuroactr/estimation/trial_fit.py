"""Fits parameters to people's trials by their likelihood."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.estimation.derivatives import agents_at_once, jacobian_columns, leaves_of
from neuroactr.estimation.diagnosis import refuse_idle
from neuroactr.estimation.following import Followed, Study, follow
from neuroactr.estimation.observation import IMPOSSIBLE, NO_LIMIT, OBSERVATION
from neuroactr.estimation.search import Evaluation, Search, Vectors
from neuroactr.estimation.unknowns import Unknown, natural_values
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import flags, refuse

BLUR = 0.02  # seconds
_ROUGH, _FINE = 0.1, 0.01  # gains in log-likelihood, for each parameter, that are not worth a step
_FEWEST = 4  # particles: two halves, each with a baseline
_PRIOR_SLOPE = 2.0
_PROBED = 64  # episodes
_EXACT = 1e-6  # a variance of the log-likelihood that is only rounding
_FAR = 10.0  # standard errors, at which the log-likelihood should be 50 lower
_LEVEL = 8.0  # a loss that is only the bump at the edge of a plateau
_AGENTS = 1 << 15  # that a fit of little data may use for its particles


class TrialFit:
    """Fits the training trials with few particles, scores those held out, and then fits them all."""

    def __init__(
        self,
        study: Study,
        unknowns: Sequence[Unknown],
        groups: Int[Tensor, " participant"],
        conditions: Int[Tensor, "episode step"] | None,
        holdout: float,
    ) -> None:
        self.study, self.unknowns, self._conditions = study, unknowns, conditions
        self.search = Search(unknowns, groups)
        table = study.trials.table
        self._marked = "held_out" in table
        held = (
            flags(table, "held_out").fillna(False).astype(bool)
            if self._marked
            else _last_share(table, holdout)
        )
        self.held_out, self.training = table["SCORED"] & held, table["SCORED"] & ~held
        self.fitted = self.training if self._marked else table["SCORED"]
        if not self.training.any():
            raise NeuroactrError("every trial is held out, so there is nothing to fit.")
        self.held_out_value = torch.zeros(len(groups), dtype=torch.float64)
        self.particles, self.blurred = 1, False

    def run(self, particles: int | None, show: Callable[[Search], None]) -> None:
        search = self.search
        self.particles = self._particles(particles)
        rough = max(self.particles // 4, min(self.particles, _FEWEST))

        def too_sharp(search: Search) -> bool:
            show(search)
            if search.passes == 1:
                refuse_idle(self.unknowns, search.best)
            return self._too_sharp()

        # The skew waits: while the rest is far off, it only bends to make up for that.
        search.held = torch.tensor([u.name == "residual-skew" and not u.asked for u in self.unknowns])
        training = partial(self.evaluate, self.training, rough)
        search.run(training, _ROUGH, too_sharp)
        if self._too_sharp():
            self._blur()
            search.run(training, _ROUGH, show)
        elif search.held.any():
            search.held = torch.zeros_like(search.held)
            search.run(training, _ROUGH, show)
        if rough == 1:  # other values may bring out what the start did not
            self.particles = self._particles(particles)
        first = search.passes + 1

        def note(search: Search) -> None:
            show(search)
            if search.passes == first or self._marked:
                self.held_out_value = search.best.held_out

        search.run(partial(self.evaluate, self.fitted, self.particles), _FINE, note)

    def _too_sharp(self) -> bool:
        """Simulated times have no residual. A gradient then sees neither their edges nor a perfect fit."""
        spread = natural_values(self.unknowns, self.search.values.T).get("residual-spread")
        return spread is not None and bool(spread.median() < 2 * BLUR)

    def _blur(self) -> None:
        for column, unknown in enumerate(self.unknowns):
            if unknown.name == "residual-spread":
                # It is now known to be at least this. Any less would only fit the edge, at great cost.
                self.search.low[column].clamp_(min=unknown.scale.on_line(BLUR))
                self.search.put(column, unknown.scale.on_line(1.2 * BLUR))
        trials = self.study.trials
        noise = np.random.default_rng(self.study.context.seed).normal(0, BLUR, len(trials.table))
        table = trials.table.assign(rt=(trials.table["rt"] + noise).clip(lower=0))
        self.study, self.blurred = replace(self.study, trials=replace(trials, table=table)), True

    def _particles(self, wanted: int | None) -> int:
        """Return 1 for an exact likelihood, or else enough to keep its bias well below the errors."""
        trials = self.study.trials
        episodes = torch.linspace(0, len(trials.lengths) - 1, min(_PROBED, len(trials.lengths))).long()
        with torch.no_grad():
            results = self._follow(self.search.values[trials.owners[episodes.repeat(2)]].T, episodes, 2, 1)
        each = results.log_likelihood.clamp(min=-20) * trials.grid(self.fitted, 0)[episodes.repeat(2)]
        first, second = each.sum(dim=1).view(2, -1)
        if (variance := float((first - second).square().mean() / 2)) < _EXACT:
            return 1
        sharing = len(trials.lengths) / len(self.search.converged)
        most = max(16, min(256, _AGENTS // (len(trials.lengths) * self.study.clones)))
        return max(2 * math.ceil((wanted or min(2 * variance * math.sqrt(sharing), most)) / 2), _FEWEST)

    def _follow(
        self,
        x: Iterable[Float[Tensor, " episode"]],
        episodes: Int[Tensor, " episode"],
        halves: int,
        particles: int,
        forecast: bool = False,
    ) -> Followed:
        repeats, episodes = torch.arange(halves).repeat_interleave(len(episodes)), episodes.repeat(halves)
        values = natural_values(
            self.unknowns, x, None if self._conditions is None else self._conditions[episodes]
        )
        return follow(self.study, episodes, values, particles, repeats=repeats, forecast=forecast)

    def _blocks(self, episodes: Int[Tensor, " episode"], particles: int) -> Iterator[Int[Tensor, " few"]]:
        room = agents_at_once(self.study.firings, self.study.device)
        size = max(room // (particles * self.study.clones), 1)
        yield from episodes.tensor_split(math.ceil(len(episodes) / size))

    def evaluate(
        self, rows: pd.Series, particles: int, x: Vectors, wanted: Bool[Tensor, " unit"]
    ) -> Evaluation:
        """Score these rows. The information is the sum of the products of the trials' gradients."""
        trials, halves = self.study.trials, min(particles, 2)
        counted, held = trials.grid(rows, 0), trials.grid(self.held_out, 0)
        totals: list[Tensor] = []
        for episodes in self._blocks(wanted[trials.owners].nonzero()[:, 0], particles):
            leaves = leaves_of(x[trials.owners[episodes]].repeat(halves, 1))
            scores = self._follow(leaves, episodes, halves, particles // halves).log_likelihood
            slopes = torch.stack([column for (column,) in jacobian_columns([scores], leaves)], dim=2)
            scores, slopes = (each.detach().unflatten(0, (halves, -1)) for each in (scores, slopes))
            self._check(episodes, scores * counted[episodes], slopes)
            each = _summed(scores, slopes, counted[episodes], held[episodes])
            totals = totals or [part.new_zeros(len(x), *part.shape[1:]) for part in each]
            for total, part in zip(totals, each, strict=True):
                total.index_add_(0, trials.owners[episodes], part)
        result = Evaluation(*totals)
        # Far from the peak, the gradients' mean would pass for curvature.
        sizes = torch.zeros_like(result.value).index_add_(0, trials.owners, counted.sum(dim=1))
        mean = result.gradient
        if all(unknown.sharing == "shared" for unknown in self.unknowns):
            mean = (self.search.total(mean) / self.search.total(sizes).clamp(min=1)[:, None])[
                self.search.groups
            ]
        else:
            mean = mean / (sizes[:, None] + 1)
        curvature = result.curvature - sizes[:, None, None] * mean[:, :, None] * mean[:, None, :]
        return result._replace(curvature=curvature + self._rare_curvature(result.gradient).diag_embed())

    def _rare_curvature(self, gradient: Vectors) -> Vectors:
        """The log-odds of a rare lapse curve as much as they slope, which no product of gradients shows.

        That matters only near the peak, where the slope is the prior's.
        """
        search, unknowns = self.search, self.unknowns
        rare = torch.tensor([each.name in OBSERVATION and each.scale.kind == "logit" for each in unknowns])
        shared = torch.tensor([each.sharing == "shared" for each in unknowns])
        totals, sizes = (search.total(each)[search.groups] for each in (gradient, torch.ones_like(gradient)))
        return rare * ((-totals).clamp(0, _PRIOR_SLOPE) / sizes).where(
            shared, (-gradient).clamp(0, _PRIOR_SLOPE)
        )

    def _check(self, episodes: Tensor, scores: Tensor, slopes: Tensor) -> None:
        """At the start, name a trial that has no likelihood. Later, the step that led there is refused."""
        if self.search.passes:
            return
        trials, bad = self.study.trials, torch.zeros(self.study.responses.shape[:2], dtype=torch.bool)
        bad[episodes] = (~(scores > IMPOSSIBLE / 2) | slopes.isnan().any(dim=3)).any(dim=0)
        reason = (
            "the model gives this response no probability at its starting values. Leave `lapse` to be fitted"
        )
        refuse(trials.table, "choice", pd.Series(bad[trials.places].numpy()), reason)

    def hidden_thresholds(self, errors: Float[Tensor, " unknown"]) -> Iterator[Unknown]:
        """Yield each shared `rt` that fits about as well when far lower, which no curvature shows.

        That is so where the slowest retrievals miss the time limit anyway.
        """
        search, table = self.search, self.study.trials.table
        if not (self.fitted & table["choice"].isna() & (table["TIME_LIMIT"] < NO_LIMIT)).any():
            return
        for column, unknown in enumerate(self.unknowns):
            if unknown.name == "rt" and unknown.sharing == "shared" and 0 < errors[column] < 1:
                x = search.values
                x[:, column] = (x[:, column] - _FAR * errors[column]).clamp(min=search.low[column])
                lower = self.evaluate(self.fitted, self.particles, x, search.groups >= 0)
                if (search.best.value - lower.value).sum() < _LEVEL:
                    yield unknown

    def forecast(self, most: int = 2000) -> tuple[int, Followed]:
        """Return a number of first episodes, and what the model expects of each trial given those before."""
        trials = self.study.trials
        episodes = torch.arange(min(most, len(trials.lengths)))
        particles = max(self.particles // 2, 2048 // len(episodes) if self.particles > 1 else 1)
        with torch.no_grad():
            x = self.search.values[trials.owners[episodes]]
            return len(episodes), self._follow(x.T, episodes, 1, min(particles, 64), forecast=True)


def _last_share(table: pd.DataFrame, share: float) -> pd.Series:
    by_participant = table["SCORED"].groupby(table["participant"].to_numpy(), sort=False)
    return by_participant.cumsum() > np.ceil((1 - share) * by_participant.transform("sum") - 1e-9)


def _summed(
    scores: Float[Tensor, "half episode step"],
    slopes: Float[Tensor, "half episode step unknown"],
    counted: Float[Tensor, "episode step"],
    held: Float[Tensor, "episode step"],
) -> Evaluation:
    """Sum over each episode's trials. Two independent halves of the particles show what is noise."""
    slopes = slopes * counted[:, :, None]
    mean, half_gap = slopes.mean(dim=0), (slopes[0] - slopes[-1]) / 2
    curvature, gap = mean.mT @ mean, half_gap.sum(dim=1)
    each = scores.logsumexp(dim=0) - math.log(len(scores))
    return Evaluation(
        (each * counted).sum(dim=1),
        mean.sum(dim=1),
        curvature,
        curvature - half_gap.mT @ half_gap,
        ((scores[0] - scores[-1]) * counted).sum(dim=1).square() / 4,
        gap[:, :, None] * gap[:, None, :],
        (each * held).sum(dim=1),
    )
