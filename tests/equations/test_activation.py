import math

import pyactup
import pytest
import torch

from neuroactr import equations


def leaf(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def pyactup_base_level(optimized):
    oracle = pyactup.Memory(decay=0.4, noise=0, temperature=1, optimized_learning=optimized)
    for gap in (2.0, 5.0, 1.5):
        oracle.learn({"word": "bank"}, advance=gap)
    oracle.activation_history = []
    oracle.retrieve({"word": "bank"})
    return oracle.activation_history[0]["base_level_activation"]


AGES = torch.tensor([[[1.5, 6.5, 8.5, 0.0]]])  # newest first; the last entry is padding
COUNT, LIFETIME = torch.tensor([[3.0]]), torch.tensor([[8.5]])


def test_each_form_of_base_level_matches_pyactup():
    exact = equations.base_level(AGES, AGES > 0, torch.tensor([0.4]))
    optimized = equations.optimized_base_level(COUNT, LIFETIME, 0.4)
    all_kept = equations.hybrid_base_level(AGES, AGES > 0, COUNT, LIFETIME, 0.4)

    # float32 rounding only
    assert exact.item() == pytest.approx(pyactup_base_level(False), abs=1e-6)
    assert all_kept.item() == pytest.approx(pyactup_base_level(False), abs=1e-6)
    assert optimized.item() == pytest.approx(pyactup_base_level(True), abs=1e-6)


def test_the_hybrid_form_spreads_older_uses_evenly():
    steps = 100_000
    older = sum((1.5 + 7 * (step + 0.5) / steps) ** -0.4 for step in range(steps)) / steps

    actual = equations.hybrid_base_level(AGES[..., :1], AGES[..., :1] > 0, COUNT, LIFETIME, 0.4)

    assert actual.item() == pytest.approx(math.log(1.5**-0.4 + 2 * older), abs=1e-6)


def test_a_chunk_with_no_uses_is_minus_infinity_and_passes_no_gradient():
    ages, decay = torch.tensor([[[2.0], [0.0]]], dtype=torch.float64), leaf([0.5])

    levels = equations.base_level(ages, ages > 0, decay)
    levels.exp().sum().backward()

    assert levels[0, 1] == -math.inf
    assert decay.grad.item() == pytest.approx(-math.log(2) * 2**-0.5)


def test_spreading_and_partial_matching_by_hand():
    fan, links = torch.tensor([[[4.0, 2.0]]]), torch.tensor([[[1.0, 0.0], [2.0, 1.0]]])
    strengths = equations.associative_strength(fan, links, 2.0)

    spread = equations.spreading_activation(torch.tensor([[0.5, 0.25]]), strengths)
    penalty = equations.partial_matching(
        torch.tensor([[[0.0, -0.5]], [[-1.0, -1.0]]]), torch.tensor([2.0, 3.0])
    )

    assert spread[0].tolist() == pytest.approx([0.5 * (2 - math.log(4)), 0.75 * (2 - math.log(2))])
    assert penalty.tolist() == [[-1.0], [-6.0]]


def test_latency_takes_a_parameter_for_each_agent():
    latency = equations.retrieval_latency(
        torch.tensor([[1.0, 0.0], [2.0, -1.0]]), torch.tensor([0.5, 2.0]), 0.8
    )

    expected = [0.5 * math.exp(-0.8), 0.5, 2 * math.exp(-1.6), 2 * math.exp(0.8)]
    assert latency.flatten().tolist() == pytest.approx(expected)


def test_two_running_sums_equal_one_update_for_each_selection():
    times, rate, reward, now, expected = [0.2, 0.9, 2.5], 0.3, 7.0, 4.0, 1.5
    weight = weighted_time = torch.zeros(1, 1)
    for time in times:
        expected += rate * (reward - (now - time) - expected)
        weight = equations.learn_utility(weight, 1.0, rate)
        weighted_time = equations.learn_utility(weighted_time, time, rate)

    actual = equations.reward_utility(
        torch.tensor([[1.5]]), weight, weighted_time, torch.tensor([reward]), torch.tensor([now])
    )

    assert actual.item() == pytest.approx(expected)


USED = torch.tensor([[[True, True, False]], [[True, False, False]]])
TWO_AGES = [[[1.0, 4.0, 0.0]], [[2.5, 0.0, 0.0]]]
VALUES = [[0.3, -0.4, 1.1], [2.0, 0.1, 0.0]]
WINNER, PASSED = torch.tensor([1, 0]), torch.tensor([True, False])
RESIDUAL = ([0.1, 0.5], [0.6, 0.9], [0.4, -0.7])


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lambda ages, decay: equations.base_level(ages, USED, decay), (TWO_AGES, [0.5, 0.3])),
        (equations.optimized_base_level, ([[3.0], [5.0]], [[8.0], [2.0]], [0.5, 0.3])),
        (
            lambda ages, *rest: equations.hybrid_base_level(ages, USED, *rest),
            (TWO_AGES, [[5.0], [4.0]], [[9.0], [7.0]], [0.5, 0.3]),
        ),
        (equations.associative_strength, ([[[4.0, 2.0]]], [[[1.0, 2.0]]], [2.0])),
        (equations.spreading_activation, ([[0.5, 0.2]], [[[1.0, 2.0]]])),
        (equations.partial_matching, ([[[-0.2, -1.0]]], [1.5])),
        (equations.retrieval_latency, (VALUES, [0.4, 1.0], [1.0, 0.7])),
        (equations.retrieval_probabilities, (VALUES, [0.4, 0.9], [0.2, -1.0])),
        (
            lambda *inputs: equations.retrieval_probabilities(*inputs, "logistic"),
            (VALUES, [0.4, 0.9], [0.2, -1.0]),
        ),
        (equations.choice_probabilities, (VALUES, [0.4, 0.9])),
        (equations.add_noise, (VALUES, [[0.2, 0.5, 0.9]] * 2, [0.4, 0.9])),
        (equations.latency_activation, ([[0.3, 1.2]], [0.4], [0.8])),
        (lambda *inputs: equations.noisy_threshold(*inputs, "softmax"), ([0.2], [0.7], [0.4])),
        (equations.noise_log_density, (VALUES, VALUES[::-1], [0.4, 0.9])),
        *(
            case
            for noise in ("logistic", "softmax")
            for case in (
                (
                    lambda v, *rest, n=noise: equations.choice_log_probability(v, WINNER, PASSED, *rest, n),
                    (VALUES, [0.4, 0.9], [0.2, -1.0]),
                ),
                (
                    lambda v, x, *rest, n=noise: equations.winning_log_density(
                        v, WINNER, x, PASSED, *rest, n
                    ),
                    (VALUES, [0.8, 0.1], [0.4, 0.9], [0.2, -1.0]),
                ),
            )
        ),
        (equations.residual_log_density, (VALUES, *RESIDUAL)),
        (lambda times, *shape: equations.residual_log_share(times, PASSED, *shape), (VALUES, *RESIDUAL)),
        (equations.residual_quantile, (VALUES, *RESIDUAL)),
        (equations.learn_utility, (VALUES, VALUES[::-1], [0.2, 0.1])),
        (equations.reward_utility, (VALUES, VALUES, VALUES, [5.0, 1.0], [2.0, 3.0])),
    ],
)
def test_gradients_agree_with_finite_differences(function, inputs):
    assert torch.autograd.gradcheck(function, tuple(map(leaf, inputs)))
