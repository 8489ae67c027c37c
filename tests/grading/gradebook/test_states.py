"""Each state of each kind of assignment, as the student's pages and the gradebook label it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from grading.grade_files.spreadsheet import build_status_sheet
from grading.models import Category, Extension
from grading.scores.gradebook import Gradebook
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_problem_instance,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    make_closed_assignment,
    make_paper_assignment,
)

PAPER_TASK = "prove-odds-form"


def build_case(name, course, student):
    """`name` is the kind of assignment followed by keywords for its dates and the student's work."""
    kind, *keywords = name.split()
    fields = {"title": "Task", "release": "manual" if "held" in keywords else "closed"}
    if "closed" in keywords:
        fields |= {"opens_at": get_past_time(days=3), "due_at": get_past_time(days=1)}
    if "late" in keywords:
        fields |= {"opens_at": get_past_time(days=3), "due_at": get_past_time(hours=1), "late_hours": 24}
    if "future" in keywords:
        fields["opens_at"] = timezone.now() + timedelta(hours=1)
    if "task" in keywords:
        fields["problems"] = ("beta-mean", PAPER_TASK) if "answered" in keywords else (PAPER_TASK,)
    assignment = make_assignment(course, kind, **fields)
    if "answered" in keywords:
        make_submission(get_problem_instance(assignment, student), received_at=assignment.opens_at)
    if "started" in keywords:
        assert start_quiz(assignment, student)
    if "finished" in keywords:
        moment = assignment.opens_at
        assignment.assignment_instances.update(started_at=moment, submitted_at=moment, marked_at=moment)
    if "partial" in keywords:
        create_override(assignment, student, 1, assignment_problem=assignment.assignment_problems.first())
    if "marked" in keywords or "M" in keywords:
        create_override(assignment, student, 0 if "M" in keywords else 1, missing="M" in keywords)
    if "excused" in keywords:
        Extension.objects.create(assignment=assignment, membership=student, excused=True)
    return assignment


@pytest.mark.parametrize(
    ("name", "home", "my_marks", "gradebook"),
    [
        ("homework future", "opens", "Not open yet", "Not open yet"),
        ("homework", "Open", "Not due yet", "Not due yet"),
        ("homework late", "Overdue", "Overdue", "Overdue"),
        ("homework answered", "1 of 2", "Still open 1 of 2", "So far, not counted yet"),
        ("homework answered task", "1 of 2", "Still open 1 of 2", "So far, not counted yet"),
        ("homework closed", "Missing", "Missing 0 of 2", "Missing"),
        ("homework closed answered task", "Being marked", "Being marked", "To mark"),
        ("homework closed task", "No mark", "No mark", "No mark"),
        ("quiz future", "opens", "Not open yet", "Not open yet"),
        ("quiz", "Open", "Not due yet", "Not due yet"),
        ("quiz started", "In progress", "In progress", "In progress"),
        ("quiz answered finished", "Submitted Not released yet", "Not released yet", "Scored"),
        ("quiz answered task finished", "Submitted Not released yet", "Not released yet", "To mark"),
        ("quiz closed held", "Not attempted", "Not released yet", "Missing"),
        ("quiz closed held marked", "Not released yet", "Not released yet", "Scored"),
        ("quiz closed held excused", "Excused", "Excused", "Excused"),
        ("quiz closed", "Missing", "Missing 0 of 2", "Missing"),
        ("quiz closed answered finished", "1 of 2", "1 of 2", "Scored"),
        ("paper", "due", "Not due yet", "Not due yet"),
        ("paper partial", "Not released yet", "Not released yet", "To mark"),
        ("paper marked", "Not released yet", "Not released yet", "Scored"),
        ("paper closed held", "Not released yet", "Not released yet", "No mark"),
        ("paper closed held M", "Not released yet", "Not released yet", "Missing"),
        ("paper closed held excused", "Excused", "Excused", "Excused"),
        ("paper closed", "No mark", "No mark", "No mark"),
        ("paper closed partial", "Being marked", "Being marked", "To mark"),
        ("paper closed M", "Missing", "Missing 0 of 2", "Missing"),
    ],
)
def test_each_state_has_a_true_label(course, student, name, home, my_marks, gradebook):
    build_case(name, course, student)
    client = make_client(student)
    assert home in extract_main_text(client.get(build_url("course", course))).partition("Task")[2]
    assert f"Task {my_marks}" in extract_main_text(client.get(build_url("my-marks", course)))
    course_gradebook = Gradebook(course)
    [row] = course_gradebook.load_rows(course.memberships.filter(pk=student.pk))
    assert row.marks[0].label == gradebook
    assert build_status_sheet(course_gradebook, [row])[-1][-1].startswith(gradebook.lower())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("paper closed M", "recorded as not submitted"),
        ("paper closed", "No mark has been recorded for you"),
        ("paper closed partial", "is being marked"),
        ("paper closed held M", "The results are not released yet"),
        ("quiz closed held marked", "The results are not released yet"),
    ],
)
def test_the_page_of_work_without_results_says_why(course, student, name, expected):
    assert expected in extract_main_text(
        make_client(student).get(get_assignment_url(build_case(name, course, student)))
    )


def test_unreleased_paper_work_looks_the_same_whatever_its_mark(course, student):
    midterm, client = make_closed_assignment(course, "paper", release="manual"), make_client(student)
    urls = (get_assignment_url(midterm), build_url("my-marks", course), build_url("course", course))
    expected = [extract_main_text(client.get(url)) for url in urls]
    for fields in ({"points": 2}, {"points": 0, "missing": True}):
        create_override(midterm, student, **fields)
        assert [extract_main_text(client.get(url)) for url in urls] == expected


def test_a_student_sees_the_dropped_marks_and_the_calculation_of_the_total(course, student):
    tests = course.categories.create(name="Tests", weight=30, drop_lowest=1)
    for title, points, possible in (("First", 80, 100), ("Second", 20, 100), ("Third", 1, 20)):
        create_override(make_paper_assignment(course, title, possible, category=tests), student, points)
    create_override(
        make_paper_assignment(course, category=course.categories.create(name="Labs", weight=20)), student, 9
    )
    create_override(
        make_paper_assignment(course, category=course.categories.create(name="Practice")), student, 1
    )
    course.categories.create(name="Final", weight=50)
    page = extract_main_text(make_client(student).get(build_url("my-marks", course)))
    assert "Dropped: Second. " in page
    assert "from 45.91% to 67.5%" in page
    assert "not always the lowest percentage" in page
    assert "Tests 81 of 120 67.5% 30%" in page
    assert "( 30 × 67.5% + 20 × 90% ) ÷ 50 = 76.5%" in page
    assert "Final has no marks that count yet" in page
    assert "Does not count towards the total" in page


def test_a_student_sees_why_nothing_is_dropped_yet(course, student):
    create_override(make_paper_assignment(course), student, 4)
    Category.objects.update(drop_lowest=2)
    page = extract_main_text(make_client(student).get(build_url("my-marks", course)))
    assert "Nothing is dropped yet, because one mark always stays" in page
    assert "4 ÷ 10 = 40%" in page
