import json
import shutil

import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.psych101 import read_transcripts
from neuroactr.llm.reader import Reader
from neuroactr.llm.specs import DEFAULT_BACKBONE, BackboneSpec
from neuroactr.llm.transcripts import transcribe
from neuroactr.llm.windows import Encoder
from neuroactr.tasks.building_sticks.narration import SticksNarration
from neuroactr.tasks.building_sticks.problems import CLASSIC

pytest_plugins = ["tests.llm.fixtures"]
ROUNDING = {"rtol": 1e-4, "atol": 1e-4}  # float32 sums differ with the shape of a batch


def played(count, agent=0):
    choices = [("overshoot", "undershoot")[trial % 3 == 0] for trial in range(count)]
    problems = pd.DataFrame([CLASSIC[trial % 15] for trial in range(count)])
    return problems.assign(
        agent=agent, trial=range(count), choice=choices, resets=problems["a"] % 2, solved=True, clicks=3
    )


def load(name, layers=2, **settings):
    return Backbone(BackboneSpec(str(name), layers, **settings))


def states(backbone, trials):
    return backbone.states(backbone.encoder.windows(transcribe(trials, SticksNarration())), len(trials))


@pytest.mark.parametrize("real", [False, True], ids=["tiny", "SmolLM2"])
def test_one_pass_equals_the_whole_model_reading_each_prompt_alone(tiny_llama, real):
    name = DEFAULT_BACKBONE if real else tiny_llama
    first = "Sticks: B goes over, C under.\n C55"
    second = f"{first} under failed3 B25"
    third = f"{second} over worked3 C13"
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

    actual = states(load(name), played(3))

    torch.testing.assert_close(actual, torch.stack([hidden[0, -1] for hidden in expected]), **ROUNDING)


@pytest.mark.parametrize("context", [256, 40])
@pytest.mark.parametrize("trial", [0, 3, 6])
def test_no_later_token_reaches_a_decision(tiny_llama, trial, context):
    backbone, trials = load(tiny_llama, context=context), played(8)
    other = trials.copy()
    other.loc[trial:, "choice"] = other["choice"].map({"overshoot": "undershoot", "undershoot": "overshoot"})
    other.loc[trial:, "resets"] = 1 - other["resets"]
    other.loc[trial + 1 :, "b"] = 1000

    before, after = states(backbone, trials), states(backbone, other)

    torch.testing.assert_close(after[: trial + 1], before[: trial + 1], **ROUNDING)
    assert (after[trial + 1] - before[trial + 1]).abs().max() > 0.01


def test_batch_mates_and_row_order_change_nothing(tiny_llama):
    backbone, short = load(tiny_llama), played(3)
    together = states(backbone, pd.concat([played(12, agent=1), short[::-1]]))
    torch.testing.assert_close(together[12:].flip(0), states(backbone, short), **ROUNDING)


def test_the_tokenizers_padding_side_changes_nothing(tiny_llama, tmp_path):
    folder = shutil.copytree(tiny_llama, tmp_path / "left")
    AutoTokenizer.from_pretrained(folder, padding_side="left", pad_token="?").save_pretrained(folder)
    trials = pd.concat([played(12, agent=1), played(3)])
    torch.testing.assert_close(states(load(folder), trials), states(load(tiny_llama), trials), **ROUNDING)


@pytest.mark.parametrize("context", [256, 12])
def test_the_cache_with_padding_on_the_left_equals_one_pass(tiny_llama, context):
    backbone = load(tiny_llama, context=context)
    trials = [[("1:", " A"), ("2345:", " B 6"), ("7:", "")], [("890:", " B"), (":", " A"), ("12:", "")]]
    reader, cached = Reader(backbone, "C", 2), []
    for both in zip(*trials, strict=True):
        reader.begin([situation for situation, _ in both])
        cached.append(reader.states())
        reader.add([outcome for _, outcome in both])
    # The longer copy fills the small context at its last trial, and each starts again with what fits in 3.
    firsts = [2, 1] if context == 12 else [0, 0]
    for copy, (own, first) in enumerate(zip(trials, firsts, strict=True)):
        for trial, start in ((1, 0), (2, first)):
            text = "C " + " ".join(map("".join, own[start:trial])) + f" {own[trial][0]}"
            ids = AutoTokenizer.from_pretrained(tiny_llama)(text, return_tensors="pt").input_ids
            expected = backbone.read(ids).last_hidden_state[0, -1]
            torch.testing.assert_close(cached[trial][copy], expected, **ROUNDING)


def test_a_long_transcript_gets_overlapping_windows_that_read_each_choice_once(tiny_llama):
    encoder, trials = load(tiny_llama, context=64).encoder, played(60)
    windows = encoder.windows(transcribe(trials, SticksNarration()))
    (whole,) = Encoder(AutoTokenizer.from_pretrained(tiny_llama), 1000).windows(
        transcribe(trials, SticksNarration())
    )
    opening, line = whole.places[0] - 2, 6  # a trial is a letter, two digits, two words and a digit

    assert [row for window in windows for row in window.rows] == list(range(60))
    for window in windows[1:]:
        end, body = whole.places[window.rows[-1]] + 1, window.tokens[opening:]
        assert len(window.tokens) <= 64 and window.tokens[:opening] == whole.tokens[:opening]
        assert body == whole.tokens[end - len(body) : end]
        assert window.places[0] == opening + 2 * line + 2  # two whole trials fit in a quarter of the context


def test_a_window_keeps_the_lines_that_lead_up_to_its_choice(tiny_llama, tmp_path):
    """The cue's line is longer than the overlap, and it is the line with the choice that does not fit."""
    text = "A\n\n" + "".join(f"{cue} 1 2 3 4 5\nB : <<C>>\n" for cue in ("red", "blue"))
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    tokenizer = AutoTokenizer.from_pretrained(tiny_llama)
    windows = Encoder(tokenizer, 16).windows(read_transcripts(tmp_path / "a.jsonl")["a"].transcripts)
    assert [tokenizer.decode(each.tokens) for each in windows] == [
        "A red 1 2 3 4 5 B :",
        "A blue 1 2 3 4 5 B :",
    ]


def test_only_a_single_trial_beyond_the_context_is_refused(tiny_llama):
    assert states(load(tiny_llama, context=6), played(5)).isfinite().all()
    with pytest.raises(NeuroactrError, match="single trial has 6 tokens"):
        states(load(tiny_llama, context=5), played(5))


def test_accelerate_can_place_the_layers(tiny_llama):
    placed = Backbone(BackboneSpec(str(tiny_llama), 2), device_map="auto").to("meta")  # and they stay there
    assert placed.fingerprint == load(tiny_llama).fingerprint
    torch.testing.assert_close(states(placed, played(3)), states(load(tiny_llama), played(3)), **ROUNDING)


def test_a_shallow_backbone_gives_all_its_layers(tiny_llama):
    assert load(tiny_llama, 6).spec.layers == 3


def test_a_model_that_reads_ahead_is_refused(tiny_llama, tmp_path):
    folder = shutil.copytree(tiny_llama, tmp_path / "bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=20, **sizes)).save_pretrained(folder)
    with pytest.raises(NeuroactrError, match="not a causal"):
        load(folder)


def test_a_backbone_that_cannot_be_had_says_how_to_use_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("nobody/no-such-model", tmp_path, tmp_path / "missing"):
        with pytest.raises(NeuroactrError, match="--local-dir FOLDER"):
            load(name)
