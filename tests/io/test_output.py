import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import output_folder
from neuroactr.io.output import atomic_path, write_csv, write_summary


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_each_default_folder_is_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [output_folder(None, name="sticks", overwrite=True).path for _ in range(2)]
    assert paths == [Path("results/sticks-1"), Path("results/sticks-2")]


def test_a_taken_folder_or_a_file_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(NeuroactrError, match="--overwrite"):
        output_folder(tmp_path, name="x", overwrite=False)
    with pytest.raises(NeuroactrError, match="is a file"):
        output_folder(tmp_path / "notes.txt", name="x", overwrite=True)


def test_overwriting_replaces_only_our_files_and_only_when_whole(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "result").write_text("old")
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path, name="x", overwrite=True) as folder:
        (folder / "result").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"notes.txt": "mine", "result": "old"}
    with output_folder(tmp_path, name="x", overwrite=True) as folder:
        (folder / "result").write_text("new")
    assert contents(tmp_path) == {"notes.txt": "mine", "result": "new"}


def test_a_resumable_run_keeps_what_it_wrote(tmp_path):
    output = output_folder(tmp_path, name="x", overwrite=False, resumable=True)
    with pytest.raises(KeyboardInterrupt), output as folder:
        (folder / "last.ckpt").write_text("epoch 1")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"last.ckpt": "epoch 1"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "result").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "result") as temporary:
        temporary.write_text("half")
        raise OSError("disk full")
    assert contents(tmp_path) == {"result": "old"}


def test_a_summary_is_strict_json_with_a_format(tmp_path):
    write_summary(tmp_path, {"agents": np.int64(3), "fit": {"r": np.nan, "means": np.array([0.5, np.inf])}})
    expected = {"format": 1, "agents": 3, "fit": {"r": None, "means": [0.5, None]}}
    assert json.loads((tmp_path / "summary.json").read_text()) == expected


def write_result(folder, label):
    for name in ("report.html", "summary.json", "trials.parquet"):
        (folder / name).write_text(label)


KILLED_WHILE_MOVING = """
import os, sys
from pathlib import Path
from neuroactr.io.folders import output_folder
moves, replace = iter(range(int(sys.argv[2]), -1, -1)), Path.replace
with output_folder(sys.argv[1], name="x", overwrite=True) as folder:
    for name in ("report.html", "summary.json", "trials.parquet"):
        (folder / name).write_text("new")
    Path.replace = lambda *paths: replace(*paths) if next(moves) else os._exit(9)
"""


@pytest.mark.parametrize("moves", range(4))
def test_a_kill_at_any_move_leaves_one_whole_result(tmp_path, moves):
    write_result(tmp_path, "old")
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_MOVING, tmp_path, str(moves)]).returncode == 9
    assert (tmp_path / "summary.json").exists() == (moves == 0)  # a mixture never looks whole
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path, name="x", overwrite=True):
        raise KeyboardInterrupt
    assert [*contents(tmp_path).values()] == ["new" if moves else "old"] * 3


def test_a_second_run_is_kept_out_of_the_folder(tmp_path):
    first, second = (output_folder(tmp_path, name="x", overwrite=False) for _ in range(2))
    with first as folder:
        write_result(folder, "first")
        with pytest.raises(NeuroactrError, match="another run"), second:
            pass
    with pytest.raises(NeuroactrError, match="not empty"), second:
        pass
    assert [*contents(tmp_path).values()] == ["first"] * 3


def test_a_full_disk_names_the_folder_and_keeps_the_old_result(tmp_path):
    write_result(tmp_path, "old")
    output = output_folder(tmp_path, name="x", overwrite=True)
    with pytest.raises(OSError, match=r"cannot write there.*No earlier result is lost"), output as folder:
        write_result(folder, "half")
        raise OSError(errno.ENOSPC, "")
    assert [*contents(tmp_path).values()] == ["old"] * 3


def test_a_spreadsheet_finds_no_formula_and_knows_the_encoding(tmp_path):
    names = ["=1+1", " @a", "x;=1", "Zoë", "007", "a-b"]
    write_csv(tmp_path / "a.csv", pd.DataFrame({"+name": names, "value": -1.5}))
    lines = (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()
    safe = ["'=1+1", "' @a", "x;'=1", "Zoë", "007", "a-b"]
    assert lines == ["\ufeff'+name,value", *(f"{name},-1.5" for name in safe)]
