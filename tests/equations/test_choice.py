import math

import pytest
import torch
from scipy import integrate, stats

from neuroactr import equations

VALUES = [13.0, 10.0, 10.5, -math.inf]


def integrated(values, scale, threshold):
    """Each option's density times the chance that all others lie below it."""
    offered = [stats.logistic(value, scale) for value in values if value > -math.inf]

    def share(own):
        def density(x):
            return own.pdf(x) * math.prod(other.cdf(x) for other in offered if other is not own)

        return integrate.quad(density, threshold, max(values) + 40 * scale, points=[max(values)], limit=200)[
            0
        ]

    return [*map(share, offered), 0.0]


@pytest.mark.parametrize(("scale", "threshold"), [(3.0, None), (0.3, None), (1.0, 12.0), (0.5, 5.0)])
def test_logistic_probabilities_match_scipy(scale, threshold):
    actual = equations.choice_probabilities(torch.tensor([VALUES]), scale, threshold)

    expected = integrated(VALUES, scale, -100.0 if threshold is None else threshold)
    assert actual[0].tolist() == pytest.approx(expected, abs=2e-6)  # float32 rounding


def test_softmax_retrieval_is_the_textbook_formula():
    weights = [math.exp(value / (math.sqrt(2) * 0.4)) for value in (0.5, -0.2, 0.1)]

    actual = equations.retrieval_probabilities(torch.tensor([[0.5, -0.2]]), 0.4, 0.1)

    assert actual[0].tolist() == pytest.approx([weight / sum(weights) for weight in weights], abs=1e-6)


@pytest.mark.parametrize("noise", ["logistic", "softmax"])
def test_sampled_choices_have_the_stated_probabilities(noise):
    count, generator = 200_000, torch.Generator().manual_seed(0)
    draws = torch.rand(count, 5, generator=generator).clamp(min=1e-7)
    noisy = equations.add_noise(torch.tensor([VALUES]).expand(count, -1), draws[:, :4], 2.0, noise)

    winner, _, passed = equations.select(noisy, equations.noisy_threshold(12.5, draws[:, 4], 2.0, noise))

    shares = winner[passed].bincount(minlength=4) / count
    expected = equations.choice_probabilities(torch.tensor([VALUES]), 2.0, 12.5, noise)[0]
    assert shares.tolist() == pytest.approx(expected.tolist(), abs=4.5 * 0.5 / math.sqrt(count))


def test_without_noise_the_best_options_share_equally():
    values = torch.tensor([[1.0, 2.0, 2.0], [1.0, 0.0, -math.inf], [-math.inf] * 3])

    assert equations.choice_probabilities(values, 0.0, 1.5).tolist() == [[0, 0.5, 0.5], [0, 0, 0], [0, 0, 0]]


def test_options_that_are_not_on_offer_put_no_nan_in_the_gradient():
    values = torch.tensor([[1.0, -math.inf], [-math.inf, -math.inf]], requires_grad=True)
    scale = torch.tensor(0.5, requires_grad=True)

    equations.choice_probabilities(values, scale, 0.0)[:, 0].sum().backward()

    chance = 1 / (1 + math.exp(-2))
    assert values.grad.flatten().tolist() == pytest.approx([2 * chance * (1 - chance), 0, 0, 0], abs=1e-5)
    assert scale.grad.item() == pytest.approx(-4 * chance * (1 - chance), abs=1e-5)
