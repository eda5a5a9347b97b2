"""Times the command line: starting up, two cores against one, and ten times the work.

python benchmarks/commands.py
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COIN = """(define-model coin (sgp :esc t :ul t :egs 0.5) (chunk-type game step) (goal-focus (step call))
  (p heads =goal> step call ==>) (p tails =goal> step call ==>)
  (spp heads :reward 1) (spp tails :reward 0))"""
PAIRS = "import neuroactr\ntask = neuroactr.PairedAssociates(blocks={})\n"
TORCHRUN = "-m torch.distributed.run --standalone --nproc-per-node"


def measure(arguments: str, folder: str, cores: int = 1) -> tuple[float, float]:
    """Run Python, and return its wall seconds and its peak memory in GB."""
    began, environment = time.perf_counter(), {**os.environ, "OMP_NUM_THREADS": str(cores)}
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, *shlex.split(arguments)], cwd=folder, env=environment, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: python {arguments}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def simulated(task: str, agents: int, folder: str, launcher: str = "", cores: int = 1) -> tuple[float, ...]:
    """Return the seconds that `simulate` reports, and those and the memory of the whole command."""
    command = f"{launcher} -m neuroactr simulate {task} --agents {agents} --device cpu --out out --overwrite"
    whole, memory = measure(command, folder, cores)
    return json.loads(Path(folder, "out", "summary.json").read_text())["seconds"], whole, memory


def starting(folder: str) -> None:
    Path(folder, "bare.py").write_text("import torch")
    for arguments in ("-m neuroactr --help", "bare.py", "-m neuroactr run coin.lisp --seconds 1"):
        seconds = statistics.median(measure(arguments, folder)[0] for _ in range(3))
        print(f"{seconds:6.2f} s  {'import torch' if arguments == 'bare.py' else arguments[3:]}")


def sharing(folder: str) -> None:
    ways = {"one core": ("", 1), "two cores": ("", 2), "torchrun": (f"{TORCHRUN} 2", 1)}
    for agents in (10_000, 50_000):
        rounds = [
            [simulated("building-sticks", agents, folder, *way) for way in ways.values()] for _ in range(3)
        ]
        medians = np.median(rounds, axis=0)
        for name, (seconds, whole, _), gain in zip(ways, medians, medians[0] / medians, strict=True):
            figures = f"simulating {seconds:.1f} s ({gain[0]:.2f} x), command {whole:.1f} s ({gain[1]:.2f} x)"
            print(f"{agents:,} agents, {name}: {figures}", flush=True)


def scaling(folder: str) -> None:
    def compare(name: str, small: tuple[float, ...], large: tuple[float, ...]) -> None:
        print(
            f"10 x the {name}: {large[0] / small[0]:.1f} x the time, {large[-1] / small[-1]:.1f} x the memory"
        )

    for blocks in (4, 40):
        Path(folder, f"pairs{blocks}.py").write_text(PAIRS.format(blocks))
    compare("agents", *(simulated("probability-learning", agents, folder) for agents in (10_000, 100_000)))
    compare("trials", *(simulated(f"pairs{blocks}.py", 1000, folder) for blocks in (4, 40)))
    runs = (f"-m neuroactr run coin.lisp --agents 10000 --seconds {seconds}" for seconds in (20, 200))
    compare("model time", *(measure(arguments, folder) for arguments in runs))


def main() -> None:
    parts = {part.__name__: part for part in (starting, sharing, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "coin.lisp").write_text(COIN)
        for name in given.parts:
            parts[name](folder)


if __name__ == "__main__":
    main()
