"""The core forms that the Lisp subset is reduced to."""

from dataclasses import dataclass, field

from neuroactr.io.errors import Place
from neuroactr.language.values import Value, Variable


@dataclass(frozen=True)
class Constant:
    """A number, a string, nil, t or a quoted symbol."""

    value: Value


@dataclass(frozen=True)
class Local:
    """A name bound by an enclosing `Let`, or an argument of the enclosing function."""

    name: str


@dataclass(frozen=True)
class Global:
    """A `defvar`. Each agent has its own copy."""

    name: str


@dataclass(frozen=True)
class If:
    test: "Expression"
    then: "Expression"
    otherwise: "Expression"


@dataclass(frozen=True)
class Let:
    """Evaluates every value in the outer scope, then `body` with the names bound to them."""

    bindings: tuple[tuple[str, "Expression"], ...]
    body: "Expression"


@dataclass(frozen=True)
class Assign:
    """`setf` of a variable. Its value is the value assigned."""

    target: Local | Global
    value: "Expression"


@dataclass(frozen=True)
class Call:
    """A call of a built-in (`and`, `or` and `progn` among them), a `defun` or a Python function."""

    function: str
    arguments: tuple["Expression", ...]
    place: Place | None = field(default=None, compare=False)


Expression = Constant | Variable | Local | Global | If | Let | Assign | Call


@dataclass(frozen=True)
class Function:
    """A `defun`."""

    arguments: tuple[str, ...]
    body: Expression
