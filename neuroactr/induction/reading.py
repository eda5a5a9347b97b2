"""Reads equations: one to a line, `function(arguments) = result`."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from neuroactr.induction.terms import (
    CONS,
    EMPTY,
    SUCCESSOR,
    TRUE,
    Rule,
    Term,
    brief,
    list_of,
    numeral,
    subterms,
    term,
)
from neuroactr.io.errors import NeuroactrError, Place, located
from neuroactr.io.text import read_text

Source = str | os.PathLike[str] | Iterable[str]
LARGEST_NUMERAL = 1_000_000
LARGEST_EXAMPLE = 10_000  # constructors in its inputs; the search's memory grows with their square


class _Mistake(Exception):
    def __init__(self, token: Token, cause: str) -> None:
        self.column, self.cause = token.column or 1, cause


class _Terms(Transformer):
    """Builds terms while lark parses, so that no depth of nesting needs recursion."""

    def named(self, children: Sequence[Any]) -> Term:
        name, *arguments = children
        if name.startswith("_"):
            raise _Mistake(name, "a name starts with a letter: a capital for a variable")
        if arguments and name[0].isupper():
            raise _Mistake(name, f"'{name}' has a capital, so it is a variable and takes no arguments")
        return term(str(name), tuple(arguments))

    def number(self, children: Sequence[Token]) -> Term:
        if float(children[0]) > LARGEST_NUMERAL:
            raise _Mistake(children[0], f"a numeral can be at most {LARGEST_NUMERAL:,}")
        return numeral(int(float(children[0])))

    def tail(self, children: Sequence[Term]) -> tuple[Term]:
        return (children[0],)

    def list(self, children: Sequence[Any]) -> Term:
        has_tail = children and isinstance(children[-1], tuple)
        return list_of(children[:-1], children[-1][0]) if has_tail else list_of(children, EMPTY)

    def value(self, children: Sequence[Term]) -> Term:
        return children[0]

    def guard(self, children: Sequence[Term]) -> tuple[Term, Term]:
        return children[0], children[1] if children[1:] else TRUE

    def equation(self, children: Sequence[Any]) -> tuple[Any, ...]:
        return children[0], children[1], tuple(children[2:])


@cache
def _parser() -> Lark:
    starts = ["equation", "value"]
    return Lark.open("equations.lark", rel_to=__file__, parser="lalr", start=starts, transformer=_Terms())


def _parse(text: str, start: str, file: str, line: int) -> Any:
    form = " An equation looks like take(2,[A,B,C]) = [A,B]." if start == "equation" else ""
    try:
        return _parser().parse(unicodedata.normalize("NFC", text), start=start)
    except _Mistake as mistake:
        column, cause = mistake.column, f"{mistake.cause}."
    except UnexpectedCharacters as error:
        column, cause = error.column, f"unexpected {error.char!r}.{form}"
    except UnexpectedToken as error:
        ended = error.token.type == "$END"
        column = len(text.rstrip()) + 1 if ended else error.column
        cause = "the line ends too early." if ended else f"unexpected '{error.token[:40]}'."
        unclosed = [close for opened, close in ("()", "[]") if text.count(opened) > text.count(close)]
        cause += f" A '{unclosed[0]}' is missing." if unclosed else form
    raise NeuroactrError(located(Place(file, line, column), cause))


def read_term(text: str) -> Term:
    return _parse(text, "value", "<term>", 1)


def source_lines(source: Source, role: str) -> tuple[str, list[str]]:
    """Return a name for messages and the lines, given a path or the lines themselves."""
    if isinstance(source, str | os.PathLike):
        return str(source), read_text(source).split("\n")
    return f"<{role}>", [line for text in source for line in text.removesuffix("\n").split("\n")]


def read_rules(source: Source | None, role: str) -> list[Rule]:
    """Return the equations of a file or a list of lines. A source that is given must hold some."""
    if source is None:
        return []
    file, lines = source_lines(source, role)
    rules = []
    for number, line in enumerate(lines, 1):
        if line.partition("#")[0].strip():
            left, right, guards = _parse(line, "equation", file, number)
            rules.append(Rule(left, right, guards, Place(file, number, 1)))
            _check(rules[-1], role)
    if not rules:
        raise NeuroactrError(f"{file}: there are no equations. Write one to a line, as in last([A,B]) = B.")
    return rules


def _check(rule: Rule, role: str) -> None:
    left = rule.left
    if not left.arguments or left.head == CONS or left.symbol == (SUCCESSOR, 1):
        raise fault(rule, f"the left side must be a function with its arguments, not {brief(left)}.")
    if rule.guards and role != "library":
        raise fault(rule, "only a rule of a library can have a condition.")
    if role in ("examples", "background") and left.size > LARGEST_EXAMPLE:
        raise fault(
            rule,
            f"the inputs have {left.size:,} constructors, and the limit is {LARGEST_EXAMPLE:,}. "
            "Use the smallest inputs, and keep large ones for --test.",
        )
    known = {part for part in subterms(left) if part.is_variable}
    for part in subterms(*rule.evaluated):
        if part.is_variable and part not in known:
            raise fault(rule, f"the variable {part} is not on the left side. A constant is in lower case.")
    if not all(value.ground for _, value in rule.guards):
        raise fault(rule, "a condition compares with a constant, not with a variable.")


def fault(rule: Rule, message: str) -> NeuroactrError:
    return NeuroactrError(located(rule.place, message))


def line_of(rule: Rule, seen_from: Rule) -> str:
    """Return how a message about `seen_from` refers to `rule`."""
    assert rule.place and seen_from.place
    return f"line {rule.place.line}" + (f" of {rule.place.file}" * (rule.place.file != seen_from.place.file))


def check_functions(equations: Sequence[Rule], library: Sequence[Rule]) -> None:
    """Raise unless each function has one arity, and is called only on the right of the library's rules."""
    first: dict[str, Rule] = {}
    for rule in (*equations, *library):
        first.setdefault(rule.left.head, rule)
    for rule, values in [
        *((rule, [*rule.left.arguments, rule.right]) for rule in equations),
        *((rule, [*rule.left.arguments]) for rule in library),
    ]:
        for part in subterms(*values):
            if part.arguments and part.head in first:
                cause = f"{part.head} is a function ({line_of(first[part.head], rule)})"
                raise fault(rule, f"{cause}, so it cannot be part of a value. Write its result here.")
        for part in subterms(rule.left, *rule.evaluated):
            if part.arguments and part.head in first and part.symbol != first[part.head].left.symbol:
                other = first[part.head]
                raise fault(
                    rule,
                    f"{part.head} has {len(part.arguments)} argument(s) here, "
                    f"but {len(other.left.arguments)} on {line_of(other, rule)}.",
                )
