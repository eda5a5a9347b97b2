"""Tells rules that the examples bear out from rules that only restate them."""

import math
from collections.abc import Collection

from neuroactr.induction.advice import below_gaps, missing_below
from neuroactr.induction.bodies import CALL, CASE
from neuroactr.induction.examples import Table, is_simple
from neuroactr.induction.regions import Region
from neuroactr.induction.terms import Term, subterms

# A function's regions with their right sides, in the order in which their rules apply.
Cases = tuple[tuple[Region, Term], ...]

_FEWEST_EXAMPLES = 3
_MOST_HELPER_CASES = 3
# Set between what true rules cost and what it costs to fit random results: see `benchmarks/induction.py`.
_BASE_COST, _COST_PER_BIT = 10, 3 / 4


def recurses(body: Term, functions: Collection[str]) -> bool:
    return any(part.head in functions for part in subterms(body))


def _share_alone(cases: Cases) -> float:
    """Return the share of the examples that have a rule to themselves."""
    return sum(len(region.examples) == 1 for region, _ in cases) / len(cases[0][0].table.examples)


def _worth(table: Table) -> float:
    """Return the cost that the results justify. Names and numbers hold few bits, so are easily fitted."""
    outputs = {example.output for example in table.examples}
    if not all(map(is_simple, outputs)):
        return math.inf
    choices = max(len(outputs), *(output.size for output in outputs))
    return _BASE_COST + _COST_PER_BIT * len(table.examples) * math.log2(choices)


def highest_cost(table: Table) -> float:
    """Return the cost above which rules would fit these examples only by chance."""
    listing = CASE * len(table.examples) + 8 * CALL
    # A classifier is judged once it is finished, since even a mere table may serve another target.
    return listing if table.is_flat else min(listing, _worth(table))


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
    alone = _share_alone(cases)
    if table.is_flat:
        return alone <= 2 / 3 and CASE * (len(cases) - 1) <= _worth(table)
    if len(cases) > _MOST_HELPER_CASES + 1 and any(recurses(body, invented) for _, body in cases):
        return alone <= 1 / 4
    if len(cases) > 1 and not any(recurses(body, {*targets, *invented}) for _, body in cases):
        # Cases without recursion may only have unrolled it, where the examples that it needs are missing.
        return alone < 1 / 2 and not missing_below(table)
    # Many small cases may only be a way around the examples that are missing.
    is_patchwork = len(cases) > 2 and len(table.examples) <= 2 * len(cases) and below_gaps(table) is not table
    return alone <= 1 / 2 and not is_patchwork
