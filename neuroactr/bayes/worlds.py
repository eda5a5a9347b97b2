"""Runs a network's model on the engine, with an agent for each world, and reads the worlds back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from neuroactr.bayes.encoding import DONE, Encoding
from neuroactr.bayes.network import BayesianNetwork, Tables
from neuroactr.engine.agents import Agents
from neuroactr.engine.indexing import looked_up
from neuroactr.engine.networks import Slots
from neuroactr.engine.rows import Rows
from neuroactr.engine.run import Run
from neuroactr.engine.state import Field
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.engine.values import index_of
from neuroactr.language.model import Model

# Each variable's state in each world, numbered through all the states of the network.
States = Int[Tensor, "variable world"]


class Drawn(NamedTuple):
    states: States
    log_weights: Float[Tensor, " world"]  # -inf for a world that was dropped


class Leanings(nn.Module):
    """Several sets of amounts to add to the productions' utilities. Each agent draws one set by `shares`."""

    offsets: Float[Tensor, "lean production"]
    shares: Float[Tensor, " lean"]
    drawn: Field  # each agent's set; the task declares it

    def __init__(self, sets: int, productions: int) -> None:
        super().__init__()
        self.offsets, self.shares = nn.Buffer(torch.zeros(sets, productions)), nn.Buffer(torch.zeros(sets))

    def forward(self, productions: Int[Tensor, "row item"], slots: Slots) -> Float[Tensor, "row item"]:
        places = productions.add(self.drawn[slots.rows].unsqueeze(1), alpha=self.offsets.shape[1])
        return looked_up(self.offsets.view(-1), places)


class Imagine(Task):
    """Asks nothing of the agents. In a task they keep one count of firings, not one for each production."""

    maskable = True

    def __init__(self, leanings: Leanings | None = None) -> None:
        self._leanings = leanings

    def stage(self, lab: Lab) -> Experiment:
        return _Leaning(lab, self._leanings) if self._leanings else Experiment(lab)


class _Leaning(Experiment):
    def __init__(self, lab: Lab, leanings: Leanings) -> None:
        super().__init__(lab)
        self._leanings = leanings
        leanings.drawn = lab.field(0)

    def start(self, rows: Rows) -> None:
        leanings = self._leanings
        leanings.drawn[rows] = torch.bucketize(self.lab.uniform(rows), leanings.shares.cumsum(dim=0)[:-1])


def flat(tables: Tables) -> Float[np.ndarray, " entry"]:
    """Return all the entries of these tables, one after another."""
    return np.concatenate([table.ravel() for table in tables])


def shaped(entries: Float[np.ndarray, " entry"], like: Tables) -> Tables:
    """Undo `flat`."""
    parts = np.split(entries, np.cumsum([table.size for table in like[:-1]], dtype=np.int64))
    return [part.reshape(table.shape) for part, table in zip(parts, like, strict=True)]


def first_states(network: BayesianNetwork) -> list[int]:
    """Return the number of each variable's first state, and then the count of all states."""
    return np.cumsum([0, *(len(node.states) for node in network.nodes)]).tolist()


def read_worlds(run: Run, encoding: Encoding) -> Drawn:
    """Return what the agents' goals hold at the end of a run. Every world that is whole has the weight 1."""
    core, goal, names = run.engine.core, run.engine.parts.buffers["goal"], encoding.names
    # A slot that no production fills, as after an outcome that always drops the world, reads as nil.
    columns = core.tensor([goal.column(slot) for slot in names.slots])
    held = run.engine.parts.registers.field.of(run.state).T.index_select(0, columns)
    states = index_of(held).sub_(index_of(core.symbols.encode(names.states[0][0]))).clamp_(min=0)
    whole = goal.slot(run.everyone, "step") == core.symbols.encode(DONE)
    return Drawn(states, whole.double().log())


class Worlds:
    """Draws blocks of worlds from one compiled model. World k is agent k, whatever the blocks are."""

    def __init__(
        self, encoding: Encoding, model: Model, leanings: Leanings | None, seed: int, device: torch.device
    ) -> None:
        self._encoding, self._seed, self.drawn = encoding, seed, 0
        networks = {"utility_offsets": leanings} if leanings else None
        agents = Agents(model, seed=seed, noise="softmax", networks=networks).to(device)
        self._run = agents.start(Imagine(leanings))

    def draw(self, count: int) -> Drawn:
        """Simulate the next `count` worlds."""
        engine = self._run.engine
        # A run that is slightly too large serves again, and keeps whatever its driver has captured.
        if not count <= self._run.state.count <= count * 1.01:
            self._run = Run(engine, engine.core.schema.new_state(count, engine.core.device))
        self._run.restart(self._seed, self.drawn).advance()
        self.drawn += count
        states, log_weights = read_worlds(self._run, self._encoding)
        return Drawn(states[:, :count], log_weights[:count])


class Entries:
    """Finds the entry of each of some tables that a world used, as a position in `flat(network.tables)`."""

    def __init__(self, network: BayesianNetwork, variables: Sequence[int], device: torch.device) -> None:
        families = [[*network.parents[variable], variable] for variable in variables]
        members, strides = np.zeros((2, max(map(len, families), default=0), len(families)), dtype=np.int64)
        for k, family in enumerate(families):
            shape = network.tables[family[-1]].shape
            members[: len(family), k] = family
            strides[: len(family), k] = np.cumprod([1, *shape[:0:-1]])[::-1]
        starts = np.cumsum([0, *(table.size for table in network.tables)])[list(variables)]
        starts -= (np.array(first_states(network))[members] * strides).sum(axis=0)
        self._members, self._strides, self._starts = (
            torch.as_tensor(each, device=device) for each in (members, strides[:, :, None], starts[:, None])
        )

    def __call__(self, states: States) -> Int[Tensor, "table world"]:
        entries = self._starts.repeat(1, states.shape[1])
        for members, strides in zip(self._members, self._strides, strict=True):
            entries.addcmul_(states.index_select(0, members), strides)
        return entries
