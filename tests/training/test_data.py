from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from scipy.stats import ttest_rel

from neuroactr.tasks.building_sticks.problems import CLASSIC, random_problems
from neuroactr.training.batches import Targets
from neuroactr.training.data import Choices
from neuroactr.training.scores import Baselines, fit_logistic, lead_over_features

pytest_plugins = ["tests.llm.fixtures"]


def climb(problem, first):
    """Play one attempt click by click. Return whether it worked, and its clicks."""
    built, clicks = first, 1
    while fitting := [stick for stick in (problem.c, problem.a) if stick <= abs(problem.target - built)]:
        built += fitting[0] if built < problem.target else -fitting[0]
        clicks += 1
    return built == problem.target, clicks


def test_random_problems_are_new_distinct_solvable_and_balanced():
    problems = random_problems(2000, seed=1)
    assert problems == random_problems(2000, seed=1) != random_problems(2000, seed=2)
    assert len(set(problems) - set(CLASSIC)) == 2000
    overshoot_works = []
    for problem in problems:
        (over, over_clicks), (under, under_clicks) = climb(problem, problem.b), climb(problem, problem.c)
        assert problem.a < problem.c < problem.target < problem.b <= 250
        assert (over or under) and over_clicks + under_clicks <= 12
        overshoot_works.append(over)
    assert np.mean(overshoot_works) == pytest.approx(0.5, abs=0.045)  # four standard errors


def test_splits_share_no_agent_and_no_problem_even_across_seeds(remembered_agents):
    splits = ["train", "validation", "unseen_problems", "classic"]
    sizes = {"train_agents": 500, "validation_agents": 500, "test_agents": 500, "trials": 1}
    tables = [Choices(**sizes, seed=seed).recordings(split)[0].trials for seed, split in enumerate(splits)]
    for one, other in combinations(tables, 2):
        assert one.merge(other, on="agent").empty
        assert one.merge(other, on=["a", "b", "c", "target"]).empty


def test_each_epoch_has_agents_of_its_own():
    data = Choices("probability-learning", trials=2, train_agents=5, fresh=True)
    first, second = ({*data.recordings("train", epoch)[0].trials["agent"]} for epoch in (0, 1))
    assert len(first | second) == 10


def test_copies_of_an_agent_show_the_probabilities_that_its_productions_give():
    settings = {"task": "probability-learning", "trials": 4, "train_agents": 8}
    exact = Choices(**settings).recordings("train")[0].trials
    forked = Choices(**settings, leads_to={}, forks=1500).recordings("train")[0].trials
    assert forked["choice"].tolist() == exact["choice"].tolist()
    assert forked["p_heads"].tolist() == pytest.approx(exact["p_heads"].tolist(), abs=0.052)  # four SEs


def test_a_trial_with_no_answer_is_an_option_and_its_feedback_is_read():
    data = Choices("paired-associates", train_agents=1, forks=0)
    (material,), (recording,) = data.material, data.recordings("train")
    assert material.options == [*"0123456789", "none"]
    word, digit = recording.trials.loc[0, ["stimulus", "answer"]]
    assert recording.transcripts[0].text.startswith(f"Choices\nstimulus {word}: none, feedback {digit}\n")


def test_held_out_people_are_the_same_in_any_order_of_rows_and_under_any_seed(tmp_path):
    table = pd.DataFrame({"subject": np.arange(40) // 2, "trial": np.arange(40) % 2, "choice": [*"ab"] * 20})
    found = []
    for seed, rows in enumerate((table, table[::-1])):
        rows.to_csv(tmp_path / "a.csv", index=False)
        data = Choices(file=str(tmp_path / "a.csv"), situation=[], seed=seed)
        splits = (data.recordings(split)[0].trials for split in ("train", "validation", "unseen_people"))
        found.append([{*trials.loc[trials["scored"], "agent"]} for trials in splits])
    assert found[0] == found[1] and [*map(len, found[0])] == [14, 3, 3] and len(set.union(*found[0])) == 20


def test_the_features_baseline_agrees_with_scipy():
    generator = np.random.default_rng(0)
    x = np.column_stack([np.ones(400), generator.normal(size=(400, 2))])
    y = (x @ [0.3, 1.0, -0.5] + generator.logistic(size=400) > 0).astype(float)
    # The difference of two standard normal weights has variance 2.
    expected = minimize(lambda w: np.sum(np.logaddexp(0, x @ w) - y * (x @ w)) + w @ w / 4, np.zeros(3)).x

    weights = fit_logistic(torch.tensor(x).float(), torch.tensor(np.column_stack([y, 1 - y])).float())

    assert (weights[:, 0] - weights[:, 1]).tolist() == pytest.approx(
        expected, abs=1e-3
    )  # both stop near the optimum


def test_the_lead_over_the_features_agrees_with_a_paired_test_of_players_means():
    shares = np.random.default_rng(0).dirichlet([3, 3], size=(3, 60))
    predictions = dict(zip(("head", "features", "floor"), torch.tensor(shares), strict=True))
    known = Targets(None, torch.zeros(60, dtype=torch.long), None, None, None)
    lead = lead_over_features(predictions, known, pd.Series(np.arange(60) % 12))
    for name, weights in (("choices", [1, 0]), ("probabilities", shares[2])):
        head, features = (np.log(shares[:2]) * weights).sum(axis=2).reshape(2, 5, 12).mean(axis=1)
        assert lead[name] == pytest.approx((head - features).mean())
        assert lead[name] / lead[f"{name}_error"] == pytest.approx(ttest_rel(head, features).statistic)


def test_the_features_get_the_odds_of_the_agents_that_help_the_head(tmp_path):
    choices = np.random.default_rng(0).integers(2, size=400)
    pd.DataFrame({"agent": np.arange(400) // 20, "choice": choices}).to_csv(tmp_path / "a.csv", index=False)
    (material,) = Choices(file=str(tmp_path / "a.csv"), situation=[]).material
    knowing = (0.1 + 0.8 * torch.eye(2))[choices].log()
    trials = material.recording("unseen_people").trials
    found = Baselines(material, material.spec(with_utilities=False), soft=False, followed=knowing)(trials)
    assert found["features"].argmax(dim=1).tolist() == choices[trials["scored"]].tolist()
