"""Keys of the problems on Gamma, inverse Gamma, Pareto, Dirichlet and mixture priors, and on elicitation."""

from collections import Counter

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug

# Equal steps in the logarithm of a positive parameter, so the quadrature weight of a point is its value.
POSITIVE_GRID = np.geomspace(1e-16, 1e5, 6000)
NODES, WEIGHTS = special.roots_legendre(200)
THETA = (NODES + 1) / 2


def calculate_moments(points, weights):
    mean = np.average(points, weights=weights)
    return mean, np.average((points - mean) ** 2, weights=weights)


def calculate_positive_moments(log_density):
    """Return the mean and variance of the unnormalised `log_density` on `POSITIVE_GRID`."""
    return calculate_moments(POSITIVE_GRID, POSITIVE_GRID * special.softmax(log_density))


def calculate_rate_log_density(shape, rate, counts, exposures):
    log_likelihood = stats.poisson.logpmf(counts, np.outer(POSITIVE_GRID, exposures)).sum(axis=1)
    return stats.gamma.logpdf(POSITIVE_GRID, shape, scale=1 / rate) + log_likelihood


def fit_gamma(shape, rate, counts, exposures):
    """Return the shape and rate of the Gamma that has the posterior's mean and variance."""
    mean, variance = calculate_positive_moments(calculate_rate_log_density(shape, rate, counts, exposures))
    return mean**2 / variance, mean / variance


def fit_beta(a, b, x, n):
    """Return the parameters of the Beta that has the posterior's mean and variance."""
    weights = WEIGHTS * stats.beta.pdf(THETA, a, b) * stats.binom.pmf(x, n, THETA)
    mean, variance = calculate_moments(THETA, weights)
    total = mean * (1 - mean) / variance - 1
    return mean * total, (1 - mean) * total


def solve_gamma_posterior(shape, rate, counts, exposures, **_):
    return fit_gamma(shape, rate, counts, exposures)


def solve_normal_posterior(prior_mean, prior_sd, sigma, data, **_):
    mu = prior_mean + 8 * prior_sd * NODES
    likelihood = stats.norm.pdf(data, mu[:, None], sigma).prod(axis=1)
    return calculate_moments(mu, WEIGHTS * stats.norm.pdf(mu, prior_mean, prior_sd) * likelihood)


def solve_gamma_exponential_mean(shape, rate, n, total, **_):
    log_prior = stats.gamma.logpdf(POSITIVE_GRID, shape, scale=1 / rate)
    return calculate_positive_moments(log_prior + stats.gamma.logpdf(total, n, scale=1 / POSITIVE_GRID))[0]


def solve_normal_variance(shape, scale, n, sum_squares, **_):
    log_prior = stats.invgamma.logpdf(POSITIVE_GRID, shape, scale=scale)
    return calculate_positive_moments(log_prior + stats.chi2.logpdf(sum_squares, n, scale=POSITIVE_GRID))[0]


def solve_uniform_bound(shape, least, n, maximum, threshold, **_):
    def calculate_density(theta):
        return stats.pareto.pdf(theta, shape, scale=least) * stats.beta.pdf(maximum, n, 1, scale=theta)

    # With theta = 1 / u, the range of integration is finite.
    def integrate_above(limit):
        breakpoints = [1 / least, 1 / maximum]
        return integrate.quad(
            lambda u: calculate_density(1 / u) / u**2, 0, 1 / limit, points=breakpoints, epsabs=0
        )[0]

    return integrate_above(threshold) / integrate_above(1)


def solve_dirichlet_next(alpha, counts, category, **_):
    extended, n = np.array(counts, dtype=int), int(sum(counts))
    extended[int(category) - 1] += 1
    # The share of the orderings of `extended` that end in `category`.
    ending_share = extended[int(category) - 1] / (n + 1)
    pmf = stats.dirichlet_multinomial.pmf
    return ending_share * pmf(extended, alpha, n + 1) / pmf(np.array(counts, dtype=int), alpha, n)


def solve_mixture_prior_weight(weight, a1, b1, a2, b2, x, n, **_):
    likelihood = WEIGHTS * stats.binom.pmf(x, n, THETA)
    first = weight * stats.beta.pdf(THETA, a1, b1)
    return likelihood @ first / (likelihood @ (first + (1 - weight) * stats.beta.pdf(THETA, a2, b2)))


def solve_jeffreys_poisson(counts, **_):
    # The Jeffreys prior is flat in the square root of the rate.
    roots = 4 * (NODES + 1)
    likelihood = stats.poisson.pmf(counts, roots[:, None] ** 2).prod(axis=1)
    return calculate_moments(roots**2, WEIGHTS * likelihood)[0]


def solve_belief_to_prior(firsts, seconds, low, high, **_):
    priors = stats.beta(firsts, seconds)
    errors = np.maximum(abs(priors.cdf(low) - 0.1), abs(priors.sf(high) - 0.1))
    assert np.sort(errors)[0] < 0.03
    assert np.sort(errors)[1] > 0.09
    return ["low-weak", "low-strong", "high-weak", "high-strong"][errors.argmin()]


def solve_elicit_normal(below, above, low, high, **_):
    def calculate_tail_error(sd):
        mean = optimize.brentq(lambda mean: special.ndtr((low - mean) / sd) - below, low, low + 5 * sd)
        return special.ndtr((mean - high) / sd) - above

    return optimize.brentq(calculate_tail_error, 0.5, 200)


def solve_gamma_interval(shape, rate, total, exposure, level, **_):
    shape_post, rate_post = fit_gamma(shape, rate, [total], [exposure])
    return stats.gamma.interval(level, shape_post, scale=1 / rate_post)


def solve_transformed_interval(a, b, level, **_):
    return stats.betaprime.interval(level, a, b)


def solve_difference_interval(mean1, mean2, sd1, sd2, level, **_):
    weights = 8 * WEIGHTS * stats.norm.pdf(8 * NODES)

    def calculate_cdf_error(end, probability):
        return special.ndtr((end + mean2 + 8 * sd2 * NODES - mean1) / sd1) @ weights - probability

    tails = ((1 - level) / 2, (1 + level) / 2)
    return tuple(optimize.brentq(calculate_cdf_error, -40, 40, args=(tail,)) for tail in tails)


def solve_two_poisson_rates(shape1, rate1, shape2, rate2, **_):
    weights = POSITIVE_GRID * stats.gamma.pdf(POSITIVE_GRID, shape1, scale=1 / rate1)
    return np.average(stats.gamma.cdf(POSITIVE_GRID, shape2, scale=1 / rate2), weights=weights)


def solve_poisson_rates_study(
    shape, rate, count1, exposure1, count2, exposure2, level, horizon, bar, limit, **_
):
    first, second = (
        fit_gamma(shape, rate, [count1], [exposure1]),
        fit_gamma(shape, rate, [count2], [exposure2]),
    )
    larger = solve_two_poisson_rates(*first, *second)
    weights = POSITIVE_GRID * special.softmax(calculate_rate_log_density(shape, rate, [count1], [exposure1]))
    risk = np.average(stats.poisson.sf(0, horizon * POSITIVE_GRID), weights=weights)
    decisions = {
        (True, True): "both-hold",
        (True, False): "first-holds",
        (False, True): "second-holds",
        (False, False): "neither-holds",
    }
    return {
        "first": first,
        "second": second,
        "interval": solve_gamma_interval(shape, rate, count1, exposure1, level),
        "larger": larger,
        "risk": risk,
        "decision": decisions[larger >= bar, risk >= limit],
    }


def solve_prior_sensitivity_study(m, worth, x, n, threshold, bar, **_):
    a = optimize.brentq(lambda a: stats.beta.mean(a, worth - a) - m, 0.01, worth - 0.01)
    expert, flat = fit_beta(a, worth - a, x, n), fit_beta(1, 1, x, n)
    expert_chance, flat_chance = stats.beta.sf(threshold, *expert), stats.beta.sf(threshold, *flat)
    reports = {
        (True, True): "go-under-both",
        (True, False): "go-under-expert",
        (False, True): "go-under-flat",
        (False, False): "stop-under-both",
    }
    return {
        "prior": (a, worth - a),
        "expert_posterior": expert,
        "flat_posterior": flat,
        "expert_chance": expert_chance,
        "flat_chance": flat_chance,
        "report": reports[expert_chance >= bar, flat_chance >= bar],
    }


def assert_key_equals(key, expected):
    """Compare `key` with `expected`, which for a distribution is the tuple of its parameters."""
    if not isinstance(expected, str):
        expected = pytest.approx(expected, rel=1e-6)
    assert getattr(key, "components", key) == expected


@pytest.mark.parametrize(
    "solve",
    [
        solve_gamma_exponential_mean,
        solve_normal_variance,
        solve_uniform_bound,
        solve_dirichlet_next,
        solve_mixture_prior_weight,
        solve_jeffreys_poisson,
        solve_belief_to_prior,
        solve_elicit_normal,
        solve_gamma_interval,
        solve_transformed_interval,
        solve_difference_interval,
        solve_two_poisson_rates,
    ],
)
def test_the_key_agrees_with_another_route(solve):
    assert_keys_match(get_slug(solve), solve)


@pytest.mark.parametrize(
    ("solve", "family"), [(solve_gamma_posterior, "Gamma"), (solve_normal_posterior, "Normal")]
)
def test_the_distribution_has_the_moments_of_the_posterior(solve, family):
    for seed in range(20):
        variant = bank()[get_slug(solve)].draw(seed)
        assert variant.key.family.name == family
        assert_key_equals(variant.key, solve(**variant.params))


@pytest.mark.parametrize("solve", [solve_poisson_rates_study, solve_prior_sensitivity_study])
def test_each_part_agrees_with_another_route(solve):
    for seed in range(15):
        variant = bank()[get_slug(solve)].draw(seed)
        expected = solve(**variant.params)
        assert [part.name for part in variant.parts] == list(expected)
        for part in variant.parts:
            assert_key_equals(part.key, expected[part.name])


@pytest.mark.parametrize(
    ("solve", "params"),
    [
        (solve_gamma_exponential_mean, {"shape": 0.5, "rate": 0.25, "n": 1, "total": 40}),
        (solve_normal_variance, {"shape": 1, "scale": 0.5, "n": 41, "sum_squares": 3.25}),
        (solve_dirichlet_next, {"alpha": [0.5, 0.5], "counts": [0, 9], "category": 1}),
        (solve_normal_variance, {"shape": 0.001, "scale": 0.001, "n": 10, "sum_squares": 40}),
        (solve_dirichlet_next, {"alpha": [0.5, 0.5], "counts": [1, 0], "category": 1}),
        (solve_mixture_prior_weight, {"weight": 1, "a1": 10, "b1": 20, "a2": 20, "b2": 10, "x": 3, "n": 10}),
        (solve_dirichlet_next, {"alpha": [1] * 7, "counts": [3, 0, 8, 1, 1, 2, 5], "category": 7}),
        (solve_mixture_prior_weight, {"weight": 0.5, "a1": 1, "b1": 1, "a2": 30, "b2": 20, "x": 0, "n": 3}),
        (solve_jeffreys_poisson, {"counts": [0, 0, 0]}),
        (solve_uniform_bound, {"shape": 1, "least": 10, "n": 4, "maximum": 14, "threshold": 12}),
        (solve_gamma_interval, {"shape": 1, "rate": 0.5, "total": 0, "exposure": 2.5, "level": 0.5}),
        (solve_two_poisson_rates, {"shape1": 2.5, "rate1": 4, "shape2": 7, "rate2": 4}),
    ],
)
def test_given_parameters_outside_the_drawn_ranges_have_the_right_key(solve, params):
    variant = bank()[get_slug(solve)].given(**params)
    variant.render_all()
    assert_key_equals(variant.key, solve(**params))


@pytest.mark.parametrize("slug", ["belief-to-prior", "poisson-rates-study", "prior-sensitivity-study"])
def test_each_of_four_conclusions_is_often_right(slug):
    key_counts = Counter(bank()[slug].draw(seed).parts[-1].key for seed in range(120))
    assert len(key_counts) == 4
    assert min(key_counts.values()) >= 15


def test_the_rate_with_the_larger_mean_is_probably_the_larger():
    for seed in range(300):
        variant = bank()["two-poisson-rates"].draw(seed)
        params = variant.params
        is_first_mean_larger = params["shape1"] / params["rate1"] > params["shape2"] / params["rate2"]
        assert (variant.key > 0.5) == is_first_mean_larger, params


def test_omitting_the_prior_rate_never_makes_the_posterior_rates_equal():
    for seed in range(150):
        params = bank()["poisson-rates-study"].draw(seed).params
        assert abs(params["exposure1"] - params["exposure2"]) != params["rate"]


def test_one_wrong_posterior_costs_only_its_own_part():
    params = {"m": 0.4, "worth": 20, "x": 18, "n": 30, "threshold": 0.5, "bar": 0.8}
    variant = bank()["prior-sensitivity-study"].given(**params)
    answers = {
        "prior": "Beta(12, 8)",
        "expert_posterior": "Beta(30, 20)",
        "flat_posterior": "Beta(19, 13)",
        "expert_chance": f"{stats.beta.sf(0.5, 30, 20):.3f}",
        "flat_chance": f"{stats.beta.sf(0.5, 19, 13):.3f}",
        "report": "go-under-both",
    }
    outcomes = [verdict.outcome for verdict in variant.mark_parts(answers).values()]
    assert outcomes == ["wrong"] + ["right"] * 5
