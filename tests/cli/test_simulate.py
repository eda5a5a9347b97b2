import json
from pathlib import Path

import pandas as pd
import pytest

from neuroactr.cli.main import main

FILES = {
    "lab/next.lisp": """(define-model next (chunk-type sum n)
      (p add =goal> n =n ?manual> state free
       ==> !bind! =m (plus-one =n) -goal> +manual> cmd press-key key =m))""",
    "lab/sums.py": (
        "from neuroactr import TableTask\nfrom sum_rows import ROWS\n"
        "task = TableTask(ROWS)\nmodel = 'next.lisp'\ndef plus_one(n):\n    return n + 1\n"
    ),
    "lab/sum_rows.py": "ROWS = [{'goal_n': 1, 'answer': 2}, {'goal_n': 4, 'answer': 5}]\n",
    "functions.py": "def plus_one(n):\n    return n + 2\n",
    "sums.csv": "goal_n,answer\n1,2\n4,6\n",
    "cell.csv": "stimulus,duration\na,1\nb,long\n",
    "mute.lisp": "(define-model mute (chunk-type sum n))",
    "syntax.py": "task = (\n",
    "empty.py": "",
    "stageless.py": "from neuroactr import Task\nclass T(Task):\n    def stage(self, lab):\n        pass\n",
    "handler.py": (
        "from neuroactr import Experiment\nclass E(Experiment):\n"
        "    def declare(self, lab):\n        lab.record(1, rt=float)\n"
        "    def start(self, rows):\n        self.promt.show(rows)\n"
    ),
}


@pytest.fixture
def simulate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("lab").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda line: (main(["simulate", *line.split()]), *capsys.readouterr())


def test_results_are_written_and_replaced_only_when_asked(simulate):
    assert simulate("lexical_decision --agents 3 --set lf=0.1 --details --out out")[0] == 0
    trials, summary = pd.read_parquet("out/trials.parquet"), json.loads(Path("out/summary.json").read_text())
    assert list(trials.columns[:4]) == ["agent", "trial", "choice", "rt"]
    assert trials["trial"].tolist() == [1, 2, 3, 4] * 3
    assert (summary["agents"], summary["firings"], summary["parameters"]) == (3, 27, {"lf": 0.1})
    assert pd.read_parquet("out/details.parquet")["trial"].tolist() == [1, 3] * 3  # the words are retrieved

    assert "--overwrite" in simulate("lexical-decision --out out")[2]
    assert simulate("sums.csv --model mute.lisp --out out --overwrite")[0] == 2
    assert pd.read_parquet("out/trials.parquet").equals(trials)
    assert simulate("lexical-decision --agents 1 --out out --overwrite")[0] == 0
    assert {path.name for path in Path("out").iterdir()} == {"trials.parquet", "summary.json", "report.html"}


def test_a_python_task_brings_its_model_and_functions(simulate):
    assert simulate("lab/sums.py --agents 1")[0] == 0
    assert pd.read_parquet("results/sums-1/trials.parquet")["correct"].all()


def test_a_table_takes_a_model_and_functions(simulate):
    assert simulate("sums.csv --model lab/next.lisp --functions functions.py --agents 1 --out out")[0] == 0
    trials = pd.read_parquet("out/trials.parquet")
    assert (trials["choice"].tolist(), trials["correct"].tolist()) == (["3", "6"], [False, True])


def test_one_agent_is_traced_and_nothing_is_written(simulate):
    status, out, _ = simulate("lexical-decision --agent 7 --seconds 0.3 --why-not finished")
    assert status == 0
    assert "PRODUCTION-FIRED RETRIEVING" in out
    assert "At 0.300 s, the production finished fails" in out
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bulding-sticks", "Did you mean 'building-sticks'?"),
        ("mute.lisp", "is a model, not a task"),
        ("missing.csv", "cannot read"),
        ("sums.csv", "no model of its own"),
        ("cell.csv", "cell.csv:3: 'duration' is 'long'"),
        ("sums.csv --model mute.lisp", "never answered"),
        ("syntax.py", "syntax.py:1:"),
        ("empty.py", "must set `task`"),
        ("stageless.py --model mute.lisp", "must return an `Experiment`"),
        ("./handler.py --model mute.lisp", "handler.py:6: AttributeError"),
        ("fan --set lff=1", "Did you mean 'lf'?"),
        ("fan --agents 0", "at least 1 agent"),
        ("fan --agents 100000000000", "GB of disk"),
        ("fan --device cuda:99", "no CUDA device"),
        ("fan --why-not look", "Add --agent"),
        ("fan --agent 1", "writes nothing"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_no_output(simulate, line, message):
    status, out, err = simulate(f"{line} --out out")
    assert (status, out, err.count("neuroactr: ")) == (2, "", 1)
    assert message in err
    assert not Path("out").exists()
