"""The dispute page, the grid of marks and imports, for a problem with parts."""

import pytest

from tests.factories import make_client
from tests.grading.manual_grading.import_page import ImportPage
from tests.grading.marks_helpers import build_url, extract_main_text
from tests.grading.regrades.helpers import get_page_text
from tests.grading.study_helpers import (
    STUDY_ENTRY,
    get_part_points,
    make_study_assignment,
    submit_study_answers,
)


@pytest.fixture
def exam(course, student):
    """Problem 2 has three parts, and problem 3 is the fifth row."""
    return make_study_assignment(
        course, kind="paper", problems=["beta-mean", STUDY_ENTRY, "disease-after-positive"]
    )


def get_part_id(assignment, name):
    return assignment.assignment_problems.get(part=name).pk


def test_the_dispute_page_shows_the_scenario_once_and_what_was_carried(course, instructor, student):
    homework = make_study_assignment(course, problems=[STUDY_ENTRY, "beta-mean"])
    submit_study_answers(homework, student, "0.7", "2.33")
    page = get_page_text(instructor, build_url("student-work", homework, student.pk))
    assert page.count("20 trials give 14 successes") == 1
    assert "1. A coin study 1 of 4" in page
    assert "1(a) 0 of 2" in page
    assert "2. " + homework.assignment_problems.last().problem.title in page
    assert "by follow-through Earlier answers (a) 0.7 Key from them 2.33 , accepting 2.3" in page


def test_an_override_applies_to_one_part(course, instructor, student):
    homework = make_study_assignment(course)
    submit_study_answers(homework, student, "0.6")
    prefix = f"item{get_part_id(homework, 'odds')}"
    data = {f"{prefix}-mark": "0.5", f"{prefix}-reason": "Right method"}
    response = make_client(instructor).post(
        build_url("student-work", homework, student.pk), data, follow=True
    )
    assert get_part_points(homework, student) == [2, 0.5, 0]
    assert "A coin study, part (b): 0.5" in extract_main_text(response)


def test_the_grid_marks_one_part_and_counts_problems(exam, instructor, student):
    url = build_url("enter-marks", exam, problem=get_part_id(exam, "odds"))
    page = extract_main_text(make_client(instructor).post(url, {f"mark-{student.pk}": "1"}, follow=True))
    assert get_part_points(exam, student) == [0, 0, 1, 0, 0]
    assert page.count("A coin study") == 1
    assert "2(a) 2(b) 2(c)" in page
    assert "with 3 problems to mark" in page


@pytest.mark.parametrize("pattern", ["2{}", "2({})", "Q2 {}", "Part {}", "A coin study, part ({})"])
def test_the_column_of_a_part_is_found_by_its_label(exam, instructor, student, pattern):
    headings = ",".join(f'"{pattern.format(letter)}"' for letter in "abc")
    content = f"Student ID,Total,Q1,{headings},Q2,Q3\n{student.student_id},3.75,1,2,0.5,0,2.5,0.25\n"
    ImportPage(instructor, exam, content, problem=get_part_id(exam, "odds")).confirm()
    ImportPage(instructor, exam, content, problem=exam.assignment_problems.last().pk).confirm()
    assert get_part_points(exam, student) == [0, 0, 0.5, 0, 0.25]


@pytest.mark.parametrize("heading", ["Q2", "A coin study"])
def test_a_column_for_the_whole_problem_is_refused_for_a_part(exam, instructor, student, heading):
    content = f"Student ID,{heading}\n{student.student_id},1\n"
    page = ImportPage(instructor, exam, content, problem=get_part_id(exam, "mean"))
    assert page.question_names == ["mark_column"]
    assert not page.choose(mark_column="B").can_confirm
    assert "Column B is for the whole problem" in extract_main_text(page.response)


def test_the_column_of_a_part_is_not_taken_for_the_total(exam, instructor, student):
    assert ImportPage(instructor, exam, f"Student ID,2a\n{student.student_id},1\n").question_names == [
        "mark_column"
    ]


def test_the_dispute_page_omits_a_carried_key_that_equals_the_true_key(course, instructor, student):
    homework = make_study_assignment(course)
    submit_study_answers(homework, student, "0.6", "9")
    page = get_page_text(instructor, build_url("student-work", homework, student.pk))
    assert "9 read as 9 Wrong" in page
    assert "Key from them" not in page
