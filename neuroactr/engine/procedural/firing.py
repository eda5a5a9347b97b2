"""The actions of all productions, as tables."""

from collections.abc import Sequence

from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.procedural.actions import Step
from neuroactr.engine.registers import SINK_COLUMN, ZERO_COLUMN, Operand, Registers
from neuroactr.engine.rows import Rows

Productions = Int[Tensor, " row"]


class OperandTable:
    """A list of operands for each production."""

    def __init__(self, core: Core, registers: Registers, lists: Sequence[Sequence[Operand]]) -> None:
        self._registers = registers
        self.width = max(map(len, lists), default=0)
        padded = [[*operands, *[(ZERO_COLUMN, 0)] * (self.width - len(operands))] for operands in lists]
        self._columns, self._constants = (
            core.tensor(padded).view(len(lists), self.width, 2).permute(2, 0, 1).contiguous()
        )

    def read(self, rows: Rows, productions: Productions) -> Int[Tensor, "row operand"]:
        columns, constants = (
            self._columns.index_select(0, productions),
            self._constants.index_select(0, productions),
        )
        return self._registers.read(rows, columns, constants) if self.width else constants


class Writes:
    """The plain modifications of every production, done in one scatter."""

    def __init__(self, core: Core, registers: Registers, writes: Sequence[dict[int, Operand]]) -> None:
        self._registers = registers
        self._values = OperandTable(core, registers, [list(each.values()) for each in writes])
        self._targets = core.tensor(
            [[*each, *[SINK_COLUMN] * (self._values.width - len(each))] for each in writes]
        )

    def run(self, rows: Rows, productions: Productions) -> None:
        if self._values.width:
            self._registers.field.put(
                rows, self._targets.index_select(0, productions), self._values.read(rows, productions)
            )


class Agenda:
    """A list of steps for each production. All agents take their first step together, then their second."""

    def __init__(self, core: Core, registers: Registers, lists: Sequence[Sequence[Step]]) -> None:
        self._turns = []
        for turn in range(max(map(len, lists), default=0)):
            steps = [each[turn] if turn < len(each) else None for each in lists]
            forms = {step.form: step for step in steps if step}
            numbers = {form: number for number, form in enumerate(forms, 1)}
            table = core.tensor([numbers[step.form] if step else 0 for step in steps])
            operands = OperandTable(core, registers, [step.operands if step else () for step in steps])
            self._turns.append((table, operands, list(forms.values())))

    def run(self, rows: Rows, productions: Productions) -> None:
        for table, operands, steps in self._turns:
            for number, doing in rows.split(table.index_select(0, productions), len(steps) + 1):
                step = steps[number - 1]
                step.run(
                    doing,
                    operands.read(doing, doing.pick(productions)) if step.operands else doing.full(0, 0),
                )
