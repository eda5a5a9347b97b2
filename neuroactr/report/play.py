"""A head's play as files. Good prediction does not imply human-like play, so the report shows both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroactr.io.folders import saving_to
from neuroactr.io.output import atomic_path, write_summary
from neuroactr.llm.head import LEAST_PROBABILITY
from neuroactr.llm.play import task_for
from neuroactr.llm.prediction import TrainedHead
from neuroactr.report.head import HeadReport
from neuroactr.tasks.simulation import Simulation

_PREDICTED_AGENTS = 200


def save_play(
    head: TrainedHead, result: Simulation, folder: str | Path, others: Mapping[str, Simulation]
) -> dict[str, Any]:
    """Write `trials.parquet`, `report.html` and `summary.json`, and return the summary.

    `others` are players of the same task to show beside the head. It predicts those named "agents".
    """
    task, report = result.task, HeadReport()
    players = {name: other.trials for name, other in others.items()} | {"head": result.trials}
    summary = {**result.summary, "play": report.add_play(task, players)}
    if "agents" in others:
        summary["nll"] = _add_prediction(report, head, others["agents"])
    lead = f"{result.agents:,} copies, {len(result.trials):,} trials in all. The player: {summary['player']}."
    with saving_to(folder) as workspace:
        report.write(workspace / "report.html", f"A choice head plays {task.name}", lead, summary)
        with atomic_path(workspace / "trials.parquet") as path:
            result.trials.to_parquet(path, index=False)
        write_summary(workspace, summary)
    return summary


def _add_prediction(report: HeadReport, head: TrainedHead, agents: Simulation) -> dict[str, float]:
    spec = head.spec.tasks[task_for(head, agents.task)[1]]
    trials = agents.trials[agents.trials["agent"].rank(method="dense") <= _PREDICTED_AGENTS]
    rows = head.explain(trials, spec.name)
    free = rows["choice"].notna() & ~trials.get("forced", pd.Series(False, index=trials.index))
    trials, rows, columns = trials[free], rows[free], [f"p_{option}" for option in spec.options]
    chosen = rows["choice"].to_numpy(dtype=object)[:, None] == np.array(spec.options, dtype=object)
    predictions = {"head": rows[columns].to_numpy(), "base_rate": chosen.mean(axis=0)}
    if {*columns} <= {*trials}:
        predictions["floor"] = trials[columns].to_numpy()
    nll = {
        name: float(-np.log((shares * chosen).sum(axis=1).clip(LEAST_PROBABILITY)).mean())
        for name, shares in predictions.items()
    }
    scores = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in nll.items())
    text = f"Nats per choice, over {len(rows):,} choices: {scores}."
    report.add_prediction(agents.task, rows.assign(head=rows[columns[0]]), spec.options[0], text)
    return nll
