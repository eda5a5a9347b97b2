"""Reads the names and numbers that examples only pass along as variables."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from neuroactr.induction.contradictions import contradictions
from neuroactr.induction.examples import is_simple, tables
from neuroactr.induction.terms import EMPTY, SUCCESSOR, ZERO, Rule, Term, subterms, term


def with_variables(examples: Sequence[Rule], background: Sequence[Rule]) -> tuple[list[Rule], list[Rule]]:
    """Turn constants that are only passed along into variables: reverse([a,b]) = [b,a] is about any list.

    One that ends a recursive structure stays, as nil does. All stay if their names matter: if a result has
    one that its line's arguments lack, or if the examples would contradict each other.
    """
    equations = [*examples, *background]
    parts = list(subterms(*(part for rule in examples for part in rule.left.arguments)))
    atoms = {part for part in parts if part.ground and not part.arguments} - {EMPTY, ZERO}
    places = [(inner, (part.symbol, at)) for part in parts for at, inner in enumerate(part.arguments)]
    results = set(subterms(*(rule.right for rule in examples)))
    if examples[2:] and places and (atoms & results or any(inner in atoms for inner, _ in places)):
        recursive = {place for table in tables(equations).values() for place in table.recursive}
        atoms -= {inner for inner, place in places if place in recursive}
        made = (set(subterms(rule.right)).difference(subterms(rule.left)) for rule in equations)
        if atoms and all(map(atoms.isdisjoint, made)):
            lifted = [rule.replaced({atom: term(f"V'{atom}") for atom in atoms}) for rule in equations]
            equations = equations if contradictions(lifted) else lifted
    return equations[: len(examples)], equations[len(examples) :]


def numerals_as_variables(examples: Sequence[Rule]) -> list[Rule]:
    """Return reverse([1,2]) = [2,1] as reverse([A,B]) = [B,A], or nothing if the numbers' values may matter.

    They are labels if each line just counts them off. A numeral that is a whole argument stays, as in
    take(2,[1,2,3]). So do whole results, unless each is a label, as in last([1,2]) = 2.
    """
    labels = [_labels(rule) for rule in examples]
    if not any(labels) or any(b.size != a.size + 1 for known in labels for a, b in pairwise(known)):
        return []
    picks = all(rule.right in known for rule, known in zip(examples, labels, strict=True))
    lifted = []
    for rule, known in zip(examples, labels, strict=True):
        left = term(rule.left.head, tuple([_inside(each, known) for each in rule.left.arguments]))
        lifted.append(Rule(left, known[rule.right] if picks else _inside(rule.right, known)))
    return [] if contradictions(lifted) else lifted


def _labels(rule: Rule) -> dict[Term, Term]:
    """Return a variable for each numeral that a list or another constructor in the arguments holds."""
    held = (each for argument in rule.left.arguments for each in _elements(argument))
    return {each: term(f"V'{each}") for each in held if each.ground and each.head in (SUCCESSOR, ZERO.head)}


def _elements(whole: Term) -> Iterator[Term]:
    for part in () if is_simple(whole) else whole.arguments:
        yield from [part] if is_simple(part) else _elements(part)


def _inside(whole: Term, labels: dict[Term, Term]) -> Term:
    if is_simple(whole):
        return whole
    return term(whole.head, tuple([labels.get(part) or _inside(part, labels) for part in whole.arguments]))
