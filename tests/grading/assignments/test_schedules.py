"""Section schedules, postponing, and the last minute of a deadline."""

from datetime import timedelta

import pytest
from django.urls import reverse

from courses.models import Course, Membership
from grading.models import Assignment, Extension
from grading.scores.release import get_released_assignment_ids
from grading.scores.selectors import get_score
from grading.tasks import finalize_all_expired_quizzes
from tests.factories import make_client, make_membership
from tests.grading.assignments.test_assignments import post_edit
from tests.grading.factories import (
    format_local,
    get_assignment_url,
    get_correct_answer,
    get_dates,
    get_problem_instance,
    get_seconds_left,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.previews.helpers import post_and_confirm

AFTERNOON = {"opens_at": "2027-02-01T14:00", "due_at": "2027-02-01T14:30"}
NEXT_MORNING = {"opens_at": "2027-02-08T10:00", "due_at": "2027-02-08T10:30"}
NEXT_AFTERNOON = {"opens_at": "2027-02-08T14:00", "due_at": "2027-02-08T14:30"}


def post_extension(instructor, assignment, query, *, confirm=False, **data):
    client, url = make_client(instructor), f"{get_assignment_url(assignment, 'extend')}?{query}"
    return (
        post_and_confirm(client, url, data, follow=True) if confirm else client.post(url, data, follow=True)
    )


def get_window(assignment, student):
    dates = get_dates(assignment, student)
    return {name: format_local(getattr(dates, name), assignment.course) for name in ("opens_at", "due_at")}


@pytest.fixture
def quiz(morning_quiz, instructor, section_b):
    post_extension(instructor, morning_quiz, f"section={section_b.pk}", **AFTERNOON)
    return morning_quiz


def test_students_who_enrol_or_move_later_get_the_sections_window(quiz, course, student, section_b, clock):
    self_enrolled = make_membership(course, "joiner", section=section_b)
    Membership.objects.filter(pk=student.pk).update(section=section_b)
    assert get_window(quiz, self_enrolled) == get_window(quiz, student) == AFTERNOON
    clock.advance(hours=1)
    assert not start_quiz(quiz, self_enrolled)
    clock.advance(hours=4)
    assert start_quiz(quiz, self_enrolled)
    clock.advance(minutes=5)
    finalize_all_expired_quizzes()
    assert quiz.assignment_instances.get(membership=self_enrolled).marked_at is None
    assert get_seconds_left(quiz, self_enrolled) == 15 * 60


def test_an_empty_section_can_be_scheduled_and_the_schedule_removed(morning_quiz, course, instructor):
    section = course.sections.create(name="C")
    post_extension(instructor, morning_quiz, f"section={section.pk}", **AFTERNOON)
    self_enrolled = make_membership(course, "joiner", section=section)
    assert get_window(morning_quiz, self_enrolled) == AFTERNOON
    post_extension(instructor, morning_quiz, f"section={section.pk}", opens_at="", due_at="", confirm=True)
    assert get_window(morning_quiz, self_enrolled)["opens_at"] == "2027-02-01T10:00"
    assert not morning_quiz.section_schedules.exists()


@pytest.mark.parametrize("target", ["section", "student"])
def test_postponing_moves_the_times_that_it_passes(morning_quiz, instructor, classmate, clock, target):
    target_id = classmate.section_id if target == "section" else classmate.pk
    post_extension(instructor, morning_quiz, f"{target}={target_id}", **AFTERNOON)
    page = post_edit(instructor, morning_quiz, **NEXT_MORNING)
    assert get_window(morning_quiz, classmate) == NEXT_AFTERNOON
    assert "now opens on Mon 8 Feb 2027, 14:00 CST" in page.text
    clock.advance(hours=5, minutes=1)
    assert not start_quiz(morning_quiz, classmate)


def test_a_short_delay_leaves_a_later_section_alone(quiz, instructor, classmate):
    post_edit(instructor, quiz, opens_at="2027-02-01T10:10", due_at="2027-02-01T10:40")
    assert get_window(quiz, classmate) == AFTERNOON


def test_an_early_window_keeps_its_offset_from_the_class(morning_quiz, instructor, student):
    post_extension(instructor, morning_quiz, f"student={student.pk}", opens_at="2027-02-01T09:30")
    post_edit(instructor, morning_quiz, **NEXT_MORNING)
    assert get_window(morning_quiz, student) == {**NEXT_MORNING, "opens_at": "2027-02-08T09:30"}


def test_postponing_across_a_clock_change_keeps_the_time_of_day(quiz, instructor, classmate):
    post_edit(instructor, quiz, opens_at="2027-03-15T10:00", due_at="2027-03-15T10:30")
    assert get_window(quiz, classmate) == {"opens_at": "2027-03-15T14:00", "due_at": "2027-03-15T14:30"}


def test_postponing_a_section_moves_its_students_own_times(quiz, instructor, classmate):
    post_extension(instructor, quiz, f"student={classmate.pk}", opens_at="2027-02-01T14:10")
    post_extension(instructor, quiz, f"section={classmate.section_id}", **NEXT_AFTERNOON)
    assert get_window(quiz, classmate) == {**NEXT_AFTERNOON, "opens_at": "2027-02-08T14:10"}


def test_a_new_schedule_takes_over_earlier_times_given_to_each_student(morning_quiz, instructor, classmate):
    post_extension(instructor, morning_quiz, f"student={classmate.pk}", **AFTERNOON)
    post_extension(instructor, morning_quiz, f"section={classmate.section_id}", **NEXT_AFTERNOON)
    assert get_window(morning_quiz, classmate) == NEXT_AFTERNOON


def test_a_stored_window_that_ends_before_the_class_opens_is_ignored(morning_quiz, student, monday):
    opens_at = monday - timedelta(days=7)
    Extension.objects.create(
        assignment=morning_quiz, membership=student, opens_at=opens_at, due_at=opens_at + timedelta(hours=1)
    )
    assert not start_quiz(morning_quiz, student)


def test_release_waits_for_a_section_and_its_later_enrolments(quiz, course, instructor, classmate, clock):
    self_enrolled = make_membership(course, "joiner", section=classmate.section)
    clock.advance(hours=2)
    page = make_client(instructor).get(quiz.get_absolute_url())
    assert [row.student for row in page.context["pending_students"]] == [classmate, self_enrolled]
    assert get_released_assignment_ids([quiz], clock.now) == set()
    clock.advance(hours=4)
    assert get_released_assignment_ids([quiz], clock.now) == {quiz.pk}


def test_a_course_copy_has_the_schedule_but_no_access_code(quiz, course, instructor):
    Assignment.objects.update(access_code="posterior")
    data = {"title": "STAT 310", "term": "Fall", "starts": "2027-08-30"}
    make_client(instructor).post(reverse("grading:copy", args=[course.pk]), data)
    copy = Course.objects.get(term="Fall")
    self_enrolled = make_membership(copy, "joiner", section=copy.sections.get(name="B"))
    expected = {"opens_at": "2027-08-30T14:00", "due_at": "2027-08-30T14:30"}
    assert get_window(copy.assignments.get(), self_enrolled) == expected
    assert copy.assignments.get().access_code == ""


def test_deleting_a_section_keeps_the_times_of_its_dropped_students(quiz, course, instructor, classmate):
    Membership.objects.filter(pk=classmate.pk).update(dropped=True)
    make_client(instructor).post(reverse("courses:delete-section", args=[course.pk, classmate.section_id]))
    assert [section.name for section in course.sections.all()] == ["A"]
    assert get_window(quiz, classmate) == AFTERNOON


@pytest.fixture
def homework(monday, course, student):
    """Due on Monday at 23:59, with a late window of 24 hours."""
    return make_assignment(course, due_at=monday + timedelta(hours=14, minutes=59), late_hours=24)


@pytest.mark.parametrize("extension_days", [0, 2])
@pytest.mark.parametrize(
    ("seconds_after", "expected"), [(59.9, "1"), (60, "0.8"), (86400 + 59.9, "0.8"), (86400 + 60, "0")]
)
def test_a_deadline_includes_its_whole_minute(
    homework, student, clock, extension_days, seconds_after, expected
):
    due_at = homework.due_at + timedelta(days=extension_days)
    if extension_days:
        Extension.objects.create(assignment=homework, membership=student, due_at=due_at)
    clock.now = due_at + timedelta(seconds=seconds_after)
    make_client(student).post(
        get_assignment_url(homework, "problem", 1),
        {"answer": get_correct_answer(get_problem_instance(homework, student))},
    )
    assert f"{get_score(homework, student).points.normalize():f}" == expected


def test_the_last_minute_is_shown_as_typed_and_reveals_no_solution(homework, student, clock):
    make_submission(get_problem_instance(homework, student, 2))
    page = make_client(student).get(get_assignment_url(homework))
    assert "<dd>Mon 1 Feb 2027, 23:59 CST</dd>" in page.text
    for seconds_after, expected in ((30, False), (60, True)):
        clock.now = homework.due_at + timedelta(days=1, seconds=seconds_after)
        assert (
            make_client(student).get(get_assignment_url(homework, "problem", 1)).context["can_reveal"]
            is expected
        )
