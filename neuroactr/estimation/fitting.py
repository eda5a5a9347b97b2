"""`estimate`: fits a model's parameters to people's trials, or to their published means."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from neuroactr.equations import Noise
from neuroactr.estimation.context import Context
from neuroactr.estimation.data import TIMES, Data, read_data
from neuroactr.estimation.job import Job
from neuroactr.estimation.results import Estimate
from neuroactr.estimation.search import Search
from neuroactr.estimation.trials import Labels, read_trials
from neuroactr.estimation.unknowns import Freedom
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, model_for

_MOST = 10**9


def estimate(
    task: TaskLike,
    data: Data | None = None,
    model: ModelLike | None = None,
    *,
    free: Sequence[str] = (),
    per_participant: Sequence[str] = (),
    per_condition: Sequence[str] = (),
    pooled: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Labels | None = None,
    choices_only: bool = False,
    timeout: float | None = None,
    holdout: float = 0.2,
    particles: int | None = None,
    agents: int = 6000,
    starts: int | None = None,
    seed: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
    progress: bool = False,
) -> Estimate:
    """Fit the named parameters to `data`: trials, means, or by default the task's published means.

    A name in `per_participant`, `per_condition` or `pooled` is free too. `parameters` fixes others, and gives
    free ones their start. `columns` and `labels` map our names of columns and responses to theirs. The last
    `holdout` of each participant's trials is scored before it is fitted. A fit to means simulates `agents`,
    and tries this many `starts`: by default 1, or 7 if it is poor and its parameters trade off.
    """
    began, task = time.perf_counter(), load_task(task)
    if data is None and task.human is None:
        raise NeuroactrError(f"the task '{task.name}' comes with no human means. Give data, as with --data.")
    if not 0 <= holdout < 1:
        raise NeuroactrError(f"the share held out must be from 0 to below 1, not {holdout}.")
    for name, count in (("agents", agents), ("particles", particles), ("starts", starts)):
        if count is not None and not 1 <= count <= _MOST:
            raise NeuroactrError(f"the number of {name} must be from 1 to {_MOST:,}, not {count}.")
    freedom = Freedom(free, per_participant, per_condition, pooled, bounds or {})
    context = Context(model_for(task, model), parameters or {}, noise, seed, device)
    job = Job(task, context, freedom)
    table = read_data(task.human if data is None else data, columns or {}, task.options)  # type: ignore[arg-type]
    with passes_shown(progress) as show:
        if "choice" in table or "participant" in table:
            trials = read_trials(
                table, task, context.model, labels=labels or {}, choices_only=choices_only, timeout=timeout
            )
            result = job.fit_trials(trials, holdout, particles, show)
        elif timeout is not None:
            raise NeuroactrError("a timeout is for trials, and these data are means.")
        else:
            times = TIMES if choices_only else []
            result = job.fit_means(table.drop(columns=times, errors="ignore"), agents, starts, show)
    result.settings["seconds"] = time.perf_counter() - began
    return result


@contextmanager
def passes_shown(progress: bool) -> Iterator[Callable[[Search], None]]:
    """Turn gradients on for a fit, and yield what counts its passes on any progress bar."""
    with progress_bar(progress, None, "passes") as move, torch.enable_grad():
        yield lambda search: move(lambda: search.passes)
