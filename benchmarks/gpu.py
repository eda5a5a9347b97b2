"""Times a task on a GPU and on the CPU, cold and warm, and then under each driver.

    python benchmarks/gpu.py building-sticks --agents 10000 1000000

Cold is the first `simulate` of a new process, which starts CUDA, and warm is the second. Both include
the table of trials. A driver's first run includes capturing, and its second is a `restart`.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

import neuroactr


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - began


def twice(name: str, agents: int, device: str, driver: str | None) -> tuple[float, float, float]:
    """Return the cold and warm seconds, and the peak GB of the GPU. With no `driver`, call `simulate`."""
    task, simulate, runs = neuroactr.load_task(name), neuroactr.simulate, []

    @torch.inference_mode()
    def work() -> None:
        if driver is None:
            simulate(task, agents=agents, device=device)
        elif runs:
            runs[0].restart(0, agents).advance()
        else:
            runs.append(neuroactr.Agents(task.model, agents).to(device).start(task, driver=driver).advance())

    cold, warm = seconds(work), seconds(work)
    return cold, warm, torch.cuda.max_memory_allocated() / 1e9 if torch.cuda.is_initialized() else 0.0


def afresh(*arguments: Any) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(twice, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", nargs="?", default="building-sticks")
    parser.add_argument("--agents", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--drivers", nargs="*", default=["indexed", "phased", "masked"])
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu", "auto"])
    given = parser.parse_args()
    if "cuda" in given.devices and not torch.cuda.is_available():
        print("There is no GPU, so nothing was measured.")
        return

    cases = [(agents, device, None) for agents in given.agents for device in given.devices]
    cases += [(min(given.agents), given.devices[0], driver) for driver in given.drivers]
    print("   agents device    driver   cold s   warm s  agents /s  peak GB")
    for agents, device, driver in cases:
        cold, warm, memory = afresh(given.task, agents, device, driver)
        figures = f"{cold:8.2f} {warm:8.2f} {agents / warm:10,.0f} {memory:8.1f}"
        print(f"{agents:9,} {device:>6} {driver or 'simulate':>9} {figures}", flush=True)


if __name__ == "__main__":
    main()
