"""Where a run's metrics go: `metrics.csv` always, and Weights & Biases, offline unless asked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from lightning.pytorch.loggers import CSVLogger, WandbLogger

from neuroactr.io.errors import NeuroactrError
from neuroactr.report.head import HeadReport

WandbMode = Literal["offline", "online", "disabled"]


def csv_logger(folder: Path, *, steps_done: int) -> CSVLogger:
    """Return the logger of `metrics.csv`, with the rows of the steps that a resumed run has done."""
    earlier = _read_metrics(folder)  # Lightning deletes the file when it starts to write
    logger = CSVLogger(folder, name="", version="")
    for _, row in earlier[earlier["step"] < steps_done].iterrows():
        metrics: dict[Any, Any] = row.dropna().to_dict()
        if "epoch" in metrics:
            metrics["epoch"] = int(metrics["epoch"])
        logger.log_metrics(metrics, step=int(row["step"]))
    logger.save()
    return logger


def loss_curves(folder: Path) -> dict[str, pd.Series]:
    """Return the training and validation loss after each epoch, counted from 1."""
    metrics = _read_metrics(folder)
    return {
        split: metrics.groupby(metrics["epoch"] + 1)[f"{split}/nll"].last().dropna().rename(int)
        for split in ("train", "validation")
        if f"{split}/nll" in metrics
    }


@contextmanager
def wandb_loggers(
    folder: Path, mode: WandbMode, name: str, run_id: str | None
) -> Iterator[list[WandbLogger]]:
    """Yield the logger of a W&B run (none if disabled), and close the run afterwards.

    With a `run_id` it carries that run on.
    """
    if mode == "disabled":
        yield []
        return
    if mode == "offline":
        os.environ["WANDB_ERROR_REPORTING"] = "false"  # W&B sends crash reports even when offline
    own = str(
        folder.resolve() / "wandb"
    )  # for its service's logs and its tables, in place of the home folder
    with _default_environment("WANDB_CACHE_DIR", own), _default_environment("WANDB_DATA_DIR", own):
        yield from _wandb_run(folder, mode, name, run_id)


def _wandb_run(folder: Path, mode: WandbMode, name: str, run_id: str | None) -> Iterator[list[WandbLogger]]:
    import wandb

    settings = wandb.Settings(silent=mode == "offline", console="off")
    resume: Any = "allow" if run_id and mode == "online" else None  # offline, `wandb sync` joins them by id
    project = os.environ.get("WANDB_PROJECT", "neuroactr")
    try:
        run = wandb.init(
            dir=folder, mode=mode, project=project, name=name, id=run_id, resume=resume, settings=settings
        )
    except wandb.Error as error:
        raise NeuroactrError(f"Cannot start W&B: {error} Add --wandb disabled to train without it.") from None
    exit_code = 1
    try:  # not `with run`, which prints a traceback even for Ctrl-C
        yield [WandbLogger(experiment=run, save_dir=folder)]
        exit_code = 0
    finally:
        run.finish(exit_code)
        wandb.teardown()  # its service writes logs in the folder until it stops


def log_report(logger: WandbLogger, report: HeadReport) -> None:
    """Send the report's tables and plots."""
    import wandb

    logged: dict[str, Any] = {
        f"tables/{section.heading}": wandb.Table(dataframe=section.table)
        for section in report.sections
        if section.table is not None
    }
    for title, table in report.curves.items():
        unit, *names = table.columns
        lines = [table[name].astype(float).tolist() for name in names]
        logged[f"plots/{title}"] = wandb.plot.line_series(table[unit].tolist(), lines, names, title, unit)
    logger.experiment.log(logged)


@contextmanager
def _default_environment(name: str, value: str) -> Iterator[None]:
    """Set a variable for a while, unless the user has set it."""
    given = name in os.environ
    os.environ.setdefault(name, value)
    try:
        yield
    finally:
        if not given:
            del os.environ[name]


def _read_metrics(folder: Path) -> pd.DataFrame:
    path = folder / "metrics.csv"
    return pd.read_csv(path) if path.is_file() and path.stat().st_size else pd.DataFrame({"step": []})
