"""Withdrawing an assignment that students have started, and restoring it."""

from datetime import timedelta

import pytest
from django.urls import reverse

from courses.models import Course, Membership
from grading.grade_files.spreadsheet import build_marks_sheet
from grading.scores.gradebook import Gradebook
from practice.models import Submission
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.previews.helpers import post_and_confirm


@pytest.fixture
def duplicate(clock, course, student):
    """Two closed homeworks. The student has 2 of 2 in the original and 1 of 2 in the duplicate."""
    original, duplicate = (make_assignment(course, title=title) for title in ("Original", "Duplicate"))
    for homework, number in ((original, 1), (original, 2), (duplicate, 1)):
        text = get_correct_answer(get_problem_instance(homework, student, number))
        make_client(student).post(get_assignment_url(homework, "problem", number), {"answer": text})
    clock.advance(days=2)
    return duplicate


def post_withdrawal(instructor, assignment, action="withdraw"):
    return post_and_confirm(
        make_client(instructor), f"{assignment.get_absolute_url()}withdraw/", {"action": action}
    )


def get_total(student):
    [row] = Gradebook(student.course).load_rows(Membership.objects.filter(pk=student.pk))
    return row.totals.overall


def test_a_withdrawn_assignment_is_hidden_from_students(duplicate, course, instructor, student):
    post_withdrawal(instructor, duplicate)
    client = make_client(student)
    for url in (
        duplicate.get_absolute_url(),
        get_assignment_url(duplicate),
        get_assignment_url(duplicate, "problem", 1),
    ):
        assert client.get(url).status_code == 404
    for url in (course.get_absolute_url(), reverse("grading:my-marks", args=[course.pk])):
        text = client.get(url).text
        assert ("Original" in text, "Duplicate" in text) == (True, False)


def test_it_leaves_totals_and_exports_and_returns_with_its_work(duplicate, course, instructor, student):
    post_withdrawal(instructor, duplicate)
    assert (get_total(student), Submission.objects.count()) == (100, 3)
    header = " ".join(map(str, next(iter(build_marks_sheet(Gradebook(course), [])))))
    assert ("Original" in header, "Duplicate" in header) == (True, False)
    post_withdrawal(instructor, duplicate, "restore")
    assert get_total(student) == 75
    assert "You earned" in make_client(student).get(get_assignment_url(duplicate, "problem", 1)).text
    assert list(duplicate.audit_entries.order_by("pk").values_list("text", flat=True))[1:] == [
        "Withdrawn.",
        "Restored.",
    ]


def test_the_confirmation_says_who_has_started_and_changes_nothing(clock, course, instructor, student):
    quiz = make_assignment(course, "quiz", due_at=clock.now + timedelta(hours=1))
    start_quiz(quiz, student)
    page = make_client(instructor).get(f"{quiz.get_absolute_url()}withdraw/")
    assert "1 student is taking this quiz now" in page.text
    assert make_client(student).get(get_assignment_url(quiz)).status_code == 200


def test_staff_still_find_it_but_a_course_copy_omits_it(duplicate, course, instructor, student):
    make_submission(get_problem_instance(duplicate, student, 2))
    post_withdrawal(instructor, duplicate)
    client = make_client(instructor)
    groups = dict(client.get(course.get_absolute_url()).context["groups"])
    assert [row.assignment for row in groups["Withdrawn"]] == [duplicate]
    assert client.get(get_assignment_url(duplicate, "student-work", student.pk)).status_code == 200
    client.post(reverse("grading:copy", args=[course.pk]), {"title": "Next", "starts": "2030-01-07"})
    assert [assignment.title for assignment in Course.objects.get(title="Next").assignments.all()] == [
        "Original"
    ]
