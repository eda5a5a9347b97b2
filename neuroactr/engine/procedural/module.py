"""The procedural module: selects a production, and fires it when its time has come."""

from collections.abc import Mapping

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.modules.module import Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.actions import ActionCompiler
from neuroactr.engine.procedural.compilation import Compilation
from neuroactr.engine.procedural.conditions import Question, question
from neuroactr.engine.procedural.firing import Fired
from neuroactr.engine.procedural.matching import ConflictSet
from neuroactr.engine.procedural.rules import Rule, Rules, compile_rule
from neuroactr.engine.procedural.selection import UtilitySelection
from neuroactr.engine.procedural.utility import utilities_for
from neuroactr.engine.procedural.variables import SELECTED, Lanes
from neuroactr.engine.registers import Columns
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.values import NIL, Codes, numbers
from neuroactr.language.implied import hidden_queries, queries
from neuroactr.language.productions import Production, Query, Slot, Stop

# Stands in when a model has no productions, so that no table is empty.
_IMPOSSIBLE = Production(
    "(none)", (Query("goal", (Slot("buffer", "full"), Slot("buffer", "full", "-"))),), ()
)


class Procedural:
    """It must be the last part to allocate registers: the variables come last, so that they can grow."""

    def __init__(self, parts: Parts, modules: Mapping[str, Module], count_each: bool) -> None:
        core = self._core = parts.core
        self._parts, self._modules = parts, modules
        productions = core.model.productions or (_IMPOSSIBLE,)
        made = [query for production in productions for query in queries(production)]
        if core.has("epl"):  # a composite may lose the query that stood in for a hidden one
            made += [query for production in productions for query in hidden_queries(production)]
        asked = (question(q.buffer, slot)[0] for q in made for slot in q.slots if slot.name != "buffer")
        self._answers: dict[Question, Columns] = {
            each: parts.registers.allocate() for each in dict.fromkeys(asked)
        }
        self.utilities = utilities_for(parts)
        self.by_utility = UtilitySelection(parts, self.utilities)
        self._policy = parts.lab.policy
        self._compiler = ActionCompiler(parts, modules, self._pay_own_reward, self._stop)
        stops = any(Stop() in production.actions for production in productions)
        self._owed = core.field(NIL) if stops and any(p.reward is not None for p in productions) else None
        self._lanes = Lanes(parts)
        self.rules = Rules(parts, [self.compile(production) for production in productions])
        self._lanes.allocate(self.rules.variables.width)
        self.compilation = (
            Compilation(parts, self.rules, self._lanes, self.utilities, self.compile)
            if core.has("epl")
            else None
        )

        switches = parts.lab.switches
        self._switches = [
            (row, switches[name]) for name, row in self.rules.row_of.items() if name in switches
        ]
        self.firing = core.clock.timer()
        for module in modules.values():
            module.firing = self.firing
        self.selected = core.field(0)
        self.firings = core.lasting_field(0, *([len(productions)] if count_each else []))
        parts.lisp.reward = lambda rows, amounts: self.reward(rows, numbers(amounts).float())
        self._looks = bool(parts.plan.requests("visual"))

    def compile(self, production: Production) -> Rule:
        return compile_rule(production, self._parts, self._answers, self._compiler, self._lanes)

    def start(self, everyone: Rows) -> None:
        self.utilities.start(everyone, self.rules)

    def reward(self, rows: Rows, amounts: Float[Tensor, " row"]) -> None:
        """Pay a reward. NaN only forgets the selections so far."""
        self.utilities.reward(rows, self.rules, amounts)
        if self._policy:
            self._policy.reward(rows, amounts)

    def _pay_own_reward(self, rows: Rows, amounts: Codes) -> None:
        reward = numbers(amounts).float()
        for (name,), values in self._core.own_values("reward", rows):
            reward = values[:, 0].where(self.selected[rows] == self.rules.row_of[name], reward)
        self.reward(rows, reward)

    def _stop(self, rows: Rows, reward: Codes) -> None:
        """A `!stop!` comes before its production's reward, which is paid only if the agent goes on."""
        if self._owed:
            self._owed[rows] = reward
        self._parts.experiment.on_stop(rows)

    def conflict_set(self, everyone: Rows) -> ConflictSet:
        """Return the productions that match now."""
        return self._matching(everyone, self._leaves(everyone, everyone))

    def _leaves(self, everyone: Rows, rows: Rows) -> Int[Tensor, " agent"]:
        """Return the leaf of candidates for all agents. It is right for those of `rows`."""
        for asked, register in self._answers.items():
            if asked[1] == "state":  # which is quicker to answer for all than to pick some
                register[everyone] = self._answer(everyone, asked)
            else:
                register[rows] = self._answer(rows, asked).long()
        return self.rules.match.leaf(everyone)

    def _matching(self, rows: Rows, leaf: Int[Tensor, " row"]) -> ConflictSet:
        conflict = self.rules.match(rows, leaf)
        for production, switch in self._switches:
            conflict.matched &= (conflict.productions != production) | switch[rows][:, None]
        if self.compilation is None:
            return conflict
        self.reserve(rows.state, 0)
        return self.compilation.match(rows, conflict)

    def _answer(self, rows: Rows, asked: Question) -> Bool[Tensor, " row"]:
        buffer, slot, value = asked
        module = self._modules[buffer]
        if slot == "state":
            return module.busy(buffer, rows) if value == "busy" else module.error(buffer, rows)
        return module.query(buffer, rows, slot, value)

    def resolve(self, everyone: Rows, ready: Bool[Tensor, " agent"]) -> None:
        """Run conflict resolution for the agents that are `ready`."""
        if not (rows := everyone.where(ready)):
            return
        if self._owed and (paid := rows.where(self._owed[rows] != NIL)):
            self._pay_own_reward(paid, self._owed[paid])
            self._owed[paid] = NIL
        if self._parts.trace:
            self._parts.trace.note(rows, "procedural", "CONFLICT-RESOLUTION")
        leaf, hopeful = self._leaves(everyone, rows), rows
        sieving = not self._policy and (self.compilation is None or self.compilation.match.covered)
        if sieving and self.rules.match.empty >= 0:
            hopeful = everyone.where((leaf != self.rules.match.empty).logical_and_(ready))
        # A `+visual>` action keeps the display as it is until the conflict resolution after its firing.
        if self._looks:
            self._parts.display.locked[rows] = False
        if hopeful:
            self._select(hopeful.all(), hopeful.pick(leaf))
        if self._looks:
            self._parts.display.release(rows)

    def _select(self, rows: Rows, leaf: Int[Tensor, " row"]) -> None:
        conflict = self._matching(rows, leaf)
        position, found = (self._policy or self.by_utility)(rows, self.rules, conflict)
        if choosing := rows.where(found):
            productions = choosing.pick(conflict.at(position))
            self._schedule(choosing, productions, conflict, position)
            if self._looks:
                self._parts.display.locked[choosing] = self.rules.locks_display.index_select(0, productions)

    def _schedule(self, choosing: Rows, productions: Tensor, conflict: ConflictSet, position: Tensor) -> None:
        self._bind(choosing, productions, conflict, position)
        self.selected[choosing] = productions
        self.utilities.selected(choosing, productions)
        seconds = self._core.number("dat", choosing)
        delay = milliseconds(seconds)
        if self.rules.has_action_times:
            own = self.rules.action_time.index_select(0, productions)
            takes_dat = self.rules.takes_dat.index_select(0, productions)
            delay, seconds = own.maximum(takes_dat * delay), takes_dat * seconds
        self.firing.start(
            choosing, self._core.randomized_ms(choosing, delay) if self._core.has("vpft") else delay, seconds
        )

    def _bind(self, rows: Rows, productions: Tensor, conflict: ConflictSet, position: Tensor) -> None:
        """Keep the variables' values: the buffers may change before the production fires."""
        variables = self.rules.variables
        if not (width := variables.width):
            return
        distinct = rows.distinct(productions, len(self.rules.rules))
        # Composing reads them all, the padding too.
        if not (self.compilation or (width := variables.width_for(rows, productions, distinct))):
            return
        values = variables.read(rows, productions, distinct, width)
        if conflict.bound is not None:
            count = min(conflict.bound.shape[2], width)
            bound = rows.pick(conflict.bound.gather(1, position[:, None, None].expand(-1, 1, count))[:, 0])
            used = (
                torch.arange(count, device=values.device)
                < self.rules.guard_binds.index_select(0, productions)[:, None]
            )
            values = torch.cat([bound.where(used, values[:, :count]), values[:, count:]], dim=1)
        self._parts.registers.field.set_columns(rows, self._lanes.columns(SELECTED, width), values)

    def fire(self, rows: Rows) -> Fired:
        """Run the selected productions' actions up to the start of a retrieval, and return them."""
        productions, rules = self.selected[rows], self.rules
        if self.firings.shape:
            self.firings.put(rows, productions, self.firings.at(rows, productions) + 1)
        else:
            self.firings[rows] = self.firings[rows] + 1
        if self._parts.trace:
            self._parts.trace.fired(rows, productions, rules.productions)
        if self.compilation:
            self.compilation.compose(rows, productions)
            self.reserve(rows.state, 0)
        fired = Fired(productions, rows.distinct(productions, len(rules.rules)))
        rules.lisp.run(rows, fired)
        if self.compilation:
            self.compilation.remember(rows, productions)
        if self._parts.trace:
            self._parts.trace.cleared(rows, productions, rules.productions)
        rules.writes.run(rows, fired)
        rules.early.run(rows, fired)
        return fired

    def finish_firing(self, rows: Rows, fired: Fired) -> None:
        """Run the remaining actions."""
        self.rules.late.run(rows, fired)

    def reserve(self, state: State, steps: int) -> None:
        """Make room for the productions compiled so far, and for this many steps."""
        self.utilities.reserve(state, self.rules, steps)
        if self.compilation:
            self.compilation.reserve(state, steps)
            if self.firings.shape:
                self.firings.reserve(state, len(self.rules.rules))

    def named(self, state: State) -> tuple[list[str], Int[Tensor, "agent name"]]:
        """Return the names of the agents' productions, and each agent's row for each, or -1."""
        if self.compilation:
            return self.compilation.repertoire.named(state)
        names = [production.name for production in self._core.model.productions]
        return names, torch.arange(len(names), device=self._core.device).expand(state.count, -1)
