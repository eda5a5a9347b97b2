import numpy as np
import pandas as pd
import pytest
import torch
from lightning import Trainer, seed_everything
from safetensors.torch import load_file

from neuroactr import Bandit, ProbabilityLearning, likelihood, load_head, simulate
from neuroactr.llm.followers import Followers
from neuroactr.llm.specs import Following
from neuroactr.tasks import load_task
from neuroactr.training.data import Choices
from neuroactr.training.module import HeadModule

pytest_plugins = ["tests.llm.fixtures"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def fitted(tiny_llama, data, epochs=1, **settings):
    seed_everything(0, verbose=False)
    module = HeadModule(str(tiny_llama), layers=2, units=8, rank=2, dtype="float32", **settings)
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = Trainer(accelerator="cpu", max_epochs=epochs, limit_val_batches=0, **quiet)
    trainer.fit(module, datamodule=data)
    return module, trainer


def table(path, choices, **columns):
    rows = np.arange(len(choices))
    pd.DataFrame({"agent": rows // 10, "light": rows % 3, "choice": choices, **columns}).to_parquet(path)
    return Choices(file=str(path), situation=["light"], batch_size=20)


def test_lora_weights_move_and_base_weights_do_not(tiny_llama, tmp_path):
    data = table(tmp_path / "a.parquet", [*"aab"] * 40)
    before, after = (fitted(tiny_llama, data, epochs, method="lora")[0].state_dict() for epochs in (0, 1))
    original = load_file(tiny_llama / "model.safetensors")
    adapter = [name for name in after if "lora_" in name]
    base = {
        name: value for name, value in after.items() if name.startswith("backbone.") and name not in adapter
    }

    assert len(adapter) == 16 and not any(torch.equal(before[name], after[name]) for name in adapter)
    for name, value in base.items():
        assert torch.equal(
            value, original[name.removeprefix("backbone.model.base_model.").replace(".base_layer", "")]
        )


def test_a_new_llama_trains_whole_and_its_checkpoint_holds_it(tiny_llama, tmp_path):
    data = table(tmp_path / "a.parquet", [*"aab"] * 40)
    module, trainer = fitted(
        tiny_llama, data, 8, method="scratch", sizes={"hidden_size": 16}, learning_rate=0.02
    )
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    shares = load_head(tmp_path).predict({"light": 2})
    assert (
        module.backbone.width == 16 and shares == module.trained().predict({"light": 2}) and shares["b"] > 0.8
    )
    assert trainer.test(module, datamodule=data, verbose=False)[0]["unseen_people/nll"] < 0.3


def test_a_held_out_choice_reaches_no_loss(tiny_llama, tmp_path):
    split = np.select([np.arange(60) % 10 == 9, np.arange(60) % 10 == 8], ["test", "validation"], "train")
    choices = np.array([*"aab"] * 20)
    one, other = (
        fitted(tiny_llama, table(tmp_path / "a.parquet", each, split=split), method="lora")[0].state_dict()
        for each in (choices, np.where(split == "train", choices, "b"))
    )
    torch.testing.assert_close(one, other, rtol=0, atol=0)


def test_training_can_start_from_an_earlier_head(tiny_llama, tmp_path):
    first, trainer = fitted(tiny_llama, table(tmp_path / "a.parquet", [*"aab"] * 40), method="lora")
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    data = table(tmp_path / "a.parquet", [*"abb"] * 20)
    second = fitted(tiny_llama, data, 0, method="lora", start_from=str(tmp_path))[0]
    torch.testing.assert_close(second.state_dict(), first.state_dict(), rtol=0, atol=0)


@pytest.fixture(scope="module")
def noisy_people(tmp_path_factory):
    """They choose with far more noise than the model's own :egs of 1.5."""
    path = tmp_path_factory.mktemp("people") / "trials.parquet"
    simulate(Bandit(2), agents=40, parameters={"egs": 12}).trials.to_parquet(path)
    return str(path)


def test_act_r_parameters_train_together_with_the_head(tiny_llama, noisy_people, tmp_path):
    data = Choices("bandit", noisy_people, free=["egs"], particles=2, batch_size=190)
    module, trainer = fitted(tiny_llama, data, method="lora", actr_learning_rate=0.3)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    head = load_head(tmp_path)
    assert head.actr_parameters()["egs"] > 2
    assert all(each.abs().max() > 0 for name, each in head.named_parameters() if "lora_B" in name)
    trials = pd.read_parquet(noisy_people)[:12]
    pd.testing.assert_frame_equal(head.predict(trials), module.trained().predict(trials))


def test_added_utilities_are_those_of_productions_and_act_as_the_models_own_would(tiny_llama, noisy_people):
    exact = {"parameters": {"ans": False}, "particles": 1}
    module = fitted(tiny_llama, Choices("bandit", noisy_people, follow=True, **exact), 0)[0]
    head, trials, (readout,) = module.trained(), pd.read_parquet(noisy_people)[:20], module.head.readouts
    assert readout.productions == ["guess-first", "guess-second", "stay", "try-new", "explore", "switch"]
    readout.weight.data.zero_()
    readout.bias.data = torch.tensor([1.0, 0, 2, 0, -1, 4])  # in units of the model's :egs, 1.5
    utilities = {"guess-first:u": 1.5, "stay:u": 3, "explore:u": -1.5, "switch:u": 6}
    expected = likelihood("bandit", trials, parameters={"ans": False, **utilities}, probabilities=True)
    explained = head.explain(trials)
    assert explained[["p_1", "p_2"]].to_numpy() == pytest.approx(expected.probabilities.numpy(), abs=1e-3)
    assert (explained["added_stay"] == 3).all()


def test_each_trial_gets_its_own_added_utilities_and_their_gradient():
    """Agents learn from each outcome as they would alone, so the odds move by a closed form."""
    task, spec = ProbabilityLearning(trials=3), Following(None, {"lapse": 0.0}, [], "softmax", 1)
    trials = simulate(task, agents=2).trials.iloc[[4, 0, 5, 2, 3, 1]]
    followers, added = Followers(task, spec, task.options), torch.linspace(-1, 2, 6, requires_grad=True)
    alone, helped = (followers(trials, torch.zeros(0), added=each) for each in ({}, {"call-heads": added}))
    moved = (helped - alone) @ torch.tensor([1.0, -1.0])  # the log-odds of heads
    moved.sum().backward()
    # The softmax has the temperature sqrt(2) * egs, and a probability is at least 1e-4.
    torch.testing.assert_close(moved, added / 2**0.5, atol=2e-3, rtol=0)
    torch.testing.assert_close(added.grad, torch.full((6,), 0.5**0.5), atol=2e-3, rtol=0)


@pytest.mark.parametrize("rule", ["actr", "softmax"])
def test_a_head_that_adds_nothing_gives_the_agents_probabilities_and_its_hints_know_no_choice(
    tiny_llama, noisy_people, rule
):
    module = fitted(
        tiny_llama, Choices("bandit", noisy_people, follow=True, wording="choices"), 0, rule=rule
    )[0]
    for weights in module.head.readouts.parameters():
        weights.data.zero_()
    head, trials = module.trained(), pd.read_parquet(noisy_people)[:7]
    expected = likelihood("bandit", trials, probabilities=True).probabilities
    assert head.predict(trials).to_numpy() == pytest.approx(expected.numpy(), abs=1e-3)

    other = trials.assign(choice=[*trials["choice"][:6], {"1": "2", "2": "1"}[trials["choice"][6]]])
    (one,), (two,) = head.transcripts(trials), head.transcripts(other)
    assert one[:-1] == two[:-1] and one[-3].isdigit() and one != two


def test_agents_forecast_a_choice_not_yet_made_as_they_would_a_made_one(tiny_llama, noisy_people):
    exact = {"parameters": {"ans": False}, "particles": 1}
    head = fitted(tiny_llama, Choices("bandit", noisy_people, follow=True, **exact), 0)[0].trained()
    played = pd.read_parquet(noisy_people)[:4].drop(columns="trial")
    asked = pd.concat([played.assign(choice=None, reward=np.nan), played]).sort_index(kind="stable")
    expected = head.predict(played).to_numpy()
    assert head.predict(asked).to_numpy() == pytest.approx(expected.repeat(2, axis=0), abs=1e-4)
    assert head.predict(asked[:1]).to_numpy() == pytest.approx(expected[:1], abs=1e-4)


def test_agents_follow_a_trial_with_no_answer():
    """Nobody knows a pair on first seeing it."""
    trials = pd.DataFrame({"stimulus": ["tray"] * 2, "choice": ["none", "7"], "agent": 1, "trial": [1, 2]})
    options, task = [*"0123456789", "none"], load_task("paired-associates")
    followers = Followers(task, Following(None, {"lapse": 0.0}, [], "logistic", 1), options)
    assert followers(trials, torch.zeros(0))[0, -1].exp() > 0.99
