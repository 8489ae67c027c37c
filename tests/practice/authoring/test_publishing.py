import pytest
from django.urls import reverse

from bayes_engine import bank
from courses.services import copy_course
from grading.problem_sets.selectors import get_available_problems
from jobs.testing import run_jobs
from practice.authoring import services
from practice.authoring.checks import CHECK_SUMMARY_JSON, check_revision
from practice.authoring.services import copy_problems, request_publication
from practice.selectors import get_course_practice_problems, get_practice_problems
from tests.factories import make_client
from tests.grading.factories import get_problem_instance, make_assignment
from tests.parts import STUDY_SOURCE
from tests.practice.authoring.samples import (
    SEEDS_SOURCE,
    build_problem_url,
    create_draft,
    create_published_problem,
    publish_source,
)

EDITED = SEEDS_SOURCE.replace("You plant", "You sow")


def test_publishing_shows_the_spread_and_the_reasons_for_rejection(instructor):
    problem, client = create_draft(instructor), make_client(instructor)
    source = SEEDS_SOURCE.replace("require = [", 'require = ["a != b", ')
    page = client.post(problem.get_absolute_url(), {"source": source, "action": "publish", "base": 1}).url
    assert "<progress" in client.get(page).text
    assert problem.slug not in get_available_problems(problem.course)
    run_jobs()
    text = client.get(page).text
    assert all(
        part in text for part in ("Published.", "Spread of keys", "Key: from 0.", "The condition a != b")
    )
    assert get_available_problems(problem.course)[problem.slug].source == source


def test_a_part_with_a_constant_key_has_one_line_of_advice_and_no_histogram(instructor, monkeypatch):
    monkeypatch.setattr("practice.authoring.checks.FULL_DRAW_COUNT", 30)
    source = STUDY_SOURCE.replace('"mean / failure"', '"1.75"')
    _, summary = check_revision(create_draft(instructor, source).revisions.get(), lambda *_: None)
    assert [letter for letter, _ in summary.key_plots] == ["a"]
    assert [advice.cause for advice in summary.advice if advice.field == "part[2]"] == [
        "the key is the same for every student: no drawn number changes it"
    ]


@pytest.mark.parametrize("slug", ["which-is-conjugate", "prove-jeffreys-prior", "normal-mean"])
def test_a_copy_of_any_kind_of_built_in_problem_can_be_published(instructor, slug):
    revision = publish_source(instructor, create_draft(instructor), bank()[slug].source)
    assert "Published." in make_client(instructor).get(revision.get_absolute_url()).text


def test_publishing_a_choice_without_drawn_numbers_says_that_practice_can_show_it(instructor):
    revision = publish_source(instructor, create_draft(instructor), bank()["which-is-conjugate"].source)
    page = make_client(instructor).get(revision.get_absolute_url()).text
    assert "100% of draws can appear both in practice" in page


@pytest.mark.parametrize(
    "broken", ["not toml", SEEDS_SOURCE + "[[example]]\ngiven = {a=2, b=2, n=16, x=4}\nkey = 0.9"]
)
def test_a_version_with_an_error_leaves_the_published_one_in_use(instructor, broken):
    problem = create_published_problem(instructor)
    page = make_client(instructor).get(publish_source(instructor, problem, broken).get_absolute_url()).text
    assert "Not published: 1 error" in page
    assert get_available_problems(problem.course)[problem.slug].source == SEEDS_SOURCE


def test_only_the_version_last_asked_for_is_published(instructor):
    problem = create_draft(instructor)
    first, second = problem.latest_revision, services.save_revision(instructor, problem, EDITED)
    for revision in (first, second, first):
        request_publication(instructor, revision)
    run_jobs()
    assert get_available_problems(problem.course)[problem.slug].source == SEEDS_SOURCE


def test_an_assistant_who_asks_to_publish_only_saves(assistant):
    problem = create_draft(assistant)
    make_client(assistant).post(
        problem.get_absolute_url(), {"source": EDITED, "action": "publish", "base": 1}
    )
    assert problem.revisions.get(number=2).job is None


def test_issued_work_keeps_its_version_and_the_page_points_to_it(instructor, student, course):
    problem = create_published_problem(instructor)
    assignment = make_assignment(course, problems=[problem.slug], title="Week three")
    page = make_client(instructor).get(publish_source(instructor, problem, EDITED).get_absolute_url()).text
    assert "Week three" in page
    assert get_problem_instance(assignment, student, 1).variant.problem.source == SEEDS_SOURCE


def can_practise(person, problem):
    client = make_client(person)
    results = {
        problem.title in client.get(reverse("practice:library")).text,
        client.get(reverse("practice:problem", args=[problem.slug])).status_code == 200,
        client.post(reverse("practice:start", args=[problem.slug])).status_code == 303,
    }
    assert len(results) == 1
    return results.pop()


def test_only_the_courses_own_people_can_practise_it_and_only_once_released(
    instructor, student, outsider, guest, other_instructor
):
    problem = create_published_problem(instructor)
    assert not can_practise(student, problem)
    assert problem.slug not in get_course_practice_problems(problem.course)
    make_client(instructor).post(build_problem_url("release-problem", problem), {"released": "yes"})
    assert can_practise(student, problem)
    assert not any(can_practise(person, problem) for person in (outsider, guest, other_instructor))
    assert problem.slug not in get_available_problems(other_instructor.course)
    make_client(instructor).post(build_problem_url("release-problem", problem))
    assert not can_practise(student, problem)


def test_continue_never_picks_a_problem_until_it_is_released(instructor, student, monkeypatch):
    monkeypatch.setattr("practice.selectors._get_built_in_problems", dict)
    problem, continue_url = create_published_problem(instructor), reverse("practice:continue")
    assert make_client(student).post(continue_url).status_code == 404
    make_client(instructor).post(build_problem_url("release-problem", problem), {"released": "yes"})
    assert problem.title in make_client(student).post(continue_url, follow=True).text


def test_a_dropped_student_no_longer_has_it(instructor, student):
    problem = create_published_problem(instructor, released=True)
    student.dropped = True
    student.save()
    assert problem.slug not in get_practice_problems(student.user)


def test_a_draft_can_be_deleted_but_not_released_and_a_published_problem_stays(instructor):
    draft, published, client = (
        create_draft(instructor),
        create_published_problem(instructor),
        make_client(instructor),
    )
    client.post(build_problem_url("release-problem", draft), {"released": "yes"})
    assert not instructor.course.problems.filter(released=True)
    for problem in (draft, published):
        client.post(build_problem_url("delete-problem", problem))
    assert list(instructor.course.problems.all()) == [published]


def test_a_course_copy_has_private_and_independent_problems(instructor):
    problem = create_published_problem(instructor, released=True)
    next_membership = copy_course(instructor, "Next year")
    copy_problems(instructor.course, next_membership.course)
    assert problem.slug not in get_course_practice_problems(next_membership.course)
    publish_source(next_membership, next_membership.course.problems.get(), EDITED)
    assert get_available_problems(next_membership.course)[problem.slug].source == EDITED
    assert get_available_problems(instructor.course)[problem.slug].source == SEEDS_SOURCE


def test_check_results_keep_their_stored_keys():
    stored = {
        "faults": [{"field": "draw.n", "cause": "m is not defined", "line": 7}],
        "draws": 60,
        "distinct": 58,
        "percent_rejected": 2.5,
        "reasons": [["the key is trivial", 2.5]],
        "best_fixed_percent": 5.0,
        "spread": None,
        "notes": ["A note."],
    }
    summary = CHECK_SUMMARY_JSON.validate_python(stored)
    assert (summary.errors[0].line, summary.draw_count, summary.distinct_count) == (7, 60, 58)
    assert CHECK_SUMMARY_JSON.dump_python(summary, mode="json") == stored
