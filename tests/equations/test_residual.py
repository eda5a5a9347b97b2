import numpy as np
import pytest
import torch
from scipy import integrate, stats

from neuroactr import equations

TIMES = torch.linspace(-4, 8, 12_001, dtype=torch.float64)[None]


def shape(skew):
    return [torch.tensor([value], dtype=torch.float64) for value in (0.2, 0.3, skew)]


def test_with_no_skew_the_residual_is_normal():
    density = equations.residual_log_density(TIMES, *shape(0))[0]
    assert density.numpy() == pytest.approx(stats.norm.logpdf(TIMES[0], 0.2, 0.3))


@pytest.mark.parametrize("skew", [-0.5, 0.9])
def test_density_shares_and_quantiles_describe_one_distribution(skew):
    density = equations.residual_log_density(TIMES, *shape(skew))[0].exp().numpy()
    below = integrate.cumulative_trapezoid(density, TIMES[0], initial=0)
    for above in (False, True):
        share = equations.residual_log_share(TIMES, torch.tensor([above]), *shape(skew))[0].exp()
        assert share.numpy() == pytest.approx(1 - below if above else below, abs=1e-5)  # the trapezoids
    quantiles = equations.residual_quantile(torch.tensor([[-1.0, 0.0, 2.0]]), *shape(skew))[0]
    assert np.interp(quantiles, TIMES[0], below) == pytest.approx(stats.norm.cdf([-1, 0, 2]), abs=1e-5)
    assert quantiles[1] == pytest.approx(0.2)
