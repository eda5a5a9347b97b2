import shutil

import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import DEFAULT_BACKBONE, Backbone
from neuroactr.llm.transcripts import transcribe
from neuroactr.tasks.building_sticks.narration import SticksNarration
from neuroactr.tasks.building_sticks.problems import CLASSIC

pytest_plugins = ["tests.llm.fixtures"]
ROUNDING = {"rtol": 1e-4, "atol": 1e-4}  # float32 sums differ with the shape of a batch


def played(count, agent=0):
    choices = [("overshoot", "undershoot")[trial % 3 == 0] for trial in range(count)]
    problems = pd.DataFrame([CLASSIC[trial % 15] for trial in range(count)])
    return problems.assign(
        agent=agent, trial=range(count), choice=choices, resets=problems["a"] % 2, solved=True
    )


def states(backbone, trials):
    return backbone.states(transcribe(trials, SticksNarration()))


@pytest.mark.parametrize("real", [False, True], ids=["tiny", "SmolLM2"])
def test_one_pass_equals_the_whole_model_reading_each_prompt_alone(tiny_llama, real):
    name = DEFAULT_BACKBONE if real else tiny_llama
    first = "Sticks: go over or under?\n125 over 70 under:"
    second = f"{first} under then over\n54 over 79 under:"
    third = f"{second} over worked\n88 over 75 under:"
    model, tokenizer = (
        AutoModel.from_pretrained(name, dtype=torch.float32),
        AutoTokenizer.from_pretrained(name),
    )
    with torch.no_grad():
        expected = [
            model.norm(
                model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states[2]
            )
            for text in (first, second, third)
        ]

    actual = states(Backbone(name, layers=2), played(3))

    torch.testing.assert_close(actual, torch.stack([hidden[0, -1] for hidden in expected]), **ROUNDING)


@pytest.mark.parametrize("trial", [0, 3, 6])
def test_no_later_token_reaches_a_decision(tiny_llama, trial):
    backbone, trials = Backbone(tiny_llama, layers=2), played(8)
    other = trials.copy()
    other.loc[trial:, "choice"] = other["choice"].map({"overshoot": "undershoot", "undershoot": "overshoot"})
    other.loc[trial:, "resets"] = 1 - other["resets"]
    other.loc[trial + 1 :, "b"] = 1000

    before, after = states(backbone, trials), states(backbone, other)

    torch.testing.assert_close(after[: trial + 1], before[: trial + 1], **ROUNDING)
    assert (after[trial + 1] - before[trial + 1]).abs().max() > 0.01


def test_batch_mates_and_row_order_change_nothing(tiny_llama):
    backbone, short = Backbone(tiny_llama, layers=2), played(3)
    together = states(backbone, pd.concat([played(12, agent=1), short[::-1]]))
    torch.testing.assert_close(together[12:].flip(0), states(backbone, short), **ROUNDING)


def test_a_transcript_beyond_the_context_is_refused(tiny_llama):
    with pytest.raises(NeuroactrError, match="at most 256"):
        states(Backbone(tiny_llama, layers=1), played(60))


def test_a_shallow_backbone_gives_all_its_layers(tiny_llama):
    assert Backbone(tiny_llama, layers=6).layers == 3


def test_a_model_that_reads_ahead_is_refused(tiny_llama, tmp_path):
    folder = shutil.copytree(tiny_llama, tmp_path / "bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=20, **sizes)).save_pretrained(folder)
    with pytest.raises(NeuroactrError, match="not a causal"):
        Backbone(folder, layers=1)


def test_a_backbone_that_cannot_be_had_says_how_to_use_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("nobody/no-such-model", tmp_path, tmp_path / "missing"):
        with pytest.raises(NeuroactrError, match="--local-dir FOLDER"):
            Backbone(name, layers=1)
