import shutil
from fractions import Fraction

import pytest
import torch

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.prediction import load_head

pytest_plugins = ["tests.llm.fixtures"]
PROBLEM = {"a": 15, "b": 250, "c": 55, "target": 125}


def test_the_checkpoint_is_plain_data_with_no_frozen_weights(trained):
    checkpoint = torch.load(trained / "last.ckpt", weights_only=True)
    width, units, options = 32, 16, 2
    head_size = 2 * width + (width + 1) * units + (units + 1) * options
    assert sum(tensor.numel() for tensor in checkpoint["state_dict"].values()) == head_size
    assert checkpoint["neuroactr"]["options"] == ["overshoot", "undershoot"]


def test_a_moved_backbone_is_accepted_and_another_is_not(trained, tiny_llama, make_llama, tmp_path):
    moved = shutil.copytree(tiny_llama, tmp_path / "moved")
    assert load_head(trained, backbone=moved).predict(PROBLEM) == load_head(trained).predict(PROBLEM)
    with pytest.raises(NeuroactrError, match="other weights"):
        load_head(trained, backbone=make_llama(seed=1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99"),
        ({"narration": "some.module.Class"}, "unknown task"),
        ({"prompt_form": "Other words"}, "another wording"),
        ({"units": 17}, "weights do not fit"),
        ({"layers": None}, "no valid 'layers'"),
        ({"extra": Fraction(1, 2)}, "more than plain data"),
    ],
)
def test_an_altered_checkpoint_is_refused(trained, tmp_path, change, message):
    checkpoint = torch.load(trained / "last.ckpt", weights_only=True)
    checkpoint["neuroactr"].update(change)
    torch.save(checkpoint, tmp_path / "last.ckpt")
    with pytest.raises(NeuroactrError, match=message):
        load_head(tmp_path / "last.ckpt")


def test_a_changed_byte_in_the_weights_is_refused(trained, tmp_path):
    contents = bytearray((trained / "last.ckpt").read_bytes())
    weights = torch.load(trained / "last.ckpt", weights_only=True)["state_dict"]["head.mean"]
    contents[contents.index(weights.numpy().tobytes())] ^= 1
    (tmp_path / "last.ckpt").write_bytes(contents)
    with pytest.raises(NeuroactrError, match="damaged"):
        load_head(tmp_path)


def test_a_truncated_or_missing_checkpoint_is_refused(trained, tmp_path):
    with pytest.raises(NeuroactrError, match="no such checkpoint"):
        load_head(tmp_path)
    (tmp_path / "last.ckpt").write_bytes((trained / "last.ckpt").read_bytes()[:2000])
    with pytest.raises(NeuroactrError, match="cut short"):
        load_head(tmp_path)
