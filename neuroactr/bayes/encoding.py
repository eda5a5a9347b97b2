"""A network as an ACT-R model. One run of it makes one world, with one firing for each variable.

The goal is the world: it has a slot for each variable, and `step` says which is to be drawn next.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from neuroactr.bayes.names import Names
from neuroactr.bayes.network import BayesianNetwork, Observed
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.model import Model
from neuroactr.language.productions import BufferAction, BufferTest, Production, Slot

DONE, DROPPED = "done", "dropped"


class Encoding:
    """The parts that every model of a network shares. A world that contradicts `dropping` ends there."""

    def __init__(self, network: BayesianNetwork, dropping: Observed | None = None) -> None:
        self.network, self.names, self._dropping = network, Names(network), dropping or {}
        self.steps = [*(f"draw-{slot}" for slot in self.names.slots), DONE]
        self._slot: Callable[[str, str], Slot] = functools.cache(Slot)

    def builder(self, *more_steps: str) -> ModelBuilder:
        """Return a model that has its chunks and its first goal, and as yet no productions."""
        builder = ModelBuilder(self.names.model).chunk_type(
            "possible-world", "step", "world", *self.names.slots
        )
        # The states come first and in order, so that their codes count through them.
        for name in (*(state for states in self.names.states for state in states), *self.steps, DROPPED):
            builder.define_chunks(name)
        for name in more_steps:
            builder.define_chunks(name)
        return builder.define_chunks("first-world", step=self.steps[0], world=1).goal_focus("first-world")

    def exact(self) -> Model:
        """Return a model with a production for each entry above 0, in order. It needs softmax noise."""
        productions = [
            replace(self._production(variable, entry), u=math.log(table[entry]))
            for variable, table in enumerate(self.network.tables)
            for entry in _entries(table)
        ]
        # The softmax's temperature is sqrt(2) times :egs.
        return with_productions(self.builder().sgp(esc=True, egs=math.sqrt(0.5)), productions)

    def copied(self, counts: Sequence[Int[np.ndarray, "*parent state"]]) -> Iterator[Production]:
        """Yield as many productions for each entry as `counts` has. They need `:er t`."""
        for variable, table in enumerate(counts):
            for entry in _entries(table):
                original = self._production(variable, entry)
                for copy in range(1, table[entry] + 1):
                    yield Production(f"{original.name}/{copy}", original.conditions, original.actions)

    def _production(self, variable: int, entry: Sequence[int]) -> Production:
        names, slot, state = self.names, self._slot, entry[-1]
        given = list(zip(self.network.parents[variable], entry, strict=False))
        tests = [
            slot("step", self.steps[variable]),
            *(slot(names.slots[v], names.states[v][s]) for v, s in given),
        ]
        following = self.steps[variable + 1] if self._dropping.get(variable, state) == state else DROPPED
        changes = slot(names.slots[variable], names.states[variable][state]), slot("step", following)
        name = "/".join([names.states[variable][state], *(names.short[v][s] for v, s in given)])
        return Production(name, (BufferTest("goal", tuple(tests)),), (BufferAction("=", "goal", changes),))


def with_productions(builder: ModelBuilder, productions: Iterable[Production]) -> Model:
    """Build the model with these productions before its own. Checking so many as text would be slow."""
    model = builder.build()
    return replace(model, productions=(*productions, *model.productions))


def _entries(table: np.ndarray) -> Iterator[tuple[int, ...]]:
    return map(tuple, np.argwhere(table).tolist())
