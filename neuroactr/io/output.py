"""Writing results so that a failed run leaves nothing half written and destroys nothing."""

import itertools
import json
import math
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroactr.io.errors import NeuroactrError

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_FORMAT = 1
_SUMMARY = "summary.json"
_STAGING = ".unfinished"
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class OutputFolder:
    """Where a run's result goes. Files written inside the `with` block reach `path` when it ends well."""

    path: Path
    resumable: bool = False
    resume: bool = False

    @property
    def workspace(self) -> Path:
        """The folder that the run writes in: `path` itself only for a resumable run that replaces nothing."""
        staging = self.path / _STAGING
        if self.resume:
            return staging if staging.exists() else self.path
        return self.path if self.resumable and not _holds_results(self.path) else staging

    def __enter__(self) -> Path:
        workspace = self.workspace
        if not self.resume:
            shutil.rmtree(self.path / _STAGING, ignore_errors=True)
        try:
            workspace.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NeuroactrError(f"{self.path}: cannot write there: {error.strerror}.") from None
        return workspace

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        staging = self.path / _STAGING
        if failure is None:
            if staging.exists():
                # A summary marks a whole result, so the old one goes first and the new one comes last.
                if (staging / _SUMMARY).exists():
                    (self.path / _SUMMARY).unlink(missing_ok=True)
                _move_into(staging, self.path)
            return
        if not self.resumable:
            shutil.rmtree(staging, ignore_errors=True)
        for folder in (staging, self.path):
            with suppress(OSError):
                folder.rmdir()


def output_folder(
    out: str | Path | None, *, name: str, overwrite: bool, resumable: bool = False, resume: bool = False
) -> OutputFolder:
    """Check where a result will go. The default is a new folder, `results/<name>-<n>`.

        output = output_folder(out, name="building-sticks", overwrite=False)
        with output as folder:  # do the work in here too, so that an unwritable folder is found first
            write_summary(folder, {"agents": 1000})
        print(output.path)

    `overwrite` replaces the files that the run writes, and no others. A `resumable` run keeps what it
    wrote when it fails, and `resume` carries on from there.
    """
    if out is None:
        if resume:
            raise NeuroactrError("--resume needs --out, the folder of the run to carry on.")
        return OutputFolder(_claim_new_folder(name), resumable)
    path = Path(out).expanduser()
    if path.exists() and not path.is_dir():
        raise NeuroactrError(f"{path} is a file. --out needs a folder.")
    if _holds_results(path) and not (overwrite or resume):
        other_way = ", or --resume to carry its run on" if resumable else ""
        raise NeuroactrError(
            f"{path} is not empty. Choose another --out, or add --overwrite to replace results{other_way}."
        )
    return OutputFolder(path, resumable, resume)


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` in one step, if the block ends well."""
    path = Path(path)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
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
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_MARKS) else cell

    write_text(path, table.rename(columns=inert).map(inert).to_csv(index=False, lineterminator="\n"))


def write_summary(folder: str | Path, summary: Mapping[str, Any]) -> None:
    """Write `summary.json`, with its format version."""
    write_text(Path(folder) / _SUMMARY, to_json({"format": SUMMARY_FORMAT, **summary}) + "\n")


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


def _holds_results(path: Path) -> bool:
    return path.is_dir() and any(entry.name != _STAGING for entry in path.iterdir())


def _claim_new_folder(name: str) -> Path:
    """Make the folder at once, so that two runs started together get different ones."""
    numbers = itertools.count(1)
    while True:
        path = Path("results") / f"{name}-{next(numbers)}"
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise NeuroactrError(f"{path}: cannot write there: {error.strerror}. Give --out.") from None
        return path


def _move_into(source: Path, destination: Path) -> None:
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name == _SUMMARY):
        target = destination / entry.name
        if entry.is_dir() and not entry.is_symlink() and target.is_dir():
            _move_into(entry, target)
        else:
            entry.replace(target)
    source.rmdir()
