"""Reading people's results: the names of their columns, and the units of their times."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.folders import saved_trials
from neuroactr.io.tables import column_name, numbers, read_table, refuse, source_of, tidy_table, time_unit
from neuroactr.io.text import user_path

Data = pd.DataFrame | str | Path

_PEOPLE = ("participant", "agent", "subject")
_TIME_WORDS = ("rt", "response_time", "reaction_time")
_HEADER = (*_PEOPLE, "trial", "block", "choice", "rt", "correct")
TIMES = ["rt_ms", "rt_s", "rt"]
_LONGEST_TYPICAL = 60  # seconds; a median above this is probably in milliseconds


def read_data(data: Data, columns: Mapping[str, str], expected: tuple[str, ...] = ()) -> pd.DataFrame:
    """Return a table, or a results folder's trials, with each of their `columns` under our name."""
    mapping = {column_name(ours): column_name(theirs) for ours, theirs in columns.items()}
    if isinstance(data, pd.DataFrame):
        table = tidy_table(data, source="data")
    else:
        path = user_path(data)
        path = saved_trials(path) if path.is_dir() and path.suffix != ".parquet" else path
        table = read_table(path, expected=[*_HEADER, *mapping.values(), *map(column_name, expected)])
    for theirs in mapping.values():
        if theirs not in table:
            raise NeuroactrError(
                f"{source_of(table)}: there is no column '{theirs}'. {suggest(theirs, table.columns)}"
            )
    own = [*table.columns]
    mapping = _with_usual_names(mapping, own)
    mapped = {ours: table[theirs] for ours, theirs in mapping.items()}
    table = table.drop(columns=TIMES, errors="ignore").assign(**mapped)
    table.attrs |= {"own columns": own, "own names": mapping}  # for messages, once others have been added
    return table


def _with_usual_names(mapping: dict[str, str], columns: list[str]) -> dict[str, str]:
    """Add the columns of participants and of times, where the user has not named them."""
    people = [name for name in _PEOPLE if name in columns]
    mapping = ({"participant": people[0]} if people else {}) | mapping
    times = [name for word in _TIME_WORDS for name in columns if time_unit(name)[0] == word]
    if times and not mapping.keys() & TIMES:
        mapping["rt"] = "rt" if "rt" in times else times[0]
    if unit := time_unit(mapping.get("rt", ""))[1]:
        mapping.setdefault("rt_s" if unit == 1 else "rt_ms", mapping.pop("rt"))
    return mapping


def read_seconds(table: pd.DataFrame) -> pd.Series | None:
    """Return any response times, from `rt` or `rt_s` in seconds, or from `rt_ms`."""
    name = next((name for name in TIMES if name in table), None)
    if name is None:
        return None
    times = numbers(table, name, allow_missing=True)
    refuse(table, name, times < 0, "a time cannot be negative")
    if name == "rt":
        # By participant too, since files that were joined need not have had one unit.
        people = table["participant"].factorize()[0] if "participant" in table else [0] * len(table)
        typical = times.groupby(people).transform("median")
        theirs = table.attrs.get("own names", {}).get("rt", "rt")
        advice = (
            f"if these are milliseconds, add --column rt_ms={theirs}, and if seconds --column rt_s={theirs}"
        )
        if not times.median() > _LONGEST_TYPICAL:
            advice = (
                f"this participant's times look like milliseconds. If seconds, add --column rt_s={theirs}"
            )
        refuse(table, name, (typical > _LONGEST_TYPICAL) & (times > _LONGEST_TYPICAL), advice)
    return times / 1000 if name == "rt_ms" else times
