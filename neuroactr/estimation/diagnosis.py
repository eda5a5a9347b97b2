"""Says in plain words what is wrong with a fit."""

from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Bool, Float
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from neuroactr.estimation.search import Evaluation, Search, Uncertainty
from neuroactr.estimation.unknowns import Unknown
from neuroactr.io.errors import NeuroactrError

_ENTANGLED = 0.95  # a correlation between two estimates
_LOOSE, _UNDECIDED = 0.1, 2.0  # standard errors, on the unknowns' lines
_MANY_LAPSES = 0.15


def refuse_idle(unknowns: Sequence[Unknown], evaluation: Evaluation) -> None:
    """Refuse a free parameter whose gradient is 0 on every trial."""
    sizes = evaluation.curvature.diagonal(dim1=1, dim2=2).abs() + evaluation.gradient.square()
    for unknown, size in zip(unknowns, sizes.sum(dim=0).tolist(), strict=True):
        if unknown.asked and size < 1e-9:
            raise NeuroactrError(
                f"these data cannot depend on {unknown.label}, so it cannot be fitted. Either the model does "
                "not use it, or it changes only times that are not fitted, or only choices in which no noise "
                "(:ans, :egs) takes part."
            )


def concerns(unknowns: Sequence[Unknown], search: Search, uncertainty: Uncertainty) -> Iterator[str]:
    """Yield a sentence for each reason not to trust the estimates."""
    if not search.converged.all():
        yield (
            f"The fit has not converged{_among(~search.converged)}. "
            "Try other starting values, fewer free parameters or more particles."
        )
    own = any(unknown.sharing == "per participant" for unknown in unknowns)
    values, covariance = (search.values, uncertainty.units) if own else (search.shared, uncertainty.shared)
    errors, bound = covariance.diagonal(dim1=1, dim2=2).sqrt(), search.at_bound(values)
    tangled = [group for group in tangles(covariance) if any(unknowns[i].asked for i in group)]
    noisy = bool(search.best.variance.any())  # which takes from the information too
    for group in tangled:
        *others, last = (unknowns[i].label for i in group)
        yield (
            f"The data cannot tell {', '.join(others)} and {last} apart: a change in one makes up for a "
            f"change in another. Fix one of them{', or use more agents or particles' * noisy}."
        )
    for i, unknown in enumerate(unknowns):
        rows = search.informed[:, i] if unknown.sharing == "per participant" else slice(1)
        at_bound, undecided = bound[rows, i], errors[rows, i] > _UNDECIDED
        if unknown.asked and at_bound.any():
            limits = f"{unknown.scale.low:.3g} to {unknown.scale.high:.3g}"
            yield f"{unknown.label} is at a bound ({limits}){_among(at_bound)}. The best may lie beyond."
        if unknown.asked and undecided.any() and not any(i in group for group in tangled):
            yield f"The data say almost nothing about {unknown.label}{_among(undecided)}."
        if unknown.name == "lapse" and (share := unknown.scale.natural(values[:, i]).median()) > _MANY_LAPSES:
            yield f"The model does not explain {share:.0%} of the responses, which count as lapses."


def _among(holds: Bool[Tensor, " participant"]) -> str:
    return f" for {int(holds.sum()):,} of {len(holds):,} participants" if len(holds) > 1 else ""


def tangles(covariance: Float[Tensor, "fit unknown unknown"]) -> list[list[int]]:
    """Return the sets of unknowns that are loose and closely correlated, in a good share of the fits."""
    errors = covariance.diagonal(dim1=1, dim2=2).sqrt()
    left, right = errors[:, :, None], errors[:, None, :]
    linked = (covariance.abs() > _ENTANGLED * left * right) & (torch.minimum(left, right) > _LOOSE)
    count, labels = connected_components((linked.double().mean(dim=0) >= 0.25).numpy(), directed=False)
    groups = [(labels == label).nonzero()[0].tolist() for label in range(count)]
    return [group for group in groups if len(group) > 1]
