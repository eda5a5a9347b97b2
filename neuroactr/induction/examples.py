"""A function's examples as a table, which the search reads forwards and backwards."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from neuroactr.induction.terms import (
    ANY,
    CONS,
    EMPTY,
    SUCCESSOR,
    Binding,
    Rule,
    Term,
    by_function,
    match,
    substitute,
    subterms,
    term,
    variables,
)

Values = tuple[Term, ...]
Path = tuple[int, ...]  # an argument's number, then the way down into it


class Example(NamedTuple):
    inputs: Values
    output: Term


def standard(inputs: Values, output: Term) -> Example:
    """Number the variables in order, so that examples which differ only in those names are equal."""
    names = {name: term(f"V{at}") for at, name in enumerate(dict.fromkeys(variables(*inputs)))}
    return Example(tuple([substitute(each, names) for each in inputs]), substitute(output, names, ANY))


def repeats(inputs: Values) -> int:
    found = variables(*inputs)
    return len(found) - len(set(found))


def is_simple(value: Term) -> bool:
    """Tell whether a value is a name or a number."""
    return value.head == SUCCESSOR or not (value.arguments or value is EMPTY)


class Table:
    """The distinct examples of one function."""

    def __init__(self, name: str, examples: Iterable[Example]) -> None:
        self.name, self.examples = name, tuple(dict.fromkeys(examples))
        self.arity = len(self.examples[0].inputs)
        self._values: dict[Values, Term | None] = dict(self.examples)
        self._sources: dict[Term, list[Values]] = {}
        self._general = [each for each in self.examples if not all(part.ground for part in each.inputs)]

    @cached_property
    def _compares(self) -> bool:
        """Only a function with a repeated variable in an example shows that it tells its variables apart."""
        return any(repeats(each.inputs) for each in self._general)

    @cached_property
    def order(self) -> list[int]:
        """The arguments, largest first: those narrow the choice of examples most."""
        return sorted(range(self.arity), key=lambda at: -sum(each.inputs[at].size for each in self.examples))

    @cached_property
    def recursive(self) -> set[tuple[tuple[str, int], int]]:
        """Each constructor and argument number through which the inputs can grow without end."""
        parts = subterms(*(part for each in self.examples for part in each.inputs))
        nested = {
            (part.symbol, at)
            for part in parts
            for at, inner in enumerate(part.arguments)
            if inner.symbol == part.symbol and part.head != CONS
        }
        return nested | {((CONS, 2), 1), ((SUCCESSOR, 1), 0)}

    @property
    def is_general(self) -> bool:
        """Whether the examples are rules already, as swap(pair(A,B)) = pair(B,A) is."""
        parts = subterms(*(part for each in self.examples for part in each.inputs))
        return not self._compares and all(part.is_variable or part.arguments for part in parts)

    @cached_property
    def is_flat(self) -> bool:
        """Whether the inputs are a classifier's attributes: constants or, among three or more, numerals."""
        parts = [part for each in self.examples for part in each.inputs]
        return all(part.ground and (part.size == 1 or (self.arity > 2 and is_simple(part))) for part in parts)

    @cached_property
    def constant_places(self) -> set[Path]:
        """The places where every example's inputs have one and the same ground term."""
        found = set()
        columns = zip(*(example.inputs for example in self.examples), strict=True)
        queue: list[tuple[Path, Values]] = [((at,), values) for at, values in enumerate(columns)]
        for path, values in queue:
            if len({value.symbol for value in values}) == 1:
                found |= {path} if values[0].ground and len(set(values)) == 1 else set()
                inner = zip(*(value.arguments for value in values), strict=True)
                queue += [((*path, at), parts) for at, parts in enumerate(inner)]
        return found

    @cached_property
    def commutes(self) -> bool:
        return self.arity == 2 and all(self.value(each.inputs[::-1]) is each.output for each in self.examples)

    def value(self, inputs: Values) -> Term | None:
        """Return the output for these inputs, if they are an instance of an example."""
        if inputs not in self._values:
            self._values[inputs] = self._instance(inputs)
        return self._values[inputs]

    def _instance(self, inputs: Values) -> Term | None:
        at = self.order[0]
        size = inputs[at].size
        for example in self._general:
            if example.inputs[at].size <= size:
                binding = match(example.inputs, inputs)
                if binding is not None and (not self._compares or all_differ(binding.values())):
                    return substitute(example.output, binding)
        return None

    def sources(self, output: Term) -> list[Values]:
        """Return the inputs, in `order`, that give this output. `ANY` marks what it leaves open."""
        if output not in self._sources:
            self._sources[output] = [
                tuple([substitute(example.inputs[at], binding, ANY) for at in self.order])
                for example in self.examples
                if output.vague or example.output.size <= output.size
                if (binding := _produces(example.output, output)) is not None
            ]
        return self._sources[output]


def all_differ(values: Iterable[Term]) -> bool:
    listed = list(values)
    return len(set(listed)) == len(listed)


def _produces(pattern: Term, output: Term) -> Binding | None:
    """As `match`, for an output that may have open parts."""
    if not output.vague:
        return match((pattern,), (output,))
    binding: Binding = {}
    pending = [(pattern, output)]
    while pending:
        pattern, output = pending.pop()
        if output is ANY:
            continue
        if pattern.is_variable:
            binding[pattern] = output
        elif pattern.symbol == output.symbol:
            pending += zip(pattern.arguments, output.arguments, strict=True)
        else:
            return None
    return binding


def tables(equations: Iterable[Rule]) -> dict[str, Table]:
    return {
        name: Table(name, (standard(rule.left.arguments, rule.right) for rule in rules))
        for name, rules in by_function(equations).items()
    }


def as_rules(equations: Iterable[Rule]) -> list[Rule]:
    """Order examples so that the first that matches is the right one: member(X,[X]) before member(X,[A])."""
    return sorted(equations, key=lambda rule: -repeats(rule.left.arguments))
