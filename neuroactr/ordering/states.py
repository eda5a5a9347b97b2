"""Numbers the states that agents meet, so that a state costs the host something only once."""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.noise import derive
from neuroactr.engine.procedural.memo import Memo
from neuroactr.engine.rows import Rows

WAIT = 0  # the action that fires nothing. The rules follow it, from 1.


class States:
    """A state is the set of productions that match: rules, then a probe for each feature and final state."""

    def __init__(self, actions: int, features: int, finals: int, device: torch.device) -> None:
        self._sizes = (actions, features, finals)
        self._salts = derive(0, torch.arange(sum(self._sizes), device=device))  # 0 for no production
        self.matches = torch.zeros(0, sum(self._sizes), dtype=torch.bool, device=device)
        self._new: list[list[int]] = []
        self._memo: Memo | None = None
        self._tabulate()

    def __len__(self) -> int:
        return len(self.matches)

    def __call__(self, core: Core, rows: Rows, matching: Int[Tensor, "row candidate"]) -> Int[Tensor, " row"]:
        """Return each agent's state, from the numbers of its matching productions (from 1), padded with 0."""
        self._memo = self._memo or Memo(core)
        states = self._memo(rows, self._salts.take(matching).sum(dim=1), matching, self._add)
        if self._new:
            self._tabulate()
        return states

    def any_offered(self, states: Int[Tensor, " row"], keys: Int[Tensor, " row"]) -> Int[Tensor, " row"]:
        """Return one of each state's actions, uniformly, from the low bits of a random key."""
        rank = (keys & 0xFFFFFFFF) * self._counts.index_select(0, states) >> 32
        return self._offered.take(states * self._offered.shape[1] + rank)

    def _add(self, matching: list[int]) -> int:
        self._new.append(matching)
        return len(self) + len(self._new) - 1

    def _tabulate(self) -> None:
        if self._new:
            numbers = self._salts.new_tensor(self._new)
            added = self.matches.new_zeros(len(numbers), len(self._salts)).scatter_(1, numbers, True)
            added[:, WAIT] = True
            self.matches, self._new = torch.cat([self.matches, added]), []
        available, truth, finals = self.matches.split(self._sizes, dim=1)
        self.available: Bool[Tensor, "state action"] = available.contiguous()
        self._counts, self._offered = available.sum(dim=1), (~available).byte().argsort(dim=1, stable=True)
        self.truth: Bool[Tensor, "state feature"] = truth.contiguous()
        self.final: Bool[Tensor, " state"] = finals.any(dim=1)
        self.open: Bool[Tensor, " state"] = available[:, WAIT + 1 :].any(dim=1)  # there is a choice to make
