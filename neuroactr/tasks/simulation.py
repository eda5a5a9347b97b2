"""Has agents do a task, and collects their trials."""

import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import choose_device
from neuroactr.engine.run import Run
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import ModelWarning, NeuroactrError
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.model import Model
from neuroactr.language.parameters import PARAMETERS, parameter_name
from neuroactr.language.reader import load_model
from neuroactr.tasks.blocks import run_blocks
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.collection import Collection
from neuroactr.tasks.cores import processes_for
from neuroactr.tasks.sharding import Team, team
from neuroactr.tasks.supervision import Stuck, Supervisor
from neuroactr.tasks.sweep import Grid

ModelLike = Model | ModelBuilder | str | Path | Sequence[str | Path]


class Spilled(NamedTuple):
    """A table that is whole only in a file. In memory it has one agent in every `thinning`."""

    file: Path
    thinning: int


@dataclass(frozen=True)
class Simulation:
    """`trials` has `agent`, `trial` (from 1), `choice`, `rt` (in seconds) and the task's own columns."""

    trials: pd.DataFrame
    agents: int
    firings: int
    seconds: float  # of wall time
    task: Task
    settings: dict[str, Any]  # the model's name, the parameters and sweep, the seed, the noise and the device
    details: pd.DataFrame | None = None  # a row for each competitor of each conflict, retrieval and blend
    swept: Mapping[str, str] = field(default_factory=dict)  # each swept parameter's column in `trials`
    spilled: Mapping[str, Spilled] = field(default_factory=dict)  # by name: trials or details

    @property
    def summary(self) -> dict[str, Any]:
        """Everything but the trials."""
        counts = {"agents": self.agents, "firings": self.firings, "seconds": self.seconds}
        return {"task": self.task.name, **counts, **self.settings}


def simulate(
    task: TaskLike,
    model: ModelLike | None = None,
    *,
    agents: int = 1000,
    parameters: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    seed: int | None = None,
    first_agent: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
    details: bool = False,
    progress: bool = False,
    strict: bool = False,
    spill: str | Path | None = None,
    sharded: bool = False,
) -> Simulation:
    """Run `agents` agents of `model`, by default the task's own, through the task. No gradient is kept.

    With a `sweep` of several values for some parameters, that many agents run at each combination.
    Agents that get stuck, or a model that never answers, bring a warning or, if `strict`, an error.
    A table that is too large for memory is written to the folder `spill`, and a sample of it is returned.
    If `sharded`, the processes of torchrun share the agents, and only the first one gets the results.
    """
    task = load_task(task)
    model = model_for(task, model)
    grid = Grid(model, sweep or {}, agents, first_agent)
    parameters = grid.parameters(parameters or {})
    everyone = Agents(model, grid.agents, parameters=parameters, seed=seed, first=first_agent, noise=noise)
    folder = None if spill is None else Path(spill)
    with team(sharded) as processes, ExitStack() as files:
        chosen, cores = _placement(task, model, grid.agents, device, details, processes)
        began = time.perf_counter()
        supervisor, firings = Supervisor(task, grid.agents, spill=folder, collects=processes.rank == 0), 0
        tables = {
            "trials": Collection(
                grid, folder and folder / "trials.parquet", files, lambda t: grid.label(_finished(task, t))
            ),
            "details": Collection(grid, folder and folder / "details.parquet", files),
        }
        copied = everyone.part(0, grid.agents)  # so that the caller's parameters stay on their device
        stuck: list[Stuck] = []
        for block in run_blocks(copied.to(chosen), supervisor, processes, cores, details, progress):
            firings, stuck = firings + block.firings, stuck + block.stuck
            for name, table in block.tables.items():
                tables[name].add(table, block.agents)
        trials, logged = tables["trials"].table(), tables["details"].table() if details else None
        if processes.rank == 0 and (shortfall := supervisor.shortfall(trials, stuck)):
            if strict or trials.empty:
                raise NeuroactrError(shortfall)
            warnings.warn(shortfall, ModelWarning, stacklevel=2)
    fixed = {name: value for name, value in everyone.settings.items() if name not in grid.axes}
    settings = {"model": model.name, "parameters": fixed, "sweep": grid.axes, "seed": everyone.seed}
    settings |= {"noise": noise, "device": str(chosen)}
    spilled = {name: Spilled(table.file, table.thinning) for name, table in tables.items() if table.file}
    seconds = time.perf_counter() - began
    return Simulation(trials, grid.agents, firings, seconds, task, settings, logged, grid.columns, spilled)


def _placement(
    task: Task, model: Model, agents: int, device: str, details: bool, processes: Team
) -> tuple[torch.device, int]:
    """Return the device, and how many cores share the work."""
    stateless = task.maskable and not model.python_functions  # in Python
    cores = processes_for(agents) if stateless and processes.size == 1 else 1
    chosen = processes.device(choose_device(device, agents, cores=cores, replayed=stateless and not details))
    return chosen, cores if chosen.type == "cpu" else 1


def replay(
    task: TaskLike,
    model: ModelLike | None = None,
    *,
    agent: int = 0,
    seconds: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    agents: int = 1000,
    seed: int | None = None,
    noise: Noise = "logistic",
    device: str = "auto",
) -> Run:
    """Run one agent of a simulation again with a full trace, to the end or for its first `seconds`.

    Give the simulation's own settings. A parameter with a value for each agent may be given whole.
    `agents` matters only with a `sweep`.
    """
    task = load_task(task)
    model = model_for(task, model)
    parameters = Grid(model, sweep or {}, agents).parameters(parameters or {})
    own = {name: _own_value(name, value, agent) for name, value in parameters.items()}
    alone = Agents(model, parameters=own, seed=seed, first=agent, noise=noise)
    supervisor = Supervisor(task, 1)
    with torch.no_grad():
        run = alone.to(choose_device(device, 1)).start(supervisor, traced=True)
        return run.advance(seconds, watch=supervisor.watch if seconds is None else None)


def trial_table(run: Run, task: TaskLike) -> pd.DataFrame:
    """Return the trials that a run of the task has ended, as `simulate` gives them."""
    if run.engine.lab.records is None:
        raise NeuroactrError("this run records no trials.")
    return _finished(load_task(task), run.engine.lab.records.table(run.state))


def _finished(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    finished = task.finish(trials)
    if not isinstance(finished, pd.DataFrame):
        raise NeuroactrError(f"`finish` of the task '{task.name}' must return the table of trials.")
    return finished


def _own_value(name: str, value: Any, agent: int) -> Any:
    listed = isinstance(value, list | tuple) and (
        ":" in name[1:] or PARAMETERS[parameter_name(name)].continuous
    )
    if not (listed or getattr(value, "ndim", 0) == 1) or len(value) == 1:
        return value
    if not 0 <= agent < len(value):
        raise NeuroactrError(f"the parameter :{name} has {len(value):,} values, so none for agent {agent:,}.")
    return torch.as_tensor(value[agent], dtype=torch.float32)  # a tensor, to be rounded as in the batch


def model_for(task: Task, given: ModelLike | None) -> Model:
    model = given or task.model
    if model is None:
        raise NeuroactrError(f"the task '{task.name}' has no model of its own. Give one, as with --model.")
    if isinstance(model, ModelBuilder):
        return model.build()
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | Path | Sequence):
        raise NeuroactrError(f"a model is a file, a `Model` or a `ModelBuilder`, not {type(model).__name__}.")
    return load_model(model, functions=task.functions)
