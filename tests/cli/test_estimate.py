import json

import pandas as pd
import pytest

import neuroactr as na
from neuroactr.cli.main import main


def test_simulated_trials_are_valid_data(tmp_path, capsys):
    na.save_simulation(na.simulate(na.Bandit(4), agents=40, parameters={"egs": 3}), tmp_path / "made")
    data, out = str(tmp_path / "made" / "trials.parquet"), tmp_path / "fit"
    assert main(["estimate", "bandit", "--data", data, "--free", "egs", "--out", str(out)]) == 0
    found = json.loads((out / "summary.json").read_text())["parameters"]["egs"]
    assert 2.4 < found["low"] < 3 < found["high"] < 3.8
    each = pd.read_csv(out / "participants.csv")
    assert each["egs_low"].tolist() == pytest.approx([found["low"]] * 40)
    assert "Model against people" in (out / "report.html").read_text()
    assert "held out" in capsys.readouterr().out


def test_a_participants_name_stays_text(tmp_path, capsys):
    names = ["007", "=1+1", "<b>x</b>"]
    rows = [
        f"{name},{game},{key},{key * game}" for name in names for game in (1, 2, 3) for key in (1, 2, 2, 1)
    ]
    (tmp_path / "data.csv").write_text("\n".join(["id,block,arm,reward", *rows]))
    mapping = ["--column", "participant=id", "--column", "choice=arm"]
    fit = ["--free", "egs", "--per-participant", "egs", "--bounds", "egs=0.1,0.2", "--set", "ans=nil"]
    out = tmp_path / "fit"
    assert (
        main(["estimate", "bandit", "--data", str(tmp_path / "data.csv"), *mapping, *fit, "--out", str(out)])
        == 0
    )
    assert pd.read_csv(out / "participants.csv", dtype=str)["participant"].tolist() == [
        "007",
        "'=1+1",
        names[2],
    ]
    assert "&lt;b&gt;x" in (out / "report.html").read_text()
    assert "warning: egs is at a bound" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bandit", "--free", "egs"], "comes with no human means"),
        (["fan"], "at least one parameter"),
        (["fan", "--per-participant", "lf"], "can only be shared"),
        (["fan", "--free", "lf", "--column", "rt"], "--column needs OURS=THEIRS"),
        (["fan", "--free", "lf", "--bounds", "lf=1"], "--bounds needs two numbers"),
        (["fan", "--free", "lf", "--data", "absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main(["estimate", *arguments, "--out", str(tmp_path / "fit")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "fit").exists()
