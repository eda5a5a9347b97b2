"""Running sums over weighted worlds. They take the same memory for any number of worlds."""

import math
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float

from neuroactr.bayes.worlds import Drawn

_FIRST_MARK, _LANES = 64, 256


class Estimate(NamedTuple):
    worlds: int
    effective: float  # the number of unweighted worlds that would be as informative
    shares: Float[np.ndarray, " state"]
    errors: Float[np.ndarray, " state"]


class Tally:
    """The weight of the worlds in each state, with the estimate at every doubling of their number."""

    def __init__(self, states: int) -> None:
        self.worlds = 0
        self._marked: list[Estimate] = []
        self._scale = -math.inf  # the log of the heaviest weight, which is the unit of the sums
        self._totals, self._by_state = np.zeros(2), np.zeros((2, states))  # of weights, and of their squares

    def add(self, drawn: Drawn) -> None:
        start, count = 0, len(drawn.log_weights)
        while start < count:
            mark = max(_FIRST_MARK, 1 << self.worlds.bit_length())
            part = slice(start, start := min(count, start + mark - self.worlds))
            self._add(Drawn(drawn.states[:, part], drawn.log_weights[part]))
            if self.worlds == mark and self.effective:
                self._marked.append(self.estimate())

    def _add(self, drawn: Drawn) -> None:
        self.worlds += len(drawn.log_weights)
        lowest, highest = (each.item() for each in drawn.log_weights.aminmax())
        if highest == -math.inf:
            return
        scale = max(self._scale, highest)
        shrink = np.exp((self._scale - scale) * np.arange(1, 3))
        # A GPU's threads would queue for the same few sums, so neighbouring worlds add to different copies.
        lanes = _LANES if drawn.states.is_cuda else 1
        lane = torch.arange(len(drawn.log_weights), device=drawn.states.device) % lanes
        states, size = torch.add(lane, drawn.states, alpha=lanes).view(-1), self._by_state.shape[1] * lanes
        weights = (drawn.log_weights - scale).exp()
        powers = torch.stack([weights, weights.square()])
        if lowest == highest:
            sums = powers[:, :1] * states.bincount(minlength=size)
        else:
            sums = torch.stack([states.bincount(each.repeat(len(drawn.states)), size) for each in powers])
        self._scale, self._totals = scale, self._totals * shrink + powers.sum(dim=1).cpu().numpy()
        self._by_state = self._by_state * shrink[:, None] + sums.view(2, -1, lanes).sum(dim=2).cpu().numpy()

    @property
    def effective(self) -> float:
        """Kish's effective number of worlds."""
        return float(self._totals[0] ** 2 / self._totals[1]) if self._totals[1] else 0.0

    @property
    def log_mean_weight(self) -> float:
        """The log of the estimated probability of the evidence."""
        return min(self._scale + math.log(self._totals[0] / self.worlds), 0.0)

    def estimate(self) -> Estimate:
        """Return each state's share of the weight, with the standard error of that ratio."""
        (total, squares), (own, own_squares) = self._totals, self._by_state
        shares = (own / total).clip(0, 1)
        variances = (own_squares * (1 - 2 * shares) + squares * shares**2).clip(min=0) / total**2
        # A state that no world has reached may yet be: allow for one more world, as heavy as the heaviest.
        return Estimate(self.worlds, self.effective, shares, np.sqrt(variances).clip(min=1 / (1 + total)))

    def history(self) -> list[Estimate]:
        """Return the estimates so far, the present one last."""
        return [*(each for each in self._marked if each.worlds < self.worlds), self.estimate()]
