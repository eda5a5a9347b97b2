"""What modellers type at Lisp's prompt and leave in a file: printing, and what to do about the rest."""

from collections.abc import Iterator
from itertools import pairwise

from neuroactr.language.draft import Draft
from neuroactr.language.nodes import Node
from neuroactr.language.values import names_in

# These take their arguments as written.
_PRINTING_MACROS = names_in(
    "dm sdm pp whynot whynot-dm pprint-chunks pprint-chunks-plus buffer-chunk buffer-status pprint-chunk-type"
)
_PRINTING_FUNCTIONS = names_in(
    "print-visicon print-audicon print-dm-finsts all-productions mp-show-queue mp-print-versions "
    "print-activation-trace model-output command-output print-warning"
)
# Lisp's own, with the most arguments that they take before a stream.
_LISP_PRINTERS = {"print": 1, "princ": 1, "prin1": 1, "pprint": 1, "terpri": 0, "fresh-line": 0}

_EXPERIMENT = "Move the experiment to a task, which is Python or a table of trials."
_ADVICE = {
    name: advice
    for names, advice in {
        "load actr-load load-act-r-code load-act-r-model require require-compiled compile-file": (
            "A model cannot read files. Give all the files of the model, in order."
        ),
        "open with-open-file run-program delete-file read read-line": (
            "A model cannot read, write or run anything on the machine."
        ),
        "defmethod defclass defgeneric defstruct open-exp-window add-text-to-exp-window "
        "add-button-to-exp-window add-line-to-exp-window clear-exp-window proc-display "
        "monitor-act-r-command": _EXPERIMENT,
        "define-module define-module-fct": "Only ACT-R's own modules and blending are supported.",
        "define-model-fct": "Write the commands inside (define-model name ...).",
        "defmacro": "Use a defun, or write out what the macro makes.",
    }.items()
    for name in names_in(names)
}
_LOOPS = ("dotimes", "dolist", "loop", "do", "mapcar", "mapc")


def advice(name: str, *, loading: bool) -> str:
    """Say what to do about a form that is refused, if there is anything particular to say."""
    if name in _LOOPS and loading:
        return "To compute a model's commands, return them from Python through call-act-r-command."
    if name in _LOOPS:
        return "Replace the defun or the expression around it with a Python function."
    return _ADVICE.get(name, "")


def only_prints(draft: Draft, node: Node) -> bool:
    """Tell whether a form does nothing in Lisp but print. If so, warn that it is left out."""
    if _prints(draft, node):
        draft.warn(node, f"{node} only prints, and is left out.")
        return True
    return False


def _prints(draft: Draft, node: Node) -> bool:
    name = node.head
    if name is None or name in draft.defuns or name in draft.python_functions:
        return False
    arguments = node.arguments()
    if name in _PRINTING_MACROS or asks_for_values(node):
        return True
    if name == "format":
        to_screen = bool(arguments) and arguments[0].value in ("t", None)
    elif name in _LISP_PRINTERS:
        to_screen = len(arguments) <= _LISP_PRINTERS[name]
    else:
        to_screen = name in _PRINTING_FUNCTIONS or name.removesuffix("-fct") in _PRINTING_MACROS
    return to_screen and all(_has_no_effect(draft, argument) for argument in arguments)


def _has_no_effect(draft: Draft, node: Node) -> bool:
    if node.head == "list":
        return all(_has_no_effect(draft, argument) for argument in node.arguments())
    return not node.is_list or node.head == "quote" or _prints(draft, node)


def asks_for_values(node: Node) -> bool:
    """Tell whether this is a form of `sgp`, `spp` or `sdp` that sets nothing."""
    return node.head in ("sgp", "spp", "sdp") and not any(
        key.is_keyword and not value.is_keyword for key, value in pairwise(_atoms(node))
    )


def _atoms(node: Node) -> Iterator[Node]:
    for item in node.items():
        yield from _atoms(item) if item.is_list else (item,)
