"""Examples with random results."""

from .inputs import PAIRS, grid, lists, sequences, trees, with_x, word
from .writing import equations


def patternless(inputs, result):
    return lambda rng: equations("f", lambda *arguments: result(rng, *arguments), inputs)


def coin(rng, *_):
    return rng.random() < 0.5


# Each draws examples whose results are random, so that any rules for them fit by chance.
PATTERNLESS = {
    "digits": patternless(grid(range(7)), lambda rng, _: rng.randrange(10)),
    "digit_pairs": patternless(grid(range(3), range(3)), lambda rng, *_: rng.randrange(5)),
    "digit_lists": patternless(grid(sequences(range(3), 2)), lambda rng, _: rng.randrange(4)),
    "names": patternless(grid(range(7)), lambda rng, _: word(rng)),
    "coins": patternless(grid(range(10)), coin),
    "coin_pairs": patternless(PAIRS, coin),
    "coin_lists": patternless(grid("X", with_x(3)), coin),
    "trees": patternless(grid(trees(3)), lambda rng, _: rng.randrange(4)),
    "picks": patternless(grid(lists(6, 1)), lambda rng, xs: rng.choice(xs)),
    "shuffles": patternless(grid(lists(5)), lambda rng, xs: rng.sample(xs, len(xs))),
    "classes": patternless(grid("abc", "def", "gh"), coin),
}
