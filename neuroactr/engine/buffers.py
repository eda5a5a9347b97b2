"""A buffer: a status and a chunk's slots, held in the registers."""

from collections.abc import Callable

from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.layout import Chunks, Layout
from neuroactr.engine.registers import NIL_COLUMN, Registers
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field
from neuroactr.engine.values import IN_BUFFER, NIL, Codes, code_of
from neuroactr.language.buffers import BUFFERS

# The status has a bit for each answer to the query `buffer`.
FULL, EMPTY, FAILURE, REQUESTED, UNREQUESTED = (1 << bit for bit in range(5))
STATUS_BITS = {
    "empty": EMPTY,
    "full": FULL,
    "failure": FAILURE,
    "requested": REQUESTED,
    "unrequested": UNREQUESTED,
}


class Buffer:
    """One buffer of every agent. Its slots mean nothing unless the status says that it is full."""

    def __init__(self, name: str, layout: Layout, registers: Registers) -> None:
        self.name, self.layout, self._registers = name, layout, registers
        self.status = registers.allocate()
        self.slots = registers.allocate(len(layout))
        # The name of whichever chunk is in the buffer. It gets a lasting name when it leaves.
        self.chunk_name = code_of(IN_BUFFER + list(BUFFERS).index(name))
        # Memory sets this if it wants the chunks that leave. The flag is False for one that is overwritten.
        self.on_leaving: Callable[[Rows, Buffer, bool], None] | None = None
        self.origin: Field | None = None  # see `Memory.origin`

    def column(self, slot: str) -> int:
        """Return the register that holds `slot`."""
        return self.slots.start + self.layout.position[slot] if slot in self.layout.position else NIL_COLUMN

    def has(self, rows: Rows, bits: int = FULL) -> Bool[Tensor, " row"]:
        """Tell where all of these status bits are set."""
        held = self.status[rows].bitwise_and_(bits)
        return held == bits if bits & (bits - 1) else held.bool()

    def slot(self, rows: Rows, name: str) -> Int[Tensor, " row"]:
        """Return a slot's value, or nil where the buffer has no chunk."""
        return self._registers.field.columns(rows, self.column(name)).where(self.has(rows), NIL)

    def set(
        self,
        rows: Rows,
        chunks: Chunks,
        *,
        requested: bool | Bool[Tensor, " row"] = True,
        origin: Codes | int = NIL,
    ) -> None:
        """Put chunks in the buffer, after sending any that it holds to memory."""
        self._leave(rows, to_memory=True)
        self.slots[rows] = chunks
        self.status[rows] = FULL + _asked(requested)
        if self.origin:
            self.origin[rows] = origin

    def modify(self, rows: Rows, changes: Request) -> None:
        """Change some slots of the chunk in the buffer."""
        self.slots[rows] = changes.written_over(self.slots[rows], self.layout)

    def clear(self, rows: Rows) -> None:
        """Empty the buffer into memory."""
        self._leave(rows, to_memory=True)
        self.status[rows] = EMPTY

    def erase(self, rows: Rows) -> None:
        """Empty the buffer, bypassing memory."""
        self._leave(rows, to_memory=False)
        self.status[rows] = EMPTY

    def fail(self, rows: Rows, *, requested: bool | Bool[Tensor, " row"] = True) -> None:
        """Flag a failure. A buffer that holds a chunk keeps it."""
        self.status[rows] = self.status[rows].where(self.has(rows), FAILURE + _asked(requested))

    def _leave(self, rows: Rows, *, to_memory: bool) -> None:
        if self.on_leaving and (leaving := rows.where(self.has(rows))):
            self.on_leaving(leaving, self, to_memory)


def _asked(requested: bool | Tensor) -> int | Tensor:
    return UNREQUESTED + requested * (REQUESTED - UNREQUESTED)
