"""Times models unlike those of the built-in tasks, on one core, beside a peer in the same run.

    python benchmarks/models.py --peer 'COMMAND'

COMMAND is given a model file and a number of seconds. It runs that model for so long in another system,
again and again, and prints how many runs it did per CPU second as the last word of its output.
"""

import argparse
import shlex
import time
from pathlib import Path

import torch
from simulation import peer_rate

import neuroactr

MODELS = sorted(Path(__file__).with_name("models").glob("*.lisp"))


def our_rate(model: Path, agents: int, seconds: float) -> tuple[float, float]:
    """Return runs per CPU second, from reading the model on, and the firings of one."""
    began = time.process_time()
    with torch.inference_mode():
        run = neuroactr.Agents(model, agents)(seconds=seconds)
    return agents / (time.process_time() - began), int(run.firings.sum()) / agents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path, default=MODELS)
    parser.add_argument("--agents", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--seconds", type=float, default=30, help="of model time")
    parser.add_argument("--peer", help="the peer's command")
    given = parser.parse_args()
    torch.set_num_threads(1)
    our_rate(given.models[0], 1, 0.1)  # imports are not part of the work

    print(f"{'model':>10} {'firings':>8} {'agents':>8} {'ours /s':>9} {'peer /s':>9} {'ratio':>7}")
    for model in given.models:
        command = f"{given.peer} {shlex.quote(str(model))} {given.seconds}"
        peer = peer_rate(command) if given.peer else float("nan")
        for agents in given.agents:
            rate, firings = our_rate(model, agents, given.seconds)
            figures = f"{firings:8.0f} {agents:8,} {rate:9,.0f} {peer:9,.0f} {rate / peer:7.1f}"
            print(f"{model.stem:>10} {figures}", flush=True)


if __name__ == "__main__":
    main()
