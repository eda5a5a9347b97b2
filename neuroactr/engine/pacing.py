"""Keeps a batch in step, which saves calls and changes no result."""

from jaxtyping import Bool
from torch import Tensor

_SLACK = 8  # steps


class Pacer:
    """Holds back agents whose next event is their task's, such as a new trial, until the others catch up.

    Agents that start a trial together do the same things in the same steps, so a step has few kinds
    of work, each for many agents. Waiting is free for an agent, since it has its own clock.
    """

    def __init__(self) -> None:
        self._steps = 0  # since agents were last let go
        self._patience: int | None = None

    def holds(self, waiting: Bool[Tensor, " agent"], busy: Bool[Tensor, " agent"]) -> bool:
        """Tell whether the `waiting` agents must wait for the `busy` ones in this step."""
        self._steps += 1
        ahead, behind = int(waiting.count_nonzero()), int(busy.count_nonzero())
        # A few slow agents must not hold up the rest for long: they can join a later start.
        if self._patience is None and ahead >= behind:
            self._patience = 2 * self._steps + _SLACK
        if behind and (self._patience is None or self._steps < self._patience):
            return True
        self._steps, self._patience = 0, None
        return False
