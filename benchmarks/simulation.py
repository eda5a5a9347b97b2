"""Times built-in tasks on one core, beside a peer that does the same work in the same run.

    python benchmarks/simulation.py building-sticks --agents 10000 --peer 'COMMAND'

COMMAND simulates participants of the same task in another system, and prints how many it did
per CPU second as the last word of its output. docs/performance.md has the settings for Lisp ACT-R.
"""

import argparse
import resource
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch
from matplotlib.figure import Figure

import neuroactr


def our_rate(task: str, model: str | None, agents: int, device: str, seed: int) -> float:
    """Return participants a second, from reading the model to the finished table of trials."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    began = clock()
    neuroactr.simulate(task, model, agents=agents, seed=seed, device=device)
    return agents / (clock() - began)


def peer_rate(command: str) -> float:
    return float(subprocess.run(shlex.split(command), check=True, capture_output=True).stdout.split()[-1])


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def plot(curves: dict[str, dict[int, float]], path: Path) -> None:
    """Draw each rate against the number of agents."""
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, rates), style in zip(curves.items(), ("o-", "s--"), strict=False):
        axes.loglog(list(rates), list(rates.values()), style, label=name)
    axes.set(xlabel="agents", ylabel="participants a second")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", nargs="?", default="building-sticks")
    parser.add_argument("--model", help="a model file, such as the one that the peer runs")
    parser.add_argument("--agents", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--peer", help="the peer's command")
    parser.add_argument("--plot", type=Path, help="a file for a plot of the rates against the agents")
    parser.add_argument("--peer-name", default="Lisp ACT-R", help="for the plot")
    given = parser.parse_args()
    torch.set_num_threads(1)
    neuroactr.load_task(given.task)  # imports are not part of the work

    print(f"{'agents':>9} {'ours /s':>9} {'peer /s':>9} {'ratio':>7} {'peak GB':>8}")
    rates, peer_rates = {}, {}
    for agents in given.agents:
        ours, theirs = [], []
        for seed in range(given.repeats):  # in turns, so that both meet the same load
            ours.append(our_rate(given.task, given.model, agents, given.device, seed))
            theirs.append(peer_rate(given.peer) if given.peer else float("nan"))
        rate, peer = statistics.median(ours), statistics.median(theirs)
        print(f"{agents:9,} {rate:9.1f} {peer:9.1f} {rate / peer:7.1f} {peak_gigabytes():8.2f}", flush=True)
        rates[agents], peer_rates[agents] = rate, peer
    if given.plot:
        plot(
            {f"neuroactr, {given.task}": rates} | ({given.peer_name: peer_rates} if given.peer else {}),
            given.plot,
        )


if __name__ == "__main__":
    main()
