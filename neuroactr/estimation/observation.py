"""How a model's response becomes an observed one: a residual time, a time limit, and lapses."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations

# The parameters of observation, and their defaults.
RESIDUAL = {"residual-shift": 0.0, "residual-spread": 0.2, "residual-skew": 0.0}
OBSERVATION = {"lapse": 0.01, **RESIDUAL, "residual-outliers": 0.0}
IMPOSSIBLE = -1e4  # stands for a log-probability of -inf, which would put NaN in gradients
NO_LIMIT = 1e6  # seconds


class Timing(NamedTuple):
    """What is known of each response's time: that it is `target`, or else that it is before or after that."""

    target: Float[Tensor, " row"]
    exact: Bool[Tensor, " row"]
    after: Bool[Tensor, " row"]
    shift: Float[Tensor, " row"]
    spread: Float[Tensor, " row"]
    skew: Float[Tensor, " row"]

    def pick(self, index: Int[Tensor, " some"]) -> "Timing":
        return Timing(*(values.index_select(0, index) for values in self))

    def log_fit(self, seconds: Float[Tensor, "row point"]) -> Float[Tensor, "row point"]:
        """Return the log-density, or log-probability, of what is known if the model takes this long."""
        residual, shape = self.target[:, None] - seconds, (self.shift, self.spread, self.skew)
        density = equations.residual_log_density(residual, *shape)
        share = equations.residual_log_share(residual, self.after, *shape)
        return density.where(self.exact[:, None], share)

    def times_at(self, normal: Float[Tensor, " point"]) -> Float[Tensor, "row point"]:
        """Return the model times that these standard normal residuals would take to `target`."""
        points = normal.expand(len(self.target), -1)
        return self.target[:, None] - equations.residual_quantile(points, self.shift, self.spread, self.skew)


def stray_density(seconds: Float[Tensor, " row"], limit: Float[Tensor, " row"]) -> Float[Tensor, " row"]:
    """The time of a lapse or an outlier has the long-tailed density 1 / (1 + t)^2. NaN gives 1."""
    return ((1 + 1 / limit) / (1 + seconds).square()).nan_to_num(1.0)


def log_of(share: Tensor) -> Tensor:
    """Return a log that is `IMPOSSIBLE` at 0, with no NaN in its gradient."""
    some = share > torch.finfo(share.dtype).tiny ** 0.5  # the gradient of anything less could overflow
    return torch.where(some, share.where(some, 1.0).log(), IMPOSSIBLE)
