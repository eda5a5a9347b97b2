"""Tables whose rows differ in length, read only as wide as the agents at hand need."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.rows import MANY, Rows


class Ragged:
    """A list of records for each of some keys, held as one padded table for each field of a record."""

    def __init__(self, core: Core, lists: Sequence[Sequence[Sequence]], blank: Sequence) -> None:
        lengths = np.array([len(each) for each in lists])
        self.limit = max(int(lengths.max()), 1)
        tables = np.tile(np.array(blank, dtype=np.int64), (len(lists), self.limit, *[1] * np.ndim(blank)))
        if lengths.any():
            tables[np.arange(self.limit) < lengths[:, None]] = [record for each in lists for record in each]
        self.lengths, self._varies = core.tensor(lengths), lengths.clip(min=1).min() < self.limit
        self._cuts = {self.limit: core.tensor(tables).movedim(2, 0).contiguous().unbind()}

    def width(self, rows: Rows, keys: Int[Tensor, " row"]) -> int:
        """Return a number of records that covers these keys."""
        if not self._varies or rows.size < MANY:
            return self.limit
        width = rows.most(self.lengths.index_select(0, keys), self.limit)
        step = 1 << max(width.bit_length() - 3, 0)  # which bounds the number of cuts that are kept
        return min(-(-width // step) * step, self.limit)

    def __call__(self, keys: Int[Tensor, " row"], width: int) -> list[Int[Tensor, "row record ..."]]:
        """Return each field of the first `width` records of these keys."""
        if width not in self._cuts:
            self._cuts[width] = tuple(table[:, :width].contiguous() for table in self._cuts[self.limit])
        return [table.index_select(0, keys) for table in self._cuts[width]]
