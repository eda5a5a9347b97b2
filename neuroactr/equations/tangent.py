"""Keeps wide calculations out of the graph of a long run."""

import torch
from jaxtyping import Float
from torch import Tensor


class Tangent:
    """Cuts a wide calculation on each row out of the graph, and leaves only its first derivatives there.

    Compute from `leaves`, which stand for the inputs, and pass each result through the call.
    """

    def __init__(self, *inputs: Tensor) -> None:
        wanted = [each.requires_grad and torch.is_grad_enabled() for each in inputs]
        self.leaves = [each.detach().requires_grad_(need) for each, need in zip(inputs, wanted, strict=True)]
        self._live = [pair for pair in zip(self.leaves, inputs, strict=True) if pair[0].requires_grad]
        self.slopes: tuple[Tensor, ...] = ()  # of the latest result, by each input that needs a gradient

    def __call__(self, result: Float[Tensor, " row"]) -> Float[Tensor, " row"]:
        if not result.requires_grad:
            return result
        leaves, inputs = zip(*self._live, strict=True)
        self.slopes = torch.autograd.grad(result.sum(), leaves, retain_graph=True, materialize_grads=True)
        result = result.detach()
        for slope, given in zip(self.slopes, inputs, strict=True):
            finite = given.where(given.isfinite(), 0.0)
            result = result + (slope * (finite - finite.detach())).reshape(len(result), -1).sum(dim=1)
        return result
