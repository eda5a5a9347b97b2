import math

import pytest
import torch

import neuroactr


def overshoot_and_time(run):
    return run.chose("overshoot").double(), run.trials["rt"]


def test_building_sticks_gradients_agree_with_finite_differences():
    task, count = neuroactr.BuildingSticks(neuroactr.tasks.building_sticks.CLASSIC[:4]), 6000
    settings = {"egs": 3.0, "alpha": 0.2, "force-over:u": 10.0, "dat": 0.05}
    steps = {"egs": 0.4, "alpha": 0.05, "force-over:u": 0.6, "dat": 0.005}
    leaves = {name: torch.full((count,), value, requires_grad=True) for name, value in settings.items()}
    run = neuroactr.Agents(task.model, count, parameters=leaves)(task)
    totals = [run.mean_by_trial(values).sum() for values in overshoot_and_time(run)]
    gradients = [torch.autograd.grad(total, list(leaves.values()), retain_graph=True) for total in totals]

    for position, (name, step) in enumerate(steps.items()):
        above, below = (
            overshoot_and_time(
                neuroactr.Agents(task.model, count, parameters={name: settings[name] + way})(task)
            )
            for way in (step, -step)
        )
        for measure in range(2):
            slopes = (above[measure] - below[measure]).sum(dim=1) / (2 * step)
            ours, expected = gradients[measure][position] * count, slopes.mean().item()
            # 4.5 standard errors, and 3% for curvature
            allowed = 4.5 * math.sqrt((ours.var() + slopes.var()) / count) + 0.03 * abs(expected)
            assert ours.mean().item() == pytest.approx(expected, abs=allowed), (name, measure)
    assert gradients[0][2].sum() > 0.1  # so the comparison is not of two zeros


def test_a_response_time_follows_the_latency_factor_across_resets():
    task, factor = neuroactr.load_task("fan"), torch.tensor(0.64, requires_grad=True)

    times = neuroactr.Agents(task.model, parameters={"lf": factor})(task).trials["rt"]

    # The lawyer is in the store and nowhere else: A = 1.6 - ln 2, and the time is lf exp(-A).
    for trial in (0, 18):
        (slope,) = torch.autograd.grad(times[0, trial], factor, retain_graph=True)
        assert slope.item() == pytest.approx(2 * math.exp(-1.6), abs=1e-3)  # the two words add e^-10 each
