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
from neuroactr.bayes.worlds import Drawn, Entries, Leanings, Worlds, first_states, flat, shaped
from neuroactr.engine.devices import block_size

_BLOCK_SLOTS, _SMALLEST_BLOCK = 128, 2048  # worlds of more slots than this come in smaller blocks
_GPU_BYTES = 20_000  # for each world of at most that many slots
# Adaptation may use this share of the worlds, in this many rounds of these sizes.
_ADAPTING, _ROUNDS, _SMALLEST_ROUND, _LARGEST_ROUND = 0.25, 10, 500, 16_384
_EFFICIENT = 0.4  # the share of worlds that are effective
_PATIENCE = 3  # rounds that bring no gain
_STEADY_WORLDS = 100  # the effective number to which a round's weights are evened out
# No guess makes fewer of the worlds. A world thus weighs at most 16 times what any one guess would give it.
_LEAST_SHARE = 1 / 16


class _Mixture(NamedTuple):
    """Several sets of tables, of which each world is drawn from one."""

    tables: Sequence[Tables]
    shares: Float[np.ndarray, " lean"]
    offsets: Float[Tensor, "lean production"]
    leans: Float[Tensor, "lean entry"]  # the log of how much likelier an entry is than in the network


class _Block(NamedTuple):
    drawn: Drawn
    entries: Int[Tensor, "table world"]
    leans: Float[Tensor, "lean world"]  # their softmax is the probability that each set made the world


class _Round(NamedTuple):
    mixture: _Mixture
    block: _Block
    tally: Tally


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
        self._weighs, self._entries = bool(weighting), Entries(network, self._proposals.leaning, device)
        guesses = self._proposals.guesses() if weighting and not copies else [self._proposals.plain()]
        self._first = self._mixture(guesses, np.eye(len(guesses))[0])
        if copies:
            # Copies cannot lean by degrees, so the states that the evidence rules out just lose theirs.
            counts = [count * (table > 0) for count, table in zip(copies.counts, guesses[0], strict=True)]
            model = with_productions(encoding.builder().sgp(er=True), encoding.copied(counts))
        else:
            model = encoding.exact()
        self._leanings = Leanings(len(guesses), len(model.productions)) if len(guesses) > 1 else None
        self._worlds = Worlds(encoding, model, self._leanings, seed, device)

    def _mixture(self, tables: Sequence[Tables], wanted: Float[np.ndarray, " lean"]) -> _Mixture:
        true, drawn = flat(self._network.tables), np.stack(list(map(flat, tables)))
        pairs = zip(self._network.tables, self._allowed, strict=True)
        fitting = flat([table * allowed for table, allowed in pairs]) > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            leans = np.log(drawn) - np.log(true)
        parts = leans[:, true > 0], np.where(fitting, leans, np.inf)
        shares = _LEAST_SHARE + (1 - _LEAST_SHARE * len(tables)) * wanted / wanted.sum()
        return _Mixture(
            tables, shares, *(torch.as_tensor(p, device=self._device).contiguous() for p in parts)
        )

    def run(self, watch: Callable[[int], None]) -> Tally:
        """Simulate the worlds, and return the tally of all but those that only served adaptation."""
        mixture, tally = self._adapt() if self._leanings else (self._first, self._new_tally())
        most = (
            block_size(self._device, _GPU_BYTES) * _BLOCK_SLOTS // max(len(self._network.nodes), _BLOCK_SLOTS)
        )
        while left := self._count - self._worlds.drawn:
            count = math.ceil(left / math.ceil(left / max(most, _SMALLEST_BLOCK)))
            tally.add(self._weighted(mixture, count).drawn if self._weighs else self._worlds.draw(count))
            watch(self._worlds.drawn)
        return tally

    def _new_tally(self) -> Tally:
        return Tally(first_states(self._network)[-1])

    def _weighted(self, mixture: _Mixture, count: int) -> _Block:
        """Draw worlds, and weight each as if it might have come from any of the tables."""
        shares = torch.as_tensor(mixture.shares, device=self._device)
        if self._leanings:
            self._leanings.offsets.copy_(mixture.offsets)
            self._leanings.shares.copy_(shares)
        states = self._worlds.draw(count).states
        entries, leans = self._entries(states), shares.log()[:, None].repeat(1, count)
        for used in entries:
            leans += mixture.leans.gather(1, used.expand(len(shares), -1))
        return _Block(Drawn(states, -leans.logsumexp(dim=0)), entries, leans)

    def _adapt(self) -> tuple[_Mixture, Tally]:
        """Improve the mixture round by round. Return the one to go on with, and the tally that it has."""
        size = min(max(int(self._count * _ADAPTING / _ROUNDS), _SMALLEST_ROUND), _LARGEST_ROUND)
        if not (rounds := int(self._count * _ADAPTING // size)):
            return self._first, self._new_tally()
        best = latest = self._try(self._first, size)
        waited = 0
        for _ in range(rounds - 1):
            if best.tally.effective >= _EFFICIENT * size or waited == _PATIENCE:
                break
            latest = self._try(self._improved(latest), size)
            gained = latest.tally.effective > 1.1 * best.tally.effective
            # Among very few effective worlds, a round can improve the tables and show no gain as yet.
            waited = 0 if gained or latest.tally.effective < _STEADY_WORLDS else waited + 1
            best = latest if gained else best
        return best.mixture, best.tally

    def _try(self, mixture: _Mixture, size: int) -> _Round:
        block, tally = self._weighted(mixture, size), self._new_tally()
        tally.add(block.drawn)
        return _Round(mixture, block, tally)

    def _improved(self, latest: _Round) -> _Mixture:
        """Move the first tables, and the shares, toward the worlds that weighed most."""
        (first, *others), (drawn, entries, leans) = latest.mixture.tables, latest.block
        if not latest.tally.effective:
            return self._mixture([first, *others], np.ones_like(latest.mixture.shares))
        weights = _squared_weights(drawn.log_weights)
        seen = entries.view(-1).bincount(weights.repeat(len(entries)), latest.mixture.leans.shape[1])
        first = self._proposals.improved(first, shaped(seen.cpu().numpy(), first))
        wanted = np.sqrt(
            latest.mixture.shares
            * (leans.softmax(dim=0).nan_to_num() @ weights / weights.sum()).cpu().numpy()
        )
        return self._mixture([first, *others], (wanted / wanted.sum() - _LEAST_SHARE).clip(min=0))


def _squared_weights(log_weights: Float[Tensor, " world"]) -> Float[Tensor, " world"]:
    """Return the squares, evened out if a few would dominate, and scaled to sum to their effective number."""
    wanted = min(_STEADY_WORLDS, int(log_weights.isfinite().sum()) / 2)
    for power in 2 * 0.7 ** np.arange(20):
        shares = (power * log_weights).softmax(dim=0)
        if (effective := 1 / shares.square().sum()) >= wanted:
            break
    return shares * effective
