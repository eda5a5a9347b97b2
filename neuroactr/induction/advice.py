"""Says which examples would help when no rules are found."""

from collections.abc import Iterator
from itertools import count
from string import ascii_uppercase

from neuroactr.induction.examples import Table, standard
from neuroactr.induction.terms import Term, brief, substitute, term, variables

_SHOWN, _TRIED = 6, 2000


def fresh_names() -> Iterator[Term]:
    """Yield the variables A to Z, then A2 and so on."""
    return (term(f"{letter}{turn if turn > 1 else ''}") for turn in count(1) for letter in ascii_uppercase)


def advice(table: Table) -> str:
    """Return a sentence that names inputs whose results should be added."""
    if table.is_flat:
        return "Add examples that share a result, or that differ in one argument only."
    if missing := missing_below(table):
        listed = ", ".join(brief(call, 80) for call in missing[:_SHOWN])
        more = " and so on" if missing[_SHOWN:] else ""
        return (
            "A recursive rule is found only if the calls that it makes are examples too. "
            f"These smaller examples would help, where they have a result: {listed}{more}."
        )
    largest = max((term(table.name, each.inputs) for each in table.examples), key=lambda call: call.size)
    if larger := next(_neighbours(largest, table, grow=True), None):
        return (
            f"No smaller examples are missing. Check each result, and add the next larger, such as "
            f"{brief(_tidy(larger), 80)}. If the rules need another function, give it as background."
        )
    return "Add examples with larger inputs."


def missing_below(table: Table) -> list[Term]:
    """Return the calls below the examples that have no result, smallest first."""
    queue = [_tidy(term(table.name, example.inputs)) for example in table.examples]
    seen = set(queue)
    for call in queue:
        if len(queue) > _TRIED:
            break
        for each in map(_tidy, _neighbours(call, table, grow=False)):
            if each not in seen:
                seen.add(each)
                queue.append(each)
    return sorted((each for each in queue if not table.value(each.arguments)), key=lambda each: each.size)


def below_gaps(table: Table) -> Table:
    """Return the table without the examples that lie above a gap: a missing one with others below it."""
    standing: dict[Term, tuple[bool, bool]] = {}

    def judge(call: Term) -> tuple[bool, bool]:
        """Tell whether there is an example at or below this call, and whether there is a gap."""
        if call not in standing:
            below = (
                [judge(each) for each in _neighbours(call, table, grow=False)]
                if len(standing) < _TRIED
                else []
            )
            known, rests_on_one = table.value(call.arguments) is not None, any(some for some, _ in below)
            standing[call] = (
                known or rests_on_one,
                any(gap for _, gap in below) or (rests_on_one and not known),
            )
        return standing[call]

    kept = [each for each in table.examples if table.is_flat or not judge(term(table.name, each.inputs))[1]]
    return Table(table.name, kept) if 0 < len(kept) < len(table.examples) else table


def _neighbours(call: Term, table: Table, *, grow: bool) -> Iterator[Term]:
    """Yield the calls in which one argument has one recursive constructor less, or one more."""
    for at, argument in enumerate(call.arguments):
        for inner, part in enumerate(argument.arguments):
            if (argument.symbol, inner) in table.recursive:
                others = [
                    term(f"New{each}") if not p.ground else p for each, p in enumerate(argument.arguments)
                ]
                others[inner] = argument
                changed = term(argument.head, tuple(others)) if grow else part
                yield term(call.head, (*call.arguments[:at], changed, *call.arguments[at + 1 :]))


def _tidy(call: Term) -> Term:
    call = term(call.head, standard(call.arguments, call).inputs)
    return substitute(call, dict(zip(dict.fromkeys(variables(call)), fresh_names(), strict=False)))
