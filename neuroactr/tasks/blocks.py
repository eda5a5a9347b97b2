"""Takes a simulation's agents through their task, a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import largest_block
from neuroactr.engine.run import Run
from neuroactr.engine.state import NoRoomError
from neuroactr.io.progress import progress_bar
from neuroactr.tasks.sharding import Team
from neuroactr.tasks.supervision import Supervisor


class Block(NamedTuple):
    """What some agents did. `tables` has their trials, and any details."""

    agents: int
    firings: int
    tables: dict[str, pd.DataFrame]


class _Runner:
    """Runs blocks one after another, in the same memory and with the same engine where it can."""

    def __init__(self, supervisor: Supervisor, details: bool, watch: Callable[[Run], None]) -> None:
        self._supervisor, self._details, self._watch = supervisor, details, watch
        self._run: Run | None = None
        self._most: int | None = None  # agents, once more have been found not to fit

    def __call__(self, agents: Agents) -> list[Block]:
        if self._most and agents.count > self._most:
            return [block for part in agents.split(self._most) for block in self(part)]
        try:
            return [self._whole(agents)]
        except (NoRoomError, torch.OutOfMemoryError):
            if agents.count == 1:
                raise
            self._run, self._most = None, agents.count // 2
        return self(agents)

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
        return Block(agents.count, int(run.firings.sum()), tables)


def run_blocks(
    everyone: Agents, supervisor: Supervisor, team: Team, details: bool, progress: bool
) -> Iterator[Block]:
    """Yield the blocks in the order of their agents or, in all but the first process of a team, none."""
    rounds = -(-everyone.count // (team.size * largest_block(everyone.device)))
    size = -(-everyone.count // (team.size * rounds))
    with progress_bar(progress, everyone.count, "agents") as show:
        watch = partial(supervisor.watch, show=lambda done: show(lambda: done() * team.size))
        runner = _Runner(supervisor, details, watch)
        for start in range(team.rank * size, rounds * team.size * size, team.size * size):
            earlier = len(supervisor.stuck)
            own = runner(everyone.part(start, start + size)) if start < everyone.count else []
            for rank, (blocks, stuck) in enumerate(team.gather((own, supervisor.stuck[earlier:]))):
                supervisor.stuck += stuck if rank else []
                yield from blocks
