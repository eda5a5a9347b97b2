"""A tiny random Llama, and heads trained on it. Test modules load these through `pytest_plugins`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from neuroactr.tasks import simulate
from neuroactr.training.agents import split_tasks
from neuroactr.training.commands import fit

_TEXT = "even over under worked failed heads tails long short red green blue left right"
WORDS = [*"?:ABC0123456789", *_TEXT.split()]


@pytest.fixture(scope="session")
def make_llama(tmp_path_factory):
    def make(seed):
        folder = tmp_path_factory.mktemp("llama")
        tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, unk_token="?"))
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Whitespace(), pre_tokenizers.Digits(individual_digits=True)]
        )
        PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
        torch.manual_seed(seed)
        config = LlamaConfig(
            vocab_size=len(WORDS),
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=3,
            num_attention_heads=4,
            max_position_embeddings=256,
            initializer_range=0.2,
        )
        LlamaForCausalLM(config).save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_llama(make_llama):
    return make_llama(seed=0)


@pytest.fixture(scope="session")
def remembered_agents():
    """Run each distinct simulation once: the same agents would otherwise take most of these tests' time."""
    results = {}

    def simulate_once(task, model, *, progress, **settings):
        design = [getattr(task, name, None) for name in ("name", "problems", "trials", "draws", "games")]
        key = (*design, repr((task.leads_to, model, settings)))
        if key not in results:
            results[key] = simulate(task, model, **settings)
        return results[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neuroactr.training.agents.simulate", simulate_once)
        patch.setattr("neuroactr.training.agents.split_tasks", cache(split_tasks))
        yield results


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("neuroactr.report.head.plot_curves", lambda *_, **__: "")


@pytest.fixture(scope="session")
def tiny_fit(tiny_llama):
    """Arguments of a `fit` of a small adapter, for any data."""
    return [
        *("--model.backbone", str(tiny_llama), "--model.layers", "2", "--model.method", "lora"),
        *("--model.rank", "4", "--model.units", "16", "--model.dtype", "float32", "--data.batch_size", "32"),
        *("--model.learning_rate", "0.01", "--trainer.max_epochs", "2", "--seed", "5", "--wandb", "disabled"),
        *("--trainer.enable_progress_bar", "false"),
    ]


@pytest.fixture(scope="session")
def small_fit(tiny_fit, remembered_agents):
    """Arguments of a `fit` on Building Sticks that takes a few seconds."""
    return [
        *("--config", "building_sticks", *tiny_fit, "--data.trials", "6", "--data.fresh", "false"),
        *("--data.train_agents", "200", "--data.validation_agents", "10", "--data.test_agents", "150"),
    ]


@pytest.fixture(scope="session")
def trained(small_fit, tmp_path_factory):
    """The folder of a finished run. Tests must not change it."""
    return fit([*small_fit, "--wandb", "offline", "--out", str(tmp_path_factory.mktemp("run"))])


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """Arguments for a table of 20 people, who mostly press 1 for red, 2 for green and 3 for blue."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("people") / "colours.csv"
    light = random.integers(3, size=600)
    key = 1 + np.where(random.random(600) < 0.9, light, random.integers(3, size=600))
    table = {"Person": np.arange(600) // 30, "Light": np.take(["red", "green", "blue"], light), "Key": key}
    pd.DataFrame(table).to_csv(path, index=False)
    columns = "{participant: Person, choice: Key}"
    return ["--data.file", str(path), "--data.columns", columns, "--data.situation", "[Light]"]
