"""Derives the examples of a subfunction from the values that a part of a rule's right side must have."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from neuroactr.induction.bodies import Bodies, Found
from neuroactr.induction.examples import Example, Values, standard
from neuroactr.induction.regions import Region
from neuroactr.induction.terms import Term, term

_MOST_RESULTS = 3


def recursive_results(region: Region, bodies: Bodies) -> list[Found]:
    """Return the plainest recursive calls: each argument stays, or gives way to a part of itself."""
    choices = [
        [each for each in region.positions if each.path[0] == at and each.depth <= 1]
        for at in range(region.table.arity)
    ]
    found: dict[Values, Found] = {}
    for chosen in sorted(islice(product(*choices), 500), key=lambda row: sum(len(each.path) for each in row)):
        parts = tuple(Found(each.variable, each.values, each.length) for each in chosen)
        if call := bodies.call(region.table, parts):
            found.setdefault(call.values, call)
    return list(found.values())[:_MOST_RESULTS]


def subproblems(
    region: Region, outputs: Values, results: Sequence[Found]
) -> Iterator[tuple[tuple[Found, ...], tuple[Example, ...]]]:
    """Yield arguments for a subfunction, and its examples.

    It gets `results` and the pattern's variables: the fewest that determine its outputs, or all of them.
    """
    leaves = [Found(each.variable, each.values, 1) for each in region.leaves]
    views = [(outputs, tuple(results))]
    if len(results) == 1 and (general := _around(outputs, results[0])):
        views.append(general)
    for wanted, given in views:
        fewest = (part for count in range(min(len(leaves), 3)) for part in combinations(leaves, count))
        for choices in (fewest, [tuple(leaves)]):
            for chosen in choices:
                if examples := _examples([part.values for part in (*chosen, *given)], wanted):
                    for each in (examples, *(_completions(examples) if results else ())):
                        yield (*chosen, *results), each
                    break


def _completions(examples: tuple[Example, ...]) -> Iterator[tuple[Example, ...]]:
    """Yield the examples with the smaller ones that they imply if the function walks down an argument.

    From f([a,b]) = [a,b,b] would follow f([b]) = [b,b] and f([]) = [b]. Such a guess is kept if
    the walks from different examples meet, and agree wherever they do.
    """
    for at, stride in product(range(len(examples[0].inputs)), (1, 2)):
        walks = [list(_walk(example, at, stride)) for example in examples]
        steps = [step for walk in walks for step in walk]
        known = dict(steps)
        agree = all(known[inputs] is output and not output.vague for inputs, output in steps)
        ends = not any(walk[-1].inputs[at].arguments for walk in walks)
        if agree and ends and len(examples) < len(known) <= len(steps) - 2:
            yield tuple(Example(*each) for each in known.items())


def _walk(example: Example, at: int, stride: int) -> Iterator[Example]:
    """Take a constructor off one input and `stride` of them off the output, for as long as they last."""
    inputs, output = example
    while True:
        yield standard(inputs, output)
        for _ in range(stride):
            if not (inputs[at].arguments and output.arguments):
                return
            output = output.arguments[-1]
        inputs = (*inputs[:at], inputs[at].arguments[-1], *inputs[at + 1 :])


def _examples(columns: Sequence[Values], outputs: Values) -> tuple[Example, ...]:
    """Return the examples with these inputs, or none if the inputs do not determine the outputs."""
    known: dict[Values, Term] = {}
    for *inputs, output in zip(*columns, outputs, strict=True) if columns else ():
        example = standard(tuple(inputs), output)
        if example.output.vague or known.setdefault(example.inputs, example.output) is not example.output:
            return ()
    return tuple(Example(*each) for each in known.items())


def _around(outputs: Values, result: Found) -> tuple[Values, tuple[Found, ...]] | None:
    """Where each output contains the recursive result, make that part a variable.

    So 3 * 2 = s(s(4)) around 2 * 2 = 4 teaches how to add 2 to any number, and not only to 4.
    """
    hole = term("Result")
    holed = tuple(filter(None, (_without(*pair, hole) for pair in zip(outputs, result.values, strict=True))))
    return (holed, (result._replace(values=(hole,) * len(holed)),)) if len(holed) == len(outputs) else None


def _without(whole: Term, part: Term, hole: Term) -> Term | None:
    """Return `whole` with a hole for the last occurrence of `part`, if it has one."""
    if whole.size <= part.size:
        return hole if whole is part else None
    for at in reversed(range(len(whole.arguments))):
        if inner := _without(whole.arguments[at], part, hole):
            return term(whole.head, (*whole.arguments[:at], inner, *whole.arguments[at + 1 :]))
    return None
