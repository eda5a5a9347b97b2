"""What the commands with `--export` share."""

from pathlib import Path

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import write_text, writing_to
from neuroactr.io.text import user_path


def export_path(export: str | None, overwrite: bool, *inputs: str | None) -> Path | None:
    """Check where any model will go, before the work is done. It never replaces one of the `inputs`."""
    if export is None:
        return None
    path = user_path(export)
    with writing_to(path):
        if not path.exists():
            return path
        read = [user_path(each) for each in inputs if each and user_path(each).exists()]
    if not path.is_file() or any(map(path.samefile, read)):
        raise NeuroactrError(f"--export needs the name of a new .lisp file, not {path}.")
    if not overwrite:
        raise NeuroactrError(f"{path} exists. Choose another --export, or add --overwrite to replace it.")
    return path


def write_export(path: Path, text: str) -> None:
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
