"""What a production hands to a module: the slots of an action, with each agent's values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.layout import Chunks, Layout
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, Symbols, passes
from neuroactr.language.productions import Modifier
from neuroactr.language.values import Term, Variable

_Handler = TypeVar("_Handler")

# Stands for a value that differs between the agents, or the productions, that make a request.
VARYING = Variable("")


@dataclass(frozen=True)
class Line:
    """One slot of a request.

    `value` is the constant that all agents gave, or `VARYING`. An indirect request or a variable slot
    name becomes a line for each slot that it could mean, `given` only for the agents that mean it.
    """

    name: str
    modifier: Modifier
    value: Term
    codes: Int[Tensor, " row"]
    given: Bool[Tensor, " row"] | None = None

    def admits(self, held: Int[Tensor, "#row chunk"]) -> Bool[Tensor, "row chunk"]:
        """Tell which chunks pass this line, from their values of its slot."""
        return self.or_not_given(passes(held, self.modifier, self.codes.unsqueeze(1)))

    def or_not_given(self, holds: Bool[Tensor, "#row chunk"]) -> Bool[Tensor, "row chunk"]:
        """Return `holds`, and true for the agents whose request lacks this line."""
        return holds if self.given is None else holds | ~self.given[:, None]

    def pick(self, rows: Rows) -> "Line":
        given = None if self.given is None else rows.pick(self.given)
        return Line(self.name, self.modifier, self.value, rows.pick(self.codes), given)


@dataclass(frozen=True)
class Request:
    """The lines of one form of action, in written order."""

    lines: tuple[Line, ...]

    @property
    def tests(self) -> list[Line]:
        """The lines that are not request parameters."""
        return [line for line in self.lines if not line.name.startswith(":")]

    def line(self, name: str) -> Line | None:
        """Return the first line for a slot or a request parameter."""
        return next((line for line in self.lines if line.name == name), None)

    def value(self, rows: Rows, name: str) -> Int[Tensor, " row"]:
        """Return the value given for a slot, or nil."""
        value = None
        for line in self.lines:
            if line.name == name and line.modifier == "=":
                value = (
                    line.codes
                    if line.given is None
                    else line.codes.where(line.given, NIL if value is None else value)
                )
        return rows.full(NIL) if value is None else value

    def pick(self, rows: Rows) -> "Request":
        """Return the request of rows within those that made it."""
        return Request(tuple(line.pick(rows) for line in self.lines))

    def written_over(self, chunks: Chunks, layout: Layout) -> Chunks:
        """Set the request's slots in `chunks`, in place."""
        for line in self.tests:
            if line.name in layout.position:
                held = chunks[:, layout.position[line.name]]
                held.copy_(line.codes if line.given is None else line.codes.where(line.given, held))
        return chunks

    def chunk(self, rows: Rows, layout: Layout) -> Chunks:
        """Return the chunk that the request describes."""
        return self.written_over(rows.full(NIL, len(layout)), layout)

    def commands(
        self, rows: Rows, symbols: Symbols, handlers: Mapping[str, _Handler]
    ) -> Iterator[tuple[str, _Handler, Rows, "Request"]]:
        """Yield each command that agents gave, with its handler, those agents and their request."""
        named = self.line("cmd")
        varying = named is not None and named.value == VARYING
        for command, handler in handlers.items():
            if named and named.value == command:
                yield command, handler, rows, self
            elif varying and (asking := rows.where(self.value(rows, "cmd") == symbols.encode(command))):
                yield command, handler, asking, self.pick(asking)
            # `isa clear` is the slot `clear t`, not a `cmd`.
            if (
                command == "clear"
                and self.line("clear")
                and (asking := rows.where(self.value(rows, "clear") != NIL))
            ):
                yield command, handler, asking, self.pick(asking)
