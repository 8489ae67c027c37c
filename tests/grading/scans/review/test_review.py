"""The review queue, the contact sheet and the page of one answer, without their script."""

import pytest
from django.utils import timezone

from grading.models import GradingClaim, PaperAnswer, ProblemInstance
from grading.scans.review.services import CLAIM_DURATION
from grading.scans.review.views import CLAIM_BATCH_SIZE
from grading.scores.selectors import get_score
from tests.factories import make_client, make_membership
from tests.grading.factories import WRONG_ANSWER, assert_hides_key, get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import build_url
from tests.grading.rubric_grading.grading_page import SCRIPT_HEADERS
from tests.grading.scan_factories import confirm_reading, make_exam, place_page
from tests.grading.scans.review.review_pages import (
    get_reading,
    make_pending_answers,
    post_entries,
    read_entries,
)
from tests.queries import capture_statements


@pytest.fixture
def client(instructor):
    return make_client(instructor)


def open_answer(client, row, name="review-answer", **query):
    return client.get(build_url(name, row.assignment_instance.assignment, row.pk, **query))


def confirm_text(client, row, text, **fields):
    return post_entries(client, open_answer(client, row), {row: text}, **fields)


def get_shown_row(response):
    return response.context["card"] and response.context["card"].row


def test_a_confirmation_shows_the_verdict_and_the_next_answer(client, course):
    exam, (first, second) = make_pending_answers(course, 2)
    page = client.get(build_url("review-answers", exam))
    assert read_entries(page)[f"answer-{first.pk}"] == WRONG_ANSWER
    assert first.assignment_instance.membership.name not in page.text
    assert_hides_key(page, first)

    page = confirm_text(client, first, get_correct_answer(first))
    assert ">Correct<" in page.text
    assert get_shown_row(page) == second
    assert page.context["progress"] == (1, 1, 0)
    assert "Nothing to review" in confirm_text(client, second, WRONG_ANSWER).text
    assert [get_score(exam, row.assignment_instance.membership).points for row in (first, second)] == [1, 0]


def test_skip_and_previous(client, course):
    exam, rows = make_pending_answers(course, 3)
    confirm_text(client, rows[0], "0.1")
    assert get_shown_row(client.get(build_url("review-answers", exam, after=rows[1].pk))) == rows[2]
    assert "1 answer still needs a person" in confirm_text(client, rows[2], "0.3").text
    for cursor_id, expected in ((0, rows[2]), (rows[2].pk, rows[0])):
        page = client.get(build_url("review-answers", exam, before=cursor_id), follow=True)
        assert get_shown_row(page) == expected


def test_staff_get_different_answers_until_a_claim_expires(client, course, clock):
    exam, rows = make_pending_answers(course, CLAIM_BATCH_SIZE + 1)
    colleague = make_client(make_membership(course, "colleague", "assistant"))
    state = client.post(build_url("review-claims", exam), {"after": 0}).json()
    assert len(state["cards"]) == CLAIM_BATCH_SIZE
    assert get_shown_row(colleague.get(build_url("review-answers", exam))) == rows[-1]

    clock.now += CLAIM_DURATION
    assert get_shown_row(colleague.get(build_url("review-answers", exam))) == rows[0]
    data = {"after": rows[-1].pk, "held": [rows[0].pk, rows[1].pk], "released": [rows[0].pk, rows[2].pk]}
    assert client.post(build_url("review-claims", exam), data).json()["renewedIds"] == [rows[1].pk]
    assert set(GradingClaim.objects.filter(expires_at__gt=clock.now).values_list("pk", flat=True)) == {
        rows[0].pk,
        rows[1].pk,
    }


def test_the_queue_has_only_the_filtered_and_counted_answers_of_visible_students(
    client, course, student, classmate, unclaimed, assistant
):
    exam = make_exam(course, ["beta-mean", "disease-after-positive"])
    for member in (student, classmate, unclaimed):
        place_page(exam, member, texts={1: "", 2: ""})
    unclaimed.dropped = True
    unclaimed.save()
    row = get_problem_instance(exam, student, 2)
    ProblemInstance.objects.filter(pk=get_problem_instance(exam, student).pk).update(void=True)
    page = make_client(assistant).get(build_url("review-answers", exam))
    assert (get_shown_row(page), page.context["progress"].remaining_count) == (row, 1)

    page = client.get(build_url("review-answers", exam, problem=row.assignment_problem_id))
    assert get_shown_row(page) == get_problem_instance(exam, classmate, 2)
    assert [option.answer_count for option in page.context["problem_options"]] == [1, 2]


@pytest.mark.parametrize(
    ("slug", "text", "message"),
    [
        ("disease-after-positive", "1.3", "A probability lies between 0 and 1"),
        ("test-bayes-factor", "1,645", "could mean 1.645 or 1645"),
        ("beta-equal-tailed", "(0.6, 0.2)", "The ends are the wrong way round"),
        ("belief-to-prior", "AB", "Choose one. The options are A to"),
    ],
)
def test_text_that_cannot_be_marked_needs_a_second_step(client, course, slug, text, message):
    exam, (row,) = make_pending_answers(course, 1, None, slug)
    assert message in confirm_text(client, row, text).text
    confirm_text(client, row, text, **{f"as-written-{row.pk}": "other text"})
    assert get_reading(row) == ("pending", "")

    assert "Cannot be marked" in confirm_text(client, row, text, **{f"as-written-{row.pk}": text}).text
    score = get_score(exam, row.assignment_instance.membership)
    assert (get_reading(row), score.state, score.points) == (("confirmed", text), "scored", 0)


def test_an_unknown_character_is_never_confirmed(client, course):
    _, (row,) = make_pending_answers(course, 1, "0.?2")
    page = confirm_text(client, row, "0.?2", **{f"as-written-{row.pk}": "0.?2"})
    assert "Not saved. Replace each ?" in page.text
    assert get_reading(row) == ("pending", "0.?2")


@pytest.mark.parametrize(
    ("proposal", "text", "expected_state"),
    [("", "", "confirmed"), ("0.1", "", "confirmed"), (None, "", "pending"), (None, "-", "confirmed")],
)
def test_an_empty_input_is_a_blank_only_if_software_read_the_cells(
    client, course, proposal, text, expected_state
):
    _, (row,) = make_pending_answers(course, 1, proposal)
    confirm_text(client, row, text)
    assert get_reading(row) == (expected_state, "")


def test_a_table_keeps_the_credit_of_its_readable_cells(client, course):
    _, (row,) = make_pending_answers(course, 1, None, "discrete-posterior")
    part = row.variant.engine_variant
    cells = ["illegible", *part.format_entry(part.key).split("; ")[1:]]
    assert "the other cells keep their credit" in confirm_text(client, row, cells).text
    confirm_text(client, row, cells, **{f"as-written-{row.pk}": "; ".join(cells)})
    assert get_reading(row) == ("confirmed", "; ".join(cells))
    assert row.variant.submissions.get().partial_credit == pytest.approx(1 - 1 / len(cells))


def test_a_conflict_keeps_the_entry_and_a_second_save_replaces_the_reading(client, course, instructor):
    _, (row,) = make_pending_answers(course, 1)
    page = open_answer(client, row)
    confirm_reading(row, "0.2", instructor)
    page = post_entries(client, page, {row: "0.3"})
    assert "just been confirmed as “0.2”" in page.text
    assert get_reading(row) == ("confirmed", "0.2")
    post_entries(client, page, {})
    assert get_reading(row) == ("confirmed", "0.3")


def test_an_entry_is_restored_after_signing_in_again(client, course, instructor):
    _, (row,) = make_pending_answers(course, 1)
    page, visitor = open_answer(client, row), make_client(None)
    post_entries(visitor, page, {row: "0.77"})
    visitor.force_login(instructor.user)
    assert read_entries(open_answer(visitor, row))[f"answer-{row.pk}"] == "0.77"
    assert get_reading(row) == ("pending", WRONG_ANSWER)


@pytest.mark.parametrize(
    ("probability", "cause"), [(0.99, "of a regrade"), (0, "its page was scanned again")]
)
def test_a_reopened_answer_says_why(client, course, probability, cause):
    _, (row,) = make_pending_answers(course, 1)
    PaperAnswer.objects.update(state=PaperAnswer.State.REOPENED, probability=probability)
    assert f"This answer is back because {cause}" in open_answer(client, row).text


def test_the_query_count_of_a_confirmation_does_not_grow_with_the_class(client, course):
    counts = []
    for student_count in (1, 5):
        exam, (row, *_) = make_pending_answers(course, student_count)
        data = read_entries(open_answer(client, row))
        with capture_statements() as statements:
            response = client.post(build_url("review-answer", exam, row.pk), data, headers=SCRIPT_HEADERS)
        assert "Not right" in response.json()["confirmation"]
        counts.append(len(statements))
    assert counts[0] == counts[1]


def test_the_contact_sheet_starts_with_the_least_certain(client, course, student, classmate, assistant):
    exam = make_exam(course, ["beta-mean"])
    rows = [get_problem_instance(exam, member) for member in (student, classmate)]
    for row, probability in zip(rows, (0.999, 0.992), strict=True):
        place_page(exam, row.assignment_instance.membership, 1, {1: get_correct_answer(row)}, probability)
    for viewer, expected in ((client, rows[::-1]), (make_client(assistant), rows[:1])):
        cards = viewer.get(build_url("accepted-answers", exam)).context["cards"]
        assert [card.row for card in cards] == expected


@pytest.mark.parametrize("next_path", ["/courses/", "//example.org/"], ids=["local", "foreign"])
def test_a_correction_returns_only_to_a_local_path(client, course, next_path):
    _, (row,) = make_pending_answers(course, 1)
    page = open_answer(client, row, "paper-answer", next=next_path)
    response = post_entries(client, page, {row: "0.5"})
    expected = next_path if next_path == "/courses/" else page.wsgi_request.get_full_path()
    assert response.redirect_chain[0][0] == expected
    assert get_reading(row) == ("confirmed", "0.5")


def test_a_correction_of_a_released_mark_is_previewed(client, course, student, instructor):
    exam = make_exam(course, ["beta-mean"], released_at=timezone.now(), is_graded_anonymously=True)
    row = get_problem_instance(exam, student)
    place_page(exam, student, texts={1: get_correct_answer(row)})
    page = open_answer(client, row, "paper-answer")
    assert build_url("student-work", exam, student.pk) not in page.text
    preview = post_entries(client, page, {row: "0.99999"}).context["preview"]
    assert (preview.decrease_count, get_score(exam, student).points) == (1, 1)
    post_entries(client, page, {row: "0.99999"}, preview_token=preview.token)
    assert get_score(exam, student).points == 0
