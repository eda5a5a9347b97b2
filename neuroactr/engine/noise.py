"""Random draws that depend on the agent alone, never on its batch, shard or device.

A draw is a hash of the seed, the agent's number, the purpose, how often this agent has drawn for
that purpose, and the identity of the item drawn for.
"""

import hashlib
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import drift_of
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, State
from neuroactr.equations import Noise
from neuroactr.equations.parameters import PerAgent

# SplitMix64's constants, as signed integers.
_GOLDEN, _FIRST, _SECOND = -0x61C8864680B583EB, -0x40A7B892E31B1A47, -0x6B2FB644ECCEEE15


def identity(name: str) -> int:
    """Return a 63-bit number that stands for `name` in every process."""
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest()) >> 1


def mix(bits: Int[Tensor, "..."]) -> Int[Tensor, "..."]:
    """Scramble 64-bit integers in place. Zero stays zero."""
    bits.bitwise_xor_(bits >> 32).mul_(_FIRST)
    bits.bitwise_xor_(bits >> 29).mul_(_SECOND)
    return bits


def derive(keys: Int[Tensor, "..."] | int, numbers: Int[Tensor, "..."]) -> Int[Tensor, "..."]:
    """Return independent keys, one for each pair of a key and a number."""
    return mix(keys + numbers * _GOLDEN)


def uniforms(keys: Int[Tensor, "..."]) -> Float[Tensor, "..."]:
    """Turn keys into float32 draws strictly inside (0, 1)."""
    return (keys >> 41).float().add_(2**22 + 0.5).mul_(2**-23)


class Draws:
    """One purpose's stream of draws."""

    def __init__(self, purpose: str, key: Field, count: Field) -> None:
        self._purpose, self._key, self._count = identity(purpose), key, count

    def keys(self, rows: Rows) -> Int[Tensor, " row"]:
        """Return a fresh key for each agent."""
        count = self._count[rows] + 1
        self._count[rows] = count
        return derive(self._key[rows] ^ self._purpose, count)

    def uniform(self, rows: Rows) -> Float[Tensor, " row"]:
        """Return one draw for each agent."""
        return uniforms(self.keys(rows))

    def below(self, rows: Rows, count: Int[Tensor, " row"] | int) -> Int[Tensor, " row"]:
        """Return an integer from 0 to `count - 1` for each agent."""
        return (self.keys(rows) >> 16) % count

    def lasting(self, rows: Rows, items: Int[Tensor, "#row item"]) -> Float[Tensor, "row item"]:
        """Return the one draw that each agent makes for each item in a whole run.

        Such a stream counts nothing. It keeps its first key instead, so that a fork has the same draws.
        """
        kept = self._count[rows]
        key = self._count[rows] = kept.where(kept != 0, self._key[rows] ^ self._purpose)
        return uniforms(derive(key[:, None], items))

    def used(self, state: State) -> bool:
        """Tell whether any agent has drawn from this stream."""
        return bool(self._count.of(state).any())

    def one_of(self, rows: Rows, eligible: Bool[Tensor, "row item"]) -> Int[Tensor, " row"]:
        """Return the position of an eligible item, uniformly. Any position comes back if none is."""
        ranks = eligible.cumsum(dim=1)
        wanted = (self.uniform(rows) * ranks[:, -1]).long()
        return (ranks > wanted[:, None]).max(dim=1).indices


class Entrants(NamedTuple):
    """The productions or chunks that compete. One that is not on offer has the value -inf."""

    values: Float[Tensor, "row item"]
    identities: Int[Tensor, "row item"]  # the same in any batch
    scale: PerAgent | None  # of the noise
    threshold: PerAgent | None
    precedence: Tensor | None = None  # settles ties without `:er`
    options: Int[Tensor, "row item"] | None = None  # the task's option that each leads to, from 1, or else 0


class Result(NamedTuple):
    winner: Int[Tensor, " row"]  # a position among the entrants
    level: Float[Tensor, " row"]  # its noisy value
    passed: Bool[Tensor, " row"]  # whether it reached the threshold


class Contest:
    """Noisy selection among productions, or among chunks. Its log-probability is added to any `score`."""

    def __init__(self, draws: Draws, noise: Noise, random_ties: bool, score: Field | None) -> None:
        self._draws, self._noise, self._random_ties, self._score = draws, noise, random_ties, score

    def choose(self, rows: Rows, entrants: Entrants) -> Result:
        """Decide a contest in which only the winner matters."""
        result, (values, _, scale, threshold, *_) = self._decide(rows, entrants), entrants
        if self._score and scale is not None:
            chance = equations.choice_log_probability(
                values, result.winner, result.passed, scale, threshold, self._noise
            )
            self._score[rows] = self._score[rows] + chance
        return result

    def race(self, rows: Rows, entrants: Entrants) -> Result:
        """Decide a contest in which the winner's level matters too."""
        (winner, level, passed), (values, _, scale, threshold, *_) = self._decide(rows, entrants), entrants
        if self._score and scale is not None and threshold is not None:
            # The score stands for how the level varies, so it is held. Logistic noise cuts it off at the
            # threshold, and a score cannot see an edge move: there, its height above that is what is held.
            level = level.detach() + (drift_of(threshold) if self._noise == "logistic" else 0.0)
            density = equations.winning_log_density(
                values, winner, level, passed, scale, threshold, self._noise
            )
            self._score[rows] = self._score[rows] + density
        return Result(winner, level, passed)

    def _decide(self, rows: Rows, entrants: Entrants) -> Result:
        values, identities, scale, threshold, precedence, _ = entrants
        if scale is not None or self._random_ties:
            keys = self._draws.keys(rows)
            draws = uniforms(derive(keys[:, None], identities))
            if self._random_ties:
                precedence = draws
            if scale is not None:
                values = equations.add_noise(values, draws, scale, self._noise)
                if threshold is not None:
                    threshold = equations.noisy_threshold(threshold, uniforms(keys), scale, self._noise)
        return Result(*equations.select(values, threshold, precedence))


def agent_keys(seed: int, first: int, count: int, device: torch.device) -> Int[Tensor, " agent"]:
    """Return the keys of the agents numbered from `first`."""
    return derive(identity(f"seed {seed}"), torch.arange(first, first + count, device=device))
