"""Streams worlds through the engine in blocks, and weights or drops them by the evidence."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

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
# Adaptation may use this share of the worlds, in this many rounds of these sizes.
_ADAPTING, _ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND = 0.25, 10, 500, 16_384
_EFFICIENT, _POOR = 0.5, 0.15  # shares of worlds that are effective
_PATIENCE = 3  # rounds that bring no gain
_STEADY_WORLDS = 100  # the effective number to which a round's weights are evened out
_DOUBT = 0.3  # the confidence of a cautious guess


class _Source(NamedTuple):
    """Tables to draw from."""

    tables: Tables
    offsets: Float[Tensor, " production"]
    log_ratios: Float[Tensor, " entry"]  # what each entry adds to the log of a world's weight


class _Round(NamedTuple):
    source: _Source
    tally: Tally
    efficiency: float
    seen: Tables  # see `Proposals.improved`


class Sampler:
    """Simulates the network, or with `copies` its rounded form. Evidence is `dropping` or `weighting`."""

    def __init__(
        self,
        network: BayesianNetwork,
        copies: Copies | None,
        dropping: Observed,
        weighting: Observed,
        allowed: Allowed,
        worlds: int,
        seed: int,
        device: torch.device,
    ) -> None:
        self._allowed, self._count, self._device = allowed, worlds, device
        self._proposals = Proposals(network, weighting, allowed, 0 if copies else worlds)
        network = self._network = self._proposals.network
        encoding = Encoding(network, dropping)
        self._entries = Entries(network, self._proposals.leaning, device) if weighting else None
        self._first = self._source(self._proposals.plain() if copies else self._proposals.guessed())
        if copies:
            # Copies cannot lean by degrees, so the states that the evidence rules out just lose theirs.
            counts = [
                count * (table > 0) for count, table in zip(copies.counts, self._first.tables, strict=True)
            ]
            model = with_productions(encoding.builder().sgp(er=True), encoding.copied(counts))
        else:
            model = encoding.exact()
        self._offsets = Offsets(len(model.productions)) if weighting and not copies else None
        self._worlds = Worlds(encoding, model, self._offsets, seed, device)

    def _source(self, tables: Tables) -> _Source:
        true, drawn = flat(self._network.tables), flat(tables)
        fitting = flat([table * allowed for table, allowed in zip(tables, self._allowed, strict=True)]) > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            lean = np.log(drawn) - np.log(true)
        parts = lean[true > 0], np.where(fitting, -lean, -np.inf)
        return _Source(tables, *(torch.as_tensor(part, device=self._device) for part in parts))

    def run(self, watch: Callable[[int], None]) -> Tally:
        """Simulate the worlds, and return the tally of all but those that only served adaptation."""
        sources, tally = self._adapt() if self._offsets else ([self._first], self._new_tally())
        most = block_size(self._device) * _BLOCK_SLOTS // max(len(self._network.nodes), _BLOCK_SLOTS)
        while left := self._count - self._worlds.drawn:
            blocks = math.ceil(left / max(most, _SMALLEST_BLOCK) / len(sources))
            tally.add(self._draw(sources, math.ceil(left / blocks))[0])
            watch(self._worlds.drawn)
        return tally

    def _new_tally(self) -> Tally:
        return Tally(first_states(self._network)[-1])

    def _draw(
        self, sources: Sequence[_Source], count: int
    ) -> tuple[Drawn, Int[Tensor, "table world"] | None]:
        """Draw from the sources in turn, and weight each world as if it had come from any of them."""
        if self._entries is None:
            return self._worlds.draw(count), None
        states = torch.empty(len(self._network.nodes), count, dtype=torch.int64, device=self._device)
        for turn, source in enumerate(sources):
            if self._offsets:
                self._offsets.values.copy_(source.offsets)
            share = states[:, turn :: len(sources)]
            share.copy_(self._worlds.draw(share.shape[1]).states)
        entries = self._entries(states)
        ratios = [
            each.log_ratios.index_select(0, entries.view(-1)).view_as(entries).sum(0) for each in sources
        ]
        return Drawn(states, math.log(len(sources)) - torch.stack(ratios).neg().logsumexp(dim=0)), entries

    def _adapt(self) -> tuple[list[_Source], Tally]:
        """Improve the tables round by round. Return those to go on with, and the tally that they have."""
        size = min(max(int(self._count * _ADAPTING / _ROUNDS), _SMALLEST_ROUND), _LARGEST_ROUND)
        if not (rounds := int(self._count * _ADAPTING // size)):
            return [self._first], self._new_tally()
        best = latest = self._try(self._first, size)
        waited = 0
        while self._worlds.drawn < rounds * size and best.efficiency < _EFFICIENT and waited < _PATIENCE:
            latest = self._try(
                self._source(self._proposals.improved(latest.source.tables, latest.seen)), size
            )
            gained = latest.efficiency > 1.1 * best.efficiency
            # Among very few effective worlds, a round can improve the tables and show no gain as yet.
            waited = 0 if gained or 0 < latest.tally.effective < _STEADY_WORLDS else waited + 1
            best = latest if gained else best
        if best.efficiency >= _POOR:
            return [best.source], best.tally
        # Poor tables may all but miss some worlds. A mixture caps each weight at 3 times its plain one.
        cautious = map(self._source, (self._proposals.guessed(_DOUBT), self._proposals.plain()))
        return [best.source, *cautious], self._new_tally()

    def _try(self, source: _Source, size: int) -> _Round:
        (drawn, entries), tally = self._draw([source], size), self._new_tally()
        tally.add(drawn)
        seen = np.zeros(len(source.log_ratios))
        if tally.effective and entries is not None:
            weights = _squared_weights(drawn.log_weights).repeat(len(entries))
            seen = entries.view(-1).bincount(weights, len(seen)).cpu().numpy()
        return _Round(source, tally, tally.effective / size, shaped(seen, source.tables))


def _squared_weights(log_weights: Float[Tensor, " world"]) -> Float[Tensor, " world"]:
    """Return the squares, evened out if a few would dominate, and scaled to sum to their effective number."""
    wanted = min(_STEADY_WORLDS, int(log_weights.isfinite().sum()) / 2)
    for power in 2 * 0.7 ** np.arange(20):
        shares = (power * log_weights).softmax(dim=0)
        if (effective := 1 / shares.square().sum()) >= wanted:
            break
    return shares * effective
