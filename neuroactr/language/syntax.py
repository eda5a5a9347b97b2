"""Text becomes S-expressions. Nothing is evaluated."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from neuroactr.io.errors import ModelError, Place, located
from neuroactr.language.nodes import MAX_DEPTH, Node
from neuroactr.language.printing import NUMBER, TYPESET
from neuroactr.language.values import LARGEST_NUMBER, Ratio, String, Value

MAX_CHARACTERS = 64_000_000
MAX_LISTS = 1_000_000
MAX_PRODUCTIONS = 200_000
_WORD = re.compile("[^ ]+")
_PREFIXES = {"'": "quote", "#'": "function", "`": "backquote", ",": "unquote"}


def read_forms(text: str, file: str, commands: Collection[str] = ()) -> list[Node]:
    """Return the top-level forms of `text`. Knowing the `commands` helps to place a bad parenthesis."""
    _check_size(text, file)
    try:
        forms = _parser(file).parse(text)
    except UnexpectedCharacters as error:
        what = {'"': "this string is never closed", "|": "this '|' is never closed"}
        cause = what.get(error.char, f"unexpected character {error.char!r}")
        raise ModelError(located(Place(file, error.line, error.column), f"{cause}.")) from None
    except UnexpectedToken as error:
        raise _unfinished(error, text, file, commands) from None
    return _balanced(forms, file, commands)  # type: ignore[arg-type]


def _check_size(text: str, file: str) -> None:
    """Count marks, even in comments, since parsing a file that is past a limit could take minutes."""
    for count, limit, what in (
        (len(text), MAX_CHARACTERS, "characters"),
        (text.count("==>"), MAX_PRODUCTIONS, "productions"),
        (text.count("("), MAX_LISTS, "chunks and other lists"),
        (sum(map(text.count, ("'", "`", ",", "#"))), MAX_LISTS, "quote marks, commas and # signs"),
    ):
        if count > limit:
            raise ModelError(f"{file}: the file has {count:,} {what}, and the limit is {limit:,}.")


@lru_cache(maxsize=65536)
def read_atom(text: str) -> Value:
    """Return the number, symbol or nil that `text` spells. Raises `ValueError` for an impossible number."""
    lower = text.lower()
    if NUMBER.fullmatch(lower):
        return _number(lower)
    name = re.sub(r"\\(.)|\|", lambda match: match[1] or "", lower, flags=re.DOTALL)
    return None if name == "nil" else name


def _number(text: str) -> int | float:
    number: int | float
    if "/" in text:
        if not int(text.partition("/")[2]):
            raise ValueError(text)
        ratio = Fraction(text)
        number = int(ratio) if ratio.denominator == 1 or abs(ratio) > LARGEST_NUMBER else Ratio(ratio)
    elif text.lstrip("+-").removesuffix(".").isdigit():
        number = int(text.removesuffix("."))
    else:
        number = float(re.sub("[sfdl]", "e", text))
    if abs(number) > LARGEST_NUMBER:
        raise ValueError(text)
    return number


def _spliced(children: Sequence[Any]) -> list[Any]:
    """Open up the runs of atoms, and drop the comments."""
    return [item for child in children if child for item in (child if isinstance(child, list) else (child,))]


class _Nodes(Transformer):
    """Builds nodes while lark parses, so that no parse tree is ever held."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file

    def _at(self, token: Any, value: Value | tuple[Node, ...]) -> Node:
        return Node(value, self.file, token.line, token.column)

    def _atom(self, text: str, token: Any, offset: int) -> Node:
        if not text.isascii() and "|" not in text and (mark := TYPESET.search(text)):
            cause = (
                f"{text[:40]} has a word processor's {unicodedata.name(mark[0]).lower()}. Type it again with "
                "plain marks or, if it is part of a name, put the name between bars."
            )
        else:
            try:
                return Node(read_atom(text), self.file, token.line, token.column + offset)
            except ValueError:
                cause = f"the number {text[:40]} is out of range."
        raise ModelError(located(Place(self.file, token.line, token.column + offset), cause))

    def ATOM(self, token: Token) -> Node:
        return self._atom(token.value, token, 0)

    def WORDS(self, token: Token) -> list[Node]:
        return [self._atom(word[0], token, word.start()) for word in _WORD.finditer(token)]

    def STRING(self, token: Token) -> Node:
        return self._at(token, String(re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL)))

    def CHARACTER(self, token: Token) -> Node:
        return self._at(token, (self._at(token, "#\\"), self._at(token, String(token[2:]))))

    def prefixed(self, children: Sequence[Any]) -> Node:
        token, datum = children
        if token == "," and isinstance(datum.value, int | float):
            raise datum.fault("a comma stands before this number. Write 0.5, and put spaces between values.")
        return self._at(token, (self._at(token, _PREFIXES.get(token, str(token))), datum))

    def block(self, children: Sequence[Any]) -> None:
        return None

    def start(self, children: Sequence[Any]) -> list[Node | Token]:
        return _spliced(children)

    def list(self, children: Sequence[Any]) -> Node:
        node = self._at(children[0], tuple(_spliced(children[1:-1])))
        node.end = (children[-1].line, children[-1].column)
        return node


@lru_cache(maxsize=8)
def _parser(file: str) -> Lark:
    return Lark.open("lisp.lark", rel_to=__file__, parser="lalr", transformer=_Nodes(file))


def _is_command(node: Node, commands: Collection[str]) -> bool:
    # A chunk may be called p.
    return node.head in commands and [item.value for item in node.items()[1:2]] != ["isa"]


def _balanced(forms: list[Node | Token], file: str, commands: Collection[str]) -> list[Node]:
    """Return the forms, unless a ')' closes nothing."""
    nodes: list[Node] = []
    for form in forms:
        if isinstance(form, Token):
            raise _surplus(Place(file, form.line or 1, form.column or 1), nodes, commands)
        nodes.append(form)
    return nodes


def _surplus(stray: Place, before: list[Node], commands: Collection[str]) -> ModelError:
    """Blame the ')' that cut a command short and left its remains lying among the commands."""
    models = [form for form in before if form.head == "define-model"]
    body = models[-1].items()[2:] if models else before
    for previous, node in pairwise(body):
        if _is_command(previous, commands) and not _is_command(node, commands):
            message = (
                f"this ')' seems to end {previous} too early: {node} on line {node.line} is left "
                f"outside it, and the ')' on line {stray.line} closes nothing."
            )
            return ModelError(located(Place(stray.file, *previous.end), message))
    hint = f" The define-model was already closed on line {models[-1].end[0]}." if models else ""
    return ModelError(located(stray, f"this ')' closes nothing. Remove it.{hint}"))


def _unfinished(error: UnexpectedToken, text: str, file: str, commands: Collection[str]) -> ModelError:
    """Explain a file that ends, or a list that closes, in the middle of something."""
    stack = [item for item in error.state.value_stack if isinstance(item, Token)]
    comments = [token for token in stack if token.type == "_BEGIN"]
    last = (comments or stack[-1:] or [error.token])[0]
    place = Place(file, last.line or 1, last.column or 1)
    if comments:
        return ModelError(located(place, "this block comment is never closed. End it with |#."))
    if error.token.type != "$END" and last.type != "PREFIX":
        place = Place(file, error.line, error.column)
        cause = "this string is never closed" if error.token[:1] == '"' else f"unexpected {error.token[:2]!r}"
        return ModelError(located(place, f"{cause}."))
    if last.type == "PREFIX":
        return ModelError(located(place, f"nothing follows this {last} mark."))
    opened = sum(token.type == "OPEN" for token in stack)
    if opened > MAX_DEPTH:
        return ModelError(located(place, f"lists are nested more than {MAX_DEPTH} deep."))
    culprit = _swallower(read_forms(text + "\n" + ")" * opened, file)[-1], commands)
    if culprit is not None:
        return culprit.fault(f"a ')' is missing: {culprit} seems to run on into the forms after it.")
    return ModelError(located(place, "this '(' is never closed: a ')' is missing."))


def _swallower(form: Node, commands: Collection[str]) -> Node | None:
    """Find the first list that holds something which should have come after it."""
    inner = [item for item in form.items() if item.is_list]
    if form.head == "define-model":
        return next(filter(None, (_swallower(item, commands) for item in inner)), None)
    for item in inner:
        if _is_command(item, commands) and (item.column <= form.column or form.head in ("p", "p*")):
            return form
        if form.head in ("add-dm", "define-chunks") and any(part.is_list for part in item.items()):
            return form if _is_command(item, commands) else item
    return None
