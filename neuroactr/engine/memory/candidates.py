"""The chunks in memory that answer a request."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.indexing import looked_up
from neuroactr.engine.memory.attributes import Attribute, widened
from neuroactr.engine.memory.shared import Pool
from neuroactr.engine.memory.store import OUTSIDE, Memory
from neuroactr.engine.plan import needs_value
from neuroactr.engine.reductions import compact
from neuroactr.engine.requests import Line, Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, ORDERS, TEST_BITS
from neuroactr.language.productions import Slot

_WIDE = 16  # chunks


@dataclass(frozen=True)
class Candidates:
    """For each agent, some shared chunks followed by some of its own. Only the `eligible` ones count."""

    rows: Rows
    shared: Int[Tensor, "#row shared"]
    own: Int[Tensor, "row own"] | None  # None if no agent has any
    eligible: Bool[Tensor, "row shared+own"]

    def get(self, attribute: Attribute, column: int | None = None) -> Tensor:
        """Return an attribute of each candidate, or one `column` of it."""
        table = attribute.shared if column is None else attribute.shared.select(1, column)
        shared = table.index_select(0, self.shared.view(-1)).view(*self.shared.shape, *table.shape[1:])
        if self.own is None:
            return (
                shared
                if shared.shape[0] == self.rows.size
                else shared.expand(self.rows.size, *shared.shape[1:])
            )
        own = attribute.own.at(self.rows, self.own, column)
        shared = widened(shared, own, attribute.own.blank)
        return torch.cat([shared.expand(self.rows.size, *shared.shape[1:]), own], dim=1)

    def slot(self, memory: Memory, name: str) -> Int[Tensor, "row candidate"]:
        """Return one slot of each candidate."""
        column = memory.layout.position.get(name)
        return (
            self.rows.full(NIL, self.eligible.shape[1]) if column is None else self.get(memory.slots, column)
        )

    def only(self, holds: Bool[Tensor, "row candidate"]) -> "Candidates":
        return replace(self, eligible=self.eligible & holds)


def find_candidates(
    memory: Memory, rows: Rows, request: Request, partial: bool
) -> Iterator[tuple[Candidates, Request]]:
    """Yield the candidates for a part of `rows` at a time, with that part's request.

    Under `partial` matching only the hard constraints apply.
    """
    always = [line for line in request.tests if line.given is None]
    filled = frozenset(
        line.name for line in always if needs_value(Slot(line.name, line.value, line.modifier))
    )
    keys = [] if partial else [line.name for line in always if line.modifier == "=" and line.name in filled]
    pool, key = memory.shared.pool(filled, keys)
    depth = memory.history.depth if memory.history else 1
    for part in rows.pieces(depth * pool.widest + memory.fingerprint.width(rows.state)):
        picked = request.pick(part)
        lines = [_hard(line) for line in picked.tests] if partial else picked.tests
        keyed = next(
            (line for line in lines if (line.name, line.modifier) == (key, "=") and line.given is None), None
        )
        yield _search(memory, part, lines, pool, keyed), picked


def _hard(line: Line) -> Line:
    """Return what is left of a test under partial matching: whether the slot must be filled or empty."""
    if line.modifier in ORDERS or line.value is None:
        return line
    given = line.given if line.modifier == "=" else torch.zeros_like(line.codes, dtype=torch.bool)
    return Line(line.name, "-", None, torch.full_like(line.codes, NIL), given)


def _search(memory: Memory, rows: Rows, lines: list[Line], pool: Pool, keyed: Line | None) -> Candidates:
    start, shared, in_range = _range(rows, pool, keyed.codes if keyed else None)
    for line in lines:
        if line is not keyed:  # which the index has answered
            column = memory.layout.position.get(line.name)
            held = rows.full(NIL, 1) if column is None else memory.shared.slots.select(1, column).take(shared)
            in_range = in_range & line.admits(held)
    least = 0 if pool.widest else 1  # so that there is always a candidate, if only padding
    if not (width := memory.width(rows, least)):
        shared, in_range = _without_padding(rows, shared, in_range)
        return Candidates(rows, shared, None, in_range)
    own_rows, own = _own(memory, rows, lines, width)
    if memory.history and pool.widest:
        # An agent's own copy of a shared chunk has the true history, so the shared one drops out.
        position = looked_up(pool.position, memory.shared.row_of(memory.name.own.at(rows, own_rows)))
        spare = in_range.shape[1]
        position = (position - start).where(own & (position >= 0), spare).clamp_(0, spare)
        in_range = torch.nn.functional.pad(in_range, (0, 1)).scatter_(1, position, False)[:, :-1]
    shared, in_range = _without_padding(rows, shared, in_range)
    return Candidates(rows, shared, own_rows, torch.cat([in_range, own], dim=1))


def _without_padding(
    rows: Rows, shared: Int[Tensor, "#row shared"], eligible: Bool[Tensor, "row shared"]
) -> tuple[Int[Tensor, "#row fewer"], Bool[Tensor, "row fewer"]]:
    """Drop the places in which no agent has an eligible chunk, if that pays."""
    kept = rows.occupied(eligible)
    return (shared, eligible) if kept is None else (shared[:, kept], eligible[:, kept])


def _own(
    memory: Memory, rows: Rows, lines: list[Line], width: int
) -> tuple[Int[Tensor, "row own"], Bool[Tensor, "row own"]]:
    """Return some of each agent's first `width` own rows, and which of them pass. All that do are there."""
    slots, position = memory.slots.own, memory.layout.position
    # A value to equal leaves few chunks, so any other test is made of just those.
    keyed = [line for line in lines if _is_key(line) and line.name in memory.keys]
    if keyed:
        found = (
            memory.keys[line.name].own.columns(rows, slice(width)) == (line.codes & TEST_BITS).unsqueeze(1)
            for line in keyed
        )
        passed = functools.reduce(torch.logical_and, found)
    else:
        passed = memory.fingerprint.columns(rows, slice(width)) != OUTSIDE
    own, passed = compact(rows, passed)
    for line in lines:
        if not any(line is done for done in keyed):
            held = slots.at(rows, own, position[line.name]) if line.name in position else rows.full(NIL, 1)
            passed = passed & line.admits(held)
    return own, passed


def _is_key(line: Line) -> bool:
    return line.modifier == "=" and line.value is not None and line.given is None


def _range(
    rows: Rows, pool: Pool, key: Int[Tensor, " row"] | None
) -> tuple[Int[Tensor, "#row 1"] | int, Int[Tensor, "#row shared"], Bool[Tensor, "row shared"]]:
    """Return where each agent's part of the pool starts, its chunks, and which of them are not padding."""
    if key is None or pool.keys is None or pool.runs is None or not pool.widest:
        return 0, pool.chunks[None], rows.full(True, pool.chunks.shape[0])
    key = key & TEST_BITS
    if pool.widest > _WIDE and not rows.where(key != key[:1]):
        key = key[:1]  # all ask for the same chunks, which are then looked up once
    start = torch.searchsorted(pool.keys, key)
    count = pool.runs.index_select(0, start).mul_(pool.keys.index_select(0, start) == key)
    if pool.widest == 1:
        chunks = pool.chunks.index_select(0, start.clamp(max=pool.chunks.shape[0] - 1))
        return start.unsqueeze(1), chunks.unsqueeze(1), count.bool().unsqueeze(1)
    steps = torch.arange(rows.most(count, pool.widest), device=key.device)
    chunks = pool.chunks.take((start.unsqueeze(1) + steps).clamp(max=pool.chunks.shape[0] - 1))
    return start.unsqueeze(1), chunks, (steps < count.unsqueeze(1)).expand(rows.size, -1)
