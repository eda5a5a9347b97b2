import subprocess
import sys

import pytest

from neuroactr.cli.main import main


def test_help_and_version_import_no_torch():
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from neuroactr.cli.main import main\n"
        "sys.exit(main(['--help']) or main(['--version']))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "simulate" in output
    assert output.splitlines()[-1].startswith("neuroactr 0.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["simulat"], "Did you mean 'simulate'?"),
        (["--verison"], "Did you mean '--version'?"),
        (["predict", "last.ckpt", "--input", "trials.csv", "--jsno"], "Did you mean '--json'?"),
        (["predict", "last.ckpt"], "input"),
        (["run", "m.lisp", "--agents", "1,000"], "--agents needs a whole number, not '1,000'.\n"),
        (["simulate", "fan", "--seconds", "0,5"], "--seconds needs a number, such as 0.5, not '0,5'.\n"),
        (["run", "m.lisp", "--noise", "x"], "--noise needs 'logistic' or 'softmax', not 'x'.\n"),
        (["run", "m.lisp", "--functions", "x" * 300], "too long"),
        (["estimate", "fan", "--free", "lf", "--data", "#1.csv"], "#1.csv: cannot read"),  # no YAML comment
        (["simulate", "fan", "--out", ""], "--out needs the name of a folder"),
    ],
)
def test_a_usage_mistake_exits_2_with_one_message(capsys, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert message in output.err


def test_ctrl_c_is_quiet(monkeypatch, capsys):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("neuroactr.cli.predict.main", interrupted)
    assert main(["predict"]) == 130
    assert capsys.readouterr() == ("", "")
