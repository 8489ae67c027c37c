"""A typed total and problem marks can both exist. Every page says which of them counts."""

import html
import re
from decimal import Decimal

import pytest

from courses.selectors import get_visible_students
from grading.assignments.manual_marks import MarkTarget
from grading.models import Assignment, Extension, ScoreOverride
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, get_problem_instance, make_assignment, make_submission
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import find_preview_token, post_and_confirm

PROBLEMS = [{"pool": [slug], "points": 5} for slug in ("beta-mean", "disease-after-positive")]


@pytest.fixture
def exam(course, student):
    return make_closed_assignment(course, "paper", problems=PROBLEMS, title="Exam")


def create_problem_marks(assignment, student, *points):
    for assignment_problem, value in zip(assignment.assignment_problems.all(), points, strict=False):
        create_override(assignment, student, value, assignment_problem=assignment_problem)


def post_cell(marker, assignment, student, text, *, fields=None, **query):
    data = {f"was-{student.pk}": "", f"mark-{student.pk}": text, **(fields or {})}
    return make_client(marker).post(build_url("enter-marks", assignment, **query), data, follow=True)


def post_override(marker, assignment, student, prefix="whole", **fields):
    data = {f"{prefix}-{name}": value for name, value in fields.items()}
    return make_client(marker).post(build_url("student-work", assignment, student.pk), data, follow=True)


def find_withdrawal_data(response):
    """Return what the page's first "Use the problem marks" button posts."""
    return {"totals": html.unescape(re.search(r'name="totals" value="([^"]*)"', response.text)[1])}


@pytest.mark.parametrize("total", [{"points": 4}, {"points": 0, "missing": True}], ids=["number", "M"])
def test_a_superseded_problem_mark_is_reported_and_counts_after_one_click(instructor, student, exam, total):
    create_override(exam, student, **total)
    create_problem_marks(exam, student, 5)
    response = post_cell(instructor, exam, student, "3", problem=exam.assignment_problems.last().pk)
    assert "does not count for Student" in extract_main_text(response)
    assert "The problem marks, 8 of 10, do not count" in extract_main_text(response)
    make_client(instructor).post(build_url("use-problem-marks", exam), find_withdrawal_data(response))
    assert (get_score(exam, student).state, *get_points(exam, student)) == ("scored", 8, 10)


def test_a_problem_mark_of_an_excused_student_is_reported(instructor, student, exam):
    Extension.objects.create(membership=student, assignment=exam, excused=True)
    response = post_cell(instructor, exam, student, "3", problem=exam.assignment_problems.first().pk)
    assert "does not count for Student, who is excused" in extract_main_text(response)


def test_each_grid_shows_the_mark_that_was_typed_in_the_other(instructor, student, classmate, exam):
    create_problem_marks(exam, student, 4, 3)
    create_override(exam, classmate, 9)
    for problem in ("all", exam.assignment_problems.first().pk):
        page = extract_main_text(make_client(instructor).get(build_url("enter-marks", exam, problem=problem)))
        assert "7 of 10 from the problem marks" in page
        assert "9 of 10 typed as one total" in page


def test_incomplete_problem_marks_are_shown_as_not_counted_yet(instructor, student, exam):
    page = extract_main_text(
        post_cell(instructor, exam, student, "3", problem=exam.assignment_problems.first().pk)
    )
    assert "3 so far, with 1 problem to mark. Not in the course total yet." in page


def test_a_total_that_replaces_problem_marks_says_so(instructor, student, exam):
    create_problem_marks(exam, student, 4, 3)
    assert "replaces the problem marks of Student" in extract_main_text(
        post_cell(instructor, exam, student, "9")
    )


def test_the_gradebook_points_out_a_total_over_problem_marks(course, instructor, student, classmate, exam):
    create_problem_marks(exam, student, 4, 3)
    create_override(exam, student, 9)
    create_override(exam, classmate, 8)
    page = extract_main_text(make_client(instructor).get(build_url("gradebook", course)))
    assert ("80.00 8 80.00" in page, "90.00 set 9 90.00" in page) == (True, True)


def test_using_lower_problem_marks_is_previewed(instructor, student, exam):
    create_override(exam, student, 9)
    create_problem_marks(exam, student, 4, 3)
    client = make_client(instructor)
    data = find_withdrawal_data(client.get(build_url("student-work", exam, student.pk)))
    assert "90.00% → 70.00%" in extract_main_text(client.post(build_url("use-problem-marks", exam), data))
    assert get_points(exam, student)[0] == 9
    post_and_confirm(client, build_url("use-problem-marks", exam), data)
    assert get_points(exam, student)[0] == 7


def test_a_total_is_not_withdrawn_unseen_in_favour_of_incomplete_problem_marks(instructor, student, exam):
    create_override(exam, student, 2)
    create_problem_marks(exam, student, 5)
    response = make_client(instructor).post(
        build_url("use-problem-marks", exam), {"totals": f"{student.pk}:2"}
    )
    assert find_preview_token(response)
    assert get_points(exam, student)[0] == 2


def test_a_stale_or_repeated_click_keeps_a_newer_total(instructor, student, exam):
    create_problem_marks(exam, student, 5, 5)
    create_override(exam, student, 4)
    client, data = make_client(instructor), {"totals": f"{student.pk}:4"}
    for _ in range(2):
        client.post(build_url("use-problem-marks", exam), data)
    assert ScoreOverride.objects.filter(points=None).count() == 1
    create_override(exam, student, 6)
    assert "has changed" in extract_main_text(
        client.post(build_url("use-problem-marks", exam), data, follow=True)
    )
    assert get_points(exam, student)[0] == 6


def test_an_assistant_withdraws_no_total_in_another_section_and_no_excusal(
    assistant, student, classmate, exam
):
    create_override(exam, classmate, 4)
    Extension.objects.create(membership=student, assignment=exam, excused=True)
    data = {"totals": f"{classmate.pk}:4 {student.pk}:EX"}
    post_and_confirm(make_client(assistant), build_url("use-problem-marks", exam), data)
    assert (get_points(exam, classmate)[0], get_score(exam, student).state) == (4, "excused")


def test_the_dispute_page_reports_a_superseded_problem_mark(instructor, student, exam):
    create_override(exam, student, 4)
    response = post_override(
        instructor, exam, student, f"item{exam.assignment_problems.first().pk}", mark="5", reason="Ok"
    )
    assert "does not count for Student" in extract_main_text(response)
    assert "5 of 5, set by staff, not counted" in extract_main_text(response)


def test_a_student_sees_that_the_total_counts(course, student):
    homework = make_assignment(course)
    make_submission(get_problem_instance(homework, student))
    create_override(homework, student, 2)
    assert "that is the mark that counts" in extract_main_text(
        make_client(student).get(get_assignment_url(homework))
    )


def test_the_results_of_paper_work_say_that_the_total_counts(student, exam):
    create_problem_marks(exam, student, 5, 3)
    create_override(exam, student, 4)
    page = extract_main_text(make_client(student).get(get_assignment_url(exam)))
    assert "4 of 10" in page
    assert "that is the mark that counts" in page


def test_a_mark_typed_before_the_maximum_changed_is_not_saved(course, instructor, student):
    midterm = make_paper_assignment(course, points=20)
    Assignment.objects.update(points=10)
    grid = post_cell(instructor, midterm, student, "8", fields={f"out-of-{student.pk}": "20"})
    dispute = post_override(instructor, midterm, student, mark="8", reason="Late", out_of="20")
    assert all("now out of 10, not 20" in extract_main_text(response) for response in (grid, dispute))
    assert not ScoreOverride.objects.exists()
    post_cell(instructor, midterm, student, "4", fields={f"out-of-{student.pk}": "10"})
    assert ScoreOverride.objects.get().points == 4


@pytest.mark.parametrize("typed", ["7", "12", "M", "EX"])
def test_a_new_reason_for_the_same_mark_is_logged_once(course, instructor, student, typed):
    midterm = make_paper_assignment(course)
    post_override(instructor, midterm, student, mark=typed, reason="First reason", extra="on")
    state = get_score(midterm, student).state
    for _ in range(2):
        response = post_override(instructor, midterm, student, was=typed, mark=typed, reason="Second reason")
    assert "Nothing has changed" in extract_main_text(response)
    assert (
        extract_main_text(response).count("First reason"),
        extract_main_text(response).count("Second reason"),
    ) == (1, 1)
    assert get_score(midterm, student).state == state


def test_a_reason_without_a_mark_is_not_reported_as_saved(course, instructor, student):
    response = post_override(instructor, make_paper_assignment(course), student, mark="", reason="See me")
    assert "There is no override to withdraw" in extract_main_text(response)


def test_the_effective_mark_is_accepted_again_even_above_full_marks(instructor, student, exam):
    create_problem_marks(exam, student, 5, Decimal("6.5"))
    target = MarkTarget(exam)
    snapshot = target.finalize_and_get_snapshots(get_visible_students(instructor))[student.pk]
    assert (snapshot.mark, snapshot.effective, snapshot.replaces_problem_marks) == ("", "11.5", True)
    assert target.parse_entry(instructor, "11.50", snapshot) == "11.5"
    with pytest.raises(ValueError, match="more than"):
        target.parse_entry(instructor, "11", snapshot)
