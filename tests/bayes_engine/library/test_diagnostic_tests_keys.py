from itertools import product
from math import prod

import numpy as np
import pytest

from tests.bayes_engine.library.assertions import assert_keys_match


def build_joint_table(prevalence, sensitivity, specificity, tests=1):
    """The probability of every pair of a true state and a run of results."""
    chances = {
        True: {"+": sensitivity, "-": 1 - sensitivity},
        False: {"+": 1 - specificity, "-": specificity},
    }
    return {
        (ill, "".join(run)): (prevalence if ill else 1 - prevalence) * prod(chances[ill][r] for r in run)
        for ill, run in product(chances, product("+-", repeat=tests))
    }


def calculate_posterior(results, prevalence, sensitivity, specificity, **_):
    table = build_joint_table(prevalence, sensitivity, specificity, len(results))
    return table[True, results] / (table[True, results] + table[False, results])


def to_odds(p):
    return p / (1 - p)


def solve_positive_rate(prevalence, sensitivity, specificity, **_):
    return 1 - sum(
        p for (_, run), p in build_joint_table(prevalence, sensitivity, specificity).items() if run == "-"
    )


def calculate_odds_change(sensitivity, specificity, result, **_):
    return to_odds(calculate_posterior(result, 0.3, sensitivity, specificity)) / to_odds(0.3)


def solve_natural_frequencies(population, ill, true_positives, false_positives, **_):
    return calculate_posterior(
        "+", ill / population, true_positives / ill, 1 - false_positives / (population - ill)
    )


def solve_positives_needed(prior, ratio, target, **_):
    positives = 0
    while prior < target:
        prior = calculate_posterior("+", prior, 0.9, 1 - 0.9 / ratio)
        positives += 1
    return positives


def solve_probability_to_odds(p, direction, **_):
    happens = np.arange(1000) < round(1000 * p)
    counts = [happens.sum(), (~happens).sum()]
    return counts[0] / counts[1] if direction == "for" else counts[1] / counts[0]


def solve_odds_to_probability(first, second, direction, **_):
    sides = ["for", "against"] if direction == "for" else ["against", "for"]
    return np.mean(np.repeat(sides, [int(first), int(second)]) == "for")


def solve_odds_percent_change(factor, prior, **_):
    after = calculate_posterior("+", prior, 0.9, 1 - 0.9 / factor)
    return 100 * (to_odds(after) - to_odds(prior)) / to_odds(prior)


def solve_bayes_table(priors, likelihoods, asked, **_):
    cases = np.rint(1e6 * np.multiply(priors, likelihoods)).astype(int)
    return np.mean(np.repeat(np.arange(len(cases)) + 1, cases) == asked)


SOLVERS = {
    "positive-rate": solve_positive_rate,
    "disease-after-positive": lambda **params: calculate_posterior("+", **params),
    "disease-after-negative": lambda **params: calculate_posterior("-", **params),
    "test-sequence": calculate_posterior,
    "test-bayes-factor": calculate_odds_change,
    "natural-frequencies": solve_natural_frequencies,
    "positives-needed": solve_positives_needed,
    "probability-to-odds": solve_probability_to_odds,
    "odds-to-probability": solve_odds_to_probability,
    "odds-percent-change": solve_odds_percent_change,
    "bayes-table": solve_bayes_table,
    "significant-and-true": lambda share, power, alpha, **_: calculate_posterior(
        "+", share, power, 1 - alpha
    ),
}


@pytest.mark.parametrize("slug", SOLVERS)
def test_the_key_agrees_with_counting_cases(slug):
    assert_keys_match(slug, SOLVERS[slug])
