from itertools import count

import numpy as np
import pytest
from scipy import optimize, special, stats

from bayes_engine import bank
from bayes_engine.expressions.evaluation import evaluate_tree
from tests.bayes_engine.library.assertions import assert_keys_match

NODES, WEIGHTS = special.roots_legendre(400)
# With θ = sin²(angle), densities that have a pole at 0 or 1 become smooth.
ANGLE = (NODES + 1) * np.pi / 4
THETA, THETA_WEIGHTS = np.sin(ANGLE) ** 2, WEIGHTS * np.sin(2 * ANGLE) * np.pi / 4


def calculate_moments(points, weights):
    mean = np.average(points, weights=weights)
    return mean, np.average((points - mean) ** 2, weights=weights) ** 0.5


def calculate_proportion_posterior(a, b, *batches):
    weights = THETA_WEIGHTS * stats.beta.pdf(THETA, a, b)
    for x, n in batches:
        weights = weights * stats.binom.pmf(x, n, THETA)
    return calculate_moments(THETA, weights)


def fit_beta(mean, sd):
    """The Beta parameters that have these moments, by root finding."""
    worth = optimize.brentq(lambda s: stats.beta.std(mean * s, (1 - mean) * s) - sd, 0.01, 1e4)
    return mean * worth, (1 - mean) * worth


def solve_beta_mean(a, b, x, n, **_):
    return calculate_proportion_posterior(a, b, (x, n))[0]


def solve_data_weight(a, b, n, **_):
    return solve_beta_mean(a, b, n, n) - solve_beta_mean(a, b, 0, n)


def calculate_normal_posterior(prior_sd, sigma, n, prior_mean=0, xbar=0, **_):
    mu = prior_mean + 8 * prior_sd * NODES
    prior, likelihood = stats.norm.pdf(mu, prior_mean, prior_sd), stats.norm.pdf(xbar, mu, sigma / n**0.5)
    return calculate_moments(mu, WEIGHTS * prior * likelihood)


def solve_normal_sample_size(prior_sd, sigma, target, **_):
    """Conditions a joint normal on one observation at a time."""
    variance, n = prior_sd**2, 0
    while variance > target**2:
        variance -= variance**2 / (variance + sigma**2)
        n += 1
    return n


def solve_gamma_poisson_mean(shape, rate, total, exposure, **_):
    rates = 30 * (NODES + 1)
    prior = stats.gamma.pdf(rates, shape, scale=1 / rate)
    return calculate_moments(rates, WEIGHTS * prior * stats.poisson.pmf(total, rates * exposure))[0]


def solve_match_the_curves(firsts, seconds, **_):
    logs = stats.beta.logpdf(np.linspace(0.1, 0.9, 9)[:, None], firsts, seconds)
    misfit = np.ptp(logs.sum(axis=1, keepdims=True) - 2 * logs, axis=0)
    return f"posterior-{misfit.argmin() + 1}"


def solve_read_the_kernel(p, q, x, y, **_):
    return 1 / (THETA_WEIGHTS @ (THETA**p * (1 - THETA) ** q * THETA**x * (1 - THETA) ** y))


def solve_trials_to_outweigh(a, b, target, **_):
    return next(n for n in count(1) if (a + n) / (a + b + n) - a / (a + b + n) >= target)


def solve_prior_sensitivity(firsts, seconds, x, n, **_):
    return np.ptp([solve_beta_mean(a, b, x, n) for a, b in zip(firsts, seconds, strict=True)])


def solve_flat_on_another_scale(scale, low, high, **_):
    transform = special.logit if scale == "log odds" else lambda theta: theta / (1 - theta)
    ends = [optimize.brentq(lambda t, end=end: transform(t) - end, 1e-9, 1 - 1e-9) for end in (low, high)]
    return np.diff(stats.uniform.cdf(ends))[0]


def solve_grid_approximation(values, priors, x, n, **_):
    return calculate_moments(np.array(values), priors * stats.binom.pmf(x, n, values))[0]


PRIOR_FAMILIES = {
    "beta": lambda t: [np.log(t), np.log(1 - t)],
    "gamma": lambda t: [np.log(t), t],
    "normal": lambda t: [t, t**2],
    "inverse-gamma": lambda t: [np.log(t), 1 / t],
}
LOG_LIKELIHOODS = {
    "binomial": lambda t: stats.binom.logpmf(3, 8, t),
    "geometric": lambda t: stats.geom.logpmf(4, t),
    "poisson": lambda t: stats.poisson.logpmf(3, t),
    "exponential": lambda t: stats.expon.logpdf(2, scale=1 / t),
    "exponential-mean": lambda t: stats.expon.logpdf(2, scale=t),
    "normal-mean": lambda t: stats.norm.logpdf(2, t),
    "normal-variance": lambda t: stats.norm.logpdf(2, 0, t**0.5),
    "normal-precision": lambda t: stats.norm.logpdf(2, 0, t**-0.5),
}


def solve_which_is_conjugate(story, **_):
    """The one family whose log density is made of the same terms as the log likelihood."""
    points = np.linspace(0.1, 0.9, 9)
    (family,) = (
        name
        for name, terms in PRIOR_FAMILIES.items()
        if np.linalg.lstsq(np.transpose([points**0, *terms(points)]), LOG_LIKELIHOODS[story](points))[1]
        < 1e-18
    )
    return family


def solve_is_it_proper(a, b, n, x, **_):
    """A proper posterior has next to no mass far out on the log-odds scale."""
    logs = special.log_expit([[-200, 200], [200, -200]])
    successes = {"no-successes": 0, "all-successes": n, "some-of-each": x}
    proper = {name for name, k in successes.items() if (logs @ [a + k, b + n - k] < -20).all()}
    return {
        frozenset(): "none",
        frozenset(successes): "all-three",
        frozenset({"some-of-each"}): "mixed-only",
        frozenset({"some-of-each", "all-successes"}): "with-a-success",
        frozenset({"some-of-each", "no-successes"}): "with-a-failure",
    }[frozenset(proper)]


def solve_excluded_value(low, high, truth, leak, **_):
    points = np.arange(1, 1000) / 1000
    prior = np.where((low <= points) & (points <= high), 1, leak)
    with np.errstate(divide="ignore"):
        peak = points[np.argmax(np.log(prior) + stats.binom.logpmf(round(1e6 * truth), 1e6, points))]
    return {low: "lower-end", high: "upper-end", truth: "true-value"}[peak]


def solve_discrete_posterior(values, prior, x, n, **_):
    weights = prior * stats.beta.pdf(values, x + 1, n - x + 1)
    return tuple(weights / weights.sum())


SOLVERS = {
    "discrete-posterior": solve_discrete_posterior,
    "which-is-conjugate": solve_which_is_conjugate,
    "beta-update": lambda a, b, x, n, **_: fit_beta(*calculate_proportion_posterior(a, b, (x, n)))[1],
    "beta-batches": lambda a, b, x1, n1, x2, n2, **_: fit_beta(
        *calculate_proportion_posterior(a, b, (x1, n1), (x2, n2))
    )[0],
    "read-the-kernel": solve_read_the_kernel,
    "beta-mean": solve_beta_mean,
    "data-weight": solve_data_weight,
    "trials-to-outweigh": solve_trials_to_outweigh,
    "prior-sensitivity": solve_prior_sensitivity,
    "elicit-beta": lambda m, s, **_: sum(fit_beta(m, s)),
    "jeffreys-mean": lambda x, n, **_: solve_beta_mean(0.5, 0.5, x, n),
    "flat-on-another-scale": solve_flat_on_another_scale,
    "is-it-proper": solve_is_it_proper,
    "excluded-value": solve_excluded_value,
    "normal-mean": lambda **params: calculate_normal_posterior(**params)[0],
    "normal-sd": lambda **params: calculate_normal_posterior(**params)[1],
    "normal-sample-size": solve_normal_sample_size,
    "gamma-poisson-mean": solve_gamma_poisson_mean,
    "match-the-curves": solve_match_the_curves,
    "grid-approximation": solve_grid_approximation,
}


@pytest.mark.parametrize("seed", range(10))
def test_the_beta_posterior_has_the_moments_from_quadrature(seed):
    variant = bank()["beta-posterior"].draw(seed)
    a, b, x, n = (variant.params[name] for name in "abxn")
    assert variant.key.family.name == "Beta"
    assert variant.key.components == pytest.approx(fit_beta(*calculate_proportion_posterior(a, b, (x, n))))


@pytest.mark.parametrize("seed", range(10))
def test_the_kernel_is_proportional_to_prior_times_likelihood(seed):
    variant = bank()["write-the-kernel"].draw(seed)
    a, b, x, n = (variant.params[name] for name in "abxn")
    points = np.linspace(0.05, 0.95, 7)
    log_kernel = evaluate_tree(variant.key.tree, {"theta": points}).log
    log_product = stats.beta.logpdf(points, a, b) + stats.binom.logpmf(x, n, points)
    assert np.ptp(log_kernel - log_product) < 1e-9


@pytest.mark.parametrize("slug", SOLVERS)
def test_the_key_agrees_with_a_numerical_route(slug):
    assert_keys_match(slug, SOLVERS[slug])
