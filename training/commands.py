"""`fit`, `validate` and `test`, each taking its command's arguments as a list."""

import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import atomic_path, to_json, write_summary, write_text
from neuroactr.llm.checkpoint import CHECKPOINT_NAME
from neuroactr.report.head import score_table, write_head_report
from neuroactr.training.cli import CONFIG_NAME, HeadCLI
from neuroactr.training.data import TEST_SPLITS
from neuroactr.training.metrics import WandbMode, csv_logger, loss_curves, wandb_loggers
from neuroactr.training.scores import head_probabilities, score

_NEEDLESS_WARNINGS = (
    "The '.*' does not have many workers",  # the batches are tensors in memory
    "Experiment logs directory .* exists and is not empty",  # it is the run's own folder
    "The number of training batches .* is smaller than the logging interval",  # we log by epoch
    r"(?s).*(instantiate_classes|JsonargparseDeprecationWarning)",  # between Lightning and jsonargparse
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # between Lightning and torch
)


class LastCheckpoint(Checkpoint):
    """Replaces one checkpoint after every epoch, whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.save(trainer)

    def save(self, trainer: Trainer) -> None:
        with atomic_path(self.path) as temporary:
            trainer.save_checkpoint(temporary, weights_only=False)


def fit(arguments: list[str]) -> Path:
    """Train a head, print its scores, and return the folder with its checkpoint, summary and report."""
    start = time.perf_counter()
    with _lightning_manners():
        cli = HeadCLI("fit", arguments)
        trainer, output = cli.trainer, cli.output()
        with output as folder:
            cli.datamodule.setup("fit")  # before any file is written, so that a failure here leaves none
            write_text(folder / CONFIG_NAME, cli.recipe)
            mode: WandbMode = "disabled" if cli.has_own_loggers else cli.config.wandb
            with wandb_loggers(folder, mode, output.path.name) as wandb:
                trainer.loggers = [csv_logger(folder, steps_done=cli.steps_done), *wandb, *trainer.loggers]
                _train(cli, folder)
                summary = _summary(cli, TEST_SPLITS)
                _log_scores(trainer, summary)
            summary["seconds"] = time.perf_counter() - start
            _write_report(cli, folder, summary)
            write_summary(folder, summary)
    print(
        f"{_format_scores(summary)}\nWrote {CHECKPOINT_NAME}, summary.json and report.html to {output.path}"
    )
    return output.path


def evaluate(command: str, arguments: list[str]) -> dict[str, Any]:
    """Print and return a checkpoint's scores. `command` is `validate` or `test`."""
    with _lightning_manners():
        cli = HeadCLI(command, arguments)
        run = cli.trainer.validate if command == "validate" else cli.trainer.test
        with _interruptible(cli.trainer):
            run(
                cli.model,
                datamodule=cli.datamodule,
                ckpt_path=cli.checkpoint,
                verbose=False,
                weights_only=True,
            )
        summary = _summary(cli, ("validation",) if command == "validate" else TEST_SPLITS)
    print(to_json(summary) if cli.config.json else _format_scores(summary))
    return summary


def _train(cli: HeadCLI, folder: Path) -> None:
    last = LastCheckpoint(folder / CHECKPOINT_NAME)
    cli.trainer.callbacks.append(last)  # type: ignore[attr-defined]
    with _interruptible(cli.trainer):
        cli.trainer.fit(cli.model, datamodule=cli.datamodule, ckpt_path=cli.checkpoint, weights_only=True)
    if not all(weights.isfinite().all() for weights in cli.model.parameters()):
        raise NeuroactrError("Training diverged. Start again with a lower model.learning_rate.")
    if not last.path.exists():  # no epoch was left to run
        last.save(cli.trainer)


def _summary(cli: HeadCLI, splits: Sequence[str]) -> dict[str, Any]:
    data, spec = cli.datamodule, cli.model.spec
    scores = score(cli.model, data, splits)
    return {
        "nll": scores.nll,
        "gap_closed": scores.gap_closed,
        "decisions": {split: len(data.trials(split)) for split in splits},
        "training_decisions": len(data.trials("train")),
        "training_agents": data.agents["train"],
        "task": data.tasks["train"].name,
        "model": data.hparams["model"] or "built-in",
        "backbone": spec.backbone,
        "layers": spec.layers,
        "seed": data.hparams["seed"],
    }


def _log_scores(trainer: Trainer, summary: dict[str, Any]) -> None:
    metrics = {f"{split}/gap_closed": share for split, share in summary["gap_closed"].items()}
    for split, nll in summary["nll"].items():
        metrics |= {f"{split}/{name}": value for name, value in nll.items()}
    for logger in trainer.loggers:
        logger.log_metrics(metrics, step=trainer.global_step)
        logger.save()


def _write_report(cli: HeadCLI, folder: Path, summary: dict[str, Any]) -> None:
    data = cli.datamodule
    write_head_report(
        folder / "report.html",
        title=f"A choice head for {summary['task']}",
        summary=summary,
        option=data.options[0],
        classic=data.trials("classic").assign(
            head=head_probabilities(cli.model, data, "classic")[:, 0].numpy()
        ),
        human=data.tasks["classic"].human,
        losses=loss_curves(folder),
    )


def _format_scores(summary: dict[str, Any]) -> str:
    table = score_table(summary).to_string(index=False, float_format="{:.4f}".format)
    return f"Negative log-likelihood of held-out choices, in nats:\n{table}"


@contextmanager
def _interruptible(trainer: Trainer) -> Iterator[None]:
    """Lightning answers Ctrl-C and SIGTERM by exiting, the latter with a status that means success."""
    try:
        yield
    except SystemExit:
        if trainer.interrupted:
            raise KeyboardInterrupt from None
        raise


@contextmanager
def _lightning_manners() -> Iterator[None]:
    """Hide Lightning's tips and needless warnings, and report a faulty setting as the user's mistake."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        for message in _NEEDLESS_WARNINGS:
            warnings.filterwarnings("ignore", message)
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        except MisconfigurationException as error:
            raise NeuroactrError(f"trainer: {error}") from None
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
