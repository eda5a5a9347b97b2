"""Proves that rules terminate, by size change (Lee, Jones and Ben-Amram, 2001)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Literal

from neuroactr.induction.examples import Table
from neuroactr.induction.terms import Rule, Term, calls, term, variables

# For each function, the arguments that its result is never larger than.
Bounds = dict[str, Sequence[int]]
# What a recursive call must reduce: anything, the arguments together, or the first that changes
# when they are compared from this one on.
Order = Literal["any", "total"] | int
_Graph = tuple[str, str, frozenset[tuple[int, int, bool]]]  # caller, callee, (from, to, is smaller)


def size_bounds(table: Table) -> list[int]:
    """Return the arguments that, in every example, are at least as large as the result."""
    return [
        at
        for at in range(table.arity)
        if all(_slack(each.output, each.inputs[at]) >= 0 for each in table.examples)
    ]


def _slack(value: Term, pattern: Term) -> int:
    """Return how much smaller `value` is at least, whatever the variables are, or -1 if it can be larger."""
    if value.size > pattern.size or (not value.ground and value is not pattern and _surplus(value, pattern)):
        return -1
    return pattern.size - value.size


def _surplus(value: Term, pattern: Term) -> bool:
    return bool(Counter(variables(value)) - Counter(variables(pattern)))


def _ceilings(value: Term, bounds: Bounds) -> list[Term]:
    """Return terms without calls that are at least as large as `value`."""
    if not value.arguments:
        return [value]
    if value.head in bounds:
        return [each for at in bounds[value.head] for each in _ceilings(value.arguments[at], bounds)]
    return [term(value.head, parts) for parts in product(*(_ceilings(p, bounds) for p in value.arguments))]


def _reduction(value: Term, pattern: Term, bounds: Bounds) -> int:
    return max((_slack(each, pattern) for each in _ceilings(value, bounds)), default=-1)


def _measures(call: Term) -> list[Term]:
    return [*call.arguments, term("(all)", call.arguments)]


def reduces(call: Term, left: Term, order: Order, bounds: Bounds) -> bool:
    """Tell whether one recursive call is smaller than its rule's left side."""
    news, olds = _measures(call), _measures(left)
    if order == "total" or call.head != left.head:
        return _reduction(news[-1], olds[-1], bounds) > 0
    changes = (_reduction(new, old, bounds) for new, old in zip(news, olds, strict=True))
    if order == "any":
        return any(change > 0 for change in changes)
    listed = list(changes)[:-1]
    first = order % len(listed)
    return next((change for change in listed[first:] + listed[:first] if change), 0) > 0


def terminates(rules: Iterable[Rule], bounds: Bounds) -> bool:
    """Tell whether every endless chain of calls would have to shrink some argument for ever."""
    rules = list(rules)
    names = {rule.left.head for rule in rules}
    steps = {_graph(rule.left, call, bounds) for rule in rules for call in calls(rule, names)}
    closure, fresh = set(steps), steps
    while fresh:
        fresh = {_chain(one, step) for one in fresh for step in steps if one[1] == step[0]} - closure
        closure |= fresh
    loops = (graph for graph in closure if graph[0] == graph[1] and _chain(graph, graph) == graph)
    return all(any(old == new and smaller for old, new, smaller in graph[2]) for graph in loops)


def _graph(left: Term, call: Term, bounds: Bounds) -> _Graph:
    ceilings = [_ceilings(new, bounds) for new in _measures(call)]
    arcs = frozenset(
        (source, target, change > 0)
        for source, old in enumerate(_measures(left))
        for target, news in enumerate(ceilings)
        if (change := max((_slack(new, old) for new in news), default=-1)) >= 0
    )
    return left.head, call.head, arcs


def _chain(first: _Graph, second: _Graph) -> _Graph:
    arcs = {(a, d, x or y) for a, b, x in first[2] for c, d, y in second[2] if b == c}
    return first[0], second[1], frozenset(arc for arc in arcs if arc[2] or (*arc[:2], True) not in arcs)
