"""The tables that weighted worlds are drawn from, which lean toward the evidence.

They only decide how evenly the worlds are weighted. The weights undo the lean, whatever it is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neuroactr.bayes.messages import Messages, normalised
from neuroactr.bayes.network import BayesianNetwork, Observed, Tables
from neuroactr.bayes.support import Allowed

_PRIOR_WORLDS = 10  # how many worlds a row's present values count for, against those just seen
_COMPILING = 800  # the firings that could run in the time that one production takes to compile
_LEAST_GAIN, _MOST_ADDED = 1.05, 100_000
_DOUBT = 0.3  # the confidence of a cautious guess


class Proposals:
    """Makes and improves tables. Only those of the evidence and its ancestors differ from the network's.

    Where the evidence ties two causes together, the productions of the later one also test the earlier,
    if that repays its cost over so many `worlds`. In `network` it is then a parent that changes nothing.
    """

    def __init__(self, network: BayesianNetwork, observed: Observed, allowed: Allowed, worlds: int) -> None:
        self._true, self._allowed, self.leaning = network, allowed, network.ancestry(observed)
        self._messages = Messages(network, self.leaning, allowed, feedback=True)
        self._local = Messages(network, self.leaning, allowed, feedback=False)
        self.network = self._widened(worlds * len(network.nodes) / _COMPILING) if worlds else network
        # Every possible outcome keeps some chance, or a rare world could carry a huge weight.
        self._floor = min(0.06, 1.5 / max(len(self.leaning), 1))

    def _widened(self, affordable: float) -> BayesianNetwork:
        """`affordable` productions would take as long to compile as all the worlds take to run."""
        nodes, room = list(self._true.nodes), _MOST_ADDED
        for variable in self.leaning:
            node, added = nodes[variable], self._worth_testing(variable, affordable, room)
            table = np.broadcast_to(node.table, (*self._sizes(added), *node.table.shape))
            room -= int(np.count_nonzero(table)) - int(np.count_nonzero(node.table))
            parents = [*(nodes[parent].name for parent in added), *node.parents]
            nodes[variable] = replace(node, table=table, parents=parents)
        return BayesianNetwork(nodes, self._true.name) if room < _MOST_ADDED else self._true

    def _worth_testing(self, variable: int, affordable: float, room: int) -> list[int]:
        table, added = self._true.tables[variable], list[int]()
        size = int(np.count_nonzero(table))
        density = size / table.size  # the zeros take room too
        for child in self._messages.children(variable):
            while True:
                options = self._options(variable, child, added)
                extra = {more: size * (math.prod(self._sizes(more)) - 1) for more in options}
                fitting = [more for more in options if extra[more] <= room * density]
                worth = {more: options[more] / (1 + extra[more] / affordable) for more in fitting}
                if max(worth.values(), default=0) < _LEAST_GAIN:
                    break
                best = max(worth, key=worth.__getitem__)
                added, size, room = [*best, *added], size + extra[best], room - extra[best]
        return added

    def _options(self, variable: int, child: int, added: Sequence[int]) -> dict[tuple[int, ...], float]:
        """Return what the variable would gain by testing the child's earlier parents: all, or any one."""
        earlier = [parent for parent in self._true.parents[child] if parent < variable]
        tested = [parent for parent in earlier if parent in (*added, *self._true.parents[variable])]
        others = tuple(p for p in earlier if p not in tested and self._allowed[p].sum() > 1)
        if not others:
            return {}
        options = dict.fromkeys([*((parent,) for parent in others), others], 1.0)
        for messages in (self._messages, self._local):
            present = messages.coupling(child, tested, variable)
            for more, gain in options.items():
                options[more] = max(gain, messages.coupling(child, [*tested, *more], variable) / present)
        return options

    def _sizes(self, variables: Sequence[int]) -> list[int]:
        return [len(self._allowed[variable]) for variable in variables]

    def plain(self) -> Tables:
        """Return the tables of likelihood weighting: observed variables just take their states."""
        return self._with({v: self.network.tables[v] * self._allowed[v] for v in self.leaning}, 0.0)

    def guesses(self) -> list[Tables]:
        """Return the best guess, and then others that reach the worlds which it may all but rule out."""
        leanings = (self._messages, 1.0), (self._messages, _DOUBT), (self._local, 1.0)
        return [*(self._guessed(*each) for each in leanings), self.plain()]

    def _guessed(self, messages: Messages, confidence: float) -> Tables:
        """Return tables in which a state counts for more, the better it seems to explain the evidence."""
        wanted = {}
        for variable in self.leaning:
            family = [*self.network.parents[variable], variable]
            table = self.network.tables[variable] * self._allowed[variable]
            for child in messages.children(variable):
                kept = [member for member in family if member in self._true.parents[child]]
                shape = [
                    size if member in kept else 1 for member, size in zip(family, table.shape, strict=True)
                ]
                support = (normalised(messages.summed(child, kept)) + 1e-12) ** confidence
                table = normalised(table * support.reshape(shape))
            wanted[variable] = table
        return self._with(wanted, self._floor)

    def improved(self, tables: Tables, seen: Tables) -> Tables:
        """Return tables under which the worlds just drawn would vary less in weight than under `tables`.

        `seen` has the summed squared weights of those that drew each entry, in units of effective worlds.
        """
        wanted = {}
        for variable in self.leaning:
            old, worlds = tables[variable], seen[variable].sum(axis=-1, keepdims=True)
            change = normalised(seen[variable]) - old
            # Among hundreds of rows, following each one's noise would cost more than the rest gains.
            chi_square = worlds * (change**2 / old.clip(min=1e-12)).sum(axis=-1, keepdims=True)
            chance = (old > 0).sum(axis=-1, keepdims=True) - 1
            trust = (
                (1 - 2 * chance / chi_square.clip(min=1e-12)).clip(min=0) * worlds / (worlds + _PRIOR_WORLDS)
            )
            wanted[variable] = np.sqrt((old + trust * change) * old)
        return self._with(wanted, self._floor)

    def _with(self, changed: Mapping[int, np.ndarray], floor: float) -> Tables:
        tables = list(self.network.tables)
        for variable, wanted in changed.items():
            possible = (tables[variable] > 0) & self._allowed[variable]
            kept = normalised(np.maximum(normalised(wanted), floor * normalised(possible)) * possible)
            # A world that reaches a row with no possible outcome goes on, and gets the weight 0.
            tables[variable] = np.where(kept.any(axis=-1, keepdims=True), kept, tables[variable])
        return tables
