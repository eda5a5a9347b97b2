"""Says in plain words what is wrong with a fit."""

import itertools
from collections.abc import Iterator, Sequence

import torch

from neuroactr.estimation.search import Evaluation, Search, Uncertainty
from neuroactr.estimation.unknowns import Unknown
from neuroactr.io.errors import NeuroactrError

_ENTANGLED = 0.95  # a correlation between two estimates
_LOOSE, _UNDECIDED = 0.1, 2.0  # standard errors, on the unknowns' lines


def refuse_idle(unknowns: Sequence[Unknown], evaluation: Evaluation) -> None:
    """Refuse a free parameter whose gradient is 0 on every trial."""
    size = evaluation.curvature.diagonal(dim1=1, dim2=2).abs().sum(dim=0) + evaluation.gradient.square().sum(
        dim=0
    )
    for unknown, each in zip(unknowns, size.tolist(), strict=True):
        if unknown.asked and each < 1e-9:
            raise NeuroactrError(
                f"these data cannot depend on {unknown.label}, so it cannot be fitted: no trial changes with it. "
                "Either the model does not use it, or it changes only times that are not fitted, or only choices "
                "that no noise (:ans, :egs) takes part in."
            )


def concerns(unknowns: Sequence[Unknown], search: Search, uncertainty: Uncertainty) -> Iterator[str]:
    """Yield a sentence for each reason not to trust the estimates."""
    if failed := int((~search.converged).sum()):
        whose = (
            f" for {failed:,} of {len(search.converged):,} participants" if len(search.converged) > 1 else ""
        )
        yield f"The fit has not converged{whose}. Try other starting values, fewer free parameters or more particles."
    own = torch.tensor([unknown.sharing == "per participant" for unknown in unknowns])
    covariance = uncertainty.units if own.any() else uncertainty.shared
    values = search.values if own.any() else search.shared
    errors, bound = covariance.diagonal(dim1=1, dim2=2).sqrt(), search.at_bound(values)
    correlations = (covariance / errors[:, :, None] / errors[:, None, :]).nan_to_num()

    def among(holds: torch.Tensor, *columns: int) -> str:
        return f" for {int(holds.sum()):,} of {len(holds):,} participants" if own[[*columns]].any() else ""

    tangled: set[int] = set()
    for (i, first), (j, second) in itertools.combinations(enumerate(unknowns), 2):
        holds = (correlations[:, i, j].abs() > _ENTANGLED) & (errors[:, [i, j]].amin(dim=1) > _LOOSE)
        if first.asked and holds.double().mean() >= 0.25:
            tangled |= {i, j}
            yield (
                f"The data cannot tell {first.label} and {second.label} apart{among(holds, i, j)}: a change in one "
                "makes up for a change in the other. Fix one of them."
            )
    for i, unknown in enumerate(unknowns):
        if unknown.asked and bound[:, i].any():
            limits = f"{unknown.scale.low:.3g} to {unknown.scale.high:.3g}"
            yield f"{unknown.label} is at a bound of its range, {limits}{among(bound[:, i], i)}. The best value may lie beyond."
        if unknown.asked and i not in tangled and (holds := errors[:, i] > _UNDECIDED).any():
            yield f"The data say almost nothing about {unknown.label}{among(holds, i)}, given the other free parameters."
        if (
            unknown.name == "lapse"
            and not unknown.asked
            and (share := unknown.scale.natural(values[:, i]).median()) > 0.15
        ):
            yield f"The model does not explain {share:.0%} of the responses, which count as lapses."
