"""Tables whose rows differ in length, read only as wide as the agents at hand need."""

from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.indexing import MANY
from neuroactr.engine.rows import Rows


class Ragged:
    """A list of records for each of some keys, held as one padded table for each field of a record."""

    def __init__(self, core: Core, lists: Sequence[Sequence[Sequence[int]]], blank: Sequence[int]) -> None:
        self._core, self._blank = core, np.array(blank, dtype=np.int64)
        self._lengths: list[int] = []
        self._records = np.zeros((0, 1, len(blank)), dtype=np.int64)
        self.extend(lists)

    def extend(self, lists: Sequence[Sequence[Sequence[int]]]) -> None:
        """Add the lists of further keys."""
        (count, width, _), lengths = self._records.shape, np.array([len(each) for each in lists], dtype=int)
        self._lengths += lengths.tolist()
        self.longest = max(self._lengths, default=0)
        records = np.tile(self._blank, (len(self._lengths), max(self.longest, 1), 1))
        records[:count, :width] = self._records
        if lengths.any():
            records[count:][np.arange(self.longest) < lengths[:, None]] = [r for each in lists for r in each]
        self._records, self._varies = records, min(self._lengths, default=0) < self.longest > 1
        self._length_table = self._core.tensor(self._lengths) if self._varies else None
        self._cuts: dict[tuple[int, bool], Sequence[Tensor]] = {}

    def width(self, rows: Rows, keys: Int[Tensor, " row"], distinct: Collection[int] | None = None) -> int:
        """Return a number of records that covers these keys, of which the `distinct` ones may be known."""
        if distinct:
            width = max(map(self._lengths.__getitem__, distinct))
        elif self._length_table is not None and rows.size >= MANY:
            width = rows.most(self._length_table.index_select(0, keys), self.longest)
        else:
            return self.longest
        if width < 8:
            return width
        step = 1 << width.bit_length() - 3  # which bounds the number of cuts that are kept
        return min(-(-width // step) * step, self.longest)

    def __call__(
        self,
        keys: Int[Tensor, " row"],
        width: int,
        distinct: Collection[int] | None = None,
        fields: int | None = None,
    ) -> list[Int[Tensor, "row record"]]:
        """Return each field, or the first so many, of `width` records of these keys. Do not change them.

        For many agents they lie by column, so that whatever follows works along the agents.
        """
        count = keys.shape[0]
        by_column = count >= MANY and width < 8
        if (tables := self._cuts.get((width, by_column))) is None:
            cut = self._records[:, : max(width, 1)].transpose((2, 1, 0) if by_column else (2, 0, 1))
            tables = self._cuts[width, by_column] = self._core.tensor(cut.copy()).unbind()
        if not by_column:
            return [table.index_select(0, keys) for table in tables[:fields]]
        if distinct and len(distinct) == 1:
            return [table.select(1, *distinct).expand(count, -1) for table in tables[:fields]]
        keys = keys.expand(tables[0].shape[0], -1)
        return [table.gather(1, keys).T for table in tables[:fields]]
