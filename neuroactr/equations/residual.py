"""What separates an observed time from the model's: a normal variable, skewed by the sinh-arcsinh transform.

`shift` is its median in seconds. `spread` is its SD where `skew` is 0, and a positive `skew` lengthens the
slow tail.
"""

import math

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr.equations.parameters import across

Seconds = Float[Tensor, "agent *point"]
Each = Float[Tensor, " agent"]


def _standardised(residual: Seconds, shift: Each, spread: Each, skew: Each) -> tuple[Seconds, Seconds]:
    """Return the standard normal value behind each residual, and its rate of change."""
    stretch = across(skew.cosh() / spread, residual)
    bent = (residual - across(shift, residual)) * stretch + across(skew.sinh(), residual)
    angle = bent.asinh() - across(skew, residual)
    return angle.sinh(), stretch * angle.cosh() / (1 + bent.square()).sqrt()


def residual_log_density(residual: Seconds, shift: Each, spread: Each, skew: Each) -> Seconds:
    """Return the log-density, per second, of these residuals."""
    normal, rate = _standardised(residual, shift, spread, skew)
    return rate.log() - (normal.square() + math.log(2 * math.pi)) / 2


def residual_log_share(
    residual: Seconds, above: Bool[Tensor, " agent"], shift: Each, spread: Each, skew: Each
) -> Seconds:
    """Return the log-probability of a residual `above` these or, where that is false, below them."""
    normal = _standardised(residual, shift, spread, skew)[0] * across(1 - 2 * above.long(), residual)
    return torch.special.log_ndtr(normal.clamp(-1e3, 1e3))  # beyond, its gradient loses all precision


def residual_quantile(normal: Seconds, shift: Each, spread: Each, skew: Each) -> Seconds:
    """Return the residuals that stand for these standard normal values."""
    bent = (normal.asinh() + across(skew, normal)).sinh() - across(skew.sinh(), normal)
    return across(shift, normal) + bent * across(spread / skew.cosh(), normal)
