"""Writing results so that a failed run leaves nothing half written and destroys nothing."""

import errno
import itertools
import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import read_text, user_path

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_FORMAT = 1
_SUMMARY, _TRIALS = "summary.json", "trials.parquet"
_STAGING, _WHOLE, _LOCK = ".unfinished", ".finished", ".lock"
# A new table makes the old one's companion wrong. It is moved first, so a second try keeps a new companion.
_COMPANIONS = {_TRIALS: "details.parquet"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Where a formula could start. Spreadsheets in many countries split a line at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@])|^(?=[\t\r])")


@dataclass(frozen=True)
class OutputFolder:
    """Where a run's result goes. Files written inside the `with` block reach `path` when it ends well."""

    path: Path
    overwrite: bool = False
    resumable: bool = False
    resume: bool = False
    _undo: ExitStack = field(default_factory=ExitStack, repr=False, compare=False)

    @property
    def workspace(self) -> Path:
        """The folder that the run writes in: `path` itself only for a resumable run that replaces nothing."""
        staging = self.path / _STAGING
        if self.resume:
            return staging if staging.exists() else self.path
        return self.path if self.resumable and not _holds_results(self.path) else staging

    def check(self) -> None:
        """Refuse a folder that this run may not write in."""
        if self.path.exists() and not self.path.is_dir():
            raise NeuroactrError(f"{self.path} is a file. --out needs a folder.")
        if (self.path / _WHOLE).is_dir():
            self._publish()  # for a run that was killed while it did so
        if _holds_results(self.path) and not (self.overwrite or self.resume):
            other_way = ", or --resume to carry its run on" if self.resumable else ""
            raise NeuroactrError(
                f"{self.path} is not empty. Choose another --out, "
                f"or add --overwrite to replace results{other_way}."
            )

    def __enter__(self) -> Path:
        with writing_to(self.path), ExitStack() as undo:
            undo.enter_context(_alone_in(self.path))
            self.check()  # another run may have finished there since
            if not self.resume:
                shutil.rmtree(self.path / _STAGING, ignore_errors=True)
            (workspace := self.workspace).mkdir(exist_ok=True)
            self._undo.push(undo.pop_all())
        return workspace

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        staging = self.path / _STAGING
        with self._undo:
            if failure is None:
                if staging.exists():
                    staging.replace(self.path / _WHOLE)
                    self._publish()
                return
            if not self.resumable:
                shutil.rmtree(staging, ignore_errors=True)
            with suppress(OSError):
                staging.rmdir()
        if isinstance(failure, OSError) and failure.errno in _NO_ROOM:
            cause = os.strerror(failure.errno or 0)
            raise OSError(f"{self.path}: cannot write there: {cause}. No earlier result is lost.") from None

    def _publish(self) -> None:
        """Move a whole result into place. A summary marks one, so the old goes first and the new last."""
        whole = self.path / _WHOLE
        try:
            if (whole / _SUMMARY).exists():
                (self.path / _SUMMARY).unlink(missing_ok=True)
            for name, companion in _COMPANIONS.items():
                if (whole / name).exists() and not (whole / companion).exists():
                    (self.path / companion).unlink(missing_ok=True)
            _move_into(whole, self.path)
        except KeyboardInterrupt:  # too late, and stopping here would leave neither result
            if whole.exists():
                self._publish()
        except OSError as error:
            raise NeuroactrError(
                f"{error.filename2 or error.filename}: cannot replace it: {error.strerror}. "
                f"The rest of the new result is in {whole}, until the next run there moves it into place."
            ) from None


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
        return OutputFolder(_claim_new_folder(name), resumable=resumable)
    if out == "" or re.search("[\ud800-\udfff]", str(out)):  # bytes that are no text, which Parquet refuses
        raise NeuroactrError(f"--out needs the name of a folder, not {str(out)!r}.")
    output = OutputFolder(user_path(out), overwrite, resumable, resume)
    with writing_to(output.path):
        output.check()
    return output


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
    write_text(Path(folder) / _SUMMARY, to_json({"format": SUMMARY_FORMAT, **summary}) + "\n")


def saved_trials(folder: Path) -> Path:
    """Return the table of trials in a results folder, which must be whole and not from a later version."""
    try:
        version = int(json.loads(read_text(folder / _SUMMARY))["format"])
    except (ValueError, KeyError, TypeError):
        raise NeuroactrError(f"{folder} holds no whole result, with a {_SUMMARY}. Name a file.") from None
    if version > SUMMARY_FORMAT:
        raise NeuroactrError(
            f"{folder} has format {version}, and this neuroactr reads {SUMMARY_FORMAT}. Upgrade it."
        )
    return folder / _TRIALS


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
    return path.is_dir() and any(entry.name not in (_STAGING, _LOCK) for entry in path.iterdir())


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. If nothing is left there, remove it."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise NeuroactrError(f"another run is writing in {folder}. Choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()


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
    for entry in sorted(
        source.iterdir(), key=lambda entry: (entry.name == _SUMMARY, entry.name not in _COMPANIONS)
    ):
        target = destination / entry.name
        if entry.is_dir() and not entry.is_symlink() and target.is_dir():
            _move_into(entry, target)
        else:
            entry.replace(target)
    source.rmdir()
