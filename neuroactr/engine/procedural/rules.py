"""A set of productions, compiled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.noise import identity
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import find
from neuroactr.engine.procedural.actions import ActionCompiler, Actions
from neuroactr.engine.procedural.conditions import Conditions, Question, compile_conditions
from neuroactr.engine.procedural.firing import Agenda, OperandTable, Writes
from neuroactr.engine.procedural.guards import Guard
from neuroactr.engine.procedural.matching import Matcher
from neuroactr.engine.registers import NIL_COLUMN, Columns, Operand
from neuroactr.language.implied import buffer_actions
from neuroactr.language.productions import Production
from neuroactr.language.values import Variable


@dataclass(frozen=True)
class Rule:
    """One production, compiled."""

    production: Production
    conditions: Conditions
    guard: Guard | None
    variables: list[Operand]  # what selection copies into the variable registers; the guard's come first
    actions: Actions


def compile_rule(
    production: Production,
    parts: Parts,
    answers: Mapping[Question, Columns],
    compiler: ActionCompiler,
    first: int,
) -> Rule:
    """Compile a production whose variables are to be held in the registers from `first` on."""
    conditions = compile_conditions(production, parts, answers)
    guard = Guard(conditions, parts) if conditions.guards else None
    names = list(dict.fromkeys([*(guard.binds if guard else ()), *find(production.actions, Variable)]))
    actions = compiler(production, {name: (first + position, 0) for position, name in enumerate(names)})
    return Rule(
        production,
        conditions,
        guard,
        [conditions.bindings.get(name, (NIL_COLUMN, 0)) for name in names],
        actions,
    )


class Rules:
    """The tables of a set of productions, each with a row for every production."""

    def __init__(self, parts: Parts, rules: Sequence[Rule]) -> None:
        core, registers = parts.core, parts.registers
        self.rules = tuple(rules)
        self.productions = productions = [rule.production for rule in rules]
        self.match = Matcher(parts, [rule.conditions for rule in rules], [rule.guard for rule in rules])
        self.variables = OperandTable(core, registers, [rule.variables for rule in rules])
        self.guard_binds = core.tensor([len(rule.guard.binds) if rule.guard else 0 for rule in rules])
        self.lisp = Agenda(core, registers, [rule.actions.lisp for rule in rules])
        self.writes = Writes(core, registers, [rule.actions.writes for rule in rules])
        self.early = Agenda(core, registers, [rule.actions.early for rule in rules])
        self.late = Agenda(core, registers, [rule.actions.late for rule in rules])

        self.identity = core.tensor([identity(production.name) for production in productions])
        self.names = core.tensor([core.symbols.encode(production.name) for production in productions])
        self.utility = core.tensor([math.nan if p.u is None else p.u for p in productions], torch.float32)
        self.learns = core.tensor([not production.fixed_utility for production in productions], torch.bool)
        times = [-1 if production.at is None else milliseconds(production.at) for production in productions]
        self.action_time = core.tensor(times) if max(times) >= 0 else None
        looks = [any(action.buffer == "visual" for action in buffer_actions(p, "+")) for p in productions]
        self.locks_display = core.tensor(looks, torch.bool)
