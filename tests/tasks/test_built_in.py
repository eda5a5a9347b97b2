"""People's means are those of units 4 to 6 of the ACT-R 7 tutorial.

The limits are 1.25 times the mean deviation of the tutorial's model: measured in Lisp ACT-R 7.27.7 or, for
probability learning, as published there.
"""

import numpy as np
import pandas as pd
import pytest
import torch

import neuroactr as na
from neuroactr.tasks.catalogue import TASKS

SHORT = [
    na.BuildingSticks([(10, 155, 22, 101), (15, 250, 55, 125)], trials=2),
    na.PairedAssociates(blocks=2),
    na.Fan(),
    na.ProbabilityLearning(trials=8),
    na.LexicalDecision(),
    na.Parsing(),
    na.Bandit(games=2),
    na.Horizon(games=2),
]


def deviation(means, people):
    return np.sqrt(np.mean((np.asarray(means) - people) ** 2))


def test_paired_associates_fits_people():
    task = na.load_task("paired_associates")
    trials = na.simulate(task, agents=1000).trials
    means = task.means(trials)
    assert deviation(means["correct"], [0, 0.526, 0.667, 0.798, 0.887, 0.924, 0.958, 0.954]) <= 1.25 * 0.0443
    assert deviation(means["rt"], [0, 2.158, 1.967, 1.762, 1.68, 1.552, 1.467, 1.402]) <= 1.25 * 0.0971
    assert (trials.groupby(["agent", "block"])["stimulus"].nunique() == 20).all()


def test_fan_fits_people():
    trials = na.simulate("fan", agents=1).trials
    targets = [1.11, 1.17, 1.22, 1.17, 1.2, 1.22, 1.15, 1.23, 1.36]
    foils = [1.2, 1.22, 1.26, 1.25, 1.36, 1.29, 1.26, 1.47, 1.47]
    assert trials["correct"].all()
    assert deviation(trials.groupby("probe")["rt"].mean(), targets + foils) <= 1.25 * 0.0528


def test_probability_learning_fits_people():
    trials = na.simulate("probability-learning", agents=4000).trials
    heads = (trials["choice"] == "heads").groupby(trials["block"]).mean()
    assert deviation(heads, [0.664, 0.778, 0.804, 0.818]) <= 1.25 * 0.01
    assert (trials["feedback"] == "heads").mean() == pytest.approx(0.9, abs=0.003)  # 4 standard errors


def test_lexical_decision_fires_two_rules_a_stimulus_and_one_to_finish():
    result = na.simulate(na.LexicalDecision(6), agents=1)
    assert result.trials["choice"].tolist() == ["word", "non-word"] * 3
    assert result.firings == 2 * 6 + 1


def test_bandit_has_the_published_design_and_agents_learn():
    trials = na.simulate(na.Bandit(games=5), agents=400).trials
    assert (trials.groupby(["agent", "game"]).size() == 10).all()
    noise = trials["reward"] - trials["mean_1"].where(trials["choice"] == "1", trials["mean_2"])
    # Both are rounded, which adds a variance of 1/12. The tolerances are 4 standard errors.
    assert trials["mean_1"].std() == pytest.approx(8, abs=0.5)
    assert noise.std() == pytest.approx(np.sqrt(1 + 1 / 12), abs=0.02)
    better = na.Bandit().means(trials)["correct"]
    assert better.iloc[0] < 0.55 < 0.9 < better.iloc[-1]


def test_horizon_has_the_published_design():
    trials = na.simulate(na.Horizon(games=5), agents=200).trials
    games = trials.groupby(["agent", "game"])
    assert (games.size() == games["horizon"].first()).all()
    assert set(trials["horizon"]) == {5, 10}
    assert (trials["forced"] == (trials["turn"] <= 4)).all()
    assert set((trials["mean_1"] - trials["mean_2"]).abs()) == {4, 8, 12, 20, 30}
    ones = (trials["forced"] & (trials["choice"] == "1")).groupby([trials["agent"], trials["game"]]).sum()
    assert ones.value_counts(normalize=True).to_dict() == pytest.approx({1: 0.25, 2: 0.5, 3: 0.25}, abs=0.065)


def test_every_built_in_task_has_a_short_form_here():
    assert {task.name for task in SHORT} == set(TASKS)


@pytest.mark.parametrize("task", SHORT, ids=lambda task: task.name)
def test_the_masked_driver_gives_the_same_trials(task):
    with torch.inference_mode():
        masked = na.Agents(task.model, 3).start(task, driver="masked").advance()
    pd.testing.assert_frame_equal(na.trial_table(masked, task), na.simulate(task, agents=3).trials)
