"""Drawn data agree with the prior, by prior predictive distributions from SciPy.

`excluded-value` and `error-excluded-truth` are left out, because their subject is a prior that excludes the
truth. Where several exact or normal models are compared, at least one must have predicted the data.
"""

import numpy as np
import pytest
from scipy import special, stats

from bayes_engine import bank

MIN_TAIL = 0.01


def calculate_count_tail(family, x, *parameters):
    return np.minimum(family.cdf(x, *parameters), family.sf(np.subtract(x, 1), *parameters))


def calculate_beta_tail(a, b, x, n, **_):
    return calculate_count_tail(stats.betabinom, x, n, a, b).min()


def calculate_batch_tail(a, b, counts, sizes):
    return calculate_beta_tail(a, b, [*counts, sum(counts)], [*sizes, sum(sizes)])


def calculate_normal_tail(prior_mean, prior_sd, sigma, n, xbar=None, average=None, **_):
    difference = (average if xbar is None else xbar) - prior_mean
    return stats.norm.sf(abs(difference), 0, np.hypot(prior_sd, sigma / n**0.5))


def calculate_mixture_tail(weights, rates, x, n):
    return min(stats.binom.cdf(x, n, rates) @ weights, stats.binom.sf(x - 1, n, rates) @ weights)


def calculate_gamma_tail(shape, rate, total, exposure, **_):
    return calculate_count_tail(stats.nbinom, total, shape, rate / (rate + exposure))


def calculate_trend_tail(n, doses, responses, alpha_sd, beta_sd, **_):
    """Simulate the sum of dose times response, which is the data's evidence about the slope."""
    rng = np.random.default_rng(0)
    alpha, beta = rng.normal(0, [alpha_sd, beta_sd], (4000, 2)).T[:, :, None]
    trends = rng.binomial(int(n), special.expit(alpha + beta * doses)) @ doses
    return np.mean(trends >= np.dot(responses, doses) - 1e-9)


BETA_SLUGS = [
    "beta-binomial-count",
    "beta-binomial-study",
    "beta-equal-tailed",
    "beta-map",
    "beta-mean",
    "beta-posterior",
    "beta-sd",
    "beta-update",
    "bf-point-vs-beta",
    "data-weight",
    "error-wilson",
    "marginal-likelihood",
    "match-the-curves",
    "next-all-succeed",
    "next-trial",
    "posterior-median",
    "posterior-tail",
    "predictive-variance",
    "prove-beta-conjugacy",
    "sketch-prior-likelihood-posterior",
    "sketch-three-priors",
    "write-the-kernel",
    "chain-file-interval",
    "run-two-proportions",
]
NORMAL_SLUGS = [
    "error-added-variances",
    "error-confidence-claim",
    "normal-credible",
    "normal-mean",
    "prove-normal-conjugacy",
]
TAILS = {
    **dict.fromkeys(BETA_SLUGS, calculate_beta_tail),
    **dict.fromkeys(NORMAL_SLUGS, calculate_normal_tail),
    "gamma-poisson-mean": calculate_gamma_tail,
    "run-logistic": calculate_trend_tail,
    "jeffreys-mean": lambda x, n, **_: calculate_beta_tail(0.5, 0.5, x, n),
    "read-the-kernel": lambda p, q, x, y, **_: calculate_beta_tail(p + 1, q + 1, x, x + y),
    "prior-sensitivity": lambda firsts, seconds, x, n, **_: calculate_beta_tail(firsts, seconds, x, n),
    "prove-weighted-average": lambda a, b, x, n: calculate_beta_tail(a, b, [x, 10 * x], [n, 10 * n]),
    "prove-order-of-updates": lambda a, b, x, n, y, m: calculate_batch_tail(a, b, [x, y], [n, m]),
    "beta-batches": lambda a, b, x1, n1, x2, n2, **_: calculate_batch_tail(a, b, [x1, x2], [n1, n2]),
    "discrete-posterior": lambda prior, values, x, n, **_: calculate_mixture_tail(prior, values, x, n),
    "grid-approximation": lambda priors, values, x, n, **_: calculate_mixture_tail(priors, values, x, n),
    "discrete-next": lambda priors, rates, x, n, **_: calculate_mixture_tail(priors, rates, x, n),
    "bf-two-points": lambda theta0, theta1, x, n, **_: calculate_count_tail(
        stats.binom, x, n, [theta0, theta1]
    ).max(),
    "occam-width": lambda estimate, wide, se, **_: calculate_normal_tail(0, wide, se, 1, estimate),
    "run-hierarchical": lambda estimates, errors, mu_sd, **_: calculate_normal_tail(
        0, mu_sd, np.linalg.norm(errors), len(errors) ** 2, np.mean(estimates)
    ),
}


@pytest.mark.parametrize("slug", TAILS)
def test_no_draw_contradicts_the_prior(slug):
    problem = bank()[slug]
    for seed in range(4 if problem.sampler else 40):
        params = problem.draw(seed).params
        assert TAILS[slug](**params) > MIN_TAIL, params


def test_one_success_in_22_contradicts_an_optimistic_prior():
    assert calculate_beta_tail(6, 1, 1, 22) == pytest.approx(7 / special.comb(28, 6))
