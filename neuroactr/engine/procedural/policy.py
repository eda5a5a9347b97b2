"""The seam at which something else can take the place of ACT-R's conflict resolution."""

from typing import Protocol

from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.procedural.matching import ConflictSet
from neuroactr.engine.procedural.rules import Rules
from neuroactr.engine.rows import Rows


class Policy(Protocol):
    """Chooses among the productions that match. A task installs one as `lab.policy`, in `stage`."""

    def __call__(
        self, rows: Rows, rules: Rules, conflict: ConflictSet
    ) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the position of each agent's choice among its candidates, and whether it made one.

        A choice must be a candidate that matches, and every position must be in range. An agent that makes
        none waits for its next event. `lab.engine.procedural.by_utility` gives ACT-R's own answer,
        and only that calls `on_decision`.
        """

    def reward(self, rows: Rows, amounts: Float[Tensor, " row"]) -> None:
        """Hear of a reward that the task or a production pays. NaN is for one that has no amount."""
