"""Handing in written work on homework and in quizzes, with and without the page's script."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from bayes_engine.documents import MAX_WRITTEN_LENGTH
from courses.request_data import RECEIVED_AT_KEY
from grading.assignments.extensions.services import add_time_for_student
from grading.delivery.late_entries.services import decide_late_entries
from grading.delivery.written import services
from grading.models import Extension, LateEntry
from grading.scores.services import finalize_and_get_score
from grading.uploads import services as upload_services
from grading.uploads.conversion.process import convert_upload
from practice.models import Submission
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
    start_quiz,
)
from tests.grading.marks_helpers import extract_main_text, get_points
from tests.grading.written_factories import make_grade

# Row 1 is auto-graded, and row 2 is written.
PROBLEMS = [{"pool": ["explain-a-positive-test"], "points": 10}]
SCRIPT_HEADERS = {"X-Requested-With": "XMLHttpRequest"}
CONSENT = {"late-consent": 2}


class WorkTab:
    """One browser tab of a student, on the written part."""

    def __init__(self, assignment, student, clock):
        self.assignment, self.student, self.clock = assignment, student, clock
        self.client, self.sequence = make_client(student), 0
        self.problem = get_problem_instance(assignment, student, 2)
        self.files_url = get_assignment_url(assignment, "answer-files", 2)
        self.page_url = get_assignment_url(assignment, *(("problem", 1) if assignment.is_homework else ()))

    def post_json(self, url, fields, received_at=None):
        self.clock.advance(seconds=1)
        return self.client.post(url, fields, headers=SCRIPT_HEADERS, **{RECEIVED_AT_KEY: received_at}).json()

    def save_text(self, text, received_at=None, **fields):
        self.sequence += 1
        fields = {"answer": text, "sequence": self.sequence, "writer": "tab", **fields}
        return self.post_json(get_assignment_url(self.assignment, "draft", 2), fields, received_at)["outcome"]

    def upload_file(self, name="fit.R", received_at=None, **fields):
        fields["file"] = SimpleUploadedFile(name, f"# {name}\n".encode())
        return self.post_json(self.files_url, fields, received_at)

    def post_form(self, url, text, rendered_text="", **fields):
        fields |= {"written": 2, "answer-2": text, "was-2": rendered_text}
        return self.client.post(url, fields, follow=True)

    def get_work(self):
        """Return the current text and file names, or None."""
        version = self.problem.written_submissions.filter(is_current=True).first()
        return version and (version.text, [file.name for file in version.files.all()])

    def is_late(self):
        return finalize_and_get_score(self.assignment, self.student).problems[1].late

    def get_page_text(self, query=""):
        return extract_main_text(self.client.get(self.page_url + query))

    def accept_late_entries(self, staff):
        entry_ids = LateEntry.objects.values_list("pk", flat=True)
        return decide_late_entries(self.assignment, entry_ids, staff, accept=True)


@pytest.fixture(scope="module")
def converted_script():
    return convert_upload(b"# A script\n")


@pytest.fixture(autouse=True)
def skip_conversion(monkeypatch, converted_script):
    """Each conversion starts a process, and a script's result depends only on its text."""
    monkeypatch.setattr(upload_services, "convert_upload", lambda content: converted_script)


@pytest.fixture
def homework_tab(clock, course, student):
    due_at = clock.now + timedelta(hours=1)
    homework = make_assignment(
        course,
        problems=PROBLEMS,
        due_at=due_at,
        late_hours=2,
        late_penalty=20,
        release="finished",
        hints=True,
    )
    return WorkTab(homework, student, clock)


@pytest.fixture
def quiz_tab(clock, course, student):
    quiz = make_assignment(course, "quiz", PROBLEMS, minutes=20, release="manual")
    start_quiz(quiz, student)
    return WorkTab(quiz, student, clock)


@pytest.fixture(params=["homework_tab", "quiz_tab"])
def tab(request):
    return request.getfixturevalue(request.param)


def test_text_and_files_are_handed_in_and_removed(tab):
    text = "\nA; b\r\n" + "x" * 5000
    assert tab.save_text(text) == "saved"
    assert [tab.upload_file(name)["outcome"] for name in ("a.R", "b.R", "a.R")] == ["saved"] * 3
    assert tab.get_work() == (text.replace("\r", ""), ["a.R", "b.R"])
    assert "Handed in" in tab.get_page_text()
    state = tab.post_json(tab.files_url, {"remove": tab.problem.answer_files.get(name="a.R").pk})
    assert tab.get_work()[1] == ["b.R"]
    assert (
        tab.client.get(get_assignment_url(tab.assignment, "quiz-state")).json()["entries"]["2"]
        == (state["entries"]["2"])
    )


def test_limits_are_refused_with_their_reason(homework_tab, monkeypatch):
    tab = homework_tab
    assert tab.save_text("x" * (MAX_WRITTEN_LENGTH + 1)) == "too-long"
    monkeypatch.setattr(services, "MAX_ANSWER_FILES", 2)
    monkeypatch.setattr(services, "MAX_ANSWER_BYTES", 20)
    tab.upload_file("a.R")
    assert "can total up to" in tab.upload_file("a-long-name-and-content.R")["reason"]
    tab.upload_file("b.R")
    assert "up to 2 files" in tab.upload_file("c.R")["reason"]
    assert tab.get_work() == ("", ["a.R", "b.R"])


def test_without_javascript_text_is_saved_before_files_are_chosen(tab):
    page = tab.post_form(tab.files_url, "Line one\r\nLine two", next="files")
    assert "Files to add" in page.text
    files = [SimpleUploadedFile(f"{index}.R", f"# {index}".encode()) for index in range(3)]
    tab.client.post(tab.files_url, {"file": files, "next": "files"})
    assert tab.get_work() == ("Line one\nLine two", ["0.R", "1.R", "2.R"])


def test_a_stale_form_keeps_both_texts(tab):
    tab.save_text("From the phone")
    page = tab.post_form(tab.files_url, "From the laptop")
    assert "From the laptop</textarea>" in page.text
    assert tab.get_work() == ("From the phone", [])


def test_text_posted_after_the_session_expired_is_restored(tab, student):
    tab.client.logout()
    tab.post_form(tab.files_url, "Typed while signed out", sitting=tab.problem.assignment_instance_id)
    tab.client.force_login(student.user)
    assert "Typed while signed out</textarea>" in tab.client.get(tab.page_url).text


def test_another_account_cannot_take_the_upload(homework_tab, classmate):
    homework_tab.client = make_client(classmate)
    reply = homework_tab.upload_file(sitting=homework_tab.problem.assignment_instance_id)
    assert reply == {"error": "other-account"}


def test_finishing_the_other_part_saves_the_text_and_reveals_nothing(homework_tab, student):
    tab = homework_tab
    answer = get_correct_answer(get_problem_instance(tab.assignment, student))
    page = tab.post_form(tab.page_url, "My reasoning", action="answer-a", **{"answer-a": answer})
    assert "My reasoning</textarea>" in page.text
    for action in ("hint:1-b", "walk-b", "solution-b", "reveal"):
        page = tab.client.post(tab.page_url, {"action": action})
        assert "Worked solution" not in page.text
    tab.problem.variant.refresh_from_db()
    assert (tab.problem.variant.hints_taken, tab.problem.variant.solution_shown) == (0, False)
    assert tab.save_text("Better reasoning", sequence=5, base_sequence=1) == "saved"


def test_the_overview_leads_to_work_that_is_not_handed_in(homework_tab, student):
    tab, url = homework_tab, get_assignment_url(homework_tab.assignment)
    answer = get_correct_answer(get_problem_instance(tab.assignment, student))
    tab.client.post(tab.page_url, {"action": "answer-a", "answer-a": answer})
    page = tab.client.get(url)
    assert (page.context["next_number"], "Not handed in" in page.text) == (1, True)
    tab.upload_file()
    page = tab.client.get(url)
    assert (page.context["next_number"], "Handed in" in page.text) == (None, True)


def test_on_time_work_becomes_late_only_with_consent_and_can_be_restored(homework_tab, clock, instructor):
    tab = homework_tab
    tab.save_text("On time")
    tab.upload_file("a.R")
    make_grade(tab.problem, instructor, adjustment=10)
    full_points = get_points(tab.assignment, tab.student)[0]
    clock.advance(hours=2)
    removal = {"remove": tab.problem.answer_files.get().pk}
    assert (tab.save_text("On time"), tab.upload_file("a.R")["outcome"]) == ("saved", "saved")
    assert tab.save_text("On timex") == "needs-consent"
    assert tab.upload_file("b.R")["outcome"] == "needs-consent"
    assert tab.post_json(tab.files_url, removal)["outcome"] == "needs-consent"
    assert "Typed late</textarea>" in tab.post_form(tab.files_url, "Typed late", "On time").text
    assert (tab.get_work(), tab.is_late()) == (("On time", ["a.R"]), False)

    assert tab.save_text("Late", **CONSENT) == "saved"
    tab.upload_file("b.R")
    tab.post_json(tab.files_url, removal)
    assert (tab.get_work(), tab.is_late()) == (("Late", ["b.R"]), True)
    assert "Go back to your on-time version" in tab.get_page_text()

    state = tab.post_json(tab.files_url, {"restore": "on-time"})["entries"]["2"]
    assert (state["text"], state["written"]["needs_consent"]) == ("On time", True)
    assert (tab.get_work(), tab.is_late()) == (("On time", ["a.R"]), False)
    assert get_points(tab.assignment, tab.student)[0] == full_points > 0


def test_a_shown_solution_closes_the_part_despite_an_extension(homework_tab, clock, student):
    tab = homework_tab
    tab.save_text("On time")
    clock.advance(hours=4)
    tab.client.post(tab.page_url, {"action": "reveal"})
    Extension.objects.create(
        assignment=tab.assignment, membership=student, due_at=clock.now + timedelta(days=1)
    )
    assert (tab.save_text("Copied"), tab.upload_file()["outcome"]) == ("closed", "closed")
    assert "can no longer be changed" in tab.get_page_text()
    assert (tab.get_work(), LateEntry.objects.count()) == (("On time", []), 0)


def test_late_text_and_files_count_from_the_close_once_accepted(tab, clock, instructor):
    tab.save_text("In time")
    tab.upload_file("first.R")
    clock.advance(hours=4)
    assert [tab.upload_file(name, **CONSENT)["outcome"] for name in ("a.R", "b.R", "a.R")] == ["late"] * 3
    assert [tab.save_text(text, **CONSENT) for text in ("Late", "Later $x$")] == ["late"] * 2
    removal = {"remove": tab.problem.answer_files.get(name="first.R").pk, **CONSENT}
    assert tab.post_json(tab.files_url, removal)["outcome"] == "refused"
    assert tab.get_work() == ("In time", ["first.R"])
    assert "Your file “b.R” arrived" in tab.get_page_text()
    review = make_client(instructor).get(get_assignment_url(tab.assignment, "late-entries")).text
    assert all(fragment in review for fragment in ("a.R", "b.R", "<math", "In time"))

    assert tab.accept_late_entries(instructor) == {LateEntry.Status.ACCEPTED: 4}
    assert tab.get_work() == ("Later $x$", ["first.R", "a.R", "b.R"])
    score = finalize_and_get_score(tab.assignment, tab.student)
    assert score.problems[1].manual_work.received_at == score.dates.closes_at
    assert not Submission.objects.exists()


def test_late_text_does_not_replace_text_from_an_extension(homework_tab, clock, student, instructor):
    tab = homework_tab
    clock.advance(hours=4)
    tab.save_text("Late")
    Extension.objects.create(
        assignment=tab.assignment, membership=student, due_at=clock.now + timedelta(days=1)
    )
    tab.save_text("Newer")
    assert tab.accept_late_entries(instructor) == {LateEntry.Status.SUPERSEDED: 1}
    assert tab.get_work() == ("Newer", [])


def test_after_an_extension_the_student_can_hand_in_their_late_entries(homework_tab, clock, student):
    tab = homework_tab
    clock.advance(hours=4)
    tab.save_text("Late")
    tab.upload_file()
    entry_ids = list(LateEntry.objects.values_list("pk", flat=True))
    assert tab.post_json(tab.files_url, {"adopt": entry_ids[0]})["outcome"] == "refused"
    Extension.objects.create(
        assignment=tab.assignment, membership=student, due_at=clock.now + timedelta(days=1)
    )
    assert all(label in tab.get_page_text() for label in ("Add it to my work", "Replace my text with it"))
    for pk in entry_ids:
        tab.post_json(tab.files_url, {"adopt": pk})
    assert (tab.get_work(), tab.is_late()) == (("Late", ["fit.R"]), False)
    assert set(LateEntry.objects.values_list("status", flat=True)) == {LateEntry.Status.SUPERSEDED}


def test_a_request_that_arrived_in_time_counts_after_the_close(tab, clock):
    arrived_at = clock.now
    clock.advance(hours=4)
    tab.get_page_text()
    assert tab.upload_file()["outcome"] == "late"
    assert (tab.upload_file(received_at=arrived_at)["outcome"], tab.save_text("Text", arrived_at)) == (
        "saved",
    ) * 2
    assert (tab.get_work(), tab.is_late()) == (("Text", ["fit.R"]), False)
    assert not LateEntry.objects.filter(status=LateEntry.Status.PENDING).exists()


def test_reopening_a_quiz_restores_its_late_text_and_files(quiz_tab, clock, student):
    tab = quiz_tab
    clock.advance(minutes=21)
    tab.upload_file("a.R")
    tab.save_text("Late")
    tab.upload_file("b.R")
    Extension.objects.create(assignment=tab.assignment, membership=student, added_minutes=10)
    assert "Late</textarea>" in tab.client.get(tab.page_url).text
    assert tab.get_work() == ("Late", ["a.R", "b.R"])


def test_the_review_and_the_finished_page_show_what_was_received(quiz_tab):
    tab = quiz_tab
    assert "2 of 2 answers are blank" in tab.get_page_text("?review")
    tab.upload_file()
    assert "1 of 2 answers is blank: 1(a)" in tab.get_page_text("?review")
    tab.save_text("My reasoning")
    tab.client.post(tab.page_url, {"action": "hand-in"})
    assert all(fragment in tab.get_page_text() for fragment in ("Handed in", "My reasoning", "fit.R"))
    assert not Submission.objects.exists()


def test_a_grade_survives_a_reopened_quiz_unless_the_work_changes(quiz_tab, clock, student, instructor):
    def get_credit():
        return finalize_and_get_score(quiz_tab.assignment, student).problems[1].manual_work.credit

    quiz_tab.save_text("First")
    clock.advance(minutes=30)
    make_grade(quiz_tab.problem, instructor, adjustment=5)
    assert get_credit() == 0.5
    add_time_for_student(quiz_tab.assignment, student, 10, instructor, clock.now)
    assert get_credit() == 0.5
    assert (quiz_tab.save_text("Second"), get_credit()) == ("saved", None)
    assert (quiz_tab.save_text("First"), get_credit()) == ("saved", 0.5)
