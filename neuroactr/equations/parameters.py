"""A parameter is one number for all agents, or a tensor with one value for each."""

from jaxtyping import Float
from torch import Tensor

PerAgent = float | Float[Tensor, "*#agent"]


def across(parameter: PerAgent, values: Tensor) -> float | Tensor:
    """Return `parameter` shaped to broadcast over the axes of `values` that follow the agent."""
    if isinstance(parameter, Tensor) and parameter.dim():
        return parameter.reshape(-1, *[1] * (values.dim() - 1))
    return parameter
