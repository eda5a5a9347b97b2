"""A production as plain data. `isa` is gone: its default slots have been written out."""

from dataclasses import dataclass, field
from typing import Literal

from neuroactr.io.errors import Place
from neuroactr.language.expressions import Expression
from neuroactr.language.values import Term, Variable

Modifier = Literal["=", "-", "<", ">", "<=", ">="]


@dataclass(frozen=True)
class Slot:
    """One line of a test, query or action. A request parameter keeps its colon: `:attended`."""

    name: str | Variable
    value: Term
    modifier: Modifier = "="


@dataclass(frozen=True)
class BufferTest:
    """`=buffer>` among the conditions."""

    buffer: str
    slots: tuple[Slot, ...] = ()


@dataclass(frozen=True)
class Query:
    """`?buffer>`."""

    buffer: str
    slots: tuple[Slot, ...] = ()


@dataclass(frozen=True)
class BufferAction:
    """Modify (`=`), overwrite (`@`), modification request (`*`), request (`+`) or clear (`-`).

    An indirect action takes its slots from the chunk that `source` names.
    """

    kind: Literal["=", "@", "*", "+", "-"]
    buffer: str
    slots: tuple[Slot, ...] = ()
    source: str | Variable | None = None


@dataclass(frozen=True)
class Eval:
    """`!eval!`, or `!safe-eval!` if `safe`."""

    expression: Expression
    safe: bool = False


@dataclass(frozen=True)
class Bind:
    """`!bind!`, or `!safe-bind!` if `safe`."""

    variable: Variable
    expression: Expression
    safe: bool = False


@dataclass(frozen=True)
class Output:
    """`!output!`. With a `template`, the items are the arguments of that format string."""

    items: tuple[Term, ...]
    template: str | None = None


@dataclass(frozen=True)
class Stop:
    """`!stop!`."""


Condition = BufferTest | Query | Eval | Bind
Action = BufferAction | Eval | Bind | Output | Stop


@dataclass(frozen=True)
class Production:
    """A rule and its `spp` settings. Where `u` or `at` is None, `:iu` or `:dat` applies."""

    name: str
    conditions: tuple[Condition, ...]
    actions: tuple[Action, ...]
    u: float | None = None
    at: float | None = None
    reward: float | Literal[True] | None = None
    fixed_utility: bool = False
    place: Place | None = field(default=None, compare=False)
