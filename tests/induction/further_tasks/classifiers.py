"""Tasks with no recursion."""

import random

from .inputs import grid, one_of
from .writing import task


def classifier(name, function, *attributes):
    """Two thirds of the cases are examples, and the tests are drawn from the others."""
    cases = grid(*(attribute.split() for attribute in attributes))
    random.Random(name).shuffle(cases)
    cut = 2 * len(cases) // 3
    task(name, function, cases[:cut], one_of(*cases[cut:]))


classifier(
    "loan",
    lambda income, debt, job, _: {"high": "yes", "low": "no"}.get(income, "yes" if debt == "none" else "no"),
    *("high middle low", "none some", "fixed free", "town city farm"),
)
classifier(
    "travel",
    lambda far, sky, *_: "train" if far == "far" else {"rain": "bus", "sun": "walk", "wind": "bike"}[sky],
    *("far near", "rain sun wind", "early late", "alone together"),
)
classifier(
    "mushroom",
    lambda smell, cap, ring, *_: (
        "no" if smell == "foul" or (smell, cap, ring) == ("none", "red", "one") else "yes"
    ),
    *("foul none sweet", "red brown", "one two", "big small", "wood field lawn"),
)
classifier("either", lambda a, b, *_: "yes" if a != b else "no", "on off", "on off", "x y z", "p q")
classifier(
    "lenses",
    lambda _, sight, astigmatic, tears: (
        "none" if tears == "few" else "soft" if astigmatic == "no" else {"near": "hard", "far": "none"}[sight]
    ),
    *("young middle old", "near far", "no yes", "few normal"),
)
