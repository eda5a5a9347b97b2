"""Tasks on numbers."""

import math

from .background import ADD, LEQ, MINUS, MULT
from .inputs import PAIRS, grid, number, small
from .writing import task


def tribonacci(n):
    return [0, 0, 1][n] if n < 3 else sum(map(tribonacci, range(n - 3, n)))


task("double", lambda n: 2 * n, grid(range(4)), [small])
task("half", lambda n: n // 2, grid(range(6)), [small])
task("minus", lambda a, b: max(a - b, 0), PAIRS, [small, small])
task("leq", lambda a, b: a <= b, PAIRS, [small, small])
task("max", max, PAIRS, [small, small])
task("mod3", lambda n: n % 3, grid(range(7)), [small])
task("countdown", lambda n: list(range(n, 0, -1)), grid(range(4)), [small])
task("times", lambda a, b: a * b, PAIRS, [number(0, 9), number(0, 9)])
task("factorial", math.factorial, grid(range(5)), [number(0, 7)], MULT)
task("triangle", lambda n: n * (n + 1) // 2, grid(range(5)), [small], ADD)
task("anbn", lambda n: ["a"] * n + ["b"] * n, grid(range(5)), [small])
task("equal", lambda a, b: a == b, PAIRS, [number(4, 7), number(4, 7)])
task("min", min, PAIRS, [small, small])
task("power_of_two", lambda n: 2**n, grid(range(5)), [number(0, 10)])
task("square", lambda n: n * n, grid(range(4)), [small], ADD)
task("power", lambda a, b: a**b, grid(range(3), range(4)), [number(0, 4), number(0, 5)], MULT)
task("tribonacci", tribonacci, grid(range(9)), [number(0, 14)], ADD)
task("gcd", math.gcd, grid(range(7), range(7)), [small, small], MINUS, LEQ)
task("upto", lambda n: list(range(1, n + 1)), grid(range(5)), [small])
task("distance", lambda a, b: abs(a - b), PAIRS, [small, small])
task("divide", lambda a, b: -(-a // b), grid(range(7), range(1, 4)), [small, number(1, 6)], MINUS)
task("centre", lambda n: ["d", "n"] * n + ["v"] * n, grid(range(1, 5)), [number(1, 20)])
task("coordination", lambda n: ["n", "and"] * (n - 1) + ["n", "v"], grid(range(1, 4)), [number(1, 20)])
