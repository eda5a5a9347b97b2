"""People's published means, checked and laid out a row for each."""

import pandas as pd

from neuroactr.engine.task import Task
from neuroactr.estimation.data import read_seconds
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import column_name, meanings, need_columns, numbers, refuse, source_of, texts


def read_means(table: pd.DataFrame, task: Task, own: pd.DataFrame, by_condition: bool) -> pd.DataFrame:
    """Return each mean's `condition`, `unit`, `measure` and `people`. `own` is the task's table of means."""
    unit, *measures = own.columns
    if (times := read_seconds(table)) is not None:
        table = table.assign(rt=times)
    if not (shared := [name for name in measures if column_name(name) in table]):
        raise NeuroactrError(
            f"{source_of(table)}: trials need a column 'choice', and means one of: {', '.join(measures)}."
        )
    if len(task.options) > 1 and set(task.options) <= set(shared):
        shared.remove(task.options[-1])  # the other shares imply it
    column = column_name(unit)
    need_columns(table, column, *["condition"] * by_condition)
    known = dict(zip(meanings(own, unit), own[unit], strict=True))
    units = meanings(table, column).map(known)
    refuse(table, column, units.isna(), "the task has no mean for that")
    if by_condition:
        refuse(table, "condition", table["condition"].isna(), "each mean needs one")
    conditions = texts(table, "condition") if by_condition else ""
    keys = pd.DataFrame({"condition": conditions, "unit": units})
    advice = "Trials need a column 'choice', and conditions a parameter that is --per-condition"
    refuse(table, column, keys.duplicated(), f"it has a row of means already. {advice}")
    parts = []
    for name in shared:
        people = numbers(table, column_name(name), allow_missing=True)
        if name == "correct" or name in task.options:
            refuse(table, column_name(name), (people < 0) | (people > 1), "a share is from 0 to 1")
        parts.append(keys.assign(measure=name, people=people))
    return pd.concat(parts, ignore_index=True).dropna(subset="people").reset_index(drop=True)
