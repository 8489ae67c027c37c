"""Grading the working, on every built-in problem that has numeric steps."""

import pytest

from bayes_engine import ProblemError, bank
from bayes_engine.guidance import build_hints
from tests.parts import STUDY_PARAMS, STUDY_SOURCE, parse_study


@pytest.mark.parametrize("slug", [slug for slug, problem in bank().items() if not problem.needs_sampler])
def test_the_final_answer_and_the_draws_are_unchanged(slug):
    problem = bank()[slug]
    for seed in range(3):
        plain, variant = problem.draw(seed), problem.grade_working().draw(seed)
        variant.render_all()
        assert variant.params == plain.params
        own_parts = [part for part in variant.parts if not part.problem.is_step_part]
        assert [part.scheme for part in own_parts] == [part.scheme for part in plain.parts]
        for part in variant.parts:
            build_hints(part)
            assert part.key is None or part.mark(part.format_entry(part.key)).outcome == "right"


def test_a_slip_in_one_step_costs_that_step():
    variant = bank()["beta-mean"].grade_working().given(a=2, b=2, x=7, n=10)
    assert [(part.name, part.key) for part in variant.parts[:2]] == [("a_post", 9), ("b_post", 5)]
    verdicts = variant.mark_parts({"a_post": "9", "b_post": "12", "posterior_mean": "9/21"})
    assert [verdict.score for verdict in verdicts.values()] == [1, 0, 1]
    assert verdicts["b_post"].mistake == "trials-for-failures"


def test_steps_entered_to_three_figures_may_be_reused():
    variant = parse_study().grade_working().given(a=4, b=6, n=21, x=24)
    verdicts = variant.mark_parts({"total": "31", "mean": "0.903", "failure": "0.097", "odds": "0.903/0.097"})
    assert [verdict.score for verdict in verdicts.values()] == [1, 1, 1, 1]


def test_a_list_whose_length_a_mistake_changes_is_not_asked():
    draws = [0.1, 0.2, 0.5, 0.6, 0.75, 0.8]
    variant = bank()["function-of-draws"].grade_working().given(story="odds", burn_in=2, draws=draws)
    assert [part.name for part in variant.parts] == ["kept", "estimate"]
    with_burn_in = sum(draw / (1 - draw) for draw in draws) / 6
    verdicts = variant.mark_parts({"kept": "6", "estimate": f"{with_burn_in:.3g}"})
    assert [verdict.score for verdict in verdicts.values()] == [0, 1]


def test_a_later_hint_does_not_print_a_graded_step():
    source = STUDY_SOURCE.replace("ratio of the two chances?", "ratio to <<failure>>?")
    graded = parse_study(source).grade_working()
    assert "failure" in graded.step_parts
    odds = graded.given(**STUDY_PARAMS).parts[3]
    assert "0.4" not in odds.question + str(build_hints(odds))


def test_stored_steps_must_still_exist():
    with pytest.raises(ProblemError, match="the graded step total is missing"):
        parse_study(STUDY_SOURCE.replace("total", "both")).with_step_parts("total:integer")


def test_a_problem_without_numeric_steps_is_unchanged():
    problem = bank()["which-is-conjugate"]
    assert problem.grade_working() is problem
