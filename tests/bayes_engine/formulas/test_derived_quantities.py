import numpy as np
import pytest
from scipy import integrate, special, stats

from bayes_engine import ProblemError, parse_problem
from tests.bayes_engine.formulas.evaluation import evaluate_formula

DOSES = np.array([0, 1, 2, 3, 4])
INTERVAL = """
title = "An interval"
question = "Find the interval."
answer = {{ kind = "interval", decimals = 2, tolerance = "{}" }}

[[step]]
name = "ends"
value = "[2, 8]"
"""


def format_posterior(responses):
    return f"logistic_posterior({DOSES.tolist()}, rep(8, 5), {responses}, 5, 2)"


def sample_logistic_posterior(responses):
    """Return quasi-random draws of alpha and beta from the prior, and their normalised likelihoods."""
    alpha, beta = stats.norm.ppf(stats.qmc.Sobol(2, rng=1).random_base2(18)).T * [[5], [2]]
    log_odds = alpha[:, None] + beta[:, None] * DOSES
    return alpha, beta, special.softmax(log_odds @ responses - 8 * np.logaddexp(0, log_odds).sum(axis=1))


@pytest.mark.parametrize("responses", [[0, 2, 3, 7, 8], [7, 7, 4, 1, 1]], ids=["rising", "falling"])
def test_logistic_summaries_agree_with_importance_sampling(responses):
    alpha, beta, weights = sample_logistic_posterior(responses)
    for probability in (0.05, 0.5, 0.9):
        dose = evaluate_formula(f"ld50_quantile({format_posterior(responses)}, {probability})")
        assert weights @ (-alpha / beta <= dose) == pytest.approx(probability, abs=0.003)
    expected = stats.binom.pmf(np.arange(7)[:, None], 6, special.expit(alpha + 2.5 * beta)) @ weights
    actual = evaluate_formula(f"logistic_predictive({format_posterior(responses)}, 2.5, 6)")
    assert actual == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("shapes", [(12, 30, 25, 18), (400, 600, 2, 5), (1, 1, 90, 10), (3, 1, 1, 1)])
@pytest.mark.parametrize("odds", [0, 1])
def test_a_ratio_quantile_has_that_probability_below_it(shapes, odds):
    ratio = evaluate_formula(f"ratio_quantile(0.1, {', '.join(map(str, shapes))}, odds={odds})")
    family = stats.betaprime if odds else stats.beta
    levels = np.linspace(0, 1, 20_001)
    below = family.cdf(ratio * family.ppf(levels, *shapes[2:]), *shapes[:2])
    assert integrate.trapezoid(below, levels) == pytest.approx(0.1, abs=3e-4)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("ld50_quantile(normal_target(0, 1), 0.5)", "needs a logistic posterior"),
        (f"ld50_quantile({format_posterior([4] * 5)}, 0.5)", "one sign of beta"),
        (f"logistic_predictive({format_posterior([4] * 5)}, 1, 101)", "trials must be from 1 to 100"),
        ("ratio_quantile(1, 2, 2, 2, 2)", "from 0.005 to 0.995"),
        ("ratio_quantile(0.5, 0, 2, 2, 2)", "from 1 to 100000"),
    ],
)
def test_invalid_arguments_are_errors_that_name_the_cause(formula, message):
    with pytest.raises(ProblemError, match=message):
        evaluate_formula(formula)


def test_each_end_of_an_interval_can_have_its_own_tolerance():
    variant = parse_problem(INTERVAL.format("[0.1, 0.5]"), "interval").draw(0)
    bounds = [(accepted.low, accepted.high) for accepted in variant.accepted_ranges]
    assert bounds == [(1.895, 2.105), (7.495, 8.505)]
    with pytest.raises(ProblemError, match="one for each number of the key, which has 2"):
        parse_problem(INTERVAL.format("[0.1, 0.2, 0.5]"), "interval").draw(0)
