import json

import pytest

from neuroactr.cli.main import main

GOAL = "(chunk-type task n) (goal-focus (n 1))"
FILES = {
    "twice.lisp": f"""(define-model twice {GOAL}
      (p go =goal> n 1 ==> !bind! =m (twice 4) =goal> n =m !output! =m))""",
    "coin.lisp": f"""(define-model coin (sgp :esc t :egs 1) {GOAL}
      (p a =goal> ==> -goal>) (p b =goal> ==> -goal>))""",
    "loop.lisp": f"(define-model loop (sgp :dat 0) {GOAL} (p spin =goal> n 1 ==> =goal> n 1))",
    "faulty.lisp": "(define-model faulty\n  (sgp :eggs 1))",
    "good.py": "print('loading')\ndef twice(n):\n    print('called')\n    return 2 * n\n",
    "bad.py": "def twice(n):\n    return n / 0\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda line: (main(["run", *line.split()]), *capsys.readouterr())


def test_one_agent_gives_a_trace_and_reasons(run):
    status, out, _ = run("twice.lisp --functions good.py --set dat=0.2 --why-not go")
    assert status == 0
    assert "0.200   PROCEDURAL             PRODUCTION-FIRED GO\n8\n" in out
    assert out.endswith("fails the condition `=goal> n 1`. The buffer holds: n 8.\n")


def test_json_is_alone_on_standard_output(run):
    _, out, err = run("twice.lisp --functions good.py --json --set egs=1")
    assert json.loads(out)["end_time"] == 0.05
    assert all(text in err for text in ("loading", "called", "warning: :egs has no effect"))


def test_a_batch_is_the_sum_of_its_agents(run):
    batch = json.loads(run("coin.lisp --agents 8 --seed 5 --json")[1])
    alone = [run(f"coin.lisp --agent {agent} --seed 5")[1] for agent in range(8)]
    assert 0 < batch["firing_stats"]["a"]["mean"] == sum("FIRED A" in trace for trace in alone) / 8 < 1
    assert run("coin.lisp --agents 8")[1].startswith("8 agents ended at 0.050 s")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.lisp", "missing.lisp: cannot read"),
        ("faulty.lisp", "faulty.lisp:2:"),
        ("twice.lisp", "'twice'"),
        ("twice.lisp --functions bad.py", "bad.py:2: ZeroDivisionError"),
        ("coin.lisp --set eggs=1", "Did you mean 'egs'?"),
        ("coin.lisp --set egs", "NAME=VALUE"),
        ("coin.lisp --set egs=-1", "non-negative"),
        ("coin.lisp --seconds -1", "0 or more"),
        ("coin.lisp --agents 0", "at least 1 agent"),
        ("coin.lisp --agents 100000000000", "GB of memory"),
        ("coin.lisp --agents 5 --agent 5", "no agent 5"),
        ("coin.lisp --agents 5 --why-not a", "Add --agent"),
        ("coin.lisp --device cuda:99", "no CUDA device"),
        ("loop.lisp --agents 10000", "no time passing"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("neuroactr: ")) == (2, "", 1)
    assert message in err
