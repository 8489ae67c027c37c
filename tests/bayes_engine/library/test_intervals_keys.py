import re
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug

THETA = np.linspace(0, 1, 100_001)[1:-1]


def calculate_quantiles(points, heights, chances):
    running = integrate.cumulative_trapezoid(heights, points, initial=0)
    return tuple(np.interp(chances, running / running[-1], points))


def calculate_central_interval(points, heights, level):
    return calculate_quantiles(points, heights, [(1 - level) / 2, (1 + level) / 2])


def calculate_unnormalized_posterior(a, b, x, n):
    return THETA ** (a - 1) * (1 - THETA) ** (b - 1) * THETA**x * (1 - THETA) ** (n - x)


def solve_beta_map(a, b, x, n, **_):
    return THETA[calculate_unnormalized_posterior(a, b, x, n).argmax()]


def solve_posterior_median(a, b, x, n, **_):
    return stats.beta.median(a + x, b + n - x)


def solve_beta_sd(a, b, x, n, **_):
    return np.sqrt(np.cov(THETA, aweights=calculate_unnormalized_posterior(a, b, x, n), ddof=0))


def solve_posterior_tail(a, b, x, n, threshold, **_):
    return stats.binom.cdf(a + x - 1, a + b + n - 1, threshold)


def solve_beta_equal_tailed(a, b, x, n, level, **_):
    return calculate_central_interval(THETA, calculate_unnormalized_posterior(a, b, x, n), level)


def solve_beta_hpd(a, b, level, **_):
    heights = calculate_unnormalized_posterior(a, b, 0, 0)
    tallest_first = np.argsort(-heights)
    inside = THETA[tallest_first[heights[tallest_first].cumsum() <= level * heights.sum()]]
    return inside.min(), inside.max()


def solve_normal_credible(prior_mean, prior_sd, sigma, n, xbar, level, **_):
    means = prior_mean + prior_sd * (20 * THETA - 10)
    heights = stats.norm.pdf(means, prior_mean, prior_sd) * stats.norm.pdf(xbar, means, sigma / n**0.5)
    return calculate_central_interval(means, heights, level)


def solve_wilson(x, n, level, **_):
    return tuple(stats.binomtest(int(x), int(n)).proportion_ci(level, method="wilson"))


def solve_large_sample_sd(story, mle, n, **_):
    def calculate_log_likelihood(theta):
        if story == "exponential":
            return n * stats.expon.logpdf(1 / mle, scale=1 / theta)
        model, counts = getattr(stats, story), np.arange(2 if story == "bernoulli" else 60)
        return n * model.pmf(counts, mle) @ model.logpmf(counts, theta)

    step = mle / 1000
    return step / np.sqrt(
        2 * calculate_log_likelihood(mle)
        - calculate_log_likelihood(mle - step)
        - calculate_log_likelihood(mle + step)
    )


def solve_two_normal_groups(mean1, sd1, mean2, sd2, **_):
    seconds = stats.norm.ppf(THETA, mean2, sd2)
    return stats.norm.sf(seconds, mean1, sd1).mean()


def solve_unknown_variance_interval(n, xbar, s, level, **_):
    def calculate_cdf(end):
        """The normal posterior given the variance, averaged over the variance's own posterior."""
        return stats.norm.cdf(end, xbar, np.sqrt(variances / n)) @ weights / weights.sum()

    variances = s**2 * np.exp(np.linspace(-6, 14, 400))
    weights = variances ** (-(n - 1) / 2) * np.exp(-(n - 1) * s**2 / (2 * variances))
    upper = optimize.brentq(lambda end: calculate_cdf(end) - (1 + level) / 2, xbar, xbar + 10 * s)
    return 2 * xbar - upper, upper


@pytest.mark.parametrize(
    "solve",
    [
        solve_beta_map,
        solve_posterior_median,
        solve_beta_sd,
        solve_posterior_tail,
        solve_beta_equal_tailed,
        solve_beta_hpd,
        solve_normal_credible,
        solve_wilson,
        solve_large_sample_sd,
        solve_two_normal_groups,
        solve_unknown_variance_interval,
    ],
)
def test_the_key_agrees_with_another_route(solve):
    assert_keys_match(get_slug(solve), solve, rel=5e-4)


def test_only_the_right_prior_and_summary_give_the_mle():
    for seed in range(40):
        variant = bank()["when-map-is-mle"].draw(seed)
        x, n = int(variant.params["x"]), int(variant.params["n"])
        agreeing = []
        for option in variant.options:
            if match := re.search(r"\((.+), (.+)\).*(mean|mode)", option.text):
                a, b = (Fraction(text) - (match[3] == "mode") for text in match.groups()[:2])
                agreeing += [option.id] * ((a + x) / (a + b + n) == Fraction(x, n))
        assert (agreeing or ["none"]) == [variant.key]


def calculate_expected_loss(report, loss, values, chances, under, over, **_):
    errors = report - np.array(values)
    lopsided = np.maximum(over * errors, -under * errors)
    return {"squared": errors**2, "absolute": abs(errors), "exact": errors != 0, "lopsided": lopsided}[
        loss
    ] @ chances


def test_the_right_estimate_alone_has_the_least_expected_loss():
    for seed in range(40):
        variant = bank()["best-estimate-under-loss"].draw(seed)
        least = min(calculate_expected_loss(report / 50, **variant.params) for report in range(750))
        best = [
            option.id
            for option in variant.options
            if calculate_expected_loss(float(option.text.strip("$d= ")), **variant.params) < least + 1e-9
        ]
        assert best == [variant.key]


def test_the_right_statement_follows_from_how_the_question_says_the_interval_was_made():
    wording = {
        "confidence interval": "repeated samples",
        "posterior distribution": r"probability that $\theta$",
        "predictive distribution": "probability that the next",
    }
    for seed in range(30):
        variant = bank()["what-may-be-said"].draw(seed)
        (claim,) = (claim for method, claim in wording.items() if method in variant.statement)
        assert [option.id for option in variant.options if claim in option.text] == [variant.key]


@pytest.mark.parametrize("step", [0.01, 0.005, 0.001])
def test_a_search_for_the_hpd_interval_on_a_grid_is_marked_right(step):
    for seed in range(40):
        variant = bank()["beta-hpd"].draw(seed)
        a, b, level = (variant.params[name] for name in ("a", "b", "level"))
        tails = np.arange(0, 1 - level + 1e-9, step)
        lows, highs = stats.beta.ppf([tails, np.minimum(tails + level, 1)], a, b)
        for miss in (highs - lows, abs(stats.beta.pdf(highs, a, b) - stats.beta.pdf(lows, a, b))):
            best = miss.argmin()
            assert variant.mark(f"({lows[best]:.2f}, {highs[best]:.2f})").outcome == "right"
