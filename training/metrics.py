"""Where a run's metrics go: `metrics.csv` always, and Weights & Biases, offline unless asked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from lightning.pytorch.loggers import Logger, WandbLogger

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import write_csv
from neuroactr.report.head import HeadReport

WandbMode = Literal["offline", "online", "disabled"]
METRICS_NAME = "metrics.csv"


class MetricsFile(Logger):
    """Keeps `metrics.csv` whole at every moment. Lightning's logger deletes it, and rewrites it in place.

    It starts with the rows of the steps that a resumed run has done.
    """

    name = version = ""

    def __init__(self, folder: Path, *, steps_done: int) -> None:
        super().__init__()
        self._path = folder / METRICS_NAME
        earlier = (
            pd.read_csv(self._path) if steps_done and self._path.is_file() else pd.DataFrame({"step": []})
        )
        self._rows: list[Any] = earlier[earlier["step"] < steps_done].to_dict("records")

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in `config.yaml`."""

    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        self._rows.append({"epoch": None, "step": step, **metrics})
        write_csv(self._path, self._table().astype(object))

    def loss_curves(self) -> dict[str, pd.Series]:
        """Return the training and validation loss after each epoch, counted from 1."""
        metrics = self._table()
        return {
            split: metrics.groupby(metrics["epoch"] + 1)[f"{split}/nll"].last().dropna()
            for split in ("train", "validation")
            if f"{split}/nll" in metrics
        }

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows).astype({"epoch": "Int64", "step": "Int64"})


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
    own = str(folder.resolve() / "wandb")  # for its service's logs and tables, in place of the home folder
    with _default_environment("WANDB_CACHE_DIR", own), _default_environment("WANDB_DATA_DIR", own):
        yield from _wandb_run(folder, mode, name, run_id)


def _wandb_run(folder: Path, mode: WandbMode, name: str, run_id: str | None) -> Iterator[list[WandbLogger]]:
    import wandb

    settings = wandb.Settings(silent=mode == "offline", console="off")
    resume: Any = "allow" if run_id else None  # offline, it tells `wandb sync` to join the parts
    project = os.environ.get("WANDB_PROJECT", "neuroactr")
    try:
        run = wandb.init(
            dir=folder, mode=mode, project=project, name=name, id=run_id, resume=resume, settings=settings
        )
    except wandb.Error as error:
        raise NeuroactrError(f"Cannot start W&B: {error} Add --wandb disabled to train without it.") from None
    exit_code = 1
    try:  # not `with run`, which prints a traceback even for Ctrl-C
        run.define_metric(
            "*", step_metric="trainer/global_step"
        )  # Lightning does so only for a run of its own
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
