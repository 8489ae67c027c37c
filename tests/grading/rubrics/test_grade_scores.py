"""How written work and rubric grades enter a student's score."""

from datetime import timedelta
from decimal import Decimal

import pytest

from grading.models import Extension
from grading.rubrics.services import GradeConflictError, GradeEdit, get_or_create_rubric, save_grade
from grading.scores.services import finalize_and_get_score
from tests.grading.factories import SLUGS, get_problem_instance, make_submission
from tests.grading.marks_helpers import create_override, get_points, make_closed_assignment
from tests.grading.written_factories import (
    make_grade,
    make_written_homework,
    make_written_submission,
)


@pytest.fixture
def homework(course, student):
    return make_written_homework(course, late_hours=12)


@pytest.fixture
def problem(homework, student):
    return get_problem_instance(homework, student)


def get_state(assignment, student):
    return finalize_and_get_score(assignment, student).state


def test_rubric_points_are_scaled_to_the_problem(homework, problem, student, instructor):
    make_written_submission(problem)
    assert get_state(homework, student) == "unmarked"
    make_grade(problem, instructor, [0, 1])
    rubric_points = sum(points for points, _ in problem.variant.engine_variant.rubric[:2])
    assert get_points(homework, student) == (Decimal(rubric_points) / 2, 5)
    assert get_state(homework, student) == "scored"


@pytest.mark.parametrize(("adjustment", "expected"), [(-3, 0), (3, Decimal("1.5")), (12, 5)])
def test_credit_is_between_nothing_and_the_maximum(
    homework, problem, student, instructor, adjustment, expected
):
    make_grade(problem, instructor, adjustment=adjustment)
    assert get_points(homework, student)[0] == expected


def test_an_extension_after_grading_lifts_the_late_penalty(homework, problem, student, instructor):
    make_written_submission(problem, received_at=homework.due_at + timedelta(hours=1))
    make_grade(problem, instructor, adjustment=10)
    assert get_points(homework, student)[0] == 4
    Extension.objects.create(
        assignment=homework, membership=student, due_at=homework.due_at + timedelta(hours=2)
    )
    assert get_points(homework, student)[0] == 5


def test_a_grade_of_an_earlier_version_does_not_count(homework, problem, student, instructor):
    make_written_submission(problem)
    make_grade(problem, instructor, adjustment=10)
    make_written_submission(problem, "Another argument")
    assert (get_state(homework, student), get_points(homework, student)[0]) == ("unmarked", 0)


def test_an_override_counts_instead_of_the_grade(homework, problem, student, instructor):
    make_grade(problem, instructor, adjustment=10)
    create_override(homework, student, 2, assignment_problem=problem.assignment_problem)
    assert get_points(homework, student)[0] == 2


@pytest.mark.parametrize(("expects_online_work", "expected"), [(True, "missing"), (False, "unmarked")])
def test_no_work_is_missing_only_if_it_cannot_be_on_paper(
    homework, problem, student, expects_online_work, expected
):
    homework.assignment_problems.update(expects_online_work=expects_online_work)
    assert get_state(homework, student) == expected


def test_part_credit_has_the_costs_of_its_attempt_and_never_lowers_a_mark(course, student, instructor):
    homework = make_closed_assignment(course, problems=[{"pool": [SLUGS[0]], "points": 10}], late_hours=12)
    problem, late_time = get_problem_instance(homework, student), homework.due_at + timedelta(hours=1)
    make_submission(problem, "0.999", late_time)
    make_grade(problem, instructor, adjustment=5, submission=problem.variant.submissions.get())
    assert get_points(homework, student)[0] == 4
    make_submission(problem, received_at=late_time)
    assert get_points(homework, student)[0] == 8


def test_a_stale_page_cannot_replace_a_grade(problem, instructor, assistant):
    make_grade(problem, instructor, [0])
    with pytest.raises(GradeConflictError, match="Someone else"):
        save_grade(problem, GradeEdit(adjustment=Decimal(1)), assistant)


def test_a_grade_must_name_the_current_version(problem, instructor):
    old = make_written_submission(problem)
    make_written_submission(problem, "Another argument")
    with pytest.raises(GradeConflictError, match="changed their work"):
        save_grade(problem, GradeEdit(written_submission_id=old.pk), instructor)


def test_only_a_changed_grade_is_logged(homework, problem, student, instructor):
    item = get_or_create_rubric(problem.assignment_problem).items.first()
    for _ in range(2):
        save_grade(problem, GradeEdit(item_ids=[item.pk]), instructor)
    assert not student.audit_entries.exists()
    make_grade(problem, instructor, adjustment=10)
    expected = f"Graded problem 1 again: 10 of 10 on the rubric, instead of {item.points.normalize()}."
    assert student.audit_entries.get().text == expected
