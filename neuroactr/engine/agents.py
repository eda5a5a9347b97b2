"""A batch of ACT-R agents as a PyTorch module."""

import copy
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from torch import Tensor, nn

from neuroactr.engine.core import Core
from neuroactr.engine.drivers import Driver
from neuroactr.engine.engine import Engine
from neuroactr.engine.plan import buffers_used
from neuroactr.engine.run import Run
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import ModelWarning, NeuroactrError, suggest
from neuroactr.language.items import Item, ineffective_items, item_value, parse_item, with_items
from neuroactr.language.model import Model, Setting
from neuroactr.language.parameters import HOOKS, PARAMETERS, check_setting, ineffective, parameter_name
from neuroactr.language.reader import load_model
from neuroactr.language.stand_ins import without_stand_ins

_MOST_AGENTS = 10**15
_NETWORKS = ("similarity", "activation_offsets", "utility_offsets")
_DIFFERENTIABLE = "bll ans pas rt lf le blc mas ga mp ms md tmp egs iu nu ut alpha ppm dat"


class Agents(nn.Module):
    """`count` agents that run one model, numbered from `first`.

        agents = Agents("count.lisp", 1000, parameters={"ans": 0.3, "lf": torch.rand(1000)})
        run = agents(seconds=10)

    A parameter has ACT-R's name. It is one value, a tensor with a value for each agent, or an
    `nn.Parameter` of either shape. `networks` supply terms of similarity, activation or utility.
    The module holds those, and nothing of any run.
    An agent's draws depend only on `seed` (by default the model's `:seed`, or 0) and its number.
    """

    _here: Tensor

    def __init__(
        self,
        model: Model | str | Path,
        count: int = 1,
        *,
        parameters: Mapping[str, Any] | None = None,
        networks: Mapping[str, nn.Module] | None = None,
        seed: int | None = None,
        first: int = 0,
        noise: Noise = "logistic",
    ) -> None:
        super().__init__()
        if not 0 < count < _MOST_AGENTS:
            raise NeuroactrError(f"there must be at least 1 agent, and fewer than 10^15, not {count:,}.")
        if not 0 <= first < _MOST_AGENTS:
            raise NeuroactrError(f"an agent's number must be at least 0, and below 10^15, not {first:,}.")
        if noise not in get_args(Noise):
            raise NeuroactrError(f"unknown noise '{noise}'. {suggest(noise, get_args(Noise))}")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.count, self.first, self.noise = count, first, noise
        self.register_buffer("_here", torch.empty(0), persistent=False)  # follows `.to(device)`
        self.networks = nn.ModuleDict(_checked_networks(networks or {}))
        self._plain: dict[str | Item, Setting] = {}
        self._attributes: dict[str | Item, str] = {}  # where each tensor is registered
        for name, value in (parameters or {}).items():
            self._set(parse_item(self.model, name) or parameter_name(name), value)
        general = {name: value for name, value in self._given().items() if isinstance(name, str)}
        settings = {**self.model.parameters, **general}
        self.seed = int(settings.get("seed") or 0) if seed is None else seed  # type: ignore[arg-type]
        blends = "blending" in buffers_used(self.model)
        idle = [
            *ineffective(settings, blends=blends),
            *ineffective_items(self._itemised(), settings, blends=blends),
        ]
        for message in (*self.model.warnings, *idle):
            warnings.warn(message, ModelWarning, stacklevel=2)

    @property
    def settings(self) -> dict[str, Setting | Tensor]:
        """The parameters that were given, by their ACT-R names."""
        return {str(name): value for name, value in self._given().items()}

    def _given(self) -> dict[str | Item, Setting | Tensor]:
        return {**self._plain, **{name: getattr(self, place) for name, place in self._attributes.items()}}

    def _itemised(self) -> Model:
        """Return the model with its items set. A tensor stands in for its item's 0 wherever that is read."""
        items = {name: value for name, value in self._given().items() if isinstance(name, Item)}
        return with_items(self.model, {item: v if isinstance(v, float) else 0.0 for item, v in items.items()})

    def _set(self, name: str | Item, value: Any) -> None:
        continuous = isinstance(name, Item) or PARAMETERS[name].continuous
        listed = isinstance(value, np.ndarray) or (isinstance(value, list | tuple) and continuous)
        if not (listed or isinstance(value, Tensor)):
            plain = self._plain[name] = _checked(name, value)
            if name in HOOKS and plain and plain not in {*self.model.functions, *self.model.python_functions}:
                raise NeuroactrError(
                    f"the model has no function '{plain}' for :{name}. Give it to `load_model`."
                )
            return
        values = value if isinstance(value, Tensor) else torch.as_tensor(value, dtype=torch.float32)
        if not continuous:
            raise NeuroactrError(f"the parameter {name} must be one plain value for all agents.")
        if values.shape not in ((), (1,), (self.count,)):
            raise NeuroactrError(
                f"the parameter {name} has shape {tuple(values.shape)}, but there are {self.count:,} agents."
            )
        if values.requires_grad and isinstance(name, str) and not _takes_gradient(name):
            raise NeuroactrError(
                f"no gradient reaches the parameter {name}. Give it a tensor that needs none."
            )
        place = self._attributes[name] = re.sub(r"\W", "_", str(name))
        register = self.register_parameter if isinstance(values, nn.Parameter) else self.register_buffer
        register(place, values)  # type: ignore[arg-type]
        self._check_ranges()

    def _check_ranges(self) -> None:
        for name, place in self._attributes.items():
            for extreme in getattr(self, place).detach().aminmax():
                _checked(name, extreme.item())

    def split(self, most: int) -> Iterator["Agents"]:
        """Yield these agents in even blocks of at most `most`. Each does what it would have done here."""
        size = -(-self.count // -(-self.count // most))
        return (self.part(start, start + size) for start in range(0, self.count, size))

    def part(self, start: int, stop: int) -> "Agents":
        """Return the agents at these positions."""
        block = copy.copy(self)
        block.first, block.count = self.first + start, min(stop, self.count) - start
        block._parameters = {}
        block._buffers = {
            name: values[start:stop] if values is not None and values.numel() > 1 else values
            for name, values in {**self._buffers, **self._parameters}.items()
        }
        return block

    @property
    def device(self) -> torch.device:
        return self._here.device

    def start(
        self,
        task: Task | None = None,
        *,
        traced: bool = False,
        details: bool = False,
        driver: Driver = "auto",
    ) -> Run:
        """Return a new run at time 0.

        With `details` it logs each competition among productions or chunks. A `traced` run logs every
        event as well, and needs a single agent. The `driver` changes the speed, and no result.
        """
        if traced and self.count > 1:
            raise NeuroactrError("a trace is of one agent. Give `count=1`, and its number as `first`.")
        device = self.device
        self._check_ranges()  # an optimiser may have moved them
        model = without_stand_ins(self._itemised()) if task else self._itemised()
        core = Core(model, self._given(), dict(self.networks), self.noise, device)
        engine = Engine(core, task, "trace" if traced else "details" if details else None)
        return Run(engine, core.schema.new_state(self.count, device), driver).begin(self.seed, self.first)

    def forward(self, task: Task | None = None, seconds: float | None = None) -> Run:
        """Run the task to its end or, if `seconds` is given, for at most that long."""
        return self.start(task).advance(seconds)

    def extra_repr(self) -> str:
        return f"{self.model.name}, count={self.count}, seed={self.seed}"


def _checked(name: str | Item, value: object) -> Setting:
    return item_value(name, value) if isinstance(name, Item) else check_setting(name, value)


def _takes_gradient(name: str) -> bool:
    delays = ("imaginal-delay", "visual-attention-latency")
    return name in _DIFFERENTIABLE.split() or name in delays or name.endswith("-activation")


def _checked_networks(networks: Mapping[str, nn.Module]) -> Mapping[str, nn.Module]:
    for name in networks:
        if name not in _NETWORKS:
            raise NeuroactrError(f"unknown network '{name}'. {suggest(name, _NETWORKS)}")
    return networks
