"""The page of a student's work, the grid and imports, for points that come from readings."""

import pytest

from grading.assignments.manual_marks import MarkTarget
from tests.factories import make_client
from tests.grading.factories import WRONG_ANSWER, get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import build_url, extract_main_text, get_points, plan_file_import
from tests.grading.scan_factories import place_page
from tests.grading.scanned_work.helpers import make_past_exam


@pytest.fixture
def exam(course, student, classmate):
    return make_past_exam(course)


@pytest.fixture
def answer(exam, student):
    answer = get_problem_instance(exam, student)
    place_page(exam, student, texts={1: get_correct_answer(answer), 2: WRONG_ANSWER})
    return answer


def test_the_page_of_a_student_shows_pages_and_readings(exam, student, classmate, instructor, answer):
    client = make_client(instructor)
    response = client.get(build_url("student-work", exam, student.pk))
    for expected in (
        f"Read by software Reading: {get_correct_answer(answer)} Correct the reading",
        f"To review Proposed: {WRONG_ANSWER} Review the reading",
        "Page 2 of this paper is missing.",
    ):
        assert expected in extract_main_text(response)
    assert answer.paper_answer.page.get_image_url(answer=1) in response.text
    text = extract_main_text(client.get(build_url("student-work", exam, classmate.pk)))
    assert "No scanned page is assigned to this student." in text
    assert text.count("Type the answer") == 2


@pytest.mark.parametrize(
    ("entry", "expected_points", "expected_message"),
    [
        ("", 2, "Saved 0 marks."),
        ("2.0", 2, "1 typed mark already came from the answers on paper."),
        ("1", 1, "The typed mark replaces the marked answer of"),
    ],
)
def test_only_a_different_mark_overrides_a_reading(
    exam, student, instructor, answer, entry, expected_points, expected_message
):
    client, url = (
        make_client(instructor),
        build_url("enter-marks", exam, problem=answer.assignment_problem_id),
    )
    assert 'value="" placeholder="2"' in client.get(url).text
    response = client.post(url, {f"was-{student.pk}": "", f"mark-{student.pk}": entry}, follow=True)
    assert expected_message in response.text
    assert get_points(exam, student) == (expected_points, 9)
    assert exam.overrides.exists() == (expected_points != 2)


@pytest.mark.parametrize(("cell", "change_count"), [("", 0), ("2", 0), ("1", 1)])
def test_only_a_different_mark_is_imported(exam, student, instructor, answer, cell, change_count):
    content = f"Name,Mark\n{student.name},{cell}\n".encode()
    choices = {"mark_column": "B", "scale_B": "points"}
    plan = plan_file_import(instructor, MarkTarget(exam, answer.assignment_problem), content, choices)
    assert not plan.questions
    assert len(plan.changes) == len(plan.replaced_online_scores) == change_count
