"""Runs a model's top-level forms in order. Only ACT-R's commands and constant Lisp can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from neuroactr.io.errors import guess
from neuroactr.language.commands import chunks, events, memory, perception, procedural, settings
from neuroactr.language.commands.constants import as_macro, evaluate, evaluated
from neuroactr.language.console import advice, asks_for_values, only_prints
from neuroactr.language.draft import Draft, function_key
from neuroactr.language.lisp import variable_name
from neuroactr.language.nodes import Node, pairs
from neuroactr.language.syntax import read_forms
from neuroactr.language.values import String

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
_DEFINITIONS = ("defvar", "defparameter", "defconstant")
_GROUPS = ("progn", "no-output", "suppress-warnings")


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
        draft.global_names.add(variable_name(form.arguments(1, 3)[0]))
    elif form.head in ("setf", "setq"):
        draft.global_names.update(variable_name(name) for name, _ in pairs(form.arguments()))
    elif form.head == "add-act-r-command":
        name, function, *_ = form.arguments(2)
        if function.head not in ("quote", "function") or function.arguments(1, 1)[0].is_list:
            raise function.expected("the quoted name of a defun")
        draft.command_functions[name.text().lower()] = function.arguments()[0].name("a function's name")


def _command(draft: Draft, form: Node) -> None:
    name = form.head
    if name is None:
        if isinstance(form.value, String) or form.value is None:
            return  # a remark
        raise form.expected("a command in parentheses")
    if name in _OUTSIDE_MODEL:
        _OUTSIDE_MODEL[name](draft, form)
    elif name in COMMANDS:
        _model_command(draft, form, name)
    elif not only_prints(draft, form):
        raise form.fault(f"the command '{name}' is not supported. {_remedy(draft, name)}".rstrip())


def _model_command(draft: Draft, form: Node, name: str) -> None:
    if draft.name is None:
        draft.name = ""  # said once is enough
        draft.report(form.fault(f"{name} needs a model: put it inside (define-model name ...)."))
    if not asks_for_values(form):
        _note_change(draft, form)
    if name in _FUNCTIONS:
        _FUNCTIONS[name](draft, evaluated(draft, form))
    else:
        _MACROS[name.removesuffix("-fct")](draft, form if name in _MACROS else as_macro(draft, form))


def _remedy(draft: Draft, name: str) -> str:
    if name in draft.defuns:
        return "A defun is not called while the model loads. Remove the call, and run the model on a task."
    return advice(name, loading=True) or guess(name, COMMANDS)


def _note_change(draft: Draft, form: Node) -> None:
    if ran := draft.ran:
        draft.ran = None  # said once is enough
        message = (
            f"{ran} is followed by {form} at {form.place}, and a file cannot change a model that has run"
        )
        draft.report(ran.fault(f"{message}. Remove the run, or move the experiment to a task."))
    if draft.name and form not in draft.defining:
        draft.addition = draft.addition or form


def _run(draft: Draft, form: Node) -> None:
    draft.ran = form
    for argument in form.arguments(1):
        evaluate(draft, argument)  # so that no unsupported call hides there
    draft.warn(form, f"{form} is left out. The task or --seconds says how long the model runs.")


def _reset(draft: Draft, form: Node) -> None:
    """ACT-R runs the commands inside define-model again, which changes nothing unless others followed."""
    form.arguments(0, 0)
    if lost := draft.addition:
        raise form.fault(
            f"this reset would undo {lost} at {lost.place}, which is outside define-model. Remove the reset."
        )


def _define_model(draft: Draft, form: Node) -> None:
    previous, draft.name = draft.name, draft.name or ""
    if previous:
        raise form.fault(f"only one model can be loaded at a time, and {previous} is already defined.")
    draft.name = form.arguments(1)[0].name("the model's name")
    draft.defining.update(_flatten([form]))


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
        draft.variables[variable_name(name)] = evaluate(draft, rest[0]) if rest else name.beside(None)


def _setf(draft: Draft, form: Node) -> None:
    _note_change(draft, form)
    for name, value in pairs(form.arguments()):
        draft.variables[variable_name(name)] = evaluate(draft, value)


def _call_python(draft: Draft, form: Node) -> None:
    """Call one of the user's Python functions now. Text that it returns is run as further commands."""
    name, *arguments = (evaluate(draft, node) for node in form.arguments(1))
    key = function_key(name.text("a command's name, as a string"))
    if key not in draft.python_functions:
        raise name.fault(f"the command '{key}' must be passed from Python in `functions`.")
    values = (node.value.text if isinstance(node.value, String) else node.atom() for node in arguments)
    text = draft.python_functions[key](*values)
    if isinstance(text, str):
        forms = read_forms(text, f"<{key}>", COMMANDS)
        draft.defining.update(_flatten(forms) if form in draft.defining else ())
        run(draft, forms)


def _declared(draft: Draft, form: Node) -> None:
    """It was dealt with before any command ran, or has no effect on a model."""


_OUTSIDE_MODEL: dict[str, Command] = {
    "define-model": _define_model,
    "clear-all": _clear_all,
    "reset": _reset,
    **dict.fromkeys(("run", "run-full-time", "run-until-time"), _run),
    "require-extra": _require_extra,
    "call-act-r-command": _call_python,
    **dict.fromkeys(_DEFINITIONS, _defvar),
    **dict.fromkeys(("setf", "setq"), _setf),
    **dict.fromkeys(("defun", "add-act-r-command", "in-package", "declaim"), _declared),
}
COMMANDS = frozenset({*_MACROS, *_FUNCTIONS, *_OUTSIDE_MODEL, *_GROUPS, *(f"{name}-fct" for name in _MACROS)})
