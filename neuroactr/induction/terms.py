"""Terms and rules. Equal terms are one object, so comparing or hashing them costs the same at any depth."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from neuroactr.io.errors import Place

CONS, SUCCESSOR = "[|]", "s"


class Term:
    """A name with its arguments. Make one with `term`, never directly."""

    __slots__ = ("__weakref__", "arguments", "ground", "head", "is_variable", "size", "symbol", "vague")

    def __init__(self, head: str, arguments: tuple["Term", ...]) -> None:
        self.head, self.arguments = head, arguments
        self.symbol = (head, len(arguments))
        self.is_variable = head[0].isupper() or head[0] == "_"
        size, ground, vague = 1, not self.is_variable, head == "_"
        for argument in arguments:
            size += argument.size
            ground = ground and argument.ground
            vague = vague or argument.vague
        self.size: int = size
        self.ground: bool = ground
        self.vague: bool = vague  # it holds `ANY`

    def __reduce__(self) -> tuple[object, ...]:
        return term, (self.head, self.arguments)

    def __repr__(self) -> str:
        text: list[str] = []
        pending: list[Term | str] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                text.append(item)
            else:
                pending += reversed(_pieces(item))
        return "".join(text)


Binding = dict[Term, Term]
_LIVING: WeakValueDictionary[tuple[str, tuple[Term, ...]], Term] = WeakValueDictionary()


def term(head: str, arguments: tuple[Term, ...] = ()) -> Term:
    """Return the term with this head and these arguments. A head with a capital makes a variable."""
    found = _LIVING.get((head, arguments))
    if found is None:
        found = _LIVING[head, arguments] = Term(head, arguments)
    return found


EMPTY, ZERO, TRUE = term("[]"), term("0"), term("true")
ANY = term("_")  # in the search, a part of a value that the examples leave open


def numeral(number: int) -> Term:
    result = ZERO
    for _ in range(number):
        result = term(SUCCESSOR, (result,))
    return result


def list_of(items: Sequence[Term], tail: Term = EMPTY) -> Term:
    for item in reversed(items):
        tail = term(CONS, (item, tail))
    return tail


def _pieces(whole: Term) -> list[Term | str]:
    """Return the text of the outermost list, numeral or constructor, with the terms inside it."""
    if whole.symbol == (SUCCESSOR, 1):
        count = 0
        while whole.symbol == (SUCCESSOR, 1):
            count, whole = count + 1, whole.arguments[0]
        return [str(count)] if whole is ZERO else [f"{SUCCESSOR}(" * count, whole, ")" * count]
    pieces: list[Term | str] = []
    if whole.head == CONS:
        while whole.head == CONS:
            pieces += ("," if pieces else "[", whole.arguments[0])
            whole = whole.arguments[1]
        return [*pieces, "]"] if whole is EMPTY else [*pieces, "|", whole, "]"]
    for argument in whole.arguments:
        pieces += ("," if pieces else "(", argument)
    return [whole.head, *pieces, ")"] if pieces else [whole.head]


def brief(whole: Term, most: int = 120) -> str:
    """Return the start of a term's text, for a message."""
    text = str(whole)
    return text if len(text) <= most else text[:most] + "..."


def subterms(*wholes: Term) -> Iterator[Term]:
    """Yield each distinct subterm once, outermost and leftmost first."""
    seen, pending = set(), list(reversed(wholes))
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            yield part
            pending += reversed(part.arguments)


def variables(*wholes: Term) -> list[Term]:
    """Return the variables from left to right, each as often as it occurs."""
    found, pending = [], list(reversed(wholes))
    while pending:
        part = pending.pop()
        if part.is_variable:
            found.append(part)
        elif not part.ground:
            pending += reversed(part.arguments)
    return found


def match(patterns: Iterable[Term], values: Iterable[Term]) -> Binding | None:
    """Return what the patterns' variables stand for, or None. A variable in a value counts as a constant."""
    binding: Binding = {}
    pending = list(zip(patterns, values, strict=True))
    while pending:
        pattern, value = pending.pop()
        if pattern.ground:
            if pattern is not value:
                return None
        elif pattern.is_variable:
            if binding.setdefault(pattern, value) is not value:
                return None
        elif pattern.symbol == value.symbol:
            pending += zip(pattern.arguments, value.arguments, strict=True)
        else:
            return None
    return binding


def substitute(whole: Term, binding: Mapping[Term, Term], unbound: Term | None = None) -> Term:
    """Replace the variables. One that is not in `binding` becomes `unbound`, or else stays."""
    if whole.ground:
        return whole
    if whole.is_variable:
        return binding.get(whole) or unbound or whole
    return term(whole.head, tuple([substitute(part, binding, unbound) for part in whole.arguments]))


def replace(whole: Term, changes: Mapping[Term, Term], heads: Mapping[str, str]) -> Term:
    """Replace whole subterms, and rename the heads of those that have arguments."""
    if whole in changes or not whole.arguments:
        return changes.get(whole, whole)
    arguments = tuple([replace(part, changes, heads) for part in whole.arguments])
    return term(heads.get(whole.head, whole.head), arguments)


@dataclass(frozen=True)
class Rule:
    """`left = right`, provided that each guard's term has the guard's value. An example has no guards."""

    left: Term
    right: Term
    guards: tuple[tuple[Term, Term], ...] = ()
    place: Place | None = field(default=None, compare=False)

    @property
    def evaluated(self) -> list[Term]:
        """The terms in which the rule can call functions."""
        return [*(test for test, _ in self.guards), self.right]

    def replaced(self, changes: Mapping[Term, Term], heads: Mapping[str, str] | None = None) -> "Rule":
        left, *tests, right = (replace(part, changes, heads or {}) for part in (self.left, *self.evaluated))
        guards = tuple(zip(tests, (value for _, value in self.guards), strict=True))
        return Rule(left, right, guards, self.place)

    def __str__(self) -> str:
        tests = [str(test) if value is TRUE else f"{test} = {value}" for test, value in self.guards]
        return f"{self.left} = {self.right}" + (f" if {', '.join(tests)}" if tests else "")


def by_function(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(rule.left.head, []).append(rule)
    return groups


def calls(rule: Rule, functions: Iterable[str]) -> list[Term]:
    """Return the rule's calls of these functions."""
    names = set(functions)
    return [part for part in subterms(*rule.evaluated) if part.arguments and part.head in names]
