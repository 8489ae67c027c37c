"""The window for regrade requests when staff end what held back the release."""

from datetime import timedelta

import pytest

from courses.memberships.services import erase_student, set_dropped
from courses.models import Membership
from grading.assignments.change_previews import apply_assignment_change
from grading.models import Extension
from grading.rules.formatting import format_datetime
from tests.grading.factories import get_problem_instance
from tests.grading.feedback.helpers import get_page_text, make_graded_problem
from tests.grading.marks_helpers import make_closed_assignment


def assert_window_starts_now(clock, assignment, student):
    deadline = format_datetime(clock.now + timedelta(days=7), student.course)
    assert f"You can ask until {deadline}" in get_page_text(student, assignment, "request-regrade", 1)


@pytest.mark.parametrize("change", ["drop", "erase", "delete-extension"])
def test_the_window_starts_when_a_classmate_stops_holding_a_quiz(
    clock, course, instructor, student, classmate, change
):
    quiz = make_closed_assignment(course, "quiz")
    instance = get_problem_instance(quiz, student).assignment_instance
    quiz.assignment_instances.filter(pk=instance.pk).update(started_at=quiz.opens_at, marked_at=quiz.due_at)
    due_at = clock.now + timedelta(days=30)
    Extension.objects.create(assignment=quiz, membership=classmate, due_at=due_at, granted_at=clock.now)
    clock.advance(days=20)
    if change == "drop":
        set_dropped(instructor, Membership.objects.filter(pk=classmate.pk), True)
    elif change == "erase":
        erase_student(classmate)
    else:
        preview = apply_assignment_change(quiz, quiz.extensions.all().delete)
        assert not apply_assignment_change(quiz, quiz.extensions.all().delete, token=preview.token)
    assert_window_starts_now(clock, quiz, student)


def test_the_window_starts_when_the_students_own_extension_is_withdrawn(clock, student, instructor):
    homework = make_graded_problem(student, instructor).assignment_instance.assignment
    clock.advance(days=20)
    Extension.objects.create(assignment=homework, membership=student, due_at=None, granted_at=clock.now)
    assert_window_starts_now(clock, homework, student)
