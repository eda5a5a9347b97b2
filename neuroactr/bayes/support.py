"""Which states the evidence leaves possible. Simulation alone cannot tell impossible from rare."""

from collections import deque
from collections.abc import Iterable

import numpy as np
from jaxtyping import Bool

from neuroactr.bayes.network import BayesianNetwork, Observed
from neuroactr.bayes.rounding import Copies
from neuroactr.io.errors import NeuroactrError

Allowed = list[Bool[np.ndarray, " state"]]  # for each variable

_MOST_GUESSES = 20_000


class ImpossibleEvidence(NeuroactrError):
    """The evidence has probability 0, so there is no posterior."""


class Support:
    """Rules states out by the zeros in the tables. A state that is not `allowed` has probability 0."""

    def __init__(self, network: BayesianNetwork, observed: Observed) -> None:
        self._network, self._observed = network, observed
        self._families = [[*parents, variable] for variable, parents in enumerate(network.parents)]
        # Only a table with a zero can rule anything out.
        self._entries = {v: np.argwhere(table).T for v, table in enumerate(network.tables) if not table.all()}
        self._tables_of: list[list[int]] = [[] for _ in network.nodes]
        for table in self._entries:
            for member in self._families[table]:
                self._tables_of[member].append(table)
        self.allowed: Allowed = [np.ones(len(node.states), dtype=bool) for node in network.nodes]
        for variable, state in observed.items():
            self.allowed = _fixed(self.allowed, variable, state)
        if not self._narrow(self.allowed, self._entries):
            raise self._impossible()

    def search(self) -> None:
        """Raise `ImpossibleEvidence` if a search of bounded length proves that no world fits."""
        bearing = self._network.ancestry(self._observed)
        choices = [variable for variable in bearing if self._tables_of[variable]]
        waiting: list[tuple[Allowed, list[int]]] = [(self.allowed, [])]
        for _ in range(_MOST_GUESSES):
            if not waiting:
                raise self._impossible()
            allowed, touched = waiting.pop()
            if self._narrow(allowed, touched):
                if (guess := next((v for v in choices if allowed[v].sum() > 1), None)) is None:
                    return
                states = np.flatnonzero(allowed[guess]).tolist()
                waiting += [(_fixed(allowed, guess, state), self._tables_of[guess]) for state in states]

    def _narrow(self, allowed: Allowed, tables: Iterable[int]) -> bool:
        """Drop each state that no entry of some table can go with. Return whether any world may be left."""
        waiting = deque(tables)
        while waiting:
            family, entries = self._families[table := waiting.popleft()], self._entries[table]
            alive = np.all([allowed[v][states] for v, states in zip(family, entries, strict=True)], axis=0)
            if not alive.any():
                return False
            for variable, states in zip(family, entries, strict=True):
                left = np.bincount(states[alive], minlength=len(allowed[variable])) > 0
                if left.sum() < allowed[variable].sum():
                    allowed[variable] = left
                    waiting += [t for t in self._tables_of[variable] if t != table and t not in waiting]
        return True

    def _impossible(self) -> ImpossibleEvidence:
        return ImpossibleEvidence(
            f"the evidence {self._network.describe(self._observed)} is impossible: "
            "the network gives it probability 0, so there is no posterior."
        )


def rounded_support(network: BayesianNetwork, copies: Copies, observed: Observed) -> Support:
    """Return the support of the rounded network. Raise if the evidence is impossible in it, and say why."""
    Support(network, observed).search()
    try:
        rounded = Support(copies.network, observed)
        rounded.search()
    except ImpossibleEvidence:
        raise NeuroactrError(
            f"with at most {copies.rounding.copies:,} copies a row, the evidence "
            f"{network.describe(observed)} is rounded to probability 0. Allow more copies."
        ) from None
    return rounded


def _fixed(allowed: Allowed, variable: int, state: int) -> Allowed:
    return [*allowed[:variable], np.arange(len(allowed[variable])) == state, *allowed[variable + 1 :]]
