"""The access code and the confirmation of joiners, which guard the start of a quiz."""

from datetime import timedelta

import pytest

from courses.request_data import RECEIVED_AT_KEY
from tests.factories import make_client, make_membership
from tests.grading.factories import get_assignment_url, make_assignment

CODE = "Blue Heron 7"


@pytest.fixture
def quiz(clock, course, student):
    return make_assignment(course, "quiz", access_code=CODE)


@pytest.fixture
def self_enrolled(course, unclaimed):
    return make_membership(course, "joiner", unconfirmed=True)


def start_quiz(quiz, membership, access_code=""):
    fields = {"action": "start", "access_code": access_code}
    return make_client(membership).post(get_assignment_url(quiz), fields, follow=True)


def has_started(quiz, membership):
    return quiz.assignment_instances.filter(membership=membership, started_at__isnull=False).exists()


@pytest.mark.parametrize("typed", [CODE, " blueheron7 ", "BLUE\u00a0HERON \uff17"])
def test_the_access_code_ignores_case_and_spaces(quiz, student, typed):
    assert 'class="question"' in start_quiz(quiz, student, typed).text


@pytest.mark.parametrize("typed", ["", "Blue Heron", "\0é" * 500])
def test_a_wrong_access_code_starts_nothing_and_reveals_nothing(quiz, student, course, typed):
    response = start_quiz(quiz, student, typed)
    assert not has_started(quiz, student)
    assert 'aria-invalid="true"' in response.text
    for page in (response, make_client(student).get(course.get_absolute_url())):
        assert CODE not in page.text


def test_guesses_are_limited_for_each_student(quiz, student, classmate, clock):
    for guess in range(10):
        start_quiz(quiz, student, str(guess))
    assert "too many wrong codes" in start_quiz(quiz, student, CODE).text
    start_quiz(quiz, classmate, CODE)
    assert (has_started(quiz, student), has_started(quiz, classmate)) == (False, True)
    clock.advance(minutes=2)
    start_quiz(quiz, student, CODE)
    assert has_started(quiz, student)


def test_a_second_device_resumes_without_the_code(quiz, student):
    start_quiz(quiz, student, CODE)
    assert 'class="question"' in make_client(student).get(get_assignment_url(quiz)).text


def test_staff_see_the_code(quiz, assistant):
    client = make_client(assistant)
    assert CODE in client.post(get_assignment_url(quiz, "trial"), follow=True).text
    assert CODE in client.get(quiz.get_absolute_url()).text


def test_an_unconfirmed_self_enrolled_student_is_warned_in_advance_and_starts_once_confirmed(
    clock, course, self_enrolled
):
    quiz = make_assignment(course, "quiz", opens_at=clock.now + timedelta(hours=1))
    assert "You are not confirmed yet" in make_client(self_enrolled).get(get_assignment_url(quiz)).text
    clock.advance(hours=2)
    assert "You are not confirmed yet" in start_quiz(quiz, self_enrolled).text
    assert not has_started(quiz, self_enrolled)
    self_enrolled.unconfirmed = False
    self_enrolled.save()
    assert 'class="question"' in start_quiz(quiz, self_enrolled).text


def test_an_attempt_in_progress_continues_but_its_solutions_wait_for_confirmation(quiz, self_enrolled, clock):
    quiz.assignment_instances.filter(membership=self_enrolled).delete()
    make_client(self_enrolled).get(get_assignment_url(quiz))
    quiz.assignment_instances.filter(membership=self_enrolled).update(started_at=clock.now)
    client = make_client(self_enrolled)
    assert client.post(get_assignment_url(quiz, "draft", 1), {"answer": "0.5", "sequence": 1}).json()["saved"]
    clock.advance(days=2)
    page = client.get(get_assignment_url(quiz)).text
    assert "confirm you" in page
    assert 'class="question"' not in page
    self_enrolled.unconfirmed = False
    self_enrolled.save()
    assert 'class="question"' in client.get(get_assignment_url(quiz)).text


def test_time_that_a_start_request_waits_in_the_server_is_not_taken_from_the_student(clock, course, student):
    quiz = make_assignment(course, "quiz")
    arrival = {RECEIVED_AT_KEY: clock.now - timedelta(seconds=40)}
    make_client(student).post(get_assignment_url(quiz), {"action": "start"}, **arrival)
    assert student.assignment_instances.get().started_at == clock.now
