"""Keeps a batch in step, which saves calls and changes no result.

Agents that do the same things in the same steps give a step few kinds of work, each for many agents.
Waiting is free for an agent, since it has its own clock. Unless the rows count on the host, all that a
pacer knows is in tensors, so that a CUDA graph can hold it.
"""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, State

Agents = Bool[Tensor, " agent"]

_SLACK = 8  # steps


class Pacer:
    """Chooses the agents that move in a step."""

    def __init__(self, everyone: Rows) -> None:
        with torch.inference_mode(False):  # a run may go on in another mode
            self._credit = everyone.count(everyone.full(False))
        self._holding: Bool[Tensor, ""] | bool = False

    @property
    def holds_back(self) -> bool:
        """Whether the host knows that only busy agents move in this step."""
        return self._holding is True

    def free(self, everyone: Rows, running: Agents, busy: Agents, upcoming: Int[Tensor, " agent"]) -> Agents:
        """Return some of the `busy` agents, whose model has an `upcoming` event, or else all `running`."""
        raise NotImplementedError

    def note_trials(self, state: State) -> None:
        """Hear that the task has had its turn in this step."""

    def _either(self, holding: Tensor, otherwise: Tensor) -> Tensor:
        if isinstance(self._holding, Tensor):
            return torch.where(self._holding, holding, otherwise)
        return holding if self._holding else otherwise


class TrialPacer(Pacer):
    """Holds back agents that have reached a new trial, or an event of their task, until all have."""

    def __init__(self, everyone: Rows, trials_done: Field) -> None:
        super().__init__(everyone)
        with torch.inference_mode(False):
            self._done, self._begun = trials_done, trials_done.of(everyone.state).clone()

    def free(self, everyone: Rows, running: Agents, busy: Agents, upcoming: Int[Tensor, " agent"]) -> Agents:
        busy = (self._done.of(everyone.state) == self._begun).logical_and_(busy)
        behind = everyone.count(busy)
        # A few slow agents may hold up the rest for as long as most were busy. Then they join a later start.
        lead = 2 * behind - everyone.count(running)
        self._credit += lead.sign() if isinstance(lead, Tensor) else (lead > 0) - (lead < 0)
        self._holding = (behind > 0) & (self._credit > -_SLACK)
        self._credit *= self._holding
        return self._either(busy, running)

    def note_trials(self, state: State) -> None:
        # In a step in which all agents move, the trials that they are in have begun.
        if not self.holds_back:
            self._begun.copy_(self._either(self._begun, self._done.of(state)))


class FiringPacer(Pacer):
    """Where there are no trials, holds back the agents that are about to fire for a step, if they are few."""

    def __init__(self, everyone: Rows, firing: Field) -> None:
        super().__init__(everyone)
        self._firing = firing

    def free(self, everyone: Rows, running: Agents, busy: Agents, upcoming: Int[Tensor, " agent"]) -> Agents:
        others = (self._firing.of(everyone.state) != upcoming).logical_and_(busy)
        waiting = everyone.count(busy) - (moving := everyone.count(others))
        self._holding = (waiting > 0) & (waiting < moving) & (self._credit == 0)
        self._credit *= 0
        self._credit += self._holding
        return self._either(others, running)
