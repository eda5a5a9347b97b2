"""Runs a Python file that the user names on the command line: a task, or a model's functions."""

import inspect
import runpy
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
    with blamed_on(path):
        return runpy.run_path(str(path), run_name=Path(path).stem)


def script_functions(path: str | Path) -> dict[str, Callable[..., Any]]:
    """Return the functions that a Python file defines, and those in its dictionary `functions`.

    The dictionary is for names that Python cannot spell, such as `1hit-bj-number-sims`.
    """
    names = run_script(path)
    own = {
        name: item
        for name, item in names.items()
        if inspect.isfunction(item) and item.__module__ == names["__name__"]
    }
    return own | dict(names.get("functions", {}))


@contextmanager
def blamed_on(*paths: str | Path | None) -> Iterator[None]:
    """Turn an exception that passes through one of the user's Python files into a message with its line."""
    try:
        yield
    except SyntaxError as error:
        raise NeuroactrError(f"{error.filename}:{error.lineno}: {error.msg}.") from None
    except Exception as error:
        files = {str(path) for path in paths if path}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            raise
        kind = "" if isinstance(error, NeuroactrError) else f"{type(error).__name__}: "
        raise NeuroactrError(f"{frames[-1].filename}:{frames[-1].lineno}: {kind}{error}") from error
