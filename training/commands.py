"""`fit`, `validate` and `test`, each taking its command's arguments as a list."""

import logging
import shutil
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]
from lightning import Trainer
from lightning.pytorch.strategies import FSDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import atomic_path, to_json, write_summary, write_text
from neuroactr.llm.checkpoint import CHECKPOINT_NAME
from neuroactr.llm.play import play
from neuroactr.llm.prediction import TrainedHead, load_head
from neuroactr.report.head import HeadReport, score_table
from neuroactr.training.cli import CONFIG_NAME, HeadCLI
from neuroactr.training.metrics import METRICS_NAME, MetricsFile, WandbMode, log_report, wandb_loggers
from neuroactr.training.saving import LastCheckpoint, export, remove_adapter, wandb_run_of
from neuroactr.training.scores import score
from neuroactr.training.sources import TRAIN

_NEEDLESS_WARNINGS = (
    r"Found \d+ module\(s\) in eval mode",  # the backbone has no dropout, on purpose
    "You're resuming from a checkpoint that ended before the epoch ended",  # the batches know their place
    "`HeadModule.configure_optimizers` will be overridden",  # as --optimizer asks
    "The number of training batches .* is smaller than the logging interval",  # we log by epoch
    r"(?s).*(instantiate_classes|JsonargparseDeprecationWarning)",  # between Lightning and jsonargparse
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # between Lightning and torch
)
_MOST_COPIES = 400  # of the head, that play for the report


def fit(arguments: list[str]) -> Path | None:
    """Train a head, print its scores, and return the folder with its checkpoint, summary and report.

    On several devices, all processes but the first only help to train, and return None.
    """
    began = (time.perf_counter(), time.process_time())
    with _lightning_manners():
        cli = HeadCLI("fit", arguments)
        if not cli.leads:
            cli.build()
            _train(cli, LastCheckpoint(Path(CHECKPOINT_NAME), cli.config.save_every, None))
            return None
        output = cli.output()
        with output as folder:
            summary = _fit_in(folder, output.path.name, cli, began)
        if summary["method"] != "lora":
            remove_adapter(output.path)
    print(f"{_format_scores(summary)}\nThe checkpoint, summary.json and report.html are in {output.path}")
    return output.path


def evaluate(command: str, arguments: list[str]) -> dict[str, Any]:
    """Print and return a checkpoint's scores. `command` is `validate` or `test`."""
    with _lightning_manners():
        cli = HeadCLI(command, arguments)
        cli.build()
        summary, _ = _summary(cli, cli.model.trained(), test=command == "test")
    print(to_json(summary) if cli.config.json else _format_scores(summary))
    return summary


def _fit_in(folder: Path, name: str, cli: HeadCLI, began: tuple[float, float]) -> dict[str, Any]:
    trainer, given = cli.trainer, cli.config
    cli.build()  # before any file is written, so that a failure here leaves none
    if start := not cli.checkpoint and given.model.start_from:
        cli.model.start_from(start)
    if cli.checkpoint and not cli.checkpoint.parent.samefile(folder):  # so that --resume finds all it needs
        _copy(cli.checkpoint, folder / CHECKPOINT_NAME)
        if (earlier := cli.checkpoint.with_name(METRICS_NAME)).is_file() and given.resume:
            _copy(earlier, folder / METRICS_NAME)
    write_text(folder / CONFIG_NAME, cli.recipe)
    mode: WandbMode = "disabled" if cli.has_own_loggers else given.wandb
    run_id = wandb_run_of(cli.contents) if given.resume else None
    with wandb_loggers(folder, mode, name, run_id) as wandb:
        metrics = MetricsFile(folder, steps_done=cli.contents.get("global_step", 0))
        trainer.loggers = [metrics, *wandb, *trainer.loggers]
        for logger in wandb:  # Lightning sends only the settings of the model and the data
            settings = yaml.safe_load(cli.recipe)
            logger.log_hyperparams(
                {key: settings.get(key) for key in ("trainer", "optimizer", "lr_scheduler")}
            )
        last = LastCheckpoint(
            folder / CHECKPOINT_NAME, given.save_every, wandb[0].version if wandb else run_id
        )
        _train(cli, last)
        head = cli.model.trained()
        if isinstance(trainer.strategy, FSDPStrategy):  # this process holds only a shard
            head = load_head(last.path, dtype=given.model.dtype, tasks=cli.datamodule.tasks)
        export(last.path, head)
        summary, predicted = _summary(cli, head, test=True)
        report = _report(cli, head, summary, predicted)
        report.add_training(metrics.loss_curves())
        for logger in wandb:
            log_report(logger, report)
    summary |= {"seconds": time.perf_counter() - began[0], "cpu_seconds": time.process_time() - began[1]}
    report.write_fit(folder / "report.html", summary)
    write_summary(folder, summary)
    return summary


def _copy(source: Path, destination: Path) -> None:
    with atomic_path(destination) as temporary:
        shutil.copyfile(source, temporary)


def _train(cli: HeadCLI, last: LastCheckpoint) -> None:
    cli.trainer.callbacks.append(last)  # type: ignore[attr-defined]
    with _interruptible(cli.trainer):
        cli.trainer.fit(cli.model, datamodule=cli.datamodule, ckpt_path=cli.checkpoint, weights_only=True)
    last.save(cli.trainer)  # for a run that stopped within an epoch, or had none left


def _summary(cli: HeadCLI, head: TrainedHead, *, test: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    data, spec = cli.datamodule, head.spec.backbone
    head.to(cli.trainer.strategy.root_device)
    scores, predicted = score(head, data, soft=cli.model.hparams["targets"] == "probabilities", test=test)
    metrics = {f"{split}/gap_closed": share for split, share in scores["gap_closed"].items()}
    for split, values in (*scores["nll"].items(), *scores["explanations"].items()):
        metrics |= {f"{split}/{name}": value for name, value in values.items()}
    for logger in cli.trainer.loggers:
        logger.log_metrics(metrics, step=cli.trainer.global_step)
        logger.save()
    training = [each.trials[each.trials["scored"]] for each in data.recordings(TRAIN)]
    epochs = cli.trainer.current_epoch or cli.contents.get("epoch", 1)
    repeats = [epochs if data.hparams["fresh"] and each.task else 1 for each in data.material]
    return {
        **scores,
        "training_decisions": sum(len(each) * n for each, n in zip(training, repeats, strict=True)),
        "training_agents": sum(
            each["agent"].nunique() * n for each, n in zip(training, repeats, strict=True)
        ),
        "parameters": {task: values for task in head.tasks if (values := head.actr_parameters(task))},
        "task": ", ".join(head.tasks),
        "model": data.hparams["model"] or "built-in",
        "backbone": spec.name,
        "method": spec.method,
        "pretrained": spec.pretrained,
        "layers": spec.layers,
        "dtype": str(head.backbone.dtype).removeprefix("torch."),
        "seed": data.hparams["seed"],
    }, predicted


def _report(
    cli: HeadCLI, head: TrainedHead, summary: dict[str, Any], predicted: dict[str, Any]
) -> HeadReport:
    """Return the report's parts. How the head plays each task that agents did goes in the summary too."""
    report, given = HeadReport(), cli.datamodule.hparams
    report.add_scores(summary)
    for material in cli.datamodule.material:
        if task := material.task:
            agents = predicted[material.name]
            report.add_prediction(task, agents, material.options[0])
            try:
                own = play(head, task, agents=min(given["test_agents"], _MOST_COPIES), seed=given["seed"])
            except NeuroactrError as error:  # the training is not lost for that
                warnings.warn(f"the report does not show the head's play: {error}", stacklevel=1)
                continue
            agreement = report.add_play(task, {"agents": agents, "head": own.trials})
            summary.setdefault("play", {})[material.name] = agreement
    return report


def _format_scores(summary: dict[str, Any]) -> str:
    table = score_table(summary).to_string(index=False, float_format="{:.4f}".format, na_rep="-")
    return f"Negative log-likelihood of held-out choices, in nats:\n{table}"


@contextmanager
def _interruptible(trainer: Trainer) -> Iterator[None]:
    """Lightning answers Ctrl-C and SIGTERM by exiting, the latter with a status that means success."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        if trainer.interrupted:
            signal.signal(signal.SIGINT, handler)  # it also leaves Ctrl-C switched off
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
        except RuntimeError as error:
            if str(error).startswith("Early stopping"):  # on a metric that is not logged
                raise NeuroactrError(f"trainer: {error}") from None
            raise
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
