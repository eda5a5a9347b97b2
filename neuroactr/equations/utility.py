"""Utility learning."""

from jaxtyping import Float
from torch import Tensor

from neuroactr.equations.parameters import PerAgent, across


def learn_utility(
    utility: Float[Tensor, "agent *production"], reward: Tensor | float, rate: PerAgent
) -> Float[Tensor, "agent *production"]:
    """Return U + alpha (R - U) for the effective `reward` R. `rate` is `:alpha`."""
    return utility + across(rate, utility) * (reward - utility)


def reward_utility(
    utility: Float[Tensor, "agent production"],
    weight: Float[Tensor, "agent production"],
    weighted_time: Float[Tensor, "agent production"],
    reward: Float[Tensor, " agent"],
    now: Float[Tensor, " agent"],
) -> Float[Tensor, "agent production"]:
    """Return U after `learn_utility` with R = reward - (now - t), once for each selection time t.

    That rule is linear, so two running sums stand for any number of selections. Both start at 0,
    and each selection applies `learn_utility` to them: to `weight` with 1, to `weighted_time` with t.
    """
    return utility + weight * ((reward - now)[:, None] - utility) + weighted_time
