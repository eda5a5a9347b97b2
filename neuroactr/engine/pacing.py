"""Keeps a batch in step, which saves calls and changes no result."""

from jaxtyping import Bool
from torch import Tensor

from neuroactr.engine.state import Field, State

_SLACK = 8  # steps


class Pacer:
    """Holds back agents that have reached a new trial, or an event of their task, until the others catch up.

    Agents that start a trial together do the same things in the same steps, so a step has few kinds
    of work, each for many agents. Waiting is free for an agent, since it has its own clock.
    """

    def __init__(self, trials_done: Field, state: State) -> None:
        self._done, self._state = trials_done, state
        self._steps = 0  # since agents were last let go
        self._patience: int | None = None
        self.note_trials()

    def note_trials(self) -> None:
        """In a step in which all agents move, take the trials that they are in as begun."""
        if not self._steps:
            self._begun = self._done.of(self._state).clone()

    def movers(
        self, running: Bool[Tensor, " agent"], busy: Bool[Tensor, " agent"]
    ) -> Bool[Tensor, " agent"] | None:
        """Return those of the `busy` agents that alone are to move in this step, or None to let all go."""
        self._steps += 1
        busy = busy & (self._done.of(self._state) == self._begun)
        behind = int(busy.count_nonzero())
        # A few slow agents must not hold up the rest for long: they can join a later start.
        if self._patience is None and 2 * behind <= int(running.count_nonzero()):
            self._patience = 2 * self._steps + _SLACK
        if behind and (self._patience is None or self._steps < self._patience):
            return busy
        self._steps, self._patience = 0, None
        return None
