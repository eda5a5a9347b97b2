"""Tasks on lists."""

import itertools
import math

from .background import (
    ADD,
    AND,
    APPEND,
    EVEN,
    LENGTH,
    LEQ,
    MAX,
    MEMBER,
    MULT,
    OPEN_APPEND,
    REVERSE,
    SNOC,
    SPLITS,
)
from .inputs import (
    NUMBER_LISTS,
    grid,
    lists,
    many,
    nested,
    number,
    numbers,
    one_of,
    patterns,
    rows_of_words,
    sequences,
    small,
    with_x,
    word,
    words,
)
from .writing import equations, task


def increment(bits):
    return [1] if not bits else [0, *increment(bits[1:])] if bits[0] else [1, *bits[1:]]


def distinct(xs):
    return [x for at, x in enumerate(xs) if x not in xs[at + 1 :]]


def lookup(key, pairs):
    return next((("some", value) for _, name, value in pairs if name == key), "none")


task("drop", lambda n, xs: xs[n:], grid(range(4), lists(3)), [number(0, 12), words])
task("shiftl", lambda xs: xs[1:] + xs[:1], grid(lists(4)), [words])
task("snoc", lambda xs, x: [*xs, x], grid(lists(3), "X"), [words, word])
task("stutter", lambda xs: [x for x in xs for _ in "12"], grid(lists(3)), [words])
task("oddpos", lambda xs: xs[::2], grid(lists(5)), [words])
task("swap", lambda xs: [xs[min(at ^ 1, len(xs) - 1)] for at in range(len(xs))], grid(lists(5)), [words])
task("switch", lambda xs: xs[-1:] + xs[1:-1] + xs[:1] if xs[1:] else xs, grid(lists(6)), [words])
task("multlast", lambda xs: xs[-1:] * len(xs), grid(lists(4)), [words])
task("replicate", lambda n, x: [x] * n, grid(range(4), "X"), [small, word])
task("concat", lambda rows: [x for row in rows for x in row], grid(nested(4)), [many(many(word, 0, 4))])
task("intersperse", lambda x, xs: [y for e in xs for y in (x, e)][1:], grid("X", lists(4)), [word, words])
task(
    "weave",
    lambda xs, ys: [x for pair in itertools.zip_longest(xs, ys) for x in pair if x],
    grid(lists(3), lists(3, names="PQR")),
    [words, words],
)
task(
    "unzip",
    lambda pairs: ("pair", [p[1] for p in pairs], [p[2] for p in pairs]),
    [([("pair", x, x + "2") for x in xs],) for xs in lists(3)],
    [many(lambda rng: ("pair", word(rng), word(rng)))],
)
task("count", lambda x, xs: xs.count(x), grid("X", with_x(3)), [word, words])
task("remove", lambda x, xs: [y for y in xs if y != x], grid("X", with_x(3)), [word, words])
task("all", all, grid(sequences([True, False], 3)), [many(one_of(*[True] * 9, False))])
task("reverse_constants", lambda xs: xs[::-1], grid(lists(4, names="abcd")), [words])
task("evens", lambda xs: [x for x in xs if x % 2 == 0], grid(sequences(range(4), 2)), [numbers], EVEN)
task(
    "insert",
    lambda x, xs: sorted([x, *xs]),
    grid(range(3), [xs for xs in sequences(range(3), 3) if xs == sorted(xs)]),
    [number(0, 12), lambda rng: sorted(numbers(rng))],
    LEQ,
)
task("maximum", max, grid(sequences(range(3), 3, 1)), [numbers], LEQ)
task("nth", lambda n, xs: xs[n], [(n, xs) for xs in lists(4) for n in range(len(xs))], [number(0, 4), words])
task("tails", lambda xs: [xs[at:] for at in range(len(xs) + 1)], grid(lists(3)), [words])
task("inits", lambda xs: [xs[:at] for at in range(len(xs) + 1)], grid(lists(4)), [words])
task("multfirst", lambda xs: xs[:1] * len(xs), grid(lists(4)), [words])
task("palindrome", lambda xs: xs + xs[::-1], grid(lists(4)), [words])
task("reverse_each", lambda rows: [row[::-1] for row in rows], grid(nested(5)), [rows_of_words])
task("lengths", lambda rows: list(map(len, rows)), grid(nested(4)), [rows_of_words])
task("deal", lambda xs: ("pair", xs[::2], xs[1::2]), grid(lists(5)), [words])
task("onto", lambda xs, ys: xs[::-1] + ys, grid(lists(3), lists(3, names="PQR"))[:-3], [words, words])
task(
    "rotate",
    lambda n, xs: xs[n % len(xs) :] + xs[: n % len(xs)],
    grid(range(4), lists(4, 1)),
    [small, words],
)
task("plus_one_each", lambda xs: [x + 1 for x in xs], grid(sequences(range(3), 2)), [numbers])
task("increment", increment, grid(sequences([0, 1], 3)), [many(one_of(0, 1, 1, 1))])
task(
    "compress",
    lambda xs: [x for x, _ in itertools.groupby(xs)],
    grid(patterns(4)),
    [many(one_of("a", "b", "c"))],
)
task(
    "substitute",
    lambda x, y, xs: [y if each == x else each for each in xs],
    grid("X", "Y", with_x(3)),
    [word, one_of("z"), words],
)
task(
    "index",
    lambda x, xs: xs.index(x),
    [("X", xs) for xs in with_x(3) if "X" in xs],
    lambda rng: ["z", [*words(rng), "z", *words(rng)]],
)
task("product", math.prod, grid(sequences(range(3), 3)), [many(number(1, 3), 4, 6)], MULT)
task(
    "sorted", lambda xs: xs == sorted(xs), grid(sequences(range(3), 3)), [many(number(0, 9), 2, 4)], LEQ, AND
)
task(
    "merge",
    lambda xs, ys: sorted(xs + ys),
    grid(*[[xs for xs in sequences(range(3), 2) if xs == sorted(xs)]] * 2),
    [lambda rng: sorted(numbers(rng))] * 2,
    LEQ,
)
task(
    "distinct",
    distinct,
    grid(patterns(4)),
    [words],
    (equations("member", lambda x, xs: x in xs, [(p[0], p[1:]) for p in patterns(4)[1:]]), MEMBER[1]),
)
task("total_length", lambda rows: sum(map(len, rows)), grid(nested(4)), [rows_of_words], ADD, LENGTH)
task(
    "lookup",
    lookup,
    [("X", [("pair", key, f"V{at}") for at, key in enumerate(keys)]) for keys in with_x(3)],
    [word, many(lambda rng: ("pair", word(rng), word(rng)))],
)
task("quicksort", sorted, grid(NUMBER_LISTS), [numbers], SPLITS, OPEN_APPEND)
task("reverse_by_snoc", lambda xs: xs[::-1], grid(lists(3)), [words], SNOC)
task("reverse_by_append", lambda xs: xs[::-1], grid(lists(3)), [words], APPEND)
task("ends", lambda xs: xs[:1] and xs[:1] + xs[:0:-1], grid(lists(4)), [words], REVERSE)
task("pairs", lambda xs: [("pair", *each) for each in itertools.pairwise(xs)], grid(lists(4)), [words])
task("evenpos", lambda xs: xs[1::2], grid(lists(4)), [words])
task("even_length", lambda xs: len(xs) % 2 == 0, grid(lists(4)), [words])
task("split_at", lambda n, xs: ("pair", xs[:n], xs[n:]), grid(range(4), lists(3)), [number(0, 9), words])
task("heads", lambda rows: [row[0] for row in rows if row], grid(nested(4)), [rows_of_words])
task(
    "delete_first",
    lambda x, xs: [y for at, y in enumerate(xs) if y != x or x in xs[:at]],
    grid("X", with_x(3)),
    [word, words],
)
task(
    "prefix",
    lambda xs, ys: ys[: len(xs)] == xs,
    [(p[:cut], p[cut:]) for p in patterns(4) for cut in range(len(p) + 1) if max(cut, len(p) - cut) < 3],
    [many(one_of("a", "a", "a", "b"), 2, 5), many(one_of("a", "a", "a", "b"), 3, 8)],
)
task("no_zeros", lambda xs: [x for x in xs if x], grid(sequences(range(3), 2)), [many(number(0, 4))])
task(
    "add_each",
    lambda xs, ys: list(map(sum, zip(xs, ys, strict=False))),
    grid(*[sequences(range(3), 2)] * 2),
    [numbers, numbers],
    ADD,
)
task("largest", lambda xs: max([0, *xs]), grid(sequences(range(3), 2)), [numbers], MAX)
