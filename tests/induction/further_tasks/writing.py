"""Writes a task's equations from a Python function, and adds them to `TASKS`."""

import random

TASKS = {}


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
