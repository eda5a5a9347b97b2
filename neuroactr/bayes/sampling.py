"""Streams worlds through the engine in blocks, and weights or drops them by the evidence."""

import math
from collections.abc import Callable

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.bayes.encoding import Encoding, with_productions
from neuroactr.bayes.network import BayesianNetwork, Observed, Tables
from neuroactr.bayes.proposal import Proposals
from neuroactr.bayes.rounding import Copies
from neuroactr.bayes.support import Allowed
from neuroactr.bayes.tally import Tally
from neuroactr.bayes.worlds import Drawn, Entries, Offsets, Worlds, first_states, flat, shaped
from neuroactr.engine.devices import block_size

_BLOCK_SLOTS, _SMALLEST_BLOCK = 128, 2048  # worlds of more slots than this come in smaller blocks
# Adaptation may use this share of the worlds, in rounds of these sizes. It ends at this efficiency.
_ADAPTING, _ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND, _EFFICIENT = 0.25, 10, 500, 16_384, 0.5
_PATIENCE = 3  # rounds that bring no gain
_STEADY_WORLDS = 200  # the effective number to which a round's weights are evened out


class Sampler:
    """Simulates the network, or with `copies` its rounded form. Evidence is `dropping` or `weighting`."""

    def __init__(
        self,
        network: BayesianNetwork,
        copies: Copies | None,
        dropping: Observed,
        weighting: Observed,
        allowed: Allowed,
        seed: int,
        device: torch.device,
    ) -> None:
        self._network, self._allowed, self._device = network, allowed, device
        self._proposals, encoding = Proposals(network, weighting, allowed), Encoding(network, dropping)
        self._entries = Entries(network, self._proposals.leaning, device) if weighting else None
        self._offsets = None
        if copies:
            # Copies cannot lean by degrees, so the states that the evidence rules out just lose theirs.
            tables = self._proposals.plain()
            counts = [count * (table > 0) for count, table in zip(copies.counts, tables, strict=True)]
            model = with_productions(encoding.builder().sgp(er=True), encoding.copied(counts))
        else:
            model, tables = encoding.exact(), self._proposals.first()
            self._offsets = Offsets(len(model.productions)) if weighting else None
        self._worlds = Worlds(encoding, model, self._offsets, seed, device)
        self._draw_from(tables)

    def _draw_from(self, tables: Tables) -> None:
        true, drawn = flat(self._network.tables), flat(tables)
        fitting = flat([table * allowed for table, allowed in zip(tables, self._allowed, strict=True)]) > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            lean = np.log(drawn) - np.log(true)
        self._tables = tables
        self._log_ratios = torch.as_tensor(np.where(fitting, -lean, -np.inf), device=self._device)
        if self._offsets:
            self._offsets.values.copy_(torch.as_tensor(lean[true > 0]))

    def run(self, worlds: int, watch: Callable[[int], None]) -> Tally:
        """Simulate this many worlds, and return the tally of those that came from the best tables."""
        tally = self._adapt(worlds) if self._offsets else self._new_tally()
        most = block_size(self._device) * _BLOCK_SLOTS // max(len(self._network.nodes), _BLOCK_SLOTS)
        while left := worlds - self._worlds.drawn:
            blocks = math.ceil(left / max(most, _SMALLEST_BLOCK))
            tally.add(self._draw(math.ceil(left / blocks))[0])
            watch(self._worlds.drawn)
        return tally

    def _new_tally(self) -> Tally:
        return Tally(first_states(self._network)[-1])

    def _draw(self, count: int) -> tuple[Drawn, Int[Tensor, "table world"] | None]:
        drawn = self._worlds.draw(count)
        if self._entries is None:
            return drawn, None
        entries = self._entries(drawn.states)
        ratios = self._log_ratios.index_select(0, entries.view(-1)).view(entries.shape)
        return Drawn(drawn.states, ratios.sum(dim=0)), entries

    def _adapt(self, worlds: int) -> Tally:
        """Fit the tables to the weighted worlds of each round in turn, and keep the most efficient ones."""
        size = min(max(int(worlds * _ADAPTING / _ROUNDS), _SMALLEST_ROUND), _LARGEST_ROUND)
        best, best_tables, waited = self._new_tally(), self._tables, 0
        while self._worlds.drawn + size <= worlds * _ADAPTING and waited < _PATIENCE:
            (drawn, entries), tally = self._draw(size), self._new_tally()
            tally.add(drawn)
            # Among very few effective worlds, a round can improve the tables and show no gain as yet.
            gained = tally.efficiency > 1.1 * best.efficiency or 0 < tally.effective < _STEADY_WORLDS
            waited = 0 if gained else waited + 1
            if tally.efficiency >= best.efficiency or best.effective < _STEADY_WORLDS:
                best, best_tables = tally, self._tables
            if best.efficiency >= _EFFICIENT:
                break
            if tally.effective and entries is not None:
                weights = _squared_weights(drawn.log_weights).repeat(len(entries))
                seen = entries.view(-1).bincount(weights, len(self._log_ratios)).cpu().numpy()
                self._draw_from(self._proposals.improved(self._tables, shaped(seen, self._tables)))
        self._draw_from(best_tables)
        return best


def _squared_weights(log_weights: Float[Tensor, " world"]) -> Float[Tensor, " world"]:
    """Return squares that sum to the effective number of worlds, evened out if a few would have it all."""
    wanted = min(_STEADY_WORLDS, int(log_weights.isfinite().sum()) / 2)
    for power in 0.7 ** np.arange(20):
        shares = (power * log_weights).softmax(dim=0)
        if (effective := 1 / shares.square().sum()) >= wanted:
            break
    return (shares * effective).square()
