import json
import re

import pandas as pd
import pytest
import torch

from neuroactr import LexicalDecision, TableTask, save_simulation, simulate

MARKUP = "<script>alert(1)</script> $\\oops$"


def report(task, folder, **options):
    save_simulation(simulate(task, agents=2, **options), folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def test_users_text_is_escaped_and_nothing_is_fetched(tmp_path):
    rows = [{"stimulus": "dog", "kind": MARKUP}, {"stimulus": "dag", "kind": 2}]
    task = TableTask(rows, model=LexicalDecision.model, labels={"j": MARKUP}, fixation=True, by="kind")
    task.name = MARKUP
    page = report(task, tmp_path)
    assert "<script" not in page
    assert "<h2>Choices of &lt;script&gt;" in page
    addresses = re.findall(r'(?:src|href)="([^"]*)', page)
    assert addresses
    assert all(address.startswith("data:image/svg+xml") for address in addresses)
    assert not re.search(r"https?://|url\(|@import", page)


def test_agents_are_compared_with_people(tmp_path):
    task = LexicalDecision()
    task.human = pd.DataFrame({"trial": [1, 2, 3, 4], "word": [0.9, 0.1, 0.9, 0.1]})
    assert "r = 1.000, mean deviation 0.100" in report(task, tmp_path)


def test_a_parameter_of_each_agent_is_saved_whole_and_shown_as_a_range(tmp_path):
    latency = torch.nn.Parameter(torch.tensor([0.25, 0.5]))
    assert "0.25 to 0.5" in report("lexical-decision", tmp_path, parameters={"lf": latency})
    assert json.loads((tmp_path / "summary.json").read_text())["parameters"] == {"lf": [0.25, 0.5]}


def test_saving_again_replaces_the_whole_result_or_none_of_it(tmp_path, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    report("lexical-decision", tmp_path, details=True)
    old, result = files(), simulate("lexical-decision", agents=3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("neuroactr.report.simulation.write_summary", interrupt)
        save_simulation(result, tmp_path)
    assert files() == old
    save_simulation(result, tmp_path)
    assert old.keys() - files().keys() == {"details.parquet"}
