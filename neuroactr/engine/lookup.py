"""Tables whose keys are spread over all 64-bit integers."""

from collections.abc import Mapping

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.values import TEST_BITS, Codes
from neuroactr.language.values import Value


class Lookup:
    """A dictionary from integers to numbers that answers a whole tensor of keys at once."""

    def __init__(
        self, core: Core, entries: Mapping[int, float], default: float, dtype: torch.dtype = torch.int64
    ) -> None:
        keys = sorted(entries)
        self._default = default
        # The last entry catches the keys that are larger than all others.
        self._keys = core.tensor([*keys, torch.iinfo(torch.int64).max])
        self._values = core.tensor([*(entries[key] for key in keys), default], dtype)

    def __call__(self, keys: Int[Tensor, "..."]) -> Tensor:
        flat = keys.reshape(-1)
        position = torch.searchsorted(self._keys, flat.contiguous())
        found = self._keys.index_select(0, position) == flat
        return self._values.index_select(0, position).where(found, self._default).view(keys.shape)


class ValueLookup(Lookup):
    """A `Lookup` from slot values, compared as a slot test compares them, to integers."""

    def __init__(self, core: Core, entries: Mapping[Value, int], default: int = -1) -> None:
        codes = {core.symbols.encode(value) & TEST_BITS: entry for value, entry in entries.items()}
        super().__init__(core, codes, default)

    def __call__(self, keys: Codes) -> Int[Tensor, "..."]:
        return super().__call__(keys & TEST_BITS)
