"""Building Sticks problems: the classic fifteen, and a generator of new ones."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from neuroactr.io.errors import NeuroactrError


class Problem(NamedTuple):
    """The lengths, in pixels, of the three building sticks and of the stick to build."""

    a: int
    b: int
    c: int
    target: int


# Problems and human data as unit 6 of the ACT-R 7 tutorial gives them, from Lovett, M. C., & Anderson,
# J. R. (1996). History of success and current context in problem solving: Combined influences on
# operator selection. Cognitive Psychology, 31, 168-217.
CLASSIC = (
    Problem(15, 250, 55, 125),
    Problem(10, 155, 22, 101),
    Problem(14, 200, 37, 112),
    Problem(22, 200, 32, 114),
    Problem(10, 243, 37, 159),
    Problem(22, 175, 40, 73),
    Problem(15, 250, 49, 137),
    Problem(10, 179, 32, 105),
    Problem(20, 213, 42, 104),
    Problem(14, 237, 51, 116),
    Problem(12, 149, 30, 72),
    Problem(14, 237, 51, 121),
    Problem(22, 200, 32, 114),
    Problem(14, 200, 37, 112),
    Problem(15, 250, 55, 125),
)
RANGES = {name: (min(side), max(side)) for name, *side in zip(Problem._fields, *CLASSIC, strict=True)}
HUMAN_OVERSHOOT_PERCENT = (20, 67, 20, 47, 87, 20, 80, 93, 83, 13, 29, 27, 80, 73, 53)

CLEAR_MARGIN = 25  # pixels by which one first stick must beat the other to look nearer
MAX_CLICKS = 12  # on sticks, over a failed and a successful attempt together


def random_problems(count: int, *, seed: int) -> list[Problem]:
    """Return `count` distinct problems in the classic ranges, none of them a classic one.

    Hill climbing solves each: start with B (overshoot) or C (undershoot), then click the longer of C
    and A that fits what is left. Overshoot, undershoot and neither look nearer about equally often,
    and looks say nothing about which strategy works.
    """
    problems, weights = _candidates()
    if not 0 <= count <= len(problems):
        raise NeuroactrError(f"The number of problems must be from 0 to {len(problems):,}, not {count:,}.")
    generator = np.random.default_rng(seed)
    chosen = generator.choice(len(problems), size=count, replace=False, p=weights)
    # A draw without replacement uses up the rare kinds first.
    return [Problem(*lengths) for lengths in problems[generator.permutation(chosen)].tolist()]


@cache
def _candidates() -> tuple[Int[np.ndarray, "problem 4"], Float[np.ndarray, " problem"]]:
    """Return every admissible problem, and weights that make the six kinds equally likely."""
    ranges = [np.arange(low, high + 1, dtype=np.int16) for low, high in RANGES.values()]
    a, b, c, target = (side.ravel() for side in np.meshgrid(*ranges, indexing="ij"))
    over, under = b - target, target - c
    over_works, over_clicks = climb(over, a, c)
    under_works, under_clicks = climb(under, a, c)
    keep = (a < c) & (over > 0) & (over_works | under_works) & (over_clicks + under_clicks <= MAX_CLICKS)
    problems = np.stack([a[keep], b[keep], c[keep], target[keep]], axis=1)
    looks = 1 + (over < under - CLEAR_MARGIN) - (under < over - CLEAR_MARGIN)
    new = ~(problems[:, None] == np.array(CLASSIC)).all(axis=2).any(axis=1)
    kind = (2 * looks + over_works)[keep][new]
    weights = 1 / np.bincount(kind)[kind]
    return problems[new], weights / weights.sum()


def climb(
    gap: Int[np.ndarray, " problem"], a: Int[np.ndarray, " problem"], c: Int[np.ndarray, " problem"]
) -> tuple[Bool[np.ndarray, " problem"], Int[np.ndarray, " problem"]]:
    """Return whether C and A close the gap left by the first stick, and the clicks of the attempt."""
    long_clicks, rest = np.divmod(gap, c)
    short_clicks, rest = np.divmod(rest, a)
    return rest == 0, 1 + long_clicks + short_clicks
