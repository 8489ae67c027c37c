"""Typing a student's answers from their paper."""

import pytest
from django.utils import timezone

from grading.models import PaperAnswer, PrintedPaper, ScoreOverride
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import get_correct_answer, get_problem_instance, make_assignment
from tests.grading.marks_helpers import build_url
from tests.grading.scan_factories import confirm_reading, make_exam, place_page
from tests.grading.scans.review.review_pages import get_reading, post_entries, read_entries

SLUGS = ["beta-mean", "disease-after-positive", "probability-to-odds"]


@pytest.fixture
def client(instructor):
    return make_client(instructor)


@pytest.fixture
def exam(course, student, classmate):
    return make_exam(course, SLUGS)


@pytest.fixture
def rows(exam, classmate):
    return [get_problem_instance(exam, classmate, number) for number in (1, 2, 3)]


@pytest.fixture
def page(client, exam, classmate):
    return client.get(build_url("type-answers", exam, classmate.pk))


def test_only_a_stated_blank_is_stored(client, exam, page, rows, student, classmate):
    assert rows[0].assignment_instance.paper.code in page.text
    text = get_correct_answer(rows[0])
    response = post_entries(client, page, {rows[0]: text, rows[1]: "-"}, action="next")
    assert list(map(get_reading, rows)) == [("typed", text), ("typed", ""), None]
    assert "Still without an answer: problem 3." in response.text
    assert response.context["student"] == student
    score = get_score(exam, classmate)
    assert (score.state, score.points) == ("unmarked", 1)

    listed = dict(client.get(build_url("type-answers-list", exam)).context["rows"])
    assert (listed[classmate][1:], listed[student][1:]) == ((3, 2, 0), (3, 0, 0))
    assert read_entries(client.get(page.wsgi_request.path))[f"answer-{rows[1].pk}"] == "-"


def test_nothing_is_saved_until_every_entry_is_valid(client, page, rows):
    page = post_entries(client, page, {rows[0]: "0.4", rows[1]: "1.3"}, action="next")
    assert "Nothing is saved yet. Check problem 2." in page.text
    assert not PaperAnswer.objects.exists()
    post_entries(client, page, {}, **{f"as-written-{rows[1].pk}": "1.3"})
    assert list(map(get_reading, rows)) == [("typed", "0.4"), ("typed", "1.3"), None]


def test_a_stale_page_overwrites_nothing(client, page, rows, instructor):
    for row in rows[:2]:
        confirm_reading(row, "0.1", instructor)
    page = post_entries(client, page, {rows[1]: "0.2", rows[2]: "3"})
    assert list(map(get_reading, rows)) == [("typed", "0.1"), ("typed", "0.1"), None]
    post_entries(client, page, {})
    assert list(map(get_reading, rows)) == [("typed", "0.1"), ("typed", "0.2"), ("typed", "3")]


def test_a_proposal_is_neither_shown_nor_confirmed(client, exam, rows, classmate):
    place_page(exam, classmate, texts={1: "0.0001", 2: ""})
    page = client.get(build_url("type-answers", exam, classmate.pk))
    assert read_entries(page)[f"answer-{rows[0].pk}"] == ""
    post_entries(client, page, {rows[2]: "3"})
    assert list(map(get_reading, rows)) == [("pending", "0.0001"), ("pending", ""), ("typed", "3")]


def test_an_untouched_cell_of_a_table_is_no_blank(client, course, student):
    exam = make_exam(course, ["discrete-posterior"])
    row, page = get_problem_instance(exam, student), client.get(build_url("type-answers", exam, student.pk))
    other_count = len(row.variant.engine_variant.key) - 1
    assert "Type - in each cell" in post_entries(client, page, {row: ["0.1"] + [""] * other_count}).text
    post_entries(client, page, {row: ["-"] + [""] * other_count})
    assert get_reading(row) == ("typed", "")


def test_the_version_code_comes_first(client, course, student):
    exam = make_exam(course, SLUGS[:1], version_count=2)
    row, url = get_problem_instance(exam, student), build_url("type-answers", exam, student.pk)
    data = {f"answer-{row.pk}": "0.4", f"variant-{row.pk}": row.variant_id, "paper": "None"}
    client.post(url, data)
    assert client.post(build_url("paper-answer", exam, row.pk), data).url == url
    assert not PaperAnswer.objects.exists()

    def post_code(code, previous=""):
        fields = {"action": "version", f"code-{student.pk}": code, f"was-{student.pk}": previous}
        return client.post(url, fields, follow=True)

    first, second = PrintedPaper.objects.values_list("code", flat=True)
    assert "No paper of this assignment has the version code" in post_code("zzz zzz").text
    stale_page = post_code(first.lower())
    page = post_code(second, first)
    assert "You had typed: 0.4" in post_entries(client, stale_page, {row: "0.4"}).text
    assert get_reading(row) is None
    post_entries(client, page, {row: get_correct_answer(get_problem_instance(exam, student))})
    assert get_score(exam, student).points == 1


def test_nothing_is_typed_without_printed_papers(client, course, student):
    exam = make_assignment(course, "paper")
    page = client.get(build_url("type-answers", exam, student.pk))
    assert page.context["cards"] == []
    assert "No printed papers are on record" in page.text


def test_typed_answers_are_removed_after_a_preview(client, page, rows):
    post_entries(client, page, {rows[0]: "0.4"})
    preview = client.post(page.wsgi_request.path, {"action": "remove"}).context["preview"]
    assert get_reading(rows[0]) == ("typed", "0.4")
    client.post(page.wsgi_request.path, {"action": "remove", "preview_token": preview.token})
    assert get_reading(rows[0]) is None


def test_the_page_says_what_counts_instead(client, exam, rows, classmate):
    exam.released_at = timezone.now()
    exam.save()
    exam.assignment_problems.filter(pk=rows[0].assignment_problem_id).update(void=True)
    ScoreOverride.objects.create(
        assignment=exam, membership=classmate, assignment_problem=rows[1].assignment_problem, points=1
    )
    page = client.get(build_url("type-answers", exam, classmate.pk))
    expected = ("The results are released", "Problem 1 is void", "Problem 2 has a mark from staff")
    assert all(map(str.startswith, page.context["notices"], expected, strict=True))
    assert post_entries(client, page, {rows[2]: get_correct_answer(rows[2])}).context["preview"].changes
    assert get_reading(rows[2]) is None


def test_a_search_with_one_match_opens_that_student(client, exam, classmate):
    response = client.get(build_url("type-answers-list", exam, q=classmate.name))
    assert response.url == build_url("type-answers", exam, classmate.pk)
