from datetime import timedelta
from decimal import Decimal
from unittest.mock import ANY

import pytest
from django.urls import reverse

from courses.request_data import RECEIVED_AT_KEY
from grading.models import AssignmentInstance, Extension
from grading.scores.selectors import get_score
from grading.tasks import finalize_all_expired_quizzes
from practice.models import Submission
from tests.factories import PASSWORD, make_client
from tests.grading.factories import (
    WRONG_ANSWER,
    assert_hides_key,
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.previews.helpers import post_and_confirm


@pytest.fixture
def quiz(clock, course, student):
    return make_assignment(course, "quiz", minutes=20, due_at=clock.now + timedelta(hours=1))


class QuizTab:
    """One browser tab of a student who has started the quiz."""

    def __init__(self, quiz, student, clock):
        self.quiz, self.clock, self.client = quiz, clock, make_client(student)
        self.sequence = 0
        self.post_action("start")

    def post_action(self, action, **fields):
        return self.client.post(get_assignment_url(self.quiz), {"action": action, **fields}, follow=True)

    def post_draft(self, text, number=1, received_at=None, **fields):
        """Post an entry. With `received_at`, the request has waited in the server since that time."""
        self.clock.advance(milliseconds=1)
        self.sequence += 1
        fields = {"answer": text, "sequence": self.sequence, **fields}
        return self.client.post(
            get_assignment_url(self.quiz, "draft", number), fields, **{RECEIVED_AT_KEY: received_at}
        )

    def get_state(self):
        return self.client.get(get_assignment_url(self.quiz, "quiz-state")).json()

    def load_page(self):
        return self.client.get(get_assignment_url(self.quiz))

    def get_seconds_left(self):
        reply = self.get_state()
        return round((reply["ends"] - reply["now"]) / 1000) if reply["open"] else None


@pytest.fixture
def tab(quiz, student, clock):
    return QuizTab(quiz, student, clock)


def get_submitted_texts():
    return list(Submission.objects.order_by("pk").values_list("text", flat=True))


def test_questions_appear_only_after_starting_and_starting_only_in_the_window(clock, course, student):
    quiz = make_assignment(course, "quiz", opens_at=clock.now + timedelta(hours=1))
    tab = QuizTab(quiz, student, clock)
    assert 'class="question"' not in tab.load_page().text
    assert tab.post_draft("0.5").status_code == 404
    clock.advance(hours=1)
    assert 'class="question"' not in tab.load_page().text
    assert tab.post_action("start").text.count('class="question"') == 2


def test_a_second_device_resumes_with_the_same_clock_and_entries(tab, quiz, student, clock):
    tab.post_draft("0.25")
    clock.advance(minutes=5)
    other = QuizTab(quiz, student, clock)
    assert 'value="0.25"' in other.load_page().text
    assert other.get_seconds_left() == 15 * 60


def test_an_entry_that_was_held_up_does_not_replace_a_later_one(tab):
    tab.post_draft("0.2", sequence=2)
    reply = tab.post_draft("0.1", sequence=1).json()
    assert (reply["saved"], reply["entries"]["1"]["text"]) == (False, "0.2")
    assert tab.post_draft("0.2", sequence=2).json()["saved"]


def test_a_clock_that_steps_back_does_not_undo_a_correction(tab, clock):
    clock.advance(minutes=2)
    sequence = int(clock.now.timestamp() * 1000)
    tab.post_draft("0.1", sequence=sequence)
    clock.advance(seconds=-60)
    assert tab.post_draft("0.2", sequence=sequence + 1).json()["saved"]
    tab.post_action("save", **{"answer-1": "0.3", "was-1": "0.2"})
    tab.post_action("hand-in")
    assert get_submitted_texts() == ["0.3"]


def test_a_device_that_was_offline_does_not_replace_an_entry_that_it_has_not_seen(tab):
    tab.post_draft("0.2", writer="phone", sequence=1, base_sequence=0)
    reply = tab.post_draft("0.1", writer="laptop", sequence=9, base_sequence=0).json()
    assert (reply["outcome"], reply["entries"]["1"]["text"]) == ("conflict", "0.2")
    assert tab.post_draft("0.25", writer="phone", sequence=2, base_sequence=0).json()["saved"]
    assert tab.post_draft("0.1", writer="laptop", sequence=10, base_sequence=2).json()["saved"]


def test_a_form_post_that_was_overtaken_does_not_replace_its_correction(tab, quiz, student, clock):
    arrival = {RECEIVED_AT_KEY: clock.now}
    clock.advance(seconds=5)
    tab.post_action("save", **{"answer-1": "0.2", "was-1": ""})
    tab.client.post(get_assignment_url(quiz), {"action": "save", "answer-1": "0.1", "was-1": ""}, **arrival)
    assert get_problem_instance(quiz, student).draft == "0.2"


def test_the_page_a_save_and_a_poll_give_the_same_state(tab, quiz, student, clock):
    tab.post_draft("0.3")
    saved = tab.post_draft("0.3 +").json()["entries"]["1"]
    other = QuizTab(quiz, student, clock)
    assert other.get_state()["entries"]["1"] == saved
    assert other.load_page().context["state"]["entries"][1] == saved
    assert saved["status"] == "unreadable"
    assert "“0.3”, counts instead" in saved["message"]


def test_the_time_left_excludes_the_wait_in_the_server(tab, clock):
    received_at = clock.now
    clock.advance(minutes=1)
    reply = tab.post_draft("0.3", received_at=received_at).json()
    assert round((reply["ends"] - reply["now"]) / 1000) == 19 * 60


@pytest.mark.parametrize("entries", [[""], [" ", "0.3 +"]])
def test_an_answer_that_is_cleared_after_reopening_is_not_marked(
    tab, quiz, student, instructor, clock, entries
):
    tab.post_draft(get_correct_answer(get_problem_instance(quiz, student)))
    tab.post_action("hand-in")
    make_client(instructor).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 5})
    for text in entries:
        tab.post_draft(text)
    tab.post_action("hand-in")
    reports = make_client(instructor).get(get_assignment_url(quiz, "item-analysis")).context["reports"]
    assert {(report.answered_count, report.other_wrong_count) for report in reports} == {(0, 0)}
    assert get_score(quiz, student).points == 0
    clock.advance(days=1)
    assert [problem.rows[0].marked_answer for problem in tab.load_page().context["problems"]] == [None, None]
    assert "Cleared" in make_client(instructor).get(get_assignment_url(quiz, "student-work", student.pk)).text


def test_a_reopened_quiz_shows_a_submission_that_had_no_draft(tab, quiz, student, instructor):
    make_submission(get_problem_instance(quiz, student), "0.4")
    tab.post_action("hand-in")
    make_client(instructor).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 5})
    assert tab.get_state()["entries"]["1"]["text"] == "0.4"


@pytest.mark.parametrize("ending", ["expiry", "results", "hand-in"])
@pytest.mark.parametrize("sender", ["script", "form"])
def test_an_entry_that_arrived_in_time_counts_however_long_it_waited(
    tab, quiz, student, clock, ending, sender
):
    key = get_correct_answer(get_problem_instance(quiz, student))
    tab.post_draft(WRONG_ANSWER)
    clock.advance(minutes=19, seconds=57)
    received_at = clock.now
    clock.advance(seconds=1)
    if ending == "hand-in":
        tab.post_action("hand-in")
    else:
        clock.advance(minutes=60 if ending == "results" else 1)
        assert ("Worked solution" in tab.load_page().text) == (ending == "results")
    marked_at = AssignmentInstance.objects.get().marked_at
    for _ in range(2):
        if sender == "script":
            reply = tab.post_draft(key, received_at=received_at, sequence=2).json()
            assert (reply["saved"], reply["open"]) == (True, False)
        else:
            fields = {"answer-1": key, "was-1": WRONG_ANSWER}
            tab.client.post(get_assignment_url(quiz), fields, **{RECEIVED_AT_KEY: received_at})
    assert (get_submitted_texts(), get_score(quiz, student).points) == ([WRONG_ANSWER, key], 1)
    assert AssignmentInstance.objects.get().marked_at == marked_at


def test_a_clock_that_steps_back_does_not_admit_an_entry_after_the_solutions(clock, course, student):
    quiz = make_assignment(course, "quiz", minutes=20, due_at=clock.now + timedelta(minutes=20))
    tab = QuizTab(quiz, student, clock)
    clock.advance(minutes=20, seconds=10)
    assert "Worked solution" in tab.load_page().text
    clock.advance(seconds=-60)
    assert not tab.post_draft(get_correct_answer(get_problem_instance(quiz, student))).json()["saved"]
    assert get_score(quiz, student).points == 0


@pytest.mark.parametrize("reader", ["sweeper", "student", "gradebook"])
def test_the_last_entry_in_time_is_marked_though_the_browser_is_gone(tab, quiz, student, clock, reader):
    key = get_correct_answer(get_problem_instance(quiz, student))
    tab.post_draft(WRONG_ANSWER)
    clock.advance(minutes=19, seconds=59)
    tab.post_draft(key)
    received = clock.now
    clock.advance(seconds=2)
    assert not tab.post_draft(WRONG_ANSWER).json()["saved"]
    clock.advance(hours=5)
    read = {
        "sweeper": finalize_all_expired_quizzes,
        "student": tab.load_page,
        "gradebook": lambda: get_score(quiz, student),
    }
    read[reader]()
    assert list(Submission.objects.values_list("text", "received_at", "correct")) == [(key, received, True)]
    finalize_all_expired_quizzes()
    assert (get_submitted_texts(), get_score(quiz, student).points) == ([key], 1)


def test_a_blank_or_unreadable_entry_is_flagged_and_kept_but_never_marked(tab, quiz, student):
    assert tab.post_draft("0.3 +").json()["entries"]["1"]["status"] == "unreadable"
    tab.post_draft(" ", 2)
    assert "Cannot be marked" in tab.post_action("review").text
    tab.post_action("hand-in")
    assert (get_submitted_texts(), get_problem_instance(quiz, student).draft) == ([], "0.3 +")
    assert get_score(quiz, student).state == "scored"


def test_without_scripts_save_stores_only_the_boxes_that_were_edited(tab, quiz, student):
    tab.post_draft("0.7", 2)
    page = tab.post_action("save:1", **{"answer-1": "0.4", "was-1": "", "answer-2": "", "was-2": ""})
    assert [get_problem_instance(quiz, student, number).draft for number in (1, 2)] == ["0.4", "0.7"]
    assert page.text.count('data-status="saved"') == 2


def test_entries_posted_after_the_sign_in_expired_are_restored(tab, quiz):
    tab.client.logout()
    sign_in = tab.client.post(get_assignment_url(quiz), {"action": "save", "answer-2": "0.64"}).url
    page = tab.client.post(sign_in, {"username": "student", "password": PASSWORD}, follow=True)
    assert 'value="0.64"' in page.text
    assert "Not saved yet" in page.text


def test_nothing_changes_after_submission(tab):
    tab.post_draft("0.4")
    tab.post_action("hand-in")
    tab.post_action("hand-in")
    assert not tab.post_draft("0.5").json()["saved"]
    assert (get_submitted_texts(), tab.get_seconds_left()) == (["0.4"], None)


def test_time_added_for_one_or_all_moves_the_clock(tab, quiz, student, instructor, assistant):
    make_client(instructor).post(get_assignment_url(quiz, "class-time"), {"minutes": 10})
    make_client(assistant).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 3})
    assert tab.get_seconds_left() == 33 * 60


def test_time_added_for_all_reopens_an_attempt_that_has_just_expired(tab, quiz, instructor, clock):
    tab.post_draft("0.4")
    clock.advance(minutes=21)
    finalize_all_expired_quizzes()
    make_client(instructor).post(get_assignment_url(quiz, "class-time"), {"minutes": 10})
    assert tab.post_draft("0.5").json()["saved"]
    tab.post_action("hand-in")
    assert get_submitted_texts() == ["0.4", "0.5"]


def test_reopening_for_one_counts_the_minutes_from_now(tab, quiz, student, instructor, clock):
    tab.post_action("hand-in")
    clock.advance(hours=3)
    post_and_confirm(
        make_client(instructor), get_assignment_url(quiz, "student-time", student.pk), {"minutes": 5}
    )
    assert tab.get_seconds_left() == 5 * 60


def test_right_and_wrong_entries_look_the_same_everywhere_until_release(clock, course, student, classmate):
    quiz = make_assignment(course, "quiz", problems=["beta-mean"], release="manual", hints=True)
    pages = []
    for membership, is_right in ((student, True), (classmate, False)):
        tab, problem_instance = QuizTab(quiz, membership, clock), get_problem_instance(quiz, membership)
        if not is_right:
            for response in (
                tab.load_page(),
                tab.post_draft(WRONG_ANSWER),
                tab.post_action("hint:1"),
                tab.post_action("review"),
            ):
                assert_hides_key(response, problem_instance)
                assert "/notes/" not in response.text
        reply = tab.post_draft(get_correct_answer(problem_instance) if is_right else WRONG_ANSWER).json()
        assert sorted(reply) == ["due", "ends", "entries", "now", "open", "outcome", "reason", "saved"]
        assert reply["entries"]["1"] == {"text": ANY, "sequence": ANY, "status": "saved", "message": "Saved"}
        assert tab.client.get(get_assignment_url(quiz, "problem", 1)).status_code == 404
        tab.post_action("hand-in")
        pages.append((tab, problem_instance))
    clock.advance(days=2)
    for tab, _ in pages:
        for url in (get_assignment_url(quiz), course.get_absolute_url(), reverse("practice:history")):
            text = tab.client.get(url).text
            assert [
                word for word in ("Correct", "Not right", "/ 1", "of 1", "solution<") if word in text
            ] == []
    assert_hides_key(pages[1][0].load_page(), pages[1][1])


def test_release_waits_for_students_with_a_later_close_and_names_them(
    tab, quiz, student, classmate, instructor, clock
):
    Extension.objects.create(membership=classmate, assignment=quiz, due_at=clock.now + timedelta(days=2))
    tab.post_draft(get_correct_answer(get_problem_instance(quiz, student)))
    clock.advance(days=1)
    staff = make_client(instructor)
    page = staff.post(get_assignment_url(quiz, "assignment-state"), {"action": "release"}, follow=True)
    assert [row.student for row in page.context["pending_students"]] == [classmate]
    assert "Worked solution" not in tab.load_page().text
    late = QuizTab(quiz, classmate, clock)
    assert "Worked solution" not in tab.load_page().text
    late.post_action("hand-in")
    assert "1 <small>of 2" in tab.load_page().text
    assert "Worked solution" in tab.load_page().text


def test_release_waits_for_standing_extra_time(clock, course, student, classmate):
    classmate.time_multiplier = Decimal("1.5")
    classmate.save()
    quiz = make_assignment(course, "quiz", minutes=60, due_at=clock.now + timedelta(hours=1))
    usual, longer = (QuizTab(quiz, membership, clock) for membership in (student, classmate))
    clock.advance(minutes=89)
    assert longer.get_seconds_left() == 60
    assert "Worked solution" not in usual.load_page().text
    clock.advance(minutes=2)
    assert "Worked solution" in usual.load_page().text


def test_no_extension_reopens_a_quiz_whose_solutions_were_seen(tab, quiz, student, instructor, clock):
    clock.advance(days=1)
    assert "Worked solution" in tab.load_page().text
    Extension.objects.create(membership=student, assignment=quiz, added_minutes=10_000)
    make_client(instructor).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 5})
    assert not tab.post_draft(get_correct_answer(get_problem_instance(quiz, student))).json()["saved"]


def test_a_student_who_missed_it_sees_nothing_and_can_take_it_later(quiz, student, clock):
    clock.advance(days=1)
    assert "You did not take" in QuizTab(quiz, student, clock).load_page().text
    assert get_score(quiz, student).state == "missing"
    Extension.objects.create(membership=student, assignment=quiz, due_at=clock.now + timedelta(hours=1))
    assert QuizTab(quiz, student, clock).get_seconds_left() == 20 * 60


def test_a_later_section_cannot_start_with_the_first(quiz, student, instructor, clock):
    times = {"opens_at": "2099-01-01T10:00", "due_at": "2099-01-01T11:00"}
    make_client(instructor).post(f"{get_assignment_url(quiz, 'extend')}?section={student.section_id}", times)
    assert 'class="question"' not in QuizTab(quiz, student, clock).load_page().text
    clock.now = quiz.section_schedules.get().opens_at
    assert QuizTab(quiz, student, clock).get_seconds_left() == 20 * 60


def test_paper_work_shows_its_solutions_only_after_release_to_a_student_with_a_mark(
    clock, course, student, classmate
):
    exam = make_assignment(course, "paper")
    exam.overrides.create(membership=student, points=2, reason="Marked on paper")
    assert 'class="question"' not in make_client(student).get(get_assignment_url(exam)).text
    clock.advance(days=2)
    pages = [
        make_client(membership).get(get_assignment_url(exam)).text for membership in (student, classmate)
    ]
    assert ['class="question"' in page and "Worked solution" in page for page in pages] == [True, False]


def test_a_choice_and_odd_text_are_saved_and_marked(clock, course, student):
    quiz = make_assignment(course, "quiz", problems=["what-may-be-said", "beta-mean"])
    tab = QuizTab(quiz, student, clock)
    tab.post_draft(get_correct_answer(get_problem_instance(quiz, student)))
    assert tab.post_draft("\0<b>" * 2000, 2).json()["saved"]
    assert "<b>" not in tab.post_action("hand-in").text
    assert get_score(quiz, student).points == 1


def test_starting_and_saving_take_four_queries_each(quiz, student, clock, django_assert_num_queries):
    client = make_client(student)
    assert get_problem_instance(quiz, student).variant.problem
    with django_assert_num_queries(4):
        client.post(get_assignment_url(quiz), {"action": "start"})
    with django_assert_num_queries(4):
        client.get(get_assignment_url(quiz))
    with django_assert_num_queries(4):
        client.post(get_assignment_url(quiz, "draft", 1), {"answer": "0.5", "sequence": 1})
    assert AssignmentInstance.objects.get().started_at == clock.now
