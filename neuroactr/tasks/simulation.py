"""Has agents do a task, and collects their trials."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import block_size, choose_device
from neuroactr.engine.run import Run
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import ModelWarning, NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.model import Model
from neuroactr.language.parameters import PARAMETERS, parameter_name
from neuroactr.language.reader import load_model
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.supervision import Supervisor
from neuroactr.tasks.sweep import Grid

ModelLike = Model | ModelBuilder | str | Path | Sequence[str | Path]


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
) -> Simulation:
    """Run `agents` agents of `model`, by default the task's own, through the task. No gradient is kept.

    With a `sweep` of several values for some parameters, that many agents run at each combination.
    Agents that get stuck, or a model that never answers, bring a warning or, if `strict`, an error.
    """
    task = load_task(task)
    model = model_for(task, model)
    grid = Grid(model, sweep or {}, agents)
    agents, parameters = grid.agents, grid.parameters(parameters or {})
    everyone = Agents(model, agents, parameters=parameters, seed=seed, first=first_agent, noise=noise)
    chosen, supervisor = choose_device(device, agents), Supervisor(task, agents)
    tables, logs, firings, began = [], [], 0, time.perf_counter()
    with torch.inference_mode(), progress_bar(progress, agents, "agents") as show:
        for block in everyone.split(block_size(chosen)):
            run = block.to(chosen).start(supervisor, details=details)
            run.advance(watch=partial(supervisor.watch, show=show))
            tables.append(supervisor.collect(run))
            logs += [pd.DataFrame(log.columns())] if (log := run.engine.parts.details) else []
            firings += int(run.firings.sum())
    trials = _finished(task, pd.concat(tables, ignore_index=True))
    if shortfall := supervisor.shortfall(trials):
        if strict or trials.empty:
            raise NeuroactrError(shortfall)
        warnings.warn(shortfall, ModelWarning, stacklevel=2)
    fixed = {name: value for name, value in everyone.settings.items() if name not in grid.axes}
    settings = {"model": model.name, "parameters": fixed, "sweep": grid.axes, "seed": everyone.seed}
    swept = grid.label(trials, first_agent)
    settings |= {"noise": noise, "device": str(chosen)}
    logged = pd.concat(logs, ignore_index=True) if details else None
    return Simulation(trials, agents, firings, time.perf_counter() - began, task, settings, logged, swept)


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
