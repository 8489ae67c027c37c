"""Effects of staff changes that no score shows, and unreleased grades that no page may reveal."""

from datetime import timedelta

import pytest
from django.db.models import F

from grading.assignments.change_previews import apply_assignment_change
from grading.feedback.notifications import find_new_feedback
from grading.models import Assignment, Grade, RegradeRequest
from grading.rubrics.changes import set_maximum
from tests.factories import make_client
from tests.grading.factories import (
    WRONG_ANSWER,
    get_assignment_url,
    get_problem_instance,
    make_assignment,
    make_set,
    make_submission,
)
from tests.grading.feedback.helpers import PROBLEMS, make_graded_problem
from tests.grading.marks_helpers import build_url, create_override, extract_main_text, make_closed_assignment
from tests.grading.printing.helpers import (
    build_version_data,
    complete_print_run,
    make_paper_work,
    record_version,
)
from tests.grading.regrades.helpers import get_page_text, regrade_first_problem
from tests.grading.written_factories import make_grade, make_written_submission


@pytest.mark.parametrize(
    ("hours_late", "values", "expected"),
    [
        (-1, {"due_at": F("due_at") - timedelta(hours=2)}, "would have a late penalty of 20%"),
        (1, {"late_penalty": 50}, "would have a late penalty of 50%"),
        (-1, {"late_penalty": 50}, None),
        (1, {"late_penalty": 10}, None),
    ],
    ids=["earlier-deadline", "higher-penalty", "on-time", "lower-penalty"],
)
def test_a_penalty_on_ungraded_work_needs_confirming(course, student, hours_late, values, expected):
    homework = make_closed_assignment(course, problems=PROBLEMS[:1], late_hours=6, late_penalty=20)
    received_at = homework.due_at + timedelta(hours=hours_late)
    make_written_submission(get_problem_instance(homework, student), received_at=received_at)
    preview = apply_assignment_change(homework, lambda: Assignment.objects.update(**values))
    if expected:
        assert preview.warnings == [f"For Student, ungraded written work in “Week 1” {expected}."]
    else:
        assert preview is None


def test_the_marks_page_does_not_reveal_who_has_part_credit(course, instructor, student, classmate):
    homework, members = make_assignment(course), (student, classmate)
    for member in members:
        problem = get_problem_instance(homework, member)
        submission = make_submission(problem, WRONG_ANSWER).submission
        make_submission(get_problem_instance(homework, member, 2))
    regrade_first_problem(instructor, homework, "void")

    def list_visibility():
        url = build_url("my-marks", course)
        return ["Changes for the whole class" in get_page_text(member, url) for member in members]

    assert list_visibility() == [True, True]
    make_grade(problem, instructor, adjustment=1, submission=submission)
    assert list_visibility() == [False, False]


def test_a_rubric_change_that_alters_a_mark_is_new_feedback(student, instructor):
    problem = make_graded_problem(student, instructor)
    make_client(student).get(get_assignment_url(problem.assignment_instance.assignment))
    assert not find_new_feedback(student)
    rubric = Grade.objects.get().problem_instance.assignment_problem.rubric
    preview = set_maximum(rubric, rubric.maximum * 2, instructor, old_maximum="10")
    assert not set_maximum(rubric, rubric.maximum * 2, instructor, old_maximum="10", token=preview.token)
    assert find_new_feedback(student)


def test_a_version_without_the_graded_problem_warns_of_the_deletion(course, instructor, student):
    problem_set = make_set(course, [{"pool": ["beta-mean", "beta-map"]}])
    run = complete_print_run(instructor, problem_set, what="versions", versions=20)
    exam = make_paper_work(problem_set)
    first, second = {paper.problems.get().version_id: paper for paper in run.papers.all()}.values()
    record_version(instructor, exam, student, first.code)
    make_grade(get_problem_instance(exam, student), instructor, comment="Show the working.")
    response = make_client(instructor).post(
        get_assignment_url(exam, "printed-papers"), build_version_data(student, second.code, first.code)
    )
    assert "This deletes 1 rubric grade, with no undo" in extract_main_text(response)
    assert Grade.objects.exists()


def test_printing_keeps_a_request_about_a_total(course, instructor, student):
    problem_set = make_set(course)
    exam = make_paper_work(problem_set)
    create_override(exam, student, 0, missing=True)
    instance = get_problem_instance(exam, student).assignment_instance
    instance.regrade_requests.create(text="I was there.", points_before=0)
    assert complete_print_run(instructor, problem_set).assignment == exam
    assert RegradeRequest.objects.exists()
