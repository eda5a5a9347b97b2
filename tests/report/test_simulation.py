import re
import statistics

import pandas as pd
import pytest

from neuroactr.report.simulation import write_simulation_report

pytestmark = pytest.mark.filterwarnings("error")


def report(tmp_path, choices, options, human=None, title="Task"):
    rows = [
        {"agent": agent, "trial": trial, "choice": choice, "rt": 1.0 if choice else None}
        for agent, own in enumerate(choices)
        for trial, choice in enumerate(own, start=1)
    ]
    path = tmp_path / "report.html"
    trials = pd.DataFrame(rows)
    write_simulation_report(
        path, title=title, trials=trials, summary={"seed": 0}, options=options, human=human
    )
    return path.read_text()


def test_the_fit_leaves_out_missing_choices(tmp_path):
    people, agents = [0.9, 0.2, 0.1], [1.0, 0.5, 0.0]
    human = pd.DataFrame({"trial": [1, 2, 3], "left": people, "rt": [1.5, 1.5, 1.5]})
    page = report(tmp_path, [["left", "left", "right"], [None, "right", "right"]], ["left", "right"], human)
    deviation = ((0.1**2 + 0.3**2 + 0.1**2) / 3) ** 0.5
    assert f"r = {statistics.correlation(people, agents):.3f}, mean deviation {deviation:.3f}" in page
    assert "people: mean deviation 0.500" in page  # flat curves have no r


def test_text_stays_text_and_nothing_is_fetched(tmp_path):
    page = report(tmp_path, [["<b>$x^$"]], ["<b>$x^$", "other"], title="<i>Task</i>")
    assert "<b>" not in page and "<i>" not in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}


@pytest.mark.parametrize("choices", [[None] * 3, [str(trial % 20) for trial in range(300)]])
def test_no_choices_and_many_options_both_work(tmp_path, choices):
    assert "By trial" in report(tmp_path, [choices], [str(option) for option in range(20)])
