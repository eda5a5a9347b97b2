"""The smallest inputs of each kind, for examples, and random ones, for tests."""

import itertools

NIL = "nil"


def grid(*choices):
    return list(itertools.product(*choices))


def lists(most, least=0, names="ABCDEFGH"):
    return [list(names[:size]) for size in range(least, most + 1)]


def sequences(values, most, least=0):
    return [list(each) for size in range(least, most + 1) for each in itertools.product(values, repeat=size)]


def with_x(most):
    """Lists in which any of the elements are X."""
    return [["X" if x else "ABCD"[at] for at, x in enumerate(marks)] for marks in sequences([0, 1], most)]


def nested(most):
    """Lists of lists, with at most this many elements and inner lists together."""
    sizes = [each for each in sequences(range(most), most) if sum(each) + len(each) <= most]
    return [[[f"E{row}{at}" for at in range(size)] for row, size in enumerate(each)] for each in sizes]


def trees(most, label="N"):
    def exactly(size, name):
        return [
            ("node", name, left, right)
            for part in range(size)
            for left in exactly(part, name + "l")
            for right in exactly(size - 1 - part, name + "r")
        ] or [NIL]

    return [each for size in range(most + 1) for each in exactly(size, label)]


def word(rng):
    return rng.choice("ghijkmpq")


def number(low, high):
    return lambda rng: rng.randint(low, high)


def many(draw, low=5, high=14):
    return lambda rng: [draw(rng) for _ in range(rng.randint(low, high))]


def one_of(*values):
    return lambda rng: rng.choice(values)


def tree(rng, size=None, label=word):
    size = rng.randint(5, 14) if size is None else size
    if not size:
        return NIL
    left = rng.randrange(size)
    return ("node", label(rng), tree(rng, left, label), tree(rng, size - 1 - left, label))


def patterns(most):
    """Lists with every pattern of equal elements."""
    return [xs for xs in sequences("ABCD", most) if "".join(dict.fromkeys(xs)) == "ABCD"[: len(set(xs))]]


words, small, numbers, start = many(word), number(0, 25), many(number(0, 12)), one_of("start")
PAIRS = grid(range(4), range(4))
rows_of_words = many(many(word, 0, 5))
NUMBER_LISTS = sequences(range(3), 3)
