"""Finds the best parameters by damped Newton steps, for many participants and many separate fits at once.

A *unit* is a participant, and a *group* the units of one fit. A unit's values are the sum of its group's
`shared` ones and its `own`. A pooled parameter has both, with a normal prior on the own part.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.estimation.unknowns import Unknown

Vectors = Float[Tensor, "unit unknown"]
Matrices = Float[Tensor, "unit unknown unknown"]

_MOST_STEPS, _PATIENCE = 60, 8
_WIDEST, _NARROWEST = 2.0, 1e-4  # radii of a step, on the unknowns' lines
_RIDGE, _EDGE = 1e-6, 1e-9


class Evaluation(NamedTuple):
    """What the data say of each unit's values."""

    value: Float[Tensor, " unit"]  # the log-likelihood
    gradient: Vectors
    curvature: Matrices  # to step by: never negative
    information: Matrices  # the same without its Monte Carlo noise
    variance: Float[Tensor, " unit"]  # of `value`, from Monte Carlo noise
    wobble: Matrices  # the same for `gradient`
    held_out: Float[Tensor, " unit"]  # the log-likelihood of the trials that are held out


# It need fill in only the units that are wanted.
Objective = Callable[[Vectors, Bool[Tensor, " unit"]], Evaluation]


class Uncertainty(NamedTuple):
    shared: Float[Tensor, "group unknown unknown"]  # covariances, on the unknowns' lines
    units: Matrices
    free: Float[Tensor, " group"]  # the effective number of parameters


class _System(NamedTuple):
    """Newton's equations with the own values eliminated, so that their cost is linear in the units."""

    own_inverse: Matrices
    to_shared: Matrices  # takes a unit's gradient to its part in the group's
    shared_inverse: Float[Tensor, "group unknown unknown"]
    own_gradient: Vectors
    shared_gradient: Float[Tensor, "group unknown"]
    own_step: Vectors
    shared_step: Float[Tensor, "group unknown"]


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]


def _diagonal(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=-2, dim2=-1)


def _damped_inverse(
    curvature: Matrices, precision: Tensor, gradient: Vectors, radius: Tensor | float, movable: Vectors
) -> Matrices:
    """Invert the curvature, with just enough added that a step stays within the radius."""
    # This part fades out near the peak. The ridge is for flat directions, and leaves the others alone.
    diagonal = precision + gradient.abs() / radius + 1 - movable
    ridge = torch.zeros_like(gradient[:, :1])
    while True:
        damped = curvature + (diagonal + _RIDGE + ridge / radius**2).diag_embed()
        inverse = damped.inverse() * movable[:, :, None]
        if not (far := (_times(inverse, gradient).abs() > radius).any(dim=1, keepdim=True)).any():
            return inverse
        ridge = ridge.where(~far, 3 * ridge + _RIDGE)


class Search:
    """Holds the values so far. `run` may be called again with a finer objective."""

    best: Evaluation

    def __init__(self, unknowns: Sequence[Unknown], groups: Int[Tensor, " unit"]) -> None:
        def each(read: Callable[[Unknown], float]) -> Float[Tensor, " unknown"]:
            return torch.tensor([float(read(unknown)) for unknown in unknowns], dtype=torch.float64)

        self.groups, self._count, self.passes = groups, int(groups.max()) + 1, 0
        self._is_shared = each(lambda u: u.sharing != "per participant") > 0
        self._is_own = each(lambda u: u.sharing != "shared") > 0
        self._pooled = self._is_shared & self._is_own
        self.low, self.high = (
            each(lambda u: u.scale.on_line(u.scale.low)),
            each(lambda u: u.scale.on_line(u.scale.high)),
        )
        start = each(lambda u: u.scale.on_line(u.scale.start))
        self.shared = (start * self._is_shared).repeat(self._count, 1)
        self.own = (start * ~self._is_shared).repeat(len(groups), 1)
        self._median = each(lambda u: u.scale.on_line(u.scale.prior[0]) if u.scale.prior else 0)
        self._precision = each(lambda u: u.scale.prior[1] ** -2 if u.scale.prior else 0)
        self.spread = torch.full_like(self.shared, 0.5)  # the SD of a pooled parameter among a group's units
        self.held = torch.zeros_like(self._is_own)  # the unknowns that are to stay where they are
        self.converged = torch.zeros(self._count, dtype=torch.bool)

    @property
    def values(self) -> Vectors:
        return self.shared[self.groups] + self.own

    def total(self, values: Tensor) -> Tensor:
        """Sum over each group's units."""
        return values.new_zeros(self._count, *values.shape[1:]).index_add_(0, self.groups, values)

    @property
    def informed(self) -> Bool[Tensor, "unit unknown"]:
        """False where no trial of a unit depends on an unknown, as for a condition that it never had."""
        return (_diagonal(self.best.curvature) != 0) | (self.best.gradient != 0)

    def put(self, column: int, x: float) -> None:
        """Give an unknown this value in every unit."""
        self.shared[:, column], self.own[:, column] = (x, 0.0) if self._is_shared[column] else (0.0, x)

    def run(self, objective: Objective, tolerance: float, watch: Callable[["Search"], bool | None]) -> None:
        """Step until a step would gain less than `tolerance` for each parameter, or `watch` returns true."""
        self.best, self.passes = objective(self.values, self.groups >= 0), self.passes + 1
        radius, own_radius = torch.ones_like(self.shared), torch.ones_like(self.own)
        stretch = torch.ones_like(radius[:, 0])
        count = self._is_shared.sum() + self.total(self._is_own.sum().expand(len(self.own)))
        self.converged = torch.zeros_like(self.converged)
        rises = deque([torch.full_like(stretch, torch.inf)], _PATIENCE)  # of the latest steps
        for _ in range(_MOST_STEPS):
            if watch(self) or self.best.value.isnan().any():  # a start so far off that a mean is missing
                return
            self._learn_spread()
            gain, noise = self._promise(self._system(self.best, self.best.curvature, 1.0, 1.0))
            # Where even the shortest step loses, or many have gained nothing, this is a kink.
            # It is the peak if little is promised.
            stalled = radius.amax(dim=1) < _NARROWEST
            kink = stalled | (sum(rises) < tolerance * count)
            self.converged = (gain < tolerance * count + noise / 2) | (kink & (gain < count + noise))
            if (done := self.converged | stalled).all():
                return
            system = self._system(self.best, self.best.curvature, radius, own_radius)
            shared, own, before = self.shared, self.own, self._penalised(self.best)
            self._move(system, stretch * ~done, radius, own_radius)
            trial, self.passes = objective(self.values, ~done[self.groups]), self.passes + 1
            slack = tolerance / 10 + 2 * self.total(self.best.variance).sqrt()
            rise = self._penalised(trial) - before
            accepted = ~done & (rise > -slack)
            rises.append(rise.where(accepted, 0.0))
            kept, (shared_end, own_end) = accepted[self.groups], self._gradients(trial)
            # The slope along the step, unknown by unknown, at its start and its end.
            slopes = torch.stack([system.shared_gradient, shared_end]) * (self.shared - shared)
            own_slopes = torch.stack([system.own_gradient, own_end]) * (self.own - own)
            start, end = slopes.sum(dim=2) + self.total(own_slopes.sum(dim=2).T).T
            radius = _resized(radius, slopes, accepted).where(~done[:, None], radius)
            own_radius = _resized(own_radius, own_slopes, kept)
            stretch = (
                (stretch / (1 - (end / start).clamp(max=0.5)))
                .nan_to_num(1.0)
                .clamp(1, 4)
                .where(accepted, 1.0)
            )
            self.shared, self.own = _either(accepted, self.shared, shared), _either(kept, self.own, own)
            self.best = Evaluation(*map(partial(_either, kept), trial, self.best))

    def _priors(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the shared values' distances from their priors and the precisions, and then the own."""
        own = self._precision.where(~self._pooled, self.spread[self.groups] ** -2) * self._is_own
        return (
            self.shared - self._median,
            self._precision * self._is_shared,
            self.own - self._median * ~self._pooled,
            own,
        )

    def _penalised(self, evaluation: Evaluation) -> Float[Tensor, " group"]:
        shared, shared_precision, own, own_precision = self._priors()
        each = evaluation.value - (own_precision * own.square()).sum(dim=1) / 2
        return self.total(each) - (shared_precision * shared.square()).sum(dim=1) / 2

    def _gradients(self, evaluation: Evaluation) -> tuple[Float[Tensor, "group unknown"], Vectors]:
        shared, shared_precision, own, own_precision = self._priors()
        gradient = evaluation.gradient
        return self.total(gradient) - shared_precision * shared, gradient - own_precision * own

    def at_bound(self, values: Tensor) -> Bool[Tensor, "... unknown"]:
        return (values <= self.low + _EDGE) | (values >= self.high - _EDGE)

    def _system(
        self, evaluation: Evaluation, curvature: Matrices, radius: Tensor | float, own_radius: Tensor | float
    ) -> _System:
        """Solve for a step of at most about this radius."""
        shared_gradient, own_gradient = self._gradients(evaluation)
        _, shared_precision, _, own_precision = self._priors()

        def movable(values: Tensor, gradient: Tensor) -> Tensor:
            rising, falling = values < self.high - _EDGE, values > self.low + _EDGE
            return ((rising & falling) | rising.where(gradient > 0, falling)) & ~self.held

        shared = (self._is_shared & movable(self.shared, shared_gradient)).double()
        own = (self._is_own & movable(self.values, own_gradient)).double()
        shared_gradient, own_gradient = shared_gradient * shared, own_gradient * own
        theirs = shared[self.groups]

        def block(left: Tensor, right: Tensor) -> Matrices:
            return curvature * left[:, :, None] * right[:, None, :]

        own_inverse = _damped_inverse(block(own, own), own_precision, own_gradient, own_radius, own)
        through = block(theirs, own) @ own_inverse
        reduced = self.total(block(theirs, theirs) - through @ block(own, theirs))
        pull = shared_gradient - self.total(_times(through, own_gradient))
        shared_inverse = _damped_inverse(reduced, shared_precision, pull, radius, shared)
        shared_step = _times(shared_inverse, pull)
        own_step = _times(own_inverse, own_gradient) - _times(through.mT, shared_step[self.groups])
        to_shared = theirs.diag_embed() - through
        return _System(
            own_inverse, to_shared, shared_inverse, own_gradient, shared_gradient, own_step, shared_step
        )

    def _promise(self, system: _System) -> tuple[Float[Tensor, " group"], Float[Tensor, " group"]]:
        """Return the gain that a step promises, and how much Monte Carlo noise alone would promise."""
        gain = (system.shared_gradient * system.shared_step).sum(dim=1)
        gain = gain + self.total((system.own_gradient * system.own_step).sum(dim=1))
        noise = system.shared_inverse @ self._shared_part(system, self.best.wobble)
        return gain, _diagonal(noise + self.total(system.own_inverse @ self.best.wobble)).sum(dim=1)

    def _shared_part(self, system: _System, matrices: Matrices) -> Float[Tensor, "group unknown unknown"]:
        return self.total(system.to_shared @ matrices @ system.to_shared.mT)

    def _move(self, system: _System, stretch: Tensor, radius: Tensor, own_radius: Tensor) -> None:
        def within(step: Tensor, radius: Tensor) -> Tensor:
            return step / (step.abs() / radius).amax(dim=1, keepdim=True).clamp(min=1)

        shared = self.shared + within(system.shared_step * stretch[:, None], radius)
        self.shared = shared.clamp(self.low, self.high) * self._is_shared
        self.own = self.own + within(system.own_step * stretch[self.groups, None], own_radius)
        self.own = (self.values.clamp(self.low, self.high) - self.shared[self.groups]) * self._is_own

    def _learn_spread(self) -> None:
        """Set the pooled parameters' SDs from the units' values and errors, by MacKay's rule."""
        for _ in range(20 if self._pooled.any() else 0):
            system = self._system(self.best, self.best.curvature, 1.0, 1.0)
            decided = (
                1 - _diagonal(self._unit_covariance(system, own_only=True)) / self.spread[self.groups] ** 2
            )
            variance = self.total((self.own + system.own_step).square()) / self.total(decided).clamp(min=1e-9)
            self.spread = variance.sqrt().clamp(0.01, 5.0).where(self._pooled, self.spread)

    def _unit_covariance(self, system: _System, own_only: bool = False) -> Matrices:
        carried = system.to_shared - (self._is_shared.double().diag() if own_only else 0.0)
        return system.own_inverse + carried.mT @ system.shared_inverse[self.groups] @ carried

    def uncertainty(self) -> Uncertainty:
        """Return covariances from the information, widened by Monte Carlo noise.

        People differ in ways that a model does not, so a shared parameter's variance is at least the one that
        the scatter of their gradients implies.
        """
        best, sizes = self.best, self.total(torch.ones_like(self.best.value))
        system = self._system(best, self._information(), torch.inf, torch.inf)
        inverse, own_inverse = system.shared_inverse, system.own_inverse
        shared = inverse + inverse @ self._shared_part(system, best.wobble) @ inverse
        units = (
            self._unit_covariance(system._replace(shared_inverse=shared))
            + own_inverse @ best.wobble @ own_inverse
        )
        if not self._is_own.any():
            centred = best.gradient - (self.total(best.gradient) / sizes[:, None])[self.groups]
            scatter = inverse @ self._shared_part(system, centred[:, :, None] * centred[:, None, :]) @ inverse
            widening = (_diagonal(scatter) / _diagonal(shared)).nan_to_num(1.0).clamp(min=1).sqrt()
            shared = shared * widening[:, :, None] * widening[:, None, :]
            units = shared[self.groups]
        pooled = (
            1 - _diagonal(self._unit_covariance(system, own_only=True)) / self.spread[self.groups] ** 2
        ).clamp(0, 1)
        free = self.total(
            pooled.where(self._pooled, (self._is_own & self.informed & ~self.held).double()).sum(dim=1)
        )
        return Uncertainty(shared, units, free + (self._is_shared & ~self.held).sum() + self._pooled.sum())

    def _information(self) -> Matrices:
        """Return the information with no direction below 0 in any unit or, if all is shared, in the sum."""
        information = self.best.information
        if not self._is_own.any():
            sizes = self.total(torch.ones_like(self.best.value))
            information = (self.total(information) / sizes[:, None, None])[self.groups]
        values, vectors = torch.linalg.eigh(information)
        return vectors @ values.clamp(min=0).diag_embed() @ vectors.mT


def _either(first: Bool[Tensor, " row"], new: Tensor, old: Tensor) -> Tensor:
    return new.where(first.view(-1, *[1] * (new.dim() - 1)), old)


def _resized(
    radius: Vectors, slopes: Float[Tensor, "2 unit unknown"], accepted: Bool[Tensor, " unit"]
) -> Vectors:
    """Shrink the radii of the unknowns that overshot. The others go on, so one cannot hold up the rest."""
    start, end = slopes
    overshot = (end < -0.4 * start.abs()) & (end.sum(dim=1) < -0.4 * start.sum(dim=1))[:, None]
    factor = _either(accepted, torch.where(overshot, 0.4, 2.0), torch.where(overshot, 0.15, 0.5))
    return (radius * factor).clamp(1e-9, _WIDEST)
