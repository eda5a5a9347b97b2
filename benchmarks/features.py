"""Times every feature on a small and a large input, through Python and through the command line.

    python benchmarks/features.py simulate infer

Python's time is that of the call, and a command's includes starting up and writing its results.
The other scripts here compare these features with their peers.
"""

import argparse
import contextlib
import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from bayes import bif_files
from commands import measure

import neuroactr as na

ROOT = Path(__file__).parents[1]
FORAGER, EXAMPLES = ROOT / "benchmarks/models/forager.lisp", ROOT / "tests/induction/tasks"


class Feature(NamedTuple):
    sizes: tuple[object, object]
    unit: str
    call: Callable[[object], object]
    command: str  # with {} for the size


def trials_of(task: str, agents: int) -> str:
    """Return a file of simulated people, which the first call makes."""
    if not (file := Path(f"{task}-{agents}.parquet")).exists():
        na.simulate(task, agents=agents).trials.to_parquet(file)
    return file.name


FEATURES = {
    "run": Feature(
        (1, 10_000),
        "agents",
        lambda n: na.run_model(FORAGER, seconds=30, agents=n),
        f"run {shlex.quote(str(FORAGER))} --seconds 30 --agents {{}}",
    ),
    "simulate": Feature(
        (100, 10_000), "agents", lambda n: na.simulate("fan", agents=n), "simulate fan --agents {}"
    ),
    "estimate": Feature(
        (5, 50),
        "people",
        lambda n: na.estimate("bandit", trials_of("bandit", n), free=["egs"], choices_only=True),
        "estimate bandit --data bandit-{}.parquet --free egs --choices-only",
    ),
    "order": Feature(
        (10, 100),
        "learners",
        lambda n: na.order_rules("lexical-decision", agents=n),
        "order lexical-decision --agents {}",
    ),
    "infer": Feature(
        (1000, 1_000_000),
        "worlds",
        lambda n: na.infer("child.bif", {"Grunting": "yes"}, worlds=n),
        "infer child.bif --evidence Grunting=yes --worlds {}",
    ),
    "induce": Feature(
        ("last", "ackermann"),
        "",
        lambda name: na.induce(EXAMPLES / name / "examples.eq"),
        f"induce {shlex.quote(str(EXAMPLES))}/{{}}/examples.eq",
    ),
    "predict": Feature(
        (1, 100),
        "people",
        lambda n: na.load_head("building-sticks").predict(trials_of("building-sticks", n)),
        "predict building-sticks --input building-sticks-{}.parquet --json",
    ),
    "play": Feature(
        (10, 200),
        "copies",
        lambda n: na.play(na.load_head("building-sticks"), agents=n),
        "play building-sticks --agents {}",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    given = parser.parse_args()
    torch.set_num_threads(1)

    print(f"{'feature':<9} {'input':>18} {'Python s':>9} {'command s':>10}")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for path in bif_files(["child"]):
            Path("child.bif").write_bytes(Path(path).read_bytes())
        for task, name in (("bandit", "estimate"), ("building-sticks", "predict")):
            for agents in FEATURES[name].sizes:
                trials_of(task, agents)
        for name in given.features:
            sizes, unit, call, command = FEATURES[name]
            call(sizes[0])  # which imports what it needs
            for size in sizes:
                began = time.perf_counter()
                call(size)
                seconds = time.perf_counter() - began
                whole = measure(f"-m neuroactr {command.format(size)}", folder)[0]
                label = f"{size:,} {unit}" if unit else size
                print(f"{name:<9} {label:>18} {seconds:9.2f} {whole:10.2f}", flush=True)


if __name__ == "__main__":
    main()
