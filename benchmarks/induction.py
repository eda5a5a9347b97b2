"""Times rule induction beside IGOR2's published times, and search beside the induced rules.

python benchmarks/induction.py tasks       # each in a new process, as a user runs it
python benchmarks/induction.py further     # the generated tasks of the tests
python benchmarks/induction.py expertise   # breadth-first search against rules
python benchmarks/induction.py chance      # what comes of thinned examples, and of random results
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

from neuroactr.induction.domains import Hanoi, Rocket, Tower, acquire_skill
from neuroactr.induction.learner import InductionError
from neuroactr.induction.planning import Problem, actions_of, find_plan, solves
from neuroactr.induction.rules import induce
from neuroactr.io.errors import NeuroactrError

TESTS = Path(__file__).parents[1] / "tests/induction"
# Schmid, Hofmann and Kitzelmann (2009), on their hardware.
IGOR2_SECONDS = {"tower": 1.2, "clearblock": 0.036, "rocket": 0.012, "hanoi": 0.076}
COMMAND = "import sys; from neuroactr.cli.main import main; sys.exit(main() or 3 * ('torch' in sys.modules))"
MOST_STATES = 200_000


def run_task(folder: Path) -> dict | None:
    """Return the command's JSON, or None if it finds no rules."""
    files = [f"--{path.stem}={path}" for path in folder.glob("*.eq") if path.stem != "examples"]
    command = [sys.executable, "-c", COMMAND, "induce", str(folder / "examples.eq"), *files, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 2):
        sys.exit(done.stderr or "induce imported torch")
    return json.loads(done.stdout) if done.stdout else None


def time_tasks(root: Path, repeats: int) -> None:
    folders, solved = sorted(path.parent for path in root.glob("*/examples.eq")), {}
    print(f"{'task':<18} {'rules':>5} {'tests':>7} {'median s':>8} {'best s':>7} {'IGOR2':>6} {'ratio':>6}")
    for folder in folders:
        results = [result for _ in range(repeats) if (result := run_task(folder))]
        if not results:
            print(f"{folder.name:<18} no rules")
            continue
        first, seconds = results[0], statistics.median(result["seconds"] for result in results)
        if first["passed"] == first["total"]:
            solved[folder.name] = seconds
        peer = IGOR2_SECONDS.get(folder.name)
        beside = f" {peer:6.3f} {peer / seconds:6.1f}" if peer else ""
        # Other programs can interrupt a run for longer than a small task takes.
        beside = f" {min(result['seconds'] for result in results):7.4f}{beside}"
        tests = f"{first['passed']}/{first['total']}"
        print(f"{folder.name:<18} {len(first['rules']):5} {tests:>7} {seconds:8.4f}{beside}", flush=True)
    slowest = max(solved, key=solved.__getitem__)
    print(
        f"{len(solved)} of {len(folders)} solved, without importing torch. Median "
        f"{statistics.median(solved.values()):.4f} s, slowest {slowest} at {solved[slowest]:.3f} s."
    )


def shuffled(blocks: int) -> Tower:
    order = random.Random(0).sample(range(1, blocks + 1), blocks)
    return Tower(blocks, [order[at : at + 4] for at in range(0, blocks, 4)])


def time_search(problem: Problem) -> str:
    began = time.process_time()
    try:
        plan = find_plan(problem, MOST_STATES)
    except NeuroactrError:
        return f"{'':>8} {f'>{MOST_STATES:,}':>9} {f'>{time.process_time() - began:.3f}':>9}"
    return f"{len(plan.actions):8,} {plan.states:9,} {time.process_time() - began:9.4f}"


def time_expertise() -> None:
    print(
        f"{'domain':<7} {'size':>5} {'shortest':>8} {'states':>9} {'search s':>9} {'moves':>7} {'rules s':>8}"
    )
    for domain, make, sizes in (
        ("hanoi", Hanoi, (3, 7, 11, 15)),
        ("rocket", Rocket, (2, 6, 10, 100)),
        ("tower", shuffled, (3, 6, 8, 30)),
    ):
        began = time.process_time()
        rules = acquire_skill(domain)
        print(f"{domain}: {time.process_time() - began:.3f} s to plan the examples and induce the rules")
        for size in sizes:
            problem, began = make(size), time.process_time()
            answer = rules.evaluate(problem.call)
            seconds, actions = time.process_time() - began, actions_of(problem, answer)
            assert solves(problem, actions)
            print(f"{domain:<7} {size:5} {time_search(problem)} {len(actions):7,} {seconds:8.4f}", flush=True)


def outcome(examples: list[str], files: dict[str, Path]) -> str:
    try:
        rules = induce(examples, files.get("background"), files.get("library"), seconds=2)
    except InductionError:
        return "refused"
    if "test" not in files:
        return "fitted"
    targets = tuple(f"{each.left.head}(" for each in rules.examples)
    tests = [line for line in files["test"].read_text().splitlines() if line.startswith(targets)]
    return "wrong" if rules.test(tests).failures else "right"


def count_chance_fits(repeats: int) -> None:
    rng, thinned = random.Random(0), Counter()
    for path in sorted(TESTS.glob("tasks/*/examples.eq")):
        files = {each.stem: each for each in path.parent.glob("*.eq")}
        lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
        for share in (0.5, 0.7, 0.85) * repeats:
            thinned[outcome(rng.sample(lines, int(share * len(lines))), files)] += 1
    print(f"{thinned.total()} thinned sets of examples: {dict(thinned)}", flush=True)
    kinds = import_module("further_tasks.patternless").PATTERNLESS
    drawn = Counter(outcome([draw(rng)], {}) for draw in kinds.values() for _ in range(5 * repeats))
    print(f"{drawn.total()} sets with random results: {dict(drawn)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "part", nargs="?", default="tasks", choices=["tasks", "further", "expertise", "chance"]
    )
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    sys.path.append(str(TESTS))
    if given.part == "tasks":
        time_tasks(TESTS / "tasks", given.repeats)
    elif given.part == "further":
        with tempfile.TemporaryDirectory() as folder:
            import_module("further_tasks").write_all(folder)
            time_tasks(Path(folder), given.repeats)
    elif given.part == "expertise":
        time_expertise()
    else:
        count_chance_fits(given.repeats)


if __name__ == "__main__":
    main()
