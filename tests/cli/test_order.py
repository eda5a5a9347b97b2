import json
from pathlib import Path

import pandas as pd
import pytest

from neuroactr.cli.main import main

FILES = {
    "marks.lisp": """(define-model marks (chunk-type trial mark)
      (p left =goal> mark "<script>" ==> -goal> +manual> cmd press-key key "f")
      (p right =goal> mark 2 ==> -goal> +manual> cmd press-key key "j"))""",
    "marks.csv": 'goal_mark,answer\n"""<script>""",f\n2,j\n',
    "twice.lisp": """(define-model twice (chunk-type sum state n) (goal-focus (state up n 1))
      (p up =goal> state up n =n ==> !bind! =m (double =n) =goal> state check n =m)
      (p check =goal> state check n 2 ==> =goal> state done))""",
    "double.py": "def double(n):\n    return min(2 * n, 100)\n",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_a_table_task_is_learned_and_its_model_goes_back_to_simulate(command):
    status, out, _ = command(
        "order marks.csv --model marks.lisp --agents 3 --episodes 25 --set dat=0.1 --out o"
    )
    assert (status, out.split(" learners")[0]) == (0, "3 of 3")
    summary = json.loads(Path("o/summary.json").read_text())
    assert (summary["agents"], summary["solved"], summary["episodes"]) == (3, 1, 25)
    assert pd.read_parquet("o/curves.parquet")["episode"].tolist() == list(range(1, 26))
    assert ":dat 0.1" in Path("o/learned.lisp").read_text()
    page = Path("o/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page

    assert command("simulate marks.csv --model o/learned.lisp --agents 2 --out s")[0] == 0
    assert pd.read_parquet("s/trials.parquet")["correct"].all()
    assert "PRESS-KEY" in command("run o/learned.lisp")[1].upper()
    assert "--overwrite" in command("order marks.csv --model marks.lisp --out o")[2]


def test_a_test_that_the_written_model_fails_is_not_held_against_the_learners_in_silence(command):
    Path("other.csv").write_text("goal_mark,answer\n2,f\n")
    out = command(
        "order marks.csv --model marks.lisp --test-task other.csv --agents 3 --episodes 25 --out o"
    )[1]
    assert out.startswith("0 of 3 learners")
    assert "as written is not always right either, and 3 earn at least as much" in out


def test_a_model_alone_is_learned_and_run(command):
    assert (
        command("order twice.lisp --functions double.py --agents 2 --episodes 20 --limit 8 --out o")[0] == 0
    )
    status, trace, _ = command("run o/learned.lisp --functions double.py")
    assert status == 0
    assert [line.split()[-1] for line in trace.splitlines() if "FIRED" in line] == ["UP", "CHECK"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--strike visual.value", "needs its variable =string"),
        ("--strike goal.phase", "no slot 'phase'"),
        ("--learner expected-sarsaa", "Did you mean 'expected-sarsa'"),
        ("--learner utility --discount 0.5", "has no discount"),
        ("--rate 0", "rate must be from"),
        ("--stimuli 0", "not 0"),
        ("--agents 0", "agents must be a whole number"),
        ("--agents 100000 --actors 1000", "agents times actors must be"),
        ("--episodes -1", "episodes must be a whole number"),
    ],
)
def test_a_mistake_exits_with_one_message_and_writes_nothing(command, options, message):
    status, out, error = command(f"order lexical-decision {options} --out o")
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert not Path("o").exists()
