"""What the engine asks of an ACT-R module."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from jaxtyping import Bool
from torch import Tensor

from neuroactr.engine.clock import Timer
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State
from neuroactr.language.values import Value

Answers = Bool[Tensor, " row"]


class Module:
    """A module declares its fields and timers when it is made, and keeps no other state.

    Every method is a masked update of the agents that it is given. None may read a tensor back
    to the host, except `reserve`. The hooks that take `everyone` run once a step, in this order:
    `before_firing`, then a production's actions, `after_firing`, retrieval requests, `at_last`.
    """

    buffers: ClassVar[tuple[str, ...]]
    supplies: ClassVar[Mapping[str, Iterable[str]]] = {}  # the slots that it puts in its buffers
    optional: ClassVar[tuple[str, ...]] = ()  # the buffers that it has only if the model names them
    firing: Timer  # of the selected production; the procedural module supplies it

    def __init__(self, parts: Parts) -> None:
        self.parts, self.core, self.trace = parts, parts.core, parts.trace

    def start(self, everyone: Rows) -> None:
        """Set up a blank state."""

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        """Take a `+buffer>` action. The production's clears have been done."""
        raise NotImplementedError

    def modify(self, buffer: str, rows: Rows, request: Request) -> None:
        """Take a `*buffer>` action. The production's clears are still to come."""
        raise NotImplementedError

    def busy(self, buffer: str, rows: Rows) -> Answers:
        """Answer `state busy`."""
        return rows.full(False)

    def error(self, buffer: str, rows: Rows) -> Answers:
        """Answer `state error`."""
        return rows.full(False)

    def query(self, buffer: str, rows: Rows, slot: str, value: Value) -> Answers:
        """Answer one of the module's own queries. Of `free` and `busy`, only `busy` is asked."""
        raise NotImplementedError

    def before_firing(self, everyone: Rows) -> None:
        """Run the events that land before a production that fires at the same instant."""

    def after_firing(self, everyone: Rows) -> None:
        """Run the events that land after its actions, but before a retrieval starts."""

    def at_last(self, everyone: Rows) -> None:
        """Run what comes just before conflict resolution."""

    def reserve(self, state: State, steps: int) -> None:
        """Grow whatever could overflow within this many steps."""

    def note(self, rows: Rows, text: str, *values: Tensor) -> None:
        """Add a line to the trace, if there is one, with `values` after the text."""
        if self.trace:
            self.trace.note(rows, self.buffers[0], text, *values)
