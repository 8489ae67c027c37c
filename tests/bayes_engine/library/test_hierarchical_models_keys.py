"""Keys of the hierarchical-models problems, by quadrature and by conditioning joint normal distributions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import linalg, optimize, stats

from bayes_engine import bank
from bayes_engine.notes import note
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug

STANDARD_GRID = np.linspace(-10, 10, 4001)


def integrate_group_mean(y, standard_error, mu, tau):
    """Return the posterior mean of one group's true value, by quadrature over the population density."""
    thetas = mu + tau * STANDARD_GRID
    weights = stats.norm.pdf(STANDARD_GRID) * stats.norm.pdf(y, thetas, standard_error)
    return np.average(thetas, weights=weights)


def fit_joint_posterior(y, variances, tau):
    """Return the posterior mean and covariance of (theta_1, ..., theta_J, mu), with a flat prior on mu."""
    contrasts = np.column_stack([np.eye(len(y)), -np.ones(len(y))])
    data_precision = np.diag([*(1 / np.array(variances)), 0])
    covariance = linalg.inv(data_precision + contrasts.T @ contrasts / tau**2)
    return covariance @ data_precision @ [*y, 0], covariance


def solve_shrinkage(y, sigma, mu, tau, **_):
    return integrate_group_mean(y, sigma, mu, tau)


def solve_which_shrinks_more(y, n, sigma, mu, tau, **_):
    moves = [
        abs(integrate_group_mean(mean, sigma / size**0.5, mu, tau) - mean)
        for mean, size in zip(y, n, strict=True)
    ]
    return ["north", "south", "east", "west"][np.argmax(moves)]


def solve_new_group(target, tau, sigma, n, mu_variance, **_):
    """Use the covariance matrix of the `n` new observations: the true mean's variance is off the diagonal."""
    loadings = np.column_stack(
        [np.full(int(n), mu_variance**0.5), np.full(int(n), tau), sigma * np.eye(int(n))]
    )
    covariance = loadings @ loadings.T
    return np.sqrt(covariance.mean() if target == "sample" else covariance[0, 1])


def solve_empirical_bayes_beta(rate_mean, rate_variance, x, n, **_):
    odds_against = (1 - rate_mean) / rate_mean
    a = optimize.brentq(lambda a: stats.beta.var(a, a * odds_against) - rate_variance, 0.1, 100)
    rates = np.linspace(0, 1, 20_001)
    return np.average(
        rates, weights=stats.beta.pdf(rates, a, a * odds_against) * stats.binom.pmf(x, n, rates)
    )


def solve_pooling_limits(mean_prior, limit, target, y, errors, benchmark, group_number, **_):
    tau, index, variances = 0.001 if limit == "zero" else 1000, int(group_number) - 1, np.square(errors)
    if mean_prior == "fixed":
        estimate = np.average([benchmark, y[index]], weights=[tau**-2, 1 / variances[index]])
    else:
        estimate = fit_joint_posterior(y, variances, tau)[0][-1 if target == "population" else index]
    candidates = {
        "benchmark": benchmark,
        "own": y[index],
        "weighted": np.average(y, weights=1 / variances),
        "plain": np.mean(y),
    }
    (option_id,) = (name for name, value in candidates.items() if abs(value - estimate) < 0.01)
    return option_id


SOLVERS = [
    solve_shrinkage,
    solve_which_shrinks_more,
    solve_new_group,
    solve_empirical_bayes_beta,
    solve_pooling_limits,
]


@pytest.mark.parametrize("solve", SOLVERS, ids=get_slug)
def test_keys_match_an_independent_calculation(solve):
    assert_keys_match(get_slug(solve), solve)


@pytest.mark.parametrize("solve", SOLVERS, ids=get_slug)
def test_examples_match_an_independent_calculation(solve):
    for example in bank()[get_slug(solve)].spec.example:
        assert solve(**example.given) == pytest.approx(example.key)


@pytest.mark.parametrize(
    ("y", "sigma", "mu", "tau"),
    [(28, 15, 8, 5), (-3, 16, 7.7, 10), (0.4, 0.1, -0.2, 0.1), (250, 20, 250, 30)],
)
def test_shrinkage_takes_any_given_values(y, sigma, mu, tau):
    variant = bank()["shrinkage"].given(y=y, sigma=sigma, mu=mu, tau=tau)
    assert variant.key == pytest.approx(integrate_group_mean(y, sigma, mu, tau))
    assert f"\\sigma = {sigma}$" in variant.question
    assert variant.solution


def test_shrinkage_precision_scales_with_given_values():
    variant = bank()["shrinkage"].given(y=0.52, sigma=0.05, mu=0.3, tau=0.1)
    assert [variant.mark(answer).outcome for answer in ("0.476", "0.4")] == ["right", "wrong"]


def test_no_single_column_predicts_which_estimate_moves_furthest():
    win_counts = Counter()
    for seed in range(200):
        variant = bank()["which-shrinks-more"].draw(seed)
        y, n = np.array(variant.params["y"]), np.array(variant.params["n"])
        index = ["north", "south", "east", "west"].index(variant.key)
        for name, column in {"mean": y, "size": n, "distance": abs(y - variant.params["mu"])}.items():
            win_counts.update(
                {(name, "min"): column.argmin() == index, (name, "max"): column.argmax() == index}
            )
    assert max(win_counts.values()) < 80


def build_option_moments(size=5, subset_count=3):
    """Return the mean vector and covariance matrix of a distribution that fits each option's description."""
    identity, positions = np.eye(size), np.arange(size)
    in_subset = (positions < subset_count).astype(float)

    def shuffle_means(means):
        orders = np.array(list(itertools.permutations(means)))
        return orders.mean(axis=0), identity + np.cov(orders.T)

    def condition_on_sum(indicator):
        return np.zeros(size), identity - np.outer(indicator, indicator) / indicator.sum()

    return {
        "hidden-subset": shuffle_means(in_subset),
        "known-subset": (in_subset, identity),
        "equal-priors": (np.zeros(size), identity),
        "unequal-priors": (np.zeros(size), np.diag(np.where(positions == 0, 0.5, 1))),
        "shared-mean": (np.zeros(size), identity + 1),
        "neighbours": (np.zeros(size), linalg.toeplitz(0.5**positions)),
        "shuffled-trend": shuffle_means(positions),
        "ordered-trend": (positions, identity),
        "overall-average": condition_on_sum(np.ones(size)),
        "subset-average": condition_on_sum(in_subset),
    }


def test_the_exchangeable_options_are_those_invariant_under_permutations():
    invariant_ids = {
        option_id
        for option_id, (means, covariance) in build_option_moments().items()
        if all(
            np.allclose(means[list(order)], means)
            and np.allclose(covariance[np.ix_(order, order)], covariance)
            for order in itertools.permutations(range(len(means)))
        )
    }
    for seed in range(30):
        variant = bank()["exchangeable-or-not"].draw(seed)
        assert len(variant.option_ids) == 5
        assert set(variant.key) == invariant_ids.intersection(variant.option_ids)


def test_each_part_of_the_small_areas_study_matches_the_joint_posterior():
    is_reversed = set()
    for seed in range(20):
        variant = bank()["small-areas-study"].draw(seed)
        y, n, sigma, tau = (np.array(variant.params[name]) for name in ("y", "n", "sigma", "tau"))
        means, covariance = fit_joint_posterior(y, sigma**2 / n, tau)
        # An unsurveyed district is one whose estimate has infinite variance.
        _, extended_covariance = fit_joint_posterior([*y, 0], [*sigma**2 / n, np.inf], tau)
        small, large = n.argmin(), n.argmax()
        pooled, separate, population_mean, shrunk, new_area_sd, interpretation = variant.parts
        assert pooled.key == pytest.approx(np.repeat(y, n.astype(int)).mean())
        assert separate.mark(f"N({y[small]}, {sigma**2 / n[small]:.6f})").outcome == "right"
        assert population_mean.key == pytest.approx(means[-1])
        assert shrunk.key == pytest.approx(means[small])
        assert new_area_sd.key == pytest.approx(extended_covariance[4, 4] ** 0.5)
        assert variant.scope["rival_shrunk"] == pytest.approx(means[large])
        assert ("falls behind" in interpretation.rubric[1][1]) == (means[small] < means[large])
        # The rubric's claim that the ranking is uncertain must hold in every draw.
        contrast = np.eye(5)[small] - np.eye(5)[large]
        assert abs(contrast @ means) < np.sqrt(contrast @ covariance @ contrast)
        assert y.argmax() == small
        is_reversed.add(bool(means[small] < means[large]))
    assert is_reversed == {True, False}


def test_a_slip_in_the_population_mean_costs_only_its_own_part():
    variant = bank()["small-areas-study"].given(n=[4, 36, 12, 18], y=[7.5, 6.8, 5.2, 5.9], sigma=1.5, tau=0.5)
    shrunk = integrate_group_mean(7.5, 0.75, 6.42, 0.5)
    verdicts = variant.mark_parts({"population_mean": "6.42", "shrunk": f"{shrunk:.2f}"})
    assert verdicts["population_mean"].outcome == "wrong"
    assert verdicts["shrunk"].is_follow_through


@pytest.mark.parametrize(
    ("sampling_variances", "weight_tau", "wrong_part"),
    [
        pytest.param(1.5 / np.sqrt([4, 36, 12, 18]), 0.5, "separate", id="sd-for-variance"),
        pytest.param(np.full(4, 1.5**2), 0.5, "separate", id="ignores-sample-size"),
        pytest.param(1.5**2 / np.array([4, 36, 12, 18]), 0, "population_mean", id="complete-pooling"),
    ],
)
def test_a_wrong_variance_reused_in_later_parts_costs_one_part(sampling_variances, weight_tau, wrong_part):
    y = [7.5, 6.8, 5.2, 5.9]
    variant = bank()["small-areas-study"].given(n=[4, 36, 12, 18], y=y, sigma=1.5, tau=0.5)
    weights = 1 / (weight_tau**2 + sampling_variances)
    population_mean = np.average(y, weights=weights)
    answers = {
        "separate": f"N(7.5, {sampling_variances[0]:.4f})",
        "population_mean": f"{population_mean:.2f}",
        "shrunk": f"{integrate_group_mean(7.5, sampling_variances[0] ** 0.5, population_mean, 0.5):.2f}",
        "new_area_sd": f"{np.sqrt(0.5**2 + 1 / weights.sum()):.3f}",
    }
    verdicts = variant.mark_parts(answers)
    assert [name for name in answers if verdicts[name].outcome != "right"] == [wrong_part]


@pytest.mark.parametrize(("school", "size", "mean"), [("A", 4, 73), ("B", 36, 70), ("C", 9, 52)])
def test_the_notes_print_the_estimates_that_quadrature_gives(school, size, mean):
    page, estimate = note("hierarchical-models"), integrate_group_mean(mean, 12 / size**0.5, 60, 4)
    weight = (estimate - 60) / (mean - 60)
    assert f"| {school} | {size} | {mean} | {weight:.3f} | {estimate:.1f} |" in page.markdown
    curve = page.figure("f1").panels[0].layers["ABC".index(school)]
    assert np.interp(4, curve.x, curve.y) == pytest.approx(estimate)
