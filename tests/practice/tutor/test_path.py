"""The learning path over the real bank: the tutor's choices, skipping, and what the pages show."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse

from bayes_engine import TOPICS
from bayes_engine.learning_path import load_learning_path
from practice.models import IssuedVariant
from practice.rules import is_self_marked
from practice.selectors import get_practice_problems
from practice.tutor.rules import MasteryState, VariantResult, choose_next_problem, find_next_on_path
from practice.tutor.selectors import get_problem_profiles
from tests.factories import make_client
from tests.practice.authoring.samples import create_published_problem
from tests.practice.samples import SCREENING_SOURCE
from tests.practice.tutor.test_rules import START

PATH = load_learning_path()
PROBLEMS = get_practice_problems(None)
PROFILES = get_problem_profiles(PROBLEMS)


def list_topic_slugs(topic):
    return [slug for slug in PATH if slug in PROFILES and PROFILES[slug].topic == topic]


def simulate_session(outcome, count, candidate_slugs=PROFILES):
    state = MasteryState(PROFILES)
    for minute in range(count):
        now = START + timedelta(minutes=minute)
        state.record_result(
            VariantResult(choose_next_problem(state, now, candidate_slugs).slug, now, outcome)
        )
    return [result.slug for result in state.results]


@pytest.mark.parametrize("outcome", ["right", "wrong", "helped"])
def test_the_tutor_offers_no_problem_before_its_prerequisites(outcome):
    slugs = simulate_session(outcome, len(PROFILES))
    assert slugs[0] == next(iter(PATH))
    for index, slug in enumerate(slugs):
        assert PROFILES.keys() & PROFILES[slug].prerequisites <= set(slugs[:index]), slug
    assert len(set(slugs)) > (0.95 if outcome == "right" else 0.25) * len(PROFILES)


@pytest.mark.parametrize("topic", TOPICS)
def test_a_chosen_topic_is_taken_in_order_whatever_was_done_in_earlier_ones(topic):
    slugs = list_topic_slugs(topic)
    assert simulate_session("right", len(slugs), slugs) == slugs


def test_the_next_step_stays_in_the_latest_topic_and_wraps_after_the_last():
    first, second, *_ = list_topic_slugs("prediction")
    assert (
        find_next_on_path(MasteryState.from_results([VariantResult(first, START, "helped")], PROFILES))
        == second
    )
    results = [VariantResult(slug, START, "right") for slug in PROFILES]
    assert find_next_on_path(MasteryState.from_results(results[1:], PROFILES)) == results[0].slug
    assert find_next_on_path(MasteryState.from_results(results, PROFILES)) is None


def test_skipping_a_failed_problem_does_not_promote_the_problem_that_builds_on_it():
    slugs = ["beta-equal-tailed", "disease-after-positive"]
    state = MasteryState.from_results(
        [VariantResult(slugs[0], START, "wrong"), VariantResult(slugs[1], START, "helped")], PROFILES
    )
    assert choose_next_problem(state, START, PROFILES, skipped_slugs=slugs).slug == next(iter(PATH))


@pytest.mark.parametrize("action", [None, "hint:1"])
def test_skip_cycles_through_a_topic(client, db, action):
    slugs, data, seen_slugs = list_topic_slugs("prediction"), {"topic": "prediction"}, []
    for _ in range(len(slugs) + 3):
        url = client.post(reverse("practice:continue"), data).url
        if action:
            client.post(url, {"action": action})
        variant = IssuedVariant.objects.filter(part_index=0).latest("issued_at")
        data["after"] = variant.pk
        seen_slugs.append(variant.problem.slug)
    assert sorted(seen_slugs[:-3]) == sorted(slugs)
    assert seen_slugs[-3:] == seen_slugs[:3]


def test_the_library_and_the_picker_follow_the_path_with_an_own_problem_last_in_its_topic(instructor):
    own_slug = create_published_problem(instructor, SCREENING_SOURCE, released=True).slug
    expected = [slug for slug in PATH if slug in PROBLEMS]
    expected.insert(sum(PROBLEMS[slug].topic == "diagnostic-tests" for slug in expected), own_slug)
    client = make_client(instructor)
    library = client.get(reverse("practice:library")).text
    picker = client.get(reverse("grading:new-course-set", args=[instructor.course_id])).text
    assert re.findall(r'formaction="/problems/([\w-]+)/start/', library) == expected
    assert re.findall(r'name="problems" value="([\w-]+)"', picker) == expected


def test_a_problem_page_shows_its_position_and_opens_without_its_prerequisites(client, db):
    slugs = [slug for slug, problem in PROBLEMS.items() if problem.topic == "intervals"]
    index = slugs.index("beta-hpd")
    text = client.post(reverse("practice:start", args=["beta-hpd"]), follow=True).text
    assert f"{index + 1} of {len(slugs)}" in text
    assert re.findall(r'href="/problems/([\w-]+)/"', text) == ["beta-equal-tailed", slugs[index + 1]]


def test_a_paper_task_whose_solution_was_read_counts_as_tried(client, db):
    slug = next(slug for slug, problem in PROBLEMS.items() if is_self_marked(problem))
    client.post(client.post(reverse("practice:start", args=[slug])).url, {"action": "solution"})
    rows = client.get(reverse("practice:library")).context["rows"]
    assert [row.problem.slug for row in rows if row.is_tried] == [slug]
