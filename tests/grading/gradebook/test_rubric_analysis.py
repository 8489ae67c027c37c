"""Rubric items on the page "What should I reteach?"."""

from decimal import Decimal

import pytest

from grading.gradebook.rubric_analysis import count_rubric_errors
from grading.rubrics.additions import add_item
from grading.rubrics.services import get_or_create_rubric
from grading.scores.services import finalize_and_get_score
from tests.factories import add_students, make_client
from tests.grading.factories import SLUGS, get_problem_instance, make_assignment, make_submission
from tests.grading.marks_helpers import build_url, create_override, extract_main_text, make_closed_assignment
from tests.grading.written_factories import (
    PAPER_TASK,
    make_grade,
    make_written_homework,
    make_written_submission,
)


def test_missed_and_deducted_items_are_ranked(course, instructor, django_assert_num_queries):
    students = add_students(course, 7)
    homework = make_written_homework(course)
    problems = [get_problem_instance(homework, student) for student in students]
    add_item(get_or_create_rubric(problems[0].assignment_problem), "No <b>units", Decimal(-1))
    for problem in problems:
        make_written_submission(problem)
    for problem, indexes in zip(problems, ([0, 2, 3, 4], [0, 2, 4], [0, 2, 3], [], []), strict=False):
        make_grade(problem, instructor, indexes)
    make_grade(problems[5], instructor, adjustment=10)
    make_written_submission(problems[3], "A later version")
    create_override(homework, students[4], 5, assignment_problem=problems[4].assignment_problem)

    response = make_client(instructor).get(build_url("item-analysis", homework))
    [report] = response.context["reports"]
    counts = [(error.rubric_item.item.source_index, error.count) for error in report.common_errors]
    assert counts == [(1, 3), (None, 2), (3, 1)]
    assert (report.marked_count, report.answered_count) == (5, 7)
    assert report.first_attempt_rate == pytest.approx((60 + 40 + 70 + 100 + 100) / 5)
    assert "5 of 7 marked · 2 more handed in" in extract_main_text(response)
    assert "and finds … (1). 3 Deduction No <b>units 2 Missed" in extract_main_text(response)
    scores = {student.pk: finalize_and_get_score(homework, student) for student in students}
    with django_assert_num_queries(2):
        count_rubric_errors(homework, scores)


def test_an_assistant_sees_only_their_sections_counts(
    course, instructor, student, assistant, other_assistant
):
    homework = make_closed_assignment(course, problems=[PAPER_TASK])
    make_grade(get_problem_instance(homework, student), instructor)
    for staff, expected in ((assistant, 4), (other_assistant, 0)):
        [report] = make_client(staff).get(build_url("item-analysis", homework)).context["reports"]
        assert len(report.common_errors) == expected


def test_an_item_for_a_named_mistake_is_not_counted_twice(course, instructor):
    students, homework = add_students(course, 3), make_assignment(course, problems=[SLUGS[0]])
    rubric = get_or_create_rubric(homework.assignment_problems.get())
    rubric.items.create(text="Ignores the prior", points=Decimal("0.5"), mistake="ignores-prior")
    add_item(rubric, "Right method", Decimal("0.25"))
    for student, indexes in zip(students, ([0], [0], []), strict=True):
        problem = get_problem_instance(homework, student)
        make_submission(problem, f"{problem.variant.engine_variant.mistakes['ignores-prior']:.9f}")
        make_grade(problem, instructor, indexes, submission=problem.variant.submissions.get())
    [report] = make_client(instructor).get(build_url("item-analysis", homework)).context["reports"]
    rows = [(error.mistake or error.rubric_item.text, error.count) for error in report.common_errors]
    assert rows == [("ignores-prior", 3), ("Right method", 1)]
