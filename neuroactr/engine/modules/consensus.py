"""Blending a slot whose values are not all numbers: the option least unlike them wins.

If the values are all chunks, the options are the chunks in memory that have every slot that those
have in common. Otherwise the options are the values themselves.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.layout import Chunks
from neuroactr.engine.lookup import Lookup, ValueLookup
from neuroactr.engine.memory.candidates import Candidates, find_candidates
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, STORED, TEST_BITS, Codes, index_of, is_chunk, truth_codes
from neuroactr.equations.parameters import across

_NAME_BITS = 36  # enough for the index of any chunk


class Votes(NamedTuple):
    """What each chunk that matches a request says about one slot."""

    values: Int[Tensor, "row chunk"]  # nil where it has no say
    weights: Float[Tensor, "row chunk"]
    names: Int[Tensor, "row chunk"]
    chunks: Int[Tensor, "row chunk slot"]
    general: Bool[Tensor, " row"]  # whether a chunk that got no vote may win

    def pick(self, rows: Rows) -> "Votes":
        return Votes(*map(rows.pick, self))


class Consensus:
    """Finds the blended value of symbolic slots."""

    def __init__(self, parts: Parts) -> None:
        self._core, self._memory, self._similarities = parts.core, parts.memory, parts.similarities
        related = dict.fromkeys(value for pair in self._core.model.similarities for value in pair)
        self._related = self._core.tensor([self._core.symbols.encode(value) for value in related])
        self._is_related = ValueLookup(self._core, dict.fromkeys(related, 1), 0)
        shared = self._memory.shared
        shapes = dict.fromkeys(self._shapes(shared.slots[self._core.tensor(shared.in_memory)]).tolist())
        self._age_of_shape = Lookup(self._core, {shape: n for n, shape in enumerate(shapes)}, len(shapes))

    def __call__(self, rows: Rows, votes: Votes) -> Int[Tensor, " row"]:
        """Return each agent's blended value, or nil if there is no option."""
        # A hook is asked about every pair, which is too much to do for agents that do not need it.
        asking = rows.on_host() if self._core.has("sim-hook") else rows
        if asking is not rows:
            votes = votes.pick(asking)
        best = asking.full(NIL)
        if asking:
            for everything, _ in find_candidates(self._memory, asking, Request(()), partial=False):
                best = everything.rows.place(best, self._best(everything, votes.pick(everything.rows)))
        return best if asking is rows else asking.place(rows.full(NIL), best)

    def _best(self, everything: Candidates, votes: Votes) -> Int[Tensor, " row"]:
        rows, voting = everything.rows, votes.values != NIL
        names, chunks = everything.get(self._memory.name), everything.get(self._memory.slots)
        general = (votes.general & (is_chunk(votes.values) | ~voting).all(dim=1))[:, None]
        common = (self._filled(rows, votes.values) | ~voting[:, :, None]).all(dim=1, keepdim=True)
        related = everything.eligible & ((chunks != NIL) | ~common).all(dim=2)

        options = torch.cat([names, votes.values], dim=1)
        offered = torch.cat([related & general, voting & ~general], dim=1)
        order = torch.cat([self._order(names, chunks), self._order(votes.names, votes.chunks)], dim=1)
        errors = self._errors(rows, options, offered, votes)
        winner, _, exists = equations.select((-errors).where(offered, -torch.inf), precedence=order)
        return options.gather(1, winner[:, None])[:, 0].where(exists, NIL)

    def _filled(self, rows: Rows, names: Int[Tensor, "row chunk"]) -> Bool[Tensor, "row chunk slot"]:
        """Tell which slots the named chunks have."""
        memory, row = self._memory, index_of(names) - STORED
        own = memory.slots.own.at(rows, row.clamp(0, memory.slots.own.width(rows.state) - 1))
        stored = (row >= 0) & (row < memory.used[rows][:, None])
        return own.where(stored[:, :, None], memory.shared.slots[memory.shared.row_of(names)]) != NIL

    def _shapes(self, chunks: Chunks) -> Int[Tensor, "*batch"]:
        return self._memory.layout.fingerprint(truth_codes(chunks != NIL))

    def _order(self, names: Codes, chunks: Chunks) -> Int[Tensor, "row chunk"]:
        """Rank chunks for a tie. ACT-R files them by their set of slots, the newest set and chunk first."""
        return (self._age_of_shape(self._shapes(chunks)) << _NAME_BITS) + index_of(names)

    def _errors(
        self,
        rows: Rows,
        options: Int[Tensor, "row option"],
        offered: Bool[Tensor, "row option"],
        votes: Votes,
    ) -> Float[Tensor, "row option"]:
        values, weights = votes.values, votes.weights.double()
        if self._similarities.open_ended:
            return self._compared(rows, options, offered, values, weights).float()
        # A value with no similarity of its own is the same as itself and different from all else,
        # so those votes need no table of pairs.
        plain = weights * (self._is_related(values) == 0)
        own = _weight_of(options, values, plain)
        same, different = (across(self._core.number(name, rows), own) for name in ("ms", "md"))
        errors = own * same**2 + (plain.sum(dim=1, keepdim=True) - own) * different**2
        if len(self._related):
            related = self._related.expand(rows.size, -1)
            errors = errors + self._compared(
                rows, options, offered, related, _weight_of(related, values, weights)
            )
        return errors.float()  # which rounds away the order of the sums, so that ties are ties

    def _compared(
        self, rows: Rows, options: Codes, offered: Tensor, values: Codes, weights: Float[Tensor, "row chunk"]
    ) -> Float[Tensor, "row option"]:
        needed = offered[:, :, None] & (values != NIL)[:, None, :]
        pairs = (side.expand_as(needed).flatten(1) for side in (options[:, :, None], values[:, None, :]))
        similarities = self._similarities(rows, next(pairs), next(pairs), needed.flatten(1))
        return equations.blending_errors(weights, similarities.view_as(needed))


def _weight_of(
    wanted: Int[Tensor, "row option"], values: Int[Tensor, "row chunk"], weights: Float[Tensor, "row chunk"]
) -> Float[Tensor, "row option"]:
    """Return the total weight of the votes for each wanted value."""
    keys, order = (values & TEST_BITS).sort(dim=1)
    totals = torch.nn.functional.pad(weights.gather(1, order).cumsum(dim=1), (1, 0))
    wanted = (wanted & TEST_BITS).contiguous()
    before, through = (totals.gather(1, torch.searchsorted(keys, wanted, right=end)) for end in (False, True))
    return through - before
