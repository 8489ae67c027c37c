"""Compares the key of each closed-form Monte Carlo problem with an independent calculation."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def make_sample_with_moments(size, mean, sd):
    return mean + sd * stats.zscore(np.arange(int(size)), ddof=1)


def solve_mcse(sd, ess, **_):
    return stats.sem(make_sample_with_moments(ess, 0, sd))


def solve_ess(draws, rho, **_):
    return draws / sum(rho ** abs(lag) for lag in range(-2000, 2001))


def solve_iterations_needed(sd, target, draws, ess, **_):
    return optimize.brentq(lambda n: sd / np.sqrt(n * ess / draws) - target, 1, 1e9)


def solve_importance_ess(weights, **_):
    return len(weights) / (1 + stats.variation(weights) ** 2)


def solve_r_hat(n, means, sds, **_):
    chains = [make_sample_with_moments(n, mean, sd) for mean, sd in zip(means, sds, strict=True)]
    return np.sqrt(1 + (stats.f_oneway(*chains).statistic - 1) / n)


def solve_function_of_draws(story, draws, burn_in, **_):
    function = {"odds": lambda p: 1 / (1 / p - 1), "waiting": np.reciprocal, "growth": np.exp}[story]
    return function(np.array(draws, dtype=float)[int(burn_in) :]).mean()


def solve_metropolis_accept(logs, priors, likelihoods, **_):
    current, proposed = np.prod(np.exp([priors, likelihoods]) if logs else [priors, likelihoods], axis=0)
    return min(1, proposed / current)


def solve_hastings_accept(power, rate, proposal, current, proposed, usual=1, **_):
    def calculate_flow(start, end):
        offered = {
            "uniform": stats.uniform.pdf(end, start / 2, 1.5 * start),
            "centred": stats.expon.pdf(end, scale=start),
            "independent": stats.expon.pdf(end, scale=usual),
        }
        return stats.gamma.pdf(start, power + 1, scale=1 / rate) * offered[proposal]

    return min(1, calculate_flow(proposed, current) / calculate_flow(current, proposed))


def solve_walk_the_chain(start, height, proposals, heights, uniforms, **_):
    path = [(start, height)]
    for proposal, there, uniform in zip(proposals, heights, uniforms, strict=True):
        path.append((proposal, there) if uniform * path[-1][1] < there else path[-1])
    return np.mean([state for state, _ in path[1:]])


def solve_chain_stays_put(weights, ab, ac, bc, here, **_):
    at = int(here) - 1
    offers = [[1 - ab - ac, ab, ac], [ab, 1 - ab - bc, bc], [ac, bc, 1 - ac - bc]][at]
    refused = [max(0, 1 - Fraction(weight) / Fraction(weights[at])) for weight in weights]
    return offers[at] + sum(offer * chance for offer, chance in zip(offers, refused, strict=True))


def solve_gibbs_conditional(mean_1, mean_2, sd_1, sd_2, rho, new, **_):
    covariance = rho * sd_1 * sd_2
    joint = stats.multivariate_normal([mean_1, mean_2], [[sd_1**2, covariance], [covariance, sd_2**2]])
    line = mean_2 + sd_2 * np.linspace(-12, 12, 481)
    return np.average(line, weights=joint.pdf([(new, value) for value in line]))


SOLVERS = {
    get_slug(solve): solve
    for solve in (
        *(
            solve_mcse,
            solve_ess,
            solve_iterations_needed,
            solve_importance_ess,
            solve_r_hat,
            solve_function_of_draws,
        ),
        *(
            solve_metropolis_accept,
            solve_hastings_accept,
            solve_walk_the_chain,
            solve_chain_stays_put,
            solve_gibbs_conditional,
        ),
    )
}


@pytest.mark.parametrize("slug", SOLVERS)
def test_drawn_keys_agree_with_an_independent_route(slug):
    assert_keys_match(slug, SOLVERS[slug])


@pytest.mark.parametrize("slug", SOLVERS)
def test_the_examples_agree_with_the_same_route(slug):
    for example in bank()[slug].spec.example:
        assert SOLVERS[slug](**example.given) == pytest.approx(example.key, rel=1e-6)


def test_no_draw_has_a_mistake_just_below_one_that_would_be_taken_for_certain_acceptance():
    variant = bank()["metropolis-accept"].given(logs=1, priors=[0, 0.42], likelihoods=[-56.8, -57.36])
    assert variant.mistakes["divides-logs"] == pytest.approx(0.9975, abs=1e-4)
    assert "give the same answer" in variant.answer_type.find_rejection_reason(
        variant.problem, variant.scope, variant.scheme
    )
