"""Noisy selection among options, be they productions with utilities or chunks with activations.

An option that is not on offer has the value -inf. ACT-R's noise is `"logistic"`. Under
`"softmax"` the noise is Gumbel, so that choices are exactly a softmax with temperature sqrt(2) s.
"""

import functools
import math
from typing import Literal

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.equations.parameters import PerAgent, across

Noise = Literal["logistic", "softmax"]

# The logistic's mass beyond 16 scales is 1e-7, and 64 nodes integrate the rest more finely than that.
_REACH, _NODES = 16.0, 64


def add_noise(
    values: Float[Tensor, "agent *option"] | float,
    uniforms: Float[Tensor, "agent *option"],
    scale: PerAgent,
    noise: Noise = "logistic",
) -> Float[Tensor, "agent *option"]:
    """Return `values` plus zero-mean noise of `scale` s (`:egs`, `:ans`), from uniforms in (0, 1)."""
    if noise == "logistic":
        standard = (uniforms / (1 - uniforms)).log()
    else:
        standard = -math.sqrt(2) * ((-uniforms.log()).log() + np.euler_gamma)
    return values + across(scale, uniforms) * standard


def noisy_threshold(
    threshold: PerAgent, uniforms: Float[Tensor, " agent"], scale: PerAgent, noise: Noise = "logistic"
) -> PerAgent:
    """Return the value to beat. Under softmax the threshold is one more option, with its own noise."""
    return threshold if noise == "logistic" else add_noise(threshold, uniforms, scale, noise)


def select(
    values: Float[Tensor, "agent option"],
    threshold: PerAgent | None = None,
    precedence: Tensor | None = None,
) -> tuple[Int[Tensor, " agent"], Float[Tensor, " agent"], Bool[Tensor, " agent"]]:
    """Return the best option, its value, and whether it is on offer and reaches `threshold`.

    Among equal values the highest non-negative `precedence` wins or, without one, the first.
    """
    best, winner = values.max(dim=-1)
    if precedence is not None:
        winner = precedence.where(values == best[:, None], -1).max(dim=-1).indices
    return winner, best, best > -torch.inf if threshold is None else best >= threshold


def choice_probabilities(
    values: Float[Tensor, "agent option"],
    scale: PerAgent,
    threshold: PerAgent | None = None,
    noise: Noise = "logistic",
) -> Float[Tensor, "agent option"]:
    """Return the probability that `select` picks each option once `add_noise` has been applied.

    What is missing from a row's sum is the probability that no option reaches `threshold`.
    Where `scale` is 0, the best options share the probability equally.
    """
    offered = values > -torch.inf
    ones = values.new_ones(len(values), 1)
    spread = across(scale, values) * ones
    floor = -torch.inf * ones if threshold is None else across(threshold, values) * ones
    noisy = spread > 0
    spread = spread.where(noisy, 1.0)
    # Finite stand-ins far below the best option keep NaN out of the gradient.
    top = values.detach().amax(dim=-1, keepdim=True).nan_to_num(neginf=0.0)
    gaps = ((values.where(offered, top) - top) / spread).where(offered, -1e4)
    bar = -1e3 * ones if threshold is None else (floor - top) / spread
    if noise == "logistic":
        shares = _logistic_shares(gaps, bar)
    else:
        shares = (torch.cat([gaps, bar], dim=-1) / math.sqrt(2)).softmax(dim=-1)[:, :-1]
    best = ((values == top) & (values >= floor)).to(values.dtype)
    return shares.where(noisy, best / best.sum(dim=-1, keepdim=True).clamp(min=1)).where(offered, 0.0)


def _logistic_shares(
    gaps: Float[Tensor, "agent option"], bar: Float[Tensor, "agent 1"]
) -> Float[Tensor, "agent option"]:
    """Integrate f(x - v_i) prod_{j != i} F(x - v_j) over the winning value x, from `bar` upwards."""
    nodes, weights = _quadrature(gaps.dtype, gaps.device)
    low = bar.clamp(min=-_REACH)
    half = (bar.clamp(min=0) + _REACH + math.log(gaps.shape[-1]) - low) / 2
    margins = (low + half * (nodes + 1))[:, None, :] - gaps[:, :, None]
    all_below = margins.sigmoid().prod(dim=1, keepdim=True)
    # The logistic density is F (1 - F), which supplies the one factor that the product lacks.
    return half * ((-margins).sigmoid() * (all_below * weights)).sum(dim=-1)


@functools.cache
def _legendre() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(_NODES)


def _quadrature(dtype: torch.dtype, device: torch.device) -> list[Float[Tensor, " node"]]:
    return [torch.tensor(part, dtype=dtype, device=device) for part in _legendre()]
