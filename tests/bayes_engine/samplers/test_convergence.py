import numpy as np
import pytest
from arviz_stats.base.array import array_stats
from scipy import signal, stats

from bayes_engine.formulas.functions import chains as chain_functions
from bayes_engine.samplers import Chains, Settings
from bayes_engine.samplers.diagnostics import diagnose
from bayes_engine.samplers.models import Normal
from bayes_engine.samplers.report import build_report
from bayes_engine.samplers.tuning import TuningChallenge


def simulate_autoregression(coefficient, shape, seed=1):
    return signal.lfilter([1], [1, -coefficient], np.random.default_rng(seed).normal(size=shape))


def simulate_narrow_chain():
    return simulate_autoregression(0, (4, 1000)) * np.array([[1], [1], [0.05], [1]])


DRAWS = {
    "independent": simulate_autoregression(0, (4, 500)),
    "slow": simulate_autoregression(0.97, (4, 400)),
    "antithetic": simulate_autoregression(-0.7, (2, 300)),
    "odd-length": simulate_autoregression(0.5, (3, 101)),
    "ties": simulate_autoregression(0.6, (4, 200)).round(),
    "cauchy": np.random.default_rng(2).standard_cauchy((4, 200)),
    "shifted": simulate_autoregression(0.3, (4, 200)) + np.array([[0], [0], [0], [3]]),
    "narrow": simulate_narrow_chain(),
}


def split_chains(draws):
    half = draws.shape[1] // 2
    return np.array([part for chain in draws for part in (chain[:half], chain[-half:])])


def calculate_normal_scores(draws):
    return stats.norm.ppf((stats.rankdata(draws).reshape(draws.shape) - 3 / 8) / (draws.size + 1 / 4))


def calculate_variances(chains):
    """Return the within-chain variance W and the pooled estimate var+."""
    length, within = chains.shape[1], np.mean([np.var(chain, ddof=1) for chain in chains])
    between = length * np.var([chain.mean() for chain in chains], ddof=1)
    return within, (length - 1) / length * within + between / length


def calculate_r_hat(chains):
    within, pooled = calculate_variances(chains)
    return np.sqrt(pooled / within)


def calculate_ess(chains):
    """Sum pairs of autocorrelations while they are positive, forcing them to decrease."""
    (within, pooled), length = calculate_variances(chains), chains.shape[1]

    def calculate_correlation(lag):
        centred = chains - chains.mean(axis=1, keepdims=True)
        return 1 - (within - np.mean([row[lag:] @ row[:-lag] / length for row in centred])) / pooled

    pairs, lag = [1 + calculate_correlation(1)], 2
    while lag < length - 4 and (pair := calculate_correlation(lag) + calculate_correlation(lag + 1)) > 0:
        pairs.append(min(pair, pairs[-1]))
        lag += 2
    correlation_time = 2 * sum(pairs) - 1 + max(calculate_correlation(lag), 0)
    return chains.size / max(correlation_time, 1 / np.log10(chains.size))


@pytest.mark.parametrize("name", DRAWS)
def test_diagnostics_follow_their_definitions(name):
    draws, halves = DRAWS[name], split_chains(DRAWS[name])
    scores = calculate_normal_scores(halves)
    folded_scores = calculate_normal_scores(abs(halves - np.median(halves)))
    tail_ess = min(calculate_ess(1.0 * (halves <= np.quantile(draws, level))) for level in (0.05, 0.95))
    actual = diagnose(draws)
    assert actual.r_hat == pytest.approx(max(calculate_r_hat(scores), calculate_r_hat(folded_scores)))
    assert (actual.bulk_ess, actual.tail_ess) == pytest.approx((calculate_ess(scores), tail_ess))


@pytest.mark.parametrize(
    "draws",
    [*DRAWS.values(), *(simulate_autoregression(0.8, (2, length)) for length in (4, 7, 10, 20, 50, 54))],
)
def test_diagnostics_equal_those_of_arviz(draws):
    actual = diagnose(draws)
    expected = (
        array_stats.rhat(draws, method="rank"),
        array_stats.ess(draws, method="mean"),
        array_stats.ess(draws, method="bulk"),
        array_stats.ess(draws, method="tail", prob=0.05),
    )
    np.testing.assert_allclose((actual.r_hat, actual.ess, actual.bulk_ess, actual.tail_ess), expected, 1e-9)


def test_one_chain_with_a_twentieth_of_the_spread_is_detected_and_named():
    draws = simulate_narrow_chain()
    assert calculate_r_hat(split_chains(draws)) < 1.002
    report = build_report(Chains(("theta",), draws[..., None], 0), Settings("gibbs", 1, 4, 1000, 0))
    assert report.r_hat == pytest.approx(1.42, abs=0.03)
    assert [finding.code for finding in report.findings] == ["unequal-spread", "disagreement"]
    assert "in chain 3, but" in report.findings[0].text


def test_a_low_tail_ess_alone_is_reported():
    draws = np.abs(simulate_autoregression(0, (4, 1000)))
    # Every half of a chain makes one excursion into the upper tail.
    for start in (100, 600):
        draws[:, start : start + 18] += 5
    report = build_report(Chains(("theta",), draws[..., None], 0), Settings("gibbs", 1, 4, 1000, 0))
    assert report.diagnostics["theta"].bulk_ess > 400
    assert "(the tail ESS)" in report.findings[0].text


def test_tuning_runs_have_the_ess_that_earlier_releases_gave():
    challenge = TuningChallenge(Normal(mean=3, sd=2), iterations=1000, goal=500, runs=6, seed=7)
    actual = [challenge.calculate_ess(scale) for scale in (1e-6, 0.1, 1, 4.8, 40, 3000, 1e9)]
    expected = [4.511907449, 4.770198230, 157.6523073, 963.6881921, 119.1145476, 26.65676882, 0]
    assert actual == pytest.approx(expected, rel=1e-9)


def test_formula_functions_give_the_diagnostics_of_the_lab():
    chains, expected = Chains(("theta",), DRAWS["slow"][..., None], 0), diagnose(DRAWS["slow"])
    assert chain_functions.calculate_r_hat(chains) == expected.r_hat
    assert chain_functions.calculate_bulk_ess(chains) == expected.bulk_ess
    assert chain_functions.calculate_tail_ess(chains) == expected.tail_ess
    assert chain_functions.calculate_mean_ess(chains) == expected.ess


@pytest.mark.parametrize("draws", [np.ones((2, 50, 1)), np.arange(6.0).reshape(2, 3, 1)])
def test_formula_functions_reject_constant_or_short_chains(draws):
    with pytest.raises(ValueError, match="at least 4 iterations, and at least one move"):
        chain_functions.calculate_r_hat(Chains(("theta",), draws, 0))
