"""What the commands with `--export` share."""

from pathlib import Path

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import write_text


def export_path(export: str, overwrite: bool, *inputs: str | None) -> Path:
    """Check where a model will go, before the work is done. It never replaces one of the `inputs`."""
    path = Path(export).expanduser()
    read = [Path(each) for each in inputs if each and Path(each).exists()]
    if path.is_dir() or (path.exists() and any(map(path.samefile, read))):
        raise NeuroactrError(f"--export needs the name of a new .lisp file, not {path}.")
    if path.exists() and not overwrite:
        raise NeuroactrError(f"{path} exists. Choose another --export, or add --overwrite to replace it.")
    return path


def write_export(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    except OSError as error:
        raise NeuroactrError(f"{path}: cannot write there: {error.strerror}.") from None
