"""Production compilation (`:epl t`): each firing is composed with the agent's previous one."""

from collections.abc import Callable
from dataclasses import replace

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO
from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.catalogue import Catalogue
from neuroactr.engine.procedural.compiled_matching import CompiledMatcher
from neuroactr.engine.procedural.repertoire import Repertoire
from neuroactr.engine.procedural.rules import Rule, Rules
from neuroactr.engine.procedural.utility import Utilities
from neuroactr.engine.procedural.variables import PREVIOUS, SELECTED, Lanes
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.language.productions import Production


class Compilation:
    """Adds rows to `rules`, and keeps track of who knows which."""

    def __init__(
        self,
        parts: Parts,
        rules: Rules,
        lanes: Lanes,
        utilities: Utilities,
        compile: Callable[[Production], Rule],
    ) -> None:
        self._parts, self._core = parts, parts.core
        self._rules, self._lanes, self._utilities = rules, lanes, utilities
        self.repertoire = Repertoire(self._core)
        self.match = CompiledMatcher(parts, rules, self.repertoire)
        self._catalogue = Catalogue(parts, rules, lanes, compile)
        self._previous, self._fired = self._core.field(0), self._core.field(LONG_AGO)

    def reserve(self, state: State, steps: int) -> None:
        """Fit a state to the tables, which other states may have made longer."""
        self._lanes.reserve(state, max(self._rules.variables.width, self._catalogue.pins.width))
        self.repertoire.reserve(state, steps)

    def compose(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        """Compose productions that are about to fire with those before them."""
        recent = self._core.clock.now[rows] - self._fired[rows] <= self._core.duration("tt", rows)
        if not (pairing := rows.where(recent & self._catalogue.templates.may_follow[productions])):
            return
        first, second = self._previous[pairing], pairing.pick(productions)
        composite = self._catalogue(pairing, first, second)
        if self._catalogue.waiting:
            self._tabulate(rows.state)
        rank, known = self.repertoire.twin(pairing, composite)
        if again := pairing.where(rank > 0):
            self._utilities.rebuilt(again, again.pick(known), again.pick(first))
            self._note(again, "RECREATING-PRODUCTION", again.pick(known))
        if building := pairing.where((composite > 0) & (rank == 0)):
            built = building.pick(torch.stack([composite, first, second], dim=1))
            self.repertoire.add(building, built)
            self._utilities.built(building, built[:, 0])
            self._note(building, "NEW-PRODUCTION", built[:, 0])

    def remember(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        """Make these the previous productions, once their actions have bound all their variables."""
        self._previous[rows] = productions
        self._fired[rows] = self._core.clock.now[rows].where(
            self._catalogue.templates.may_lead[productions], LONG_AGO
        )
        if width := self._rules.variables.width:
            registers = self._parts.registers.field
            values = registers.columns(rows, self._lanes.columns(SELECTED, width))
            registers.set_columns(rows, self._lanes.columns(PREVIOUS, width), values)

    def _tabulate(self, state: State) -> None:
        rules, kinds = zip(*self._catalogue.waiting, strict=True)
        self._catalogue.waiting.clear()
        self._rules.extend(rules)
        self.match.extend(rules)
        self.repertoire.extend(kinds)
        self._catalogue.templates.update()
        self.reserve(state, 0)
        self._utilities.reserve(state, self._rules, 0)

    def _note(self, rows: Rows, event: str, productions: Int[Tensor, " row"]) -> None:
        if not (self._parts.trace and rows.on_host()):
            return
        # A traced engine has one agent, so the shared row can carry that agent's name for it.
        row, shown = int(productions), self._rules.productions
        if shown[row] is self._rules.rules[row].production:
            shown[row] = replace(shown[row], name=self.repertoire.named(rows.state)[0][-1])
        self._parts.trace.note(rows, "procedural", f"{event} {shown[row].name.upper()}")
