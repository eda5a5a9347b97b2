"""The actions of all productions, as tables."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.procedural.actions import Step
from neuroactr.engine.procedural.memo import appended
from neuroactr.engine.registers import SINK_COLUMN, ZERO_COLUMN, Operand, Registers
from neuroactr.engine.rows import Rows

Productions = Int[Tensor, " row"]


class Fired(NamedTuple):
    """Each agent's production and, if the host knows them, the distinct ones. Others then cost nothing."""

    productions: Productions
    distinct: Sequence[int] | None


class OperandTable:
    """A list of operands for each production."""

    def __init__(self, core: Core, registers: Registers, lists: Sequence[Sequence[Operand]]) -> None:
        self._registers = registers
        self._columns = self._constants = core.tensor([]).view(0, 0)
        self.width, self._variable = 0, False
        self._lengths: list[int] = []
        self._variables: list[bool] = []  # whether any of a list is read from a register
        self.extend(lists)

    def extend(self, lists: Sequence[Sequence[Operand]]) -> None:
        self._columns = appended(self._columns, [[pair[0] for pair in each] for each in lists], ZERO_COLUMN)
        self._constants = appended(self._constants, [[pair[1] for pair in each] for each in lists])
        self._lengths += map(len, lists)
        self._variables += (any(column != ZERO_COLUMN for column, _ in each) for each in lists)
        self.width, self._variable = self._columns.shape[1], any(self._variables)

    def width_for(self, distinct: Sequence[int] | None) -> int:
        return self.width if distinct is None else max(map(self._lengths.__getitem__, distinct))

    def read(
        self, rows: Rows, productions: Productions, distinct: Sequence[int] | None = None
    ) -> Int[Tensor, "row operand"]:
        """Return the operands of each agent's production, which is one of the `distinct` ones."""
        width = self.width_for(distinct)
        constants = _cut(self._constants, productions, width)
        if not (self._variable if distinct is None else any(map(self._variables.__getitem__, distinct))):
            return constants
        return self._registers.read(rows, _cut(self._columns, productions, width), constants)


def _cut(table: Tensor, productions: Productions, width: int) -> Int[Tensor, "row operand"]:
    return (table if width == table.shape[1] else table.narrow(1, 0, width)).index_select(0, productions)


class Writes:
    """The plain modifications of every production, done in one scatter."""

    def __init__(self, core: Core, registers: Registers) -> None:
        self._registers = registers
        self._values, self._targets = OperandTable(core, registers, []), core.tensor([]).view(0, 0)

    def extend(self, writes: Sequence[dict[int, Operand]]) -> None:
        self._values.extend([list(each.values()) for each in writes])
        self._targets = appended(self._targets, [list(each) for each in writes], SINK_COLUMN)

    def run(self, rows: Rows, fired: Fired) -> None:
        if width := self._values.width_for(fired.distinct):
            targets = _cut(self._targets, fired.productions, width)
            self._registers.field.put(rows, targets, self._values.read(rows, *fired))


class _Turn:
    """The step that each production takes at one point of its list, if any."""

    def __init__(self, core: Core, registers: Registers, idle: int) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._steps: list[Step] = []
        self._listed = [0] * idle  # the table, on the host
        self._table, self._operands = core.tensor([0] * idle), OperandTable(core, registers, [()] * idle)

    def extend(self, steps: Sequence[Step | None]) -> None:
        numbers = [self._number(step) if step else 0 for step in steps]
        self._listed += numbers
        self._table = torch.cat([self._table, self._table.new_tensor(numbers)])
        self._operands.extend([step.operands if step else () for step in steps])

    def _number(self, step: Step) -> int:
        number = self._numbers.setdefault(step.form, len(self._steps) + 1)
        if number > len(self._steps):
            self._steps.append(step)
        return number

    def run(self, rows: Rows, fired: Fired) -> None:
        for number, doing, distinct in self._groups(rows, fired):
            step = self._steps[number - 1]
            if step.operands:
                step.run(doing, self._operands.read(doing, doing.pick(fired.productions), distinct))
            else:
                step.run(doing, doing.full(0, 0))

    def _groups(self, rows: Rows, fired: Fired) -> Iterator[tuple[int, Rows, list[int] | None]]:
        """Yield the number of each step, with the agents that take it and their distinct productions."""
        if fired.distinct is None:
            numbers = self._table.index_select(0, fired.productions)
            yield from ((*group, None) for group in rows.split(numbers, len(self._steps) + 1))
            return
        taking: dict[int, list[int]] = {}
        for production in fired.distinct:
            taking.setdefault(self._listed[production], []).append(production)
        for number, distinct in sorted(taking.items()):
            if number and len(taking) == 1:
                yield number, rows.all(), distinct
            elif number and len(distinct) == 1:
                yield number, rows.where(fired.productions == distinct[0]), distinct
            elif number:
                yield number, rows.where(self._table.index_select(0, fired.productions) == number), distinct


class Agenda:
    """A list of steps for each production. All agents take their first step together, then their second."""

    def __init__(self, core: Core, registers: Registers) -> None:
        self._core, self._registers = core, registers
        self._turns: list[_Turn] = []
        self._count = 0

    def extend(self, lists: Sequence[Sequence[Step]]) -> None:
        while len(self._turns) < max(map(len, lists)):
            self._turns.append(_Turn(self._core, self._registers, self._count))
        for position, turn in enumerate(self._turns):
            turn.extend([each[position] if position < len(each) else None for each in lists])
        self._count += len(lists)

    def run(self, rows: Rows, fired: Fired) -> None:
        for turn in self._turns:
            turn.run(rows, fired)
