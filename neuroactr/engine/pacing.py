"""Keeps a batch in step, which saves calls and changes no result.

Agents that do the same things in the same steps give a step few kinds of work, each for many agents.
Waiting is free for an agent, since it has its own clock. Unless the rows count on the host, all that a
pacer knows is in tensors, so that a CUDA graph can hold it.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, State

Agents = Bool[Tensor, " agent"]

_SLACK = 8  # steps for which the many wait at a new trial for the few, beyond their credit
_PATIENCE = 2  # steps for which a firing waits


class TrialPacer:
    """Holds back agents that have reached a new trial, or an event of their task, until all have."""

    def __init__(self, everyone: Rows, trials_done: Field) -> None:
        with torch.inference_mode(False):  # a run may go on in another mode
            self._done, self._begun = trials_done, trials_done.of(everyone.state).clone()
            self._credit = everyone.count(everyone.full(False))  # how much longer the others will wait
        self._holding: Bool[Tensor, ""] | bool = False

    @property
    def holds_back(self) -> bool:
        """Whether the host knows that only busy agents move in this step."""
        return self._holding is True

    def free(self, everyone: Rows, running: Agents, busy: Agents) -> Agents:
        """Return the agents that may move in this step: some of the `busy` ones, or else all `running`."""
        busy = (self._done.of(everyone.state) == self._begun).logical_and_(busy)
        behind = everyone.count(busy)
        # A few slow agents may hold up the rest for as long as most were busy. Then they join a later start.
        lead = 2 * behind - everyone.count(running)
        self._credit += lead.sign() if isinstance(lead, Tensor) else (lead > 0) - (lead < 0)
        self._holding = (behind > 0) & (self._credit > -_SLACK)
        self._credit *= self._holding
        return _either(self._holding, busy, running)

    def note_trials(self, state: State) -> None:
        """In a step in which all agents move, take the trials that they are in as begun."""
        if not self.holds_back:
            self._begun.copy_(_either(self._holding, self._begun, self._done.of(state)))


class FiringPacer:
    """Holds back agents that are about to fire while others have another event, so that more fire at once."""

    def __init__(self, everyone: Rows, firing: Field) -> None:
        self._firing = firing
        with torch.inference_mode(False):
            self._waited = everyone.count(everyone.full(False))

    def free(self, everyone: Rows, moving: Agents, upcoming: Int[Tensor, " agent"]) -> Agents:
        """Return those of the `moving` agents that may go on to their `upcoming` event."""
        if self._firing in everyone.state.idle:
            return moving
        others = (self._firing.of(everyone.state) != upcoming).logical_and_(moving)
        holding = (everyone.count(others) > 0) & (self._waited < _PATIENCE)
        self._waited += 1
        self._waited *= holding
        return _either(holding, others, moving)


class Pacers(NamedTuple):
    trials: TrialPacer | None = None
    firings: FiringPacer | None = None


def _either(holds: Bool[Tensor, ""] | bool, then: Tensor, otherwise: Tensor) -> Tensor:
    return torch.where(holds, then, otherwise) if isinstance(holds, Tensor) else then if holds else otherwise
