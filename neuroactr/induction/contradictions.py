"""Finds examples that give different results for one input."""

from collections.abc import Sequence
from itertools import combinations

from neuroactr.induction.examples import Values, all_differ, standard
from neuroactr.induction.reading import fault, line_of
from neuroactr.induction.terms import Binding, Rule, Term, brief, by_function, substitute, term, variables


def refuse_contradictions(equations: Sequence[Rule]) -> None:
    if clashes := contradictions(equations):
        later, earlier = clashes[0]
        others = "".join(
            f" Also, {line_of(second, later)} contradicts {line_of(first, later)}."
            for second, first in clashes[1:10]
        )
        raise fault(
            later,
            f"{line_of(later, later)} contradicts {line_of(earlier, later)}: "
            f"{brief(later.left)} = {brief(later.right)}, but {brief(earlier.left)} = {brief(earlier.right)}."
            f"{others} Correct or remove one of the two.",
        )


def contradictions(equations: Sequence[Rule]) -> list[tuple[Rule, Rule]]:
    """Return the pairs of examples, later one first, that give different results for some one input."""
    found: list[tuple[Rule, Rule]] = []
    for rules in by_function(equations).values():
        seen: dict[Values, tuple[Term, Rule]] = {}
        for rule in rules:
            inputs, output = standard(rule.left.arguments, rule.right)
            known, earlier = seen.setdefault(inputs, (output, rule))
            if known is not output:
                found.append((rule, earlier))
        if not all(rule.left.ground for rule in rules):
            pairs = combinations((rule for _, rule in seen.values()), 2)
            found += [(later, earlier) for earlier, later in pairs if _clash(earlier, later)]
    return found


def _clash(first: Rule, second: Rule) -> bool:
    """Unify the left sides, keeping each line's variables apart, and compare the results."""
    if not _overlap(first.left, second.left):
        return False
    apart = {name: term(name.head + "'") for name in variables(second.left)}
    binding: Binding = {}
    pending = [(first.left, substitute(second.left, apart))]
    while pending:
        one, other = (substitute(side, binding) for side in pending.pop())
        one, other = (other, one) if other.is_variable else (one, other)
        if one.is_variable and one is not other:
            if one in variables(other):
                return False
            binding = {name: substitute(value, {one: other}) for name, value in binding.items()}
            binding[one] = other
        elif one.symbol == other.symbol:
            pending += zip(one.arguments, other.arguments, strict=True)
        else:
            return False
    lines = (set(variables(first.left)), apart.values())
    return all(all_differ(binding.get(name, name) for name in line) for line in lines) and (
        substitute(first.right, binding) is not substitute(substitute(second.right, apart), binding)
    )


def _overlap(one: Term, other: Term) -> bool:
    """A quick test that most pairs fail."""
    if one.is_variable or other.is_variable or (one.ground and other.ground):
        return one is other or not (one.ground and other.ground)
    return one.symbol == other.symbol and all(map(_overlap, one.arguments, other.arguments))
