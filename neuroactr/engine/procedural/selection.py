"""Conflict resolution: which of the matching productions is to fire."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.indexing import looked_up
from neuroactr.engine.networks import Slots
from neuroactr.engine.noise import Entrants
from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.matching import ConflictSet
from neuroactr.engine.procedural.rules import Rules
from neuroactr.engine.procedural.utility import Utilities
from neuroactr.engine.reductions import count, first
from neuroactr.engine.rows import Rows
from neuroactr.equations.parameters import PerAgent, across

_INTEGRAL = 256  # the elements that integrating over one production's noise keeps at once


class UtilitySelection:
    """ACT-R's rule: the highest noisy utility wins, if it reaches `:ut`."""

    def __init__(self, parts: Parts, utilities: Utilities) -> None:
        self._parts, self._core, self._utilities = parts, parts.core, utilities
        self._contest = self._core.contest("production")
        self._noisy = self._core.has("esc") and self._core.nonzero("egs")

    def __call__(
        self, rows: Rows, rules: Rules, conflict: ConflictSet
    ) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the position of each agent's choice among its candidates, and whether it made one."""
        matched, alone = conflict.matched, conflict.matched.shape[1] == 1
        found, position = (matched[:, 0], rows.full(0)) if alone else first(matched)
        if self._core.has("ut"):
            contested: Rows | None = rows.where(found)
        else:
            contested = None if alone else rows.where(count(matched) > 1)
        if contested:
            productions, utilities = self._utilities_of(contested, rules, conflict)
            scale = self._core.number("egs", contested) if self._noisy else None
            own = conflict.identities
            identities = looked_up(rules.identity, productions) if own is None else contested.pick(own)
            options = rules.option.take(productions) if rules.with_options else None
            entrants = Entrants(utilities, identities, scale, self._threshold(contested), options=options)
            winner, _, passed = self._contest.choose(contested, entrants)
            if details := self._parts.details:
                chances = details.chances(utilities, scale, entrants.threshold)
                details.productions(
                    contested, rules.names.take(productions), utilities, chances, winner.where(passed, -1)
                )
            position, found = contested.place(position, winner), contested.place(found, passed)
        if rules.with_options & conflict.possible:
            with torch.set_grad_enabled(torch.is_grad_enabled() and not self._parts.lab.script):
                self._report_decision(rows, rules, conflict, position, found)
        return position, found

    def _threshold(self, rows: Rows) -> PerAgent | None:
        return self._core.number("ut", rows) if self._core.has("ut") else None

    def _utilities_of(
        self, rows: Rows, rules: Rules, conflict: ConflictSet
    ) -> tuple[Int[Tensor, "row candidate"], Float[Tensor, "row candidate"]]:
        """Return the candidates of rows within those of `conflict`, and the utilities of those that match."""
        productions, matched = rows.pick(conflict.productions), rows.pick(conflict.matched)
        utilities = self._utilities.of(rows, rules, productions)
        if conflict.mismatch is not None:
            utilities = utilities + across(self._core.number("ppm", rows), utilities) * rows.pick(
                conflict.mismatch
            )
        if self._core.has("utility-offsets"):
            offsets = self._parts.lisp.hook("utility-offsets", rows, matched, rules.names.take(productions))
            utilities = utilities + offsets.nan_to_num()
        if "utility_offsets" in (networks := self._parts.networks):
            # Compiled productions all get the number after the model's own.
            numbers = productions.clamp(max=rules.originals).contiguous()
            utilities = utilities + networks("utility_offsets", numbers, Slots(self._parts, rows))
        return productions, utilities.where(matched, -torch.inf)

    def _report_decision(
        self, rows: Rows, rules: Rules, conflict: ConflictSet, position: Tensor, found: Tensor
    ) -> None:
        """Tell the task how likely each of its options was, wherever one has just been chosen."""
        chosen = conflict.at(position)
        if deciding := rows.where(found & rules.option.index_select(0, chosen).bool()):
            productions, utilities = self._utilities_of(deciding, rules, conflict)
            parts = deciding.pieces(_INTEGRAL * utilities.shape[1])
            shares = torch.cat([self._shares(part, part.pick(utilities)) for part in parts])
            sums = deciding.full(0.0, len(self._parts.lab.decision) + 1, dtype=shares.dtype)
            sums = sums.scatter_add(1, rules.option.take(productions), shares)[:, 1:]
            self._parts.experiment.on_decision(
                deciding, sums / sums.sum(dim=1, keepdim=True).clamp(min=1e-30)
            )

    def _shares(
        self, rows: Rows, utilities: Float[Tensor, "row candidate"]
    ) -> Float[Tensor, "row candidate"]:
        scale = self._core.number("egs", rows) if self._noisy else 0.0
        return equations.choice_probabilities(utilities, scale, self._threshold(rows), self._core.noise)
