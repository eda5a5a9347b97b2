"""The older uses of much-used chunks, under `:ol nil`.

Every chunk's list of uses is as wide as the longest. So a list that reaches the size of a page moves
to one, and starts again. Memory then grows with the chunks plus the uses, not with their product.
"""

from collections.abc import Sequence

from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.reductions import compact
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, State

PAGE = 32  # uses


class Pages:
    """`of` has the pages of each of the `lists`, which are the times of use and then any drifts."""

    def __init__(self, core: Core, lists: Sequence[Field]) -> None:
        self._times = lists[0]
        self.of = {each: core.field(each.blank, 1, PAGE) for each in lists}
        self._owner, self._used = core.field(-1, 1), core.field(0)
        self._most = core.field(self._times.shape[1])  # uses that any one chunk has

    def reserve(self, state: State, more: int) -> None:
        """Make room for `more` uses of any chunk."""
        if not self._can_fill(state):
            longest = int(self._most.of(state).max()) + more
            for each in self.of:  # by powers of 2, so that doubling does not pass a page
                each.reserve(state, min(1 << (longest - 1).bit_length(), PAGE), axis=2)
        if self._can_fill(state):
            state.make_room([self._owner, *self.of.values()], self._used.of(state), more)

    def _can_fill(self, state: State) -> bool:
        return self._times.width(state, 2) >= PAGE

    def turn(self, rows: Rows, row: Int[Tensor, " row"], uses: Int[Tensor, " row"]) -> None:
        """Before the last of so many `uses` is listed for an own chunk, move its list if that is full."""
        if not self._can_fill(rows.state):
            self._most[rows] = self._most[rows].maximum(uses)
            return
        last = self._times.at(rows, row, PAGE - 1)
        if full := rows.where(last != self._times.blank):
            row, page = full.pick(row), self._used[full]
            for each, pages in self.of.items():
                pages.put(full, page, each.at(full, row)[:, :PAGE])
                each.put(full, row, each.blank)
            self._owner.put(full, page, row)
            self._used[full] = page + 1

    def find(
        self, rows: Rows, chunks: Int[Tensor, "row chunk"], wanted: Bool[Tensor, "row chunk"]
    ) -> tuple[Int[Tensor, "row page"], Int[Tensor, "row page"], Bool[Tensor, "row page"]]:
        """Return the `wanted` chunks' pages, the place of each one's chunk, and which are not padding."""
        width = self._times.width(rows.state)
        places = rows.full(1, *wanted.shape[1:]).cumsum(dim=1)
        # Column 0 is for unused pages, and the last takes the chunks that are not wanted.
        by_row = rows.full(0, width + 2).scatter_(1, chunks.where(wanted, width) + 1, places)
        filled = slice(rows.most(self._used[rows], self._owner.width(rows.state)))
        owners = by_row.gather(1, self._owner.columns(rows, filled) + 1)
        pages, real = compact(rows, owners > 0)
        return pages, (owners.gather(1, pages) - 1).clamp_(min=0), real
