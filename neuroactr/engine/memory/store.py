"""Declarative memory: the shared chunks, and the rows that each agent adds to them.

An agent gets a row of its own for each chunk that it learns, and for each shared chunk whose
history it changes. That row then stands in for the shared one.
"""

from collections.abc import Mapping

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.buffers import Buffer
from neuroactr.engine.core import Core
from neuroactr.engine.layout import Chunks, Layout
from neuroactr.engine.memory.attributes import Attribute, Attributes, History, Standing
from neuroactr.engine.memory.shared import SharedChunks
from neuroactr.engine.plan import FEATURE_SLOT, RETRIEVING, Plan
from neuroactr.engine.reductions import among, first, some
from neuroactr.engine.registers import Registers
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import ByColumn, State
from neuroactr.engine.values import IN_BUFFER, NIL, STORED, TEST_BITS, Codes, code_of, index_of, within

# Fingerprints are odd. A row with one of these never merges: it is not in memory, or a twin has displaced it.
OUTSIDE, DUPLICATE = 0, 2
_NO_KEY = 1  # which no value equals


class Memory:
    """Takes in the chunks that leave buffers, and finds a chunk's slots from its name."""

    def __init__(
        self, core: Core, plan: Plan, registers: Registers, buffers: Mapping[str, Buffer], count_uses: bool
    ) -> None:
        self._core, self._plan, self.registers = core, plan, registers
        self.layout = Layout(core, plan.memory_slots)
        self.shared = SharedChunks(core, self.layout)
        self._pointed_at = [buffer for name, buffer in buffers.items() if name in plan.pointed_at]
        for name in plan.stored:
            buffers[name].on_leaving = self._add

        chunks, searched = self.shared.chunks, bool(plan.requests(*RETRIEVING))
        self._attributes = Attributes(core)
        self.slots = self._attributes.add(self.shared.slots, NIL)
        self.name = self._attributes.add(code_of(torch.arange(len(chunks), device=core.device)), NIL)
        # The slots that requests select by, once more: as tests see them, and laid out for searching.
        asked = (slot for request in plan.requests(*RETRIEVING) for slot in request.slots)
        selecting = {slot.name for slot in asked if slot.modifier == "=" and slot.value is not None}
        self.keys = {
            name: self._attributes.add(
                self.layout.slot(self.shared.slots, name) & TEST_BITS, _NO_KEY, ByColumn
            )
            for name in self.layout.slots
            if name in selecting
        }
        self.standing = Standing(self._attributes, chunks) if searched else None
        # The chunk of the model file that each is a copy of. A changed copy keeps its base level and Sji.
        levels = not core.has("bll") and any(chunk.base_level is not None for chunk in chunks)
        inheriting = plan.stored if searched and (levels or core.model.sji) else ()
        self.origin = self._attributes.add(self.name.shared, NIL) if inheriting else None
        for name, buffer in buffers.items():
            buffer.origin = core.field(NIL) if name in inheriting else None
        learning = searched and core.has("bll")
        self.history = History(core, self._attributes, chunks) if learning or count_uses else None
        self._known = self.shared.by_fingerprint if plan.stored and len(self.shared.in_memory) else None
        self.fingerprint = core.field(OUTSIDE, 1, kind=ByColumn)
        self.used = core.field(0)
        self._arrivals = core.field(0)
        self._loose = core.field(False)  # some row names a chunk that is still in a buffer

    def width(self, rows: Rows, least: int = 1) -> int:
        """Return a number of rows that covers the own chunks of these agents."""
        return rows.most(self.used[rows], self.fingerprint.width(rows.state), least)

    def slots_of(self, rows: Rows, names: Int[Tensor, " row"]) -> Chunks:
        """Return the chunks with these names, in memory's layout. Any other value has no slots."""
        chunks = self._look_up(rows, names, self.slots)
        for buffer in self._pointed_at:
            if held := rows.where(names == buffer.chunk_name):
                chunks = held.place(chunks, self.layout.convert(buffer.slots[held], buffer.layout))
        return chunks

    def origin_of(self, rows: Rows, names: Int[Tensor, " row"]) -> Codes | int:
        """Return the `origin` of the chunks with these names, or nil if it makes no difference."""
        if not self.origin:
            return NIL
        origins = self._look_up(rows, names, self.origin)
        for buffer in self._pointed_at:
            assert buffer.origin  # a buffer that is pointed at is stored
            origins = buffer.origin[rows].where(names == buffer.chunk_name, origins)
        return origins

    def _look_up(self, rows: Rows, names: Int[Tensor, " row"], attribute: Attribute) -> Tensor:
        def shared() -> Tensor:
            return attribute.shared.index_select(0, self.shared.row_of(names))

        if not self._plan.stored:
            return shared()
        row = index_of(names) - STORED
        if not (stored := rows.where((row >= 0) & (row < self.used[rows]))):
            return shared()
        own = attribute.own.at(stored, stored.pick(row).clamp(0, self.fingerprint.width(rows.state) - 1))
        return own if stored.are_all else stored.place(shared(), own)

    def arrivals(self, steps: int) -> int:
        """Return the most chunks that can reach an agent's memory in this many steps."""
        # In one step a buffer can lose a chunk to an arrival, to a clear, and to another arrival.
        return 3 * steps * len(self._plan.stored)

    def grow(self, state: State, more: int) -> None:
        """Make room for `more` chunks, and as many uses of any."""
        fields = (self.fingerprint, *(attribute.own for attribute in self._attributes.all))
        state.make_room(fields, self.used.of(state), more + 1)
        if self.history and self.history.pages:
            self.history.pages.reserve(state, more)

    def _add(self, rows: Rows, buffer: Buffer, to_memory: bool) -> None:
        if buffer.name in self._plan.retrievable:
            self._arrivals[rows] = self._arrivals[rows].add_(1)
        if to_memory or buffer.name in self._plan.pointed_at:
            self._keep(rows, buffer, to_memory)

    def _keep(self, rows: Rows, buffer: Buffer, to_memory: bool) -> None:
        chunks, used = buffer.slots[rows], self.used[rows]
        prints = buffer.layout.fingerprint(chunks) if to_memory else rows.full(OUTSIDE)
        if to_memory and (width := rows.most(used, self.fingerprint.width(rows.state), 0)):
            own, row = first(self.fingerprint.columns(rows, slice(width)) == prints.unsqueeze(1))
            row = row.where(own, used)
        else:
            own, row = rows.full(False), used
        shared = self._known(prints) if self._known else None
        merged = own if shared is None else own | (shared > 0)

        if fresh := rows.where(~merged):
            self._create(fresh, fresh.pick(row), fresh.pick(chunks), buffer, to_memory)
        if self.history and shared is not None and (copying := rows.where(merged & ~own)):
            self._attributes.copy(copying, copying.pick(shared), copying.pick(row))
        if adding := rows.where(~own if self.history else ~merged):
            self.fingerprint.put(adding, adding.pick(row), adding.pick(prints))
            self.used[adding] = adding.pick(row) + 1
        if self.history:
            self.history.add_reference(rows, row)
        if FEATURE_SLOT in buffer.layout.position:
            self._note_feature(rows, row, own, buffer.layout.slot(chunks, FEATURE_SLOT))
        if buffer.name in self._plan.pointed_at:
            names = self.name.own.at(rows, row)
            self._rename(
                rows, buffer, names if shared is None else code_of(shared).where(merged & ~own, names)
            )

    def _create(
        self, rows: Rows, row: Int[Tensor, " row"], chunks: Chunks, buffer: Buffer, to_memory: bool
    ) -> None:
        self.slots.own.put(rows, row, self.layout.convert(chunks, buffer.layout))
        for name, key in self.keys.items() if to_memory else ():
            key.own.put(rows, row, buffer.layout.slot(chunks, name) & TEST_BITS)
        self.name.own.put(rows, row, code_of(STORED + row))
        if self.standing:
            # Unlike the row number, this does not depend on which other chunks are kept.
            self.standing.identity.own.put(rows, row, self._arrivals[rows])
        if self.standing and self.origin and buffer.origin:
            origins, level = buffer.origin[rows], self.standing.base_level
            self.origin.own.put(rows, row, origins)
            level.own.put(rows, row, level.shared.take(self.shared.row_of(origins)))
        if self.history:
            self.history.create(rows, row)
        if self._pointed_at:
            self._loose[rows] = self._loose[rows] | some(_in_buffer(chunks))

    def _note_feature(self, rows: Rows, row: Int[Tensor, " row"], merged: Tensor, feature: Codes) -> None:
        """A location that merges passes on its tie to the display."""
        if tied := rows.where(merged & (feature != NIL)):
            self.slots.own.put(tied, tied.pick(row), tied.pick(feature), self.layout.position[FEATURE_SLOT])

    def _rename(self, rows: Rows, buffer: Buffer, names: Codes) -> None:
        self.registers.rename(rows, buffer.chunk_name, names)
        if loose := rows.where(self._loose[rows]):
            part = slice(self.width(loose))
            chunks, prints = self.slots.own.columns(loose, part), self.fingerprint.columns(loose, part)
            pointers = chunks == buffer.chunk_name
            chunks = torch.where(pointers, loose.pick(names)[:, None, None], chunks)
            # A chunk that has come to equal another does not merge with it, but takes all later merges.
            moved, refiled = pointers.any(dim=2) & (prints & 1 == 1), self.layout.fingerprint(chunks)
            displaced = among(prints, refiled.where(moved, DUPLICATE))
            self.slots.own.set_columns(loose, part, chunks)
            for name, key in self.keys.items():
                codes = self.layout.slot(chunks, name) & TEST_BITS
                key.own.set_columns(loose, part, codes.where(prints != OUTSIDE, _NO_KEY))
            self.fingerprint.set_columns(
                loose, part, refiled.where(moved, prints.masked_fill(displaced, DUPLICATE))
            )
            self._loose[loose] = _in_buffer(chunks).flatten(1).any(dim=1)


def _in_buffer(codes: Codes) -> Bool[Tensor, "..."]:
    return within(codes, IN_BUFFER, STORED)
