"""The names and values of parameters in a fit: ACT-R's own, and those of observation."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.equations import Noise
from neuroactr.estimation.observation import OBSERVATION
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.items import parse_item
from neuroactr.language.model import Model
from neuroactr.language.parameters import parameter_name, plain_setting

_RANGES = {
    "lapse": (0.0, 0.999, "a number from 0 to below 1"),
    "residual-outliers": (0.0, 0.999, "a number from 0 to below 1"),
    "residual-shift": (-1e3, 1e3, "a number of seconds"),
    "residual-spread": (1e-4, 1e3, "at least 0.0001 s"),
    "residual-skew": (-5.0, 5.0, "a number from -5 to 5"),
}


def setting_name(model: Model, name: str) -> str:
    """Return the one spelling of a parameter's name."""
    plain = name.strip().lower().removeprefix(":").replace("_", "-")
    return plain if plain in OBSERVATION else str(parse_item(model, name) or parameter_name(name))


def checked_settings(
    model: Model, parameters: Mapping[str, Any], participants: int, noise: Noise
) -> tuple[dict[str, Any], dict[str, Float[Tensor, " participant"]]]:
    """Return the plain parameters, and those that are tensors with a value for each participant."""
    named = {setting_name(model, name): value for name, value in parameters.items()}
    own = {name: value for name, value in named.items() if name not in OBSERVATION}
    settings: dict[str, Any] = Agents(model, participants, parameters=own, noise=noise).settings
    settings |= {name: _observation(name, named[name], participants) for name in OBSERVATION if name in named}
    varying = {
        name: value.expand(participants) for name, value in settings.items() if isinstance(value, Tensor)
    }
    return {name: value for name, value in settings.items() if name not in varying}, varying


def _observation(name: str, value: Any, participants: int) -> float | Tensor:
    low, high, wanted = _RANGES[name]
    given = plain_setting(value) if isinstance(value, str) else value
    numbers = torch.as_tensor(math.nan if given is None or isinstance(given, str | bool) else given)
    if not ((numbers >= low) & (numbers <= high)).all():
        raise NeuroactrError(f"the parameter {name} must be {wanted}, not {value}.")
    if numbers.shape not in ((), (1,), (participants,)):
        raise NeuroactrError(f"the parameter {name} needs one value, or {participants:,}.")
    return float(given) if isinstance(given, int | float) else numbers
