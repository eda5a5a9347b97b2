"""A run's folder of results, which a failed run leaves as it was."""

import errno
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import SUMMARY, SUMMARY_FORMAT, writing_to
from neuroactr.io.text import read_text, user_path

_TRIALS = "trials.parquet"
_STAGING, _WHOLE, _LOCK = ".unfinished", ".finished", ".lock"
# A new table makes the old one's companion wrong. It is moved first, so a second try keeps a new companion.
_COMPANIONS = {_TRIALS: "details.parquet"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
            raise NeuroactrError(f"{self.path} is a file. Results need a folder.")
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
            if (whole / SUMMARY).exists():
                (self.path / SUMMARY).unlink(missing_ok=True)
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


def saving_to(folder: str | Path) -> AbstractContextManager[Path]:
    """Return a block whose files replace those of `folder` together, as a command's workspace does."""
    path = user_path(folder)
    return nullcontext(path) if path.name == _STAGING else OutputFolder(path, overwrite=True)


def saved_trials(folder: Path) -> Path:
    """Return the table of trials in a results folder, which must be whole and not from a later version."""
    try:
        version = int(json.loads(read_text(folder / SUMMARY))["format"])
    except (ValueError, KeyError, TypeError):
        raise NeuroactrError(f"{folder} holds no whole result, with a {SUMMARY}. Name a file.") from None
    if version > SUMMARY_FORMAT:
        raise NeuroactrError(
            f"{folder} has format {version}, and this neuroactr reads {SUMMARY_FORMAT}. Upgrade it."
        )
    return folder / _TRIALS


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
    entries = sorted(source.iterdir(), key=lambda each: (each.name == SUMMARY, each.name not in _COMPANIONS))
    for entry in entries:
        target = destination / entry.name
        if entry.is_dir() and not entry.is_symlink() and target.is_dir():
            _move_into(entry, target)
        else:
            entry.replace(target)
    source.rmdir()
