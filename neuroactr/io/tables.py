"""The one reader for users' tables, and the conversions that their columns need.

Cells of a text file stay text until `numbers`, `flags` or `labels` is asked for a column, so
participant `007` and the response `NA` survive. A table's index names each row for error messages.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.text import read_text

_SEPARATORS = (",", "\t", ";", "|", " ")
_HEADER_SEARCH_ROWS = 50
_WORKBOOKS = (".xlsx", ".xls", ".ods")
_THOUSANDS_OR_DECIMAL = r"[+-]?[1-9]\d{0,2},\d{3}"
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
_NO_NUMBER = ("na", "nan", "n/a")
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}


def read_table(
    path: str | Path, *, required: Sequence[str] = (), expected: Sequence[str] = ()
) -> pd.DataFrame:
    """Read Parquet or delimited text. Column names come back in lower case, with `_` between words.

    The `required` columns must be there. They and any `expected` ones show which row is the header and
    which character separates cells. Empty rows are dropped, and empty cells are missing values.
    """
    path = Path(path)
    if path.suffix.lower() in _WORKBOOKS:
        raise NeuroactrError(f"{path}: workbooks cannot be read. Save the sheet as CSV.")
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    table = _read_parquet(path) if is_parquet else _read_delimited(path, [*required, *expected])
    return tidy_table(table, required=required, source=str(path))


def tidy_table(table: pd.DataFrame, *, required: Sequence[str] = (), source: str = "trials") -> pd.DataFrame:
    """Give a table from any source the names, index and checks of `read_table`."""
    table = table.set_axis([column_name(name) for name in table.columns], axis="columns")
    table = table.drop(columns="", errors="ignore")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise NeuroactrError(f"{source}: there are two columns named '{twice}'.")
    for name in required:
        if name not in table.columns:
            raise NeuroactrError(
                f"{source}: there is no column '{name}'. Needed: {', '.join(required)}. "
                f"Found: {', '.join(table.columns[:30])[:300] or 'none'}."
            )
    if table.index.name != "place":
        table.index = pd.Index([f"{source}, row {row + 1}" for row in range(len(table))], name="place")
    table = table.dropna(how="all")
    if table.empty:
        raise NeuroactrError(f"{source}: the table has no rows.")
    return table


def source_of(table: pd.DataFrame) -> str:
    """Return the name of the file that a table came from."""
    return re.sub(r"(:|, row )\d+$", "", str(table.index[0]))


def need_columns(table: pd.DataFrame, *names: str) -> None:
    """Raise an error unless people's data have these columns."""
    found = ", ".join(table.attrs.get("own columns", table.columns)[:30])[:300]
    for name in names:
        if name not in table:
            raise NeuroactrError(
                f"{source_of(table)}: there is no column '{name}'. If it has another name, say so, as with "
                f"--column {name}=THEIRS. Found: {found}."
            )


def texts(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as text. Whole numbers stay whole, though pandas makes floats of them."""
    cells = table[column]
    return _text(cells.convert_dtypes() if pd.api.types.is_float_dtype(cells) else cells)


def meanings(table: pd.DataFrame, column: str) -> pd.Series:
    """Return text that is the same for cells that mean the same, such as `F` and `f`, or `5` and `5.0`."""
    return texts(table, column).str.lower().str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)


def numbers(table: pd.DataFrame, column: str, *, allow_missing: bool = False) -> pd.Series:
    """Return a column as finite floats. Decimal commas are understood, and `1,234` alone is refused."""
    cells = table[column]
    if not allow_missing:
        refuse(table, column, cells.isna(), "a number is needed")
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.astype(float)
    else:
        text = _text(cells).str.replace("\N{MINUS SIGN}", "-")
        if allow_missing:
            cells = text = text.mask(text.str.lower().isin(_NO_NUMBER))
        comma = text.str.contains(",", regex=False).fillna(False)
        unclear = text.str.fullmatch(_THOUSANDS_OR_DECIMAL).fillna(False)
        if not (comma & ~unclear).any():
            refuse(table, column, unclear, "the comma could mark decimals or thousands. Use a decimal point")
        if comma.any():
            point = text.str.contains(".", regex=False).fillna(False)
            refuse(table, column, point, "the column has both commas and points. Use one decimal mark only")
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    refuse(table, column, cells.notna() & ~np.isfinite(values), "a number is needed")
    return values


def with_numbers(table: pd.DataFrame, *, skip: Sequence[str] = ()) -> pd.DataFrame:
    """Return the table with numbers in each column whose text is all plain numbers. `007` stays text."""
    converted: dict[str, Any] = {}
    for name in table.columns:
        cells = table[name]
        if cells.dtype == object:  # of mixed kinds, which Parquet cannot hold
            converted[name] = cells = cells.astype("string")
        if (
            name not in skip
            and pd.api.types.is_string_dtype(cells)
            and cells.dropna().str.fullmatch(_PLAIN_NUMBER).all()
        ):
            converted[name] = pd.to_numeric(cells.to_numpy(dtype=object, na_value=np.nan))
    return table.assign(**converted)


def flags(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column of true/false, yes/no or 1/0 as booleans. Empty cells stay missing."""
    values = _text(table[column]).str.lower().map(_FLAGS)
    refuse(table, column, table[column].notna() & values.isna(), "true or false is needed")
    return values.astype("boolean")


def labels(table: pd.DataFrame, column: str, known: Sequence[str]) -> pd.Series:
    """Return a column whose cells are among `known`, in any case. Empty cells stay missing."""
    text = _text(table[column])
    values = text.where(text.isin(known), text.str.lower().map({name.lower(): name for name in known}))
    unknown = text.notna() & values.isna()
    if unknown.any():
        refuse(table, column, unknown, suggest(text[unknown].iloc[0], known).rstrip("."))
    return values


def refuse(table: pd.DataFrame, column: str, bad: pd.Series, reason: str) -> None:
    """Raise an error that names the first `bad` cell of the column, if there is one."""
    if not bad.any():
        return
    row = int(bad.to_numpy(dtype=bool, na_value=False).argmax())
    cell = table[column].iloc[row]
    found = "is empty" if pd.isna(cell) else f"is '{str(cell)[:60]}'"
    stop = "" if reason.endswith("?") else "."
    raise NeuroactrError(f"{table.index[row]}: '{column}' {found}: {reason}{stop}")


def _text(cells: pd.Series) -> pd.Series:
    return cells.astype("string").str.strip()


def column_name(name: object) -> str:
    """Return a name in lower case, with `_` between words."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole Parquet file"
        raise NeuroactrError(f"{path}: cannot read the file: {cause}.") from None
    return table.reset_index(drop=not any(table.index.names))


def _read_delimited(path: Path, required: Sequence[str]) -> pd.DataFrame:
    text = read_text(path)
    separator, header_line = _find_header(text, required, path)
    try:
        (_, header), *body = (row for row in _rows(text, separator, strict=True) if row[0] >= header_line)
    except csv.Error as error:
        _refuse_quoting(path, error)
    width = len(header)
    named = max(column for column, name in enumerate(header, start=1) if name)
    for line, cells in body:
        if any(cells[named:]):
            raise NeuroactrError(
                f"{path}:{line}: the row has more cells than the header's {named}. "
                f"Name every column, and quote a cell that contains {separator!r}."
            )
    body = [(line, cells) for line, cells in body if cells != header]  # as in files joined end to end
    return pd.DataFrame(
        [[cell or None for cell in cells[:width]] + [None] * (width - len(cells)) for _, cells in body],
        columns=header,
        index=pd.Index([f"{path}:{line}" for line, _ in body], name="place"),
        dtype="string",
    )


def _find_header(text: str, required: Sequence[str], path: Path) -> tuple[str, int]:
    """Return the separator and line of the first row that names the most required columns."""
    candidates = []
    for separator in _SEPARATORS:
        try:
            rows = list(itertools.islice(_rows(text, separator, strict=False), _HEADER_SEARCH_ROWS))
        except csv.Error as error:
            _refuse_quoting(path, error)
        for line, cells in rows:
            names = {column_name(cell) for cell in cells if cell}
            # Any title has spaces, so they count as a separator only where they reveal required names.
            split = len(names) > 1 and separator != " "
            width = len(names) if split else 0
            candidates.append(((len(names.intersection(required)), split, -line, width), separator, line))
    if not candidates:
        raise NeuroactrError(f"{path}: the file is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and stripped cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and not (
            len(cells) == 1 and cells[0].startswith("```")
        ):  # a fence, pasted with the table
            yield reader.line_num, cells


def _refuse_quoting(path: Path, error: csv.Error) -> NoReturn:
    raise NeuroactrError(f"{path}: not a readable table ({error}). Look for a stray quote mark.") from None
