"""The one reader for users' tables, and the conversions that their columns need.

Cells of a text file or a workbook stay text until `numbers`, `flags` or `labels` is asked for a column,
so participant `007` and the response `NA` survive. A table's index names each row for error messages.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.sheets import column_name, read_delimited, read_workbook
from neuroactr.io.text import user_path
from neuroactr.io.workbooks import WORKBOOKS

_THOUSANDS_OR_DECIMAL = r"[+-]?[1-9]\d{0,2}[,.]\d{3}"
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
_WRITTEN_NUMBER = "[\N{MINUS SIGN}+-]?[0-9]+([.,][0-9]+)?"
_NO_NUMBER = ("na", "nan", "n/a", "#n/a")
_UNIT = re.compile(r"(.+?)_?[(\[]?(?:in_)?(m|milli)?s(?:ecs?|econds?)?[)\]]?")
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}


def read_table(path: str | Path, *, expected: Sequence[str] = ()) -> pd.DataFrame:
    """Read Parquet, a workbook or delimited text. Column names come back as `column_name` spells them.

    The `expected` columns show which row is the header, and which separator or sheet is meant.
    Empty rows are dropped, and empty cells are missing values.
    """
    path = Path(path)
    if (suffix := path.suffix.lower()) in (".parquet", ".pq"):
        table = _read_parquet(path)
    else:
        table = (read_workbook if suffix in WORKBOOKS else read_delimited)(path, expected)
    return tidy_table(table, source=str(path))


def tidy_table(table: pd.DataFrame, *, required: Sequence[str] = (), source: str = "trials") -> pd.DataFrame:
    """Give a table from any source the names and index of `read_table`, and check it."""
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
    text = texts(table, column).str.lower().str.normalize("NFC")
    whole = text.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)
    return whole.str.replace(r"^(-?\d+)[.,](\d*[1-9])0*$", r"\1.\2", regex=True)


def spellings(words: Iterable[str]) -> dict[str, str]:
    """Return how words were first written, such as `NA` for `na`, where that was not in lower case."""
    first = {word.lower(): word for word in reversed(dict.fromkeys(words))}
    return {lower: word for lower, word in first.items() if word != lower}


def texts_with_points(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as text, in which numbers have a decimal point and a plain minus sign."""
    text = texts(table, column)
    numeric = text.str.fullmatch(_WRITTEN_NUMBER).fillna(False)
    return text.mask(numeric, _pointed(table, column, text.where(numeric)))


def time_unit(name: str) -> tuple[str, float | None]:
    """Split the name of a time, as `rt_(ms)` or `onset_s`, into its stem and the seconds in its unit."""
    found = _UNIT.fullmatch(name)
    if not found or name == f"{found[1]}s":  # a plural
        return name, None
    return found[1], 0.001 if found[2] else 1.0


def numbers(table: pd.DataFrame, column: str, *, allow_missing: bool = False) -> pd.Series:
    """Return a column as finite floats. Decimal commas are understood, unless they are unclear."""
    cells = table[column]
    if not allow_missing:
        refuse(table, column, cells.isna(), "a number is needed")
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.astype(float)
    else:
        text = _text(cells)
        if allow_missing:
            cells = text = text.mask(text.str.lower().isin(_NO_NUMBER))
        values = pd.to_numeric(_pointed(table, column, text), errors="coerce").astype(float)
    refuse(table, column, cells.notna() & ~np.isfinite(values), "a number is needed")
    return values


def _pointed(table: pd.DataFrame, column: str, text: pd.Series) -> pd.Series:
    """Return numbers as Python spells them. A mark that could be for decimals or thousands is refused."""
    text = text.str.replace("\N{MINUS SIGN}", "-")
    comma, point = (text.str.contains(mark, regex=False).fillna(False) for mark in ",.")
    if comma.any():
        refuse(table, column, point, "the column has both commas and points. Use one decimal mark only")
    semicolons = table.attrs.get("separator") == ";"
    if comma.any() or (semicolons and point.any()):
        unclear = text.str.fullmatch(_THOUSANDS_OR_DECIMAL).fillna(False)
        # A file has semicolons because commas mark its decimals, but 850 beside 1,234 casts doubt on that.
        doubt = not semicolons or text.str.fullmatch(r"[+-]?\d{3}").any()
        if doubt and (unclear == (comma | point)).all():
            advice = "the mark could be for decimals or thousands. Write it as 1.2340 or as 1234"
            refuse(table, column, unclear, advice)
    return text.str.replace(",", ".")


def with_numbers(table: pd.DataFrame, *, skip: Sequence[str] = ()) -> pd.DataFrame:
    """Return the table with numbers in each column whose text is all plain numbers. `007` stays text."""
    converted: dict[str, Any] = {}
    for name in table.columns:
        cells = table[name]
        if cells.dtype == object:  # of mixed kinds, which Parquet cannot hold
            converted[name] = cells = cells.astype("string")
        if name in skip or not pd.api.types.is_string_dtype(cells):
            continue
        if table.attrs.get("separator") in (";", "\t"):  # elsewhere, 1,2 is as likely a list
            with suppress(NeuroactrError):  # what is unclear stays as it was written
                cells = texts_with_points(table, name)
        if cells.dropna().str.fullmatch(_PLAIN_NUMBER).all():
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


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        user_path(path).stat()  # pyarrow gives no cause for a file that is absent
        table = pd.read_parquet(user_path(path))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole Parquet file"
        raise NeuroactrError(f"{path}: cannot read the file: {cause}.") from None
    return table.reset_index(drop=not any(table.index.names))
