"""How alike two slot values are."""

import math
from typing import TYPE_CHECKING

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.lookup import Lookup
from neuroactr.engine.networks import Networks
from neuroactr.engine.noise import derive, mix
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import TEST_BITS, Codes, equal
from neuroactr.equations.parameters import across
from neuroactr.language.values import Value

if TYPE_CHECKING:
    from neuroactr.engine.lisp.interpreter import Lisp


class PairTable:
    """Numbers for ordered pairs of values, and NaN for any other pair."""

    def __init__(self, core: Core, entries: dict[tuple[Value, Value], float]) -> None:
        codes = core.tensor([[core.symbols.encode(value) for value in pair] for pair in entries])
        keys = _pair_keys(*codes.view(-1, 2).unbind(dim=1)).tolist()
        self._lookup = Lookup(core, dict(zip(keys, entries.values(), strict=True)), math.nan, torch.float32)

    def __call__(self, first: Codes, second: Codes) -> Float[Tensor, "..."]:
        return self._lookup(_pair_keys(first, second))


def _pair_keys(first: Codes, second: Codes) -> Int[Tensor, "..."]:
    return derive(mix(first & TEST_BITS), mix(second & TEST_BITS))


def unless_nan(preferred: Tensor, otherwise: Tensor | float) -> Tensor:
    """Return `preferred` wherever it is a number."""
    return torch.where(preferred.isnan(), otherwise, preferred)


class Similarities:
    """The answer of `:sim-hook`, else of a network, else of `set-similarities`, else `:ms` or `:md`."""

    def __init__(self, core: Core, lisp: "Lisp", networks: Networks) -> None:
        self._core, self._lisp, self.networks = core, lisp, networks
        self.open_ended = core.has("sim-hook") or "similarity" in networks  # any pair may be similar
        pairs = dict(core.model.similarities)
        self._set = (
            PairTable(core, pairs | {(b, a): value for (a, b), value in pairs.items()}) if pairs else None
        )

    def __call__(
        self,
        rows: Rows,
        wanted: Int[Tensor, "row #chunk"],
        held: Int[Tensor, "row chunk"],
        needed: Bool[Tensor, "row chunk"],
    ) -> Float[Tensor, "row chunk"]:
        """Return the similarity of each pair. A hook is asked only about those that are `needed`."""
        same, different = (across(self._core.number(name, rows), held) for name in ("ms", "md"))
        similarity = torch.where(equal(held, wanted), same, different)
        if self._set:
            similarity = unless_nan(self._set(wanted, held), similarity)
        for pair, values in self._core.own_values("similarity", rows):
            one, other = map(self._core.symbols.encode, pair)
            similarity = values.where(
                (wanted == one) & (held == other) | (wanted == other) & (held == one), similarity
            )
        if "similarity" in self.networks:
            both = map(self.networks.values, (wanted.expand_as(held), held))
            similarity = unless_nan(self.networks("similarity", *both), similarity)
        if self._core.has("sim-hook"):
            similarity = unless_nan(self._lisp.hook("sim-hook", rows, needed, wanted, held), similarity)
        return similarity
