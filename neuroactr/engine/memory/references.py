"""Sums over every use of a chunk, as `:ol nil` asks.

A few chunks have most of the uses. So the uses are read in bands, each only for the chunks that reach it.
"""

from collections.abc import Callable, Iterator

import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.memory.attributes import UNUSED_AGE, Attribute, Given, History
from neuroactr.engine.memory.candidates import Candidates
from neuroactr.engine.memory.pages import PAGE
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
        return _strength(history.ages(references, get, rows), decay)

    sums = strength(lambda times: times.shared[found.shared])
    if found.own is not None:
        uses = history.count.own.at(rows, found.own) * found.eligible[:, sums.shape[1] :]
        own, listed = sums.new_zeros(uses.shape), min(references.own.width(rows.state, 2), PAGE)
        most = rows.most(uses.amax(dim=1).ceil().long(), listed + (listed == PAGE))
        if most > listed:
            older, places, real = pages.find(rows, found.own, uses > listed)
            paged = strength(lambda times: pages.of[times.own].at(rows, older))
            own = own.scatter_add(1, places, paged * real)
        for band, places, real in _bands(rows, uses, min(most, listed)):
            own = own.scatter_add(
                1, places, strength(_reader(rows, found.own.gather(1, places), band)) * real
            )
        sums = torch.cat([sums, own], dim=1)
    return equations.log_strength(
        _with_given(sums, found, history, history.given, decay) if history.given else sums
    )


def _with_given(
    sums: Float[Tensor, "row candidate"], found: Candidates, history: History, given: Given, decay: PerAgent
) -> Float[Tensor, "row candidate"]:
    rows, chunks = found.rows, found.get(given.row)
    uses = given.lengths.take(chunks) * (found.eligible & (chunks > 0))
    for band, places, real in _bands(rows, uses, rows.most(uses.amax(dim=1), history.depth)):
        ages = history.since(given.ticks[:, band][chunks.gather(1, places)], rows)
        sums = sums.scatter_add(1, places, _strength(ages, decay) * real)
    return sums


def _strength(ages: Float[Tensor, "row chunk use"], decay: PerAgent) -> Float[Tensor, "row chunk"]:
    return equations.strength(ages, ages < UNUSED_AGE, decay)


def _bands(
    rows: Rows, uses: Shaped[Tensor, "row chunk"], most: int
) -> Iterator[tuple[slice, Int[Tensor, "row few"], Bool[Tensor, "row few"]]]:
    """Yield each band of the `most` uses, the chunks that reach it, and which of those are not padding."""
    start = 0
    while start < most:
        places, real = compact(rows, uses > start)
        band = slice(start, start := min(max(_GROWTH * start, start + 2, _SMALL // places.numel()), most))
        yield band, places, real


def _reader(rows: Rows, chunks: Int[Tensor, "row chunk"], band: slice) -> Callable[[Attribute], Tensor]:
    return lambda times: times.own.at(rows, chunks, band)
