import numpy as np
import pytest
from scipy import integrate, optimize, stats

from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def calculate_posterior_mean(function, a, b, x, n):
    def integrate_posterior(weight):
        return integrate.quad(
            lambda theta: weight(theta) * theta ** (a - 1 + x) * (1 - theta) ** (b - 1 + n - x),
            0,
            1,
            epsabs=0,
        )[0]

    return integrate_posterior(function) / integrate_posterior(lambda theta: 1)


def solve_next_trial(a, b, x, n, **_):
    return calculate_posterior_mean(lambda theta: theta, a, b, x, n)


def solve_discrete_next(priors, rates, x, n, **_):
    # Of the orders that give one more success in one more trial, this share end in a success.
    ending_well = (x + 1) / (n + 1)
    return (
        ending_well
        * (stats.binom.pmf(x + 1, n + 1, rates) @ priors)
        / (stats.binom.pmf(x, n, rates) @ priors)
    )


def solve_next_all_succeed(a, b, x, n, m, **_):
    return calculate_posterior_mean(lambda theta: theta**m, a, b, x, n)


def solve_beta_binomial_count(a, b, x, n, m, k, **_):
    return calculate_posterior_mean(lambda theta: stats.binom.pmf(k, m, theta), a, b, x, n)


def solve_predictive_variance(a, b, x, n, m, **_):
    return stats.betabinom.var(m, a + x, b + n - x)


def solve_normal_predictive(post_mean, post_sd, sigma, level, **_):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)

    def calculate_cdf_error(end, chance):
        return stats.norm.cdf(end, post_mean + post_sd * nodes, sigma) @ weights / weights.sum() - chance

    tails = ((1 - level) / 2, (1 + level) / 2)
    return tuple(optimize.brentq(calculate_cdf_error, 0, 2 * post_mean, args=(chance,)) for chance in tails)


def solve_next_count_zero(shape, rate, exposure, **_):
    rates = np.linspace(0, 80 / rate, 4001)
    heights = stats.poisson.pmf(0, rates * exposure) * stats.gamma.pdf(rates, shape, scale=1 / rate)
    return integrate.simpson(heights, x=rates)


@pytest.mark.parametrize(
    "solve",
    [
        solve_next_trial,
        solve_discrete_next,
        solve_next_all_succeed,
        solve_beta_binomial_count,
        solve_predictive_variance,
        solve_normal_predictive,
        solve_next_count_zero,
    ],
)
def test_the_key_agrees_with_another_route(solve):
    assert_keys_match(get_slug(solve), solve)
