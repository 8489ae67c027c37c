"""After a regrade, the verdict that a student reads agrees with the points beside it."""

import pytest

from grading.models import AssignmentInstance
from practice.models import Submission
from tests.factories import make_client
from tests.grading.factories import (
    WRONG_ANSWER,
    get_assignment_url,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    make_closed_assignment,
)
from tests.grading.regrades.helpers import get_page_text
from tests.grading.regrades.test_regrades import get_true_answer, issue_wrong_key, post_confirmed_regrade


@pytest.fixture
def homework(course, instructor, student):
    homework = issue_wrong_key(make_assignment(course))
    homework.assignment_problems.update(points=5)
    return homework


@pytest.fixture
def quiz(course, instructor, student):
    quiz = issue_wrong_key(make_closed_assignment(course, "quiz"))
    AssignmentInstance.objects.update(started_at=get_past_time(days=2), marked_at=get_past_time(days=1))
    return quiz


def test_the_attempt_that_became_right_is_the_one_shown(homework, instructor, student):
    problem_instance = get_problem_instance(homework, student)
    for text in (get_true_answer(problem_instance), WRONG_ANSWER, "0.9999"):
        make_submission(problem_instance, text)
    post_confirmed_regrade(instructor, homework)
    response = make_client(student).get(get_assignment_url(homework, "problem", 1))
    text = extract_main_text(response)
    assert f"Correct. Your answer was {Submission.objects.get(number=1).reading}." in text
    assert "first marked wrong" in text
    assert "You earned 5 of 5" in text
    assert "Not right" not in text
    assert f'value="{get_true_answer(problem_instance)}"' in response.text


def test_an_answer_with_retained_credit_is_called_neither_right_nor_wrong(homework, instructor, student):
    make_submission(get_problem_instance(homework, student))
    post_confirmed_regrade(instructor, homework)
    address = get_assignment_url(homework, "problem", 1)
    for text in (
        get_page_text(student, address),
        extract_main_text(make_client(student).post(address, {"answer": WRONG_ANSWER})),
    ):
        assert "You earned 5 of 5" in text
        assert "Not right" not in text
    assert "Mark kept. Your answer was" in get_page_text(student, address)
    assert Submission.objects.count() == 1


def test_a_lowered_answer_says_why_and_can_be_corrected(homework, instructor, student):
    make_submission(get_problem_instance(homework, student))
    post_confirmed_regrade(instructor, homework, falls="lower")
    address = get_assignment_url(homework, "problem", 1)
    text = get_page_text(student, address)
    assert "Not right yet" in text
    assert "first marked right" in text
    response = make_client(student).post(
        address, {"answer": get_true_answer(get_problem_instance(homework, student))}, follow=True
    )
    assert "You earned 5 of 5" in extract_main_text(response)


@pytest.mark.parametrize(
    ("text", "points", "phrase"), [(WRONG_ANSWER, 5, "does not match"), (None, 0, "matches")]
)
def test_an_override_that_disagrees_with_the_key_replaces_the_verdict(
    homework, student, text, points, phrase
):
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, text)
    create_override(homework, student, points, assignment_problem=problem_instance.assignment_problem)
    page_text = get_page_text(student, get_assignment_url(homework, "problem", 1))
    assert f"It {phrase} the key, but the mark that the staff gave is the one that counts" in page_text
    assert "Not right" not in page_text
    assert "Correct." not in page_text


@pytest.mark.parametrize(("choice", "phrase"), [("keep", "1 of 1"), ("lower", "0 of 1")])
def test_quiz_results_agree_with_the_points(quiz, instructor, student, choice, phrase):
    make_submission(get_problem_instance(quiz, student))
    post_confirmed_regrade(instructor, quiz, falls=choice)
    text = get_page_text(student, get_assignment_url(quiz)).partition("Worked solution")[0]
    assert phrase in text
    assert ("Mark kept." in text, "Not right." in text) == (choice == "keep", choice == "lower")


def test_the_overview_and_the_dispute_page_say_that_a_mark_was_retained(homework, instructor, student):
    make_submission(get_problem_instance(homework, student))
    post_confirmed_regrade(instructor, homework)
    assert "Mark kept 5 of 5" in get_page_text(student, get_assignment_url(homework))
    text = get_page_text(instructor, build_url("student-work", homework, student.pk))
    assert "Mark kept" in text
    assert "Wrong" not in text
