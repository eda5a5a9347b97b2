"""Values as Lisp prints them, and the supported directives of `format`."""

import re
import struct
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from neuroactr.io.errors import ModelError
from neuroactr.language.values import Ratio, String, Value

NUMBER = re.compile(r"[+-]?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:[esfdl][+-]?\d+)?)", re.ASCII)
# What a word processor puts for a quote mark or a minus sign, and a space that cannot be seen.
TYPESET = re.compile(r"^[\u2018\u201c\u201e]|^[\u2013\u2212](?=\.?\d)|\u200b")
_PLAIN_SYMBOL = re.compile(r"(?!#|\.+$)[^\s()\"';`,|\\]+")
_PACKAGE_MARK = re.compile(r".:")
_DIRECTIVE = re.compile(r"~((?:\d{1,3}|'.)?(?:,(?:\d{1,3}|'.)?)*)([:@]*)(\n[ \t]*|.|$)", re.DOTALL)
# Directive -> the prefix arguments (a number or a character each) and the flags that it may have.
_FORMS = {
    "a": ("n", "@"),
    "s": ("n", "@"),
    "d": ("nc", "@:"),
    "f": ("nn", "@"),
    "%": ("n", ""),
    "&": ("", ""),
    "~": ("n", ""),
    "\n": ("", ""),
}


def show(value: Value) -> str:
    """Return `value` as `princ` prints it: symbols in upper case, floats as their shortest 32-bit digits."""
    if value is None:
        return "NIL"
    if isinstance(value, String):
        return value.text
    if isinstance(value, str):
        return value.upper()
    return str(value) if isinstance(value, int) else _show_float(value)


def spell(value: Value) -> str:
    """Return the text that reads back as `value`."""
    if isinstance(value, Ratio):
        return str(Fraction(value).limit_denominator(10**9))
    if value is None:
        return "nil"
    if isinstance(value, String):
        return '"' + re.sub(r'(["\\])', r"\\\1", value.text) + '"'
    if not isinstance(value, str):
        return repr(value)
    misread = NUMBER.fullmatch(value) or _PACKAGE_MARK.search(value) or TYPESET.search(value)
    if _PLAIN_SYMBOL.fullmatch(value) and not misread:
        return value
    upper = value.upper() if value.upper().lower() == value else value
    return "|" + re.sub(r"([|\\])", r"\\\1", upper) + "|"


def format_values(template: str, values: Sequence[Value]) -> str:
    """Return what `(format nil template values...)` returns."""
    check_template(template, len(values))
    remaining = iter(values)
    text, position = "", 0
    for match in _DIRECTIVE.finditer(template):
        text += template[position : match.start()]
        position = match.end()
        prefix, flags, letter = _parts(match)
        if letter in "asdf":
            text += _format_value(next(remaining), letter, prefix, flags)
        elif letter in "%~":
            text += ("\n" if letter == "%" else "~") * int(prefix[0] or 1)
        elif letter == "&" and text and not text.endswith("\n"):
            text += "\n"
    return text + template[position:]


@lru_cache(maxsize=1024)
def check_template(template: str, count: int) -> None:
    """Raise `ModelError` unless `format_values` can fill `template` from `count` values."""
    needed = 0
    for match in _DIRECTIVE.finditer(template):
        prefix, flags, letter = _parts(match)
        kinds, allowed = _FORMS.get(letter, ("", ""))
        given = [(index, "c" if part[0] == "'" else "n") for index, part in enumerate(prefix) if part]
        if letter not in _FORMS or set(flags) - set(allowed) or any(kinds[i : i + 1] != k for i, k in given):
            raise ModelError(
                f"the format directive {match[0]!r} is not supported. Use ~a, ~s, ~d, ~f, ~%, ~& or ~~."
            )
        needed += letter in "asdf"
    if needed > count:
        raise ModelError(f"the format string needs {needed} values and is given {count}.")


def _parts(match: re.Match[str]) -> tuple[list[str], str, str]:
    prefix = re.findall(r",('.|\d*)", "," + match[1], re.DOTALL)
    return [*prefix, "", ""], match[2], match[3][:1].lower()


def _format_value(value: Value, letter: str, prefix: list[str], flags: str) -> str:
    width = int(prefix[0] or 0)
    if letter in "as":
        text = show(value)
        if letter == "s" and isinstance(value, str | String):
            text = spell(value) if isinstance(value, String) else spell(value).upper()
        return text.rjust(width) if "@" in flags else text.ljust(width)
    sign = "+" if "@" in flags else ""
    if letter == "d" and isinstance(value, int):
        return format(value, sign + ("," if ":" in flags else "")).rjust(width, prefix[1][1:] or " ")
    if letter == "f" and isinstance(value, int | float) and _digits(value).is_finite():
        return _fixed(value, width, int(prefix[1]) if prefix[1] else None, sign).rjust(width)
    return show(value).rjust(width)


def _fixed(value: float, width: int, decimals: int | None, sign: str) -> str:
    number = _digits(value)
    whole, _, fraction = format(number, sign + "f").partition(".")
    if decimals is None:
        room = width - len(whole) - 1 + (abs(number) < 1)
        decimals = max(1, min(room, len(fraction)) if width else len(fraction))
    if decimals < len(fraction):
        number = Decimal(_single(value))  # 2.675 is stored as 2.67499..., and rounds down
    rounded = number.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP, Context(prec=1100))
    text = format(rounded, sign + "f") + ("" if decimals else ".")
    # Lisp gives up the zero before the point when it does not fit.
    return re.sub(r"^([+-]?)0\.(?=\d)", r"\1.", text) if 0 < width < len(text) else text


def _digits(value: float) -> Decimal:
    """Return the shortest decimal that is the same 32-bit float as `value`."""
    for precision in range(9):
        text = f"{_single(value):.{precision}e}"
        if _single(float(text)) == _single(value):
            break
    return Decimal(text)


def _single(value: float) -> float:
    try:
        return struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return value * float("inf")


def _show_float(value: float) -> str:
    number = _digits(value)
    if not number.is_finite():
        return str(number).upper()
    plain = number == 0 or Decimal("0.001") <= abs(number) < 10**7
    digits, mark, exponent = format(number, "f" if plain else "e").partition("e")
    return digits + ("" if "." in digits else ".0") + mark + exponent.lstrip("+")
