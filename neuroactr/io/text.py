"""The one place where a user's file becomes text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from neuroactr.io.errors import NeuroactrError

MAX_BYTES = 256 * 2**20
# Among all code pages, and UTF-16 with no mark, a few accents in a short file fit a dozen equally well.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the file's text, with no byte-order mark and with every line ending as a newline."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise NeuroactrError(f"{path}: cannot read the file: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise NeuroactrError(f"{path}: the file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    # The smallest sample turns off the scoring of how natural the text looks, which misjudges code and
    # numbers: the byte-order mark decides, and then the first encoding in which every byte is valid.
    match = from_bytes(
        data, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=10.0, steps=1, chunk_size=1
    ).best()
    if match is None or "\0" in str(match):
        raise NeuroactrError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
