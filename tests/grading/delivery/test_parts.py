"""Homework and quizzes with a problem of three parts (rows 1 to 3) and one without parts (row 4)."""

from decimal import Decimal

import pytest

from grading.delivery.late_entries.services import decide_late_entries
from grading.models import LateEntry
from grading.scores.services import finalize_and_get_score
from practice.models import CourseProblem, ProblemVersion
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, make_assignment, start_quiz
from tests.parts import STUDY_PARAMS, parse_study
from tests.queries import capture_statements

HTMX = {"HX-Request": "true"}


@pytest.fixture
def assign_study(clock, course, student, monkeypatch):
    """Return a function that assigns the study, with the keys 0.6, 1.5 and option A, and one more problem."""
    problem = parse_study()
    version = ProblemVersion.from_problem(problem)
    CourseProblem.objects.create(course=course, slug=problem.slug, title=problem.title, published=version)
    draw = type(problem).draw
    monkeypatch.setattr(
        type(problem),
        "draw",
        lambda self, *args: self.given(**STUDY_PARAMS) if self.has_parts else draw(self, *args),
    )
    entries = [{"pool": [problem.slug], "points": 4}, "beta-mean"]
    return lambda kind="homework", **fields: make_assignment(course, kind, entries, **fields)


def post_action(student, homework, action, text=""):
    data = {"action": action, f"answer-{action[-1]}": text}
    return make_client(student).post(get_assignment_url(homework, "problem", 1), data, headers=HTMX).text


def get_points(assignment, student):
    return [score.points for score in finalize_and_get_score(assignment, student).problems][:3]


def save_part(client, quiz, number, text, sequence=1):
    return client.post(get_assignment_url(quiz, "draft", number), {"answer": text, "sequence": sequence})


def test_follow_through_credit_stays_when_the_earlier_part_is_corrected(assign_study, student):
    homework = assign_study()
    post_action(student, homework, "answer-a", "0.7")
    assert "You earned <strong>1 of 1" in post_action(student, homework, "answer-b", "7/3")
    assert "You earned <strong>2 of 2" in post_action(student, homework, "answer-a", "0.6")
    assert get_points(homework, student) == [2, 1, 0]
    assert "3 of 4" in make_client(student).get(get_assignment_url(homework)).text


def test_links_and_numbers_go_by_problem(assign_study, student):
    homework, client = assign_study(), make_client(student)
    url = get_assignment_url(homework)
    text = client.get(f"{url}2/").text
    assert "Problem 1 of 2" in text
    assert f'href="{url}4/">Next problem' in text
    text = client.get(f"{url}4/").text
    assert "Problem 2 of 2" in text
    assert f'href="{url}1/">Previous problem' in text


def test_solutions_wait_for_every_part(assign_study, student):
    homework = assign_study(attempts=1, release="finished")
    assert "The mean is" not in post_action(student, homework, "answer-a", "0.7")
    assert "The odds are" not in post_action(student, homework, "answer-b", "1.5")
    reply = post_action(student, homework, "answer-c", "A")
    assert all(text in reply for text in ("The mean is 0.6", "The odds are 1.5", "the whole study"))


@pytest.mark.parametrize(("takes_hint", "points"), [(False, 2), (True, 0)])
def test_a_hint_that_shows_an_earlier_key_keeps_that_part_closed(assign_study, student, takes_hint, points):
    homework = assign_study(attempts=1, hints=True)
    assert "0.6" not in post_action(student, homework, "hint:1-b")
    post_action(student, homework, "answer-a", "0.7")
    if takes_hint:
        assert "1 - 0.6" in post_action(student, homework, "hint:1-b")
    homework.attempts = 2
    homework.save()
    post_action(student, homework, "answer-a", "0.6")
    assert get_points(homework, student)[0] == points


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1,)])
def test_a_late_part_follows_the_answer_sent_before_it_in_any_order_of_acceptance(
    assign_study, clock, student, instructor, order
):
    homework = assign_study()
    clock.advance(days=2)
    for action, text in [("answer-a", "0.7"), ("answer-b", "7/3"), ("answer-a", "0.6")]:
        assert "stored as a late answer" in post_action(student, homework, action, text)
    entries = list(LateEntry.objects.all())
    for index in order:
        decide_late_entries(homework, [entries[index].pk], instructor, accept=True)
    assert get_points(homework, student)[1] == 1
    assert "problem 1(b)" in " ".join(entry.text for entry in homework.audit_entries.all())


def test_a_quiz_marks_final_entries_in_any_order_and_explains_follow_through(assign_study, clock, student):
    quiz, client = assign_study("quiz"), make_client(student)
    url = get_assignment_url(quiz)
    assert "2, with 4 answers in all" in client.get(url).text
    start_quiz(quiz, student)
    text = client.get(url).text
    assert text.count("20 trials give 14 successes") == 1
    assert "Answer to problem 1(b)" in text
    save_part(client, quiz, 2, "7/3")
    client.post(url, {"answer-1": "0.7", "action": "save"})
    assert "2 of 4 answers are blank: 1(c), 2." in client.get(f"{url}?review").text
    clock.advance(days=2)
    text = client.get(url).text
    assert "your own answer to (a)" in text
    assert text.count("That is the whole study") == 1
    assert get_points(quiz, student) == [0, 1, 0]


def test_accepting_a_late_quiz_entry_marks_the_later_parts_again(assign_study, clock, student, instructor):
    quiz, client = assign_study("quiz"), make_client(student)
    start_quiz(quiz, student)
    save_part(client, quiz, 2, "7/3")
    clock.advance(hours=1)
    save_part(client, quiz, 1, "0.7")
    assert get_points(quiz, student) == [0, 0, 0]
    decide_late_entries(quiz, [LateEntry.objects.get().pk], instructor, accept=True)
    assert get_points(quiz, student) == [0, Decimal(1), 0]


def test_saving_a_part_takes_as_many_queries_as_saving_a_one_part_problem(assign_study, student):
    quiz, client, counts = assign_study("quiz"), make_client(student), []
    start_quiz(quiz, student)
    for sequence, number in enumerate([1, 4, 4, 2], 1):
        with capture_statements() as statements:
            assert save_part(client, quiz, number, f"0.{sequence}", sequence).json()["saved"]
        counts.append(len(statements))
    assert counts[2] == counts[3]


@pytest.mark.parametrize(("rounding_credit", "note"), [(0, "outside the accepted range"), (50, "earns 50%")])
def test_working_at_three_figures_is_named_with_its_credit(
    assign_study, student, monkeypatch, rounding_credit, note
):
    # The mean is 62/63. Rounded to 0.984, it gives odds of 61.5 in place of 62.
    for name, value in {"a": 12, "b": 1, "n": 50, "x": 50}.items():
        monkeypatch.setitem(STUDY_PARAMS, name, value)
    homework = assign_study(rounding_credit=rounding_credit)
    reply = post_action(student, homework, "answer-now-b", "61.5")
    assert all(text in reply for text in ("Rounded too early", note, "in part (a)"))
    assert ("<strong>0.5 of 1</strong> with your best answer so far" in reply) == bool(rounding_credit)


def test_a_page_of_another_account_reports_at_the_part_that_was_checked(assign_study, student):
    data = {"variant": "another", "action": "answer-b", "answer-b": "7/3"}
    client, url = make_client(student), get_assignment_url(assign_study(), "problem", 1)
    assert 'id="verdict-b"' in client.post(url, data, headers=HTMX).text
    assert "For part (b), you typed" in client.post(url, data).text
