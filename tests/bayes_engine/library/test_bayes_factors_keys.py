import re

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def update_probability(prior, likelihood1, likelihood0=1):
    return prior * likelihood1 / (prior * likelihood1 + (1 - prior) * likelihood0)


def average_over_normal_prior(estimate, se, prior_sd):
    effects = estimate + se * np.linspace(-12, 12, 2001)
    heights = stats.norm.pdf(estimate, effects, se) * stats.norm.pdf(effects, 0, prior_sd)
    return integrate.simpson(heights, x=effects)


def solve_bf_two_points(x, n, theta1, theta0, **_):
    return stats.binom.pmf(x, n, theta1) / stats.binom.pmf(x, n, theta0)


def solve_marginal_likelihood(a, b, x, n, **_):
    return integrate.fixed_quad(lambda p: stats.binom.pmf(x, n, p) * stats.beta.pdf(p, a, b), 0, 1, n=30)[0]


def solve_bf_point_vs_beta(a, b, x, n, theta0, **_):
    return solve_marginal_likelihood(a, b, x, n) / stats.binom.pmf(x, n, theta0)


def solve_posterior_odds(prior, bf10, **_):
    return update_probability(prior, bf10) / update_probability(1 - prior, 1, bf10)


def solve_posterior_model_chance(odds_m1, odds_m0, bf10, **_):
    return update_probability(odds_m1 / (odds_m1 + odds_m0), bf10)


def solve_bf_from_beliefs(prior, posterior, **_):
    return optimize.brentq(lambda bf: update_probability(prior, bf) - posterior, 1e-4, 1e4)


def solve_bf_chain(bf10, bf20, **_):
    posterior = np.array([1, bf10, bf20]) / (1 + bf10 + bf20)
    return posterior[1] / posterior[2]


def solve_occam_width(estimate, se, narrow, wide, **_):
    return average_over_normal_prior(estimate, se, narrow) / average_over_normal_prior(estimate, se, wide)


def solve_lindley(z, n, sigma, prior_sd, **_):
    se = sigma / n**0.5
    return stats.norm.pdf(z * se, 0, se) / average_over_normal_prior(z * se, se, prior_sd)


@pytest.mark.parametrize(
    "solve",
    [
        solve_bf_two_points,
        solve_marginal_likelihood,
        solve_bf_point_vs_beta,
        solve_posterior_odds,
        solve_posterior_model_chance,
        solve_bf_from_beliefs,
        solve_bf_chain,
        solve_occam_width,
        solve_lindley,
    ],
)
def test_the_key_agrees_with_another_route(solve):
    assert_keys_match(get_slug(solve), solve)


def test_the_right_conclusion_follows_from_the_printed_bayes_factor():
    grades = ["anecdotal", "moderate", "strong", "very strong", "extreme"]
    for seed in range(40):
        variant = bank()["read-the-evidence"].draw(seed)
        subscripts, printed = re.search(r"BF}_{(\d\d)} = ([\d.]+)", variant.statement).groups()
        bf10 = float(printed) if subscripts == "10" else 1 / float(printed)
        grade = grades[np.searchsorted([3, 10, 30, 100], max(bf10, 1 / bf10))]
        claim = f"{grade.capitalize()} evidence for {'an' if bf10 > 1 else 'no'} effect"
        claim = "Anecdotal evidence at most" if grade == "anecdotal" else claim
        assert [option.id for option in variant.options if claim in option.text] == [variant.key]


def test_an_enormous_bayes_factor_is_shown_to_four_figures():
    variant = bank()["bf-point-vs-beta"].given(x=700, n=1000, theta0=0.5, a=1, b=1)
    assert r"= 1.972 \times 10^{34}." in variant.solution
