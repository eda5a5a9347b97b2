"""Tasks whose results are plans."""

import itertools

from .background import OPEN_APPEND
from .inputs import grid, lists, number, one_of, small, start, word, words
from .writing import task


def plan(start, *actions):
    for action in actions:
        start = (*action, start)
    return start


def hanoi(n, source, spare, target):
    if not n:
        return []
    return [
        *hanoi(n - 1, source, target, spare),
        ("move", source, target),
        *hanoi(n - 1, spare, source, target),
    ]


task(
    "gripper",
    lambda balls, s: plan(s, *(a for b in balls for a in [("pick", b), ("go",), ("drop", b), ("back",)])),
    grid(lists(2), "S"),
    [words, start],
)
task(
    "unstack",
    lambda stack, s: plan(s, *(("take_off", a, b) for a, b in itertools.pairwise(stack))),
    grid(lists(4, 1), "S"),
    [words, start],
)
task(
    "lift",
    lambda n, s: plan(s, *[("up",)] * n, ("open",), *[("down",)] * n),
    grid(range(3), "S"),
    [small, start],
)
task(
    "hanoi_moves",
    hanoi,
    grid(range(4), "A", "B", "C"),
    [number(4, 7), one_of("a"), one_of("b"), one_of("c")],
    OPEN_APPEND,
)
task(
    "ferry",
    lambda cars, s: plan(
        s, *[a for c in cars for a in [("sail",), ("board", c), ("sail",), ("debark", c)]][1:]
    ),
    grid(lists(3, 1), "S"),
    [words, start],
)
task(
    "load_all",
    lambda xs, s: plan(s, *(("load", x) for x in xs), ("fly",), *(("unload", x) for x in xs)),
    grid(lists(3), "S"),
    [words, start],
)
task(
    "build",
    lambda xs, s: plan(s, *(("stack", a, b) for a, b in reversed(list(itertools.pairwise(xs))))),
    grid(lists(3, 1), "S"),
    [words, start],
)
task(
    "deliver",
    lambda at, stops, s: plan(
        s, *(a for p, q in itertools.pairwise([at, *stops]) for a in [("drive", p, q), ("drop", q)])
    ),
    grid("P", lists(2), "S"),
    [word, words, start],
)
