"""The likelihood of people's trials under a model, with its gradient."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from neuroactr.engine.devices import choose_device
from neuroactr.equations import Noise
from neuroactr.estimation.context import Context
from neuroactr.estimation.data import Data, read_data
from neuroactr.estimation.following import Study, follow
from neuroactr.estimation.observation import IMPOSSIBLE
from neuroactr.estimation.settings import checked_settings
from neuroactr.estimation.trials import Labels, read_trials
from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, model_for


@dataclass(frozen=True)
class Likelihood:
    """Each tensor has an entry for each row of the data, in their order."""

    log_likelihood: Float[Tensor, " row"]  # of the response, given all before it; 0 where it is not scored
    scored: Tensor  # false for missing and forced trials
    error: float  # the Monte Carlo standard error of the sum: 0 where it is exact
    participants: list[str]
    options: tuple[str, ...]
    probabilities: Float[Tensor, "row option"] | None  # what is missing from a row's sum is for no response


def likelihood(
    task: TaskLike,
    data: Data,
    model: ModelLike | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    networks: Mapping[str, nn.Module] | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Labels | None = None,
    choices_only: bool = False,
    probabilities: bool = False,
    timeout: float | None = None,
    particles: int = 8,
    seed: int = 0,
    noise: Noise = "logistic",
    device: str = "auto",
) -> Likelihood:
    """Have `particles` agents follow each participant's trials, and score each response.

    A parameter is one value, or a tensor with one for each participant in their order of appearance.
    Gradients reach tensors that need them, and `networks`. With `probabilities`, the choices alone are
    scored, and every option gets its probability. The particles form two independent halves, which gives
    the error; with a single particle it is NaN.
    """
    if particles < 1:
        raise NeuroactrError(f"there must be at least 1 particle, not {particles}.")
    task = load_task(task)
    model = model_for(task, model)
    table = read_data(data, columns or {})
    trials = read_trials(
        table, task, model, labels=labels or {}, choices_only=choices_only or probabilities, timeout=timeout
    )
    fixed, varying = checked_settings(model, parameters or {}, len(trials.participants), noise)
    count, halves = len(trials.lengths), min(particles, 2)
    context = Context(model, fixed, noise, seed, device, networks or {})
    study = Study(trials, context, choose_device(device, count * particles))
    order = torch.arange(halves * count)
    values = {
        name: each[trials.owners[order % count].to(each.device), None] for name, each in varying.items()
    }
    followed = follow(
        study, order % count, values, particles // halves, repeats=order // count, forecast=probabilities
    )
    source = trials.table["SOURCE"].to_numpy()
    rows = torch.tensor(np.argsort(source)[-len(table) :])
    episode, step = (each[rows] for each in trials.places)
    scored = torch.tensor(trials.table["SCORED"].to_numpy())[rows]
    each = followed.log_likelihood.view(halves, count, -1)
    totals = (each.detach() * trials.grid(trials.table["SCORED"], 0)).sum(dim=2)
    error = float((totals[0] - totals[-1]).square().sum().sqrt() / 2) if halves > 1 else math.nan
    each = each[:, episode, step].logsumexp(dim=0) - math.log(halves)
    shares = followed.probabilities.unflatten(0, (halves, count)).mean(dim=0)[episode, step]
    return Likelihood(
        each.where(each > IMPOSSIBLE / 2, -torch.inf).where(scored, 0.0),
        scored,
        error,
        trials.participants.tolist(),
        trials.options,
        shares if probabilities else None,
    )
