"""Common approximations and table values are marked right, or get feedback of their own."""

import numpy as np
import pytest
from scipy import stats

from bayes_engine import bank

TABLE_Z_VALUES = {
    0.8: [1.28, 1.282],
    0.9: [1.64, 1.645, 1.65],
    0.95: [1.96],
    0.99: [2.57, 2.575, 2.576, 2.58],
}


def draw_variants(slug, count=60):
    return [bank()[slug].draw(seed) for seed in range(count)]


def format_interval(centre, margin, decimals):
    return f"({centre - margin:.{decimals}f}, {centre + margin:.{decimals}f})"


def format_credible_interval(z, prior_mean, prior_sd, sigma, n, xbar, **_):
    precisions = [prior_sd**-2, n / sigma**2]
    return format_interval(np.average([prior_mean, xbar], weights=precisions), z / sum(precisions) ** 0.5, 1)


def format_predictive_interval(z, post_mean, post_sd, sigma, **_):
    return format_interval(post_mean, z * np.hypot(post_sd, sigma), 1)


def format_wilson_interval(z, x, n, **_):
    interval = stats.binomtest(int(x), int(n)).proportion_ci(2 * stats.norm.cdf(z) - 1, method="wilson")
    return f"({interval.low:.3f}, {interval.high:.3f})"


def format_t_interval(t, xbar, s, n, **_):
    return format_interval(xbar, t * s / n**0.5, 2)


NORMAL_INTERVALS = {
    "normal-credible": format_credible_interval,
    "normal-predictive": format_predictive_interval,
    "wilson": format_wilson_interval,
}


@pytest.mark.parametrize("slug", NORMAL_INTERVALS)
def test_every_table_value_of_z_is_marked_right(slug):
    for variant in draw_variants(slug):
        for z in TABLE_Z_VALUES[variant.params["level"]]:
            assert variant.mark(NORMAL_INTERVALS[slug](z, **variant.params)).outcome == "right"


@pytest.mark.parametrize(
    ("slug", "format_answer", "expected"),
    [
        pytest.param("normal-credible", format_credible_interval, ("right", None), id="normal-credible"),
        pytest.param("normal-predictive", format_predictive_interval, ("wrong", "z-of-two"), id="predictive"),
        pytest.param("wilson", format_wilson_interval, ("wrong", "z-of-two"), id="wilson"),
        pytest.param("unknown-variance-interval", format_t_interval, ("wrong", "z-of-two"), id="t"),
    ],
)
def test_z_of_two_has_the_same_verdict_in_every_draw(slug, format_answer, expected):
    variants = [variant for variant in draw_variants(slug) if variant.params["level"] == 0.95]
    verdicts = [variant.mark(format_answer(2, **variant.params)) for variant in variants]
    assert {(verdict.outcome, verdict.mistake) for verdict in verdicts} == {expected}


def test_t_to_two_decimals_is_marked_right():
    for variant in draw_variants("unknown-variance-interval"):
        t = round(stats.t.ppf((1 + variant.params["level"]) / 2, variant.params["n"] - 1), 2)
        assert variant.mark(format_t_interval(t, **variant.params)).outcome == "right"


def test_the_large_sample_bayes_factor_is_marked_right():
    for variant in draw_variants("lindley"):
        z, n, sigma, prior_sd = (variant.params[name] for name in ("z", "n", "sigma", "prior_sd"))
        ratio = n * (prior_sd / sigma) ** 2
        for variance in (ratio, 1 + ratio):
            assert variant.mark(f"{variance**0.5 * np.exp(-(z**2) / 2):.3g}").outcome == "right"


def test_the_large_sample_bayes_factor_is_wrong_for_a_small_sample():
    variant = bank()["lindley"].given(z=2, n=4, sigma=1, prior_sd=1)
    assert variant.mark(f"{2 * np.exp(-2):.3g}").outcome == "wrong"
