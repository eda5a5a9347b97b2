"""A network's tables as parameters: the utilities of its productions."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from neuroactr.bayes.encoding import Encoding
from neuroactr.bayes.loading import NetworkLike, load_network
from neuroactr.bayes.network import BayesianNetwork, Evidence
from neuroactr.bayes.support import Support
from neuroactr.bayes.worlds import Imagine, first_states, flat, read_worlds, shaped
from neuroactr.engine.agents import Agents
from neuroactr.io.errors import NeuroactrError


class Offsets(nn.Module):
    """An amount to add to each production's utility."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.zeros(count))

    def forward(self, productions: Int[Tensor, "row item"], read: object) -> Float[Tensor, "row item"]:
        return self.values.index_select(0, productions.flatten()).view(productions.shape)


class LearnableNetwork(nn.Module):
    """The exact encoding of a network, with a parameter that is added to each production's utility.

    An entry of 0 has no production, and so stays 0.
    """

    def __init__(self, network: NetworkLike, *, seed: int = 0) -> None:
        super().__init__()
        self._start = load_network(network)
        self._encoding, self._seed, self._drawn = Encoding(self._start), seed, 0
        self.model = self._encoding.exact()
        self.offsets = Offsets(len(self.model.productions))

    def forward(
        self, evidence: Evidence | None = None, *, worlds: int = 10_000
    ) -> dict[str, Float[Tensor, " state"]]:
        """Simulate new worlds, drop those that contradict the evidence, and return each variable's shares.

        The shares carry the gradient of their expected values.
        """
        network, firsts = self._start, first_states(self._start)
        observed = network.observe(evidence)
        agents = Agents(
            self.model,
            worlds,
            networks={"utility_offsets": self.offsets},
            seed=self._seed,
            first=self._drawn,
            noise="softmax",
        )
        run = agents.to(self.offsets.values.device)(Imagine())
        self._drawn += worlds
        states = read_worlds(run, self._encoding).states.T
        holds = states.new_zeros(worlds, firsts[-1], dtype=torch.float32).scatter_(1, states, 1.0)
        agrees = holds[:, [firsts[variable] + state for variable, state in observed.items()]].all(dim=1)
        if not agrees.any():
            Support(network, observed).search()
            raise NeuroactrError(f"none of the {worlds:,} worlds agrees with the evidence. Simulate more.")
        shares = run.mean(holds.where(agrees[:, None], torch.nan)).split(np.diff(firsts).tolist())
        return {name: shares[network.position[name]] for name in network.declared}

    def network(self) -> BayesianNetwork:
        """Return the network with the tables that the utilities now stand for."""
        entries = torch.as_tensor(flat(self._start.tables))
        utilities = entries.log()
        utilities[entries > 0] += self.offsets.values.detach().cpu()
        tables = shaped(utilities.numpy(), self._start.tables)
        return self._start.with_tables([torch.as_tensor(table).softmax(dim=-1).numpy() for table in tables])
