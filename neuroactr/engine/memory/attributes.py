"""What memory knows about each chunk, besides its slots."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO, milliseconds
from neuroactr.engine.core import Core
from neuroactr.engine.indexing import Scalar
from neuroactr.engine.memory.pages import PAGE, Pages
from neuroactr.engine.noise import identity
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field
from neuroactr.equations.parameters import across
from neuroactr.io.errors import ModelError
from neuroactr.language.commands.memory import MAX_LISTED_REFERENCES
from neuroactr.language.model import Chunk

# References that `set-base-levels` spaces evenly fall between milliseconds. A power of 2 loses no precision.
TICKS_PER_MS = 1024
UNUSED_AGE = -LONG_AGO / (2000 * TICKS_PER_MS)  # seconds; only the padding among references is older


@dataclass(frozen=True)
class Attribute:
    """One property of chunks: a table for the shared ones, and a field for each agent's own."""

    shared: Tensor
    own: Field


class Attributes:
    """Declares attributes, and keeps them together for copying and growing."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.all: list[Attribute] = []

    def add(self, shared: Any, blank: Scalar, kind: type[Field] = Field) -> Attribute:
        """Declare an attribute. A chunk made at run time starts with `blank`."""
        table = self._core.tensor(shared, torch.float32 if isinstance(blank, float) else torch.int64)
        self.all.append(Attribute(table, self._core.field(blank, 1, *table.shape[1:], kind=kind)))
        return self.all[-1]

    def copy(self, rows: Rows, shared_row: Int[Tensor, " row"], own_row: Int[Tensor, " row"]) -> None:
        """Give each agent its own copy of a shared chunk."""
        for attribute in self.all:
            values = attribute.shared.index_select(0, shared_row)
            attribute.own.put(
                rows, own_row, widened(values, attribute.own.of(rows.state), attribute.own.blank)
            )


def widened(values: Tensor, like: Tensor, blank: Scalar) -> Tensor:
    """Pad the last axis of shared `values` if the agents' own table, `like`, has outgrown it."""
    if like.dim() < 3 or like.shape[-1] == values.shape[-1]:
        return values
    return torch.cat(
        [values, values.new_full((*values.shape[:-1], like.shape[-1] - values.shape[-1]), blank)], -1
    )


class Standing:
    """What sets a chunk apart in a retrieval, when nothing is learned."""

    def __init__(self, attributes: Attributes, chunks: list[Chunk]) -> None:
        self.identity = attributes.add([identity(chunk.name) for chunk in chunks], 0)
        levels = [math.nan if chunk.base_level is None else chunk.base_level for chunk in chunks]
        self.base_level = attributes.add(levels, math.nan)
        # Without :er, ACT-R gives a tie to the alphabetically first chunk.
        order = {
            name: rank for rank, name in enumerate(sorted((c.name.upper() for c in chunks), reverse=True))
        }
        self.precedence = attributes.add([1 + order[chunk.name.upper()] for chunk in chunks], 0)


@dataclass(frozen=True)
class Given:
    """The references of the shared chunks. The `row` of a learned chunk is 0."""

    row: Attribute
    lengths: Int[Tensor, " chunk"]
    ticks: Int[Tensor, "chunk use"]


class History:
    """When each chunk was made and used. `created` is in milliseconds; references are ticks, newest first."""

    def __init__(self, core: Core, attributes: Attributes, chunks: list[Chunk]) -> None:
        self._core = core
        self.count = attributes.add([chunk.reference_count for chunk in chunks], 0.0)
        self.created = attributes.add([milliseconds(chunk.creation_time) for chunk in chunks], 0)
        form = core.setting("ol") if core.has("bll") else True
        self.references: Attribute | None = None
        # The model file's references, if they are too many to copy: then `references` has only later ones.
        self.given: Given | None = None
        self.depth = 1  # the most references that a shared chunk lists
        if form is not True:
            lists = [_references(chunk, form) for chunk in chunks]
            self.depth = form or max(*map(len, lists), 1)
            table = np.full((len(lists), self.depth), LONG_AGO)
            for padded, own in zip(table, lists, strict=True):
                padded[: len(own)] = own
            if not form and self.depth > PAGE:
                rows = attributes.add(list(range(len(lists))), 0)
                self.given = Given(rows, core.tensor([*map(len, lists)]), core.tensor(table))
                table = np.full((len(lists), 1), LONG_AGO)
            self.references = attributes.add(table, LONG_AGO)
        # The drift of each of those times, where gradients are on.
        timed = [times for times in (self.created, self.references) if times and core.clock.drifts]
        self._drifts = {times.own: attributes.add(torch.zeros_like(times.shared), 0.0) for times in timed}
        self.pages: Pages | None = None
        if self.references and not form:
            paged = (self.references, self._drifts.get(self.references.own))
            self.pages = Pages(core, [each.own for each in paged if each])

    def ages(
        self, times: Attribute, get: Callable[[Attribute], Tensor], rows: Rows
    ) -> Float[Tensor, "row chunk *use"]:
        """Return the seconds since the `created` or `references` of the chunks that `get` reads."""
        ages = self.since(get(times), rows, TICKS_PER_MS if times is self.references else 1)
        return ages - get(self._drifts[times.own]) if self._drifts else ages

    def since(
        self, then: Int[Tensor, "#row chunk *use"], rows: Rows, ticks: int = TICKS_PER_MS
    ) -> Float[Tensor, "row chunk *use"]:
        """Return the seconds since these times, of which a millisecond has `ticks`."""
        clock = self._core.clock
        ages = (across(clock.now[rows] * ticks, then) - then) / (1000 * ticks)
        return ages + across(clock.drift(rows), ages) if self._drifts else ages

    def create(self, rows: Rows, row: Int[Tensor, " row"]) -> None:
        """Note that one of each agent's own chunks is made now."""
        self.created.own.put(rows, row, self._core.clock.now[rows])
        if self._drifts:
            self._drifts[self.created.own].own.put(rows, row, self._core.clock.drift(rows))

    def add_reference(self, rows: Rows, row: Int[Tensor, " row"]) -> None:
        """Count a use, now, of one of each agent's own chunks."""
        count = self.count.own.at(rows, row) + 1
        self.count.own.put(rows, row, count)
        if self.pages:
            self.pages.turn(rows, row, count.ceil().long())
        if self.references:
            _push(self.references.own, rows, row, self._core.clock.now[rows] * TICKS_PER_MS)
            if drifts := self._core.clock.drifts:
                _push(self._drifts[self.references.own].own, rows, row, drifts[rows])


def _push(times: Field, rows: Rows, row: Int[Tensor, " row"], newest: Tensor) -> None:
    times.put(rows, row, torch.cat([newest[:, None], times.at(rows, row)[:, :-1]], dim=1))


def _references(chunk: Chunk, most: int | None) -> list[int]:
    if chunk.references is not None:
        return [milliseconds(time) * TICKS_PER_MS for time in chunk.references[:most]]
    count, created = chunk.reference_count, milliseconds(chunk.creation_time) * TICKS_PER_MS
    if min(count, most or count) > MAX_LISTED_REFERENCES:
        raise ModelError(
            f"the chunk {chunk.name} has {count:,.0f} references, and :ol nil can list "
            f"{MAX_LISTED_REFERENCES:,} at most. Use :ol."
        )
    return [round(created * j / count) for j in range(1, round(min(count, most or count)) + 1)]
