"""What activations mean for a retrieval: which chunk comes back, and when."""

import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.equations.choice import Noise, choice_probabilities
from neuroactr.equations.parameters import PerAgent, across


def retrieval_probabilities(
    activations: Float[Tensor, "agent chunk"], scale: PerAgent, threshold: PerAgent, noise: Noise = "softmax"
) -> Float[Tensor, "agent chunk+1"]:
    """Return the probability of retrieving each chunk and, last, that of a failure.

    `scale` is `:ans` and `threshold` is `:rt`. The default is the familiar softmax with temperature
    sqrt(2) s over the chunks and the threshold; `"logistic"` is exact for ACT-R's own noise.
    """
    chunks = choice_probabilities(activations, scale, threshold, noise)
    return torch.cat([chunks, (1 - chunks.sum(dim=-1, keepdim=True)).clamp(min=0)], dim=-1)


def retrieval_latency(
    activation: Float[Tensor, "agent *chunk"], factor: PerAgent = 1.0, exponent: PerAgent = 1.0
) -> Float[Tensor, "agent *chunk"]:
    """Return F exp(-f A) in seconds, with F = `:lf` and f = `:le`. A failure takes `:rt` for A."""
    return across(factor, activation) * (-across(exponent, activation) * activation).exp()


def latency_activation(
    latency: Float[Tensor, "agent *chunk"], factor: PerAgent = 1.0, exponent: PerAgent = 1.0
) -> Float[Tensor, "agent *chunk"]:
    """Return the activation whose `retrieval_latency` is this many seconds."""
    return (across(factor, latency) / latency).log() / across(exponent, latency)
