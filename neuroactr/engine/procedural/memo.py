"""Tables that grow while agents run."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.noise import derive, mix
from neuroactr.engine.rows import Rows


def appended(
    table: Int[Tensor, "old entry"], lists: Sequence[Sequence[int]], blank: int = 0
) -> Int[Tensor, "all wider"]:
    """Return the table with a row for each of `lists`. All rows are padded to the longest."""
    width = max([table.shape[1], *map(len, lists)])
    rows = table.new_tensor([[*each, *[blank] * (width - len(each))] for each in lists])
    table = torch.nn.functional.pad(table, (0, width - table.shape[1]), value=blank)
    return torch.cat([table, rows.view(len(lists), width)])


def hashed(numbers: Int[Tensor, "*#batch"], codes: Int[Tensor, "*batch code"]) -> Int[Tensor, "*batch"]:
    """Return a 64-bit hash of a number and some codes. Trailing zeros do not change it."""
    salts = derive(1, torch.arange(codes.shape[-1], device=codes.device)) | 1
    return derive(0, numbers) + mix(codes * salts).sum(dim=-1)


class Memo:
    """Remembers what the host answered for each key, so that it is asked once."""

    def __init__(self, core: Core) -> None:
        # The last entry catches the keys that are larger than all others.
        self._keys, self._answers = core.tensor([torch.iinfo(torch.int64).max]), core.tensor([0])

    def __call__(
        self,
        rows: Rows,
        keys: Int[Tensor, " row"],
        cases: Int[Tensor, "row detail"],
        answer: Callable[[list[int]], int],
    ) -> Int[Tensor, " row"]:
        """Return the answer for each key. `answer` is given one of the `cases` for each key that is new."""
        position = torch.searchsorted(self._keys, keys)
        new = rows.where(self._keys.index_select(0, position) != keys)
        if asking := new.on_host():
            asked, detailed = (asking.pick(new.pick(each)) for each in (keys, cases))
            firsts = torch.as_tensor(
                np.sort(np.unique(asked.cpu(), return_index=True)[1]), device=keys.device
            )
            answers = keys.new_tensor([answer(case) for case in detailed[firsts].tolist()])
            self._keys, order = torch.cat([self._keys, asked[firsts]]).sort()
            self._answers = torch.cat([self._answers, answers]).index_select(0, order)
            position = torch.searchsorted(self._keys, keys)
        return self._answers.index_select(0, position)
