"""Takes a simulation's agents through their task, a block at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import block_size
from neuroactr.engine.run import Run
from neuroactr.engine.state import NoRoomError
from neuroactr.io.progress import progress_bar
from neuroactr.tasks.cores import spread
from neuroactr.tasks.sharding import Team
from neuroactr.tasks.supervision import Stuck, Supervisor

_GPU_BYTES = 40_000  # for each agent. A block that does not fit is halved.


class Block(NamedTuple):
    """What some agents did. `tables` has their trials, and any details."""

    agents: int
    firings: int
    tables: dict[str, pd.DataFrame]
    stuck: list[Stuck]


class _Runner:
    """Runs blocks one after another, in the same memory and with the same engine where it can."""

    def __init__(self, supervisor: Supervisor, details: bool, watch: Callable[[Run], None]) -> None:
        self._supervisor, self._details, self._watch = supervisor, details, watch
        self._run: Run | None = None
        self._most: int | None = None  # agents, once more have been found not to fit

    def __call__(self, everyone: Agents, start: int, stop: int) -> list[Block]:
        return self._fitting(everyone.part(start, stop)) if start < everyone.count else []

    def _fitting(self, agents: Agents) -> list[Block]:
        if self._most and agents.count > self._most:
            return [block for part in agents.split(self._most) for block in self._fitting(part)]
        try:
            return [self._whole(agents)]
        except (NoRoomError, torch.OutOfMemoryError):
            if agents.count == 1:
                raise
            self._run, self._most = None, agents.count // 2
        return self._fitting(agents)

    @torch.inference_mode()
    def _whole(self, agents: Agents) -> Block:
        alike = not any(isinstance(value, Tensor) and value.numel() > 1 for value in agents.settings.values())
        if self._run and self._run.state.count == agents.count and alike and not self._details:
            run = self._run.restart(agents.seed, agents.first)
        else:
            self._run = None  # which frees its memory first
            run = self._run = agents.start(self._supervisor, details=self._details)
        tables = {"trials": self._supervisor.collect(run.advance(watch=self._watch))}
        if log := run.engine.parts.details:
            tables["details"] = pd.DataFrame(log.columns())
        return Block(agents.count, int(run.firings.sum()), tables, self._supervisor.stuck_in(run))


def run_blocks(
    everyone: Agents, supervisor: Supervisor, team: Team, cores: int, details: bool, progress: bool
) -> Iterator[Block]:
    """Yield the blocks in the order of their agents or, in all but the first process of a team, none."""
    at_once = team.size * cores
    rounds = -(-everyone.count // (at_once * block_size(everyone.device, _GPU_BYTES)))
    size = -(-everyone.count // (at_once * rounds))
    with progress_bar(progress, everyone.count, "agents") as show:
        own_process = os.getpid()

        def show_all(done: Callable[[], float]) -> None:
            if os.getpid() == own_process:
                show(lambda: done() * at_once)

        runner = _Runner(supervisor, details, partial(supervisor.watch, show=show_all))
        starts = range(team.rank * size, rounds * at_once * size, team.size * size)
        with closing(spread(lambda start: runner(everyone, start, start + size), starts, cores)) as results:
            for own in results:
                for blocks in team.gather(own):
                    yield from blocks
