import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from neuroactr.cli.main import main
from neuroactr.llm.prediction import load_head
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.training.commands import LastCheckpoint
from neuroactr.training.data import AgentChoices

pytest_plugins = ["tests.llm.fixtures"]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def weights(folder):
    return torch.load(folder / "last.ckpt", weights_only=True)["state_dict"]


def test_fit_writes_its_results(trained):
    assert set(summary(trained)["nll"]) == {"unseen_problems", "classic"}
    assert summary(trained)["training_decisions"] == 60 * 8
    assert pd.read_csv(trained / "metrics.csv")["validation/nll"].count() == 4
    assert list(trained.glob("wandb/offline-run-*/*.wandb"))
    assert list(trained.glob("wandb/**/core-debug-*.log"))  # W&B would put it in the home folder
    assert "Head against people: r = " in (trained / "report.html").read_text()


def test_the_scores_are_those_of_the_saved_head_and_it_has_learned(trained):
    data = AgentChoices(train_agents=60, test_agents=60, trials=8, seed=5)
    trials = data.trials("unseen_problems")

    def nll(p_overshoot):
        return -np.log(np.where(trials["choice"] == "overshoot", p_overshoot, 1 - p_overshoot)).mean()

    head = nll(load_head(trained).predict(trials)["overshoot"])
    base_rate, floor = nll(data.trials("train")["p_overshoot"].mean()), nll(trials["p_overshoot"])
    scores = summary(trained)["nll"]["unseen_problems"]
    reported = [scores["head"], scores["base_rate"], scores["floor"]]
    assert reported == pytest.approx([head, base_rate, floor], abs=1e-5)  # float32 rounding
    gap_closed = (base_rate - head) / (base_rate - floor)
    assert summary(trained)["gap_closed"]["unseen_problems"] == pytest.approx(gap_closed, abs=1e-3)
    assert max(head, scores["features"]) < base_rate


def test_test_and_validate_take_their_settings_from_the_checkpoint(trained, capsys):
    assert (
        main(["test", "--config", "building-sticks", "--ckpt_path", str(trained / "last.ckpt"), "--json"])
        == 0
    )
    scores = json.loads(capsys.readouterr().out)["nll"]
    assert scores["classic"] == pytest.approx(summary(trained)["nll"]["classic"], abs=1e-5)
    assert main(["validate", "--ckpt_path", str(trained), "--json"]) == 0
    last_epoch = pd.read_csv(trained / "metrics.csv")["validation/nll"].dropna().iloc[-1]
    assert json.loads(capsys.readouterr().out)["nll"]["validation"]["head"] == pytest.approx(
        last_epoch, abs=1e-5
    )


def test_an_interrupted_overwrite_destroys_nothing_and_resumes_to_the_same_head(
    trained, small_fit, tmp_path, monkeypatch, recwarn
):
    out = shutil.copytree(trained, tmp_path / "run", symlinks=True)
    (out / "last.ckpt").write_text("earlier")
    save = LastCheckpoint.save

    def save_then_interrupt(self, trainer):
        save(self, trainer)
        if trainer.current_epoch == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(LastCheckpoint, "save", save_then_interrupt)
        assert main(["fit", *small_fit, "--out", str(out), "--overwrite"]) == 130
    assert (out / "last.ckpt").read_text() == "earlier"

    assert main(["fit", "--out", str(out), "--resume", "--wandb", "disabled"]) == 0

    torch.testing.assert_close(weights(out), weights(trained))
    assert pd.read_csv(out / "metrics.csv")["validation/nll"].count() == 4
    assert [str(warning.message) for warning in recwarn] == []


def test_the_agents_can_run_a_model_of_the_user(small_fit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = BuildingSticks.model.read_text().replace("force-over", "go-long")
    (tmp_path / "mine.lisp").write_text(text.replace("(spp celebrate", "(spp go-long :u 90) (spp celebrate"))
    sizes = ["--data.trials", "1", "--data.test_agents", "2"]
    arguments = ["fit", *small_fit, *sizes, "--data.model", "mine.lisp", "--out", "run"]

    assert main(arguments) == 2
    assert "--data.leads_to" in capsys.readouterr().err
    assert main([*arguments, "--data.leads_to", "{overshoot: [decide-over, go-long]}"]) == 0

    assert summary(tmp_path / "run")["nll"]["unseen_problems"]["floor"] < 0.01  # they always overshoot
    monkeypatch.chdir(tmp_path / "run")
    assert main(["validate", "--ckpt_path", "."]) == 0


@pytest.mark.parametrize("change", [{"state_dict": {}}, {"hyper_parameters": 3}])
def test_validate_refuses_an_altered_checkpoint(trained, tmp_path, change):
    torch.save(torch.load(trained / "last.ckpt", weights_only=True) | change, tmp_path / "last.ckpt")
    assert main(["validate", "--ckpt_path", str(tmp_path)]) == 2


def test_an_earlier_run_is_kept(trained, small_fit, capsys):
    assert main(["fit", *small_fit, "--out", str(trained)]) == 2
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "building_stick"], "Did you mean 'building_sticks'?"),
        (["--model.layer", "2"], "Did you mean '--model.layers'?"),
        (["--data.task", "sticks"], "building-sticks"),
        (["--data.train_agents", "0"], "data.train_agents must be at least 1"),
        (["--data.parameters", "{eggs: 1}"], "egs"),
        (["--model", "mine.lisp"], "--data.model"),
        (["--data.model", "absent.lisp"], "absent.lisp"),
        (["--data.leads_to", "{overshot: [force-over]}"], "Did you mean 'overshoot'?"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--seed", "-1"], "seed"),
        (["--resume"], "--resume needs --out"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_folder(
    small_fit, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    assert main(["fit", *small_fit, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("results/*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\r\n  learning_rat: 0.1\r\n", "Did you mean 'model.learning_rate'?"),
        ("trainer:\n  max_epoch: 3\n", "Did you mean 'trainer.max_epochs'?"),
        ("modle:\n  layers: 3\n", "Did you mean 'model"),
        ("model: [", "recipe.yaml"),
    ],
)
def test_a_faulty_recipe_gets_its_cause(tmp_path, capsys, text, message):
    (tmp_path / "recipe.yaml").write_text(text, encoding="utf-16")
    assert main(["fit", "--config", str(tmp_path / "recipe.yaml")]) == 2
    assert message in capsys.readouterr().err
