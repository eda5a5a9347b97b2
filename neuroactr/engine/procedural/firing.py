"""The actions of all productions, as tables."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.procedural.actions import Step
from neuroactr.engine.procedural.ragged import Ragged
from neuroactr.engine.registers import SINK_COLUMN, ZERO_COLUMN, Operand, Registers
from neuroactr.engine.rows import Rows

Productions = Int[Tensor, " row"]


class Fired(NamedTuple):
    """Each agent's production and, if the host knows them, the distinct ones. Others then cost nothing."""

    productions: Productions
    distinct: Collection[int] | None


class OperandTable:
    """A list of operands for each production."""

    def __init__(self, core: Core, registers: Registers, lists: Sequence[Sequence[Operand]]) -> None:
        self._registers, self._table = registers, Ragged(core, [], (0, ZERO_COLUMN))
        self._variable: set[int] = set()  # the productions that read any from a register
        self._count = 0
        self.extend(lists)

    def extend(self, lists: Sequence[Sequence[Operand]]) -> None:
        self._table.extend([[(constant, column) for column, constant in each] for each in lists])
        numbered = enumerate(lists, self._count)
        self._variable |= {row for row, each in numbered if any(column != ZERO_COLUMN for column, _ in each)}
        self._count += len(lists)

    @property
    def width(self) -> int:
        return self._table.longest

    def width_for(self, rows: Rows, productions: Productions, distinct: Collection[int] | None) -> int:
        """Return a number of operands that covers these productions."""
        return self._table.width(rows, productions, distinct)

    def read(
        self,
        rows: Rows,
        productions: Productions,
        distinct: Collection[int] | None = None,
        width: int | None = None,
    ) -> Int[Tensor, "row operand"]:
        """Return `width` operands, or all, of each agent's production, padded with 0. Do not change them."""
        width = self.width if width is None else width
        if not width:
            return rows.full(0, 0)
        if self._variable if distinct is None else not self._variable.isdisjoint(distinct):
            constants, columns = self._table(productions, width, distinct)
            return self._registers.read(rows, columns, constants)
        return self._table(productions, width, distinct, fields=1)[0]


class Writes:
    """The plain modifications of every production, done in one scatter."""

    def __init__(self, core: Core, registers: Registers) -> None:
        self._registers = registers
        self._values, self._targets = OperandTable(core, registers, []), Ragged(core, [], (SINK_COLUMN,))

    def extend(self, writes: Sequence[dict[int, Operand]]) -> None:
        self._values.extend([list(each.values()) for each in writes])
        self._targets.extend([[(column,) for column in each] for each in writes])

    def run(self, rows: Rows, fired: Fired) -> None:
        if width := self._values.width_for(rows, *fired):
            (targets,) = self._targets(fired.productions, width, fired.distinct)
            self._registers.field.put(rows, targets, self._values.read(rows, *fired, width))


class _Turn:
    """The step that each production takes at one point of its list, if any."""

    def __init__(self, core: Core, registers: Registers, idle: int) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._steps: list[Step] = []
        self._no_operands = core.tensor([[]])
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
        if fired.distinct is not None and not any(map(self._listed.__getitem__, fired.distinct)):
            return
        for number, doing, distinct in self._groups(rows, fired):
            step, operands = self._steps[number - 1], self._no_operands
            if step.operands:
                operands = self._operands.read(
                    doing, doing.pick(fired.productions), distinct, len(step.operands)
                )
            step.run(doing, operands)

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
