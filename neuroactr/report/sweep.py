"""The part of a report that compares the points of a sweep."""

import pandas as pd

from neuroactr.report.curves import agreement
from neuroactr.report.page import Section
from neuroactr.tasks.simulation import Simulation


def compare_grid_points(result: Simulation) -> tuple[Section, pd.DataFrame]:
    """Return a table of the points, and the trials to plot: those nearest to people, or the first."""
    task, rows, groups = result.task, [], []
    published = [] if task.human is None else list(task.human.columns[1:])
    for values, trials in result.trials.groupby(list(result.swept.values()), sort=False):
        means = task.means(trials)
        unit = means.columns[0]
        row = dict(zip(result.swept.values(), values, strict=True))
        row |= {f"mean {measure}": means[measure].mean() for measure in means.columns[1:]}
        for measure in published:
            curves = (table.set_index(unit)[measure] for table in (means, task.human) if table is not None)
            row[f"{measure}, mean deviation"] = agreement(*curves)[1]
        rows.append(row)
        groups.append(trials)
    table = pd.DataFrame(rows)
    shown = int(table[f"{published[0]}, mean deviation"].fillna(float("inf")).argmin()) if published else 0
    point = ", ".join(f"{name} = {table[column][shown]:g}" for name, column in result.swept.items())
    reason = f"that is nearest to people on {published[0]}" if published else "that comes first"
    text = f"The sections below show the point {reason}: {point}."
    return Section("The sweep", text, table=table), groups[shown]
