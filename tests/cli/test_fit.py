import json
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from neuroactr.cli.main import main
from neuroactr.llm.prediction import load_head
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.training.cli import HeadCLI
from neuroactr.training.data import Choices
from neuroactr.training.saving import LastCheckpoint

pytest_plugins = ["tests.llm.fixtures"]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def weights(folder):
    return torch.load(folder / "last.ckpt", weights_only=True)["state_dict"]


def test_fit_writes_its_results(trained):
    assert set(summary(trained)["nll"]) == {"unseen_problems", "classic"}
    assert summary(trained)["training_decisions"] == 200 * 6
    assert pd.read_csv(trained / "metrics.csv")["validation/nll"].count() == 2
    (log,) = trained.glob("wandb/offline-run-*/*.wandb")
    assert all(key in log.read_bytes() for key in (b"learning_rate", b"train_agents", b"max_epochs"))
    assert list(trained.glob("wandb/**/core-debug-*.log"))  # W&B would put it in the home folder
    logged = " ".join(path.name for path in trained.glob("wandb/offline-run-*/files/media/table/*/*"))
    assert "Scores" in logged and "Playing" in logged
    report = (trained / "report.html").read_text()
    assert ">15</td>" in report and ">15.000</td>" not in report
    assert all(
        text in report for text in ("Head against people: r = ", "Predicting", "Playing", "Explanations")
    )


def test_the_scores_are_those_of_the_saved_head_and_it_has_learned(trained):
    data = Choices(train_agents=200, test_agents=150, trials=6, seed=5)
    trials, train = (data.recordings(split)[0].trials for split in ("unseen_problems", "train"))

    def nll(p_overshoot):
        return -np.log(np.where(trials["choice"] == "overshoot", p_overshoot, 1 - p_overshoot)).mean()

    head = nll(load_head(trained).predict(trials)["overshoot"])
    base_rate, floor = nll(train["p_overshoot"].mean()), nll(trials["p_overshoot"])
    scores = summary(trained)["nll"]["unseen_problems"]
    reported = [scores["head"], scores["base_rate"], scores["floor"]]
    assert reported == pytest.approx([head, base_rate, floor], abs=1e-4)  # float32, and a base rate's prior
    gap_closed = (base_rate - head) / (base_rate - floor)
    assert summary(trained)["gap_closed"]["unseen_problems"] == pytest.approx(gap_closed, abs=1e-3)
    assert max(head, scores["features"]) < base_rate


def test_explanations_are_scored_against_what_fired_in_the_agents(trained, remembered_agents):
    (result,) = (
        each for each in remembered_agents.values() if len(each.trials) == 150 * 15
    )  # the classic split
    entries = result.details[
        result.details["time"] == result.details.groupby(["agent", "trial"])["time"].transform("min")
    ]
    explained = load_head(trained).explain(result.trials)
    right = explained["production"].to_numpy() == entries.loc[entries["chosen"], "item"].to_numpy()
    reported = summary(trained)["explanations"]["classic"]
    assert reported["production"] == pytest.approx(right.mean(), abs=1e-3)
    true = entries.pivot(index=["agent", "trial"], columns="item", values="value")
    head = load_head(trained)
    decoded = head.read(0, head.recordings(result.trials)[0]).utilities.numpy()
    errors = decoded - true[["decide-over", "force-over", "decide-under", "force-under"]].to_numpy()
    assert reported["utility_error"] == pytest.approx(np.sqrt(np.nanmean(errors**2)), abs=1e-3)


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


def test_a_head_keeps_its_own_noise_when_it_is_scored_on_other_agents(trained, capsys):
    sizes = {"train_agents": 2, "validation_agents": 4, "trials": 1}
    flags = [*(f"--data.{key}={size}" for key, size in sizes.items()), "--data.parameters={egs: 9}"]
    assert main(["validate", "--ckpt_path", str(trained), *flags, "--json"]) == 0
    trials = Choices(**sizes, parameters={"egs": 9}, seed=5).recordings("validation")[0].trials
    shares = load_head(trained).predict(trials)
    expected = -np.log([shares.at[row, choice] for row, choice in trials["choice"].items()]).mean()
    assert json.loads(capsys.readouterr().out)["nll"]["validation"]["head"] == pytest.approx(
        expected, abs=1e-5
    )


def test_a_head_is_scored_on_other_data_and_says_when_it_is_not_or_has_trained_on_them(
    tiny_fit, colours, no_plots, tmp_path, capsys
):
    def scored(*flags):
        assert main(["test", "--ckpt_path", str(tmp_path / "run" / "head.ckpt"), "--json", *flags]) == 0
        output = capsys.readouterr()
        return json.loads(output.out)["decisions"]["unseen_people"], output.err

    assert main(["fit", *tiny_fit, *colours, "--trainer.max_epochs=1", "--out", str(tmp_path / "run")]) == 0
    capsys.readouterr()
    others = pd.read_csv(colours[1]).query("Person < 7").eval("Person = Person + 100")
    others.to_csv(path := tmp_path / "others.csv", index=False)
    (tmp_path / "others.yaml").write_text(f"data: {{file: {path}, batch_size: 32}}")

    assert scored() == (3 * 30, "") and scored("--data.file", str(path)) == (30, "")
    count, warning = scored("--config", str(tmp_path / "others.yaml"))
    assert count == 3 * 30 and "checkpoint's data.file overrule" in warning
    # Of 20 people, 16 are now held out, and at first only 6 were.
    assert "trained on 10 of the people" in scored("--data.held_out", "0.4")[1]


@pytest.mark.parametrize(("method", "step"), [("lora", 3), ("lora", 4), ("frozen", 5), ("scratch", 5)])
def test_an_interrupted_overwrite_destroys_nothing_and_resumes_to_the_same_head(
    tiny_fit, remembered_agents, no_plots, tmp_path, monkeypatch, recwarn, method, step
):
    """An epoch has four steps, and new agents."""
    arguments = ["fit", *tiny_fit, "--model.method", method, "--save_every", "1", "--data.fresh", "true"]
    arguments += ["--data.task", "probability-learning", "--data.trials", "4", "--data.train_agents", "32"]
    arguments += [
        "--data.test_agents",
        "2",
        "--data.validation_agents",
        "2",
        "--out",
        str(out := tmp_path / "run"),
    ]
    assert main(arguments) == 0
    unbroken, save = weights(out), LastCheckpoint.save
    (out / "last.ckpt").write_text("earlier")

    def save_then_interrupt(self, trainer):
        save(self, trainer)
        if trainer.global_step == step:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(LastCheckpoint, "save", save_then_interrupt)
        assert main([*arguments, "--overwrite"]) == 130
    assert (out / "last.ckpt").read_text() == "earlier"

    assert main(["fit", "--out", str(out), "--resume", "--wandb", "disabled"]) == 0

    torch.testing.assert_close(weights(out), unbroken, rtol=0, atol=0)
    assert pd.read_csv(out / "metrics.csv")["validation/nll"].count() == 2
    assert [str(warning.message) for warning in recwarn] == []


def test_a_full_disk_leaves_a_finished_run_as_it_was(tiny_fit, colours, no_plots, tmp_path, capsys):
    def contents():
        return {
            path: path.read_bytes()
            for path in tmp_path.rglob("*.*")
            if path.is_file() and ".unfinished" not in path.parts
        }

    assert main(["fit", *tiny_fit, *colours, "--out", str(tmp_path), "--trainer.max_epochs", "1"]) == 0
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    longer = ["fit", "--out", str(tmp_path), "--resume", "--wandb", "disabled"]

    def fill_disk(*_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LastCheckpoint, "on_train_end", fill_disk)
        status = main([*longer, "--trainer.max_epochs", "2"])
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status != 0 and "cannot write there" in capsys.readouterr().err and contents() == before

    assert main(longer) == 0
    assert pd.read_csv(tmp_path / "metrics.csv")["validation/nll"].count() == 2


def test_a_run_stopped_before_its_first_checkpoint_resumes_and_no_older_adapter_stays(
    tiny_fit, colours, no_plots, trained, tmp_path
):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copytree(trained / "adapter", tmp_path / "adapter")
    frozen = ["fit", *tiny_fit, *colours, "--model.method", "frozen", "--out", str(tmp_path), "--overwrite"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LastCheckpoint, "save", interrupt)
        assert main(frozen) == 130
    assert signal.getsignal(signal.SIGINT) is not signal.SIG_IGN and (tmp_path / "adapter").exists()
    assert main(["fit", "--out", str(tmp_path), "--resume", "--wandb", "disabled"]) == 0
    assert summary(tmp_path)["method"] == "frozen" and not (tmp_path / "adapter").exists()


def test_lightnings_own_optimizer_and_checkpoint_callback_can_be_given(
    tiny_fit, colours, no_plots, tmp_path, recwarn
):
    callback = f"{{class_path: ModelCheckpoint, init_args: {{dirpath: {tmp_path / 'own'}}}}}"
    flags = ["--optimizer", "SGD", "--optimizer.lr", "0.25", "--trainer.callbacks", callback]
    assert main(["fit", *tiny_fit, *colours, *flags, "--out", str(tmp_path / "run")]) == 0
    (own,) = tmp_path.glob("own/*.ckpt")
    (group,) = torch.load(own, weights_only=True)["optimizer_states"][0]["param_groups"]
    assert group["lr"] == 0.25 and "nesterov" in group and not recwarn
    assert load_head(own).predict({"light": "red"}) == load_head(tmp_path / "run").predict({"light": "red"})


def test_early_stopping_on_an_unknown_metric_gets_the_known_ones(tiny_fit, colours, tmp_path, capsys):
    callback = ["--trainer.callbacks", "EarlyStopping", "--trainer.callbacks.monitor", "val_loss"]
    assert main(["fit", *tiny_fit, *colours, *callback, "--out", str(tmp_path)]) == 2
    assert "validation/nll" in capsys.readouterr().err


def test_resuming_carries_on_the_wandb_run(tiny_fit, colours, no_plots, tmp_path):
    out = ["--out", str(tmp_path), "--wandb", "offline"]
    assert main(["fit", *tiny_fit, *colours, *out, "--trainer.max_epochs", "1"]) == 0
    assert main(["fit", *out, "--resume", "--trainer.max_epochs", "2"]) == 0
    assert len({path.name for path in tmp_path.glob("wandb/offline-run-*/*.wandb")}) == 1
    assert pd.read_csv(tmp_path / "metrics.csv")["validation/nll"].count() == 2


def test_ddp_on_two_cpu_processes_learns_a_users_table(tiny_fit, colours, tmp_path):
    devices = [
        "--trainer.devices",
        "2",
        "--trainer.strategy",
        "ddp",
        "--device",
        "cpu",
        "--model.context",
        "6",
    ]
    command = [sys.executable, "-m", "neuroactr.cli.main", "fit", *tiny_fit, *colours, *devices]
    run = subprocess.run(
        [*command, "--trainer.max_epochs", "10"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr

    (out,) = tmp_path.glob("results/*")
    assert (
        torch.load(out / "last.ckpt", weights_only=True)["global_step"] == 10 * 7
    )  # 7 people on each device
    assert summary(out)["nll"]["unseen_people"]["head"] < 0.6  # guessing scores 1.10, and the rule 0.29
    shares = load_head(out).predict({"light": "green"})
    assert max(shares, key=shares.get) == "2"


def test_several_tasks_and_transcripts_train_together(
    tiny_fit, remembered_agents, no_plots, tmp_path, capsys
):
    people = [
        {"text": "Say it.\n\n" + f"{cue} <<{cue}>>\n" * 40, "experiment": name, "participant": number}
        for name, cues in (("sides", ["left", "right"]), ("lights", ["red", "green", "blue"]))
        for number, cue in enumerate(cues * 3)
    ]
    (path := tmp_path / "people.jsonl").write_text("\n".join(map(json.dumps, people[::2] + people[1::2])))
    data = [
        "--data.file",
        str(path),
        "--data.more",
        "[{task: horizon, trials: 1, forks: 4}]",
        "--model.context",
        "48",
    ]
    data += [f"--data.{split}_agents=9" for split in ("train", "validation", "test")]
    assert main(["fit", *tiny_fit, *data, "--trainer.max_epochs", "5", "--out", str(tmp_path / "run")]) == 0
    scores = summary(tmp_path / "run")["nll"]
    assert set(scores) == {"sides/unseen_people", "lights/unseen_people", "horizon/unseen_agents"}
    assert scores["lights/unseen_people"]["head"] < 0.3 and scores["lights/unseen_people"]["floor"] is None
    capsys.readouterr()

    assert main(["predict", str(tmp_path / "run"), "--input", str(path), "--json"]) == 0
    best = [max(shares, key=shares.get) for shares in json.loads(capsys.readouterr().out)]
    assert best == [each["text"].split()[2] for each in people[::2] + people[1::2] for _ in range(40)]
    path.write_text(json.dumps({"text": "<<rigth>>", "experiment": "sides"}))
    assert main(["predict", str(tmp_path / "run"), "--input", str(path)]) == 2
    assert "people.jsonl:1: 'choice' is 'rigth': Did you mean 'right'?" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["validate", "fit"])
def test_a_checkpoint_never_has_the_code_that_it_names_run(trained, tmp_path, monkeypatch, capsys, command):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    named = {"class_path": "planted.Thing"}
    for settings in ({"task": "planted.py"}, {"more": [{"task": "planted.py"}]}, {"more": [{"task": named}]}):
        checkpoint = torch.load(trained / "last.ckpt", weights_only=True)
        checkpoint["datamodule_hyper_parameters"] |= settings
        checkpoint["hyper_parameters"] |= {"_instantiator": "planted.Thing", "_class_path": "planted.Thing"}
        torch.save(checkpoint, tmp_path / "last.ckpt")
        assert main([command, "--ckpt_path", str(tmp_path)]) == 2
        assert not (tmp_path / "ran").exists()
    assert "never has code run" in capsys.readouterr().err


def test_the_agents_can_run_a_model_of_the_user(small_fit, no_plots, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = BuildingSticks.model.read_text().replace("force-over", "go-long")
    (tmp_path / "mine.lisp").write_text(text.replace("(spp celebrate", "(spp go-long :u 90) (spp celebrate"))
    sizes = ["--data.trials", "1", "--data.test_agents", "2", "--data.train_agents", "9"]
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
        (["--data.wording", "length"], "Did you mean 'lengths'?"),
        (["--data.more", "[{tusk: bandit}]"], "Did you mean 'task'?"),
        (["--data.task", "[bandit, bandit]"], "twice"),
        (["--data.free", "[egs]"], "data.file"),
        (["--model.sizes", "{hidden_size: 8}"], "scratch"),
        (["--model.start_from", "nowhere"], "no such checkpoint"),
        (["--trainer.precision", "bf16-true"], "--model.dtype"),
        (["--lr_scheduler", "ConstantLR"], "needs an --optimizer"),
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
        ("model: {layers: 2}\ndata:\nmodel: {rank: 2}", "recipe.yaml:3: 'model' is given twice"),
    ],
)
def test_a_faulty_recipe_gets_its_cause(tmp_path, capsys, text, message):
    (tmp_path / "recipe.yaml").write_text(text, encoding="utf-16")
    assert main(["fit", "--config", str(tmp_path / "recipe.yaml")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:(?s).*(instantiate_classes|Jsonargparse)")
def test_labels_in_a_recipe_or_a_flag_stay_text_and_an_empty_section_sets_nothing(tmp_path):
    (tmp_path / "recipe.yaml").write_text("model:\ndata:\n  options: [yes, no, 010]\n")
    arguments = ["--config", str(tmp_path / "recipe.yaml"), "--data.columns", "{participant: No}"]
    (source,) = HeadCLI("fit", arguments).datamodule.sources
    assert (source.options, source.columns) == (["yes", "no", "010"], {"participant": "No"})
