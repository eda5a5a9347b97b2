"""Blending: a consensus of all the chunks that match a request. One that does not has activation -inf."""

import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.equations.parameters import PerAgent, across


def blending_weights(
    activations: Float[Tensor, "agent chunk"], temperature: PerAgent
) -> Float[Tensor, "agent chunk"]:
    """Return p_i = softmax(A_i / t), where t is `:tmp`, or sqrt(2) `:ans` by default.

    An agent with no matching chunk gets zeros.
    """
    matching = activations > -torch.inf
    # Finite stand-ins keep NaN out of the gradient.
    scaled = activations.where(matching, 0.0) / across(temperature, activations)
    return scaled.where(matching, torch.finfo(scaled.dtype).min).softmax(dim=-1) * matching


def blend(
    weights: Float[Tensor, "agent chunk"], values: Float[Tensor, "#agent chunk *slot"]
) -> Float[Tensor, "agent *slot"]:
    """Return the blended value of numeric slots: V = sum_i p_i v_i.

    NaN stands for an empty slot. As in ACT-R, it adds nothing, and the other weights do not grow.
    """
    return (weights.view(*weights.shape, *[1] * (values.dim() - 2)) * values.nan_to_num()).sum(dim=1)


def blending_errors(
    weights: Float[Tensor, "agent chunk"], similarities: Float[Tensor, "#agent option chunk"]
) -> Float[Tensor, "agent option"]:
    """Return sum_i p_i sim(V, v_i)^2 for each option V of a symbolic slot. The least is the blended value."""
    return (weights[:, None, :] * similarities.square()).sum(dim=-1)


def blended_activation(activations: Float[Tensor, "agent chunk"]) -> Float[Tensor, " agent"]:
    """Return M = ln(sum_i exp(A_i)), which takes the place of A for the threshold and the latency."""
    some = (activations > -torch.inf).any(dim=-1)
    return activations.where(some[:, None], 0.0).logsumexp(dim=-1).where(some, -torch.inf)
