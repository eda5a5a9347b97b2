"""The actions of all productions, as tables."""

from collections.abc import Hashable, Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.procedural.actions import Step
from neuroactr.engine.procedural.memo import appended
from neuroactr.engine.registers import SINK_COLUMN, ZERO_COLUMN, Operand, Registers
from neuroactr.engine.rows import Rows

Productions = Int[Tensor, " row"]


class OperandTable:
    """A list of operands for each production."""

    def __init__(self, core: Core, registers: Registers, lists: Sequence[Sequence[Operand]]) -> None:
        self._registers = registers
        self._columns = self._constants = core.tensor([]).view(0, 0)
        self.width, self._variable = 0, False
        self.extend(lists)

    def extend(self, lists: Sequence[Sequence[Operand]]) -> None:
        self._columns = appended(self._columns, [[pair[0] for pair in each] for each in lists], ZERO_COLUMN)
        self._constants = appended(self._constants, [[pair[1] for pair in each] for each in lists])
        self.width = self._columns.shape[1]
        self._variable |= any(column != ZERO_COLUMN for each in lists for column, _ in each)

    def read(self, rows: Rows, productions: Productions) -> Int[Tensor, "row operand"]:
        constants = self._constants.index_select(0, productions)
        if not self._variable:
            return constants
        return self._registers.read(rows, self._columns.index_select(0, productions), constants)


class Writes:
    """The plain modifications of every production, done in one scatter."""

    def __init__(self, core: Core, registers: Registers) -> None:
        self._registers = registers
        self._values, self._targets = OperandTable(core, registers, []), core.tensor([]).view(0, 0)

    def extend(self, writes: Sequence[dict[int, Operand]]) -> None:
        self._values.extend([list(each.values()) for each in writes])
        self._targets = appended(self._targets, [list(each) for each in writes], SINK_COLUMN)

    def run(self, rows: Rows, productions: Productions) -> None:
        if self._values.width:
            self._registers.field.put(
                rows, self._targets.index_select(0, productions), self._values.read(rows, productions)
            )


class _Turn:
    """The step that each production takes at one point of its list, if any."""

    def __init__(self, core: Core, registers: Registers, idle: int) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._steps: list[Step] = []
        self._table, self._operands = core.tensor([0] * idle), OperandTable(core, registers, [()] * idle)

    def extend(self, steps: Sequence[Step | None]) -> None:
        numbers = self._table.new_tensor([self._number(step) if step else 0 for step in steps])
        self._table = torch.cat([self._table, numbers])
        self._operands.extend([step.operands if step else () for step in steps])

    def _number(self, step: Step) -> int:
        number = self._numbers.setdefault(step.form, len(self._steps) + 1)
        if number > len(self._steps):
            self._steps.append(step)
        return number

    def run(self, rows: Rows, productions: Productions) -> None:
        for number, doing in rows.split(self._table.index_select(0, productions), len(self._steps) + 1):
            step = self._steps[number - 1]
            step.run(
                doing,
                self._operands.read(doing, doing.pick(productions)) if step.operands else doing.full(0, 0),
            )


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

    def run(self, rows: Rows, productions: Productions) -> None:
        for turn in self._turns:
            turn.run(rows, productions)
