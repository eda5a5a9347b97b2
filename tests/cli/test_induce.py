"""`neuroactr induce`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from neuroactr.cli.main import main

TASKS = Path(__file__).parents[1] / "induction/tasks"
LAST = str(TASKS / "last/examples.eq")


def test_json_and_export_without_torch(tmp_path):
    files = [f"--{kind}={TASKS}/tower/{kind}.eq" for kind in ("background", "library", "test")]
    arguments = [
        "induce",
        f"{TASKS}/tower/examples.eq",
        *files,
        "--json",
        f"--export={tmp_path}/new/tower.lisp",
    ]
    code = "import sys; from neuroactr.cli.main import main; "
    code += f"sys.exit(main({arguments}) or 'torch' in sys.modules)"
    result = json.loads(subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout)
    assert (result["passed"], result["total"], len(result["rules"])) == (24, 24, 2)
    assert result["seconds"] > 0
    assert "(define-model" in (tmp_path / "new/tower.lisp").read_text()


def test_the_output_names_failed_tests_and_serves_as_a_library(tmp_path, capsys):
    (tmp_path / "test.eq").write_text("last([a,b]) = b\nlast([a,b]) = a\nlast([]) = a\n")
    assert main(["induce", LAST, "--test", f"{tmp_path}/test.eq", "--input", "last([x, y])"]) == 0
    output = capsys.readouterr().out
    assert "1 of 3 tests pass" in output and "# last([x, y]) = y" in output
    assert "test.eq:2:1: last([a,b]) gives b, not a." in output
    assert "test.eq:3:1: no rule applies to last([])." in output

    (tmp_path / "library.eq").write_text(output)
    lasts = [f"{TASKS}/lasts/examples.eq", "--test", f"{TASKS}/lasts/test.eq"]
    assert main(["induce", *lasts, "--background", LAST, "--library", f"{tmp_path}/library.eq"]) == 0
    output = capsys.readouterr().out
    assert "[last(A)|lasts(B)]" in output and "24 of 24" in output


def test_an_export_replaces_a_file_only_when_told_to_and_never_an_input(tmp_path, capsys):
    mine = tmp_path / "mine.eq"
    mine.write_text(Path(LAST).read_text())
    assert main(["induce", LAST, "--export", str(mine)]) == 2
    assert main(["induce", str(mine), "--export", str(mine), "--overwrite"]) == 2
    assert mine.read_text() == Path(LAST).read_text()
    assert main(["induce", LAST, "--export", str(mine), "--overwrite"]) == 0
    assert "(define-model" in mine.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.eq"], "cannot read the file"),
        ([LAST, "--input", "lsat([a])"], "Did you mean 'last'?"),
        ([LAST, "--input", "last([a],b)"], "takes 1 argument(s), not 2"),
        ([LAST, "--input", "last([])"], "no rule applies"),
        ([LAST, "--test", f"{TASKS}/init/test.eq"], "there is no function 'init'"),
        ([LAST, "--seconds", "0"], "above 0 seconds"),
        ([LAST, "--export", f"{LAST}/model.lisp"], "cannot write there"),
    ],
)
def test_mistakes_exit_with_one_message(arguments, message, capsys):
    assert main(["induce", *arguments, "--json"]) == 2
    output = capsys.readouterr()
    assert message in output.err and not output.out
