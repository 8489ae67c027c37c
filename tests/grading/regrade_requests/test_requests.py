"""A student's regrade request, its window, the staff's queue and the reply."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from grading.models import Assignment, Extension, RegradeRequest
from grading.rules.formatting import format_datetime
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, get_edit_data, get_problem_instance
from tests.grading.feedback.helpers import (
    COMMENT,
    PROBLEMS,
    get_page_text,
    make_graded_problem,
    make_regrade_request,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.written_factories import make_grade, make_written_submission


@pytest.fixture
def problem(clock, student, instructor):
    problem = make_graded_problem(student, instructor)
    problem.grades.update(graded_at=clock.now)
    return problem


@pytest.fixture
def homework(problem):
    return problem.assignment_instance.assignment


def post_request(student, assignment, text="See line 2.", number=1, **fields):
    url = get_assignment_url(assignment, "request-regrade", number)
    return extract_main_text(make_client(student).post(url, {"text": text, **fields}, follow=True))


def post_reply(staff, reply="You are right.", **fields):
    url = build_url("regrade-reply", staff.course, RegradeRequest.objects.last().pk)
    return extract_main_text(make_client(staff).post(url, {"reply": reply, **fields}, follow=True))


def get_text(membership, url):
    return extract_main_text(make_client(membership).get(url))


def test_a_request_is_counted_answered_logged_and_announced(course, homework, problem, student, instructor):
    assert "Waiting for a reply" in post_request(student, homework)
    for url in (course.get_absolute_url(), homework.get_absolute_url()):
        assert "1 regrade request is waiting" in get_text(instructor, url)
    page = get_text(instructor, build_url("regrade-reply", course, RegradeRequest.objects.get().pk))
    for expected in ("See line 2.", "My argument", COMMENT, "Worked solution", "Mark now 3 of 5"):
        assert expected in page
    make_grade(problem, instructor, adjustment=9)
    assert "No request is waiting" in post_reply(instructor)
    expected = "about problem 1. The mark went from 3 to 4.5. Reply: “You are right.”"
    assert expected in get_text(instructor, build_url("marks-log", course, show="changes"))
    assert "The staff have replied to your regrade request" in get_text(student, course.get_absolute_url())
    assert "You are right. The mark went from 3 to 4.5" in get_page_text(student, homework)
    assert "The staff have replied" not in get_text(student, course.get_absolute_url())


def test_paper_work_with_only_a_total_can_be_regraded(course, student, instructor):
    paper = make_paper_assignment(course)
    assert "There is no mark here" in post_request(student, paper, number=0)
    create_override(paper, student, 6)
    post_request(student, paper, number=0)
    assert "Someone else has just changed this mark" in post_reply(instructor, mark="8", was="5")
    assert "now out of 10" in post_reply(instructor, mark="8", was="6", out_of="20")
    post_reply(instructor, mark="8", was="6")
    assert get_points(paper, student) == (8, 10)
    assert "The mark went from 6 to 8" in get_page_text(student, paper)


def test_a_repeat_is_harmless_and_a_second_request_keeps_its_text(homework, student):
    for _ in range(2):
        assert "Your request is sent." in post_request(student, homework)
    page = post_request(student, homework, "From another tab")
    assert "Your request is waiting for a reply." in page
    assert "From another tab" in page
    assert RegradeRequest.objects.count() == 1


def test_the_number_of_requests_is_limited(homework, student, instructor):
    for index in range(3):
        post_request(student, homework, f"Request {index}")
        post_reply(instructor, f"Reply {index}")
    assert "which is the limit" in post_request(student, homework)
    assert RegradeRequest.objects.count() == 3


@pytest.mark.parametrize("change", ["grade", "rubric", "release", "override"])
def test_the_window_runs_from_the_last_change(clock, course, homework, problem, student, change):
    deadline = format_datetime(clock.now + timedelta(days=7), course)
    clock.advance(days=7, seconds=1)
    assert f"closed on {deadline}" in post_request(student, homework)
    if change == "release":
        Assignment.objects.update(released_at=clock.now)
    elif change == "override":
        create_override(
            homework, student, 2, assignment_problem=problem.assignment_problem, created_at=clock.now
        )
    else:
        problem.grades.update(**{"graded_at" if change == "grade" else "rubric_changed_at": clock.now})
    deadline = format_datetime(clock.now + timedelta(days=7), course)
    assert f"You can ask until {deadline}" in get_page_text(student, homework, "request-regrade", 1)
    assert "Your request is sent." in post_request(student, homework)


def test_a_classmates_extension_does_not_use_up_the_window_of_a_quiz(clock, course, student, classmate):
    quiz = make_closed_assignment(course, "quiz")
    instance = get_problem_instance(quiz, student).assignment_instance
    quiz.assignment_instances.filter(pk=instance.pk).update(started_at=quiz.opens_at)
    due_at = clock.now + timedelta(days=20)
    Extension.objects.create(assignment=quiz, membership=classmate, due_at=due_at, granted_at=clock.now)
    assert "once the results are released" in post_request(student, quiz)
    clock.advance(days=26)
    assert "Your request is sent." in post_request(student, quiz)


def test_ungraded_work_and_a_replaced_mark_take_no_request(homework, problem, student):
    make_written_submission(problem, "Another argument")
    assert "There is no mark here" in post_request(student, homework)
    create_override(homework, student, 2)
    assert "There is no mark here" in post_request(student, homework, number=2)
    assert not RegradeRequest.objects.exists()


def test_the_instructor_can_turn_requests_off_after_publication(homework, student, instructor):
    data = get_edit_data(instructor, homework) | {"regrade_request_days": 0}
    make_client(instructor).post(get_assignment_url(homework, "edit-assignment"), data)
    assert homework.audit_entries.latest("pk").text == "Days for regrade requests: 7 → 0."
    assert "does not take regrade requests" in post_request(student, homework)


@pytest.mark.parametrize("text", ["", "a\0b", "x" * 5_001], ids=["blank", "nul", "long"])
def test_invalid_text_is_refused(homework, student, text):
    assert "Please correct the errors below." in post_request(student, homework, text)
    assert not RegradeRequest.objects.exists()


def test_a_page_of_another_account_sends_nothing(homework, problem, classmate):
    page = post_request(classmate, homework, number=2, sitting=problem.assignment_instance_id)
    assert "opened for a different account" in page
    assert not RegradeRequest.objects.exists()


def test_text_that_is_posted_while_signed_out_is_restored(homework, problem, student):
    client, url = Client(), get_assignment_url(homework, "request-regrade", 1)
    client.post(url, {"text": "See line 2.", "sitting": problem.assignment_instance_id})
    client.force_login(student.user)
    assert "See line 2." in client.get(url).text


def test_a_second_reply_replaces_neither_the_first_nor_the_mark(
    homework, problem, student, instructor, assistant
):
    make_regrade_request(problem)
    post_reply(instructor, "First reply")
    page = post_reply(assistant, "Second reply", mark="5")
    for expected in ("has just been answered", "First reply", "Second reply"):
        assert expected in page
    assert RegradeRequest.objects.get().reply == "First reply"
    assert get_points(homework, student)[0] == 3


def test_a_typed_reply_survives_a_visit_to_the_grading_page(course, homework, problem, instructor):
    client, url = (
        make_client(instructor),
        build_url("regrade-reply", course, make_regrade_request(problem).pk),
    )
    response = client.post(url, {"reply": "Half written", "action": "grade"})
    assert response.url == build_url("grade-submission", homework, problem.pk, next=url)
    assert "Half written" in client.get(url).text


def test_the_queue_is_oldest_first_and_can_be_filtered_and_anonymous(course, problem, student, instructor):
    other = make_closed_assignment(course, problems=PROBLEMS, title="Week 2", is_graded_anonymously=True)
    make_regrade_request(problem, "Older")
    newer = make_regrade_request(get_problem_instance(other, student), "Newer")
    page = get_text(instructor, build_url("regrade-requests", course))
    assert page.index(student.name) < page.index("Older") < page.index("Newer")
    for url in (
        build_url("regrade-requests", course, assignment=other.pk),
        build_url("regrade-reply", course, newer.pk),
    ):
        html = make_client(instructor).get(url).text
        assert "Newer" in html
        assert student.name not in html
    Assignment.objects.update(withdrawn_at=timezone.now())
    assert "No request is waiting" in get_text(instructor, build_url("regrade-requests", course))
