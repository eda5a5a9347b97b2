"""Reads a network in the Bayesian Interchange Format."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from neuroactr.bayes.network import BayesianNetwork, Node, check_size, nearest, row_name
from neuroactr.io.errors import NeuroactrError, Place, located
from neuroactr.io.text import plain_name

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<![\w.+-])0,(?!0*[01]\b)\d+(?![\w.])")  # as two numbers, one is over 1
_EXPECTED = {
    "WORD": "a name",
    "QUOTED": "a name",
    "COUNT": "the number of states",
    "NUMBERS": "probabilities",
}


def parse_bif(text: str, file: str = "<text>") -> BayesianNetwork:
    """Return the network in the text of a BIF file. Errors give `file`, with the line and the cause."""
    try:
        blocks: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        raise _syntax_error(error, text, file) from None
    reader = _Reader(file)
    for block in blocks:
        if block.data == "variable":
            reader.declare(*block.children)
    for block in blocks:
        if block.data == "probability":
            reader.fill(*block.children)
    if not reader.nodes:
        raise NeuroactrError(f"{file}: the file declares no variables.")
    for node in reader.nodes.values():
        if node.table is None:
            raise node.fault(f"the variable '{node.name}' has no probability block.")
    titles = [_joined(block.children) for block in blocks if block.data == "network"]
    name = next((title for title in titles if title.lower() not in ("", "unknown")), plain_name(file).stem)
    return BayesianNetwork(reader.nodes.values(), name)


@functools.cache
def _parser() -> Lark:
    return Lark.open("bif.lark", rel_to=__file__, parser="lalr")


def _syntax_error(error: Any, text: str, file: str) -> NeuroactrError:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        line, column, found = text.rstrip().count("\n") + 1, 1, "the file ends"
    else:
        line, column, rest = error.line, error.column, text[error.pos_in_stream :]
        found = f"found {rest.split(maxsplit=1)[0][:30]!r}"
        if rest.startswith("/*") or (rest.startswith('"') and '"' not in rest[1:].partition("\n")[0]):
            found = f"this {'comment' if rest[0] == '/' else 'quotation'} is never closed"
    spellings = {each.name: each.pattern.value for each in _parser().terminals if each.pattern.type == "str"}
    names = error.interactive_parser.accepts() if isinstance(error, UnexpectedToken) else error.allowed
    expected = {_EXPECTED.get(name) or f"'{spellings[name]}'" for name in names & {*_EXPECTED, *spellings}}
    return NeuroactrError(
        located(Place(file, line, column), f"expected {' or '.join(sorted(expected))}, but {found}.")
    )


def _text(token: Token) -> str:
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.type == "QUOTED" else str(token)


def _joined(tokens: Sequence[Token]) -> str:
    return " ".join(map(_text, tokens))


def _readings(names: Tree) -> tuple[list[str], list[str]]:
    """Return a list's words, and the phrases between its commas. Either may be what is meant."""
    tokens: list[Any] = names.children
    groups = itertools.groupby(tokens, key=lambda token: token.type == "COMMA")
    phrases = [list(group) for is_comma, group in groups if not is_comma]
    return [_text(token) for phrase in phrases for token in phrase], list(map(_joined, phrases))


def _list_of(count: int, names: Tree) -> list[str]:
    words, phrases = _readings(names)
    return phrases if len(phrases) == count else words


class _Reader:
    """Turns blocks into nodes. `BayesianNetwork` checks whatever is not particular to the format."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.nodes: dict[str, Node] = {}

    def _place(self, token: Any) -> Place:
        return Place(self._file, token.line, token.column)

    def _fault(self, token: Token, message: str) -> NeuroactrError:
        return NeuroactrError(located(self._place(token), message))

    def declare(self, keyword: Token, *parts: Any) -> None:
        name = _joined([part for part in parts if isinstance(part, Token)])
        types = [part.children for part in parts if isinstance(part, Tree)]
        if name in self.nodes:
            raise self._fault(keyword, f"the variable '{name}' is declared twice.")
        if len(types) != 1:
            example = "type discrete [ 2 ] { yes, no };"
            raise self._fault(keyword, f"the variable '{name}' needs one line such as: {example}")
        count: Any = types[0][0]
        states = _list_of(int(count), types[0][1])
        if len(states) != int(count) or not states:
            raise self._fault(
                count, f"the variable '{name}' is to have {count} states, and lists {len(states)}."
            )
        if len(set(states)) < len(states):
            twice = next(state for state in states if states.count(state) > 1)
            raise self._fault(count, f"the variable '{name}' lists the state '{twice}' twice.")
        self.nodes[name] = Node(name, states, None, place=self._place(keyword))

    def fill(self, keyword: Token, *parts: Tree) -> None:
        name, *parents = self._family(keyword, [part for part in parts if part.data == "names"])
        if self.nodes[name].table is not None:
            raise self._fault(keyword, f"the variable '{name}' has a second probability block.")
        rows: dict[tuple[str, ...], Sequence[float]] = {}
        places: dict[tuple[str, ...], Place] = {}
        node = replace(
            self.nodes[name], table=rows, parents=parents, place=self._place(keyword), row_places=places
        )
        entries: list[Any] = [part.children for part in parts if part.data != "names"]
        # A default is for the rows that nothing else gives, wherever it stands.
        for opening, *rest in sorted(entries, key=lambda entry: entry[0].type == "DEFAULT"):
            for key, row in self._rows(node, opening, rest).items():
                if key not in rows:
                    rows[key], places[key] = row, self._place(opening)
                elif opening.type != "DEFAULT":
                    message = f"{row_name(name, key)} is given twice, first on line {places[key].line}."
                    raise self._fault(opening, message)
        self.nodes[name] = node

    def _family(self, keyword: Token, lists: Sequence[Tree]) -> list[str]:
        """Return the variable of a probability block, and then its parents."""
        first, *given = (
            phrases if all(phrase in self.nodes for phrase in phrases) else words
            for words, phrases in map(_readings, lists)
        )
        family = first + (given[0] if given else [])
        for name in family:
            if name not in self.nodes:
                hint = nearest(name, self.nodes) if self.nodes else "The file declares none."
                raise self._fault(keyword, f"unknown variable '{name}'. {hint}")
        if not first or (given and len(first) > 1):
            raise self._fault(keyword, "a probability block is for one variable: probability ( A | B, C ).")
        return family

    def _rows(self, node: Node, opening: Token, rest: list[Any]) -> Mapping[tuple[str, ...], Sequence[float]]:
        if opening.type == "OPEN":
            return {tuple(_list_of(len(node.parents), rest[0])): self._numbers(rest[1:])}
        states = [self.nodes[parent].states for parent in node.parents]
        check_size(node, [*map(len, states), len(node.states)])
        numbers, keys = self._numbers(rest), list(itertools.product(*states))
        if opening.type == "DEFAULT":
            return dict.fromkeys(keys, numbers)
        if len(numbers) != (needed := len(keys) * len(node.states)):
            message = f"the table of '{node.name}' needs {needed} probabilities, and has {len(numbers)}."
            raise self._fault(opening, message)
        # The variable's own state changes slowest, and its last parent's fastest.
        return {key: numbers[position :: len(keys)] for position, key in enumerate(keys)}

    def _numbers(self, lines: Sequence[Token]) -> list[float]:
        numbers = []
        for line in lines:
            if found := _DECIMAL_COMMA.search(line):
                raise self._fault(line, f"'{found[0][:30]}' has a decimal comma. Write it with a point.")
            for word in line.replace(",", " ").split():
                if not _NUMBER.fullmatch(word):
                    raise self._fault(line, f"'{word[:30]}' is not a probability. Write one as 0.25.")
                numbers.append(float(word))
        return numbers
