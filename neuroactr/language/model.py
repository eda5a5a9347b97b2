"""A whole model as plain, checked data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from neuroactr.language.expressions import Function
from neuroactr.language.productions import Production, Slot
from neuroactr.language.values import Value

# The value of an `sgp` parameter. nil is None, t is True, and a hook is its function's name.
Setting = None | bool | int | float | str | tuple[str, ...]


@dataclass(frozen=True)
class Chunk:
    """A named chunk with its filled slots. Times are in seconds.

    `base_level` counts only with `:bll` off. `references` (newest first) is None unless the
    file lists them; they are then spread evenly from `creation_time`, as ACT-R does.
    """

    name: str
    slots: Mapping[str, Value] = field(default_factory=dict)
    in_memory: bool = False
    base_level: float | None = None
    creation_time: float = 0.0
    reference_count: float = 1
    references: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Feature:
    """Something on the display: the slots of its location chunk and of its object chunk.

    `distance` and `size` are present only if the file gives them.
    """

    location: Mapping[str, Value]
    object: Mapping[str, Value]


@dataclass(frozen=True)
class Sound:
    """A sound of a model file or a task. Times are in seconds; `duration` is None where ACT-R derives it."""

    kind: Literal["tone", "digit", "word"]
    content: Value
    onset: float = 0.0
    duration: float | None = None
    location: Value = "external"


@dataclass(frozen=True)
class ScheduledCall:
    """A `defun` or Python function that each agent calls at `time`. `:max` and `:min` are infinite."""

    time: float
    function: str
    arguments: tuple[Value, ...] = ()
    priority: float = 0


@dataclass(frozen=True)
class Model:
    """An ACT-R model. Get one from `load_model` or a `ModelBuilder`."""

    name: str
    parameters: Mapping[str, Setting] = field(default_factory=dict)  # only those set; no colon
    slots: tuple[str, ...] = ()  # every slot that the model's own chunk-types declare
    chunks: Mapping[str, Chunk] = field(default_factory=dict)  # in order of definition
    productions: tuple[Production, ...] = ()  # in order of definition
    buffer_chunks: Mapping[str, str] = field(default_factory=dict)  # buffer -> the chunk it starts with
    similarities: Mapping[tuple[Value, Value], float] = field(default_factory=dict)  # each pair once
    sji: Mapping[tuple[str, str], float] = field(default_factory=dict)  # (source j, chunk i)
    features: tuple[Feature, ...] = ()
    visloc_default: tuple[Slot, ...] | None = None
    sounds: tuple[Sound, ...] = ()
    devices: frozenset[str] = frozenset()  # of "keyboard", "mouse" and "microphone"
    cursor: tuple[float, float] | None = None
    hand_at_mouse: bool = False
    variables: Mapping[str, Value] = field(default_factory=dict)  # each `defvar` and its first value
    functions: Mapping[str, Function] = field(default_factory=dict)  # the `defun`s that can be reached
    python_functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # Of `buffer_chunks`, those that answer `buffer requested`: set-buffer-chunk's do, goal-focus's does not.
    requested_buffers: frozenset[str] = frozenset()
    scheduled: tuple[ScheduledCall, ...] = ()  # in order of definition
    warnings: tuple[str, ...] = field(default=(), compare=False)  # what ACT-R would warn of and then run
