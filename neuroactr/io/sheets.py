"""Finds the table in delimited text or in a workbook: its separator or sheet, its header and its rows."""

import csv
import io
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import python_calamine as calamine

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import check_size, read_bytes, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = (",", "\t", ";", "|", " ")
_HEADER_SEARCH_ROWS = 50
_TOTAL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)

# Its line from 1, and its stripped cells. Lists would keep the garbage collector busy for seconds.
Row = tuple[int, tuple[str, ...]]


def column_name(name: object) -> str:
    """Return a name in lower case, with `_` between words."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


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
    sheets = {name: rows for name, rows in _sheets(path) if rows}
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
    if len(body) > 1 and _is_total(*(cells for _, cells in body[-2:])):
        raise NeuroactrError(f"{path}:{body[-1][0]}: the last row seems to sum up the others. Remove it.")
    table = pd.DataFrame(
        [cells[:width] + ("",) * (width - len(cells)) for _, cells in body],
        columns=header,
        index=pd.Index([f"{path}:{line}" for line, _ in body], name="place"),
        dtype="string",
    )
    return table.replace("", pd.NA)


def _is_total(above: Sequence[str], last: Sequence[str]) -> bool:
    """Tell a total from a trial with the word `total`, by the cells that it leaves empty."""
    filled = [*filter(None, last)]
    return bool(_TOTAL.fullmatch(filled[0])) and len(filled) < sum(map(bool, above))


def _lines(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """Yield each row that is not empty, nor a Markdown fence that was pasted with the table."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = tuple(map(str.strip, row))
        if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
            yield reader.line_num, cells


def _sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    file = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(file):
            check_size(path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        book, merges = calamine.CalamineWorkbook.from_filelike(file), path.suffix.lower() != ".ods"
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
                yield about.name, _sheet_rows(sheet, sheet.merged_cell_ranges if merges else [])
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise NeuroactrError(f"{path}: not a readable workbook ({error}). Save the sheet as CSV.") from None


def _sheet_rows(sheet: calamine.CalamineSheet, merged: Iterable[Sequence[tuple[int, int]]]) -> list[Row]:
    first_row, first_column = sheet.start or (0, 0)
    rows = [[*map(_cell_text, row)] for row in sheet.to_python(preserve_errors=True)]
    # A cell that is merged down a column, as a participant's or a block's often is, holds for each row.
    for (top, left), (bottom, _) in merged:
        if top >= first_row and 0 <= (column := left - first_column) < sheet.width:
            for above, cells in itertools.pairwise(rows[top - first_row : bottom - first_row + 1]):
                cells[column] = above[column] if any(cells) else ""
    return [(line, tuple(cells)) for line, cells in enumerate(rows, start=first_row + 1) if any(cells)]


def _cell_text(cell: Any) -> str:
    """Return a cell as a spreadsheet would save it in a CSV file."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).upper()
    return (
        cell.value
        if isinstance(cell, calamine.CellError)
        else unicodedata.normalize("NFC", str(cell)).strip()
    )
