"""The noisy activation with which a given chunk wins a retrieval, on a grid."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.equations import Noise

# Edges of cells, in scales of the noise. They are close where its mass is.
_EDGES = (-14, -9, -6, -4.25, -3, -2.25, -1.5, -0.75, 0, 0.75, 1.5, 2.25, 3, 4.25, 6, 9, 14)
_NODE = 1 / math.sqrt(3)  # two Gauss-Legendre nodes to a cell


class Race(NamedTuple):
    """A retrieval among chunks with these activations. One that is not on offer has -inf."""

    values: Float[Tensor, "row chunk"]
    scale: Float[Tensor, " row"]
    threshold: Float[Tensor, " row"]


class Levels:
    """The joint density of a race's `winner` and its level, at nodes that each stand for half a cell.

    `extra` edges resolve anything narrow by which the density is to be multiplied.
    """

    def __init__(
        self,
        race: Race,
        winner: Int[Tensor, " row"],
        noise: Noise,
        extra: Float[Tensor, "row edge"] | None = None,
    ) -> None:
        values, scale, threshold = race
        unit = (scale.detach() * (1 if noise == "logistic" else math.sqrt(2)))[:, None]
        rivals = torch.cat([values, threshold[:, None]], dim=1).detach()
        edges = unit * ((rivals / unit).logsumexp(dim=1, keepdim=True) + values.new_tensor(_EDGES))
        if extra is not None:
            edges = torch.cat([edges, extra.clamp(edges[:, :1], edges[:, -1:])], dim=1).sort(dim=1).values
        if noise == "logistic":
            # The density ends at the threshold. As an edge, that moves with it.
            edges = edges.where(edges > threshold[:, None], threshold[:, None])
        half = edges.diff(dim=1) / 2
        middle = edges[:, :-1] + half
        self.nodes = torch.stack([middle - _NODE * half, middle + _NODE * half], dim=2).flatten(1)
        self._starts = torch.stack([edges[:, :-1], middle], dim=2).flatten(1).detach()
        self._widths = half.repeat_interleave(2, dim=1)
        count = self.nodes.shape[1]
        values, winner, scale, threshold = (
            each.repeat_interleave(count, dim=0) for each in (values, winner, scale, threshold)
        )
        passed = torch.ones_like(winner, dtype=torch.bool)
        density = equations.winning_log_density(
            values, winner, self.nodes.flatten(), passed, scale, threshold, noise
        )
        wide = self._widths > 0
        self.log_mass = (density.view(-1, count) + self._widths.where(wide, 1.0).log()).where(wide, -1e30)

    def draw(
        self, log_weights: Float[Tensor, "row node"], uniform: Float[Tensor, " row"]
    ) -> Float[Tensor, " row"]:
        """Return a level for each row, in proportion to the nodes' weights."""
        shares = log_weights.detach().softmax(dim=1)
        through = shares.cumsum(dim=1)
        wanted = uniform[:, None] * through[:, -1:]
        node = (through < wanted).sum(dim=1, keepdim=True).clamp(max=shares.shape[1] - 1)
        within = 1 - (through.gather(1, node) - wanted) / shares.gather(1, node)
        start, width = self._starts.gather(1, node), self._widths.detach().gather(1, node)
        return (start + within.clamp(0, 1) * width)[:, 0]
