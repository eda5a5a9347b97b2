"""How likely a noisy selection was. The gradients of these logs are the scores of a simulation."""

import math

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor
from torch.nn.functional import logsigmoid

from neuroactr.equations.choice import Noise, choice_probabilities
from neuroactr.equations.parameters import PerAgent, across
from neuroactr.equations.tangent import Tangent


def choice_log_probability(
    values: Float[Tensor, "agent option"],
    winner: Int[Tensor, " agent"],
    passed: Bool[Tensor, " agent"],
    scale: PerAgent,
    threshold: PerAgent | None = None,
    noise: Noise = "logistic",
) -> Float[Tensor, " agent"]:
    """Return the log-probability that `select` picks `winner` or, where not `passed`, nothing."""
    # Keeping the integral's nodes for the backward pass would take 100 times the memory.
    zeros = values.new_zeros(len(values))
    tangent = Tangent(values, zeros + scale, zeros if threshold is None else zeros + threshold)
    values, scale, bar = tangent.leaves
    shares = choice_probabilities(values, scale, None if threshold is None else bar, noise)
    chance = shares.gather(1, winner[:, None])[:, 0].where(passed, 1 - shares.sum(dim=1))
    return tangent(chance.clamp(min=1e-30).log())


def noise_log_density(
    noisy: Float[Tensor, "agent *option"], values: Float[Tensor, "agent *option"], scale: PerAgent
) -> Float[Tensor, "agent *option"]:
    """Return the log-density that logistic noise turns `values` into `noisy`, and 0 where they are -inf."""
    offered = values > -torch.inf
    spread = across(scale, values) * torch.ones_like(values)
    margins = (noisy.where(offered, 0.0) - values.where(offered, 0.0)) / spread
    return (logsigmoid(margins) + logsigmoid(-margins) - spread.log()).where(offered, 0.0)


def winning_log_density(
    values: Float[Tensor, "agent option"],
    winner: Int[Tensor, " agent"],
    level: Float[Tensor, " agent"],
    passed: Bool[Tensor, " agent"],
    scale: PerAgent,
    threshold: PerAgent,
    noise: Noise = "logistic",
) -> Float[Tensor, " agent"]:
    """Return the joint log-density that `winner` wins and has the noisy value `level`.

    Where not `passed`, it is the log-probability that no option reaches `threshold`. One draw decides
    a retrieval's winner, its success and its latency, so they must be scored together.
    """
    offered, ones = values > -torch.inf, values.new_ones(len(values), 1)
    spread, bar = across(scale, values) * ones, across(threshold, values) * ones
    level = level[:, None].where(passed[:, None], bar)
    if noise == "logistic":
        margins = (level - values.where(offered, level)) / spread
        own = logsigmoid(-margins.gather(1, winner[:, None])) - spread.log()
        return logsigmoid(margins).where(offered, 0.0).sum(dim=1) + own[:, 0].where(passed, 0.0)
    temperature = math.sqrt(2) * spread
    margins = (level - torch.cat([values.where(offered, level), bar], dim=1)) / temperature + np.euler_gamma
    rates = (-margins).where(torch.cat([offered, ones.bool()], dim=1), -torch.inf)
    won = (
        rates.gather(1, winner[:, None])
        - temperature.log()
        - rates.where(passed[:, None], 0.0).exp().sum(1, True)
    )
    return won[:, 0].where(passed, rates[:, -1] - rates.logsumexp(dim=1))


def expectation(
    values: Shaped[Tensor, "agent *measure"], log_probability: Float[Tensor, "agent ..."] | None
) -> Float[Tensor, "*measure"]:
    """Return the mean over agents of the values that are not NaN.

    Its gradient adds the score-function term, (value - mean) times the gradient of `log_probability`,
    to the values' own. Taking off the mean is the baseline that keeps its variance down.
    """
    values = values if values.is_floating_point() else values.float()
    weights = (~values.isnan()).to(values.dtype)
    if log_probability is not None:
        ones = (log_probability - log_probability.detach()).exp()
        weights = weights * ones.reshape(*ones.shape, *[1] * (values.dim() - ones.dim()))
    total = weights.sum(dim=0)
    return ((weights * values.nan_to_num()).sum(dim=0) / total.clamp(min=0.5)).where(total > 0, torch.nan)
