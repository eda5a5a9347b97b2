"""Tells rules that the examples bear out from rules that only restate them."""

from collections.abc import Collection

from neuroactr.induction.advice import missing_below
from neuroactr.induction.regions import Region
from neuroactr.induction.terms import Term, subterms

# A function's regions with their right sides, in the order in which their rules apply.
Cases = tuple[tuple[Region, Term], ...]

_FEWEST_EXAMPLES = 3
_MOST_HELPER_CASES = 3


def recurses(body: Term, functions: Collection[str]) -> bool:
    return any(part.head in functions for part in subterms(body))


def _share_alone(cases: Cases) -> float:
    """Return the share of the examples that have a rule to themselves."""
    return sum(len(region.examples) == 1 for region, _ in cases) / len(cases[0][0].table.examples)


def is_sound_helper(cases: Cases, recursive: Collection[str]) -> bool:
    """A subfunction takes a value apart or recurses. Given more freedom, it would fit any examples."""
    if len(cases) == 1:
        return True
    is_recursive = any(recurses(body, recursive) for _, body in cases)
    return is_recursive and len(cases) <= _MOST_HELPER_CASES and _share_alone(cases) < 1 / 2


def is_borne_out(cases: Cases, targets: Collection[str], invented: Collection[str]) -> bool:
    """Tell whether a target's rules say more than its examples, and rest on enough of them."""
    table = cases[0][0].table
    if table.is_general and len(cases) == 1:
        return True
    if len(table.examples) < _FEWEST_EXAMPLES or (len(cases) == 1 and cases[0][1].ground):
        return False
    if table.is_flat:
        return _share_alone(cases) <= 2 / 3
    if len(cases) > _MOST_HELPER_CASES + 1 and any(recurses(body, invented) for _, body in cases):
        return _share_alone(cases) <= 1 / 4
    # Cases without recursion may only have unrolled it, where the examples that it needs are missing.
    is_unrolled = len(cases) > 1 and not any(recurses(body, {*targets, *invented}) for _, body in cases)
    return _share_alone(cases) <= 1 / 2 and not (is_unrolled and missing_below(table))
