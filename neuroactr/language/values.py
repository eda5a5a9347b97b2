"""What a slot can hold."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

LARGEST_NUMBER = 3.4e38  # ACT-R computes in 32-bit floats


@dataclass(frozen=True)
class String:
    """A Lisp string. It keeps its case, and ACT-R compares it without."""

    text: str


class Ratio(float):
    """A number written as `1/3`. To Lisp it is exact, and no float."""


@dataclass(frozen=True)
class Variable:
    """A production's variable, named in lower case without its `=`. `=goal` is `Variable("goal")`."""

    name: str


# A plain `str` is a symbol in lower case, "t" among them. `None` is nil.
Value = None | str | String | int | float
Term = Value | Variable


def names_in(text: str) -> list[str]:
    """Return the symbols of a long list that is written as one text."""
    return text.split()


def python_value(value: Any) -> Value:
    """Return what a slot holds for a value from Python, or raise `TypeError` if no slot can hold it."""
    value = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
    if value is None or isinstance(value, bool):
        return "t" if value else None
    if isinstance(value, str):
        return None if value.lower() == "nil" else value.lower()
    if isinstance(value, String):
        return value
    if isinstance(value, Real) and abs(value) <= LARGEST_NUMBER:  # type: ignore[operator]
        return int(value) if isinstance(value, Integral) else float(value)
    raise TypeError(f"no slot can hold {value!r}")
