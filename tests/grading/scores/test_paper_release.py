"""Releasing paper work shows its marks at once, and its solutions once every student has taken it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from grading.course.selectors import get_unfinished_assignments
from grading.models import Assignment, Extension, SectionSchedule
from tests.factories import make_client
from tests.grading.factories import (
    assert_hides_key,
    get_assignment_url,
    get_problem_instance,
    make_assignment,
)
from tests.grading.marks_helpers import build_url, create_override, extract_main_text, get_past_time


@pytest.fixture
def exam(course, student, classmate):
    """Due tomorrow, and marked for `student` only."""
    assignment = make_assignment(course, "paper", release="manual")
    create_override(assignment, student, 1.5)
    return assignment


def release_results():
    Assignment.objects.update(released_at=timezone.now())


def get_student_pages(exam, student):
    urls = (get_assignment_url(exam), build_url("my-marks", exam.course), build_url("course", exam.course))
    return [make_client(student).get(url) for url in urls]


def test_released_paper_work_is_shown_before_its_due_date(instructor, student, classmate, exam):
    create_override(exam, classmate, 2)
    assert not any("1.5" in extract_main_text(page) for page in get_student_pages(exam, student))
    assert "Release now" in extract_main_text(make_client(instructor).get(exam.get_absolute_url()))
    make_client(instructor).post(get_assignment_url(exam, "assignment-state"), {"action": "release"})
    pages = get_student_pages(exam, student)
    assert all("1.5 of 2" in extract_main_text(page) for page in pages)
    assert "Worked solution" in extract_main_text(pages[0])
    assert "Nothing is due" in extract_main_text(pages[2])
    make_client(instructor).post(get_assignment_url(exam, "assignment-state"), {"action": "hold"})
    assert not any("1.5" in extract_main_text(page) for page in get_student_pages(exam, student))


@pytest.mark.parametrize("reason", ["no mark", "extension", "earlier extension", "section", "past due"])
def test_solutions_wait_for_a_student_who_has_not_taken_it(instructor, student, classmate, exam, reason):
    later = timezone.now() + timedelta(hours=2 if reason == "earlier extension" else 72)
    if reason != "no mark":
        create_override(exam, classmate, 0, missing=True)
    if reason == "section":
        SectionSchedule.objects.create(assignment=exam, section=classmate.section, due_at=later)
    elif reason != "no mark":
        Extension.objects.create(assignment=exam, membership=classmate, due_at=later)
    if reason == "past due":
        Assignment.objects.update(due_at=get_past_time(minutes=30))
    release_results()

    page = make_client(student).get(get_assignment_url(exam))
    assert "1.5 of 2" in extract_main_text(page)
    assert "once everyone has taken it" in extract_main_text(page)
    assert_hides_key(page, get_problem_instance(exam, student))
    assert_hides_key(
        make_client(classmate).get(get_assignment_url(exam)), get_problem_instance(exam, classmate)
    )
    assert not exam.assignment_instances.filter(solutions_seen=True).exists()
    assert "Classmate , until" in extract_main_text(make_client(instructor).get(exam.get_absolute_url()))
    assert get_unfinished_assignments(exam.course, timezone.now()) == [exam]

    SectionSchedule.objects.all().delete()
    Extension.objects.update_or_create(assignment=exam, membership=classmate, defaults={"excused": True})
    assert "Worked solution" in extract_main_text(make_client(student).get(get_assignment_url(exam)))


def test_solutions_wait_for_a_later_section_that_is_still_empty(student, classmate, exam):
    create_override(exam, classmate, 2)
    section = exam.course.sections.create(name="C")
    SectionSchedule.objects.create(assignment=exam, section=section, due_at=exam.due_at + timedelta(days=1))
    release_results()
    assert_hides_key(make_client(student).get(get_assignment_url(exam)), get_problem_instance(exam, student))


def test_automatic_release_still_waits_for_the_due_date(instructor, student, exam):
    Assignment.objects.update(release="closed")
    assert not any("1.5" in extract_main_text(page) for page in get_student_pages(exam, student))
    assert "Release now" in extract_main_text(make_client(instructor).get(exam.get_absolute_url()))
