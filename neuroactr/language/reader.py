"""Reads ACT-R 7 model files."""

import os
from collections.abc import Iterable

from neuroactr.io.errors import ModelError
from neuroactr.io.text import read_text
from neuroactr.language.assembly import PythonFunctions, assemble
from neuroactr.language.commands.program import COMMANDS
from neuroactr.language.model import Model
from neuroactr.language.syntax import read_forms

Path = str | os.PathLike[str]


def load_model(path: Path | Iterable[Path], *, functions: PythonFunctions | None = None) -> Model:
    """Read a model from a `.lisp` file, or from several in the order in which Lisp would load them.

    `functions` are Python functions that the model calls by name. A faulty model raises one
    `ModelError`, with a line for each fault.
    """
    files = [os.fspath(item) for item in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not files:
        raise ModelError("no model file was given.")
    forms = [form for file in files for form in read_forms(read_text(file), file, COMMANDS)]
    return assemble(forms, ", ".join(files), functions)


def parse_model(text: str, *, name: str = "<text>", functions: PythonFunctions | None = None) -> Model:
    """Read a model from the text of a `.lisp` file. Errors give `name` as the file."""
    return assemble(read_forms(text.removeprefix("\ufeff"), name, COMMANDS), name, functions)
