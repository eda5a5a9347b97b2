"""The one place where a user's file becomes text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from neuroactr.io.errors import NeuroactrError

MAX_BYTES = 256 * 2**20
# Among all code pages, a few accents in a short file fit a dozen equally well.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the file's text, with no byte-order mark and with every line ending as a newline."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise NeuroactrError(f"{path}: cannot read the file: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise NeuroactrError(f"{path}: the file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    match = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=1.0).best()
    if match is None:
        raise NeuroactrError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
