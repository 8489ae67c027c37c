"""Compares the regression problems and notes with linear algebra, plain grids and optimisation."""

import re
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special, stats

from bayes_engine import bank
from bayes_engine.notes import note
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def fit_with_prior(design, ys, sigma, prior_mean, prior_sd):
    """Return the coefficients' mean and covariance, with the last one's prior as one more observation."""
    prior_row = np.eye(design.shape[1])[-1] / prior_sd
    inverse = np.linalg.pinv(np.vstack([design / sigma, prior_row]))
    return inverse @ np.append(np.divide(ys, sigma), prior_mean / prior_sd), inverse @ inverse.T


def solve_regression_slope(xs, ys, sigma, prior_mean, prior_sd, **_):
    return fit_with_prior(np.array(xs)[:, None], ys, sigma, prior_mean, prior_sd)[0][0]


def solve_regression_line(xs, ys, sigma, prior_mean, prior_sd, **_):
    return fit_with_prior(np.vander(xs, 2, increasing=True), ys, sigma, prior_mean, prior_sd)[0][1]


def solve_regression_prediction(
    alpha_mean, beta_mean, alpha_variance, beta_variance, covariance, x, sigma, level, **_
):
    factor = np.linalg.cholesky([[alpha_variance, covariance], [covariance, beta_variance]])
    sd = np.linalg.norm([*np.dot([1, x], factor), sigma])
    return stats.norm.interval(level, np.polyval([beta_mean, alpha_mean], x), sd)


def solve_logistic_reading(alphas, betas, x, **_):
    return stats.logistic.sf(0, loc=np.dot([1, x], [alphas, betas])).mean()


def solve_ridge_as_prior(sigma, prior_sd, squares, estimate, **_):
    xs = np.array([-1, 1]) * np.sqrt(squares / 2)

    def calculate_loss(slope):
        log_likelihood = stats.norm.logpdf(estimate * xs, slope * xs, sigma).sum()
        return -log_likelihood - stats.norm.logpdf(slope, 0, prior_sd)

    return optimize.minimize_scalar(calculate_loss).x


SOLVERS = {get_slug(solve): solve for name, solve in list(globals().items()) if name.startswith("solve_")}


@pytest.mark.parametrize("slug", SOLVERS)
def test_keys_and_examples_agree_with_an_independent_route(slug):
    assert_keys_match(slug, SOLVERS[slug])
    for example in bank()[slug].spec.example:
        assert SOLVERS[slug](**example.given) == pytest.approx(example.key, rel=1e-6)


def test_the_right_prior_is_by_far_the_likeliest_for_the_plotted_lines():
    for seed in range(20):
        variant = bank()["prior-predictive-lines"].draw(seed)
        lines = [layer for layer in variant.render_figure("f1").panels[0].layers if layer.kind == "line"]
        coefficients = np.array([np.polyfit(line.x, line.y, 1)[::-1] for line in lines])
        scores = {}
        for option in variant.options:
            numbers = np.array(re.findall(r"(?<!\^)-?\d[\d.]*", option.text), float)
            scores[option.id] = stats.norm.logpdf(coefficients, numbers[::2], numbers[1::2]).sum()
        assert scores.pop(variant.key) > max(scores.values()) + 10


def find_smallest_unbiased_sets(graph, is_direct, rng):
    """Return the smallest sets of labels that give the true effect in a linear model with random weights."""
    node_count = len(graph.nodes)
    exposure, outcome = (index for index, node in enumerate(graph.nodes) if node.is_highlighted)
    weights = np.zeros((node_count, node_count))
    for source, target in graph.edges:
        weights[target, source] = rng.uniform(0.5, 1.5)
    total_effects = np.linalg.inv(np.eye(node_count) - weights)
    covariance = total_effects @ total_effects.T
    effect = (weights if is_direct else total_effects)[outcome, exposure]

    def is_unbiased(indexes):
        predictors = [exposure, *indexes]
        slopes = np.linalg.solve(covariance[np.ix_(predictors, predictors)], covariance[predictors, outcome])
        return abs(slopes[0] - effect) < 1e-9

    candidates = [i for i, node in enumerate(graph.nodes) if not (node.is_highlighted or node.is_unobserved)]
    for size in range(len(candidates) + 1):
        if sets := list(filter(is_unbiased, combinations(candidates, size))):
            return [{graph.nodes[index].label for index in indexes} for indexes in sets]
    return []


def test_the_adjustment_set_is_the_only_smallest_one_without_bias_in_the_drawn_graph():
    rng, keys = np.random.default_rng(0), set()
    for seed in range(150):
        variant = bank()["adjustment-set"].draw(seed)
        (graph,) = variant.render_figure("f1").panels
        (expected,) = find_smallest_unbiased_sets(graph, "**direct**" in variant.question, rng)
        texts = [option.text for option in variant.options if option.id in variant.key]
        assert set(texts) == (expected or {"No variable"}), variant.params
        keys.add(variant.key)
    assert ("none",) in keys
    assert len(keys) >= 12


def find_quantile(calculate_cdf, probability, low, high):
    return optimize.brentq(lambda value: calculate_cdf(value) - probability, low, high, xtol=1e-6)


def calculate_fitted_line_keys(xs, ys, alpha_sd, beta_sd, sigma_scale, x_new, level, **_):
    """Sum over a grid of the line's height at the mean of x, its slope, and log sigma."""
    fit, nodes = stats.linregress(xs, ys), np.sinh(np.linspace(-3.5, 3.5, 45))
    height, beta, sigma = np.meshgrid(
        np.mean(ys) + nodes * fit.stderr * np.std(xs),
        fit.slope + nodes * fit.stderr,
        np.geomspace(0.5, 50, 40),
        indexing="ij",
        sparse=True,
    )
    alpha = height - beta * np.mean(xs)
    weights = (
        stats.norm.pdf(alpha, 0, alpha_sd)
        * stats.norm.pdf(beta, 0, beta_sd)
        * stats.halfnorm.pdf(sigma, 0, sigma_scale)
        * np.outer(np.hypot(1, nodes), np.hypot(1, nodes))[..., None]
        * sigma
    )
    for x, y in zip(xs, ys, strict=True):
        weights *= stats.norm.pdf(y, alpha + beta * x, sigma)
    weights /= weights.sum()

    def calculate_cdf(y):
        return (weights * special.ndtr((y - alpha - beta * x_new) / sigma)).sum()

    forecast = [find_quantile(calculate_cdf, (1 + sign * level) / 2, -100, 200) for sign in (-1, 1)]
    return {"slope": (weights * beta).sum(), "forecast": forecast}


def calculate_dose_response_keys(n, doses, deaths, alpha_sd, beta_sd, new_dose, m, new_deaths, **_):
    """Sum over a grid of the LD50 and beta, whose Jacobian is beta."""
    ld50s, beta = np.linspace(-6, 6, 1201), np.linspace(0.02, 12, 150)[:, None]
    weights = stats.norm.pdf(-beta * ld50s, 0, alpha_sd) * stats.norm.pdf(beta, 0, beta_sd) * beta
    for dose, count in zip(doses, deaths, strict=True):
        chance = special.expit(beta * (dose - ld50s))
        weights *= chance**count * (1 - chance) ** (n - count)
    weights /= weights.sum()
    marginal, chance = weights.sum(axis=0), special.expit(beta * (new_dose - ld50s))
    return {
        "slope": (weights * beta).sum(),
        "ld50": np.interp(0.5, marginal.cumsum() - marginal / 2, ld50s),
        "expected": m * (weights * chance).sum(),
        "tail": (weights * stats.binom.cdf(new_deaths, m, chance)).sum(),
    }


@pytest.mark.parametrize(
    ("slug", "calculate_keys"),
    [("fit-a-regression", calculate_fitted_line_keys), ("dose-response-study", calculate_dose_response_keys)],
)
def test_each_part_of_a_fitted_model_agrees_with_a_plain_grid(slug, calculate_keys):
    problem = bank()[slug]
    for variant in (problem.given(**problem.spec.example[0].given), *map(problem.draw, range(4))):
        keys = {part.name: part.key for part in variant.parts}
        for name, expected in calculate_keys(**variant.params).items():
            assert keys[name] == pytest.approx(expected, rel=2e-4, abs=3e-4), (name, variant.params)


def test_the_numbers_in_the_notes_agree_with_linear_algebra():
    xs, ys = np.arange(1, 6), [3, 7, 6, 11, 13]
    means, covariance = fit_with_prior(np.vander(xs, 2, increasing=True), ys, 2, 1, 1)
    printed = [
        f"the slope {stats.linregress(xs, ys).slope:.1f}",
        f"mean of {means[1]:.2f}, with standard deviation {covariance[1, 1] ** 0.5:.2f}",
    ]
    upper_limits = note("regression").figure("f1").panels[0].layers[1:5:2]
    for noise_variance, layer in zip((0, 4), upper_limits, strict=True):
        design = np.vander([6, *layer.x], 2, increasing=True)
        sds = np.sqrt(np.diag(design @ covariance @ design.T) + noise_variance)
        lower, upper = stats.norm.interval(0.95, design @ means, sds)
        printed.append(f"({lower[0]:.1f}, {upper[0]:.1f})")
        assert layer.y == pytest.approx(upper[1:], abs=1e-3)
    assert [text for text in printed if text not in note("regression").markdown] == []


def test_a_ridge_penalty_without_the_noise_variance_is_diagnosed_for_a_large_sigma():
    variant = bank()["ridge-as-prior"].given(sigma=4, prior_sd=0.8, squares=30, estimate=1.5)
    result = variant.mark(f"{1.5 * 30 / (30 + 1 / 0.8**2):.2f}")
    assert "That penalty would be right if" in result.message
