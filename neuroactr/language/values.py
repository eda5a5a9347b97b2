"""What a slot can hold."""

from dataclasses import dataclass


@dataclass(frozen=True)
class String:
    """A Lisp string. It keeps its case, and ACT-R compares it without."""

    text: str


@dataclass(frozen=True)
class Variable:
    """A production's variable, named in lower case without its `=`. `=goal` is `Variable("goal")`."""

    name: str


# A plain `str` is a symbol in lower case, "t" among them. `None` is nil.
Value = None | str | String | int | float
Term = Value | Variable
