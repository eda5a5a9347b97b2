"""The trainable part: a hidden state in, a log-probability for each option out."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class ChoiceHead(nn.Module):
    """One hidden layer of `units` over standardised states. With no units it is a logistic regression."""

    mean: Float[Tensor, " width"]
    scale: Float[Tensor, " width"]

    def __init__(self, width: int, units: int, options: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        hidden = [nn.Linear(width, units), nn.GELU()] if units else []
        self.layers = nn.Sequential(*hidden, nn.Linear(units or width, options))

    def standardise_on(self, states: Float[Tensor, "decision width"]) -> None:
        """Take each dimension's mean and spread from training states: a Llama's differ by far."""
        self.mean.copy_(states.mean(dim=0))
        self.scale.copy_(states.std(dim=0, correction=0) + 1e-5)

    def forward(self, states: Float[Tensor, "decision width"]) -> Float[Tensor, "decision option"]:
        return self.layers((states - self.mean) / self.scale).log_softmax(dim=-1)
