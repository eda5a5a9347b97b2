"""Further tasks, whose equations come from plain Python functions. `write_all` saves them as folders.

An int is a numeral, a list a list, a str a name and a tuple `(constructor, *arguments)`.
"""

import itertools
import math
import random
from pathlib import Path

TASKS = {}
# Beyond the method: onto calls itself on inputs that are not among its examples, and load_all needs
# two subfunctions with one applied to the result of the other.
UNSOLVED = ("load_all", "onto")
NIL = "nil"


def show(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, tuple):
        return f"{value[0]}({','.join(map(show, value[1:]))})"
    return str(value)


def equations(name, function, inputs):
    return "".join(f"{show((name, *each))} = {show(function(*each))}\n" for each in inputs)


def task(name, function, examples, draws, *background):
    """`draws` has a function for each argument of a test, or is one function that draws them all."""
    rng = random.Random(name)
    tests = [draws(rng) if callable(draws) else [draw(rng) for draw in draws] for _ in range(20)]
    files = {"examples": equations(name, function, examples), "test": equations(name, function, tests)}
    if background:
        files["background"] = "".join(examples for examples, _ in background)
        files["library"] = "".join(rules.replace("; ", "\n") + "\n" for _, rules in background)
    TASKS[name] = files


def write_all(folder):
    for name, files in TASKS.items():
        (Path(folder) / name).mkdir()
        for kind, text in files.items():
            (Path(folder) / name / f"{kind}.eq").write_text(text)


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


def fold(empty, join):
    def over(tree):
        return empty if tree == NIL else join(tree[1], over(tree[2]), over(tree[3]))

    return over


def plan(start, *actions):
    for action in actions:
        start = (*action, start)
    return start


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


words, small, numbers, start = many(word), number(0, 25), many(number(0, 12)), one_of("start")
PAIRS = grid(range(4), range(4))
ADD = (
    "".join(f"add({n},Y) = {'s(' * n}Y{')' * n}\n" for n in range(14)),
    "add(0,Y) = Y; add(s(X),Y) = s(add(X,Y))",
)
MULT = (
    equations("mult", lambda a, b: a * b, grid(range(7), range(7))),
    "mult(0,Y) = 0; mult(s(X),Y) = plus(Y,mult(X,Y)); plus(0,Y) = Y; plus(s(X),Y) = s(plus(X,Y))",
)
APPEND = (
    equations("append", lambda a, b: a + b, grid(lists(4), lists(4, names="PQRS"))),
    "append([],L) = L; append([X|T],L) = [X|append(T,L)]",
)
OPEN_APPEND = (
    "append([],L) = L\n" + "".join(f"append({show(xs)},L) = {show(xs)[:-1]}|L]\n" for xs in lists(7, 1)),
    APPEND[1],
)
LEQ = (
    equations("leq", lambda a, b: a <= b, PAIRS),
    "leq(0,Y) = true; leq(s(X),0) = false; leq(s(X),s(Y)) = leq(X,Y)",
)
MAX = (equations("max", max, PAIRS), "max(0,Y) = Y; max(X,0) = X; max(s(X),s(Y)) = s(max(X,Y))")
EVEN = (
    equations("even", lambda n: n % 2 == 0, grid(range(4))),
    "even(0) = true; even(1) = false; even(s(s(N))) = even(N)",
)
inorder = fold([], lambda label, left, right: [*left, label, *right])
size = fold(0, lambda _, left, right: 1 + left + right)

# Lists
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
# Numbers
task("double", lambda n: 2 * n, grid(range(4)), [small])
task("half", lambda n: n // 2, grid(range(6)), [small])
task("minus", lambda a, b: max(a - b, 0), PAIRS, [small, small])
task("leq", lambda a, b: a <= b, PAIRS, [small, small])
task("max", max, PAIRS, [small, small])
task("mod3", lambda n: n % 3, grid(range(7)), [small])
task("countdown", lambda n: list(range(n, 0, -1)), grid(range(4)), [small])
task("times", lambda a, b: a * b, PAIRS, [number(0, 9), number(0, 9)])
# Trees
task("preorder", fold([], lambda x, left, right: [x, *left, *right]), grid(trees(3)), [tree], APPEND)
task("inorder", inorder, grid(trees(3)), [tree])
task("size", size, grid(trees(3)), [tree], ADD)
task("height", fold(0, lambda _, left, right: 1 + max(left, right)), grid(trees(4)), [tree], MAX)
task("leftmost", lambda t: inorder(t)[0], grid(trees(3)[1:]), [tree])
# Plans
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
# Background knowledge
task("factorial", math.factorial, grid(range(5)), [number(0, 7)], MULT)
task("triangle", lambda n: n * (n + 1) // 2, grid(range(5)), [small], ADD)
task("evens", lambda xs: [x for x in xs if x % 2 == 0], grid(sequences(range(4), 2)), [numbers], EVEN)
task(
    "insert",
    lambda x, xs: sorted([x, *xs]),
    grid(range(3), [xs for xs in sequences(range(3), 3) if xs == sorted(xs)]),
    [number(0, 12), lambda rng: sorted(numbers(rng))],
    LEQ,
)
task("maximum", max, grid(sequences(range(3), 3, 1)), [numbers], LEQ)


# Classifiers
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


# A second set, of harder tasks
OR = (
    equations("or", lambda a, b: a or b, grid([False, True], [False, True])),
    "or(true,X) = true; or(false,X) = X",
)
AND = (
    equations("and", lambda a, b: a and b, grid([False, True], [False, True])),
    "and(true,X) = X; and(false,X) = false",
)
MINUS = (
    equations("minus", lambda a, b: max(a - b, 0), grid(range(7), range(7))),
    "minus(X,0) = X; minus(0,Y) = 0; minus(s(X),s(Y)) = minus(X,Y)",
)
MEMBER = (
    equations("member", lambda x, xs: x in xs, grid("X", with_x(3))),
    "member(X,[]) = false; member(X,[X|T]) = true; member(X,[Y|T]) = member(X,T)",
)
LENGTH = (equations("length", len, grid(lists(4))), "length([]) = 0; length([X|T]) = s(length(T))")


def relabelled(shape, labels):
    return (
        shape if shape == NIL else ("node", next(labels), *(relabelled(each, labels) for each in shape[2:]))
    )


def labelled(most, choices):
    return [relabelled(shape, iter(labels)) for shape in trees(most) for labels in choices(size(shape))]


def one_x(count):
    return [["X" if at == x else "ABC"[at] for at in range(count)] for x in range(count + 1)]


def leafy(count, name="L"):
    pairs = [(leafy(left, name + "l"), leafy(count - left, name + "r")) for left in range(1, count)]
    return [("fork", a, b) for lefts, rights in pairs for a in lefts for b in rights] or [("leaf", name)]


def random_leafy(rng, depth=4):
    is_leaf = not depth or rng.random() < 0.15
    return ("leaf", word(rng)) if is_leaf else ("fork", *(random_leafy(rng, depth - 1) for _ in "lr"))


def fringe(fork):
    return [fork[1]] if fork[0] == "leaf" else fringe(fork[1]) + fringe(fork[2])


def full(n):
    return ("node", "x", full(n - 1), full(n - 1)) if n else NIL


def increment(bits):
    return [1] if not bits else [0, *increment(bits[1:])] if bits[0] else [1, *bits[1:]]


def distinct(xs):
    return [x for at, x in enumerate(xs) if x not in xs[at + 1 :]]


def patterns(most):
    """Lists with every pattern of equal elements."""
    return [xs for xs in sequences("ABCD", most) if "".join(dict.fromkeys(xs)) == "ABCD"[: len(set(xs))]]


def hanoi(n, source, spare, target):
    if not n:
        return []
    return [
        *hanoi(n - 1, source, target, spare),
        ("move", source, target),
        *hanoi(n - 1, spare, source, target),
    ]


def tribonacci(n):
    return [0, 0, 1][n] if n < 3 else sum(map(tribonacci, range(n - 3, n)))


rows_of_words = many(many(word, 0, 5))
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
task("anbn", lambda n: ["a"] * n + ["b"] * n, grid(range(5)), [small])
task("equal", lambda a, b: a == b, PAIRS, [number(4, 7), number(4, 7)])
task("min", min, PAIRS, [small, small])
task("power_of_two", lambda n: 2**n, grid(range(5)), [number(0, 10)])
task("square", lambda n: n * n, grid(range(4)), [small], ADD)
task("power", lambda a, b: a**b, grid(range(3), range(4)), [number(0, 4), number(0, 5)], MULT)
task("product", math.prod, grid(sequences(range(3), 3)), [many(number(1, 3), 4, 6)], MULT)
task("tribonacci", tribonacci, grid(range(9)), [number(0, 14)], ADD)
task("gcd", math.gcd, grid(range(7), range(7)), [small, small], MINUS, LEQ)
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
task("contains", lambda x, t: x in inorder(t), grid("X", labelled(3, one_x)), [word, tree], OR)
task("occurs", lambda x, t: x in inorder(t), grid("X", labelled(3, one_x)), [word, tree])
task("postorder", fold([], lambda x, left, right: [*left, *right, x]), grid(trees(3)), [tree], APPEND)
task("nodes", size, grid(trees(3)), [tree])
task(
    "tree_sum",
    lambda t: sum(inorder(t)),
    grid(labelled(3, lambda count: sequences(range(3), count, count))),
    [lambda rng: tree(rng, label=number(0, 9))],
    ADD,
)
task("fringe", fringe, [(each,) for count in range(1, 5) for each in leafy(count)], [random_leafy], APPEND)
task("full", full, grid(range(4)), [number(0, 8)])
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
classifier(
    "mushroom",
    lambda smell, cap, ring, *_: (
        "no" if smell == "foul" or (smell, cap, ring) == ("none", "red", "one") else "yes"
    ),
    *("foul none sweet", "red brown", "one two", "big small", "wood field lawn"),
)
classifier("either", lambda a, b, *_: "yes" if a != b else "no", "on off", "on off", "x y z", "p q")


# A third set, with more kinds of data and of background
def lookup(key, pairs):
    return next((("some", value) for _, name, value in pairs if name == key), "none")


def formulas(depth, atoms, *operators):
    """Terms up to this depth, where each operator is a name and an arity."""
    if not depth:
        return list(atoms)
    smaller = formulas(depth - 1, atoms, *operators)
    return [*atoms, *((name, *parts) for name, arity in operators for parts in grid(*[smaller] * arity))]


def weight(value):
    return 1 + sum(map(weight, value[1:])) if isinstance(value, tuple) else 1


def formula(atom, *operators):
    def draw(rng, depth=3):
        name, arity = rng.choice(operators)
        return (name, *(draw(rng, depth - 1) for _ in range(arity))) if depth else atom(rng)

    return draw


def value_of(sum_):
    name, *parts = sum_
    return parts[0] if name == "num" else (sum if name == "sum" else math.prod)(map(value_of, parts))


def truth(claim):
    if isinstance(claim, bool):
        return claim
    return not truth(claim[1]) if claim[0] == "neg" else truth(claim[1]) and truth(claim[2])


def forests(count, name="R"):
    return [
        [("rose", name, kids), *others]
        for below in range(count)
        for kids in forests(below, name + "k")
        for others in forests(count - 1 - below, name + "o")
    ] or [[]]


def rose(rng, depth=3):
    return ("rose", word(rng), [rose(rng, depth - 1) for _ in range(rng.randint(1, 3) if depth else 0)])


def labels(node):
    return [node[1], *(label for kid in node[2] for label in labels(kid))]


def add_to(x, t):
    if t == NIL:
        return ("node", x, NIL, NIL)
    return ("node", t[1], add_to(x, t[2]), t[3]) if x <= t[1] else ("node", t[1], t[2], add_to(x, t[3]))


def follow(path, t):
    return follow(path[1:], t[2 if path[0] == "left" else 3]) if path and t != NIL else t


NUMBER_LISTS = sequences(range(3), 3)
SPLITS = (
    equations("low", lambda p, xs: [x for x in xs if x <= p], grid(range(3), sequences(range(3), 2)))
    + equations("high", lambda p, xs: [x for x in xs if x > p], grid(range(3), sequences(range(3), 2))),
    "low(P,[]) = []; low(P,[X|T]) = [X|low(P,T)] if leq(X,P); low(P,[X|T]) = low(P,T); high(P,[]) = []; "
    "high(P,[X|T]) = high(P,T) if leq(X,P); high(P,[X|T]) = [X|high(P,T)]; " + LEQ[1],
)
SNOC = (
    equations("snoc", lambda xs, x: [*xs, x], grid(lists(3), "X")),
    "snoc([],X) = [X]; snoc([Y|T],X) = [Y|snoc(T,X)]",
)
REVERSE = (
    equations("reverse", lambda xs: xs[::-1], grid(lists(4))),
    "reverse([]) = []; reverse([X|T]) = snoc(reverse(T),X); " + SNOC[1],
)
ARITHMETIC, LOGIC = [("sum", 2), ("prod", 2)], [("neg", 1), ("both", 2)]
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
task("upto", lambda n: list(range(1, n + 1)), grid(range(5)), [small])
task("distance", lambda a, b: abs(a - b), PAIRS, [small, small])
task("divide", lambda a, b: -(-a // b), grid(range(7), range(1, 4)), [small, number(1, 6)], MINUS)
task(
    "calculate",
    value_of,
    [(each,) for each in formulas(2, [("num", n) for n in range(3)], *ARITHMETIC) if weight(each) <= 8][::2]
    + grid(formulas(1, [("num", n) for n in range(3)], *ARITHMETIC)),
    [formula(lambda rng: ("num", rng.randint(0, 3)), *ARITHMETIC)],
    ADD,
    MULT,
)
task(
    "truth",
    truth,
    [(each,) for each in formulas(2, [True, False], *LOGIC) if weight(each) < 5],
    [formula(one_of(True, False), *LOGIC)],
    AND,
)
task(
    "rose_labels",
    labels,
    [(f[0],) for n in range(1, 5) for f in forests(n) if len(f) == 1],
    [rose],
    OPEN_APPEND,
)
task(
    "leaves",
    lambda t: len(fringe(t)),
    [(each,) for n in range(1, 5) for each in leafy(n)],
    [random_leafy],
    ADD,
)
task("childless", fold(0, lambda _, left, right: max(1, left + right)), grid(trees(4)), [tree], ADD)
task("spine", fold([], lambda x, _, right: [x, *right]), grid(trees(3)), [tree])
task(
    "tree_insert",
    add_to,
    grid(range(3), labelled(2, lambda count: sequences(range(3), count, count))),
    [number(0, 9), lambda rng: tree(rng, label=number(0, 9))],
    LEQ,
)
task(
    "follow",
    follow,
    grid(sequences(["left", "right"], 2), trees(3)),
    [many(one_of("left", "right"), 1, 4), tree],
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
task("centre", lambda n: ["d", "n"] * n + ["v"] * n, grid(range(1, 5)), [number(1, 20)])
task("coordination", lambda n: ["n", "and"] * (n - 1) + ["n", "v"], grid(range(1, 4)), [number(1, 20)])
classifier(
    "lenses",
    lambda _, sight, astigmatic, tears: (
        "none" if tears == "few" else "soft" if astigmatic == "no" else {"near": "hard", "far": "none"}[sight]
    ),
    *("young middle old", "near far", "no yes", "few normal"),
)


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
