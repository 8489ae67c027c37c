"""Paper tasks have no key, so the numbers printed in their solutions are checked instead.

Each solver takes a task's parameters, and gives numbers that its solution must print, reached without the
formulas that the task derives. Its assertions are what the solution claims for every draw.
"""

import re
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import get_slug
from tests.bayes_engine.library.decision_solvers import calculate_test_value, minimise_linear_loss

GRID = np.linspace(0, 1, 20_001)[1:-1]


def integrate_function(function, low=0, high=1):
    return integrate.quad(function, low, high)[0]


def calculate_moments(points, weights):
    mean = np.average(points, weights=weights)
    return mean, np.average((points - mean) ** 2, weights=weights)


def calculate_beta_grid_posterior(a, b, x, n):
    weights = stats.beta.pdf(GRID, a, b) * stats.binom.pmf(x, n, GRID)
    return weights / weights.sum()


def calculate_normal_grid_posterior(prior_mean, prior_sd, sigma, n, average):
    line = np.linspace(prior_mean - 40, prior_mean + 40, 40_001)
    weights = stats.norm.pdf(line, prior_mean, prior_sd) * stats.norm.pdf(average, line, sigma / n**0.5)
    return line, weights / weights.sum()


def apply_bayes_rule(prior, hit, false_alarm):
    return prior * hit / np.dot([prior, 1 - prior], [hit, false_alarm])


def solve_prove_beta_conjugacy(a, b, x, n):
    return [1 / integrate_function(lambda t: t ** (a - 1) * (1 - t) ** (b - 1) * t**x * (1 - t) ** (n - x))]


def solve_prove_weighted_average(a, b, x, n):
    means = [GRID @ calculate_beta_grid_posterior(a, b, times * x, times * n) for times in (1, 10)]
    return [*means, *((mean - a / (a + b)) / (x / n - a / (a + b)) for mean in means)]


def solve_prove_normal_conjugacy(**given):
    return calculate_moments(*calculate_normal_grid_posterior(**given))


def solve_prove_order_of_updates(a, b, x, n, y, m):
    mean, variance = calculate_moments(
        GRID, calculate_beta_grid_posterior(a, b, x, n) * stats.binom.pmf(y, m, GRID)
    )
    return np.array([mean, 1 - mean]) * (mean * (1 - mean) / variance - 1)


def solve_prove_jeffreys_prior(x, n):
    """The prior comes from the variance of the score on the log-odds scale, which is that of the count."""
    rates = 1 / (1 + np.exp(-np.linspace(-25, 25, 2001)))
    return [calculate_moments(rates, stats.binom.std(n, rates) * stats.binom.pmf(x, n, rates))[0]]


def solve_prove_map_is_mle(x, n):
    odds = np.geomspace(0.01, 20, 60_001)
    density = np.gradient(stats.beta.cdf(odds / (1 + odds), x + 1, n - x + 1), odds)
    return [odds[density.argmax()], odds[stats.binom.pmf(x, n, odds / (1 + odds)).argmax()]]


def solve_prove_predictive_variance(a, b, m):
    return [stats.betabinom.var(m, a, b), stats.binom.var(m, a / (a + b))]


def solve_prove_odds_form(prior, hit, false_alarm):
    return [apply_bayes_rule(prior, hit, false_alarm)]


def solve_prove_detailed_balance(f, out, back):
    ratio = f[1] * back / (f[0] * out)
    there, home = out * min(1, ratio), back * min(1, 1 / ratio)
    assert np.dot(f, [[1 - there, there], [home, 1 - home]]) == pytest.approx(f)
    return [there, home]


def solve_prove_gibbs_accepts(p):
    return np.array(p[:2]) / sum(p[:2])


def solve_prove_best_quantile(average, under, over):
    return [minimise_linear_loss(stats.expon(scale=average), under, over)]


def solve_error_value_of_a_test(prior, gain, loss, hit, specificity, **_):
    payoffs = [[gain, -loss], [0, 0]]
    return [
        apply_bayes_rule(prior, hit, 1 - specificity),
        apply_bayes_rule(prior, 1 - hit, specificity),
        calculate_test_value(payoffs, prior, hit, 1 - specificity),
        calculate_test_value(payoffs, prior, 1, 0),
    ]


def solve_sketch_prior_likelihood_posterior(a, b, x, n, **_):
    curves = [
        calculate_beta_grid_posterior(a, b, 0, 0),
        calculate_beta_grid_posterior(1, 1, x, n),
        calculate_beta_grid_posterior(a, b, x, n),
    ]
    sds = [calculate_moments(GRID, curve)[1] ** 0.5 for curve in curves]
    assert np.argmin(sds) == np.argmax([curve.max() for curve in curves]) == 2
    return [*sds, *(GRID[curve.argmax()] for curve in curves)]


def solve_sketch_three_priors(a, b, x, n, **_):
    curves = [calculate_beta_grid_posterior(*prior, x, n) for prior in zip(a, b, strict=True)]
    means, variances = np.transpose([calculate_moments(GRID, curve) for curve in curves])
    assert means[0] < 0.5 < means[2]
    assert variances.argmax() == np.argmin([curve.max() for curve in curves]) == 1
    return [*means, *(GRID[curve.argmax()] for curve in curves)]


def solve_sketch_flat_prior(odds, reach):
    return [stats.betaprime.cdf(odds, 1, 1), integrate_function(stats.logistic.pdf, -reach, reach)]


def solve_sketch_two_intervals(a, b, level, **_):
    density = stats.beta.pdf(GRID, a, b)
    order = density.argsort()[::-1]
    highest = GRID[order[density[order].cumsum() <= level * density.sum()]]
    centres = [GRID[density.argmax()], stats.beta.median(a, b), stats.beta.mean(a, b)]
    assert sorted(centres)[1] == centres[1]
    return [*centres, *stats.beta.interval(level, a, b), highest.min(), highest.max()]


def solve_sketch_prior_predictives(n, theta, **_):
    numbers = []
    for size in (n, 10 * n):
        counts = np.arange(size + 1)
        factors = stats.binom.pmf(counts, size, theta) / stats.betabinom.pmf(counts, size, 1, 1)
        assert max(factors[0], factors[-1]) < 1
        numbers += [factors.max(), *counts[factors > 1][[0, -1]] / size]
    return numbers


def solve_sketch_traces(sd, steps, **_):
    """A normal random walk on a normal target accepts (2 / pi) arctan(2 SD / step) of its proposals."""
    return 200 / np.pi * np.arctan(2 * sd / np.array(steps))


def solve_error_base_rate(prevalence, sensitivity, specificity, **_):
    once = apply_bayes_rule(prevalence, sensitivity, 1 - specificity)
    twice = apply_bayes_rule(once, sensitivity, 1 - specificity)
    assert twice < 1 - (1 - sensitivity) ** 2
    return [once, twice]


def solve_error_confidence_claim(prior_mean, prior_sd, sigma, n, average, ends, **_):
    line, weights = calculate_normal_grid_posterior(prior_mean, prior_sd, sigma, n, average)
    mean, variance = calculate_moments(line, weights)
    assert ends == pytest.approx(stats.norm.interval(0.95, average, sigma / n**0.5), abs=1e-3)
    return [mean, variance**0.5, np.diff(np.interp(ends, line, weights.cumsum() - weights / 2))[0]]


def solve_error_excluded_truth(cap, x, n, **_):
    assert GRID[(calculate_beta_grid_posterior(1, 1, x, n) * (cap >= GRID)).argmax()] == pytest.approx(
        cap, abs=1e-4
    )
    return [stats.binom.pmf(x, n, cap) / stats.binom.pmf(x, n, cap - 0.05)]


def solve_error_added_variances(prior_mean, prior_sd, sigma, n, average, **_):
    mean, variance = calculate_moments(
        *calculate_normal_grid_posterior(prior_mean, prior_sd, sigma, n, average)
    )
    return [mean, variance, 1.96 * variance**0.5]


def solve_error_plug_in(a, b, high, **_):
    forecast = stats.betabinom(20, a, b)
    assert forecast.sf(high - 1) > 2 * stats.binom.sf(high - 1, 20, a / (a + b))
    return [forecast.mean(), forecast.var(), forecast.sf(high - 1)]


def solve_error_evidence(x, n, prior, factor, **_):
    exact = stats.binom.pmf(x, n, 0.5) / integrate_function(lambda t: stats.binom.pmf(x, n, t))
    return [stats.binomtest(int(x), int(n)).pvalue, exact, apply_bayes_rule(prior, factor, 1)]


def solve_error_one_chain(true_centre, true_sd, ess, **_):
    draws = true_sd * stats.zscore(np.arange(ess), ddof=1)
    return [stats.sem(draws), *stats.norm.interval(0.95, true_centre, true_sd)]


def solve_error_regression_forecast(
    n, sigma, squares, prior_mean, prior_sd, estimate, y_mean, distance, reported_interval, **_
):
    slopes, weights = calculate_normal_grid_posterior(prior_mean, prior_sd, sigma, squares, estimate)
    mean, variance = calculate_moments(y_mean + distance * slopes, weights)
    sd = np.linalg.norm([variance**0.5, sigma / n**0.5, sigma])
    interval = stats.norm.interval(0.95, mean, sd)
    assert reported_interval != pytest.approx(interval, abs=0.4)
    return [slopes @ weights, sd, *interval]


def solve_error_logistic_report(alpha, beta, ends, x, gap, **_):
    def calculate_odds(slope, at):
        return stats.logistic.cdf(alpha + slope * at) / stats.logistic.sf(alpha + slope * at)

    return [
        stats.logistic.cdf(alpha + beta * x),
        optimize.brentq(lambda at: calculate_odds(beta, at) - 1, 0, 30),
        calculate_odds(beta, 1) / calculate_odds(beta, 0),
        *(calculate_odds(end, gap) / calculate_odds(end, 0) for end in ends),
    ]


def solve_error_wilson(x, n, a, b, **_):
    def calculate_score(rate):
        return abs(x - n * rate) / stats.binom.std(n, rate) - 1.96

    posterior = calculate_beta_grid_posterior(a, b, x, n)
    mode, mean = GRID[posterior.argmax()], GRID @ posterior
    assert abs(mean - x / n) < abs(mode - x / n)
    return [
        optimize.brentq(calculate_score, 1e-6, x / n),
        optimize.brentq(calculate_score, x / n, 1 - 1e-6),
        mode,
        mean,
    ]


def solve_error_partial_pooling(mu, observed_variance, sigma, n, y, **_):
    tau = optimize.brentq(lambda tau: np.hypot(tau, sigma / n**0.5) ** 2 - observed_variance, 0, 100)
    mean, variance = calculate_moments(*calculate_normal_grid_posterior(mu, tau, sigma, n, y))
    larger_sample_mean, _ = calculate_moments(*calculate_normal_grid_posterior(mu, tau, sigma, 4 * n, y))
    assert abs(larger_sample_mean - y) < abs(mean - y)
    return [tau**2, mean, variance, larger_sample_mean]


def solve_prove_shrinkage_pays(sigma, tau):
    """Three-point Gauss-Hermite quadrature is exact for a squared error. The population mean is 0."""
    nodes, probabilities = np.array([-1, 0, 1]) * 3**0.5, np.array([1, 4, 1]) / 6

    def calculate_risk(weight, theta):
        return probabilities @ (weight * (theta + sigma * nodes) - theta) ** 2

    best = optimize.minimize_scalar(
        lambda weight: probabilities @ [calculate_risk(weight, theta) for theta in tau * nodes]
    )
    distance = optimize.brentq(lambda theta: calculate_risk(best.x, theta) - calculate_risk(1, theta), 0, 100)
    return [best.fun, distance, 200 * stats.norm.sf(distance, scale=tau)]


def solve_error_predictive_check(shape, n, total, zero_count, tie_count, above_count, **_):
    posterior, rates = stats.gamma(shape + total, scale=1 / (1 + n)), 6 * GRID
    exact_tail = np.average(stats.binom.sf(zero_count - 1, n, np.exp(-rates)), weights=posterior.pdf(rates))
    estimate = stats.binomtest(int(tie_count + above_count), 1000, exact_tail)
    assert estimate.pvalue > 1e-4
    return [estimate.statistic, n * posterior.mean()]


def solve_prove_check_of_the_mean(n, sigma, sample_sd):
    sample = sample_sd * stats.zscore(np.arange(n), ddof=1)
    sum_squares = np.sum(sample**2)
    return [sum_squares / sigma**2, stats.gamma.sf(sum_squares, (n - 1) / 2, scale=2 * sigma**2)]


TASKS = {get_slug(solve): solve for name, solve in list(globals().items()) if name.startswith("solve_")}


def is_printed(number, text):
    """Whether some number in the text is this one, to two figures or more."""
    for digits in re.findall(r"\d+(?:\.\d+)?", text.replace("\\,", "").replace("\u202f", "")):
        half_unit = 0.5 * 10.0 ** -len(digits.partition(".")[2])
        if abs(float(digits) - number) <= min(half_unit, 0.06 * number) + 2e-4 * number + 5e-5:
            return True
    return False


@pytest.mark.parametrize("slug", TASKS)
def test_the_solution_prints_the_numbers_that_another_route_gives(slug):
    for seed in range(8):
        variant = bank()[slug].draw(seed)
        missing = [
            number for number in TASKS[slug](**variant.params) if not is_printed(number, variant.solution)
        ]
        assert missing == [], variant.params


def test_a_slightly_inaccurate_number_does_not_count_as_printed():
    assert is_printed(0.2687, "about 0.269.")
    assert not is_printed(0.2687, "about 0.268, 0.3 or 0.")


def test_every_paper_task_is_checked_here():
    tasks = {slug: problem.spec.answer.task for slug, problem in bank().items() if problem.kind == "paper"}
    assert tasks.keys() == TASKS.keys()
    assert Counter(tasks.values()) == {"proof": 13, "sketch": 6, "find-the-error": 13}


@pytest.mark.parametrize("slug", TASKS)
def test_the_rubric_adds_up_to_ten(slug):
    assert sum(points for points, _ in bank()[slug].draw(0).rubric) == 10


@pytest.mark.parametrize("slug", [slug for slug in TASKS if slug.startswith("sketch")])
def test_a_sketch_has_axes_to_draw_on_and_a_drawn_answer(slug):
    variant = bank()[slug].draw(0)
    assert "(figure:" in variant.question
    assert "(figure:" in variant.solution
