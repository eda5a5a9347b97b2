"""What a checkpoint says about its head, and reading one without trusting it."""

import zipfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, get_origin

import torch

from neuroactr.engine.narration import Narration
from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.head import ChoiceHead
from neuroactr.llm.transcripts import example_text

CHECKPOINT_FORMAT = 1
CHECKPOINT_NAME = "last.ckpt"
_KEY = "neuroactr"
_TABLES = ("state_dict", "hyper_parameters", "datamodule_hyper_parameters")


@dataclass(frozen=True)
class HeadSpec:
    """Everything but the head's weights that a prediction depends on."""

    options: list[str]
    narration: str
    prompt_form: str  # the transcript of the narration's example
    backbone: str
    fingerprint: str
    layers: int
    units: int

    @classmethod
    def of(cls, options: list[str], narration: Narration, backbone: Backbone, units: int) -> "HeadSpec":
        """Describe a head over these parts."""
        wording = example_text(narration)
        return cls(
            options, narration.name, wording, backbone.name, backbone.fingerprint, backbone.layers, units
        )

    def store(self, checkpoint: dict[str, Any]) -> None:
        """Add the description to a checkpoint, as plain values."""
        checkpoint[_KEY] = {"format": CHECKPOINT_FORMAT, **asdict(self)}

    def require(self, actual: "HeadSpec") -> None:
        """Raise unless weights trained as this describes mean the same to the `actual` head."""
        for name in ("options", "narration", "layers", "units"):
            if getattr(self, name) != getattr(actual, name):
                raise NeuroactrError(
                    f"The checkpoint has {name} = {getattr(self, name)}, "
                    f"but this head over {actual.backbone} has {getattr(actual, name)}."
                )
        if self.fingerprint != actual.fingerprint:
            raise NeuroactrError(
                f"The backbone {actual.backbone} has other weights than the one that this checkpoint was "
                f"trained on ({self.backbone}, fingerprint {self.fingerprint[:12]}). "
                "Give that backbone, or train a new head."
            )
        if self.prompt_form != actual.prompt_form:
            raise NeuroactrError(
                f"The checkpoint was trained on another wording of {self.narration}. Train a new head, "
                "or use the version of neuroactr that wrote it."
            )


def checkpoint_file(path: str | Path) -> Path:
    """Return the checkpoint that `path` means: itself, or the one in a run's folder."""
    path = Path(path).expanduser()
    return path / CHECKPOINT_NAME if path.is_dir() else path


def read_checkpoint(path: str | Path) -> tuple[HeadSpec, ChoiceHead, dict[str, Any]]:
    """Return a checkpoint's description, head and contents. Only tensors and plain values are unpickled."""
    path = checkpoint_file(path)
    if not path.is_file():
        raise NeuroactrError(f"{path}: there is no such checkpoint. 'neuroactr fit' makes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch ignores the checksums, and would load changed weights
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises half a dozen kinds, according to where the bytes go wrong
        raise NeuroactrError(
            f"{path}: not a readable checkpoint. It is cut short, damaged, or holds more than plain data."
        ) from None
    entry = checkpoint.get(_KEY) if isinstance(checkpoint, dict) else None
    if not isinstance(entry, dict) or not all(isinstance(checkpoint.get(key, {}), dict) for key in _TABLES):
        raise NeuroactrError(f"{path}: this checkpoint does not hold a neuroactr choice head.")
    if entry.get("format") != CHECKPOINT_FORMAT:
        raise NeuroactrError(
            f"{path}: the checkpoint has format {entry.get('format')}, and this version of neuroactr "
            f"reads format {CHECKPOINT_FORMAT}. Upgrade neuroactr."
        )
    for field in fields(HeadSpec):
        kind: Any = get_origin(field.type) or field.type
        if not isinstance(entry.get(field.name), kind):
            raise NeuroactrError(f"{path}: the checkpoint is damaged: it has no valid '{field.name}'.")
    spec = HeadSpec(**{field.name: entry[field.name] for field in fields(HeadSpec)})
    try:
        return spec, _head(spec, checkpoint["state_dict"]), checkpoint
    except (KeyError, TypeError, RuntimeError):
        raise NeuroactrError(f"{path}: the checkpoint is damaged: its weights do not fit.") from None


def _head(spec: HeadSpec, state: dict[str, Any]) -> ChoiceHead:
    weights = {name.removeprefix("head."): value for name, value in state.items()}
    with torch.device("meta"):  # sizes in a damaged file must not claim memory
        head = ChoiceHead(len(weights["mean"]), spec.units, len(spec.options))
    head.load_state_dict(weights, assign=True)
    return head.float().eval()
