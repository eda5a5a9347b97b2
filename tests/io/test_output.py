import json
from pathlib import Path

import numpy as np
import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import atomic_path, output_folder, write_summary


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
