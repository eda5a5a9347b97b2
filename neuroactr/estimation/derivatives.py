"""The derivative of every trial's result, in one backward pass for each unknown."""

from collections.abc import Iterator

import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.engine.devices import block_size

_FIRINGS = 200  # for each agent of an ordinary block. A graph takes about 800 bytes a firing.


def agents_at_once(firings: float, device: torch.device) -> int:
    """Return how many agents that each fire this often can run with gradients in bounded memory."""
    return max(int(block_size(device) * _FIRINGS / max(firings, _FIRINGS)), 1)


def leaves_of(x: Float[Tensor, "row unknown"]) -> list[Float[Tensor, " row"]]:
    """Return each unknown as a leaf of its own, so that its pass covers only the graph that it reaches."""
    return [column.clone().requires_grad_() for column in x.T]


def jacobian_columns(
    outputs: list[Float[Tensor, "row entry"]], leaves: list[Float[Tensor, " row"]]
) -> Iterator[list[Float[Tensor, "row entry"]]]:
    """Yield each output's derivatives by one leaf at a time. A row depends only on its own entries.

    A gradient is linear in the weights of the outputs, so differentiating it by them gives a whole column.
    """
    weights = [torch.zeros_like(output, requires_grad=True) for output in outputs]
    total = sum((weight * output.nan_to_num()).sum() for weight, output in zip(weights, outputs, strict=True))
    for gradient in torch.autograd.grad(total, leaves, create_graph=True, allow_unused=True):  # type: ignore[arg-type]
        if gradient is not None and gradient.requires_grad:
            yield list(
                torch.autograd.grad(gradient.sum(), weights, retain_graph=True, materialize_grads=True)
            )
        else:
            yield [torch.zeros_like(output) for output in outputs]
