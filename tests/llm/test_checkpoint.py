import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from peft import PeftModel
from transformers import AutoModel

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.checkpoint import checkpoint_file
from neuroactr.llm.prediction import load_head
from neuroactr.training.commands import fit

pytest_plugins = ["tests.llm.fixtures"]
PROBLEM = {"a": 15, "b": 250, "c": 55, "target": 125}


def test_the_checkpoint_is_plain_data_with_no_frozen_weights(trained):
    checkpoint = torch.load(trained / "head.ckpt", weights_only=True)
    width, units, rank, layers, productions, conflict_sets = 32, 16, 4, 2, 4, 3
    head = 2 * width + (width + 1) * units + (units + 1) * (productions + conflict_sets) + productions
    adapter = layers * 4 * 2 * rank * width
    assert sum(tensor.numel() for tensor in checkpoint["state_dict"].values()) == head + adapter
    assert checkpoint["neuroactr"]["tasks"][0]["options"] == ["overshoot", "undershoot"]
    assert load_head(trained / "head.ckpt").predict(PROBLEM) == load_head(trained).predict(PROBLEM)


def test_a_head_reads_a_dict_of_columns_and_works_in_bfloat16(trained):
    head = load_head(trained)
    expected = head.predict(PROBLEM)
    assert head.predict({name: [value] for name, value in PROBLEM.items()}).iloc[0].to_dict() == expected
    assert head.to(torch.bfloat16).predict(PROBLEM) == pytest.approx(expected, abs=0.03)


def test_peft_loads_the_exported_adapter_onto_the_whole_model(trained, tiny_llama):
    ids, theirs = torch.tensor([[3, 9, 9, 1]]), AutoModel.from_pretrained(tiny_llama)
    before = theirs(ids, output_hidden_states=True).hidden_states[2]
    after = PeftModel.from_pretrained(theirs, trained / "adapter")(
        ids, output_hidden_states=True
    ).hidden_states[2]
    ours = load_head(trained).backbone.read(ids).last_hidden_state
    torch.testing.assert_close(ours, theirs.norm(after))
    assert (after - before).abs().max() > 0.01


def test_the_shipped_head_is_small_and_goes_by_the_looks_and_by_what_worked():
    assert checkpoint_file("building_sticks").stat().st_size < 2_000_000
    head, alike = load_head("building-sticks"), {"a": 22, "b": 200, "c": 32, "target": 114}
    first = head.explain(PROBLEM).iloc[0]
    # The model file starts decide-under at 13 against two rules at 10, with noise of scale 3.
    noisy = np.random.default_rng(0).logistic([10, 10, 13], 3, size=(100_000, 3))
    assert first["p_overshoot"] == pytest.approx((noisy.argmax(axis=1) == 0).mean(), abs=0.04)
    assert first["production"] == "decide-under" and np.isnan(first["u_decide-over"])
    assert first["u_decide-under"] == pytest.approx(13, abs=0.5)
    failed = [{**alike, "choice": "undershoot", "resets": 1}] * 2
    assert head.predict([*failed, alike])["overshoot"].iloc[-1] > 0.7


def test_a_moved_backbone_is_accepted_and_another_is_not(trained, tiny_llama, make_llama, tmp_path):
    moved = shutil.copytree(tiny_llama, tmp_path / "moved")
    assert load_head(trained, backbone=moved).predict(PROBLEM) == load_head(trained).predict(PROBLEM)
    with pytest.raises(NeuroactrError, match="other weights"):
        load_head(trained, backbone=make_llama(seed=1))
    config = moved / "config.json"
    config.write_text(config.read_text().replace('"num_hidden_layers": 3', '"num_hidden_layers": 1'))
    with pytest.raises(NeuroactrError, match=r"trained on the backbone .*, not .*moved"):
        load_head(trained, backbone=moved)


def test_one_trial_can_have_its_own_names_for_columns(trained):
    head, theirs = load_head(trained), {"a": 15, "b": 250, "c": 55, "goal": 125}
    assert head.predict(theirs, columns={"target": "goal"}) == head.predict(PROBLEM)
    assert head.transcripts(theirs, columns={"target": "goal"}) == ["Sticks: B goes over, C under.\n C55"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99"),
        ({"narration": {"kind": "some.module.Class"}}, "unknown wording"),
        ({"narration": {"kind": "own"}}, "never names code"),
        ({"narration": {"kind": "sticks", "wording": 3}}, "no valid wording"),
        ({"prompt_form": "Other words"}, "another wording"),
        ({"options": ["one"]}, "no possible head"),
        ({"units": 17}, "weights do not fit"),
        ({"backbone": None}, "no valid 'backbone'"),
        ({"extra": Fraction(1, 2)}, "more than plain data"),
    ],
)
def test_an_altered_checkpoint_is_refused(trained, tmp_path, change, message):
    checkpoint = torch.load(trained / "last.ckpt", weights_only=True)
    entry = checkpoint["neuroactr"]
    (entry["tasks"][0] if change.keys() <= entry["tasks"][0].keys() else entry).update(change)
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


def test_a_checkpoint_of_format_2_still_predicts_the_same_and_trains_on(tmp_path, no_plots):
    """Version 0.1.0 wrote this file and these numbers. Keep both when the format changes."""
    stored = Path(__file__).with_name("format-2.ckpt")
    trials = [{"choice": choice, "feedback": "tails"} for choice in ("heads", "tails")]
    assert load_head(stored).predict(trials)["heads"].tolist() == pytest.approx([0.4534, 0.46859], abs=1e-4)
    fit(["--ckpt_path", str(stored), "--trainer.max_epochs=2", "--wandb=disabled", f"--out={tmp_path}"])
    (optimizer,) = torch.load(tmp_path / "last.ckpt", weights_only=True)["optimizer_states"]
    assert {int(each["step"]) for each in optimizer["state"].values() if "step" in each} == {2 * 8}
