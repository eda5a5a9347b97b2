"""Reading people's results: the names of their columns, and the units of their times."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import column_name, numbers, read_table, refuse, source_of, tidy_table

Data = pd.DataFrame | str | Path

_OTHER_NAMES = {"participant": ("agent", "subject"), "rt_ms": ("rt_(ms)", "rt_[ms]"), "rt_s": ("rt_(s)",)}
_HEADER = ("participant", "agent", "subject", "trial", "block", "choice", "rt", "correct")
TIMES = ["rt_ms", "rt_s", "rt"]
_LONGEST_TYPICAL = 60  # seconds; a median above this is probably in milliseconds


def read_data(data: Data, columns: Mapping[str, str], expected: tuple[str, ...] = ()) -> pd.DataFrame:
    """Return the table, with each of their `columns` under our name for it."""
    mapping = {column_name(ours): column_name(theirs) for ours, theirs in columns.items()}
    if isinstance(data, pd.DataFrame):
        table = tidy_table(data, source="data")
    else:
        table = read_table(data, expected=[*_HEADER, *mapping.values(), *map(column_name, expected)])
    for theirs in mapping.values():
        if theirs not in table:
            raise NeuroactrError(
                f"{source_of(table)}: there is no column '{theirs}'. {suggest(theirs, table.columns)}"
            )
    mapped = {ours: table[theirs] for ours, theirs in mapping.items()}
    table = table.drop(columns=TIMES if mapping.keys() & TIMES else [], errors="ignore").assign(**mapped)
    for ours, others in _OTHER_NAMES.items():
        if ours not in table and (found := [name for name in others if name in table]):
            table = table.rename(columns={found[0]: ours})
    table.attrs["own columns"] = [*table.columns]  # for messages, once others have been added
    return table


def read_seconds(table: pd.DataFrame) -> pd.Series | None:
    """Return any response times, from `rt` or `rt_s` in seconds, or from `rt_ms`."""
    name = next((name for name in TIMES if name in table), None)
    if name is None:
        return None
    times = numbers(table, name, allow_missing=True)
    refuse(table, name, times < 0, "a time cannot be negative")
    if name == "rt" and times.median() > _LONGEST_TYPICAL:
        advice = "if these are milliseconds, add --column rt_ms=rt, and if seconds --column rt_s=rt"
        refuse(table, name, times > _LONGEST_TYPICAL, advice)
    return times / 1000 if name == "rt_ms" else times
