import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from neuroactr.cli.main import main

pytest_plugins = ["tests.llm.fixtures"]
TYPED = "a,b,c,target,choice,resets\n15,250,55,125,undershoot,1\n15,250,55,125,,\n"


def predicted(trained, path, capsys):
    assert main(["predict", str(trained / "last.ckpt"), "--input", str(path), "--json"]) == 0
    output = capsys.readouterr()
    assert output.err == ""
    return json.loads(output.out)


def test_a_fresh_process_without_lightning_agrees_with_the_command(trained, tmp_path, capsys):
    (tmp_path / "typed.csv").write_text(TYPED)
    script = (
        "import json, sys; sys.modules['lightning'] = None\n"
        "from neuroactr import load_head\n"
        "print(json.dumps(load_head(sys.argv[1]).predict({'a': 15, 'b': 250, 'c': 55, 'target': 125})))"
    )
    command = [sys.executable, "-c", script, str(trained / "last.ckpt")]
    fresh = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)

    first, after_failing = predicted(trained, tmp_path / "typed.csv", capsys)

    assert fresh.stderr == ""
    assert json.loads(fresh.stdout) == pytest.approx(first, abs=1e-6)  # float32 rounding
    assert sum(first.values()) == pytest.approx(1)
    assert after_failing != pytest.approx(first, abs=1e-4)


def test_parquet_and_a_spreadsheet_export_equal_plain_csv(trained, tmp_path, capsys):
    (tmp_path / "typed.csv").write_text(TYPED)
    pd.read_csv(tmp_path / "typed.csv").to_parquet(tmp_path / "trials.parquet")
    export = (
        "My trials;;\r\n\r\nA; B ;C;Target;Choice;Resets\r\n15,0;250;55;125;Undershoot;1\r\n15;250;55;125\r\n"
    )
    (tmp_path / "export.csv").write_bytes(export.encode("utf-16"))
    expected = predicted(trained, tmp_path / "typed.csv", capsys)
    assert predicted(trained, tmp_path / "trials.parquet", capsys) == expected
    assert predicted(trained, tmp_path / "export.csv", capsys) == expected


def test_an_explanation_gives_act_rs_own_probabilities_for_its_utilities(tmp_path, capsys):
    (path := tmp_path / "typed.csv").write_text(TYPED.replace("target", "goal"))
    assert (
        main(
            [
                "predict",
                "building-sticks",
                "--input",
                str(path),
                "--column",
                "target=goal",
                "--json",
                "--explain",
            ]
        )
        == 0
    )
    played, next_one = json.loads(capsys.readouterr().out)
    names, utilities = zip(*next_one["utilities"].items(), strict=True)
    winners = np.take(
        names, np.random.default_rng(0).logistic(utilities, 3, size=(200_000, 3)).argmax(axis=1)
    )

    assert played["production"] == "decide-under" and "decide-over" not in names
    assert next_one["probabilities"]["overshoot"] == pytest.approx(
        (winners == "force-over").mean(), abs=0.005
    )


def test_the_plain_output_is_a_table_and_a_bad_cell_gets_its_line(trained, tmp_path, capsys):
    path = tmp_path / "typed.csv"
    path.write_text(TYPED)
    assert main(["predict", str(trained), "--input", str(path)]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    assert header.split()[3:6] == ["p_overshoot", "p_undershoot", "production"] and len(rows) == 2
    path.write_text(TYPED + "15,250,fifty,125\n")
    assert main(["predict", str(trained), "--input", str(path)]) == 2
    assert "typed.csv:4: 'c' is 'fifty'" in capsys.readouterr().err
