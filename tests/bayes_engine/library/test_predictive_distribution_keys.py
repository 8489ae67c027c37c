"""Keys of the predictive distributions and the normal case study, by quadrature and linear algebra."""

from itertools import count

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def solve_count_predictive(shape, rate, exposure, k, **_):
    posterior = stats.gamma(shape, scale=1 / rate)
    points = np.geomspace(*posterior.ppf([1e-12, 1 - 1e-12]), 4001)
    return integrate.simpson(stats.poisson.pmf(k, exposure * points) * posterior.pdf(points), x=points)


def solve_beta_geometric(a, b, k, **_):
    return stats.betanbinom.pmf(k, 1, b, a)


def solve_t_predictive(data, level, **_):
    """Mix the normal forecast for each variance over the variance's inverse Gamma posterior."""
    size, centre = len(data), np.mean(data)
    posterior = stats.invgamma((size - 1) / 2, scale=size * np.var(data) / 2)
    variances = np.geomspace(*posterior.ppf([1e-10, 1 - 1e-10]), 2001)
    weights, sds = posterior.pdf(variances) * variances, np.sqrt(variances + variances / size)

    def calculate_excess(end, probability):
        return np.average(stats.norm.cdf(end, centre, sds), weights=weights) - probability

    bounds = centre + 1e4 * np.std(data) * np.array([-1, 1])
    return [optimize.brentq(calculate_excess, *bounds, args=((1 + sign * level) / 2,)) for sign in (-1, 1)]


def condition_on_readings(prior_mean, prior_sd, sigma, readings):
    """Return the posterior of the mean, by conditioning its joint normal distribution with `readings`."""
    size = len(readings)
    gains = np.linalg.solve(prior_sd**2 + sigma**2 * np.eye(size), np.full(size, prior_sd**2))
    mean = prior_mean + gains @ (np.array(readings) - prior_mean)
    return stats.norm(mean, prior_sd * np.sqrt(1 - gains.sum()))


@pytest.mark.parametrize(
    "solve", [solve_count_predictive, solve_beta_geometric, solve_t_predictive], ids=get_slug
)
def test_keys_match_an_independent_calculation(solve):
    assert_keys_match(get_slug(solve), solve)


@pytest.mark.parametrize(
    ("solve", "given", "expected_text"),
    [
        (solve_count_predictive, {"shape": 2.5, "rate": 1.5, "exposure": 1, "k": 0}, "next 1 "),
        (solve_count_predictive, {"shape": 0.5, "rate": 4, "exposure": 0.5, "k": 1}, "next 0.5 "),
        (solve_count_predictive, {"shape": 400, "rate": 10, "exposure": 5, "k": 210}, "exactly 210"),
        (solve_beta_geometric, {"a": 1, "b": 1, "k": 0}, "exactly 0 successes"),
        (solve_beta_geometric, {"a": 0.5, "b": 2.5, "k": 1}, "exactly 1 success,"),
        (solve_beta_geometric, {"a": 900, "b": 12, "k": 40}, "exactly 40 successes"),
        (solve_t_predictive, {"data": [9.8, 10.4], "level": 0.5}, "9.8 and 10.4"),
        (solve_t_predictive, {"data": [0.25, 1.5, 2.125] * 4, "level": 0.99}, "1.5 and 2.125"),
    ],
    ids=lambda value: get_slug(value) if callable(value) else "",
)
def test_values_outside_the_drawn_ranges_give_the_textbook_answer(solve, given, expected_text):
    variant = bank()[get_slug(solve)].given(**given)
    assert variant.key == pytest.approx(solve(**given), rel=1e-5)
    assert expected_text in " ".join(variant.question.split())
    assert variant.solution


def solve_normal_measurement_study(prior_mean, prior_sd, sigma, readings, level, target, limit, **_):
    posterior = condition_on_readings(prior_mean, prior_sd, sigma, readings)
    predictive = stats.norm(posterior.mean(), np.hypot(posterior.std(), sigma))
    further = next(
        extra
        for extra in count()
        if condition_on_readings(0, prior_sd, sigma, np.zeros(len(readings) + extra)).std() <= target
    )
    intervals = [posterior.interval(level), predictive.interval(level)]
    conclusions = ["both-above", "mean-above", "undecided", "mean-below", "both-below"]
    return posterior.stats(), *intervals, further, conclusions[int((np.array(intervals) < limit).sum())]


def test_every_part_of_the_normal_study_matches_linear_algebra():
    conclusions = set()
    for seed in range(25):
        variant = bank()["normal-measurement-study"].draw(seed)
        moments, interval, predictive, further, conclusion = solve_normal_measurement_study(**variant.params)
        keys = [part.key for part in variant.parts]
        assert keys[0].components == pytest.approx(moments)
        assert keys[1:] == [pytest.approx(interval), pytest.approx(predictive), further, conclusion]
        conclusions.add(conclusion)
    assert len(conclusions) == 5


def test_a_wrong_posterior_costs_only_its_own_part_of_the_normal_study():
    given = {"sigma": 4, "prior_sd": 4, "prior_mean": 40, "readings": [41, 44, 47], "level": 0.9}
    variant = bank()["normal-measurement-study"].given(**given, target=0.9, limit=47)
    # Without the prior, the posterior has mean 44 and variance 16 / 3.
    answers = {
        "posterior": "N(44, 5.333)",
        "interval": "(40.2, 47.8)",
        "predictive": "(36.4, 51.6)",
        "further": "17",
        "conclusion": "undecided",
    }
    outcomes = [verdict.outcome for verdict in variant.mark_parts(answers).values()]
    assert outcomes == ["wrong", "right", "right", "right", "right"]
