"""An S-expression that knows where it was written, and its checked accessors."""

from collections.abc import Iterator, Sequence

from neuroactr.io.errors import ModelError, Place, located
from neuroactr.language.printing import spell
from neuroactr.language.values import String, Term, Value, Variable

MAX_DEPTH = 128


class Node:
    """An atom or a list. The empty list is the atom nil, as in Lisp."""

    __slots__ = ("column", "depth", "end", "file", "line", "value")
    depth: int

    def __init__(self, value: "Value | tuple[Node, ...]", file: str, line: int, column: int) -> None:
        self.value = None if value == () else value
        self.file, self.line, self.column = file, line, column
        self.end = (line, column)  # of the closing parenthesis
        self.depth = 1 + max([item.depth for item in value], default=0) if isinstance(value, tuple) else 0
        if self.depth > MAX_DEPTH:
            raise self.fault(f"lists are nested more than {MAX_DEPTH} deep.")

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            return f"({self.head or ''} ...)"
        text = spell(self.value).replace("\n", " ")
        return text if len(text) <= 60 else text[:57] + "..."

    @property
    def place(self) -> Place:
        return Place(self.file, self.line, self.column)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, tuple)

    @property
    def is_keyword(self) -> bool:
        return isinstance(self.value, str) and self.value.startswith(":")

    @property
    def is_variable(self) -> bool:
        return isinstance(self.value, str) and self.value.startswith("=") and len(self.value) > 1

    @property
    def head(self) -> str | None:
        """The symbol that a list starts with."""
        first = self.value[0].value if isinstance(self.value, tuple) else None
        return first if isinstance(first, str) else None

    def beside(self, value: "Value | tuple[Node, ...]") -> "Node":
        """Return a new node at this one's place."""
        return Node(value, self.file, self.line, self.column)

    def fault(self, message: str) -> ModelError:
        return ModelError(located(self.place, message))

    def expected(self, what: str) -> ModelError:
        return self.fault(f"expected {what}, not {self}.")

    def items(self, what: str = "a list") -> "tuple[Node, ...]":
        if self.value is None:
            return ()
        if not isinstance(self.value, tuple):
            raise self.expected(what)
        return self.value

    def arguments(self, least: int = 0, most: int | None = None) -> "tuple[Node, ...]":
        """Return what follows the head of a call, after counting it."""
        head, *rest = self.items()
        if len(rest) < least or (most is not None and len(rest) > most):
            wanted = f"at least {least}" if most is None else f"{least} to {most}" if most > least else least
            noun = "argument" if (most or least) == 1 else "arguments"
            raise self.fault(f"{head} takes {wanted} {noun}, not {len(rest)}.")
        return tuple(rest)

    def symbol(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.expected(what)
        return self.value

    def name(self, what: str) -> str:
        """Return a symbol that can name a chunk, slot, type or production."""
        if not isinstance(self.value, str) or self.value[:1] in ("", ":", "="):
            raise self.expected(what)
        return self.value

    def number(self, what: str = "a number") -> int | float:
        if not isinstance(self.value, int | float):
            raise self.expected(what)
        return self.value

    def text(self, what: str = "a string") -> str:
        if not isinstance(self.value, String):
            raise self.expected(what)
        return self.value.text

    def atom(self) -> Value:
        if not isinstance(self.value, tuple):
            return self.value
        if self.head == "quote":
            raise self.fault("a value is not evaluated here, so it takes no quote mark.")
        raise self.fault(f"lists are not supported as values: {self}. Use a symbol, a number or a string.")

    def term(self) -> Term:
        return Variable(str(self.value)[1:]) if self.is_variable else self.atom()


def pairs(nodes: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """Pair each name with the value that follows it."""
    if len(nodes) % 2:
        raise nodes[-1].fault(f"names and values do not pair up: {nodes[-1]} is left over.")
    return zip(nodes[::2], nodes[1::2], strict=True)


def undocumented(nodes: Sequence[Node]) -> Sequence[Node]:
    """Drop a leading documentation string."""
    return nodes[1:] if nodes and isinstance(nodes[0].value, String) else nodes
