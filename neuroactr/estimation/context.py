"""A model with what stays the same throughout a fit."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from neuroactr.engine.agents import Agents
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.estimation.observation import OBSERVATION
from neuroactr.io.errors import ModelWarning
from neuroactr.language.model import Model
from neuroactr.tasks.simulation import Simulation, simulate


@contextmanager
def already_warned() -> Iterator[None]:
    """Keep a fit from repeating, on every pass, what it said of the model at its start."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)
        yield


@dataclass(frozen=True)
class Context:
    model: Model
    fixed: Mapping[str, Any]  # ACT-R's parameters, and those of observation
    noise: Noise
    seed: int
    device: str
    networks: Mapping[str, nn.Module] = field(default_factory=dict)

    def _options(self, values: Mapping[str, Any], seed: int) -> dict[str, Any]:
        own = {name: value for name, value in {**self.fixed, **values}.items() if name not in OBSERVATION}
        return {"parameters": own, "seed": seed, "noise": self.noise}

    def agents(self, count: int, values: Mapping[str, Any], first: int = 0) -> Agents:
        """Return agents with these values beside the fixed ones."""
        options = self._options(values, self.seed)
        return Agents(self.model, count, networks=self.networks, first=first, **options)

    def simulate(self, task: Task, count: int, values: Mapping[str, Any]) -> Simulation:
        """Simulate with no gradient, and with other draws than those of `agents`."""
        options = self._options(values, self.seed + 1)
        with already_warned():
            return simulate(task, self.model, agents=count, device=self.device, strict=True, **options)
