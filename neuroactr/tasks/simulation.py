"""Has agents do a task, and collects their trials."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import block_size, choose_device
from neuroactr.engine.run import Run
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.language.model import Model
from neuroactr.tasks.catalogue import load_task


@dataclass(frozen=True)
class Simulation:
    """`trials` has `agent`, `trial` (from 1), `choice`, `rt` (in seconds) and the task's own columns."""

    trials: pd.DataFrame
    agents: int
    firings: int
    seconds: float  # of wall time
    task: Task
    settings: dict[str, Any]  # the model's name, the parameters given, the seed, the noise and the device
    details: pd.DataFrame | None = None  # a row for each competitor of each conflict, retrieval and blend

    @property
    def summary(self) -> dict[str, Any]:
        """Everything but the trials."""
        counts = {"agents": self.agents, "firings": self.firings, "seconds": self.seconds}
        return {"task": self.task.name, **counts, **self.settings}


def simulate(
    task: Task | str | Path,
    model: Model | str | Path | None = None,
    *,
    agents: int = 1000,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    first_agent: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
    details: bool = False,
    progress: bool = False,
) -> Simulation:
    """Run `agents` agents of `model`, by default the task's own, through the task. No gradient is kept."""
    task, model = _resolved(task, model)
    everyone = Agents(model, agents, parameters=parameters, seed=seed, first=first_agent, noise=noise)
    chosen = choose_device(device, agents)
    tables, logs, firings, began = [], [], 0, time.perf_counter()
    with torch.inference_mode(), progress_bar(progress, agents, "agents") as show:
        for block in everyone.split(block_size(chosen)):
            run = block.to(chosen).start(task, details=details)
            run.advance(watch=_watcher(show, block.first - first_agent))
            tables.append(trial_table(run))
            logs += [pd.DataFrame(log.columns())] if (log := run.engine.parts.details) else []
            firings += int(run.firings.sum())
    trials = task.finish(pd.concat(tables, ignore_index=True))
    settings = {"model": everyone.model.name, "parameters": everyone.settings, "seed": everyone.seed}
    settings |= {"noise": noise, "device": str(chosen)}
    logged = pd.concat(logs, ignore_index=True) if details else None
    return Simulation(trials, agents, firings, time.perf_counter() - began, task, settings, logged)


def replay(
    task: Task | str | Path,
    model: Model | str | Path | None = None,
    *,
    agent: int = 0,
    seconds: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    noise: Noise = "logistic",
    device: str = "auto",
) -> Run:
    """Run one agent of a simulation again with a full trace, to the end or for its first `seconds`.

    Give the simulation's own settings, and that agent's value of any parameter that differed between agents.
    """
    task, model = _resolved(task, model)
    alone = Agents(model, parameters=parameters, seed=seed, first=agent, noise=noise)
    with torch.no_grad():
        return alone.to(choose_device(device, 1)).start(task, traced=True).advance(seconds)


def _resolved(task: Task | str | Path, model: Model | str | Path | None) -> tuple[Task, Model | str | Path]:
    task = load_task(task) if isinstance(task, str | Path) else task
    if (model := model or task.model) is None:
        raise NeuroactrError(f"the task {task.name} has no model of its own. Give one, as with --model.")
    return task, model


def _watcher(show: Callable[[Callable[[], float]], None], earlier: int) -> Callable[[Run], None]:
    def done(run: Run) -> float:
        records = run.engine.lab.records
        return earlier + (int(records.done.of(run.state).sum()) / records.trials if records else 0)

    return lambda run: show(lambda: done(run))


def trial_table(run: Run) -> pd.DataFrame:
    """Return a run's trials as a table with a row for each agent and each trial that it has ended."""
    records = run.engine.lab.records
    if records is None:
        raise NeuroactrError("the task records no trials. Call `lab.record` in its `stage`.")
    numbers = run.engine.core.agent.of(run.state).cpu().numpy()
    columns: dict[str, Any] = {
        "agent": numbers.repeat(records.trials),
        "trial": np.tile(np.arange(1, records.trials + 1), len(numbers)),
    }
    for name, tensor in run.trials.items():
        values = tensor.detach().flatten().cpu().numpy()
        if name in records.joined:
            columns |= {key: cells.array.take(values) for key, cells in records.joined[name].items()}  # type: ignore[misc]
        elif name in records.labels:
            columns[name] = pd.array([*records.labels[name], None], dtype="str").take(values)
        else:
            columns[name] = values
    done = records.done.of(run.state).cpu().numpy().repeat(records.trials)
    return pd.DataFrame(columns)[columns["trial"] <= done]
