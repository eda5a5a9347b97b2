"""The parameters that a fit is to find: who shares each, and the scale on which it is sought."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.estimation.observation import OBSERVATION
from neuroactr.estimation.settings import setting_name
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.items import Item, parse_item
from neuroactr.language.model import Model
from neuroactr.language.parameters import PARAMETERS, setting

Sharing = Literal["shared", "per participant", "pooled"]

LEAST_SPREAD = 0.01  # seconds
_WHEN_OFF = {"bll": 0.5, "ans": 0.3, "pas": 0.2, "egs": 1.0, "mas": 2.0, "mp": 1.0, "tmp": 1.0, "ppm": 1.0}
_POSITIVE = (
    "ans",
    "pas",
    "egs",
    "lf",
    "le",
    "tmp",
    "bll",
    "dat",
    "imaginal-delay",
    "visual-attention-latency",
)
_UTILITIES = ("u", "reward", "iu", "nu", "ut", "ppm")
_FACTOR, _UNITS = 100.0, 10.0  # how far from its start a parameter may go, unless it is given bounds


@dataclass(frozen=True)
class Scale:
    """Maps a parameter to a line on which 1 is a large step."""

    kind: Literal["linear", "log", "logit"]
    start: float
    low: float
    high: float
    unit: float = 1.0
    prior: tuple[float, float] | None = None  # a weak one: its median, and its SD on the line

    def natural(self, x: Tensor) -> Tensor:
        return x * self.unit if self.kind == "linear" else x.exp() if self.kind == "log" else x.sigmoid()

    def on_line(self, value: float) -> float:
        if self.kind == "linear":
            return value / self.unit
        return math.log(value) - (math.log1p(-value) if self.kind == "logit" else 0.0)


@dataclass(frozen=True)
class Unknown:
    """One number to find, for everyone or for each participant."""

    name: str
    condition: str | None
    sharing: Sharing
    scale: Scale
    asked: bool  # by the user. The others describe observation.

    @property
    def label(self) -> str:
        return self.name if self.condition is None else f"{self.name}[{self.condition}]"


@dataclass(frozen=True)
class Freedom:
    """The user's lists of parameters. One that is in any of them is free."""

    free: Sequence[str] = ()
    per_participant: Sequence[str] = ()
    per_condition: Sequence[str] = ()
    pooled: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def spelt(self, model: Model) -> "Freedom":
        """Return the same with each name in its one spelling, and all of them in `free`."""
        lists = (self.free, self.per_participant, self.per_condition, self.pooled)
        free, own, varying, pooled = (
            [setting_name(model, name) for name in ([names] if isinstance(names, str) else names)]
            for names in lists
        )
        free = list(dict.fromkeys([*free, *own, *varying, *pooled]))
        bounds = {setting_name(model, name): limits for name, limits in self.bounds.items()}
        if not free:
            raise NeuroactrError("name at least one parameter to fit, as with --free ans.")
        if idle := [name for name in bounds if name not in free]:
            raise NeuroactrError(f"the parameter {idle[0]} has bounds, but is not free.")
        return Freedom(free, own, varying, pooled, bounds)


def unknowns_of(
    freedom: Freedom,
    model: Model,
    given: Mapping[str, Any],
    conditions: Sequence[str] = (),
    observation: Sequence[str] = (),
    typical: float = 1.0,
) -> list[Unknown]:
    """Return the free parameters, and then those of `observation` that are neither free nor `given`.

    A free one that is given starts there. `typical` is the data's median response time.
    """
    for name in freedom.free:
        if name in OBSERVATION and name not in observation:
            raise NeuroactrError(f"these data cannot depend on {name}, so it cannot be fitted.")
    apart = all(name in freedom.per_participant and name not in freedom.pooled for name in freedom.free)
    unknowns = []
    for name in [*freedom.free, *(n for n in observation if n not in given and n not in freedom.free)]:
        scale = _observation_scale(name, typical) if name in OBSERVATION else _scale(name, model, given)
        scale = _bounded(name, scale, given.get(name), freedom.bounds.get(name))
        own = name in freedom.per_participant or apart
        sharing: Sharing = "pooled" if name in freedom.pooled else "per participant" if own else "shared"
        for condition in conditions if name in freedom.per_condition else [None]:
            unknowns.append(Unknown(name, condition, sharing, scale, name in freedom.free))
    return unknowns


def _observation_scale(name: str, typical: float) -> Scale:
    if name in ("lapse", "residual-outliers"):
        return Scale("logit", 0.02, 1e-6, 0.9, prior=(0.02, 2.0))
    if name == "residual-skew":
        return Scale("linear", 0.0, -3.0, 3.0, unit=0.5, prior=(0.0, 2.0))
    if name == "residual-shift":
        return Scale("linear", 0.0, -1e3, 1e3, unit=0.2 * typical, prior=(0.0, 5.0))
    return Scale("log", max(0.25 * typical, 5 * LEAST_SPREAD), LEAST_SPREAD, 1e3)


def _scale(name: str, model: Model, given: Mapping[str, Any]) -> Scale:
    def value(name: str) -> Any:
        return given.get(name, setting(model, name))

    item = parse_item(model, name)
    if not item and not PARAMETERS[name].continuous:
        raise NeuroactrError(f"the parameter {name} is no continuous number, so it cannot be fitted.")
    start = value(name) if not item else given.get(name, _item_start(model, item, value))
    if start is None or (start == 0 and name in _POSITIVE):
        start = _WHEN_OFF.get(name, 0.1 if name in _POSITIVE else 0.0)
    if name == "alpha" or (name == "bll" and value("ol")):
        return Scale("logit", min(max(start, 0.01), 0.99), 0.001, 0.999)
    if name in _POSITIVE:
        return Scale("log", start, start / _FACTOR, start * _FACTOR)
    unit = (
        max(2.0 * (value("egs") or 1.0), abs(start) / 4)
        if (item.kind if item else name) in _UTILITIES
        else 1.0
    )
    return Scale("linear", start, start - _UNITS * unit, start + _UNITS * unit, unit)


def _item_start(model: Model, item: Item, value: Callable[[str], Any]) -> float | None:
    (owner, *others), kind = item
    if kind == "similarity":
        pairs = model.similarities
        return pairs.get((owner, others[0]), pairs.get((others[0], owner), value("md")))
    if kind == "base-level":
        own = model.chunks[owner].base_level
        return value("blc") if own is None else own
    own = getattr(next(each for each in model.productions if each.name == owner), kind)
    return own if isinstance(own, int | float) and own is not True else value("iu") if kind == "u" else None


def _bounded(name: str, scale: Scale, start: float | None, bounds: tuple[float, float] | None) -> Scale:
    if bounds:
        least, most = {"linear": (-math.inf, math.inf), "log": (0, math.inf), "logit": (0, 1)}[scale.kind]
        low, high = bounds
        if not least <= low < high <= most or math.inf in (-low, high):
            raise NeuroactrError(f"the bounds of {name} must be two rising numbers from {least} to {most}.")
        scale = replace(scale, low=max(low, least + 1e-6), high=min(high, most - 1e-6))
    return replace(scale, start=min(max(start or scale.start, scale.low), scale.high))


def natural_values(
    unknowns: Sequence[Unknown],
    x: Iterable[Float[Tensor, " row"]],
    conditions: Int[Tensor, "row step"] | None = None,
) -> dict[str, Float[Tensor, "row #step"]]:
    """Return each parameter's values from its line. One that goes by condition follows `conditions`."""
    columns: dict[str, list[Tensor]] = {}
    for unknown, column in zip(unknowns, x, strict=True):
        columns.setdefault(unknown.name, []).append(unknown.scale.natural(column))
    values = {name: torch.stack(each, dim=1) for name, each in columns.items()}
    if conditions is None:
        return values
    return {name: each.gather(1, conditions) if each.shape[1] > 1 else each for name, each in values.items()}
