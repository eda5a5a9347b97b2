"""Shares the blocks of a simulation among the cores of one machine.

A step is thousands of small calls, which threads cannot share. So each core gets a forked process.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

from neuroactr.io.errors import NeuroactrError

_Result = TypeVar("_Result")

_FEWEST = 1500  # agents for each process, which has to make every step's calls whatever its share


def processes_for(agents: int) -> int:
    """Return how many processes should run these agents: at most as many as torch may use threads."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1  # forking is not safe there, and a daemon may have no children
    return max(min(torch.get_num_threads(), agents // _FEWEST), 1)


def is_first_core() -> bool:
    """Tell whether this process is the only one, or the first of those that `spread` has forked."""
    return (worker := get_worker_info()) is None or worker.id == 0


class _Work(Dataset, Generic[_Result]):
    def __init__(self, work: Callable[[int], _Result]) -> None:
        self._work = work

    def __getitem__(self, item: int) -> _Result | NeuroactrError:
        try:
            return self._work(item)
        except NeuroactrError as error:
            return error  # for the loader would put a traceback in its message


def _end_with_parent(worker: int) -> None:
    """Have this process go if its parent is killed, or it would wait for ever to hand over its result."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def spread(work: Callable[[int], _Result], items: Sequence[int], processes: int) -> Iterator[_Result]:
    """Yield the result for each item, in order."""
    if processes == 1:
        yield from map(work, items)
        return
    loader = DataLoader(
        _Work(work),
        batch_size=None,
        sampler=items,
        num_workers=processes,
        collate_fn=lambda result: result,
        multiprocessing_context="fork",
        generator=torch.Generator(),  # or it would draw from the user's
        prefetch_factor=1,
        worker_init_fn=_end_with_parent,
    )
    try:
        for result in loader:
            if isinstance(result, NeuroactrError):
                raise result
            yield result
    except RuntimeError as error:
        if not str(error).startswith("DataLoader worker"):
            raise
        raise NeuroactrError(
            "a process of this simulation was killed, perhaps for want of memory. "
            "Set OMP_NUM_THREADS to use fewer at once."
        ) from None
