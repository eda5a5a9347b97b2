"""The terms of a chunk's activation. Times are in seconds."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr.equations.parameters import PerAgent, across

# ACT-R counts anything more recent than this as this old.
LEAST_AGE = 0.05


def strength(
    ages: Float[Tensor, "agent chunk use"], used: Bool[Tensor, "agent chunk use"], decay: PerAgent
) -> Float[Tensor, "agent chunk"]:
    """Return sum_j t_j ** -d, of which base-level activation is the logarithm."""
    # Mask before the power: a NaN in a discarded entry would still reach the gradient.
    terms = ages.where(used, 1.0).clamp(min=LEAST_AGE) ** -across(decay, ages)
    return terms.where(used, 0.0).sum(dim=-1)


def log_strength(total: Float[Tensor, "agent chunk"]) -> Float[Tensor, "agent chunk"]:
    """Return the logarithm of a `strength`. That of 0 is -inf, and passes no gradient."""
    present = total > 0
    return total.where(present, 1.0).log().where(present, -torch.inf)


def base_level(
    ages: Float[Tensor, "agent chunk use"], used: Bool[Tensor, "agent chunk use"], decay: PerAgent
) -> Float[Tensor, "agent chunk"]:
    """Return exact base-level activation (`:ol nil`): B = ln(sum_j t_j ** -d).

    `ages` is t_j where `used`; `decay` is d (`:bll`). A chunk with no uses gets -inf and passes
    no gradient.
    """
    return log_strength(strength(ages, used, decay))


def optimized_base_level(
    count: Float[Tensor, "agent chunk"], lifetime: Float[Tensor, "agent chunk"], decay: PerAgent
) -> Float[Tensor, "agent chunk"]:
    """Return base-level activation under `:ol t`: B = ln(n / (1 - d)) - d ln L.

    `count` is the number of uses n, and `lifetime` the time L since the chunk was made.
    """
    decay = across(decay, count)
    return log_strength(count / (1 - decay)) - decay * lifetime.clamp(min=LEAST_AGE).log()


def hybrid_base_level(
    ages: Float[Tensor, "agent chunk use"],
    used: Bool[Tensor, "agent chunk use"],
    count: Float[Tensor, "agent chunk"],
    lifetime: Float[Tensor, "agent chunk"],
    decay: PerAgent,
) -> Float[Tensor, "agent chunk"]:
    """Return base-level activation under `:ol k`: exact for the latest k uses, spread evenly before.

    B = ln(sum_j t_j ** -d + (n - k) (L ** (1-d) - t_k ** (1-d)) / ((1-d) (L - t_k))).
    """
    rise = 1 - across(decay, count)
    older = (count - used.sum(dim=-1)).clamp(min=0)
    oldest = ages.where(used, 0.0).amax(dim=-1)
    growth = lifetime.clamp(min=1e-9) ** rise - oldest.clamp(min=1e-9) ** rise
    approximated = older * growth / (rise * (lifetime - oldest).clamp(min=LEAST_AGE))
    return log_strength(strength(ages, used, decay) + approximated)


def associative_strength(
    fan: Float[Tensor, "agent #chunk source"], links: Float[Tensor, "agent chunk source"], maximum: PerAgent
) -> Float[Tensor, "agent chunk source"]:
    """Return S_ji = S - ln(fan_j / c), or 0 where chunk i has c = 0 `links` to source j.

    `maximum` is S (`:mas`).
    """
    linked = links > 0
    return (across(maximum, links) - (fan / links.where(linked, 1.0)).log()).where(linked, 0.0)


def spreading_activation(
    weights: Float[Tensor, "agent source"], strengths: Float[Tensor, "agent chunk source"]
) -> Float[Tensor, "agent chunk"]:
    """Return sum_j W_j S_ji."""
    return (weights[:, None, :] * strengths).sum(dim=-1)


def partial_matching(
    similarities: Float[Tensor, "agent chunk test"], penalty: PerAgent
) -> Float[Tensor, "agent chunk"]:
    """Return P sum_k M_k over the tests of a request. `penalty` is P (`:mp`)."""
    total = similarities.sum(dim=-1)
    return across(penalty, total) * total
