"""Keeps a batch in step, which saves calls and changes no result."""

import torch
from jaxtyping import Bool
from torch import Tensor

from neuroactr.engine.state import Field, State

_SLACK = 8  # steps


class Pacer:
    """Holds back agents that have reached a new trial, or an event of their task, until the others catch up.

    Agents that start a trial together do the same things in the same steps, so a step has few kinds
    of work, each for many agents. Waiting is free for an agent, since it has its own clock.
    All that it knows is in tensors, so that a CUDA graph can hold it.
    """

    def __init__(self, trials_done: Field, state: State) -> None:
        with torch.inference_mode(False):  # a run may go on in another mode
            self._done, self._begun = trials_done, trials_done.of(state).clone()
            self._credit = self._begun.new_zeros(())  # how much longer the others will wait
            self._holding = self._begun.new_zeros((), dtype=torch.bool)

    def note_trials(self, state: State) -> None:
        """In a step in which all agents move, take the trials that they are in as begun."""
        torch.where(self._holding, self._begun, self._done.of(state), out=self._begun)

    def free(
        self, state: State, running: Bool[Tensor, " agent"], busy: Bool[Tensor, " agent"]
    ) -> Bool[Tensor, " agent"]:
        """Return the agents that may move in this step: some of the `busy` ones, or else all `running`."""
        busy = busy & (self._done.of(state) == self._begun)
        behind = busy.count_nonzero()
        # A few slow agents may hold up the rest for as long as most were busy. Then they join a later start.
        self._credit.sub_(running.count_nonzero().sub_(behind, alpha=2).sign_())
        torch.logical_and(behind, self._credit > -_SLACK, out=self._holding)
        self._credit.mul_(self._holding)
        return torch.where(self._holding, busy, running)
