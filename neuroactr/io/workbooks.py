"""Turns the visible sheets of a workbook into rows of text."""

import fnmatch
import io
import itertools
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import python_calamine as calamine

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import check_size, read_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A formula's cell and its result. Only one of the type `str` can rightly have an empty result.
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f[^>]*>(?:[^<]*</f>)?(<v ?/>|<v[^>]*>[^<]*</v>)?')
_MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)

# Its line from 1, and its stripped cells. Lists would keep the garbage collector busy for seconds.
Row = tuple[int, tuple[str, ...]]


def visible_sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """Yield each sheet's name, and those of its rows that are not empty."""
    file = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(file):
            _check_parts(path, zipfile.ZipFile(file))
        file.seek(0)
        book, merges = calamine.CalamineWorkbook.from_filelike(file), path.suffix.lower() != ".ods"
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
                yield about.name, _sheet_rows(sheet, sheet.merged_cell_ranges if merges else [])
    except NeuroactrError:
        raise
    except _DAMAGE as error:
        raise NeuroactrError(f"{path}: not a readable workbook ({error}). Save the sheet as CSV.") from None


def _check_parts(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that is too large, or has cells that calamine would wrongly give as empty or 0."""
    check_size(path, sum(part.file_size for part in archive.infolist()))
    names = archive.namelist()
    if "content.xml" in names and _MERGED_DOWN.search(archive.read("content.xml")):
        raise NeuroactrError(f"{path}: cells are merged down a column. Unmerge them, or save it as .xlsx.")
    # A program that cannot compute formulas asks for that to be done, and may put 0 meanwhile.
    pending = "xl/workbook.xml" in names and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    for name in fnmatch.filter(names, "xl/worksheets/*.xml"):
        for cell, kind, result in map(re.Match.groups, _FORMULA.finditer(archive.read(name))):
            value = re.sub(rb"<.*?>", b"", result or b"")
            if not (value or (result and b't="str"' in kind)) or (pending and value == b"0"):
                raise NeuroactrError(
                    f"{path}: the formula in cell {cell.decode()} has never been computed. "
                    "Open the workbook in a spreadsheet, and save it."
                )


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
