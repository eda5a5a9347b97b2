"""The activation of the candidates for a retrieval, before transient noise."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.buffers import Buffer
from neuroactr.engine.core import Core
from neuroactr.engine.memory.attributes import UNUSED_AGE, History, Standing
from neuroactr.engine.memory.candidates import Candidates
from neuroactr.engine.memory.references import exact_base_level
from neuroactr.engine.memory.similarity import PairTable, Similarities, unless_nan
from neuroactr.engine.memory.store import OUTSIDE, Memory
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, ORDERS, STORED, code_of, is_chunk, numbers
from neuroactr.equations.parameters import PerAgent, across

if TYPE_CHECKING:
    from neuroactr.engine.lisp.interpreter import Lisp

Activations = Float[Tensor, "row candidate"]


class Activation:
    """Sums the terms that the model's parameters switch on."""

    def __init__(
        self,
        core: Core,
        memory: Memory,
        buffers: Mapping[str, Buffer],
        similarities: Similarities,
        lisp: "Lisp",
    ) -> None:
        self._core, self._memory, self._similarities, self._lisp = core, memory, similarities, lisp
        weights = {
            "ga" if name == "goal" else f"{name}-activation": buffer for name, buffer in buffers.items()
        }
        spreading = core.has("mas")
        self._sources = {
            name: b for name, b in weights.items() if spreading and len(b.layout) and core.nonzero(name)
        }
        self._sji = PairTable(core, dict(core.model.sji.items())) if core.model.sji else None
        self._uses = memory.shared.uses if self._sources else None
        self._networks = similarities.networks
        self._permanent = core.draws("permanent noise")

    @property
    def standing(self) -> Standing:
        assert self._memory.standing  # memory keeps it for any model that makes a request
        return self._memory.standing

    def __call__(self, found: Candidates, request: Request) -> Activations:
        """Return each candidate's activation, and -inf for those that are not eligible."""
        core, rows = self._core, found.rows
        total = self._base_level(found)
        if core.has("bl-hook"):
            total = unless_nan(self._hook("bl-hook", found), total)
        if self._sources:
            total = total + self._spreading(found)
        if core.has("mp") and request.tests:
            total = total + self._partial_matching(found, request)
        if core.has("pas"):
            draws = self._permanent.lasting(rows, found.get(self.standing.identity))
            total = equations.add_noise(total, draws, core.number("pas", rows))
        if core.has("activation-offsets"):
            total = total + self._hook("activation-offsets", found).nan_to_num()
        if "activation_offsets" in self._networks:
            total = total + self._network_offsets(found)
        return total.where(found.eligible, -torch.inf)

    def _network_offsets(self, found: Candidates) -> Activations:
        memory, values = self._memory, self._networks.values
        slots = found.get(memory.slots)
        names = values(found.get(memory.name))
        return self._networks(
            "activation_offsets", names, lambda slot: values(memory.layout.slot(slots, slot))
        )

    def _hook(self, parameter: str, found: Candidates) -> Activations:
        return self._lisp.hook(parameter, found.rows, found.eligible, found.get(self._memory.name))

    def _base_level(self, found: Candidates) -> Activations:
        constant = across(self._core.number("blc", found.rows), found.eligible)
        if self._memory.history and self._core.has("bll"):
            return constant + self._learned(found, self._memory.history)
        levels = unless_nan(found.get(self.standing.base_level), constant)
        for (name,), values in self._core.own_values("base-level", found.rows):
            levels = values.where(found.get(self._memory.name) == self._core.symbols.encode(name), levels)
        return levels

    def _learned(self, found: Candidates, history: History) -> Activations:
        decay = self._core.number("bll", found.rows)
        if not self._core.has("ol"):
            return exact_base_level(found, history, decay)
        count, lifetime = found.get(history.count), history.ages(history.created, found.get, found.rows)
        if not history.references:
            return equations.optimized_base_level(count, lifetime, decay)
        ages = history.ages(history.references, found.get, found.rows)
        return equations.hybrid_base_level(ages, ages < UNUSED_AGE, count, lifetime, decay)

    def _spreading(self, found: Candidates) -> Activations:
        rows = found.rows
        held, shares = [], []
        for parameter, buffer in self._sources.items():
            held.append(buffer.slots[rows])
            spreads = is_chunk(held[-1]) & buffer.has(rows)[:, None]
            weight = across(self._core.number(parameter, rows), spreads)
            shares.append(weight * spreads / spreads.sum(dim=1, keepdim=True).clamp(min=1))
        sources = torch.cat(held, dim=1)
        names = found.get(self._memory.name)[:, :, None]
        links = _count(sources, found.get(self._memory.slots)) + (names == sources[:, None, :])
        maximum = self._core.number("mas", rows)
        strengths = equations.associative_strength(
            self._fan(rows, sources)[:, None, :], links.float(), maximum
        )
        if self._core.setting("nsji") is not True:
            strengths = strengths.clamp(min=0)
        if self._sji:
            origins = found.get(self._memory.origin)[:, :, None] if self._memory.origin else names
            strengths = unless_nan(self._sji(sources[:, None, :], origins), strengths)
        return equations.spreading_activation(torch.cat(shares, dim=1), strengths)

    def _fan(self, rows: Rows, sources: Int[Tensor, "row source"]) -> Float[Tensor, "row source"]:
        memory, part = self._memory, slice(self._memory.width(rows))
        learned = memory.name.own.columns(rows, part) <= code_of(STORED)
        learned &= memory.fingerprint.columns(rows, part) != OUTSIDE
        slots = memory.slots.own.columns(rows, part).where(learned[:, :, None], NIL)
        assert self._uses
        return 1 + self._uses(sources) + _count(sources, slots.flatten(1)[:, None, :])[:, 0]

    def _partial_matching(self, found: Candidates, request: Request) -> Activations | float:
        rows = found.rows
        same, different = (across(self._core.number(name, rows), found.eligible) for name in ("ms", "md"))
        terms = []
        for line in request.tests:
            if line.modifier not in ORDERS:
                needed = found.eligible if line.given is None else found.eligible & line.given[:, None]
                held = found.slot(self._memory, line.name)
                similarity = self._similarities(rows, line.codes[:, None], held, needed)
                term = similarity if line.modifier == "=" else (similarity == same) * different
                terms.append(term if line.given is None else term * line.given[:, None])
        if not terms:
            return 0.0
        return equations.partial_matching(
            torch.stack(terms, dim=2), overridden(self._core, rows, request, "mp")
        )


def overridden(core: Core, rows: Rows, request: Request, name: str) -> PerAgent:
    """Return the parameter `:mp` or `:rt`, unless the request has its own `:mp-value` or `:rt-value`."""
    line = request.line(f":{name}-value")
    return (
        unless_nan(numbers(line.codes).float(), core.number(name, rows)) if line else core.number(name, rows)
    )


def _count(
    sources: Int[Tensor, "row source"], slots: Int[Tensor, "row chunk slot"]
) -> Int[Tensor, "row chunk source"]:
    """Return how many slots of each chunk hold each source."""
    return torch.stack(
        [(slots == source[:, None, None]).sum(dim=2) for source in sources.unbind(dim=1)], dim=2
    )
