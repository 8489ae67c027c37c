"""More time for everyone, and the close that lists and forms show afterwards."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse

from courses.models import Course, Membership
from grading.models import Assignment, Extension
from grading.tasks import finalize_all_expired_quizzes
from tests.factories import make_client, make_membership
from tests.grading.assignments.test_assignments import post_edit
from tests.grading.assignments.test_schedules import AFTERNOON, get_window, post_extension
from tests.grading.factories import format_local, get_assignment_url, get_dates, get_seconds_left, start_quiz
from tests.grading.marks_helpers import extract_main_text
from tests.grading.previews.helpers import post_and_confirm


@pytest.fixture
def quiz(morning_quiz, clock):
    clock.now = morning_quiz.opens_at
    return morning_quiz


def add_time(instructor, quiz, minutes):
    return post_and_confirm(
        make_client(instructor), get_assignment_url(quiz, "class-time"), {"minutes": minutes}, follow=True
    )


def set_multiplier(student, multiplier):
    Membership.objects.filter(pk=student.pk).update(time_multiplier=Decimal(multiplier))


def test_lists_and_forms_show_the_real_close(quiz, course, instructor, student):
    add_time(instructor, quiz, 10)
    client = make_client(instructor)
    for url in (course.get_absolute_url(), f"{get_assignment_url(quiz, 'extend')}?student={student.pk}"):
        text = client.get(url).text
        assert ("10:40 CST" in text, "10:30 CST" in text) == (True, False)
    assert 'value="2027-02-01T10:40"' in client.get(get_assignment_url(quiz, "edit-assignment")).text


def test_saving_the_form_keeps_the_close_and_a_typed_close_is_exact(quiz, instructor, student):
    add_time(instructor, quiz, 10)
    post_edit(instructor, quiz, title="Renamed")
    assert get_window(quiz, student)["due_at"] == "2027-02-01T10:40"
    post_edit(instructor, quiz, due_at="2027-02-01T11:00")
    assert get_window(quiz, student)["due_at"] == "2027-02-01T11:00"


@pytest.mark.parametrize("multiplier", ["1", "1.5"])
def test_a_close_typed_for_a_student_is_exact(quiz, instructor, student, multiplier):
    set_multiplier(student, multiplier)
    add_time(instructor, quiz, 10)
    post_extension(instructor, quiz, f"student={student.pk}", due_at="2027-02-01T12:00", added_minutes=5)
    assert get_window(quiz, student)["due_at"] == "2027-02-01T12:00"
    form_page = make_client(instructor).get(f"{get_assignment_url(quiz, 'extend')}?student={student.pk}")
    assert 'value="2027-02-01T12:00"' in form_page.text


def test_a_close_typed_for_several_students_or_a_section_is_exact(quiz, instructor, student, classmate):
    set_multiplier(student, "2")
    add_time(instructor, quiz, 10)
    post_extension(
        instructor, quiz, f"student={student.pk}&student={classmate.pk}", due_at="2027-02-01T12:00"
    )
    assert {get_window(quiz, membership)["due_at"] for membership in (student, classmate)} == {
        "2027-02-01T12:00"
    }
    post_extension(instructor, quiz, f"section={classmate.section_id}", **AFTERNOON)
    assert get_window(quiz, classmate) == AFTERNOON


def test_a_typed_close_before_the_real_close_is_refused(quiz, instructor, student):
    add_time(instructor, quiz, 10)
    page = post_extension(instructor, quiz, f"student={student.pk}", due_at="2027-02-01T10:35")
    assert "already has until Mon 1 Feb 2027, 10:40 CST" in page.text
    assert not Extension.objects.exists()


def test_a_window_shorter_than_the_students_time_needs_confirmation(quiz, instructor, student):
    set_multiplier(student, "2")
    page = post_extension(instructor, quiz, f"student={student.pk}", **AFTERNOON)
    assert "Student is allowed 40 minutes, but this window lasts only 30 minutes" in page.text
    assert not Extension.objects.exists()
    post_extension(instructor, quiz, f"student={student.pk}", confirm=True, **AFTERNOON)
    assert get_window(quiz, student) == AFTERNOON


def test_more_time_after_the_close_counts_from_now(quiz, instructor, student, classmate, clock):
    start_quiz(quiz, student)
    clock.advance(hours=3)
    finalize_all_expired_quizzes()
    page = add_time(instructor, quiz, 10)
    assert quiz.assignment_instances.get(membership=student).marked_at is None
    assert "Added 10 minutes for 2 students" in page.text
    assert "reopened for 1 student whose time had run out" in page.text
    assert start_quiz(quiz, classmate)
    assert [get_seconds_left(quiz, membership) for membership in (student, classmate)] == [600, 600]
    clock.advance(minutes=4)
    add_time(instructor, quiz, 5)
    make_client(instructor).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 2})
    assert [get_seconds_left(quiz, membership) for membership in (student, classmate)] == [13 * 60, 11 * 60]


def test_more_time_reopens_an_attempt_that_expired_inside_the_window(quiz, instructor, student, clock):
    set_multiplier(student, "1.2")
    start_quiz(quiz, student)
    clock.advance(minutes=29)
    add_time(instructor, quiz, 5)
    assert get_seconds_left(quiz, student) == 6 * 60


def test_more_time_names_the_students_that_it_cannot_reach(
    quiz, course, instructor, student, classmate, clock
):
    third = make_membership(course, "third")
    for membership in (student, classmate, third):
        start_quiz(quiz, membership)
    make_client(classmate).post(get_assignment_url(quiz), {"action": "hand-in"})
    clock.advance(hours=1)
    assert "Worked solution" in make_client(student).get(get_assignment_url(quiz)).text
    text = extract_main_text(add_time(instructor, quiz, 5))
    assert "Added 5 minutes for 1 student." in text
    assert "already seen the solutions: Student." in text
    assert "already submitted: Classmate." in text
    assert [get_seconds_left(quiz, membership) for membership in (student, classmate, third)] == [
        None,
        None,
        300,
    ]


def test_more_time_that_reaches_nobody_changes_nothing(quiz, instructor, student, classmate, clock):
    for membership in (student, classmate):
        start_quiz(quiz, membership)
        make_client(membership).post(get_assignment_url(quiz), {"action": "hand-in"})
    assert "No time was added" in add_time(instructor, quiz, 5).text
    assert Assignment.objects.get().added_minutes == 0


def test_a_reopened_quiz_can_be_closed_earlier_and_is_copied_as_planned(
    quiz, course, instructor, student, clock
):
    clock.advance(hours=3)
    add_time(instructor, quiz, 60)
    data = {"title": "STAT 310", "term": "Fall", "starts": "2027-08-30"}
    make_client(instructor).post(reverse("grading:copy", args=[course.pk]), data)
    copy = Course.objects.get(term="Fall")
    assert get_window(copy.assignments.get(), make_membership(copy, "next"))["due_at"] == "2027-08-30T10:30"
    close = clock.now + timedelta(minutes=15)
    post_edit(instructor, quiz, confirm=True, due_at=format_local(close, course))
    assert get_dates(quiz, student).closes_at == close
