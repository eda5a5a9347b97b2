"""The run's one checkpoint, and the smaller files that are made from it for others to use."""

import io
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from safetensors import SafetensorError

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import atomic_path
from neuroactr.llm.checkpoint import KEY, PEOPLE, SETTINGS, read_checkpoint
from neuroactr.llm.prediction import TrainedHead

HEAD_NAME, ADAPTER_NAME = "head.ckpt", "adapter"
_ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
_WANDB_RUN = "wandb_run"


class LastCheckpoint(Checkpoint):
    """Replaces one checkpoint after every epoch and every so many steps, whole or not at all."""

    def __init__(self, path: Path, every: int, wandb_run: str | None) -> None:
        if every < 1:
            raise NeuroactrError(f"--save_every must be at least 1, not {every}.")
        self.path, self._every, self._wandb_run = path, every, wandb_run
        self._step = 0  # at the start of the batch. It stays there while gradients accumulate

    def on_train_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._step = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        step = trainer.global_step
        if step > self._step and step % self._every == 0 and not trainer.is_last_batch:
            self.save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_last_batch:
            self.save(trainer)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[_WANDB_RUN] = self._wandb_run

    def save(self, trainer: Trainer) -> None:
        trained = [weights for weights in trainer.lightning_module.parameters() if weights.requires_grad]
        if not all(weights.isfinite().all() for weights in trained):
            raise NeuroactrError("Training diverged. Start again with lower learning rates.")
        if not trainer.is_global_zero:
            trainer.save_checkpoint(self.path, weights_only=False)  # it takes part, and writes nothing
            return
        with atomic_path(self.path) as temporary:
            trainer.save_checkpoint(temporary, weights_only=False)


def wandb_run_of(checkpoint: dict[str, Any]) -> str | None:
    """Return the id of the W&B run that logged a checkpoint's training."""
    found = checkpoint.get(_WANDB_RUN)
    return found if isinstance(found, str) and re.fullmatch(r"[\w-]+", found) else None


def export(last: Path, head: TrainedHead) -> None:
    """Write, beside the checkpoint, a copy without the optimiser and any adapter in PEFT's own format."""
    contents = read_checkpoint(last)[1]
    kept = io.BytesIO()  # torch reports a full disk as a fault of its own
    torch.save({key: contents[key] for key in (KEY, PEOPLE, "state_dict", "epoch", *SETTINGS)}, kept)
    with atomic_path(last.with_name(HEAD_NAME)) as temporary:
        temporary.write_bytes(kept.getvalue())
    if head.spec.backbone.method == "lora":
        _export_adapter(head.backbone.model, last.with_name(ADAPTER_NAME))


def _export_adapter(model: Any, folder: Path) -> None:
    """PEFT writes in place, so it gets a folder of its own. The config marks an adapter, and comes last."""
    draft = folder.with_name(f".{folder.name}.tmp")
    try:
        # PEFT would otherwise ask the hub whether the embeddings have been resized.
        model.save_pretrained(str(draft), save_embedding_layers=False)
        folder.mkdir(exist_ok=True)
        for name in reversed(_ADAPTER_FILES):
            (draft / name).replace(folder / name)
    except SafetensorError as error:
        raise OSError(f"{folder}: cannot write there: {error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove_adapter(run: Path) -> None:
    """Remove an earlier run's adapter, which would pass for that of the run that has replaced it."""
    with suppress(OSError):
        for name in _ADAPTER_FILES:
            (run / ADAPTER_NAME / name).unlink()
        (run / ADAPTER_NAME).rmdir()
