"""Tasks on trees and formulas."""

import math

from .background import ADD, AND, APPEND, LEQ, MAX, MULT, OPEN_APPEND, OR
from .inputs import NIL, grid, many, number, one_of, sequences, tree, trees, word
from .writing import task


def fold(empty, join):
    def over(tree):
        return empty if tree == NIL else join(tree[1], over(tree[2]), over(tree[3]))

    return over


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


inorder = fold([], lambda label, left, right: [*left, label, *right])
size = fold(0, lambda _, left, right: 1 + left + right)
ARITHMETIC, LOGIC = [("sum", 2), ("prod", 2)], [("neg", 1), ("both", 2)]
task("preorder", fold([], lambda x, left, right: [x, *left, *right]), grid(trees(3)), [tree], APPEND)
task("inorder", inorder, grid(trees(3)), [tree])
task("size", size, grid(trees(3)), [tree], ADD)
task("height", fold(0, lambda _, left, right: 1 + max(left, right)), grid(trees(4)), [tree], MAX)
task("leftmost", lambda t: inorder(t)[0], grid(trees(3)[1:]), [tree])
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
