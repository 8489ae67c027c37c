"""Keys of single sampler steps, a sampler's summary and the A/B study, by quadrature and simulation."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def solve_metropolis_from_model(story, a, b, x, n, current, proposed, **_):
    points = np.array([current, proposed])
    if story == "hedgehogs":
        heights = stats.beta.pdf(points, a, b) * stats.binom.pmf(x, n, points)
    elif story == "power-cuts":
        heights = stats.gamma.pdf(points, a, scale=1 / b) * stats.poisson.pmf(x, n * points)
    else:
        heights = stats.cauchy.pdf(points, a, b) * stats.norm.pdf(x, points, n**-0.5)
    return min(1, heights[1] / heights[0])


def solve_importance_mean(draws, log_weights, **_):
    return special.softmax(log_weights) @ draws


@pytest.mark.parametrize("solve", [solve_metropolis_from_model, solve_importance_mean], ids=get_slug)
def test_keys_match_an_independent_calculation(solve):
    assert_keys_match(get_slug(solve), solve, draws=40)


def test_an_uphill_move_is_always_accepted():
    given = {"story": "hedgehogs", "a": 2, "b": 2, "n": 10, "x": 7, "current": 0.5, "proposed": 0.6}
    variant = bank()["metropolis-from-model"].given(**given)
    assert variant.key == solve_metropolis_from_model(**given) == 1
    assert variant.mark("0.568").mistake == "inverted-ratio"


def calculate_log_joint(mu, tau, data, prior_mean, prior_sd, shape, rate, **_):
    log_prior = stats.norm.logpdf(mu, prior_mean, prior_sd) + stats.gamma.logpdf(tau, shape, scale=1 / rate)
    return log_prior + sum(stats.norm.logpdf(value, mu, tau**-0.5) for value in data)


@pytest.mark.parametrize("seed", range(12))
def test_a_full_conditional_is_proportional_to_the_joint_density(seed):
    variant = bank()["full-conditional"].draw(seed)
    params, (first, second) = variant.params, variant.key.components
    if params["asked"] == "tau":
        points = np.linspace(0.05, 1, 9)
        log_joint = calculate_log_joint(params["mus"][1], points, **params)
        log_key = stats.gamma.logpdf(points, first, scale=1 / second)
    else:
        points = params["prior_mean"] + np.linspace(-4, 4, 9)
        log_joint = calculate_log_joint(points, params["taus"][1], **params)
        log_key = stats.norm.logpdf(points, first, second**0.5)
    assert np.ptp(log_joint - log_key) < 1e-7


def test_each_fault_that_was_drawn_is_in_the_key_of_the_sampler_summary():
    all_right_ids = set()
    for seed in range(80):
        variant = bank()["read-sampler-output"].draw(seed)
        params = variant.params
        faults = {
            "disagreement": params["mixing"] == "disagreeing",
            "poor-centre": params["mixing"] != "good",
            "poor-tails": params["has_poor_tails"],
            "bias": params["divergences"],
        }
        expected = {name for name, is_present in faults.items() if is_present}
        if expected <= {"poor-centre", "poor-tails"}:
            expected.add("run-longer" if expected else "sound")
        assert set(variant.key) == expected & set(variant.option_ids), params
        all_right_ids |= set(variant.key)
    assert all_right_ids == {*faults, "run-longer", "sound"}


def build_ab_posteriors(a, b, x, n, **_):
    return [stats.beta(a + hits, b + size - hits) for hits, size in zip(x, n, strict=True)]


def test_every_part_of_the_ab_study_matches_quadrature():
    """The expected shortfall of B is the integral of P(B < t < A) over t."""
    points, decisions = np.linspace(0, 1, 4001), set()
    for seed in range(15):
        variant = bank()["ab-test-study"].draw(seed)
        first, second = build_ab_posteriors(**variant.params)
        losses = {
            "adopt-a": 1000 * integrate.simpson(first.cdf(points) * second.sf(points), x=points),
            "adopt-b": 1000 * integrate.simpson(second.cdf(points) * first.sf(points), x=points),
            "continue": variant.params["tolerated"],
        }
        chance = integrate.simpson(first.pdf(points) * second.sf(points), x=points)
        keys = [part.key for part in variant.parts]
        assert [tuple(key.components) for key in keys[:2]] == [first.args, second.args]
        assert keys[2:4] == pytest.approx([chance, losses["adopt-b"]], rel=1e-5)
        assert keys[4] == min(losses, key=losses.get)
        decisions.add(keys[4])
    assert decisions == set(losses)


@pytest.mark.parametrize("seed", range(10))
def test_the_ab_study_accepts_a_simulation_of_the_stated_size(seed):
    variant, rng = bank()["ab-test-study"].draw(seed), np.random.default_rng(seed)
    first, second = (posterior.rvs(100_000, rng) for posterior in build_ab_posteriors(**variant.params))
    losses = 1000 * np.maximum(first - second, 0)
    verdicts = variant.mark_parts(
        {"chance": f"{np.mean(second > first):.3f}", "loss": f"{losses.mean():.2f}"}
    )
    assert [verdict.outcome for verdict in verdicts.values()] == ["right", "right"]
    assert variant.parts[3].scheme.tolerance > 3.8 * stats.sem(losses)
