"""A model while its commands are being read, and the faults found so far."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from neuroactr.io.errors import ModelError, Place, located, suggest
from neuroactr.language import predefined
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.model import Chunk, Feature, ScheduledCall, Setting, Sound
from neuroactr.language.nodes import Node
from neuroactr.language.productions import Production, Slot
from neuroactr.language.values import Value

MAX_FAULTS = 200


class TooManyFaults(Exception):
    """Reading on would only repeat the same news."""


def function_key(name: str) -> str:
    """Return the name by which a Python function is known."""
    return name.lower().replace("_", "-")


def nearest(name: str, known: Collection[str]) -> str:
    """`suggest`, for names that may be very many: comparing with a whole memory takes seconds."""
    if len(known) > 2000:
        known = list(islice((other for other in known if other[:2] == name[:2]), 2000)) or list(known)[:2000]
    return suggest(name, known)


def unknown(node: Node, kind: str, known: Collection[str]) -> ModelError:
    """Return the fault for a name that names nothing."""
    return node.fault(f"unknown {kind} '{node}'. {nearest(str(node), known)}")


@dataclass
class Draft:
    """Everything that the commands so far have said. Most fields become those of the `Model`."""

    python_functions: Mapping[str, Callable[..., Any]]
    any_order: bool = False  # a chunk may be defined after its name has been used
    name: str | None = None
    defining: set[Node] = field(default_factory=set)  # the commands inside define-model
    addition: Node | None = None  # the first command after it, which a reset would undo
    ran: Node | None = None
    blending: bool = False
    parameters: dict[str, Setting] = field(default_factory=dict)
    types: dict[str, predefined.ChunkType] = field(default_factory=lambda: dict(predefined.CHUNK_TYPES))
    slots: dict[str, None] = field(default_factory=dict)
    filled_slots: dict[str, Node] = field(default_factory=dict)  # where each is first given a value
    tested_slots: dict[str, Node] = field(default_factory=dict)
    chunks: dict[str, Chunk] = field(default_factory=dict)
    used_names: dict[Value, Place] = field(default_factory=dict)  # where each is first a slot's value
    name_counts: dict[str, int] = field(default_factory=dict)
    productions: dict[str, Production] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)
    buffer_chunks: dict[str, str] = field(default_factory=dict)
    early_focus: Node | None = None  # a goal-focus that came before anything was defined
    associated: dict[str, Node] = field(default_factory=dict)  # names in similarities and Sji
    requested_buffers: set[str] = field(default_factory=set)
    similarities: dict[tuple[Value, Value], float] = field(default_factory=dict)
    sji: dict[tuple[str, str], float] = field(default_factory=dict)
    features: list[Feature] = field(default_factory=list)
    visloc_default: tuple[Slot, ...] | None = None
    sounds: list[Sound] = field(default_factory=list)
    scheduled: list[ScheduledCall] = field(default_factory=list)
    devices: set[str] = field(default_factory=set)
    cursor: tuple[float, float] | None = None
    hand_at_mouse: bool = False
    # A production may use Lisp that is defined after it, so these three are gathered first.
    defuns: dict[str, Node] = field(default_factory=dict)
    command_functions: dict[str, str] = field(default_factory=dict)
    global_names: set[str] = field(default_factory=set)
    variables: dict[str, Node] = field(default_factory=dict)
    undeclared: set[str] = field(default_factory=set)  # variables that only a setf creates
    global_uses: dict[str, Node] = field(default_factory=dict)
    faults: dict[str, None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def report(self, fault: ModelError) -> None:
        self.faults[str(fault)] = None
        if len(self.faults) >= MAX_FAULTS:
            raise TooManyFaults

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Note a fault in the block and go on after it, so that one reading finds them all."""
        try:
            yield
        except ModelError as fault:
            self.report(fault)

    def warn(self, node: Node, message: str) -> None:
        self.warnings.append(located(node.place, message))

    def chunk_type(self, node: Node) -> predefined.ChunkType:
        if node.symbol("the name of a chunk-type") not in self.types:
            raise unknown(node, "chunk-type", self.types)
        return self.types[str(node.value)]

    def chunk(self, node: Node) -> Chunk:
        name = node.symbol("the name of a chunk")
        if name in self.chunks:
            return self.chunks[name]
        if name in predefined.CHUNKS:
            return Chunk(name, predefined.CHUNKS[name])
        raise unknown(node, "chunk", self.chunks)

    def buffer(self, node: Node) -> str:
        name = node.symbol("the name of a buffer")
        if name == "blending" and not self.blending:
            raise node.fault('the blending buffer needs (require-extra "blending") before define-model.')
        if name == "production":
            raise node.fault(f"the {name} buffer is not supported.")
        if name not in BUFFERS:
            raise unknown(node, "buffer", BUFFERS)
        return name

    def slot(self, node: Node, *, filled: bool) -> str:
        """Return a slot's name. Whether it is declared is settled once the whole model is known."""
        name = node.name("the name of a slot")
        if not name[0].isalnum():
            raise node.fault(f"a slot's name starts with a letter or a digit, and {node} does not.")
        (self.filled_slots if filled else self.tested_slots).setdefault(name, node)
        return name

    def new_name(self, stem: str) -> str:
        """Name a chunk that the file leaves unnamed, as ACT-R does."""
        while True:
            count = self.name_counts[stem] = self.name_counts.get(stem, -1) + 1
            if f"{stem}{count}" not in self.chunks:
                return f"{stem}{count}"
