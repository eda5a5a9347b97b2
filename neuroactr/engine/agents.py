"""A batch of ACT-R agents as a PyTorch module."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor, nn

from neuroactr.engine.core import Core
from neuroactr.engine.engine import Engine
from neuroactr.engine.noise import agent_keys
from neuroactr.engine.run import Driver, Run
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import ModelWarning, NeuroactrError, suggest
from neuroactr.language.model import Model, Setting
from neuroactr.language.parameters import HOOKS, PARAMETERS, check_setting, ineffective, parameter_name
from neuroactr.language.reader import load_model


class Agents(nn.Module):
    """`count` agents that run one model, numbered from `first`.

        agents = Agents("count.lisp", 1000, parameters={"ans": 0.3, "lf": torch.rand(1000)})
        run = agents(seconds=10)

    A parameter has ACT-R's name. It is one value, a tensor with a value for each agent, or an
    `nn.Parameter` of either shape. The module holds those tensors and nothing of any run.
    An agent's draws depend only on `seed` (by default the model's `:seed`, or 0) and its number.
    """

    _here: Tensor

    def __init__(
        self,
        model: Model | str | Path,
        count: int = 1,
        *,
        parameters: Mapping[str, Any] | None = None,
        seed: int | None = None,
        first: int = 0,
        noise: Noise = "logistic",
    ) -> None:
        super().__init__()
        if count < 1 or first < 0:
            raise NeuroactrError(
                f"there must be at least 1 agent, numbered from 0 or more, not {count} from {first}."
            )
        if noise not in get_args(Noise):
            raise NeuroactrError(f"unknown noise '{noise}'. {suggest(noise, get_args(Noise))}")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.count, self.first, self.noise = count, first, noise
        self.register_buffer("_here", torch.empty(0), persistent=False)  # follows `.to(device)`
        self._plain: dict[str, Setting] = {}
        self._tensors: list[str] = []
        for name, value in (parameters or {}).items():
            self._set(parameter_name(name), value)
        settings = {**self.model.parameters, **self.settings}
        self.seed = int(settings.get("seed") or 0) if seed is None else seed  # type: ignore[arg-type]
        for message in (*self.model.warnings, *ineffective(settings)):
            warnings.warn(message, ModelWarning, stacklevel=2)

    @property
    def settings(self) -> dict[str, Setting | Tensor]:
        """The parameters that were given, by their ACT-R names."""
        return {**self._plain, **{name: getattr(self, name.replace("-", "_")) for name in self._tensors}}

    def _set(self, name: str, value: Any) -> None:
        listed = isinstance(value, np.ndarray) or (
            isinstance(value, list | tuple) and PARAMETERS[name].continuous
        )
        if not (listed or isinstance(value, Tensor)):
            plain = self._plain[name] = check_setting(name, value)
            if name in HOOKS and plain and plain not in {*self.model.functions, *self.model.python_functions}:
                raise NeuroactrError(
                    f"the model has no function '{plain}' for :{name}. Give it to `load_model`."
                )
            return
        values = value if isinstance(value, Tensor) else torch.as_tensor(value, dtype=torch.float32)
        if not PARAMETERS[name].continuous:
            raise NeuroactrError(f"the parameter :{name} must be one plain value for all agents.")
        if values.shape not in ((), (1,), (self.count,)):
            raise NeuroactrError(
                f"the parameter :{name} has shape {tuple(values.shape)}, but there are {self.count:,} agents."
            )
        for extreme in values.detach().aminmax():
            check_setting(name, extreme.item())
        self._tensors.append(name)
        register = self.register_parameter if isinstance(values, nn.Parameter) else self.register_buffer
        register(name.replace("-", "_"), values)  # type: ignore[arg-type]

    def split(self, most: int) -> Iterator["Agents"]:
        """Yield these agents in even blocks of at most `most`. Each does what it would have done here."""
        size = -(-self.count // -(-self.count // most))
        for start in range(0, self.count, size):
            block = copy.copy(self)
            block.first, block.count = self.first + start, min(size, self.count - start)
            tensors = {**self._buffers, **self._parameters}
            block._parameters = {}
            block._buffers = {
                name: values[start : start + size] if values is not None and values.numel() > 1 else values
                for name, values in tensors.items()
            }
            yield block

    def start(
        self,
        task: Task | None = None,
        *,
        traced: bool = False,
        details: bool = False,
        driver: Driver = "indexed",
    ) -> Run:
        """Return a new run at time 0.

        With `details` it logs each competition among productions or chunks. A `traced` run logs every
        event as well, and needs a single agent.
        """
        if traced and self.count > 1:
            raise NeuroactrError("a trace is of one agent. Give `count=1`, and its number as `first`.")
        device = self._here.device
        core = Core(self.model, self.settings, self.noise, device)
        engine = Engine(core, task, "trace" if traced else "details" if details else None)
        run = Run(engine, core.schema.new_state(self.count, device), driver)
        everyone = run.everyone
        core.key[everyone] = agent_keys(self.seed, self.first, self.count, device)
        core.agent[everyone] = self.first + everyone.agents
        engine.start(everyone)
        return run

    def forward(self, task: Task | None = None, seconds: float | None = None) -> Run:
        """Run the task to its end or, if `seconds` is given, for at most that long."""
        return self.start(task).advance(seconds)

    def extra_repr(self) -> str:
        return f"{self.model.name}, count={self.count}, seed={self.seed}"
