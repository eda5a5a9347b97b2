"""Runs a Python file that the user names on the command line: a task, or a model's functions."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neuroactr.io.errors import NeuroactrError


def run_script(path: str | Path) -> dict[str, Any]:
    """Run a Python file, with no `__main__` block, and return the names that it defines or imports."""
    if not Path(path).is_file():
        raise NeuroactrError(f"{path}: there is no such file.")
    folder = str(Path(path).resolve().parent)
    sys.path.insert(0, folder)  # as Python does, so that the file can import its neighbours
    try:
        with blamed_on(path):
            return runpy.run_path(str(Path(path)), run_name=f"<{Path(path).stem}>")
    except SyntaxError as error:  # with no line to blame
        raise NeuroactrError(f"{path}: {error.msg}. Python needs a file that is saved as UTF-8.") from None
    finally:
        sys.path.remove(folder)


def script_functions(names: dict[str, Any]) -> dict[str, Callable[..., Any]]:
    """Return the functions that a script defines, and those in its dictionary `functions`.

    The dictionary is for names that Python cannot spell, such as `1hit-bj-number-sims`.
    """
    own = {
        name: item
        for name, item in names.items()
        if inspect.isfunction(item) and item.__module__ == names["__name__"]
    }
    listed = names.get("functions", {})
    if not isinstance(listed, dict) or not all(map(callable, listed.values())):
        raise NeuroactrError(f"{names['__file__']}: `functions` must be a dictionary of names and functions.")
    return own | listed


@contextmanager
def blamed_on(*paths: str | Path | None) -> Iterator[None]:
    """Turn an exception that passes through one of the user's Python files into a message with its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        files = {str(Path(path)) for path in paths if path}
        if isinstance(error, SyntaxError) and error.filename in files:
            raise NeuroactrError(f"{error.filename}:{error.lineno}: {error.msg}.") from None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            raise
        kind = "" if isinstance(error, NeuroactrError) else f"{type(error).__name__}: "
        raise NeuroactrError(
            f"{frames[-1].filename}:{frames[-1].lineno}: {kind}{error}".rstrip(": ")
        ) from error
