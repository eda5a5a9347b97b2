"""Writing what a checkpoint says about its head, and reading one without trusting it."""

import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from neuroactr.io.errors import NeuroactrError, guess
from neuroactr.llm.specs import HeadSpec, TaskSpec

CHECKPOINT_FORMAT = 2
CHECKPOINT_NAME = "last.ckpt"
SETTINGS = ("hyper_parameters", "datamodule_hyper_parameters")
KEY = "neuroactr"
PEOPLE = "trained_people"  # hashes of their trials. Not every checkpoint has them
_MOST_UNITS = 2**16


def describe_head(spec: HeadSpec) -> dict[str, Any]:
    """Return a checkpoint's entry for a head, as plain values."""
    return {KEY: {"format": CHECKPOINT_FORMAT, **asdict(spec)}}


def checkpoint_file(name: str | Path) -> Path:
    """Return the checkpoint that `name` means: a file, the one in a run's folder, or a shipped one."""
    path = Path(name).expanduser()
    if path.is_file() or (path := path / CHECKPOINT_NAME).is_file():
        return path
    files = resources.files("neuroactr.checkpoints").iterdir()
    shipped = {file.name.removesuffix(".ckpt"): file for file in files if file.name.endswith(".ckpt")}
    known = str(name).lower().replace("_", "-")
    if known not in shipped:
        hint = guess(known, shipped) or f"'neuroactr fit' makes one. Built in: {', '.join(shipped)}."
        raise NeuroactrError(f"{name}: there is no such checkpoint. {hint}")
    return Path(str(shipped[known]))


def read_checkpoint(name: str | Path) -> tuple[HeadSpec, dict[str, Any]]:
    """Return a checkpoint's description and contents. Only tensors and plain values are unpickled."""
    path = checkpoint_file(name)
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch ignores the checksums, and would load changed weights
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises half a dozen kinds, according to where the bytes go wrong
        raise NeuroactrError(
            f"{path}: not a readable checkpoint. It is cut short, damaged, or holds more than plain data."
        ) from None
    tables = (KEY, "state_dict", *SETTINGS)
    if not isinstance(checkpoint, dict) or not all(isinstance(checkpoint.get(key), dict) for key in tables):
        raise NeuroactrError(f"{path}: this checkpoint does not hold a neuroactr choice head.")
    if (found := checkpoint[KEY].get("format")) != CHECKPOINT_FORMAT:
        raise NeuroactrError(
            f"{path}: the checkpoint has format {found}, and this version of neuroactr "
            f"reads format {CHECKPOINT_FORMAT}. Use the version that wrote it, or train a new head."
        )
    return spec_of(checkpoint, str(path)), checkpoint


def spec_of(checkpoint: Mapping[str, Any], source: str = "the checkpoint") -> HeadSpec:
    """Return the description in a checkpoint, having checked each value."""
    from pydantic import TypeAdapter, ValidationError

    try:
        spec = TypeAdapter(HeadSpec).validate_python(checkpoint.get(KEY))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise NeuroactrError(f"{source}: the checkpoint is damaged: it has no valid '{key}'.") from None
    if not (0 <= spec.units <= _MOST_UNITS and spec.tasks and all(map(_is_sound, spec.tasks))):
        raise NeuroactrError(f"{source}: the checkpoint is damaged: it describes no possible head.")
    return spec


def people_of(checkpoint: Mapping[str, Any]) -> set[int]:
    """Return the hashes of the people whom a checkpoint is known to have trained on."""
    found = checkpoint.get(PEOPLE)
    return {each for each in found if isinstance(each, int)} if isinstance(found, list) else set()


def _is_sound(task: TaskSpec) -> bool:
    if not (rule := task.competition):
        return bool(task.options) and (not task.following or 0 < task.following.particles <= _MOST_UNITS)
    fits = len(rule.leads_to) == len(rule.productions) and {*rule.leads_to} <= {*range(len(task.options))}
    return fits and bool(rule.conflict_sets) and rule.egs > 0


def stored_shapes(model: nn.Module) -> dict[str, torch.Size]:
    """Return the part of a `state_dict` that a checkpoint holds: all but the backbone's frozen weights."""
    return {
        name: weights.shape
        for name, weights in model.state_dict(keep_vars=True).items()
        if weights.requires_grad or not name.startswith("backbone.")
    }


def require_fit(shapes: Mapping[str, torch.Size], state: Mapping[str, Any]) -> None:
    """Raise unless `state` has just these weights, as finite numbers."""
    if state.keys() != shapes.keys() or not all(
        isinstance(weights, Tensor) and weights.shape == shapes[name] and weights.isfinite().all()
        for name, weights in state.items()
    ):
        raise NeuroactrError("The checkpoint is damaged: its weights do not fit the head that it describes.")
