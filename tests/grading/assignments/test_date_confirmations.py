"""Changes that need a confirmation because of what they do to dates."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse

from courses.models import Course, Membership
from grading.models import Assignment
from tests.factories import make_client
from tests.grading.assignments.test_assignments import post_new_assignment
from tests.grading.assignments.test_schedules import AFTERNOON, post_extension
from tests.grading.factories import (
    get_assignment_url,
    get_problem_instance,
    get_seconds_left,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.previews.helpers import post_and_confirm


def set_time_zone(instructor, **data):
    url = reverse("courses:settings", args=[instructor.course_id])
    return make_client(instructor).post(url, {"title": "STAT 310", "time_zone": "Europe/London", **data})


def post_change(instructor, url, data, confirm):
    client = make_client(instructor)
    return post_and_confirm(client, url, data) if confirm else client.post(url, data)


def edit_student(instructor, student, *, confirm=False, **changes):
    data = {"name": student.name, "section": student.section_id, "time_multiplier": 1, **changes}
    return post_change(
        instructor, reverse("courses:membership", args=[student.course_id, student.pk]), data, confirm
    )


def move_student(instructor, student, section, *, confirm=False):
    url = reverse("courses:change-students", args=[student.course_id])
    data = {"action": "move", "students": student.pk, "section": section.pk}
    return post_change(instructor, url, data, confirm)


def test_changing_the_time_zone_needs_confirmation(morning_quiz, instructor):
    page = set_time_zone(instructor)
    assert "Mon 1 Feb 2027, 10:30 CST, which will be shown as Mon 1 Feb 2027, 16:30 GMT" in page.text
    assert Course.objects.get().time_zone == "America/Chicago"
    set_time_zone(instructor, confirm="on")
    assert Course.objects.get().time_zone == "Europe/London"


def test_the_time_zone_of_a_course_without_assignments_changes_at_once(instructor):
    set_time_zone(instructor)
    assert Course.objects.get().time_zone == "Europe/London"


def test_lowering_a_running_students_multiplier_needs_confirmation(morning_quiz, instructor, student, clock):
    edit_student(instructor, student, time_multiplier=2)
    clock.now = morning_quiz.opens_at
    start_quiz(morning_quiz, student)
    clock.advance(minutes=25)
    page = edit_student(instructor, student, time_multiplier=1)
    assert "For Student, “Week 1” is in progress, and would close on Mon 1 Feb 2027, 10:20" in page.text
    assert get_seconds_left(morning_quiz, student) == 15 * 60
    edit_student(instructor, student, time_multiplier=1, confirm=True)
    assert get_seconds_left(morning_quiz, student) is None


def test_lowering_a_multiplier_before_the_quiz_needs_no_confirmation(morning_quiz, instructor, student):
    edit_student(instructor, student, time_multiplier=2)
    edit_student(instructor, student, time_multiplier="1.5")
    assert Membership.objects.get(pk=student.pk).time_multiplier == Decimal("1.5")


@pytest.mark.parametrize(
    ("has_started", "expected"),
    [(True, "is in progress, and would close"), (False, "which has already passed")],
)
def test_moving_a_student_out_of_an_open_window_needs_confirmation(
    morning_quiz, instructor, classmate, section_a, section_b, clock, has_started, expected
):
    post_extension(instructor, morning_quiz, f"section={section_b.pk}", **AFTERNOON)
    clock.advance(hours=5)
    if has_started:
        start_quiz(morning_quiz, classmate)
    assert expected in edit_student(instructor, classmate, section=section_a.pk).text
    assert expected in move_student(instructor, classmate, section_a).text
    assert Membership.objects.get(pk=classmate.pk).section == section_b
    move_student(instructor, classmate, section_a, confirm=True)
    assert Membership.objects.get(pk=classmate.pk).section == section_a


def test_a_move_that_makes_homework_late_needs_confirmation(monday, course, instructor, classmate, section_a):
    homework = make_assignment(course, due_at=monday - timedelta(minutes=30))
    post_extension(
        instructor, homework, f"section={classmate.section_id}", confirm=True, due_at="2027-02-02T23:59"
    )
    make_submission(get_problem_instance(homework, classmate))
    [change] = move_student(instructor, classmate, section_a).context["preview"].changes
    assert [(score.before.points, score.after.points) for score in change.scores] == [(1, 0)]


@pytest.mark.parametrize(
    ("kind", "due_at", "expected"),
    [
        ("homework", "2027-01-11T23:59", "It was due on Mon 11 Jan 2027, 23:59 CST"),
        ("quiz", "2027-01-11T23:59", "It closed on Mon 11 Jan 2027, 23:59 CST"),
        ("quiz", "2027-03-15T23:59", "students can start it as soon as you publish it"),
    ],
)
def test_publishing_with_past_dates_needs_confirmation(monday, instructor, kind, due_at, expected):
    assert expected in post_new_assignment(instructor, kind, due_at=due_at, publish="").text
    client, url = make_client(instructor), get_assignment_url(Assignment.objects.get(), "assignment-state")
    assert expected in client.post(url, {"action": "publish"}, follow=True).text
    assert Assignment.objects.get().published_at is None
    post_and_confirm(client, url, {"action": "publish"}, follow=True)
    assert Assignment.objects.get().published_at == monday


def test_homework_that_is_already_open_is_published_at_once(monday, instructor):
    post_new_assignment(instructor, publish="")
    assert Assignment.objects.get().published_at == monday
