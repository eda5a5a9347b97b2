"""Evaluates the Lisp that is constant when a model loads."""

import math
import operator
from collections.abc import Callable
from functools import reduce

from neuroactr.language.commands.chunks import define_chunks
from neuroactr.language.draft import Draft
from neuroactr.language.library import BUILT_INS
from neuroactr.language.nodes import Node
from neuroactr.language.values import LARGEST_NUMBER

# These give an integer if they are given integers and the result is whole.
_EXACT: dict[str, Callable[..., float]] = {
    "+": lambda *numbers: sum(numbers),
    "*": lambda *numbers: math.prod(numbers),
    "-": lambda first, *rest: reduce(operator.sub, rest, first) if rest else -first,
    "/": lambda first, *rest: reduce(operator.truediv, rest, first) if rest else 1 / first,
    "1+": lambda number: number + 1,
    "1-": lambda number: number - 1,
    "abs": math.fabs,
    "expt": lambda base, power: math.pow(base, power),
}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    **_EXACT,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "float": float,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log")},
}


def evaluate(draft: Draft, node: Node) -> Node:
    """Return the value of `node`, or raise a fault if it is not constant."""
    if not node.is_list:
        return _atom(draft, node)
    if node.head in ("quote", "function"):
        return node.arguments(1, 1)[0]
    if node.head == "backquote":
        return _fill(draft, node.arguments(1, 1)[0])
    if node.head == "list":
        return node.beside(tuple(evaluate(draft, item) for item in node.arguments()))
    if node.head in ("car", "first"):
        return next(iter(evaluate(draft, node.arguments(1, 1)[0]).items()), node.beside(None))
    if node.head in _ARITHMETIC:
        return _arithmetic(draft, node)
    if str(node.head).removesuffix("-fct") in ("define-chunks", "add-dm"):
        return define_chunks(draft, as_macro(draft, node) if str(node.head).endswith("-fct") else node)
    raise node.fault(f"{node} is not supported here: the value must be a constant.")


def evaluated(draft: Draft, call: Node) -> Node:
    """Return a call with the values of its arguments in their place."""
    return call.beside((call.items()[0], *(evaluate(draft, node) for node in call.arguments())))


def as_macro(draft: Draft, call: Node) -> Node:
    """Return the call of a macro that does the same as this call of its `-fct` form."""
    macro, arguments = str(call.head).removesuffix("-fct"), list(evaluated(draft, call).arguments())
    # All but these two take the macro's last arguments as one list.
    if macro not in ("goal-focus", "set-chunk-slot-value") and arguments:
        arguments[-1:] = arguments[-1].items()
    return call.beside((call.beside(macro), *arguments))


def _atom(draft: Draft, node: Node) -> Node:
    if not isinstance(node.value, str) or node.value == "t" or node.is_keyword:
        return node
    if node.value == "pi":
        return node.beside(math.pi)
    if node.value not in draft.variables:
        raise node.fault(f"{node} is evaluated here and has no value. Quote it: '{node}.")
    return node.beside(draft.variables[node.value].value)


def _fill(draft: Draft, node: Node) -> Node:
    if node.head == "unquote":
        return evaluate(draft, node.arguments(1, 1)[0])
    return node.beside(tuple(_fill(draft, item) for item in node.items())) if node.is_list else node


def _arithmetic(draft: Draft, node: Node) -> Node:
    name = str(node.head)
    numbers = [evaluate(draft, item).number() for item in node.arguments(*BUILT_INS[name])]
    try:
        result = _ARITHMETIC[name](*numbers)
    except (ArithmeticError, ValueError):
        result = math.inf
    if not abs(result) <= LARGEST_NUMBER:
        raise node.fault("this arithmetic divides by zero, overflows, or has no real result.")
    whole = name in _EXACT and all(isinstance(number, int) for number in numbers) and result == int(result)
    return node.beside(int(result) if whole else result)
