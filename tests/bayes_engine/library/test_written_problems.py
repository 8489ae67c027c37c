"""The problems with a written part: keys and rubric numbers by another route, and conclusions that vary."""

import numpy as np
import pytest
from scipy import integrate, stats

from bayes_engine import bank
from bayes_engine.marking_scheme import get_key_numbers
from tests.bayes_engine.library.assertions import get_slug
from tests.bayes_engine.library.test_paper_tasks import (
    calculate_moments,
    calculate_normal_grid_posterior,
    is_printed,
)


def solve_explain_a_positive_test(prevalence, sensitivity, specificity, **_):
    table = 1000 * np.array([prevalence, 1 - prevalence]) * [sensitivity, 1 - specificity]
    return [table[0] / table.sum()], [100 * table[0] / table.sum(), *table]


def solve_credible_or_confidence(prior_mean, prior_sd, sigma, n, average, **_):
    line, weights = calculate_normal_grid_posterior(prior_mean, prior_sd, sigma, n, average)
    credible = np.interp([0.025, 0.975], weights.cumsum() - weights / 2, line)
    return [stats.norm.interval(0.95, average, sigma / n**0.5), tuple(credible)], credible


def solve_plot_the_update(shape, rate, exposure, total, **_):
    rates = np.linspace(0, 30, 30_001)
    prior = stats.gamma.pdf(rates, shape, scale=1 / rate)
    likelihood = stats.poisson.pmf(total, rates * exposure)
    curves = [prior, likelihood, prior * likelihood]
    moments = [calculate_moments(rates, curve) for curve in curves]
    peaks = [rates[curve.argmax()] for curve in curves]
    assert np.argmin([variance for _, variance in moments]) == 2
    assert (abs(peaks[2] - peaks[1]) < abs(peaks[2] - peaks[0])) == (exposure > rate)
    mean, variance = moments[2]
    return [(mean**2 / variance, mean / variance)], peaks


def solve_report_prior_sensitivity(estimate, standard_error, prior_sd, hope, **_):
    numbers = []
    for prior in ((0, prior_sd), (0, 1e6), (hope, prior_sd)):
        line, weights = calculate_normal_grid_posterior(*prior, standard_error, 1, estimate)
        mean, variance = calculate_moments(line, weights)
        numbers += [mean, variance**0.5, 1 - np.interp(0, line, weights.cumsum() - weights / 2)]
    return [], numbers


def solve_write_a_sampler(n, total, prior_mean, prior_sd, **_):
    """The likelihood, as a function of the rate, is a Gamma density."""
    likelihood, prior = stats.gamma(total, scale=1 / n), stats.norm(prior_mean, prior_sd)
    rates = np.linspace(*likelihood.interval(1 - 1e-14), 20_001)
    weights = likelihood.pdf(rates) * prior.pdf(np.log(rates))
    return [integrate.simpson(weights * np.log(rates)) / integrate.simpson(weights)], [2 * prior.var()]


SOLVERS = {get_slug(solve): solve for name, solve in list(globals().items()) if name.startswith("solve_")}
# The index of the rubric item that states the conclusion, and phrases of which each draw has one.
CONCLUSIONS = {
    "explain-a-positive-test": (2, ["more likely than not", "more likely not"]),
    "credible-or-confidence": (4, ["interval contains it", "interval excludes it"]),
    "plot-the-update": (4, ["the prior has more", "the likelihood has more"]),
    "report-prior-sensitivity": (4, ["no prior", "only one prior", "two priors", "every prior"]),
    "write-a-sampler": (5, ["larger steps", "keeping the step size", "smaller steps"]),
    "criticise-a-check": (2, ["no misfit", "vary more", "outlier", "not independent"]),
}


@pytest.mark.parametrize("slug", SOLVERS)
def test_the_keys_and_the_rubric_agree_with_another_route(slug):
    for seed in range(10):
        variant = bank()[slug].draw(seed)
        keys, numbers = SOLVERS[slug](**variant.params)
        for part, expected in zip(variant.parts[:-1], keys, strict=True):
            assert get_key_numbers(part.key) == pytest.approx(np.atleast_1d(expected), rel=1e-4)
        rubric = " ".join(text for _, text in variant.parts[-1].rubric)
        assert [number for number in numbers if not is_printed(number, rubric)] == [], variant.params


@pytest.mark.parametrize("seed", range(4))
def test_the_table_of_the_predictive_check_agrees_with_a_simulation(seed):
    params, rng = bank()["criticise-a-check"].draw(seed).params, np.random.default_rng(seed)
    n, sigma = int(params["n"]), params["sigma"]
    samples = rng.normal(rng.normal(params["average"], sigma / n**0.5, (20_000, 1)), sigma, (20_000, n))
    deviations = samples - samples.mean(axis=1, keepdims=True)
    correlations = (deviations[:, 1:] * deviations[:, :-1]).sum(axis=1) / (deviations**2).sum(axis=1)
    statistics = [
        samples.mean(axis=1),
        samples.std(axis=1, ddof=1),
        abs(deviations).max(axis=1),
        correlations,
    ]
    lower, upper = np.quantile(statistics, [0.025, 0.975], axis=1)
    for name, expected in (("lower", lower), ("upper", upper)):
        assert (abs(params[name] - expected) < 0.04 * (upper - lower)).all()


def test_only_the_statistic_that_the_rubric_names_is_outside_its_range():
    for seed in range(200):
        params = bank()["criticise-a-check"].draw(seed).params
        observed = np.array(params["observed"])
        outside = np.flatnonzero((observed <= params["lower"]) | (observed >= params["upper"])) + 1
        assert list(outside) == [params["defect"]] * (params["defect"] > 1), params


@pytest.mark.parametrize("slug", CONCLUSIONS)
def test_the_rubric_has_ten_points_and_reaches_each_conclusion(slug):
    index, phrases = CONCLUSIONS[slug]
    parts = [bank()[slug].draw(seed).parts[-1] for seed in range(60)]
    assert (parts[0].problem.kind, sum(points for points, _ in parts[0].rubric)) == ("written", 10)
    counts = [sum(phrase in part.rubric[index][1] for part in parts) for phrase in phrases]
    assert (sum(counts), min(counts) > 0) == (60, True)
