"""A guess at how each variable bears on the evidence, from Pearl's messages. It is rough around loops."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from neuroactr.bayes.network import BayesianNetwork
from neuroactr.bayes.support import Allowed

Message = Float[np.ndarray, " state"]

_SWEEPS = 4
_FAINTEST = 1e-12  # of a message, so that none rules a state out


def normalised(rows: np.ndarray) -> Float[np.ndarray, "*row state"]:
    """Scale each row to sum to 1, or leave it at 0."""
    total = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(total > 0, total, 1)


class Messages:
    """Passes messages among `variables`, which must include their own parents.

    With `feedback`, each effect hears what the others say of its causes. That is exact on a tree, but
    around a loop it can talk itself into one of several explanations.
    """

    def __init__(
        self, network: BayesianNetwork, variables: Sequence[int], allowed: Allowed, *, feedback: bool
    ) -> None:
        self._network, self._allowed, self._feedback = network, allowed, feedback
        self._upward: dict[int, dict[int, Message]] = {variable: {} for variable in variables}
        self._priors: dict[int, Message] = {}
        for _ in range(_SWEEPS if feedback else 1):
            for variable in variables:
                self._priors[variable] = self.summed(variable, [variable])
            for variable in reversed(variables):
                for parent in network.parents[variable]:
                    self._upward[parent][variable] = self.summed(variable, [parent])

    def children(self, variable: int) -> list[int]:
        return list(self._upward[variable])

    def summed(self, child: int, kept: Sequence[int]) -> Float[np.ndarray, "*kept"]:
        """Return the child's table, with all of its family but `kept` summed out under their messages."""
        family = [*self._network.parents[child], child]
        messages = [
            each for axis, v in enumerate(family) if v not in kept for each in (self._to(child, v), [axis])
        ]
        sums = np.einsum(
            self._network.tables[child], range(len(family)), *messages, [*map(family.index, kept)]
        )
        return normalised(sums).clip(min=_FAINTEST) if len(kept) == 1 else sums

    def coupling(self, child: int, given: Sequence[int], parent: int) -> float:
        """Return how many times more worlds it takes to draw a parent with no regard to those `given`."""
        joint = self.summed(child, [*given, parent])
        for axis, variable in enumerate([*given, parent]):
            joint = joint * self._to(child, variable).reshape(-1, *[1] * (len(given) - axis))
        joint = joint.reshape(-1, joint.shape[-1])
        return max(float((normalised(joint) * normalised(joint.T).T).sum()), 1.0)

    def _to(self, child: int, variable: int) -> Message:
        """Return what a member of the child's family tells its table."""
        heard = self._upward[variable] if self._feedback or variable == child else {}
        logs = [np.log(message) for sender, message in heard.items() if sender != child]
        if variable != child:
            logs.append(np.log(self._priors[variable]))
        total = sum(logs, np.where(self._allowed[variable], 0.0, -np.inf))
        return np.exp(total - total.max()).clip(min=_FAINTEST) * self._allowed[variable]
