"""The compiled productions of all agents. The host composes each distinct case once."""

from collections.abc import Callable
from dataclasses import replace

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.firing import OperandTable
from neuroactr.engine.procedural.memo import Memo, hashed
from neuroactr.engine.procedural.rules import Rule, Rules
from neuroactr.engine.procedural.variables import PREVIOUS, SELECTED, Coded, Lanes, Pins
from neuroactr.engine.registers import ZERO_COLUMN, Operand
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import equal
from neuroactr.io.errors import ModelError
from neuroactr.language.composition import Binding, Parent, Template, compose, slot_variables
from neuroactr.language.composition_terms import signature
from neuroactr.language.composition_usage import compiles, compiles_first
from neuroactr.language.productions import Production
from neuroactr.language.values import Term, Variable

Numbers = Int[Tensor, " row"]
_UNTRIED, _SOUND, _UNSOUND = range(3)
_MOST_LINES = 1000


class Templates:
    """What each pair of parents composes into, numbered from 1, before the bindings are filled in."""

    def __init__(self, parts: Parts, rules: Rules, lanes: Lanes) -> None:
        core, registers = parts.core, parts.registers
        self._core, self._rules, self._lanes = core, rules, lanes
        self._parents: list[tuple[Parent, Parent]] = []
        self._slot_names = [OperandTable(core, registers, []) for _ in range(2)]  # as first, and as second
        self.may_lead, self.may_follow = core.tensor([], torch.bool), core.tensor([], torch.bool)
        self._memo = Memo(core)
        self.all: dict[int, tuple[Template, Rule, Rule]] = {}
        self.holes, self._checks = (OperandTable(core, registers, [[]]) for _ in range(2))
        self._verdict = core.field(_UNTRIED, 1, dtype=torch.int8)
        self._verdict_of, self._verdicts = core.tensor([0]), 1  # only templates with checks have a column
        self.update()

    def update(self) -> None:
        """Take in the rules that are new."""
        rules = self._rules.rules[len(self._parents) :]
        productions = [rule.production for rule in rules]
        self._parents += [(Parent(each, 0), Parent(each, 1)) for each in productions]
        for place, table in enumerate(self._slot_names):
            table.extend(
                [
                    [self._operand(rule, place, name) for name in slot_variables(rule.production)]
                    for rule in rules
                ]
            )
        self.may_lead, self.may_follow = (
            torch.cat([table, table.new_tensor(list(map(test, productions)))])
            for table, test in ((self.may_lead, compiles_first), (self.may_follow, compiles))
        )

    def _operand(self, rule: Rule, place: int, variable: Variable) -> Operand:
        if isinstance(variable, Coded):
            return variable.operand
        return self._lanes.column(SELECTED if place else PREVIOUS, rule.names.index(variable)), 0

    def __call__(self, rows: Rows, first: Numbers, second: Numbers) -> Numbers:
        """Return each agent's template, or 0 where its two productions do not compose."""
        names = [
            table.read(rows, each) for table, each in zip(self._slot_names, (first, second), strict=True)
        ]
        keys = hashed(hashed(first << 32 | second, names[0]), names[1])
        cases = torch.cat([first[:, None], second[:, None], *names], dim=1)
        known = len(self.all)
        numbers = self._memo(rows, keys, cases, self._compose)
        if len(self.all) > known:
            self._tabulate([self.all[number] for number in range(known + 1, len(self.all) + 1)])
        return numbers * self._sound(rows, numbers) if self._checks.width else numbers

    def _compose(self, case: list[int]) -> int:
        rules, width = [self._rules.rules[row] for row in case[:2]], self._slot_names[0].width
        names: dict[Term, str] = {}
        for place, (rule, codes) in enumerate(zip(rules, (case[2:], case[2 + width :]), strict=True)):
            for variable, code in zip(slot_variables(rule.production), codes, strict=False):
                if not isinstance(name := self._core.symbols.decode(code), str):
                    return 0
                names[Binding(variable.name, place)] = name
        template = compose(
            self._parents[case[0]][0],
            self._parents[case[1]][1],
            names,
            do_not_harvest=self._core.setting("do-not-harvest"),
            partial=self._core.has("ppm"),
        )
        if template is None:
            return 0
        _check_length(template.production)
        self.all[len(self.all) + 1] = (template, rules[0], rules[1])
        return len(self.all)

    def _tabulate(self, new: list[tuple[Template, Rule, Rule]]) -> None:
        def operand(term: Term, parents: list[Rule]) -> Operand:
            if isinstance(term, Binding):
                return self._operand(parents[term.parent], term.parent, Variable(term.name))
            if isinstance(term, Variable):
                return self._operand(parents[0], 0, term)
            return ZERO_COLUMN, self._core.symbols.encode(term)

        self.holes.extend([[operand(hole, parents) for hole in each.holes] for each, *parents in new])
        self._checks.extend(
            [[operand(term, parents) for pair in each.checks for term in pair] for each, *parents in new]
        )
        columns = []
        for template, *_ in new:
            columns.append(self._verdicts if template.checks else 0)
            self._verdicts += bool(template.checks)
        self._verdict_of = torch.cat([self._verdict_of, self._core.tensor(columns)])

    def _sound(self, rows: Rows, numbers: Numbers) -> Bool[Tensor, " row"]:
        """Tell where the second parent found what the first wrote. ACT-R lets the first time decide."""
        self._verdict.reserve(rows.state, self._verdicts)
        column, values = self._verdict_of.index_select(0, numbers), self._checks.read(rows, numbers)
        now = torch.where(equal(values[:, ::2], values[:, 1::2]).all(dim=1), _SOUND, _UNSOUND)
        verdict = self._verdict.at(rows, column)
        verdict = verdict.where(verdict != _UNTRIED, now.to(verdict.dtype))
        self._verdict.put(rows, column, verdict)
        return verdict == _SOUND


def _check_length(production: Production) -> None:
    """A production that is composed with itself can double in length at every firing."""
    parts = (*production.conditions, *production.actions)
    if sum(1 + len(getattr(part, "slots", ())) for part in parts) > _MOST_LINES:
        raise ModelError(
            f"production compilation has built a production of over {_MOST_LINES:,} lines, because a loop "
            "keeps compiling with itself. Set :nu below :iu, or put an !eval! in one production of the loop."
        )


class Catalogue:
    """Finds the row of each composite, and makes the rule of one that no agent has built before."""

    def __init__(
        self, parts: Parts, rules: Rules, lanes: Lanes, compile: Callable[[Production], Rule]
    ) -> None:
        self._rules, self._compile = rules, compile
        self.templates, self.pins = Templates(parts, rules, lanes), Pins(parts, lanes)
        self._memo = Memo(parts.core)
        self._rows: dict[tuple[str, bool, int], int] = {}
        self._kinds = {signature(each): 0 for each in rules.productions if compiles(each)}
        self._originals = len(self._kinds)
        self.waiting: list[tuple[Rule, int]] = []  # the new rules and their kinds, until the tables have them

    def __call__(self, rows: Rows, first: Numbers, second: Numbers) -> Numbers:
        """Return the row of each agent's composite, or 0 if there is none or the model came with it."""
        numbers = self.templates(rows, first, second)
        if not (composing := rows.where(numbers > 0)):
            return numbers
        chosen = composing.pick(numbers)
        values = self.pins.pinned(composing, self.templates.holes.read(composing, chosen))
        cases = torch.cat([chosen[:, None], values], dim=1)
        return composing.place(rows.full(0), self._memo(composing, hashed(chosen, values), cases, self._fill))

    def _fill(self, case: list[int]) -> int:
        template, first, second = self.templates.all[case[0]]
        production = template.filled([self.pins.term(code) for code in case[1 : 1 + len(template.holes)]])
        takes_dat, option = first.takes_dat or second.takes_dat, first.option or second.option
        key = (repr(production), takes_dat, option)  # the text tells 3 from 3.0
        if key not in self._rows:
            kind = self._kinds.setdefault(signature(production), len(self._kinds) - self._originals + 1)
            self._rows[key] = len(self._rules.rules) + len(self.waiting) if kind else 0
            if kind:
                rule = replace(self._compile(production), takes_dat=takes_dat, option=option)
                self.waiting.append((rule, kind))
        return self._rows[key]
