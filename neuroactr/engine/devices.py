"""Which device a run uses, and how much to give it at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from neuroactr.io.errors import NeuroactrError

# A GPU spends its time launching kernels until the batch is large.
_GPU_AGENTS, _GPU_AGENTS_REPLAYED = 50_000, 10_000
MOST_REPLAYED = 100_000  # agents. A graph keeps memory for every branch, at the width of the whole batch.
_THREADED_ELEMENTS = 5_000_000


@contextmanager
def threads_for(elements: int) -> Iterator[None]:
    """Keep torch to one thread unless a step works on very many `elements`.

    Thousands of small calls gain little from more, and on shared cores they wait for each other.
    """
    usual = torch.get_num_threads()
    if usual == 1 or elements > _THREADED_ELEMENTS:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def keep_freed_memory() -> None:
    """Free a large block, never touched, so that a step's temporaries stay with the process.

    glibc hands back whatever exceeds twice the largest block freed so far, up to 32 MiB, and the next
    step would then wait for the same pages again.
    """
    torch.empty(31 << 20, dtype=torch.uint8, device="cpu")


def block_size(device: torch.device, gpu_bytes: int = 300_000) -> int:
    """Return how many agents to run at once: enough to repay each call, and few enough to suit a CPU's cache.

    A GPU takes as many as it has `gpu_bytes` for. The default leaves room for gradients.
    """
    return (
        16_384 if device.type == "cpu" else torch.cuda.get_device_properties(device).total_memory // gpu_bytes
    )


def choose_device(
    name: str | torch.device, agents: int, *, cores: int = 1, replayed: bool = False
) -> torch.device:
    """Return the named device or, for "auto", a GPU if there is one and the batch is large.

    It has to beat one of the `cores` at that core's share, and does so sooner if the run can be `replayed`
    as CUDA graphs.
    """
    if name == "auto":
        least = _GPU_AGENTS_REPLAYED if replayed and agents <= MOST_REPLAYED else _GPU_AGENTS
        return torch.device("cuda" if agents >= least * cores and torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name.lower() if isinstance(name, str) else name)
    except RuntimeError:
        device = torch.device("meta")
    if device.type not in ("cpu", "cuda"):
        raise NeuroactrError(f"unknown device '{name}'. The choices are: auto, cpu, cuda, cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise NeuroactrError(f"PyTorch finds no CUDA device '{name}' on this machine. Use the device cpu.")
    return device
