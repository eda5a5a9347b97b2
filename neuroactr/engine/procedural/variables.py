"""Where the values of a production's variables are held."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.parts import Parts
from neuroactr.engine.registers import ZERO_COLUMN, Operand
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.engine.values import IN_BUFFER, STORED, index_of, is_chunk, made_at_run_time, within
from neuroactr.language.composition_terms import Fixed
from neuroactr.language.values import Term

_Position = TypeVar("_Position", int, Tensor)

# The selected production's variables. Compilation adds those of the one before it, and the pins.
SELECTED, PREVIOUS, PINS = range(3)


class Lanes:
    """The last registers, dealt in turn to lists that must each be able to grow."""

    def __init__(self, parts: Parts) -> None:
        self._registers, self._first = parts.registers, parts.registers.width
        self._count = 3 if parts.core.has("epl") else 1

    def column(self, lane: int, position: _Position) -> _Position:
        return self._first + self._count * position + lane

    def columns(self, lane: int, width: int) -> slice:
        return slice(self.column(lane, 0), self.column(0, width), self._count)

    def reserve(self, state: State, width: int) -> None:
        self._registers.field.reserve(state, self.column(0, width))

    def allocate(self, width: int) -> None:
        self._registers.allocate(self._count * width)


@dataclass(frozen=True)
class Coded(Fixed):
    """A constant of a compiled production that only the engine can name."""

    operand: Operand


class Pins:
    """Constants that name a chunk that was still in a buffer when a production was built.

    Such a chunk gets another code when it leaves. So the production reads a register of the agent's
    own, which is renamed with all the others.
    """

    def __init__(self, parts: Parts, lanes: Lanes) -> None:
        self._parts, self._lanes, self._registers = parts, lanes, parts.registers.field
        self._count = parts.core.field(0)
        self.width = 0

    def pinned(self, rows: Rows, codes: Int[Tensor, "row hole"]) -> Int[Tensor, "row hole"]:
        """Replace the name of each such chunk by a small odd number, which is the code of no value."""
        if not self._parts.plan.pointed_at:
            return codes
        host = rows.on_host()
        picked = host.pick(codes).clone()
        made = is_chunk(picked) & (index_of(picked) >= IN_BUFFER)
        for hole in made.any(dim=0).nonzero().view(-1).tolist():
            naming = host.where(made[:, hole])
            picked[:, hole] = naming.place(picked[:, hole], self._pin(naming, naming.pick(picked[:, hole])))
        return host.place(codes, picked)

    def _pin(self, rows: Rows, names: Int[Tensor, " row"]) -> Int[Tensor, " row"]:
        count = self._count[rows]
        self.width = max(self.width, int(count.max()) + 1)
        self._lanes.reserve(rows.state, self.width)
        held = self._registers.columns(rows, self._lanes.columns(PINS, self.width))
        found, pin = (held == names[:, None]).max(dim=1)
        loose = within(names, IN_BUFFER, STORED)
        if adding := rows.where(loose & ~found):
            self._registers.put(adding, self._lanes.column(PINS, adding.pick(count)), adding.pick(names))
            self._count[adding] = adding.pick(count) + 1
        return torch.where(found | loose, 2 * pin.where(found, count) + 1, names)

    def term(self, code: int) -> Term:
        """Return the constant for one of the codes that `pinned` gives."""
        if code > 0 and code & 1:
            return Coded(f"(pin {code // 2})", (self._lanes.column(PINS, code // 2), 0))
        symbols = self._parts.core.symbols
        # A ratio would not survive decoding.
        if made_at_run_time(code) or symbols.encode(symbols.decode(code)) != code:
            return Coded(f"(code {code})", (ZERO_COLUMN, code))
        return symbols.decode(code)
