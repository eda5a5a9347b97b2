"""The tree and the tables against a plain reading of each production."""

import random

import pytest
import torch

from neuroactr import Agents, Experiment, ModelBuilder, load_task

SLOTS, VALUES = [f"s{k}" for k in range(6)], ["red", "blue", 1, 2.5, -7, None]
TESTS = {
    "": lambda held, value: held == value,
    "- ": lambda held, value: held != value,
    "< ": lambda held, value: isinstance(held, int | float) and held < value,
}


def random_conditions(draw, constants):
    slots = SLOTS[: draw.randint(1, 2)] + draw.sample(SLOTS[2:], draw.randint(0, 3))
    kinds = ["" if draw.random() < constants else draw.choice(["- ", "< "]) for _ in slots]
    values = [draw.randint(-8, 20) if kind == "< " else draw.choice(VALUES) for kind in kinds]
    return list(zip(kinds, slots, values, strict=True))


@pytest.mark.parametrize("driver", ["indexed", "masked"])
@pytest.mark.parametrize(("count", "constants"), [(3, 1.0), (400, 1.0), (300, 0.9), (80, 0.2)])
def test_the_conflict_set_is_every_production_whose_conditions_hold(count, constants, driver):
    draw = random.Random(count)
    rules = [random_conditions(draw, constants) for _ in range(count)]
    # Agents that agree in the first slot reach only some leaves, so the tables are cut short.
    goals = [{slot: draw.choice(VALUES) for slot in SLOTS} | {"s0": "red"} for _ in range(600)]
    model = ModelBuilder().chunk_type("state", *SLOTS)
    for number, rule in enumerate(rules):
        model.p(f"p{number}", {"=goal": {kind + slot: value for kind, slot, value in rule}}, {"-goal": None})

    class Given(Experiment):
        def declare(self, lab):
            lab.supply("goal", SLOTS)

        def start(self, rows):
            values = {slot: self.lab.values([goal[slot] for goal in goals]) for slot in SLOTS}
            self.lab.set_buffer(rows, "goal", values)

    with torch.inference_mode():
        run = Agents(model.build(), len(goals)).start(load_task(Given), driver=driver)
        conflict = run.engine.procedural.conflict_set(run.everyone)

    for goal, productions, matched in zip(goals, conflict.productions, conflict.matched, strict=True):
        holding = [k for k, rule in enumerate(rules) if all(TESTS[t](goal[s], v) for t, s, v in rule)]
        assert productions[matched].tolist() == holding[::-1]  # the last defined wins a tie
