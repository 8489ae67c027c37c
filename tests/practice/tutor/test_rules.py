from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from scipy import stats

from practice.tutor.rules import (
    Mastery,
    MasteryState,
    ProblemProfile,
    VariantResult,
    choose_next_problem,
    combine_mastery,
)

START = datetime(2027, 2, 1, 9, tzinfo=UTC)
PROFILES = {
    f"{topic}{level}{suffix}": ProblemProfile(
        f"{topic}{level}{suffix}", topic, level, frozenset({f"mistake-{suffix}{level}"})
    )
    for level in (3, 2, 1)
    for topic in "ABC"
    for suffix in "xy"
}


def build_state(*results):
    return MasteryState.from_results(
        (
            VariantResult(slug, START + timedelta(minutes=minute), outcome, frozenset(mistakes))
            for minute, (slug, outcome, *mistakes) in enumerate(results)
        ),
        PROFILES,
    )


def simulate_session(outcome, count):
    state = MasteryState(PROFILES)
    for minute in range(count):
        now = START + timedelta(minutes=minute)
        state.record_result(VariantResult(choose_next_problem(state, now, PROFILES).slug, now, outcome))
    return [PROFILES[result.slug] for result in state.results]


def test_mastery_is_a_beta_posterior_in_which_older_results_count_less():
    mastery = Mastery().add_result(False).add_result(True).add_result(True)
    assert (mastery.a, mastery.b) == pytest.approx((1 + 0.8 + 1, 1 + 0.64))
    assert mastery.interval == pytest.approx(stats.beta(2.8, 1.64).interval(0.8))
    assert mastery.mean > Mastery().add_result(True).add_result(True).add_result(False).mean


def test_pooling_adds_evidence_to_one_prior():
    together = combine_mastery(
        [Mastery().add_result(True), Mastery().add_result(True), Mastery().add_result(False)]
    )
    assert (together.a, together.b, together.attempt_count, together.success_count) == (3, 2, 3, 2)


def test_work_done_with_help_says_nothing_about_mastery_but_brings_the_problem_back():
    state = build_state(("A1x", "helped"), ("B1x", "right"), ("C1x", "right"), ("B1y", "right"))
    assert state.get_mastery("A1x") == Mastery()
    assert choose_next_problem(state, START + timedelta(hours=1), PROFILES).slug == "A1x"


def test_a_strong_student_gets_every_problem_once_with_easier_ones_first():
    profiles = simulate_session("right", 18)
    assert len(set(profiles)) == 18
    for topic in "ABC":
        assert [profile.level for profile in profiles if profile.topic == topic] == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("outcome", ["right", "wrong", "helped"])
def test_topics_are_mixed(outcome):
    profiles = simulate_session(outcome, 15)
    assert all(current.topic != following.topic for current, following in pairwise(profiles))


def test_a_struggling_student_stays_on_easy_problems_without_being_stuck_on_one():
    profiles = simulate_session("wrong", 14)
    assert {profile.level for profile in profiles} == {1}
    assert max(profiles.count(profile) for profile in profiles) == 3


def test_a_solved_problem_comes_back_days_later_and_then_less_often():
    state = build_state(("A1x", "right"))
    first = state.review_cards["A1x"].due
    assert first - START >= timedelta(days=1)
    state.record_result(VariantResult("A1x", first, "right"))
    assert state.review_cards["A1x"].due - first > 2 * (first - START)


def test_an_overdue_review_comes_before_anything_new():
    state = build_state(("A1x", "right"), ("B1x", "right"), ("C1x", "right"), ("B1y", "right"))
    assert choose_next_problem(state, START + timedelta(hours=1), PROFILES).reason == "new"
    later = choose_next_problem(state, START + timedelta(days=9), PROFILES)
    assert (later.slug, later.reason) == ("A1x", "review")


def test_a_recurring_mistake_brings_a_problem_that_tests_it_until_it_is_avoided():
    mistakes = [("A1y", "wrong", "mistake-y1"), ("B1y", "wrong", "mistake-y1")]
    recommendation = choose_next_problem(build_state(*mistakes), START + timedelta(hours=1), PROFILES)
    assert (recommendation.slug, recommendation.reason) == ("C1y", "mistake")
    assert build_state(*mistakes, ("A1x", "right")).recurring_mistakes == ["mistake-y1"]
    assert build_state(*mistakes, ("C1y", "right")).recurring_mistakes == []


def test_a_mistake_that_recurs_in_one_problem_is_cleared_only_by_that_problem():
    results = [("A1y", "wrong", "mistake-y1"), ("B1y", "right"), ("C1y", "right")] * 3
    state = build_state(*results)
    assert state.recurring_mistakes == ["mistake-y1"]
    assert [slug for slug in PROFILES if state.can_reduce_recurring_mistake(slug)] == ["A1y"]
    assert build_state(*results, ("A1y", "right"), ("A1y", "right")).recurring_mistakes == []


def test_a_skipped_problem_is_not_offered_again_at_once():
    first = choose_next_problem(MasteryState(PROFILES), START, PROFILES).slug
    assert choose_next_problem(MasteryState(PROFILES), START, PROFILES, skipped_slugs=[first]).slug != first


def test_results_on_a_withdrawn_problem_are_ignored():
    assert build_state(("gone", "right")).results == []


def test_a_backlog_of_reviews_alternates_with_new_problems():
    state = build_state(*((slug, "right") for slug in PROFILES if "1" in slug))
    later, reasons = START + timedelta(days=40), []
    for _ in range(6):
        recommendation = choose_next_problem(state, later, PROFILES)
        state.record_result(VariantResult(recommendation.slug, later, "right"))
        reasons.append(recommendation.reason)
    assert reasons == ["review", "new"] * 3
