import numpy as np
import pytest
from scipy import special, stats

from bayes_engine.formulas.functions.targets import build_regression_posterior, calculate_regression_quantile
from bayes_engine.samplers import Settings, sample
from bayes_engine.samplers.models import Normal, Regression
from bayes_engine.samplers.report import Selection, summarise_draws

LINE = Regression(
    x=(1, 2, 4, 5, 7, 8), y=(2.5, 2.1, 4.9, 4.4, 7.5, 6.8), alpha_sd=1, beta_sd=0.5, sigma_scale=1
)


@pytest.fixture(scope="module")
def grid():
    """Values of alpha, beta and sigma, and their posterior weights."""
    alpha, beta, sigma = np.meshgrid(
        np.linspace(-4, 5, 70), np.linspace(-1, 2, 90), np.linspace(0.1, 5, 70), sparse=True
    )
    logs = stats.norm.logpdf(alpha, 0, 1) + stats.norm.logpdf(beta, 0, 0.5) + stats.halfnorm.logpdf(sigma)
    for x, y in zip(LINE.x, LINE.y, strict=True):
        logs = logs + stats.norm.logpdf(y, alpha + beta * x, sigma)
    return alpha, beta, sigma, special.softmax(logs)


def test_marginals_match_a_three_dimensional_grid(grid):
    *parameters, weights = grid
    for index, values in enumerate(parameters):
        mean, marginal = (weights * values).sum(), LINE.marginal(index)
        sd = np.sqrt((weights * (values - mean) ** 2).sum())
        assert (marginal.mean, marginal.sd) == pytest.approx((mean, sd), rel=1e-4)


def test_a_predictive_quantile_matches_a_three_dimensional_grid(grid):
    alpha, beta, sigma, weights = grid
    quantile = calculate_regression_quantile(LINE, 0.9, 10, noise=1)
    assert (weights * stats.norm.cdf(quantile, alpha + beta * 10, sigma)).sum() == pytest.approx(
        0.9, abs=1e-5
    )


def test_vague_priors_give_a_t_posterior_for_many_points_far_from_the_origin():
    x = np.arange(1800.0, 2000)
    y = np.random.default_rng(1).normal(0.02 * x, 0.3)
    fit = stats.linregress(x, y)
    slope = Regression(x=tuple(x), y=tuple(y), alpha_sd=1e6, beta_sd=1e6, sigma_scale=1e6).marginal(1)
    # A flat prior on sigma leaves n - 3 degrees of freedom.
    assert (slope.mean, slope.sd) == pytest.approx((fit.slope, fit.stderr * np.sqrt(198 / 195)))


@pytest.mark.parametrize(("quantity", "noise"), [("mean response at x", 0), ("new y at x", 1)])
def test_sampled_quantiles_at_x_agree_with_the_exact_ones(quantity, noise):
    chains = sample(LINE, Settings("hastings"), np.random.default_rng(2))
    (summary,) = summarise_draws(chains, Selection(quantity, quantiles=(0.05,), x=3))
    assert summary.label == f"5% quantile of {quantity} = 3"
    expected = calculate_regression_quantile(LINE, 0.05, 3, noise)
    assert summary.value == pytest.approx(expected, abs=4 * summary.mcse)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ((1, 2, 3), (1, 2), "equally long"),
        ((1, 2), (1, 2), "at least 3"),
        ((2, 2, 2), (1, 2, 4), "two distinct values"),
        ((1, 2, 3), (0.1, 0.2, 0.3), "exactly on a line"),
    ],
)
def test_invalid_data_is_rejected_with_its_cause(x, y, message):
    with pytest.raises(ValueError, match=message):
        build_regression_posterior(x, y, 1, 1, 1)


@pytest.mark.parametrize(
    ("model", "probability", "message"),
    [(LINE, 1, "probability must be"), (Normal(mean=0, sd=1), 0.5, "needs a regression")],
)
def test_an_invalid_quantile_is_rejected_with_its_cause(model, probability, message):
    with pytest.raises(ValueError, match=message):
        calculate_regression_quantile(model, probability, 1)
