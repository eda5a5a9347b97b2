"""Lisp's numeric functions. Integers and ratios are exact, and floats have 32 bits, as in Lisp."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr.engine.values import FLOAT_BIT, Codes, float_codes, integer_codes, numbers


class Number(NamedTuple):
    """Numbers as float64, NaN for any other value, and whether each is a Lisp float."""

    value: Float[Tensor, "*#row"]
    inexact: Bool[Tensor, "*#row"]

    @classmethod
    def decode(cls, codes: Codes) -> "Number":
        return cls(numbers(codes), (codes & FLOAT_BIT).bool())

    def encode(self) -> Codes:
        value = self.value.nan_to_num(0.0, 0.0, 0.0)  # any such result has been reported as a fault
        return torch.where(self.inexact, float_codes(value), integer_codes(value))


def _rounded(value: Tensor, inexact: Tensor) -> Number:
    return Number(torch.where(inexact, value.float().double(), value), inexact)


def _exact(value: Tensor) -> Number:
    return Number(value, torch.zeros_like(value, dtype=torch.bool))


def real(value: Tensor) -> Number:
    """Return values as Lisp floats."""
    return Number(value.float().double(), torch.ones_like(value, dtype=torch.bool))


def _folded(
    combine: Callable[[Tensor, Tensor], Tensor], alone: Callable[[Tensor], Tensor]
) -> Callable[..., Number]:
    def pair(left: Number, right: Number) -> Number:
        return _rounded(combine(left.value, right.value), left.inexact | right.inexact)

    def function(first: Number, *rest: Number) -> Number:
        return functools.reduce(pair, rest, first) if rest else _rounded(alone(first.value), first.inexact)

    return function


def _extreme(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Number]:
    def pair(left: Number, right: Number) -> Number:
        value = combine(left.value, right.value)
        return Number(value, torch.where(value == left.value, left.inexact, right.inexact))

    return lambda *numbers: functools.reduce(pair, numbers)


def _whole(rounding: Callable[[Tensor], Tensor]) -> Callable[..., Number]:
    return lambda number, *divisor: _exact(
        rounding((FUNCTIONS["/"](number, *divisor) if divisor else number).value)
    )


def _expt(base: Number, power: Number) -> Number:
    return _rounded(base.value**power.value, base.inexact | power.inexact | (power.value % 1 != 0))


def _log(number: Number, base: Number | None = None) -> Number:
    return real(number.value.log() if base is None else number.value.log() / base.value.log())


def _atan(rise: Number, run: Number | None = None) -> Number:
    return real(rise.value.atan() if run is None else torch.atan2(rise.value, run.value))


def _inexact(function: Callable[[Tensor], Tensor]) -> Callable[..., Number]:
    return lambda number: real(function(number.value))


FUNCTIONS: dict[str, Callable[..., Number]] = {
    "+": _folded(operator.add, torch.positive),
    "-": _folded(operator.sub, torch.negative),
    "*": _folded(operator.mul, torch.positive),
    "/": _folded(operator.truediv, torch.reciprocal),
    "mod": _folded(torch.remainder, torch.positive),
    "rem": _folded(torch.fmod, torch.positive),
    "1+": lambda number: _rounded(number.value + 1, number.inexact),
    "1-": lambda number: _rounded(number.value - 1, number.inexact),
    "abs": lambda number: Number(number.value.abs(), number.inexact),
    "min": _extreme(torch.minimum),
    "max": _extreme(torch.maximum),
    "floor": _whole(torch.floor),
    "ceiling": _whole(torch.ceil),
    "round": _whole(torch.round),
    "truncate": _whole(torch.trunc),
    "expt": _expt,
    "log": _log,
    "atan": _atan,
    "float": _inexact(torch.positive),
    **{name: _inexact(getattr(torch, name)) for name in ("sqrt", "exp", "sin", "cos", "tan")},
}


def _chained(
    holds: Callable[[Tensor, Tensor], Tensor], pairs: Callable = itertools.pairwise
) -> Callable[..., Tensor]:
    def function(*values: Tensor) -> Tensor:
        results = [holds(*pair) for pair in pairs(values)] or [values[0] == values[0]]
        return functools.reduce(operator.and_, results)

    return function


# These take the numbers' values alone.
PREDICATES: dict[str, Callable[..., Bool[Tensor, "*#row"]]] = {
    "=": _chained(operator.eq),
    "/=": _chained(operator.ne, lambda values: itertools.combinations(values, 2)),
    "<": _chained(operator.lt),
    ">": _chained(operator.gt),
    "<=": _chained(operator.le),
    ">=": _chained(operator.ge),
    "zerop": lambda value: value == 0,
    "plusp": lambda value: value > 0,
    "minusp": lambda value: value < 0,
    "evenp": lambda value: value % 2 == 0,
    "oddp": lambda value: value % 2 == 1,
}
