"""Keys of the model-checking problems, by SciPy, enumeration and simulation."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayes_engine import bank
from bayes_engine.notes import note
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def calculate_statistic(statistic, counts):
    """Return the number of zeros, or the maximum, along the last axis of `counts`."""
    return np.sum(np.equal(counts, 0), axis=-1) if statistic == "zeros" else np.max(counts, axis=-1)


def solve_predictive_check(statistic, side, counts, values, frequencies, replicate_count, **_):
    replicates = np.repeat(values, np.array(frequencies, dtype=int))
    assert len(replicates) == replicate_count
    sign = -1 if side == "upper" else 1
    observed = calculate_statistic(statistic, counts)
    return stats.percentileofscore(sign * replicates, sign * observed, kind="weak") / 100


def solve_waic(first, second, third, **_):
    log_likelihoods = np.array([first, second, third])
    lppd = special.logsumexp(log_likelihoods, axis=1, b=1 / len(first)).sum()
    return 2 * stats.tvar(log_likelihoods, axis=1).sum() - 2 * lppd


def solve_compare_by_loo(elpds, difference_error, largest_k, **_):
    """Require one conclusion under every usual threshold, because the question states none."""
    difference = stats.norm(elpds[0] - elpds[1], difference_error)
    conclusions = set()
    for max_k, level in [(0.5, 0.8), (0.7, 0.95), (1, 0.9999)]:
        low, high = difference.interval(level)
        ranking = "first" if low > 0 else "second" if high < 0 else "unclear"
        conclusions.add("unreliable" if max(largest_k) > max_k else ranking)
    (conclusion,) = conclusions
    return conclusion


def solve_model_average(prior, factors, forecasts, **_):
    """Enumerate the joint distribution of model, data and event, with p(y | model 1) = 0.01."""
    joint = np.array(
        [
            probability * np.outer(stats.bernoulli.pmf([0, 1], 0.01 * factor), [1 - forecast, forecast])
            for probability, factor, forecast in zip(prior, factors, forecasts, strict=True)
        ]
    )
    return joint[:, 1, 1].sum() / joint[:, 1].sum()


def solve_read_the_check(y, sigma, **_):
    """Find the statistic whose observed value is most extreme among 2,000 simulated replicates."""
    rng = np.random.default_rng(0)
    means = rng.normal(np.mean(y), sigma / len(y) ** 0.5, (2000, 1))
    samples = np.vstack([y, rng.normal(means, sigma, (2000, len(y)))])
    scores = stats.zscore(samples, axis=1)
    statistics = {
        "wide": samples.std(axis=1),
        "narrow": -samples.std(axis=1),
        "skew": abs(stats.skew(samples, axis=1)),
        "runs": (scores[:, 1:] * scores[:, :-1]).mean(axis=1),
        "level": abs(samples.mean(axis=1) - np.mean(y)),
    }
    tails = {name: np.mean(values[1:] >= values[0]) for name, values in statistics.items()}
    (fault,) = [name for name, tail in tails.items() if tail < 0.005] or ["none"]
    assert fault != "none" or min(tails.values()) > 0.04
    return fault


SOLVERS = [solve_predictive_check, solve_waic, solve_compare_by_loo, solve_model_average]


@pytest.mark.parametrize("solve", [*SOLVERS, solve_read_the_check], ids=get_slug)
def test_keys_match_an_independent_calculation(solve):
    assert_keys_match(get_slug(solve), solve, draws=30)


@pytest.mark.parametrize("solve", SOLVERS, ids=get_slug)
def test_examples_match_an_independent_calculation(solve):
    for example in bank()[get_slug(solve)].spec.example:
        assert solve(**example.given) == pytest.approx(example.key)


def test_the_table_of_replicates_follows_the_stated_model():
    rng = np.random.default_rng(0)
    for seed in range(12):
        params = bank()["predictive-check"].draw(seed).params
        size = len(params["counts"])
        rates = rng.gamma(2 + sum(params["counts"]), 1 / (1 + size), (5000, 1))
        simulated = calculate_statistic(params["statistic"], rng.poisson(rates, (5000, size)))
        printed = np.repeat(params["values"], np.array(params["frequencies"], dtype=int))
        assert stats.ks_2samp(simulated, printed, method="asymp").pvalue > 0.001


def test_each_part_of_dic_matches_the_log_likelihood_form():
    def calculate_dic(mean_deviance, plug_in_deviance):
        mean_log_likelihood, plug_in_log_likelihood = -mean_deviance / 2, -plug_in_deviance / 2
        penalty = 2 * (plug_in_log_likelihood - mean_log_likelihood)
        return penalty, -2 * (plug_in_log_likelihood - penalty)

    conclusions = set()
    for seed in range(20):
        variant = bank()["dic"].draw(seed)
        params = variant.params
        penalty, dic = calculate_dic(params["mean_deviance"], params["plug_in_deviance"])
        _, rival_dic = calculate_dic(params["rival_mean"], params["rival_plug_in"])
        conclusion = ["pooled", "neither", "hierarchical"][np.digitize(rival_dic - dic, [-3, 3])]
        assert [part.key for part in variant.parts] == pytest.approx([penalty, dic, conclusion])
        # The solution says that the hierarchical model fits more closely, whichever model is preferred.
        assert params["plug_in_deviance"] < params["rival_plug_in"]
        assert params["mean_deviance"] < params["rival_mean"]
        conclusions.add(conclusion)
    assert len(conclusions) == 3


def test_waic_diagnoses_a_penalty_that_is_not_doubled():
    problem = bank()["waic"]
    given = problem.spec.example[0].given
    answer = solve_waic(**given) - stats.tvar(list(given.values()), axis=1).sum()
    assert problem.given(**given).mark(f"{answer:.2f}").mistake == "halves-the-penalty"


def test_the_notes_print_the_predictive_distribution_that_quadrature_gives():
    page, posterior, zero_counts = (
        note("model-checking"),
        stats.gamma(2 + 60, scale=1 / (1 + 30)),
        np.arange(31),
    )
    probabilities, _ = integrate.quad_vec(
        lambda rate: stats.binom.pmf(zero_counts, 30, np.exp(-rate)) * posterior.pdf(rate), 0.5, 5
    )
    assert page.figure("f1").panels[0].layers[0].y == pytest.approx(probabilities[:14], abs=5e-5)
    assert f"have {zero_counts @ probabilities:.1f} empty traps" in page.markdown
    assert f"probability {probabilities[11:].sum():.3f}" in page.markdown
    assert f"$p = {stats.nbinom.sf(59, 62, 31 / 61):.2f}$" in page.markdown
