"""The functions that a model's Lisp may call, and a walk over core expressions."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from neuroactr.language.expressions import Assign, Call, Expression, If, Let


def _each(names: str, least: int, most: int | None) -> dict[str, tuple[int, int | None]]:
    return dict.fromkeys(names.split(), (least, most))


# Name -> the least and the most arguments that it takes.
BUILT_INS: Mapping[str, tuple[int, int | None]] = {
    **_each("mp-time mp-time-ms", 0, 0),
    **_each("and or progn + *", 0, None),
    **_each("- / min max = /= < > <= >= model-output", 1, None),
    **_each("1+ 1- abs sqrt exp sin cos tan float not null zerop plusp minusp evenp oddp", 1, 1),
    **_each("numberp integerp floatp stringp symbolp print princ buffer-read trigger-reward", 1, 1),
    **_each("act-r-random random act-r-noise", 1, 1),
    **_each("floor ceiling round truncate log atan", 1, 2),
    **_each("mod rem expt eq eql equal equalp string-equal string=", 2, 2),
    **_each("buffer-slot-value chunk-slot-value-fct", 2, 2),
    **_each("format", 2, None),
}


def context_wanted(function: Callable[..., Any]) -> list[str]:
    """Return the keyword-only parameters by which a Python function asks about the agent that calls it."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []  # some functions written in C do not say what they take
    names = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    return [name for name in names if name in ("agent", "time", "slots")]


def walk(expression: Expression) -> Iterator[tuple[Expression, int]]:
    """Yield `expression` and everything in it, each with its depth."""
    pending = [(expression, 0)]
    while pending:
        item, depth = pending.pop()
        yield item, depth
        pending.extend((child, depth + 1) for child in reversed(_children(item)))


def _children(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case If(test, then, otherwise):
            return test, then, otherwise
        case Let(bindings, body):
            return *(value for _, value in bindings), body
        case Assign(_, value):
            return (value,)
        case Call(_, arguments):
            return arguments
    return ()
