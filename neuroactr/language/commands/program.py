"""Runs a model's top-level forms in order. Only ACT-R's commands and constant Lisp can run."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

from neuroactr.io.errors import suggest
from neuroactr.language.commands import chunks, events, memory, perception, procedural, settings
from neuroactr.language.draft import Draft, function_key
from neuroactr.language.nodes import Node, pairs
from neuroactr.language.syntax import read_forms
from neuroactr.language.values import LARGEST_NUMBER, String

Command = Callable[[Draft, Node], Node | None]

# These take their arguments as written.
_MACROS: dict[str, Command] = {
    "sgp": settings.sgp,
    "chunk-type": chunks.chunk_type,
    "define-chunks": chunks.define_chunks,
    "add-dm": chunks.define_chunks,
    "add-dm-chunks": chunks.add_dm_chunks,
    "mod-chunk": chunks.mod_chunk,
    "set-chunk-slot-value": chunks.mod_chunk,
    "goal-focus": chunks.goal_focus,
    "mod-focus": chunks.mod_focus,
    "declare-buffer-usage": chunks.declare_buffer_usage,
    "sdp": memory.sdp,
    "set-base-levels": memory.set_base_levels,
    "set-similarities": memory.set_similarities,
    "add-sji": memory.add_sji,
    "p": procedural.production,
    "p*": procedural.production,
    "define-p": procedural.production,
    "spp": procedural.spp,
    "pdisable": procedural.pdisable,
    "penable": procedural.penable,
    "set-visloc-default": perception.set_visloc_default,
}
# These have their arguments evaluated.
_FUNCTIONS: dict[str, Command] = {
    "set-buffer-chunk": chunks.set_buffer_chunk,
    "set-all-base-levels": memory.set_all_base_levels,
    "install-device": perception.install_device,
    "set-cursor-position": perception.set_cursor_position,
    "start-hand-at-mouse": perception.start_hand_at_mouse,
    "add-visicon-features": perception.add_visicon_features,
    "new-tone-sound": perception.new_tone_sound,
    "new-digit-sound": perception.new_digit_sound,
    "new-word-sound": perception.new_word_sound,
    "schedule-event": events.schedule_event,
    "schedule-event-relative": events.schedule_event,
}
# A -fct form takes its macro's last arguments as one list, except for these.
_UNLISTED = ("goal-focus", "set-chunk-slot-value")
_DEFINITIONS = ("defvar", "defparameter", "defconstant")
_GROUPS = ("progn", "no-output", "suppress-warnings")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def run(draft: Draft, forms: Sequence[Node]) -> None:
    """Add everything that `forms` say to `draft`, and note their faults in it."""
    for form in _flatten(forms):
        with draft.going_on():
            _declare(draft, form)
    for form in _flatten(forms):
        with draft.going_on():
            _command(draft, form)


def _flatten(forms: Iterable[Node]) -> Iterator[Node]:
    for form in forms:
        if form.head not in _GROUPS:
            yield form
        if form.head in (*_GROUPS, "define-model"):
            yield from _flatten(form.items()[2 if form.head == "define-model" else 1 :])


def _declare(draft: Draft, form: Node) -> None:
    if form.head == "defun":
        draft.defuns[form.arguments(2)[0].name("a function's name")] = form
    elif form.head in _DEFINITIONS:
        draft.global_names.add(_variable_name(form.arguments(1, 3)[0]))
    elif form.head in ("setf", "setq"):
        draft.global_names.update(_variable_name(name) for name, _ in pairs(form.arguments()))
    elif form.head == "add-act-r-command":
        name, function, *_ = form.arguments(2)
        if function.head not in ("quote", "function") or function.arguments(1, 1)[0].is_list:
            raise function.expected("the quoted name of a defun")
        draft.command_functions[name.text().lower()] = function.arguments()[0].name("a function's name")


def _variable_name(node: Node) -> str:
    if node.value in ("t", "pi"):
        raise node.fault(f"{node} is a constant of Lisp's own.")
    return node.name("a variable's name")


def _command(draft: Draft, form: Node) -> Node | None:
    name = form.head
    if name is None:
        if isinstance(form.value, String) or form.value is None:
            return None  # a remark
        raise form.expected("a command in parentheses")
    if name in _OUTSIDE_MODEL:
        return _OUTSIDE_MODEL[name](draft, form)
    macro = name.removesuffix("-fct")
    if macro not in _MACROS and name not in _FUNCTIONS:
        hint = suggest(name, COMMANDS)
        raise form.fault(
            f"the command '{name}' is not supported. {hint if hint.startswith('Did') else ''}".rstrip()
        )
    if draft.name is None:
        draft.name = ""  # said once is enough
        draft.report(form.fault(f"{name} needs a model: put it inside (define-model name ...)."))
    if name in _MACROS:
        return _MACROS[name](draft, form)
    arguments = [_evaluate(draft, node) for node in form.arguments()]
    if name in _FUNCTIONS:
        return _FUNCTIONS[name](draft, form.beside((form.items()[0], *arguments)))
    if macro not in _UNLISTED and arguments:
        arguments[-1:] = arguments[-1].items()
    return _MACROS[macro](draft, form.beside((form.beside(macro), *arguments)))


def _evaluate(draft: Draft, node: Node) -> Node:
    """Return the value of Lisp that is constant when the model loads."""
    if not node.is_list:
        if not isinstance(node.value, str) or node.value == "t" or node.is_keyword:
            return node
        if node.value == "pi":
            return node.beside(math.pi)
        if node.value not in draft.variables:
            raise node.fault(f"{node} is evaluated here and has no value. Quote it: '{node}.")
        return node.beside(draft.variables[node.value].value)
    if node.head in ("quote", "function"):
        return node.arguments(1, 1)[0]
    if node.head == "backquote":
        return _fill(draft, node.arguments(1, 1)[0])
    if node.head == "list":
        return node.beside(tuple(_evaluate(draft, item) for item in node.arguments()))
    if node.head in ("car", "first"):
        return next(iter(_evaluate(draft, node.arguments(1, 1)[0]).items()), node.beside(None))
    if node.head in _ARITHMETIC:
        return _arithmetic(draft, node)
    if str(node.head).removesuffix("-fct") in ("define-chunks", "add-dm"):
        return _command(draft, node) or node.beside(None)
    raise node.fault(f"{node} is not supported here: the value must be a constant.")


def _fill(draft: Draft, node: Node) -> Node:
    if node.head == "unquote":
        return _evaluate(draft, node.arguments(1, 1)[0])
    return node.beside(tuple(_fill(draft, item) for item in node.items())) if node.is_list else node


def _arithmetic(draft: Draft, node: Node) -> Node:
    numbers = [_evaluate(draft, item).number() for item in node.arguments(1)]
    if len(numbers) == 1:
        numbers.insert(0, int(node.head in ("*", "/")))
    try:
        result = reduce(_ARITHMETIC[str(node.head)], numbers)
    except ArithmeticError:
        result = math.inf
    if not abs(result) <= LARGEST_NUMBER:
        raise node.fault("this arithmetic divides by zero or overflows.")
    whole = all(isinstance(number, int) for number in numbers) and result == int(result)
    return node.beside(int(result) if whole else result)


def _define_model(draft: Draft, form: Node) -> None:
    previous, draft.name = draft.name, draft.name or ""
    if previous:
        raise form.fault(f"only one model can be loaded at a time, and {previous} is already defined.")
    draft.name = form.arguments(1)[0].name("the model's name")


def _clear_all(draft: Draft, form: Node) -> None:
    if draft.name:
        raise form.fault(f"this clear-all would erase the model {draft.name}. Remove it.")


def _require_extra(draft: Draft, form: Node) -> None:
    extra = form.arguments(1, 1)[0].text("the name of an extra, as a string")
    if extra.lower() != "blending":
        raise form.fault(f"the extra '{extra}' is not supported. Only 'blending' is.")
    draft.blending = True


def _defvar(draft: Draft, form: Node) -> None:
    name, *rest = form.arguments(1, 3)
    if form.head != "defvar" or name.value not in draft.variables:
        draft.variables[_variable_name(name)] = _evaluate(draft, rest[0]) if rest else name.beside(None)


def _setf(draft: Draft, form: Node) -> None:
    for name, value in pairs(form.arguments()):
        draft.variables[_variable_name(name)] = _evaluate(draft, value)


def _call_python(draft: Draft, form: Node) -> None:
    """Call one of the user's Python functions now. Text that it returns is run as further commands."""
    name, *arguments = (_evaluate(draft, node) for node in form.arguments(1))
    key = function_key(name.text("a command's name, as a string"))
    if key not in draft.python_functions:
        raise name.fault(f"the command '{key}' must be passed from Python in `functions`.")
    values = (node.value.text if isinstance(node.value, String) else node.atom() for node in arguments)
    text = draft.python_functions[key](*values)
    if isinstance(text, str):
        run(draft, read_forms(text, f"<{key}>", COMMANDS))


def _declared(draft: Draft, form: Node) -> None:
    """It was dealt with before any command ran, or has no effect on a model."""


_OUTSIDE_MODEL: dict[str, Command] = {
    "define-model": _define_model,
    "clear-all": _clear_all,
    "require-extra": _require_extra,
    "call-act-r-command": _call_python,
    **dict.fromkeys(_DEFINITIONS, _defvar),
    **dict.fromkeys(("setf", "setq"), _setf),
    **dict.fromkeys(("defun", "add-act-r-command", "in-package"), _declared),
}
COMMANDS = frozenset({*_MACROS, *_FUNCTIONS, *_OUTSIDE_MODEL, *_GROUPS, *(f"{name}-fct" for name in _MACROS)})
