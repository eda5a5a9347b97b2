"""A tiny random Llama, and a head trained on it. Test modules load these through `pytest_plugins`."""

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaModel, PreTrainedTokenizerFast

from neuroactr.tasks import simulate
from neuroactr.training.commands import fit

WORDS = ["?", "Sticks", ":", "go", "over", "or", "under", "worked", "then", "failed", *"0123456789"]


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
        LlamaModel(config).save_pretrained(folder)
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
        key = (task.problems, task.trials, repr((task.leads_to, model, settings)))
        if key not in results:
            results[key] = simulate(task, model, **settings)
        return results[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neuroactr.training.data.simulate", simulate_once)
        yield


@pytest.fixture(scope="session")
def small_fit(tiny_llama, remembered_agents):
    """Arguments of a `fit` that takes a few seconds."""
    return [
        *("--config", "building_sticks", "--model.backbone", str(tiny_llama), "--model.layers", "2"),
        *("--model.units", "16", "--model.learning_rate", "0.01", "--trainer.max_epochs", "4"),
        *("--data.train_agents", "60", "--data.validation_agents", "10", "--data.test_agents", "60"),
        *("--data.trials", "8", "--data.batch_size", "32", "--seed", "5", "--wandb", "disabled"),
    ]


@pytest.fixture(scope="session")
def trained(small_fit, tmp_path_factory):
    """The folder of a finished run. Tests must not change it."""
    return fit([*small_fit, "--wandb", "offline", "--out", str(tmp_path_factory.mktemp("run"))])
