import json

import pandas as pd
import pytest

import neuroactr
from neuroactr.cli.main import main

TASK = "probability-learning"


def test_each_point_of_a_sweep_is_the_simulation_that_its_values_give_alone():
    swept = neuroactr.simulate(TASK, agents=30, sweep={"egs": [0.25, 2], "won:reward": [1, 4, 8]}).trials

    alone = neuroactr.simulate(
        TASK, agents=30, first_agent=120, parameters={"egs": 2, "won:reward": 4}
    ).trials

    point = swept[(swept["egs"] == 2) & (swept["won:reward"] == 4)]
    assert len(swept) == 6 * len(alone)
    assert point["choice"].tolist() == alone["choice"].tolist()


def test_the_command_sweeps_and_reports_the_point_nearest_to_people(tmp_path):
    assert main(["simulate", TASK, "--agents", "300", "--set", "egs=0.1,0.8,5", "--out", str(tmp_path)]) == 0

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["agents"], summary["sweep"]) == (900, {"egs": [0.1, 0.8, 5]})
    assert pd.read_parquet(tmp_path / "trials.parquet")["egs"].unique().tolist() == [0.1, 0.8, 5]
    assert "egs = 0.8." in (tmp_path / "report.html").read_text()


def test_the_threshold_does_not_take_the_place_of_the_response_times():
    trials = neuroactr.simulate("lexical-decision", agents=1, sweep={"rt": [-1, -0.5]}).trials

    failures = trials[trials["trial"] == 2]
    assert failures["rt_parameter"].tolist() == [-1, -0.5]
    assert failures["rt"].diff().iloc[1] == pytest.approx(0.330 - 0.544)  # 0.2 exp(-rt), in milliseconds


def test_an_agent_of_a_sweep_is_replayed_with_its_own_values():
    options = {"agents": 5, "sweep": {"egs": [0.1, 5]}}
    trials = neuroactr.simulate(TASK, **options).trials

    again = neuroactr.trial_table(neuroactr.replay(TASK, agent=7, **options), TASK)

    assert again["choice"].tolist() == trials[trials["agent"] == 7]["choice"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": {"esc": ["t", "nil"]}}, "cannot run as one batch"),
        ({"sweep": {"ans": [0.2, None]}}, "cannot run as one batch"),
        ({"sweep": {"egs": [1, -1]}}, "non-negative"),
        ({"sweep": {"egs": [1, 2]}, "parameters": {":EGS": 1}}, "both set and swept"),
    ],
)
def test_a_sweep_that_cannot_run_is_refused(options, message):
    with pytest.raises(neuroactr.NeuroactrError, match=message):
        neuroactr.simulate(TASK, agents=2, **options)
