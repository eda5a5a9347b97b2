"""The one place where a user's file becomes text."""

import bz2
import gzip
import locale
import lzma
import os
import unicodedata
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from neuroactr.io.errors import NeuroactrError

MAX_BYTES = 256 * 2**20
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the file's text: with no byte-order mark, a newline ending each line, and accents composed."""
    page = _code_page()
    # The smallest sample turns off the scoring of how natural the text looks, which misjudges code and
    # numbers: the byte-order mark decides, and then the first encoding in which every byte is valid.
    match = from_bytes(
        read_bytes(path),
        cp_isolation=[*_UNICODE, page],
        preemptive_behaviour=False,
        threshold=10.0,
        steps=1,
        chunk_size=1,
    ).best()
    if match is None or "\0" in str(match):
        raise NeuroactrError(
            f"{path}: this is not plain text in a known encoding. "
            "If it is an archive, unpack it. Otherwise save it as UTF-8 text."
        )
    if match.encoding not in _UNICODE:
        warnings.warn(
            f"{path} is not in UTF-8, and was read as Windows code page {page[2:]}. If another one wrote it, "
            "its letters are wrong: save it as UTF-8, which Excel calls 'CSV UTF-8'.",
            stacklevel=1,
        )
    # Files that are joined keep each one's mark, and Windows' `copy` ends them with Ctrl-Z.
    text = str(match).replace("\ufeff", "").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def _code_page() -> str:
    """Return the page in which Excel saves text here. A few accents would fit a dozen pages equally well."""
    own = locale.getencoding()
    return own if own.startswith("cp") and own != "cp65001" else "cp1252"


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return what the file holds, unpacked if its name ends in `.gz`, `.bz2` or `.xz`."""
    opener = _COMPRESSED.get(Path(path).suffix.lower(), open)
    try:
        with opener(user_path(path), "rb") as file:
            data: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is not a whole {Path(path).suffix} file"
        raise NeuroactrError(f"{path}: cannot read the file: {cause}.") from None
    check_size(path, len(data))
    return data


def check_size(path: str | os.PathLike[str], size: int) -> None:
    """Refuse a file that holds more bytes than the limit."""
    if size > MAX_BYTES:
        raise NeuroactrError(f"{path}: the file holds more than the limit of {MAX_BYTES // 2**20} MiB.")


def user_path(name: str | os.PathLike[str]) -> Path:
    """Return a path as a shell would read it. A `~` that names no home, as in `~$book.xlsx`, stays."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def plain_name(path: str | os.PathLike[str]) -> Path:
    """Return the name that the file has once it is unpacked."""
    path = Path(path)
    return Path(path.stem if path.suffix.lower() in _COMPRESSED else path.name)
