"""Checks the keys of problems about a few hypotheses or models, by enumeration, quadrature and SciPy."""

from fractions import Fraction
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from scipy import optimize, special, stats

from bayes_engine import bank
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug


def normalize_weights(weights):
    return np.asarray(weights) / np.sum(weights)


def calculate_roll_likelihoods(sides, rolls):
    return np.array([stats.randint.pmf(rolls, 1, side_count + 1).prod() for side_count in sides])


def calculate_marginal_likelihood(x, n, a, b, lower=0, upper=1):
    """Return the probability of `x` under a Beta(`a`, `b`) prior truncated to (`lower`, `upper`)."""
    nodes, weights = special.roots_legendre(80)
    theta = lower + (upper - lower) * (nodes + 1) / 2
    return np.average(stats.binom.pmf(x, n, theta), weights=weights * stats.beta.pdf(theta, a, b))


def solve_which_die(sides, rolls, asked, **_):
    posterior = normalize_weights(calculate_roll_likelihoods(sides, rolls))
    return posterior[np.equal(sides, asked)].sum()


def solve_observation_protocol(story, priors, lean, is_informed, asked, **_):
    matching_mass = np.zeros(3)
    for state, (prefers_first, probability) in product(range(3), [(True, lean), (False, 1 - lean)]):
        if story == "twin-calves":
            results = [(True, False), (False, False), (True, True)][state]
            is_observed = results[0 if prefers_first else 1]
        else:
            candidates = [index for index in (1, 2) if not (is_informed and index == state)]
            is_observed = candidates[0 if prefers_first else -1] == 1 and state != 1
        matching_mass[state] += priors[state] * probability * is_observed
    return normalize_weights(matching_mass)[int(asked) - 1]


def solve_size_biased_sample(sizes, proportions, asked, **_):
    group_sizes = np.repeat(sizes, np.rint(np.multiply(proportions, 100)).astype(int)).astype(int)
    return np.mean(np.repeat(group_sizes, group_sizes) == sizes[int(asked) - 1])


def solve_joint_table(cells, row, column, known, **_):
    population = np.repeat(np.arange(6), np.rint(np.multiply(cells, 100)).astype(int))
    assert len(population) == 100
    in_row, in_column = population % 3 == row - 1, population // 3 == column - 1
    return in_column[in_row].mean() if known == "row" else in_row[in_column].mean()


def solve_different_tests(prior, ratios, **_):
    return special.expit(special.logit(prior) + np.log(ratios).sum())


def solve_naive_bayes(priors, first_rates, second_rates, has_first, has_second, asked, **_):
    likelihoods = stats.bernoulli.pmf(has_first, first_rates) * stats.bernoulli.pmf(has_second, second_rates)
    return normalize_weights(priors * likelihoods)[int(asked) - 1]


def solve_unknown_trials(x, p, low, high, asked, **_):
    # The trial of success number x + 1 has a negative binomial distribution proportional to the likelihood.
    trial_counts = np.arange(low, high + 1)
    return normalize_weights(stats.nbinom.pmf(trial_counts - x, x + 1, p))[trial_counts == asked].sum()


def solve_capture_recapture(marked, caught, recaptured, sizes, priors, asked, **_):
    def calculate_likelihood(size):
        """Sum the probability of each order of marked and unmarked draws without replacement."""
        total = Fraction()
        for marked_indices in combinations(range(int(caught)), int(recaptured)):
            remaining, probability = {True: int(marked), False: int(size - marked)}, Fraction(1)
            for index in range(int(caught)):
                is_marked = index in marked_indices
                probability *= Fraction(max(remaining[is_marked], 0), int(size) - index)
                remaining[is_marked] -= 1
            total += probability
        return float(total)

    likelihoods = [calculate_likelihood(size) for size in sizes]
    return normalize_weights(np.multiply(priors, likelihoods))[int(asked) - 1]


def solve_misreported_outcomes(x, n, flip, **_):
    def calculate_loss(theta):
        recorded_rate = theta * (1 - flip) + (1 - theta) * flip
        return -special.xlogy(x, recorded_rate) - special.xlogy(n - x, 1 - recorded_rate)

    interior = optimize.minimize_scalar(calculate_loss, bounds=(0, 1), options={"xatol": 1e-10}).x
    return min(0, 1, interior, key=calculate_loss)


def solve_bf_composite(limit, a, b, n, x, side, is_point, **_):
    below = calculate_marginal_likelihood(x, n, a, b, upper=limit)
    above = calculate_marginal_likelihood(x, n, a, b, lower=limit)
    alternative, opposite = (above, below) if side == "above" else (below, above)
    return alternative / (stats.binom.pmf(x, n, limit) if is_point else opposite)


def solve_savage_dickey(is_beta, null, before, after, top, **_):
    """Recover the data from the prior and posterior, and divide their marginal likelihoods."""
    if is_beta:
        x, n = after[0] - before[0], sum(after) - sum(before)
        bf01 = stats.binom.pmf(x, n, null) / calculate_marginal_likelihood(x, n, *before)
    else:
        variance = 1 / (after[1] ** -2 - before[1] ** -2)
        estimate = variance * (after[0] / after[1] ** 2 - before[0] / before[1] ** 2)
        marginal = stats.norm.pdf(estimate, before[0], np.sqrt(variance + before[1] ** 2))
        bf01 = stats.norm.pdf(estimate, null, np.sqrt(variance)) / marginal
    return 1 / bf01 if top else bf01


def solve_dice_bag_study(sides, counts, rolls, limit, next_roll, certainty, **_):
    def calculate_joint(sequence):
        return counts * calculate_roll_likelihoods(sides, sequence)

    high_rolls = range(int(limit) + 1, int(max(sides)) + 1)
    updated = normalize_weights(calculate_joint([*rolls, next_roll]))
    return {
        "likelihood": tuple(calculate_roll_likelihoods(sides, rolls)),
        "posterior": tuple(normalize_weights(calculate_joint(rolls))),
        "prediction": np.sum([calculate_joint([*rolls, roll]) for roll in high_rolls])
        / calculate_joint(rolls).sum(),
        "updated": tuple(updated),
        "verdict": f"kind-{updated.argmax() + 1}" if updated.max() >= certainty else "wait",
    }


def solve_screening_programme(prevalence, result, treat_loss, monitor_loss, **params):
    def calculate_joint(*results):
        """Return the probability of `results` together with the condition, and together with its absence."""
        likelihoods = [
            stats.bernoulli.pmf(
                int(outcome == "+"), [params[f"{prefix}sensitivity"], 1 - params[f"{prefix}specificity"]]
            )
            for outcome, prefix in zip(results, ("", "second_"), strict=False)
        ]
        return prod(likelihoods) * np.array([prevalence, 1 - prevalence])

    first, second = normalize_weights(calculate_joint("+")), normalize_weights(calculate_joint("+", result))
    losses = {"treat": treat_loss, "monitor": monitor_loss, "do-nothing": [100, 0]}
    return {
        "counts": tuple(10_000 * np.column_stack([calculate_joint("+"), calculate_joint("-")]).ravel()),
        "first_chance": first[0],
        "factor": np.exp(special.logit(second[0]) - special.logit(first[0])),
        "second_chance": second[0],
        "decision": min(losses, key=lambda action: second @ losses[action]),
    }


def solve_fair_coin_study(a, b, n, x, prior, **_):
    def calculate_likelihoods(successes, trials):
        return np.array(
            [stats.binom.pmf(successes, trials, 0.5), calculate_marginal_likelihood(successes, trials, a, b)]
        )

    likelihoods, priors = calculate_likelihoods(x, n), np.array([1 - prior, prior])
    grade_index = np.searchsorted([3, 10, 30], likelihoods.max() / likelihoods.min())
    grade = ["anecdotal", "moderate", "strong", "very-strong"][grade_index]
    # By exchangeability, x + 1 successes in n + 1 trials end in a success with probability (x + 1) / (n + 1).
    joint_with_next = priors @ calculate_likelihoods(x + 1, n + 1) * (x + 1) / (n + 1)
    return {
        "likelihood0": likelihoods[0],
        "likelihood1": likelihoods[1],
        "bf": likelihoods[1] / likelihoods[0],
        "grade": f"{grade}-{likelihoods.argmax()}",
        "chance": normalize_weights(priors * likelihoods)[1],
        "prediction": joint_with_next / (priors @ likelihoods),
    }


SINGLE_PART_SOLVERS = {
    get_slug(solve): solve
    for solve in (
        solve_which_die,
        solve_observation_protocol,
        solve_size_biased_sample,
        solve_joint_table,
        solve_different_tests,
        solve_naive_bayes,
        solve_unknown_trials,
        solve_capture_recapture,
        solve_misreported_outcomes,
        solve_bf_composite,
        solve_savage_dickey,
    )
}
STUDY_SOLVERS = {
    get_slug(solve): solve
    for solve in (solve_dice_bag_study, solve_screening_programme, solve_fair_coin_study)
}


def assert_part_keys_match(variant, solve):
    expected = solve(**variant.params)
    assert [part.name for part in variant.parts] == list(expected)
    for part in variant.parts:
        assert part.key == pytest.approx(expected[part.name]), (part.name, variant.params)


@pytest.mark.parametrize("slug", SINGLE_PART_SOLVERS)
def test_the_key_agrees_with_an_independent_method(slug):
    solve = SINGLE_PART_SOLVERS[slug]
    assert_keys_match(slug, solve)
    for example in bank()[slug].spec.example:
        assert example.key == pytest.approx(solve(**bank()[slug].given(**example.given).params), rel=1e-5)


@pytest.mark.parametrize("slug", STUDY_SOLVERS)
def test_each_part_agrees_with_an_independent_method(slug):
    problem = bank()[slug]
    for variant in (*map(problem.draw, range(15)), problem.given(**problem.spec.example[0].given)):
        assert_part_keys_match(variant, STUDY_SOLVERS[slug])


@pytest.mark.parametrize(
    ("slug", "params"),
    [
        ("which-die", {"sides": [4, 6, 8, 12, 20], "rolls": [6], "asked": 6}),
        ("which-die", {"sides": [6, 8], "rolls": [1, 2, 3, 4, 5, 6], "asked": 8}),
        ("which-die", {"sides": [20, 6, 6, 100], "rolls": [2, 5], "asked": 6}),
        ("which-die", {"sides": [4, 6, 8], "rolls": [5, 1], "asked": 4}),
        ("different-tests", {"prior": 0.001, "ratios": [20]}),
        ("different-tests", {"prior": 0.5, "ratios": [2, 0.5]}),
        ("different-tests", {"prior": 0.9, "ratios": [0.1, 3, 3, 0.25, 12]}),
        ("unknown-trials", {"x": 3, "p": 0.5, "low": 1, "high": 10, "asked": 6}),
        ("unknown-trials", {"x": 0, "p": 0.2, "low": 0, "high": 4, "asked": 0}),
        ("unknown-trials", {"x": 5, "p": 0.5, "low": 2, "high": 8, "asked": 3}),
        ("unknown-trials", {"x": 2, "p": 0.5, "low": 2, "high": 8, "asked": 9}),
        ("unknown-trials", {"x": 60, "p": 0.3, "low": 1, "high": 1000, "asked": 200}),
        ("misreported-outcomes", {"x": 7, "n": 10, "flip": 0.1}),
        ("misreported-outcomes", {"x": 7, "n": 10, "flip": 0}),
        ("misreported-outcomes", {"x": 0, "n": 10, "flip": 0.25}),
        ("misreported-outcomes", {"x": 19, "n": 20, "flip": 0.2}),
        ("misreported-outcomes", {"x": 6, "n": 10, "flip": 0.8}),
    ],
)
def test_public_parameters_determine_the_key_in_every_story(slug, params):
    problem, expected = bank()[slug], SINGLE_PART_SOLVERS[slug](**params)
    for story in problem.stories:
        variant = problem.given(story=story, **params)
        assert variant.key == pytest.approx(expected, rel=1e-6, abs=1e-12)
        assert variant.mark(f"{expected:.6f}").outcome == "right"
        assert variant.question
        assert variant.solution


@pytest.mark.parametrize(
    ("slug", "part_name", "expected"),
    [
        ("screening-programme", "decision", {"treat", "monitor", "do-nothing"}),
        ("dice-bag-study", "verdict", {"kind-1", "kind-2", "kind-3", "wait"}),
        ("fair-coin-study", "grade", {"moderate-0", "anecdotal-0", "anecdotal-1", "moderate-1", "strong-1"}),
    ],
)
def test_the_conclusion_varies_between_draws(slug, part_name, expected):
    variants = map(bank()[slug].draw, range(40))
    assert expected <= {part.key for variant in variants for part in variant.parts if part.name == part_name}


def test_a_table_of_counts_asks_for_whole_numbers():
    assert (
        "each number to the nearest whole number"
        in bank()["screening-programme"].draw(0).parts[0].instruction
    )


def test_twin_results_are_not_negatively_correlated():
    variants = map(bank()["observation-protocol"].draw, range(60))
    twin_priors = [
        variant.params["priors"] for variant in variants if variant.params["story"] == "twin-calves"
    ]
    assert twin_priors
    for exactly_one, _, both in twin_priors:
        carrier_rate = both + exactly_one / 2
        assert both >= carrier_rate**2 - 1e-12


def test_the_screened_condition_increases_the_loss_of_each_action():
    for variant in map(bank()["screening-programme"].draw, range(15)):
        for loss_name in ("treat_loss", "monitor_loss"):
            with_condition, without_condition = variant.params[loss_name]
            assert with_condition > without_condition


def test_sequence_probabilities_get_feedback_in_both_marginal_likelihoods():
    variant = bank()["fair-coin-study"].given(a=1, b=1, n=20, x=15, prior=0.25)
    likelihood0, likelihood1 = 0.5**20, special.beta(16, 6)
    answers = {"likelihood0": likelihood0, "likelihood1": likelihood1, "bf": likelihood1 / likelihood0}
    verdicts = variant.mark_parts({name: f"{value:.3g}" for name, value in answers.items()})
    assert "one particular order" in verdicts["likelihood0"].message
    assert "one particular order" in verdicts["likelihood1"].message
    assert verdicts["bf"].outcome == "right"


@pytest.mark.parametrize("rolls", [[6], [6, 2]])
def test_which_die_mentions_order_only_for_several_rolls(rolls):
    problem = bank()["which-die"]
    for story in problem.stories:
        question = problem.given(story=story, sides=[4, 6, 8], rolls=rolls, asked=6).question
        assert ("in that order" in question) == (len(rolls) > 1)
