"""Builds a `Model` from Python calls. Each call becomes the form that a file would hold."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from neuroactr.language.assembly import PythonFunctions, assemble
from neuroactr.language.commands.perception import DEVICES
from neuroactr.language.commands.program import COMMANDS
from neuroactr.language.draft import function_key, unknown
from neuroactr.language.lisp import RESERVED
from neuroactr.language.model import Model
from neuroactr.language.nodes import Node
from neuroactr.language.syntax import read_forms
from neuroactr.language.values import String, python_value

Slots = Mapping[str, Any]
Side = Mapping[str, Any] | Sequence[tuple[str, Any]]


class ModelBuilder:
    """ACT-R's commands as methods. Nothing is checked until `build`, which reports every fault at once.

    A `str` is a symbol, `"=x"` a variable, `String("Text")` a string, `None` nil and `True` t.

        model = ModelBuilder("once")
        model.chunk_type("task", "step")
        model.goal_focus(step="start")
        model.p("finish", {"=goal": {"step": "start"}}, {"=goal": {"step": "done"}})
        model.build()
    """

    def __init__(self, name: str = "model", *, functions: PythonFunctions | None = None) -> None:
        self._functions = {function_key(key): function for key, function in (functions or {}).items()}
        self._forms: list[Node] = []
        self._add("require-extra", String("blending"))
        self._add("define-model", name)

    def build(self) -> Model:
        """Return the model, or raise a `ModelError` that gives the Python line of each fault."""
        return assemble(self._forms, "ModelBuilder", self._functions, any_order=True)

    def sgp(self, **parameters: Any) -> Self:
        """Set parameters, with `_` for `-`. A hook may be given as a Python function."""
        return self._add("sgp", *_keywords(parameters))

    def chunk_type(
        self, name: str, *slots: str, include: str | Sequence[str] = (), defaults: Slots | None = None
    ) -> Self:
        """Declare slots. A type has those of the types that it includes, too."""
        parents = [(":include", parent) for parent in ([include] if isinstance(include, str) else include)]
        return self._add("chunk-type", (name, *parents), *slots, *(defaults or {}).items())

    def add_dm(self, name: str | Slots | None = None, slots: Slots | None = None, /, **more: Any) -> Self:
        """Put one chunk in declarative memory. Its name is optional, and `isa` is a slot like the others."""
        return self._add("add-dm", _description(name, slots, more))

    def define_chunks(
        self, name: str | Slots | None = None, slots: Slots | None = None, /, **more: Any
    ) -> Self:
        """As `add_dm`, for a chunk that stays out of memory."""
        return self._add("define-chunks", _description(name, slots, more))

    def goal_focus(self, chunk: str | Slots | None = None, /, **slots: Any) -> Self:
        """Start with this goal: a chunk's name, or the slots of a new one."""
        return self._add("goal-focus", _chunk(chunk, slots))

    def set_buffer_chunk(self, buffer: str, chunk: str | Slots | None = None, /, **slots: Any) -> Self:
        """As `goal_focus`, for any buffer."""
        return self._add("set-buffer-chunk", ("quote", buffer), ("quote", _chunk(chunk, slots)))

    def p(self, name: str, conditions: Side, actions: Side, **parameters: Any) -> Self:
        """Add a production. `parameters` are those of `spp`.

        Each side maps a header to its content, or lists such pairs where a header repeats:

        - `"=goal"`, `"?manual"`, `"+retrieval"` and so on: slots and values. A key may start with a
          modifier (`"- color"`, `"> size"`), and a list of values repeats the key. For an indirect
          action, give a variable or a chunk's name instead; for a bare one, `None`.
        - `"!eval!"`: an expression, which is a tuple `(function, *arguments)`. The function is a
          built-in's name or a Python function.
        - `"!bind!"`: variables and their expressions.
        - `"!output!"`: a value or a list of them. `"!stop!"`: `None`.
        """
        self._add("p", name, *self._side(conditions), "==>", *self._side(actions))
        return self.spp(name, **parameters) if parameters else self

    production = p

    def spp(self, *productions: str, **parameters: Any) -> Self:
        """Set `u`, `at`, `reward` or `fixed_utility` of these productions, or of all so far."""
        return self._add("spp", (*([productions] if productions else []), *_keywords(parameters)))

    def sdp(self, *chunks: str, **parameters: Any) -> Self:
        """Set `base_level`, `creation_time`, `reference_count` or `reference_list` of chunks in memory."""
        return self._add("sdp", (*([chunks] if chunks else []), *_keywords(parameters)))

    def set_base_levels(self, levels: Mapping[str, float | tuple[float, float]]) -> Self:
        """Give each chunk a base level or, with `bll` on, a `(reference count, creation time)`."""
        entries = [
            (name, *(level if isinstance(level, tuple) else [level])) for name, level in levels.items()
        ]
        return self._add("set-base-levels", *entries)

    def set_all_base_levels(self, level: float, creation_time: float | None = None) -> Self:
        """As `set_base_levels`, for every chunk in memory so far."""
        return self._add("set-all-base-levels", level, creation_time)

    def set_similarities(self, similarities: Mapping[tuple[str, str], float]) -> Self:
        """Set the similarity of each pair of chunks, in both directions."""
        return self._add("set-similarities", *((*pair, value) for pair, value in similarities.items()))

    def add_sji(self, strengths: Mapping[tuple[str, str], float]) -> Self:
        """Set the strength of association of each `(source, chunk)`."""
        return self._add("add-sji", *((*pair, value) for pair, value in strengths.items()))

    def install_device(self, device: str) -> Self:
        """Install the "keyboard", the "mouse" or the "microphone"."""
        if device not in DEVICES:
            raise unknown(_caller().beside(device), "device", DEVICES)
        return self._add("install-device", ("quote", [String(word) for word in DEVICES[device]]))

    def add_visicon_features(self, *features: Slots) -> Self:
        """Put things on the display. A pair of values is `(for the location, for the object)`."""
        return self._add("add-visicon-features", *(("quote", _flat(feature.items())) for feature in features))

    def defvar(self, name: str, value: Any = None) -> Self:
        """Give each agent a variable. Expressions know it by its stars: `"*score*"`."""
        return self._add("defvar", name, ("quote", value))

    def lisp(self, text: str) -> Self:
        """Add any commands, written as in a model file."""
        caller = _caller()
        self._forms += read_forms(text, f"<text at {caller.file}:{caller.line}>", COMMANDS)
        return self

    def _add(self, *items: Any) -> Self:
        self._forms.append(self._node(_caller(), items))
        return self

    def _node(self, place: Node, value: Any) -> Node:
        if isinstance(value, tuple | list):
            return place.beside(tuple(self._node(place, item) for item in value))
        if callable(value):
            return place.beside(self._register(value))
        try:
            return place.beside(python_value(value))
        except TypeError:
            message = f"{value!r} cannot be part of a model. Use a str, a String, a finite number or None."
            raise place.fault(message) from None

    def _register(self, function: Callable[..., Any]) -> str:
        """Return the name by which the model calls `function`."""
        for name, known in self._functions.items():
            if known == function:
                return name
        name = function_key(getattr(function, "__name__", "function")).strip("<>-")
        while name in self._functions or name in RESERVED:
            name += f"-{len(self._functions)}"
        self._functions[name] = function
        return name

    def _side(self, side: Side) -> list[Any]:
        items: list[Any] = []
        for header, content in side.items() if isinstance(side, Mapping) else side:
            if header.endswith("bind!") and isinstance(content, Mapping):
                items += _flat((header, name, _expression(value)) for name, value in content.items())
            elif header.endswith("eval!"):
                items += [header, _expression(content)]
            elif header.startswith("!"):
                items += [header] if header == "!stop!" else [header, content]
            else:
                lines = (
                    _lines(content) if isinstance(content, Mapping) else [] if content is None else [content]
                )
                items += [header.removesuffix(">") + ">", *lines]
        return items


def _caller() -> Node:
    """Return a node at the line of the user's code that called the builder."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return Node(None, frame.f_code.co_filename, frame.f_lineno, 1) if frame else Node(None, "<python>", 1, 1)


def _flat(groups: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for group in groups for item in group]


def _keywords(parameters: Mapping[str, Any]) -> list[Any]:
    return _flat(
        (":" + name.replace("_", "-").removeprefix(":"), value) for name, value in parameters.items()
    )


def _description(name: str | Slots | None, slots: Slots | None, more: Slots) -> list[Any]:
    if isinstance(name, Mapping):
        name, slots = None, name
    described = {**(slots or {}), **more}
    return (
        [name, *_flat(described.items())]
        if name is not None
        else _flat((described or {"isa": "chunk"}).items())
    )


def _chunk(chunk: str | Slots | None, slots: Slots) -> Any:
    return chunk if isinstance(chunk, str) and not slots else _description(chunk, None, slots)


def _lines(slots: Slots) -> list[Any]:
    isa_first = sorted(slots.items(), key=lambda item: item[0] != "isa")
    return _flat(
        (*key.split(), value)
        for key, values in isa_first
        for value in (values if isinstance(values, list) else [values])
    )


def _expression(value: Any) -> Any:
    if isinstance(value, tuple) and value:
        return value if value[0] == "quote" else (value[0], *map(_expression, value[1:]))
    if isinstance(value, list):
        return ("quote", value)
    is_symbol = isinstance(value, str) and not value.startswith(("=", "*"))
    return ("quote", value) if is_symbol else value
