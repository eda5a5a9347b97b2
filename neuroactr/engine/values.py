"""Slot values as 64-bit integer codes.

A number is the bit pattern of its float64. Everything else is a negative integer whose bits read
as NaN, so that order tests fail on it with no further check. The low byte holds what a test
ignores: whether a number is a Lisp float, and which spelling of a string it is.
"""

import functools
import operator
import struct
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.io.errors import ModelError
from neuroactr.language.values import Ratio, String, Value

Codes = Int[Tensor, "..."]
_Code = TypeVar("_Code", int, Tensor)

TEST_BITS = -256  # what a slot test compares
MERGE_BITS = -128  # what merging compares: 3 and 3.0 differ, spellings do not
FLOAT_BIT = 128

# Non-numbers are numbered in ranges: symbols from 0, then strings, then chunks made at run time.
STRINGS, IN_BUFFER, STORED, _END = (n << 32 for n in range(1, 5))

FIRST_SOUND = STORED + (1 << 31)  # the k-th sound that an agent hears, beyond any row of its memory

ORDERS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def code_of(index: _Code) -> _Code:
    """Return the code of the non-number with this index."""
    return ~index << 8


def index_of(code: _Code) -> _Code:
    """Invert `code_of`. A number's index is outside every range."""
    return ~(code >> 8)


NIL, TRUE = code_of(0), code_of(1)


def numbers(codes: Codes) -> Float[Tensor, "..."]:
    """Return the codes as float64, NaN where they are not numbers."""
    return (codes & TEST_BITS).view(torch.float64)


def number_of(code: int) -> float:
    """Return one code as `numbers` does."""
    return struct.unpack("d", struct.pack("q", code & TEST_BITS))[0]


def integer_codes(values: Tensor) -> Codes:
    """Return the codes of exact numbers: integers, or ratios to 44 bits."""
    return ((values.double() + 0.0).view(torch.int64) + 128) & TEST_BITS  # + 0.0 turns -0.0 into 0.0


def float_codes(values: Tensor) -> Codes:
    """Return the codes of Lisp's 32-bit floats."""
    return (values.float().double() + 0.0).view(torch.int64) | FLOAT_BIT


def truth_codes(holds: Bool[Tensor, "..."]) -> Codes:
    """Return t where `holds`, and nil elsewhere."""
    return NIL + holds * (TRUE - NIL)


def within(codes: Codes, start: int, stop: int) -> Bool[Tensor, "..."]:
    """Tell which codes have an index from `start` up to `stop`."""
    index = index_of(codes)
    return (index >= start) & (index < stop)


def made_at_run_time(code: int) -> bool:
    """Tell whether a code names a chunk that the model file does not."""
    return IN_BUFFER <= index_of(code) < _END


def is_chunk(codes: Codes) -> Bool[Tensor, "..."]:
    """Tell which codes name a chunk. Every symbol but nil and t does."""
    return within(codes, 2, STRINGS) | within(codes, IN_BUFFER, _END)


def equal(left: Codes, right: Codes | int) -> Bool[Tensor, "..."]:
    """Tell where two values pass ACT-R's equality test."""
    return (left ^ right).bitwise_and_(TEST_BITS).logical_not()


def passes(held: Codes, modifier: str, wanted: Codes) -> Bool[Tensor, "..."]:
    """Apply a slot test."""
    if modifier in ORDERS:
        return ORDERS[modifier](numbers(held), numbers(wanted))
    return equal(held, wanted) if modifier == "=" else ~equal(held, wanted)


@functools.lru_cache(maxsize=4096, typed=True)
def _number_code(value: float) -> int:
    inexact = isinstance(value, float) and not isinstance(value, Ratio)
    number = float(np.float32(value) if inexact else value) + 0.0
    bits = struct.unpack("q", struct.pack("d", number))[0]
    return (bits + 128) & TEST_BITS | inexact * FLOAT_BIT  # rounded as in `integer_codes`


class Symbols:
    """Translates between values and their codes."""

    def __init__(self) -> None:
        self.names: list[str | None] = [None, "t"]
        self._codes: dict[str | String | None, int] = {None: NIL, "t": TRUE}
        self._strings: dict[str, int] = {}
        self._spellings: list[list[String]] = []

    def encode(self, value: Value) -> int:
        """Return the code of `value`, making one if it is new."""
        if isinstance(value, int | float):
            return _number_code(value)
        if value not in self._codes:
            self._codes[value] = self._string(value) if isinstance(value, String) else self._symbol(value)
        return self._codes[value]

    def decode(self, code: int) -> Value:
        """Return the value with this code. A chunk made at run time gets a name for display."""
        index = index_of(code)
        if 0 <= index < STRINGS:
            return self.names[index]
        if STRINGS <= index < IN_BUFFER:
            return self._spellings[index - STRINGS][code & ~MERGE_BITS]
        if FIRST_SOUND <= index < _END:
            return f"audio-event{index - FIRST_SOUND}"
        if made_at_run_time(code):
            return f"chunk{index - STORED}" if index >= STORED else f"buffer-chunk{index - IN_BUFFER}"
        number = number_of(code)
        if code & FLOAT_BIT:
            return float(str(np.float32(number)))  # the digits that Lisp would print
        return int(number) if number.is_integer() else number

    def strings(self) -> list[str]:
        """Return the first spelling of every string, in the order of their codes."""
        return [spellings[0].text for spellings in self._spellings]

    def _symbol(self, name: str | None) -> int:
        self.names.append(name)
        return code_of(len(self.names) - 1)

    def _string(self, string: String) -> int:
        index = self._strings.setdefault(string.text.lower(), len(self._strings))
        if index == len(self._spellings):
            self._spellings.append([])
        spellings = self._spellings[index]
        if len(spellings) == FLOAT_BIT:
            raise ModelError(f'the string "{string.text}" has over {FLOAT_BIT} spellings that differ in case')
        spellings.append(string)
        return code_of(STRINGS + index) | len(spellings) - 1
