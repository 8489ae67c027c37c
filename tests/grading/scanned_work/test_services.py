import uuid

import pytest

from grading.models import PaperAnswer
from grading.scanned_work.services import (
    StaleAnswerError,
    confirm_answer,
    remove_page_answers,
    remove_typed_answers,
)
from grading.scores.selectors import get_score
from practice.models import Submission
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.scan_factories import confirm_reading, make_exam, place_page
from tests.grading.scanned_work.helpers import find_carried_slip

State = PaperAnswer.State


@pytest.fixture
def exam(course, student, instructor):
    return make_exam(course, ["beta-mean", "disease-after-positive"])


@pytest.fixture
def rows(exam, student):
    return [get_problem_instance(exam, student, number) for number in (1, 2)]


def get_state_and_points(exam, student):
    score = get_score(exam, student)
    return score.state, score.points


@pytest.mark.parametrize("text", ["0.99999", "", "0.?2", "1.3"])
def test_only_a_right_answer_counts_without_a_person(exam, student, instructor, rows, text):
    place_page(exam, student, texts={1: get_correct_answer(rows[0]), 2: text})
    assert list(PaperAnswer.objects.order_by("pk").values_list("state", flat=True)) == ["accepted", "pending"]
    assert get_state_and_points(exam, student) == ("unmarked", 1)

    confirm_reading(rows[1], text, instructor)
    assert get_state_and_points(exam, student) == ("scored", 1)


def test_an_uncertain_right_answer_needs_a_person(exam, student, rows):
    place_page(exam, student, texts={1: get_correct_answer(rows[0])}, probability=0.3)
    assert PaperAnswer.objects.get(pk=rows[0].pk).state == State.PENDING
    assert not Submission.objects.exists()


def test_a_corrected_reading_replaces_the_submission(exam, student, instructor, rows):
    place_page(exam, student, texts={1: get_correct_answer(rows[0])})
    confirm_reading(rows[0], "0.99999", instructor)
    assert list(Submission.objects.values_list("number", "text", "correct")) == [(1, "0.99999", False)]
    assert exam.audit_entries.filter(text__endswith="→ 0.99999.").exists()


def test_a_stale_page_cannot_replace_a_reading(instructor, rows):
    confirm_reading(rows[0], "0.1", instructor)
    assert confirm_answer(rows[0], "0.1", instructor.user, None).text == "0.1"
    with pytest.raises(StaleAnswerError):
        confirm_answer(rows[0], "0.2", instructor.user, uuid.uuid4())


def test_a_typed_answer_outlives_its_page(exam, student, instructor, rows):
    confirm_reading(rows[0], "0.1", instructor)
    page = place_page(exam, student, texts={row.number: get_correct_answer(row) for row in rows})
    assert Submission.objects.count() == 2
    remove_page_answers(page)
    assert list(Submission.objects.values_list("text", flat=True)) == ["0.1"]


def test_a_later_part_follows_through_whichever_is_reviewed_first(course, student, instructor):
    exam = make_exam(course, ["beta-binomial-study"])
    posterior, mean = (get_problem_instance(exam, student, number) for number in (1, 2))
    wrong_posterior, carried_mean = find_carried_slip(posterior, mean)
    confirm_reading(mean, carried_mean, instructor)
    assert not Submission.objects.get(variant=mean.variant).correct

    confirm_reading(posterior, wrong_posterior, instructor)
    submission = Submission.objects.get(variant=mean.variant)
    assert (submission.correct, submission.is_follow_through, submission.number) == (True, True, 1)


def test_removing_typed_answers_restores_what_the_page_says(exam, student, instructor, rows):
    confirm_reading(rows[0], "0.99999", instructor)
    page = place_page(exam, student, texts={1: get_correct_answer(rows[0])})
    remove_typed_answers(page.assignment_instance, instructor.user)
    assert get_state_and_points(exam, student) == ("unmarked", 1)
