"""Writing files, each whole or not at all."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroactr.io.errors import NeuroactrError

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_FORMAT = 1
SUMMARY = "summary.json"
# Where a formula could start. Spreadsheets in many countries split a line at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@])|^(?=[\t\r])")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's refusal of a place that the user chose into a message."""
    try:
        yield
    except OSError as error:
        raise NeuroactrError(f"{path}: cannot write there: {error.strerror}.") from None


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` in one step, if the block ends well."""
    path = Path(os.path.realpath(path))  # a link stays one
    temporary = path.with_name(f".{path.name[:50]}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())  # a full disk or a power cut may show only now
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_csv(path: str | Path, table: "pd.DataFrame") -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    text = table.rename(columns=inert).map(inert).to_csv(index=False, lineterminator="\n")
    write_text(path, text if text.isascii() else f"\ufeff{text}")  # without the mark, Excel garbles accents


def write_summary(folder: str | Path, summary: Mapping[str, Any]) -> None:
    """Write `summary.json`, with its format version."""
    write_text(Path(folder) / SUMMARY, to_json({"format": SUMMARY_FORMAT, **summary}) + "\n")


def to_json(value: Any) -> str:
    """Return strict JSON: NaN and infinity become null; arrays, tensors and paths become plain values."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
