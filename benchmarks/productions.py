"""Times a firing as a model grows from 10 to 1,000 productions, of which few can match at a time.

    python benchmarks/productions.py

Each model walks a ring of states, with a production for each. The agents start all over the ring.
"""

import argparse
import time
from collections.abc import Callable

import torch

from neuroactr import Agents, Experiment, Lab, Model, ModelBuilder, Rows, load_task

Slots = dict[str, object]


def one_slot(state: int, count: int) -> Slots:
    return {"a": f"s{state}"}


def three_slots(state: int, count: int) -> Slots:
    base = round(count ** (1 / 3) + 0.49)
    return {"a": state % base, "b": state // base % base, "c": state // base**2}


def stage_and_slots(state: int, count: int) -> Slots:
    """Each stage looks at two slots of its own."""
    stage, case = divmod(state, 5)
    return {"a": f"s{stage}", f"x{stage % 7}": case % 2, f"y{stage % 5}": case // 2}


SHAPES = {"one slot": one_slot, "three slots": three_slots, "stage and slots": stage_and_slots}


def ring(states: list[Slots]) -> Model:
    model = ModelBuilder("ring").chunk_type("state", *sorted({slot for slots in states for slot in slots}))
    for name in sorted({slots["a"] for slots in states if isinstance(slots["a"], str)}):
        model.define_chunks(name)
    for number, slots in enumerate(states):
        model.p(f"p{number}", {"=goal": slots}, {"=goal": states[(number + 1) % len(states)]})
    return model.build()


def scattered(states: list[Slots]) -> type[Experiment]:
    class Scatter(Experiment):
        def declare(self, lab: Lab) -> None:
            slots = {slot for each in states for slot in each}
            lab.supply("goal", slots)
            self.values = {slot: lab.values([each.get(slot) for each in states]) for slot in slots}

        def start(self, rows: Rows) -> None:
            state = self.lab.below(rows, len(states))
            self.lab.set_buffer(rows, "goal", {slot: values[state] for slot, values in self.values.items()})

    return Scatter


def costs(shape: Callable[[int, int], Slots], count: int, agents: int, repeats: int) -> tuple[float, float]:
    """Return the CPU seconds to compile the model, and the least for a firing."""
    states = [shape(state, count) for state in range(count)]
    model, task = ring(states), load_task(scattered(states))
    began = time.process_time()
    run = Agents(model, agents).start(task)
    compiling, times = time.process_time() - began, []
    for _ in range(repeats):
        began, before = time.process_time(), int(run.firings.sum())
        run.advance(5)
        times.append((time.process_time() - began) / (int(run.firings.sum()) - before))
    return compiling, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--productions", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--agents", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    torch.set_num_threads(1)

    print(f"{'states differ in':<17} {'productions':>11} {'compile s':>10} {'ns a firing':>12} {'ratio':>6}")
    for name, shape in SHAPES.items():
        with torch.inference_mode():
            results = [costs(shape, count, given.agents, given.repeats) for count in given.productions]
        for count, (compiling, each) in zip(given.productions, results, strict=True):
            print(f"{name:<17} {count:11,} {compiling:10.2f} {each * 1e9:12.0f} {each / results[0][1]:6.2f}")


if __name__ == "__main__":
    main()
