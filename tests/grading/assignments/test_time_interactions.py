"""Late answers, outages, added time, section schedules, merging, copying and archiving, in combination."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse

from courses.memberships.services import confirm_as_roster_entry
from courses.models import Membership
from grading.course.services import copy_course_with_contents
from grading.models import LateEntry
from grading.models.instances import MAX_LATE_ENTRIES
from grading.rules.dates import calculate_effective_dates
from grading.scores.services import finalize_and_get_score
from tests.factories import make_client, make_membership
from tests.grading.assignments.test_assignments import post_edit
from tests.grading.assignments.test_outages import resolve_outage, run_site, stop_site
from tests.grading.assignments.test_schedules import get_window, post_extension
from tests.grading.delivery.test_late_entries import post_decision
from tests.grading.delivery.test_quiz import QuizTab
from tests.grading.factories import (
    WRONG_ANSWER,
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    get_seconds_left,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.marks_helpers import extract_main_text
from tests.grading.previews.helpers import post_and_confirm

AFTERNOON = {"opens_at": "2027-02-01T14:00", "due_at": "2027-02-01T14:30"}


def add_time(instructor, quiz, minutes, **fields):
    return post_and_confirm(
        make_client(instructor),
        get_assignment_url(quiz, "class-time"),
        {"minutes": minutes, **fields},
        follow=True,
    )


@pytest.fixture
def tab(morning_quiz, student, clock):
    clock.advance(hours=1)
    return QuizTab(morning_quiz, student, clock)


@pytest.fixture
def key(morning_quiz, student):
    return get_correct_answer(get_problem_instance(morning_quiz, student))


@pytest.mark.parametrize("action", ["accept", "class-time"])
def test_a_retracted_late_entry_does_not_count(action, morning_quiz, instructor, student, clock, tab, key):
    tab.post_draft(key)
    clock.advance(minutes=20, seconds=1)
    tab.post_draft(WRONG_ANSWER)
    tab.post_draft(key)
    if action == "accept":
        post_decision(morning_quiz, instructor, "accept")
    else:
        add_time(instructor, morning_quiz, 5)
    clock.advance(hours=1)
    assert finalize_and_get_score(morning_quiz, student).points == 1


def test_keystrokes_do_not_displace_the_final_late_entry(morning_quiz, instructor, student, clock, tab, key):
    clock.advance(minutes=20, seconds=1)
    for digit_count in range(MAX_LATE_ENTRIES + 2):
        tab.post_draft("0." + "0" * digit_count)
    assert tab.post_draft(key).json()["outcome"] == "late"
    post_decision(morning_quiz, instructor, "accept")
    assert finalize_and_get_score(morning_quiz, student).points == 1


def test_a_late_entry_equal_to_one_from_an_earlier_close_is_stored(morning_quiz, instructor, clock, tab, key):
    clock.advance(minutes=20, seconds=1)
    tab.post_draft(key)
    add_time(instructor, morning_quiz, 5)
    tab.post_draft(WRONG_ANSWER)
    clock.advance(minutes=5, seconds=1)
    tab.post_draft(key)
    assert LateEntry.objects.get(status="pending").text == key


def test_restoring_late_window_time_keeps_late_penalties(monday, course, instructor, student, clock):
    homework = make_assignment(course, due_at=monday + timedelta(hours=1), late_hours=24, late_penalty=50)
    run_site(clock, hours=3)
    make_submission(get_problem_instance(homework, student), received_at=clock.now)
    run_site(clock, hours=21, minutes=50)
    stop_site(clock, minutes=30)
    run_site(clock, hours=8)
    resolve_outage(instructor, homework)
    score = finalize_and_get_score(homework, student)
    assert score.problems[0].points == Decimal("0.5")
    assert timedelta(minutes=10) <= score.dates.closes_at - clock.now < timedelta(minutes=13)


@pytest.mark.parametrize(("pause_minutes", "expected_minutes"), [(180, 2 * 2), (16, 2 * (15 + 2) - 16)])
def test_each_reopening_multiplies_only_its_own_minutes(
    pause_minutes, expected_minutes, morning_quiz, instructor, student, clock, tab
):
    Membership.objects.filter(pk=student.pk).update(time_multiplier=2)
    clock.advance(hours=3)
    add_time(instructor, morning_quiz, 15)
    clock.advance(minutes=pause_minutes)
    add_time(instructor, morning_quiz, 2)
    assert get_seconds_left(morning_quiz, student) == expected_minutes * 60


def test_time_for_one_section_does_not_reopen_another(
    morning_quiz, instructor, student, classmate, section_b, clock, tab
):
    post_extension(instructor, morning_quiz, f"section={section_b.pk}", **AFTERNOON)
    clock.advance(hours=4, minutes=5)
    start_quiz(morning_quiz, classmate)
    assert (
        f'<option value="{section_b.pk}">'
        in make_client(instructor).get(morning_quiz.get_absolute_url()).text
    )
    assert "for 1 student." in extract_main_text(add_time(instructor, morning_quiz, 5, section=section_b.pk))
    assert get_seconds_left(morning_quiz, classmate) == 25 * 60
    assert get_seconds_left(morning_quiz, student) is None
    add_time(instructor, morning_quiz, 3, section="unscheduled")
    assert get_seconds_left(morning_quiz, classmate) == 25 * 60
    assert get_seconds_left(morning_quiz, student) == 3 * 60


@pytest.mark.parametrize("owner", ["section", "student"])
def test_an_earlier_close_for_the_class_keeps_an_own_window(
    owner, monday, course, instructor, classmate, section_b
):
    times = {"opens_at": monday + timedelta(hours=1), "due_at": monday + timedelta(hours=6)}
    quiz = make_assignment(course, "quiz", minutes=20, **times)
    pk = section_b.pk if owner == "section" else classmate.pk
    post_extension(instructor, quiz, f"{owner}={pk}", opens_at="2027-02-01T14:00")
    window = get_window(quiz, classmate)
    post_edit(instructor, quiz, due_at="2027-02-01T10:30")
    quiz.refresh_from_db()
    assert quiz.due_at == monday + timedelta(minutes=90)
    assert get_window(quiz, classmate) == window


def test_a_copy_has_the_windows_that_were_typed(morning_quiz, instructor, section_b, clock, tab):
    times = {"opens_at": "2027-02-08T14:00", "due_at": "2027-02-08T14:50", "added_minutes": 10}
    post_extension(instructor, morning_quiz, f"section={section_b.pk}", **times)
    add_time(instructor, morning_quiz, 15)
    morning_quiz.refresh_from_db()
    post_edit(instructor, morning_quiz, opens_at="2027-02-08T10:00", due_at="2027-02-08T10:30")
    copied = copy_course_with_contents(instructor, "Next", "", 7).assignments.get()
    windows = [
        calculate_effective_dates(copied, schedule=schedule)
        for schedule in (None, copied.section_schedules.get())
    ]
    assert [(dates.due_at - dates.opens_at) // timedelta(minutes=1) for dates in windows] == [30, 50]
    assert {dates.time_allowed for dates in windows} == {timedelta(minutes=20)}


def test_a_self_enrolled_student_who_changes_section_keeps_the_deadlines_of_started_work(
    monday, course, instructor, unclaimed, section_b, clock
):
    started, unopened = (make_assignment(course, due_at=monday + timedelta(hours=1)) for _ in range(2))
    for homework in (started, unopened):
        post_extension(instructor, homework, f"section={section_b.pk}", due_at="2027-02-03T10:00")
    self_enrolled = make_membership(course, "joiner", section=section_b, unconfirmed=True)
    clock.advance(days=1)
    make_client(self_enrolled).post(
        get_assignment_url(started, "problem", 1),
        {"answer": get_correct_answer(get_problem_instance(started, self_enrolled))},
    )
    confirm_as_roster_entry(instructor, self_enrolled.pk, unclaimed.pk)
    self_enrolled.refresh_from_db()
    assert self_enrolled.section == unclaimed.section
    assert finalize_and_get_score(started, self_enrolled).points == 1
    assert finalize_and_get_score(unopened, self_enrolled).dates.is_closed(clock.now)


@pytest.mark.parametrize("cause", ["outage", "section"])
def test_archiving_names_a_quiz_whose_release_is_held(
    cause, morning_quiz, course, instructor, student, section_b, clock
):
    if cause == "outage":
        run_site(clock, hours=1)
        start_quiz(morning_quiz, student)
        stop_site(clock, hours=1)
    else:
        post_extension(instructor, morning_quiz, f"section={section_b.pk}", **AFTERNOON)
        clock.advance(hours=3)
    page = make_client(instructor).get(reverse("grading:archive-course", args=[course.pk]))
    assert morning_quiz.title in extract_main_text(page)
