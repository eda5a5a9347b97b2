"""Shares the blocks of a simulation among the cores of one machine.

A step is thousands of small calls, which threads cannot share. So each core gets a forked process.
"""

import multiprocessing
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

import torch

from neuroactr.engine.devices import threads_for

_Result = TypeVar("_Result")

_FEWEST = 1500  # agents for each process, which has to make every step's calls whatever its share


def processes_for(agents: int) -> int:
    """Return how many processes should run these agents: at most as many as torch may use threads."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1  # forking is not safe there, and a daemon may have no children
    return max(min(torch.get_num_threads(), agents // _FEWEST), 1)


def spread(
    work: Callable[[int], _Result], items: Sequence[int], processes: int
) -> Generator[_Result, None, None]:
    """Yield the result for each item, in order. This process takes the first, and its share of the others.

    It also does again what another has failed at, so that an error is raised where the user can see it.
    """
    if processes == 1:
        yield from map(work, items)
        return
    with ExitStack() as stack:
        stack.enter_context(threads_for(0))
        pipes = [_fork(work, items[number::processes], stack) for number in range(1, processes)]
        for position, item in enumerate(items):
            results = []
            if number := position % processes:
                with suppress(EOFError, OSError):
                    results.append(pipes[number - 1].recv())
            yield results[0] if results else work(item)


def _fork(work: Callable[[int], object], items: Sequence[int], stack: ExitStack) -> Connection:
    """Start a process on these items, until `stack` closes, and return where its results arrive."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def serve() -> None:
        receiver.close()  # so that sending fails if the parent has been killed
        with suppress(BaseException):
            for item in items:
                sender.send(work(item))

    process = context.Process(target=serve, daemon=True)
    process.start()
    sender.close()
    for end in (receiver.close, process.join, process.kill):
        stack.callback(end)
    return receiver
