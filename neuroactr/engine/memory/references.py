"""Sums over every use of a chunk, as `:ol nil` asks.

A few chunks have most of the uses. So the uses are read in bands, each only for the chunks that reach it.
"""

from collections.abc import Callable

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.memory.attributes import UNUSED_AGE, Attribute, History
from neuroactr.engine.memory.candidates import Candidates
from neuroactr.engine.reductions import compact
from neuroactr.engine.rows import Rows
from neuroactr.equations.parameters import PerAgent

_SMALL = 1 << 15  # elements of a band, below which its calls cost more than they do
_GROWTH = 3  # of the bands


def exact_base_level(found: Candidates, history: History, decay: PerAgent) -> Float[Tensor, "row candidate"]:
    """Return the base level of each eligible candidate, from all its references."""
    rows, references, pages = found.rows, history.references, history.pages
    assert references and pages

    def strength(get: Callable[[Attribute], Tensor]) -> Float[Tensor, "row chunk"]:
        ages = history.ages(references, get, rows)
        return equations.strength(ages, ages < UNUSED_AGE, decay)

    sums = strength(lambda times: times.shared[found.shared])
    if found.own is None:
        return equations.log_strength(sums)
    uses = history.count.own.at(rows, found.own) * found.eligible[:, sums.shape[1] :]
    own, start = sums.new_zeros(uses.shape), 0
    listed = min(references.own.width(rows.state, 2), pages.size)
    most = rows.most(uses.amax(dim=1).ceil().long(), listed + (listed == pages.size))
    if most > listed:
        older, places, real = pages.find(rows, found.own, uses > listed)
        own = own.scatter_add(1, places, strength(lambda times: pages.of[times.own].at(rows, older)) * real)
        most = listed
    while start < most:
        places, real = compact(rows, uses > start)
        band = slice(start, start := min(max(_GROWTH * start, start + 2, _SMALL // places.numel()), most))
        own = own.scatter_add(1, places, strength(_reader(rows, found.own.gather(1, places), band)) * real)
    return equations.log_strength(torch.cat([sums, own], dim=1))


def _reader(rows: Rows, chunks: Int[Tensor, "row chunk"], band: slice) -> Callable[[Attribute], Tensor]:
    return lambda times: rows.read_at(times.own.of(rows.state)[:, :, band], chunks)
