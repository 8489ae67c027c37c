"""Compares `odds-ratio-by-simulation` and `metropolis-by-hand` with SciPy's distributions."""

import numpy as np
import pytest
from scipy import optimize, stats

from bayes_engine import bank
from bayes_engine.expressions.evaluation import evaluate_tree
from tests.bayes_engine.library.assertions import assert_keys_match


def solve_odds_ratio_by_simulation(a, b, x, n, level, **_):
    first, second = (stats.betaprime(a + count, b + size - count) for count, size in zip(x, n, strict=True))
    second_odds = second.ppf((np.arange(2000) + 0.5) / 2000)
    return [
        optimize.brentq(lambda ratio, p: first.cdf(ratio * second_odds).mean() - p, 0.01, 100, args=(p,))
        for p in ((1 - level) / 2, (1 + level) / 2)
    ]


def test_the_odds_ratio_interval_agrees_with_the_distributions_of_the_two_odds():
    assert_keys_match("odds-ratio-by-simulation", solve_odds_ratio_by_simulation, draws=6, rel=5e-4)


def test_simulations_of_the_stated_size_are_accepted():
    rng = np.random.default_rng(0)
    for seed in range(20):
        variant = bank()["odds-ratio-by-simulation"].draw(seed)
        a, b, x, n, level = (np.array(variant.params[name]) for name in ("a", "b", "x", "n", "level"))
        rates = rng.beta(a + x, b + n - x, (20_000, 2))
        ends = np.quantile(np.divide(*(rates / (1 - rates)).T), [(1 - level) / 2, (1 + level) / 2])
        assert variant.mark("({:.2f}, {:.2f})".format(*ends)).outcome == "right"


def run_metropolis(n, prior_sd, total, start, proposals, uniforms, **_):
    """Return the unnormalised posterior density as a function, and the recorded states."""

    def calculate_density(theta):
        return stats.poisson.pmf(total, n * np.asarray(theta)) * stats.halfnorm.pdf(theta, scale=prior_sd)

    states = [start]
    for proposal, uniform in zip(proposals, uniforms, strict=True):
        is_accepted = uniform * calculate_density(states[-1]) < calculate_density(proposal)
        states.append(proposal if is_accepted else states[-1])
    return calculate_density, states[1:]


@pytest.mark.parametrize("seed", range(12))
def test_each_part_of_the_metropolis_study_agrees_with_a_plain_loop(seed):
    variant = bank()["metropolis-by-hand"].draw(seed)
    params, keys = variant.params, {part.name: part.key for part in variant.parts}
    calculate_density, states = run_metropolis(**params)
    points = np.linspace(0.5, 8, 9)
    log_kernel = evaluate_tree(keys["kernel"].tree, {"theta": points}).log
    assert np.ptp(log_kernel - np.log(calculate_density(points))) < 1e-6
    assert keys["heights"] == pytest.approx(
        calculate_density(params["proposals"]) / calculate_density(params["start"])
    )
    assert keys["states"] == pytest.approx(states)
    assert keys["estimate"] == pytest.approx(np.mean(states))
    # A normal random walk accepts (2 / pi) arctan(2 SD / step) of its proposals, and is best at 2.4 SDs.
    relative_step = 2 / np.tan(np.pi / 2 * params["accepted"] / params["iterations"]) / 2.4
    is_expected = {
        "enlarge": relative_step < 0.2,
        "keep": 0.7 < relative_step < 1.4,
        "shrink": relative_step > 5,
    }
    assert is_expected[keys["diagnosis"]]
