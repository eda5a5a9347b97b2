"""Further tasks, whose equations come from plain Python functions. `write_all` saves them as folders.

An int is a numeral, a list a list, a str a name and a tuple `(constructor, *arguments)`.
"""

from pathlib import Path

from . import classifiers, on_lists, on_numbers, on_trees, plans  # noqa: F401 (each adds to TASKS)
from .writing import TASKS

# Beyond the method: onto calls itself on inputs that are not among its examples, and load_all needs
# two subfunctions with one applied to the result of the other.
UNSOLVED = ("load_all", "onto")


def write_all(folder):
    for name, files in TASKS.items():
        (Path(folder) / name).mkdir()
        for kind, text in files.items():
            (Path(folder) / name / f"{kind}.eq").write_text(text)
