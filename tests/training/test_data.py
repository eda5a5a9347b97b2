from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from neuroactr.tasks.building_sticks.problems import CLASSIC, random_problems
from neuroactr.training.data import AgentChoices
from neuroactr.training.scores import fit_logistic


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


def test_splits_share_no_agent_and_no_problem_even_across_seeds():
    splits = ["train", "validation", "unseen_problems", "classic"]
    sizes = {"train_agents": 500, "validation_agents": 500, "test_agents": 500, "trials": 1}
    tables = [AgentChoices(**sizes, seed=seed).trials(split) for seed, split in enumerate(splits)]
    for one, other in combinations(tables, 2):
        assert one.merge(other, on="agent").empty
        assert one.merge(other, on=["a", "b", "c", "target"]).empty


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
