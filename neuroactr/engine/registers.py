"""One row of slot values per agent: the buffers, the bindings, and whatever a module holds on to.

Productions address it by column number, so matching and firing are look-ups in tables. Since every
value that may name a chunk is here, a chunk that changes its name is renamed in one pass.
"""

from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.state import ByColumn, Field, Schema
from neuroactr.engine.values import NIL, Codes

# A column that is always 0, one that is always nil, and one that takes the writes of padding.
ZERO_COLUMN, NIL_COLUMN, SINK_COLUMN = range(3)

# A column and a constant. Its value is their XOR, so constants and variables are read alike.
Operand = tuple[int, int]


class Columns:
    """Neighbouring columns of the registers, or a single one."""

    def __init__(self, field: Field, part: int | slice) -> None:
        self._field, self._part = field, part
        self.start: int = part.start if isinstance(part, slice) else part

    def __getitem__(self, rows: Rows) -> Codes:
        return self._field.columns(rows, self._part)

    def __setitem__(self, rows: Rows, values: Codes | int) -> None:
        self._field.set_columns(rows, self._part, values)


class Registers:
    """The registers of every agent."""

    def __init__(self, schema: Schema) -> None:
        self.field = schema.field(NIL, SINK_COLUMN + 1, kind=ByColumn)

    @property
    def width(self) -> int:
        return self.field.shape[0]

    def allocate(self, width: int | None = None) -> Columns:
        """Add `width` columns, or one that reads as a vector."""
        start = self.width
        self.field.shape = (start + (1 if width is None else width),)
        return Columns(self.field, start if width is None else slice(start, start + width))

    def read(self, rows: Rows, columns: Int[Tensor, "row operand"], constants: Codes) -> Codes:
        """Return the values of each agent's operands."""
        return self.field.at(rows, columns).bitwise_xor_(constants)

    def rename(self, rows: Rows, old: int, new: Int[Tensor, " row"]) -> None:
        """Replace the chunk name `old` wherever it is held."""
        rows.replace(self.field.of(rows.state), old, new)

    def start(self, everyone: Rows) -> None:
        self.field.set_columns(everyone, ZERO_COLUMN, 0)
