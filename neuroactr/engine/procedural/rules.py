"""A set of productions, compiled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Shaped
from torch import Tensor

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.noise import identity
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import variables_used
from neuroactr.engine.procedural.actions import ActionCompiler, Actions
from neuroactr.engine.procedural.conditions import Conditions, Question, compile_conditions
from neuroactr.engine.procedural.firing import Agenda, OperandTable, Writes
from neuroactr.engine.procedural.guards import Guard
from neuroactr.engine.procedural.matching import Matcher
from neuroactr.engine.procedural.variables import SELECTED, Lanes
from neuroactr.engine.registers import NIL_COLUMN, Columns
from neuroactr.language.composition_terms import variables_in
from neuroactr.language.implied import buffer_actions
from neuroactr.language.productions import Production
from neuroactr.language.values import Variable


@dataclass(frozen=True)
class Rule:
    """One production, compiled."""

    production: Production
    conditions: Conditions
    guard: Guard | None
    names: list[Variable]  # the variables that selection copies into registers; the guard's come first
    actions: Actions
    takes_dat: bool  # whether its action time is at least `:dat`
    option: int  # the option of the task's decision that it leads to, from 1, or 0


def compile_rule(
    production: Production,
    parts: Parts,
    answers: Mapping[Question, Columns],
    compiler: ActionCompiler,
    lanes: Lanes,
) -> Rule:
    """Compile a production whose variables are to be held in `lanes`."""
    tested, used = variables_in(production.conditions), variables_used(production)
    conditions = compile_conditions(production, [*tested, *used], parts, answers)
    guard = Guard(conditions, parts) if conditions.guards else None
    if parts.core.has("epl"):
        used += [*tested, Variable("retrieval")]  # any of these may become a composite's constant
    names = list(dict.fromkeys([*(guard.binds if guard else ()), *used]))
    actions = compiler(production, {name: (lanes.column(SELECTED, k), 0) for k, name in enumerate(names)})
    options = (number for number, leading in enumerate(parts.lab.decision, 1) if production.name in leading)
    return Rule(production, conditions, guard, names, actions, production.at is None, next(options, 0))


class Rules:
    """The tables of a set of productions, each with a row for every production.

    `match` and `identity` cover the model's own productions. The rest also take compiled ones.
    """

    def __init__(self, parts: Parts, rules: Sequence[Rule]) -> None:
        core, registers = parts.core, parts.registers
        self._core, self.originals = core, len(rules)
        self.rules: list[Rule] = []
        self.productions: list[Production] = []
        self.match = Matcher(parts, [rule.conditions for rule in rules], [rule.guard for rule in rules])
        self.row_of = {rule.production.name: row for row, rule in enumerate(rules)}
        self.identity = core.tensor([identity(rule.production.name) for rule in rules])
        self.variables, self.writes = OperandTable(core, registers, []), Writes(core, registers)
        self.lisp, self.early, self.late = (Agenda(core, registers) for _ in range(3))
        self.guard_binds = self.names = self.action_time = self.option = core.tensor([])
        self.learns = self.takes_dat = self.locks_display = core.tensor([], torch.bool)
        self.utility, self.lack_utilities = core.tensor([], torch.float32), False
        self.has_action_times = any(rule.production.at is not None for rule in rules)
        self.with_options = sum(1 << row for row, rule in enumerate(rules) if rule.option)  # a bit for each
        self.extend(rules)

    def extend(self, rules: Sequence[Rule]) -> None:
        """Add a row for each rule."""
        productions = [rule.production for rule in rules]
        self.rules += rules
        self.productions += productions
        self.variables.extend(
            [[rule.conditions.bindings.get(name, (NIL_COLUMN, 0)) for name in rule.names] for rule in rules]
        )
        self.lisp.extend([rule.actions.lisp for rule in rules])
        self.writes.extend([rule.actions.writes for rule in rules])
        self.early.extend([rule.actions.early for rule in rules])
        self.late.extend([rule.actions.late for rule in rules])

        self.guard_binds = _longer(self.guard_binds, [len(r.guard.binds) if r.guard else 0 for r in rules])
        self.names = _longer(self.names, [self._core.symbols.encode(p.name) for p in productions])
        self.utility = _longer(self.utility, [math.nan if p.u is None else p.u for p in productions])
        self.lack_utilities |= any(production.u is None for production in productions)
        self.learns = _longer(self.learns, [not production.fixed_utility for production in productions])
        self.action_time = _longer(self.action_time, [milliseconds(p.at or 0.0) for p in productions])
        self.takes_dat = _longer(self.takes_dat, [rule.takes_dat for rule in rules])
        self.option = _longer(self.option, [rule.option for rule in rules])
        looks = [any(action.buffer == "visual" for action in buffer_actions(p, "+")) for p in productions]
        self.locks_display = _longer(self.locks_display, looks)


def _longer(column: Shaped[Tensor, " old"], values: Sequence[object]) -> Shaped[Tensor, " all"]:
    return torch.cat([column, column.new_tensor(values)])
