import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from bayes_engine import parse_problem
from practice import services
from practice.models import ProblemVersion
from practice.rules import PRACTICE_POLICY, Policy
from practice.services import save_rekeyed_variants, submit_answer
from practice.tutor.selectors import get_variant_results
from tests.factories import make_client, make_membership
from tests.practice.samples import (
    CORRECT_ANSWER,
    SCREENING,
    SCREENING_SOURCE,
    issue_variant,
    rekey_issued_variant,
)


@pytest.fixture(autouse=True)
def single_problem_bank(monkeypatch):
    monkeypatch.setattr("practice.selectors._get_built_in_problems", lambda: {"screening": SCREENING})


def submit_answers(user, *entries, issued_variant=None, policy=PRACTICE_POLICY):
    issued_variant = issued_variant or issue_variant(user)
    for entry in entries:
        submit_answer(issued_variant, entry, policy, author_id=user.pk)
    return issued_variant


def list_outcomes(user):
    return [result.outcome for result in get_variant_results([user.pk]).get(user.pk, [])]


def test_only_first_unaided_attempts_are_evidence(outsider):
    submit_answers(outsider, CORRECT_ANSWER)
    services.reveal_hint(submit_answers(outsider, "0.2", CORRECT_ANSWER), 1)
    services.reveal_hint(hinted := issue_variant(outsider), 1)
    submit_answers(outsider, CORRECT_ANSWER, issued_variant=hinted)
    services.reveal_solution(issue_variant(outsider))
    issue_variant(outsider)
    assert list_outcomes(outsider) == ["right", "wrong", "helped", "helped"]


def test_homework_counts_but_a_quiz_never_shows_through_progress(outsider):
    submit_answers(outsider, CORRECT_ANSWER, issued_variant=issue_variant(), policy=Policy())
    assert list_outcomes(outsider) == []
    submit_answers(
        outsider, CORRECT_ANSWER, issued_variant=issue_variant(), policy=Policy(shows_verdicts=True)
    )
    assert list_outcomes(outsider) == ["right"]


def test_a_mark_under_a_key_since_corrected_is_no_evidence(outsider):
    corrected = parse_problem(SCREENING_SOURCE.replace("ill / positive", "healthy / positive"), "screening")
    save_rekeyed_variants(
        [rekey_issued_variant(submit_answers(outsider, "9/14"), ProblemVersion.from_problem(corrected))]
    )
    assert list_outcomes(outsider) == []


def test_the_progress_page_shows_the_posterior_and_a_mistake_made_in_two_questions(outsider):
    submit_answers(outsider, "0.9")
    assert "Reversed conditional" not in make_client(outsider).get("/progress/").text
    submit_answers(outsider, "0.2", "0.9")
    text = make_client(outsider).get("/progress/").text
    # Beta(1, 2.8): mean 1/3.8, and quantiles 1 - (1 - p)^(1/2.8).
    assert all(part in text for part in ("26%", "4–56%", "Reversed conditional", "That is the sensitivity."))


def test_continue_says_why_it_chose_a_problem(outsider):
    submit_answers(outsider, "0.9")
    submit_answers(outsider, "0.9")
    assert "tests a mistake" in make_client(outsider).post("/continue/", follow=True).text


def test_staff_see_only_their_own_students_in_the_class_report(instructor, assistant, student, classmate):
    for membership in (student, classmate, student, classmate):
        submit_answers(membership.user, "0.9")
    url = reverse("grading:class-progress", args=[student.course_id])
    assert "2 students" in make_client(instructor).get(url).text
    assert "1 student<" in make_client(assistant).get(url).text
    one = reverse("grading:student-progress", args=[student.course_id, student.pk])
    assert "0 of 2 right first time" in make_client(assistant).get(one).text


def test_no_page_makes_more_queries_as_the_work_grows(instructor, student):
    pages = [(student, url) for url in ("/", "/problems/", "/progress/", "/progress/history/")]
    pages.append((instructor, reverse("grading:class-progress", args=[student.course_id])))

    def iter_query_counts():
        for person, url in pages:
            browser = make_client(person)
            with CaptureQueriesContext(connection) as queries:
                browser.get(url)
            yield len(queries)

    submit_answers(student.user, "0.9")
    submit_answers(student.user, "0.9")
    before = list(iter_query_counts())
    for number in range(5):
        submit_answers(student.user, "0.9")
        submit_answers(make_membership(student.course, f"Student {number}").user, "0.9")
    assert list(iter_query_counts()) == before


def test_a_problem_solved_with_help_counts_as_tried(student, instructor):
    services.reveal_hint(hinted := issue_variant(student.user), 1)
    submit_answers(student.user, CORRECT_ANSWER, issued_variant=hinted)
    client = make_client(student)
    assert "1 of 1 problems tried" in client.get("/progress/").text
    assert all("Tried with help" in client.get(url).text for url in ("/progress/", "/problems/"))
    class_url = reverse("grading:class-progress", args=[student.course_id])
    assert "1 tried, 0 secure" in make_client(instructor).get(class_url).text


@pytest.mark.parametrize(
    ("entries", "topic_status", "problem_status"),
    [
        (["0.2"], "Needs work", "Needs work"),
        ([CORRECT_ANSWER], "Mixed", "Tried"),
        ([CORRECT_ANSWER] * 2, "Going well", "Secure"),
    ],
)
def test_weak_and_strong_work_are_labelled_and_secure_is_explained(
    outsider, entries, topic_status, problem_status
):
    for entry in entries:
        submit_answers(outsider, entry)
    home, library, progress = (
        make_client(outsider).get(url).text for url in ("/", "/problems/", "/progress/")
    )
    assert all(f'">{topic_status}' in text for text in (home, progress))
    assert all(f'">{problem_status}</span>' in text and "reaches 70%" in text for text in (library, progress))
