"""The tables that weighted worlds are drawn from, which lean toward the evidence.

They only decide how evenly the worlds are weighted. The weights undo the lean, whatever it is.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

from neuroactr.bayes.network import BayesianNetwork, Observed, Tables
from neuroactr.bayes.support import Allowed

Message = Float[np.ndarray, " state"]

_SWEEPS = 4
_FAINTEST = 1e-12  # of a message, so that none rules a state out
_PRIOR_WORLDS = 20  # how many worlds a row's present values count for, against those just seen


class Proposals:
    """Makes and improves tables. Only those of the evidence and its ancestors differ from the network's."""

    def __init__(self, network: BayesianNetwork, observed: Observed, allowed: Allowed) -> None:
        self._network, self._allowed = network, allowed
        self.leaning = network.ancestry(observed)
        # Every possible outcome keeps some chance, or a rare world could carry a huge weight.
        self._floor = min(0.06, 1.5 / max(len(self.leaning), 1))

    def plain(self) -> Tables:
        """Return the tables of likelihood weighting: observed variables just take their states."""
        return self._with({v: self._network.tables[v] * self._allowed[v] for v in self.leaning}, 0.0)

    def first(self) -> Tables:
        """Return tables in which each state counts for more, the better it would explain the evidence."""
        likelihoods = _likelihoods(self._network, self.leaning, self._allowed)
        return self._with({v: self._network.tables[v] * likelihoods[v] for v in self.leaning}, self._floor)

    def improved(self, tables: Tables, seen: Tables) -> Tables:
        """Return tables under which the worlds just drawn from `tables` would vary least in weight.

        `seen` has the summed squared weights of those that drew each entry, in units of effective worlds.
        """
        wanted = {v: np.sqrt((seen[v] + _PRIOR_WORLDS * tables[v]) * tables[v]) for v in self.leaning}
        return self._with(wanted, self._floor)

    def _with(self, changed: Mapping[int, np.ndarray], floor: float) -> Tables:
        tables = list(self._network.tables)
        for variable, wanted in changed.items():
            possible = (tables[variable] > 0) & self._allowed[variable]
            kept = _normalised(np.maximum(_normalised(wanted), floor * _normalised(possible)) * possible)
            # A world that reaches a row with no possible outcome goes on, and gets the weight 0.
            tables[variable] = np.where(kept.any(axis=-1, keepdims=True), kept, tables[variable])
        return tables


def _normalised(rows: np.ndarray) -> Float[np.ndarray, "*row state"]:
    total = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(total > 0, total, 1)


def _likelihoods(network: BayesianNetwork, leaning: Sequence[int], allowed: Allowed) -> dict[int, Message]:
    """Guess how likely the evidence below each variable is in each of its states, by Pearl's messages."""
    upward: dict[int, dict[int, Message]] = {variable: {} for variable in leaning}  # parent -> child -> it
    priors: dict[int, Message] = {}

    def below(variable: int, without: int | None = None) -> Message:
        logs = [np.log(message) for child, message in upward[variable].items() if child != without]
        total = sum(logs, np.where(allowed[variable], 0.0, -np.inf))
        return np.exp(total - total.max()).clip(min=_FAINTEST) * allowed[variable]

    def send(child: int, axis: int) -> Message:
        """Sum the child's table, times the messages of the rest of its family, down to one axis."""
        parents = network.parents[child]
        incoming = [*(_normalised(priors[parent] * below(parent, child)) for parent in parents), below(child)]
        operands = [each for k, message in enumerate(incoming) if k != axis for each in (message, [k])]
        sums = np.einsum(network.tables[child], range(len(incoming)), *operands, [axis])
        return _normalised(sums).clip(min=_FAINTEST)

    for _ in range(_SWEEPS):
        for variable in leaning:
            priors[variable] = send(variable, len(network.parents[variable]))
        for variable in reversed(leaning):
            for axis, parent in enumerate(network.parents[variable]):
                upward[parent][variable] = send(variable, axis)
    return {variable: below(variable) for variable in leaning}
