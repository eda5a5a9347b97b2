"""The derivative of every trial's result, in one backward pass for each unknown."""

from collections.abc import Iterator

import torch
from jaxtyping import Float
from torch import Tensor


def jacobian_columns(
    outputs: list[Float[Tensor, "row entry"]], leaf: Float[Tensor, "row unknown"]
) -> Iterator[list[Float[Tensor, "row entry"]]]:
    """Yield each output's derivatives by one column of `leaf` at a time. A row depends only on its own.

    A gradient is linear in the weights of the outputs, so differentiating it by them gives a whole column.
    """
    weights = [torch.zeros_like(output, requires_grad=True) for output in outputs]
    total = sum((weight * output.nan_to_num()).sum() for weight, output in zip(weights, outputs, strict=True))
    (gradient,) = torch.autograd.grad(total + 0 * leaf.sum(), leaf, create_graph=True)
    for column in gradient.unbind(dim=1):
        if column.requires_grad:
            yield list(torch.autograd.grad(column.sum(), weights, retain_graph=True, materialize_grads=True))
        else:
            yield [torch.zeros_like(output) for output in outputs]
