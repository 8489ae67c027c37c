import numpy as np
import pytest
from scipy import stats

from bayes_engine import bank
from bayes_engine.problems.sampler_data import get_posterior
from bayes_engine.samplers import Settings, sample
from bayes_engine.samplers.models import BetaBinomial, Logistic, Regression
from bayes_engine.samplers.predictive import build_predictive_check
from bayes_engine.samplers.report import Selection, build_report, summarise_draws
from tests.bayes_engine.samplers.test_algorithms import MODELS
from tests.bayes_engine.samplers.test_regression import LINE

SETTINGS = Settings("hastings", iterations=1500)


def sample_chains(model):
    return sample(model, SETTINGS, np.random.default_rng(1))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_exactly_the_models_with_data_have_a_check_and_these_pass_it(model):
    check = build_predictive_check(model, sample_chains(model))
    assert (check is not None) == bool(model.get_data_columns())
    if check:
        assert check.tail_share > 0.05
        assert check.outside_count == 0
        assert sum(share for _, share in check.bars) == pytest.approx(1)


def test_replicated_successes_are_beta_binomial_and_ties_count_in_both_tails():
    model = BetaBinomial(a=10, b=10, successes=3, trials=20)
    check, expected = build_predictive_check(model, sample_chains(model)), stats.betabinom(20, 13, 27)
    assert (check.share_at_most, check.share_at_least) == pytest.approx(
        (expected.cdf(3), expected.sf(2)), abs=0.025
    )


def test_regression_intervals_include_the_noise_and_the_uncertainty_of_the_line():
    for interval in build_predictive_check(LINE, sample_chains(LINE)).intervals:
        expected = [LINE.calculate_response_quantile(level, interval.x, True) for level in (0.05, 0.95)]
        assert [interval.low, interval.high] == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize(
    "model",
    [
        Regression(x=range(20), y=[x**2 for x in range(20)], alpha_sd=99, beta_sd=99, sigma_scale=99),
        Logistic(doses=(2, 0, 1), trials=(40,) * 3, responses=(5, 5, 35), alpha_sd=3, beta_sd=3),
    ],
    ids=["regression", "logistic"],
)
def test_a_misfit_is_named_unless_the_truth_is_hidden(model):
    chains = sample_chains(model)
    assert [finding.code for finding in build_report(chains, SETTINGS, model).findings] == [
        "healthy",
        "misfit",
    ]
    hidden = build_report(chains, SETTINGS, model, reveals_truth=False)
    assert ([finding.code for finding in hidden.findings], hidden.true_means) == (["healthy"], {})
    assert hidden.predictive_check.tail_share < 0.01


def test_a_regression_on_two_values_of_x_has_no_curvature_to_check():
    model = Regression(x=(0, 0, 1, 1), y=(1, 2, 4, 6), alpha_sd=9, beta_sd=9, sigma_scale=2)
    check = build_predictive_check(model, sample_chains(model))
    assert (check.statistic, check.observed) == ("range of y", 5)


@pytest.mark.parametrize("seed", range(3))
def test_new_counts_answer_the_predictive_parts_of_the_dose_response_study(seed):
    variant = bank()["dose-response-study"].draw(seed)
    params = variant.params
    chains = sample(get_posterior(variant), Settings("hastings", iterations=10_000), np.random.default_rng(1))
    selection = Selection(
        "new count at x", mean=True, above=params["new_deaths"], x=params["new_dose"], trial_count=params["m"]
    )
    mean, upper_tail = summarise_draws(chains, selection)
    assert variant.parts[2].mark(f"{mean.value:.2f}").outcome == "right"
    assert variant.parts[3].mark(f"{1 - upper_tail.value:.3f}").outcome == "right"
