import math

import pyactup
import pytest
import torch

from neuroactr import equations


def test_a_blend_matches_pyactup_and_ignores_chunks_that_do_not_match():
    oracle = pyactup.Memory(decay=0.4, noise=0, temperature=0.7)
    for payoff, gap in ((3, 2.0), (10, 5.0), (3, 1.0), (-4, 1.5)):
        oracle.learn({"arm": "left", "payoff": payoff}, advance=gap)
    oracle.learn({"arm": "right", "payoff": 99}, advance=1.0)

    ages = torch.tensor([[[10.5, 3.5], [8.5, 0.0], [2.5, 0.0], [0.0, 0.0]]])
    weights = equations.blending_weights(equations.base_level(ages, ages > 0, 0.4), 0.7)
    actual = equations.blend(weights, torch.tensor([[3.0, 10.0, -4.0, 99.0]]))

    assert actual.item() == pytest.approx(
        oracle.blend("payoff", {"arm": "left"}), abs=1e-5
    )  # float32 rounding


def test_an_empty_slot_adds_nothing():
    values = torch.tensor([[[8.0, 4.0], [math.nan, 12.0]]])

    assert equations.blend(torch.tensor([[0.25, 0.75]]), values).tolist() == [[2.0, 10.0]]


def test_gradients_match_finite_differences():
    generator = torch.Generator().manual_seed(0)
    inputs = [
        (torch.rand(shape, generator=generator, dtype=torch.float64) + 0.3).requires_grad_()
        for shape in ((3, 4), (3,), (3, 4, 2), (3, 5, 4))
    ]

    def results(activations, temperature, values, similarities):
        activations = activations.where(torch.arange(4) < 3, -math.inf)
        weights = equations.blending_weights(activations, temperature)
        errors = equations.blending_errors(weights, similarities)
        return equations.blend(weights, values), errors, equations.blended_activation(activations)

    assert torch.autograd.gradcheck(results, inputs)


def test_an_agent_with_no_match_spoils_no_gradient():
    activations = torch.tensor([[0.0, math.log(3)], [-math.inf, -math.inf]], requires_grad=True)
    temperature = torch.tensor(1.0, requires_grad=True)
    weights = equations.blending_weights(activations, temperature)
    match = equations.blended_activation(activations)
    (weights[:, 0].sum() + match.exp().sum()).backward()

    assert weights.flatten().tolist() == pytest.approx([0.25, 0.75, 0, 0])
    assert match.tolist() == pytest.approx([math.log(4), -math.inf])
    assert activations.grad.isfinite().all()
    assert temperature.grad.isfinite()
