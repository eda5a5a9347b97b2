import json
import shlex
from pathlib import Path

import pytest

from neuroactr.cli.main import main

NETWORK = """
variable "<b>CO2</b>" { type discrete [ 2 ] { <7.5, >=7.5 }; }
variable $alarm$ { type discrete [ 2 ] { None, on }; }
probability ( "<b>CO2</b>" ) { table 0.75, 0.25; }
probability ( $alarm$ | "<b>CO2</b>" ) { (<7.5) 1, 0; (>=7.5) 0.25, 0.75; }
"""


@pytest.fixture
def infer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("n.bif").write_text(NETWORK)
    return lambda line: (main(["infer", *shlex.split(line)]), *capsys.readouterr())


def test_json_has_the_posteriors_and_nothing_is_written(infer):
    status, out, _ = infer("n.bif --evidence <b>CO2</b>=>=7.5 --worlds 2e4 --json")
    result = json.loads(out)

    assert (status, result["worlds"], result["seconds"] > 0) == (0, 20_000, True)
    assert result["posteriors"] == {"$alarm$": pytest.approx({"None": 0.25, "on": 0.75}, abs=0.013)}
    assert result["standard_errors"]["$alarm$"]["on"] == pytest.approx(
        (0.25 * 0.75 / 20_000) ** 0.5, rel=0.02
    )
    assert [path.name for path in Path().iterdir()] == ["n.bif"]


def test_the_export_runs_and_is_not_overwritten(infer, capsys):
    status, out, _ = infer("n.bif --worlds 1,000 --export m.lisp --copies 3")
    assert (status, "rounding error in a table is 0.0833" in out) == (0, True)
    assert "Add --out DIR for a report" in out
    assert main(["run", "m.lisp"]) == 0
    assert "\n<b>CO2</b> = " in capsys.readouterr().out
    assert infer("n.bif --export m.lisp")[0] == infer("n.bif --export n.bif --overwrite")[0] == 2


@pytest.mark.parametrize(
    ("options", "plots"),
    [("", 3), ("--recall $alarm$ --agents 50", 3), ("--evidence $alarm$=on --evidence <b>CO2</b>=>=7.5", 1)],
)
def test_the_report_has_its_plots_and_keeps_names_as_text(infer, options, plots):
    assert infer(f"n.bif --worlds 20 --out here {options}")[0] == 0
    page = Path("here/report.html").read_text()
    assert (page.count("<img"), "<b>" in page) == (plots, False)
    assert json.loads(Path("here/summary.json").read_text())["worlds"] == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--evidence $alarm$=on <b>CO2</b>=<7.5", "is impossible"),
        ("--evidence $alarm$=on $alarm$=None", "is impossible"),
        ("--evidence alarm=on", "unknown variable 'alarm'. Did you mean '$alarm$'?"),
        ("--evidence $alarm$=none", "has no state 'none'. Did you mean 'None'?"),
        ("--evidence $alarm$", "VAR=STATE"),
        ("--worlds 0", "at least 1"),
        ("--worlds 1,5", "a whole number"),
        ("--set rt=1", "only for --recall"),
        ("--copies 10", "--copies is for"),
        ("--recall $alarm$ --worlds 1e6", "from 1 to 1,000 worlds"),
    ],
)
def test_a_mistake_gets_one_message(infer, options, message):
    status, out, err = infer(f"n.bif --json {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
