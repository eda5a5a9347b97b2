"""Finds the table in delimited text or in a workbook: its separator or sheet, its header and its rows."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import read_text
from neuroactr.io.workbooks import Row, visible_sheets

_SEPARATORS = (",", "\t", ";", "|", " ")
_HEADER_SEARCH_ROWS = 50
_ROWS_COMPARED = 50  # at the end of a table
_TOTAL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
_UNIT = re.compile(r"[-\u2013%]?|\(.*\)|\[.*\]|(m|milli)?s(ecs?|econds?)?|px|pixels|hz", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def column_name(name: object) -> str:
    """Return a name in lower case, with `_` between words. R writes `RT (ms)` as `RT..ms.`."""
    words = re.sub(r"(?<=[a-z])[./]+(?=\w)", "_", str(name).strip().lower())
    return re.sub(r"[\s_-]+", "_", re.sub(r"(?<=[a-z])\.+$", "", words))


def read_delimited(path: Path, expected: Sequence[str]) -> pd.DataFrame:
    """Read text, with the separator that best reveals a header. Every cell stays text."""
    text = read_text(path)
    try:
        headers = [
            # Any title has spaces, so they count as a separator only where they reveal expected names.
            (rank, separator)
            for separator in _SEPARATORS
            for rank in _ranks(_lines(text, separator, strict=False), expected, splits=separator != " ")
        ]
        if not headers:
            raise NeuroactrError(f"{path}: the file is empty.")
        rank, separator = max(headers, key=lambda header: header[0])
        rows = [row for row in _lines(text, separator, strict=True) if row[0] >= -rank[2]]
    except csv.Error as error:
        raise NeuroactrError(
            f"{path}: not a readable table ({error}). Look for a stray quote mark."
        ) from None
    table = _table(path, rows, f"Name every column, and quote a cell that contains {separator!r}.")
    table.attrs["separator"] = separator
    return table


def read_workbook(path: Path, expected: Sequence[str]) -> pd.DataFrame:
    """Read the visible sheet that has the most `expected` columns. Every cell becomes text."""
    sheets = {name: rows for name, rows in visible_sheets(path) if rows}
    if not sheets:
        raise NeuroactrError(f"{path}: the workbook is empty.")
    ranks = {name: max(_ranks(rows, expected)) for name, rows in sheets.items()}
    best = max(rank[:2] for rank in ranks.values())
    name, *others = (name for name, rank in ranks.items() if rank[:2] == best)
    if others:
        raise NeuroactrError(
            f"{path}: the table could be the sheet '{name}' or '{others[0]}'. "
            "Put all its rows on one sheet, and hide the others."
        )
    return _table(path, [row for row in sheets[name] if row[0] >= -ranks[name][2]], "Name every column.")


def _ranks(rows: Iterable[Row], expected: Sequence[str], splits: bool = True) -> Iterator[tuple[int, ...]]:
    """Say how like a header each early row is: by expected names, by having several, and by coming first."""
    for line, cells in itertools.islice(rows, _HEADER_SEARCH_ROWS):
        names = {column_name(cell) for cell in cells if cell}
        several = splits and len(names) > 1
        yield len(names.intersection(expected)), several, -line, len(names) * several


def _table(path: Path, rows: Sequence[Row], remedy: str) -> pd.DataFrame:
    (_, header), *body = rows
    width = len(header)
    named = max(column for column, name in enumerate(header, start=1) if name)
    for line, cells in body:
        if any(cells[named:]):
            raise NeuroactrError(f"{path}:{line}: the row has more cells than the header's {named}. {remedy}")
    body = [(line, cells) for line, cells in body if cells != header]  # as in files joined end to end
    if len(body) > 1:
        _refuse_remarks(path, body)
    table = pd.DataFrame(
        [cells[:width] + ("",) * (width - len(cells)) for _, cells in body],
        columns=header,
        index=pd.Index([f"{path}:{line}" for line, _ in body], name="place"),
        dtype="string",
    )
    return table.replace("", pd.NA)


def _refuse_remarks(path: Path, body: Sequence[Row]) -> None:
    """Refuse a row of units, a total or a footnote, any of which could pass for a trial."""
    (line, first), *rest = body
    if all(map(_UNIT.fullmatch, first)) and any(
        _has_numbers(rest, n) for n, cell in enumerate(first) if cell
    ):
        raise NeuroactrError(
            f"{path}:{line}: the row seems to hold units. Remove it, and put a time's unit in the name of "
            "its column, as in rt_ms."
        )
    # Trials can have the word `total`, or a lone stimulus, but then they are as full as the others.
    filled = [sum(map(bool, cells)) for _, cells in body[-_ROWS_COMPARED:]]
    (line, last), usual = body[-1], max(filled[-2], statistics.median_high(filled[:-1]))
    if _TOTAL.fullmatch(next(filter(None, last))) and filled[-1] < usual:
        raise NeuroactrError(f"{path}:{line}: the last row seems to sum up the others. Remove it.")
    lone = sum(1 for _ in itertools.takewhile(lambda count: count == 1, reversed(filled)))
    if 0 < lone < len(filled) and (line := body[-lone][0]) > body[-lone - 1][0] + 1:
        raise NeuroactrError(
            f"{path}:{line}: the row seems to be a note under the table. Remove it or, if it is a trial, "
            "the empty row above it."
        )


def _has_numbers(rows: Sequence[Row], column: int) -> bool:
    """Tell whether a column has numbers, and nothing else."""
    cells = [cell for _, row in rows if (cell := "".join(row[column : column + 1]))]
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def _lines(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """Yield each row that is not empty, nor a Markdown fence that was pasted with the table."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = tuple(map(str.strip, row))
        if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
            yield reader.line_num, cells
