"""Follow-through between parts, with later answers calculated independently of the problem's steps."""

from random import Random

import pytest
from scipy import stats

from bayes_engine import bank
from bayes_engine.problems.carry_rules import is_plausible_slip
from tests.parts import STUDY_PARAMS, STUDY_SOURCE, parse_study

EXAMPLE = {"a": 2, "b": 2, "x": 7, "n": 10, "m": 5, "level": 0.95}


def solve_from_posterior(a, b, params):
    low, high = stats.beta(a, b).interval(params["level"])
    return {
        "posterior": f"Beta({a}, {b})",
        "mean": f"{stats.beta(a, b).mean():.3g}",
        "interval": f"({low:.3f}, {high:.3f})",
        "predictive_variance": f"{stats.betabinom(params['m'], a, b).var():.3g}",
    }


def get_scores(variant, answers):
    """Return each part's score, after checking that a part marked alone gets the same verdict."""
    verdicts = variant.mark_parts(answers)
    for part in variant.parts:
        if part.name in answers:
            assert part.mark(answers[part.name], answers) == verdicts[part.name]
    return [verdict.score for verdict in verdicts.values()]


@pytest.fixture
def example():
    return bank()["beta-binomial-study"].given(**EXAMPLE)


def test_the_documented_example(example):
    assert [part.name for part in example.parts] == ["posterior", "mean", "interval", "predictive_variance"]
    assert example.parts[1].key == pytest.approx(9 / 14)
    verdicts = example.mark_parts({"posterior": "Beta(9, 12)", "mean": "9/21"})
    assert verdicts["posterior"].outcome == "wrong"
    assert (verdicts["mean"].outcome, verdicts["mean"].is_follow_through, verdicts["mean"].score) == (
        "right",
        True,
        1.0,
    )


@pytest.mark.parametrize("seed", range(15))
def test_one_named_mistake_costs_one_part(seed):
    variant = bank()["beta-binomial-study"].draw(seed)
    a, b, x, n = (variant.params[name] for name in "abxn")
    assert get_scores(variant, solve_from_posterior(a + x, b + n - x, variant.params)) == [1, 1, 1, 1]
    for slip in ((a + x, b + n), (a + n - x, b + x), (a + x - 1, b + n - x - 1)):
        assert get_scores(variant, solve_from_posterior(*slip, variant.params)) == [0, 1, 1, 1], slip


def test_an_unnamed_slip_is_nearly_always_carried():
    rng, scores = Random(0), []
    for seed in range(60):
        variant = bank()["beta-binomial-study"].draw(seed)
        a, b = variant.parts[0].key.components
        answers = solve_from_posterior(int(a) + rng.choice([-2, -1, 1, 2, 10]), int(b), variant.params)
        scores += get_scores(variant, answers)[1:]
    assert sum(scores) / len(scores) > 0.93


def test_the_true_answer_is_right_after_any_earlier_answer(example):
    verdict = example.mark_parts({"posterior": "Beta(9, 12)", "mean": "9/14"})["mean"]
    assert (verdict.outcome, verdict.is_follow_through) == ("right", False)


def test_a_second_slip_costs_only_its_own_part(example):
    answers = solve_from_posterior(9, 12, EXAMPLE) | {"mean": "0.35"}
    assert get_scores(example, answers) == [0, 0, 1, 1]
    from_both_slips = answers | {"predictive_variance": "5 * 0.35 * 0.65 * 26 / 22"}
    assert get_scores(example, from_both_slips) == [0, 0, 1, 1]


def test_a_mistake_in_carried_numbers_gets_its_feedback(example):
    assert example.mark_parts({"posterior": "Beta(9, 12)", "mean": "8/19"})["mean"].mistake == "mode-for-mean"


@pytest.mark.parametrize(
    ("posterior", "mean"),
    [
        ("Beta(1, 1)", "0.5"),
        ("Beta(2, 2)", "0.5"),
        ("Beta(7, 10)", "7/17"),
        ("Beta(13, 13)", "0.5"),
        ("Beta(14, 6)", "0.7"),
        ("nonsense", "9/21"),
        ("Gamma(9, 12)", "9/21"),
    ],
)
def test_a_trivial_answer_or_one_that_passes_a_wrong_method_is_not_carried(example, posterior, mean):
    assert get_scores(example, {"posterior": posterior, "mean": mean}) == [0, 0]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"mean": "0.45", "odds": "0.818", "bet": "B"}, [0, 1, 1]),
        ({"mean": "0.6", "odds": "0.667", "bet": "B"}, [1, 0, 1]),
        ({"mean": "0.6", "odds": "-2", "bet": "B"}, [1, 0, 0]),
        ({"mean": "0", "odds": "0", "bet": "B"}, [0, 0, 0]),
        ({"mean": "0.6", "odds": "1.5", "bet": "B"}, [1, 1, 0]),
        ({"odds": "0.818"}, [0]),
    ],
)
def test_numbers_are_carried_into_a_choice(answers, expected):
    assert get_scores(parse_study().given(**STUDY_PARAMS), answers) == expected


def test_a_route_that_bypasses_the_carried_step_does_not_widen_the_range():
    route = '[[route]]\nname = "direct"\nreplace = { odds = "(a + x) / (b + n - x)" }'
    variant = parse_study(STUDY_SOURCE + route).given(**STUDY_PARAMS)
    assert get_scores(variant, {"mean": "0.45", "odds": "0.818"}) == [0, 1]
    assert get_scores(variant, {"mean": "0.45", "odds": "1.1"}) == [0, 0]


@pytest.mark.parametrize(
    ("entry", "expected"), [("Beta(9, 12)", True), ("Beta(9, 6)", True), ("Beta(23, 17)", False)]
)
def test_a_plausible_slip_is_one_error_from_the_key(example, entry, expected):
    part = example.parts[0]
    assert is_plausible_slip(part, part.mark(entry)) == expected
