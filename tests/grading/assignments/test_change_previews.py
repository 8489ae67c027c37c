"""Each staff action on an assignment or on a student's terms shows its effect on grades first."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse

from courses.memberships import selectors
from courses.models import Membership
from grading.models import Assignment, Category, Extension, LateEntry, Outage, SectionSchedule
from tests.bayes_practice.idempotency.form_client import create_browser, load_form
from tests.factories import add_students, make_client
from tests.grading.factories import (
    WRONG_ANSWER,
    format_local,
    get_assignment_url,
    get_correct_answer,
    get_edit_data,
    get_problem_instance,
    get_seconds_left,
    make_assignment,
    make_set,
    make_submission,
    start_quiz,
)
from tests.grading.previews.helpers import find_preview_token, get_course_total, post_and_confirm


def make_closed_homework(course, now, **fields):
    dates = {"opens_at": now - timedelta(days=2), "due_at": now - timedelta(hours=1)}
    return make_assignment(course, **dates | fields)


@pytest.fixture
def exam(monday, course, student):
    """The student has 4 of 8, so that they always have a course total."""
    exam = make_assignment(course, "paper", problems=None, points=8, title="Exam")
    exam.overrides.create(membership=student, points=4, reason="Marked")
    return exam


@pytest.fixture
def homework(exam, monday, course, student):
    """Closed an hour ago. The student has 1 of 2, from a second attempt, and a course total of 90%."""
    homework = make_closed_homework(course, monday)
    for text in (WRONG_ANSWER, None):
        make_submission(
            get_problem_instance(homework, student), text, received_at=monday - timedelta(hours=2)
        )
    exam.overrides.create(membership=student, points=8, reason="Marked again")
    return homework


def assert_previewed(staff, url, data, student, before, after):
    """Assert that the POST saves nothing, and that its preview shows the totals that confirming gives."""
    client = make_client(staff)
    page = client.post(url, data, follow=True)
    [change] = [change for change in page.context["preview"].changes if change.student == student]
    assert (change.total_before, change.total_after) == (Decimal(before), Decimal(after))
    assert get_course_total(student) == Decimal(before)
    assert client.post(url, data | {"preview_token": find_preview_token(page)}).status_code == 302
    assert get_course_total(student) == Decimal(after)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"attempts": 1}, 80),
        ({"points_0": 11}, 95),
        ({"due_at": "2027-02-01T06:00", "late_hours": 2, "late_penalty": 50}, 85),
        ({"due_at": "2027-03-01T06:00"}, 100),
    ],
)
def test_an_edit_is_previewed(homework, instructor, student, changes, expected):
    data = get_edit_data(instructor, homework) | changes
    assert_previewed(instructor, get_assignment_url(homework, "edit-assignment"), data, student, 90, expected)


def test_a_new_category_is_previewed(homework, exam, instructor, student):
    Category.objects.update(weight=50)
    data = get_edit_data(instructor, homework) | {"category": exam.category_id}
    assert_previewed(instructor, get_assignment_url(homework, "edit-assignment"), data, student, 75, 90)


@pytest.mark.parametrize("scope", ["one", "several", "section"])
@pytest.mark.parametrize("data", [{"excused": "on"}, {"due_at": "2027-02-09T23:59"}])
def test_an_extension_or_excusal_is_previewed(homework, instructor, student, classmate, scope, data):
    query = {
        "one": f"student={student.pk}",
        "several": f"student={student.pk}&student={classmate.pk}",
        "section": f"section={student.section_id}",
    }[scope]
    assert_previewed(instructor, f"{get_assignment_url(homework, 'extend')}?{query}", data, student, 90, 100)


def test_an_excusal_that_lowers_a_total_and_its_removal_are_previewed(exam, homework, instructor, student):
    url = f"{get_assignment_url(exam, 'extend')}?student={student.pk}"
    assert_previewed(instructor, url, {"excused": "on"}, student, 90, 50)
    assert_previewed(instructor, url, {}, student, 50, 90)


@pytest.mark.parametrize("scope", ["student", "section"])
def test_a_stale_extension_form_does_not_undo_a_change_unasked(morning_quiz, instructor, student, scope):
    client = make_client(instructor)
    scope_id = student.pk if scope == "student" else student.section_id
    url = f"{get_assignment_url(morning_quiz, 'extend')}?{scope}={scope_id}"
    version = client.get(url).context["form"].version
    client.post(url, {"added_minutes": 10, "version": version})
    page = client.post(url, {"reason": "Ill", "version": version})
    assert "Extra minutes: 10 → none." in page.text
    model = Extension if scope == "student" else SectionSchedule
    assert model.objects.get().added_minutes == 10


def test_withdrawing_and_restoring_are_previewed(exam, homework, instructor, student):
    url = get_assignment_url(exam, "withdraw-assignment")
    assert_previewed(instructor, url, {"action": "withdraw"}, student, 90, 50)
    client = make_client(instructor)
    page = client.get(url)
    assert "90.00%" in page.text
    assert get_course_total(student) == 50
    client.post(url, {"action": "restore", "preview_token": find_preview_token(page)})
    assert get_course_total(student) == 90


def test_publishing_past_due_is_previewed(exam, monday, course, instructor, student):
    draft = make_closed_homework(course, monday, published=False)
    assert_previewed(
        instructor, get_assignment_url(draft, "assignment-state"), {"action": "publish"}, student, 50, 40
    )


@pytest.mark.parametrize("action", ["unpublish", "delete"])
def test_removing_missed_work_is_previewed(exam, monday, course, instructor, student, action):
    missed = make_closed_homework(course, monday)
    assert_previewed(
        instructor, get_assignment_url(missed, "assignment-state"), {"action": action}, student, 40, 50
    )


def create_late_entry(problem_instance, text, now):
    return problem_instance.late_entries.create(
        text=text, received_at=now, deadline_at=now, solutions_released=False, solutions_seen=False
    )


def test_accepting_a_late_homework_answer_is_previewed(homework, monday, assistant, student):
    problem_instance = get_problem_instance(homework, student, 2)
    entry = create_late_entry(problem_instance, get_correct_answer(problem_instance), monday)
    assert_previewed(
        assistant, get_assignment_url(homework, "late-entries"), {"accept": entry.pk}, student, 90, 100
    )


def test_accepting_late_quiz_answers_that_lower_a_total_is_previewed(
    exam, morning_quiz, instructor, student, clock
):
    clock.now = morning_quiz.opens_at
    start_quiz(morning_quiz, student)
    problem_instances = [get_problem_instance(morning_quiz, student, number) for number in (1, 2)]
    answers = {
        f"answer-{problem_instance.number}": get_correct_answer(problem_instance)
        for problem_instance in problem_instances
    }
    make_client(student).post(get_assignment_url(morning_quiz), {"action": "hand-in", **answers})
    data = {
        "accept": "",
        "entry": [
            create_late_entry(problem_instance, WRONG_ANSWER, clock.now).pk
            for problem_instance in problem_instances
        ],
    }
    assert_previewed(instructor, get_assignment_url(morning_quiz, "late-entries"), data, student, 60, 40)
    assert set(LateEntry.objects.values_list("status", flat=True)) == {"accepted"}


def test_adding_time_to_a_running_quiz_needs_no_confirmation(
    exam, morning_quiz, instructor, student, classmate, clock
):
    clock.now = morning_quiz.opens_at
    for membership in (student, classmate):
        start_quiz(morning_quiz, membership)
    make_client(classmate).post(get_assignment_url(morning_quiz), {"action": "hand-in"})
    assert (
        make_client(instructor)
        .post(get_assignment_url(morning_quiz, "class-time"), {"minutes": 5})
        .status_code
        == 302
    )
    assert get_seconds_left(morning_quiz, student) == 25 * 60


@pytest.mark.parametrize("section", ["all", "unscheduled"])
def test_reopening_a_quiz_is_previewed(exam, morning_quiz, instructor, student, clock, section):
    clock.now = morning_quiz.due_at + timedelta(minutes=1)
    data = {"minutes": 5, "section": section}
    assert_previewed(instructor, get_assignment_url(morning_quiz, "class-time"), data, student, 40, 50)


def test_reopening_a_quiz_for_one_student_is_previewed(exam, morning_quiz, assistant, student, clock):
    clock.now = morning_quiz.opens_at
    start_quiz(morning_quiz, student)
    make_client(student).post(get_assignment_url(morning_quiz), {"action": "hand-in"})
    assert_previewed(
        assistant,
        get_assignment_url(morning_quiz, "student-time", student.pk),
        {"minutes": 5},
        student,
        40,
        50,
    )


def create_outage(assignment, students, started_at):
    outage = Outage.objects.create(assignment=assignment, started_at=started_at, ended_at=started_at)
    for membership in students:
        outage.losses.create(membership=membership, duration=timedelta(minutes=3), had_started=True)
    return outage


def test_giving_back_time_on_closed_homework_is_previewed(homework, instructor, student):
    outage = create_outage(homework, [student], homework.due_at - timedelta(minutes=3))
    data = {"action": "restore", "last_outage_id": outage.pk}
    assert_previewed(instructor, get_assignment_url(homework, "resolve-outage"), data, student, 90, 100)


@pytest.mark.parametrize("name", ["class-time", "resolve-outage", "withdraw-assignment"])
@pytest.mark.parametrize(("delay", "is_confirmed"), [(90, True), (600, False)])
def test_students_who_start_or_finish_do_not_invalidate_a_recent_confirmation(
    morning_quiz, course, instructor, student, classmate, clock, name, delay, is_confirmed
):
    add_students(course, 1)
    expiring = course.memberships.order_by("pk").last()
    clock.now = morning_quiz.opens_at
    start_quiz(morning_quiz, student)
    clock.advance(minutes=2)
    get_problem_instance(morning_quiz, expiring)
    morning_quiz.assignment_instances.filter(membership=expiring).update(started_at=clock.now)
    clock.advance(minutes=19)
    outage = create_outage(morning_quiz, [student, classmate, expiring], morning_quiz.opens_at)
    action = "withdraw" if name == "withdraw-assignment" else "restore"
    data = {"minutes": 5, "action": action, "last_outage_id": outage.pk}
    client, url = make_client(instructor), get_assignment_url(morning_quiz, name)
    token = find_preview_token(client.post(url, data))
    assert token
    clock.advance(seconds=10)
    start_quiz(morning_quiz, classmate)
    make_client(classmate).post(get_assignment_url(morning_quiz), {"action": "hand-in"})
    clock.advance(seconds=delay)
    assert (client.post(url, data | {"preview_token": token}).status_code == 302) == is_confirmed


def test_moving_a_student_is_previewed(homework, instructor, student, section_b):
    SectionSchedule.objects.create(
        assignment=homework, section=section_b, due_at=homework.due_at + timedelta(days=1)
    )
    url, old_section_id = reverse("courses:change-students", args=[student.course_id]), student.section_id
    data = {"action": "move", "students": student.pk, "section": section_b.pk}
    assert_previewed(instructor, url, data, student, 90, 100)
    url = reverse("courses:membership", args=[student.course_id, student.pk])
    data = {"name": student.name, "section": old_section_id, "time_multiplier": 1}
    assert_previewed(instructor, url, data, student, 100, 90)


def test_a_new_time_multiplier_is_previewed(exam, morning_quiz, instructor, student, clock):
    clock.now = morning_quiz.due_at + timedelta(minutes=1)
    url = reverse("courses:membership", args=[student.course_id, student.pk])
    data = {"name": student.name, "section": student.section_id, "time_multiplier": 2}
    assert_previewed(instructor, url, data, student, 40, 50)


def test_deleting_a_section_keeps_a_dropped_students_grades(homework, instructor, student):
    section = student.course.sections.create(name="Evening")
    SectionSchedule.objects.create(
        assignment=homework, section=section, due_at=homework.due_at + timedelta(1)
    )
    Membership.objects.filter(pk=student.pk).update(section=section, dropped=True)
    url = reverse("courses:delete-section", args=[student.course_id, section.pk])
    assert make_client(instructor).post(url).status_code == 302
    assert (Membership.objects.get(pk=student.pk).section, get_course_total(student)) == (None, 100)


def get_merge_request(route, self_enrolled, roster_entry):
    Membership.objects.filter(pk=roster_entry.pk).update(student_id="S77")
    Membership.objects.filter(pk=self_enrolled.pk).update(
        unconfirmed=True, declared_id="S77", student_id="", email=""
    )
    if route == "match":
        return reverse("courses:match-student", args=[self_enrolled.course_id, self_enrolled.pk]), {
            "place": roster_entry.pk
        }
    [found] = selectors.get_unconfirmed_students(self_enrolled.course)
    return reverse("courses:confirm", args=[self_enrolled.course_id]), {
        "confirm": selectors.get_confirmation_key(found)
    }


@pytest.mark.parametrize("route", ["confirm", "match"])
def test_a_merge_is_previewed(exam, instructor, student, unclaimed, route):
    exam.overrides.create(membership=unclaimed, points=2, reason="Marked")
    assert_previewed(instructor, *get_merge_request(route, student, unclaimed), student, 50, 25)


def test_a_merge_names_the_roster_entrys_mark_that_would_stop_counting(exam, instructor, student, unclaimed):
    exam.overrides.create(membership=unclaimed, points=7, reason="Marked")
    exam.overrides.create(membership=student, points=0, missing=True, reason="Absent")
    page = make_client(instructor).post(*get_merge_request("match", student, unclaimed))
    assert "has 7 of 8 in “Exam”, but after the merge the student would have 0 of 8" in page.text
    assert Membership.objects.filter(pk=unclaimed.pk).exists()


def test_an_earlier_deadline_for_open_homework_needs_confirmation(
    monday, course, instructor, student, classmate
):
    homework, client = make_assignment(course), make_client(instructor)
    due_at = monday + timedelta(hours=1)
    url = get_assignment_url(homework, "edit-assignment")
    data = get_edit_data(instructor, homework) | {"due_at": format_local(due_at, course)}
    assert client.post(url, data).context["preview"].warnings == [
        "For Classmate, Student, “Week 1” would be due on Mon 1 Feb 2027, 10:00 CST "
        "instead of on Tue 2 Feb 2027, 09:00 CST."
    ]
    post_and_confirm(client, url, data)
    assert Assignment.objects.get().due_at == due_at


@pytest.mark.parametrize("kind", ["homework", "quiz", "paper"])
@pytest.mark.parametrize("minutes", [2, 24 * 60])
def test_a_new_assignment_form_does_not_become_stale(monday, clock, course, instructor, kind, minutes):
    client, problem_set = create_browser(instructor), make_set(course)
    url = reverse("grading:new-assignment", args=[course.pk, kind], query={"set": problem_set.pk})
    data = load_form(client, url)
    clock.advance(minutes=minutes)
    response = client.post(url, data)
    assert response.status_code == 302, response.context["form"].errors
    assignment = course.assignments.get()
    assert format_local(assignment.opens_at, course) == data["opens_at"]
