"""What a student sees of a scanned paper, and a regrade request about a reading."""

from datetime import timedelta

import pytest
from django.utils import timezone

from grading.models import Extension, PaperAnswer, RegradeRequest
from grading.rules.formatting import format_points
from tests.factories import make_client
from tests.grading.factories import (
    WRONG_ANSWER,
    assert_hides_key,
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
)
from tests.grading.feedback.helpers import get_page_text
from tests.grading.marks_helpers import build_url, create_override, extract_main_text, get_past_time
from tests.grading.regrade_requests.test_requests import post_reply, post_request
from tests.grading.scan_factories import confirm_reading, place_page
from tests.grading.scanned_work.helpers import (
    PROOF_NUMBER,
    add_spare_sheet,
    discard_page,
    find_carried_slip,
    get_mistaken_answer,
    make_past_exam,
    release_exam,
)
from tests.grading.written_factories import make_grade


@pytest.fixture
def exam(course, student, classmate, instructor):
    return make_past_exam(course)


@pytest.fixture
def rows(exam, student):
    return [get_problem_instance(exam, student, number) for number in (1, 2, PROOF_NUMBER)]


@pytest.fixture
def pages(exam, student, instructor, rows):
    """A paper that is all marked: a named mistake, an accepted answer, and 3 of 5 for the proof."""
    first = place_page(exam, student, 1, {1: get_mistaken_answer(rows[0]), 2: get_correct_answer(rows[1])})
    pages = [first, place_page(exam, student, 2), add_spare_sheet(exam, student)]
    confirm_reading(rows[0], get_mistaken_answer(rows[0]), instructor)
    make_grade(rows[2], instructor, adjustment=6)
    return pages


def test_released_results_show_each_reading_and_page(exam, student, classmate, rows, pages):
    other_page = place_page(exam, classmate)
    release_exam(exam)
    client = make_client(student)
    assert "You have new feedback on" in client.get(exam.course.get_absolute_url()).text
    response = client.get(get_assignment_url(exam))
    text = extract_main_text(response)
    for expected in (
        "Your mark 5 of 9",
        "0 of 2",
        f"A member of staff read this as {get_mistaken_answer(rows[0])}",
        f"Software read this as {get_correct_answer(rows[1])}",
    ):
        assert expected in text
    assert response.context["problems"][0].rows[0].marked_answer.feedback
    assert text.count("Request a regrade") == 3
    crop_urls = [pages[0].get_image_url(answer=1), pages[1].get_image_url(work=PROOF_NUMBER)]
    for url in (*crop_urls, *(page.get_image_url() for page in pages)):
        assert f'src="{url}"' in response.text
        assert client.get(url).status_code == 200
    assert str(other_page.pk) not in response.text


@pytest.mark.parametrize("reason", ["not released", "solutions held"])
def test_nothing_of_the_paper_is_shown_early(exam, student, classmate, rows, pages, reason):
    if reason == "solutions held":
        release_exam(exam)
        Extension.objects.create(assignment=exam, membership=classmate, due_at=timezone.now() + timedelta(1))
    client = make_client(student)
    for url in (get_assignment_url(exam), get_assignment_url(exam, "request-regrade", 2)):
        response = client.get(url)
        assert_hides_key(response, rows[1])
        assert str(pages[0].pk) not in response.text
        assert "Software read this" not in response.text
    assert client.get(pages[0].get_image_url()).status_code == 404


def test_a_proposal_is_never_shown(exam, student):
    place_page(exam, student, texts={1: WRONG_ANSWER})
    create_override(exam, student, 4)
    release_exam(exam)
    assert "Your paper: 1 page, without page 2" in get_page_text(student, exam)
    for args in ((), ("request-regrade", 1)):
        assert WRONG_ANSWER not in get_page_text(student, exam, *args)


@pytest.mark.parametrize(
    ("text", "expected"), [("", "You gave no answer."), ("0.?2", "That is not an answer that can be marked.")]
)
def test_a_reading_without_a_verdict_is_explained(exam, student, instructor, rows, pages, text, expected):
    confirm_reading(rows[0], text, instructor)
    release_exam(exam)
    assert expected in get_page_text(student, exam)


def test_an_earlier_grade_replaces_the_verdict(exam, student, instructor, rows):
    for row in rows:
        make_grade(row, instructor, adjustment=1)
    confirm_reading(rows[0], get_correct_answer(rows[0]), instructor)
    release_exam(exam)
    assert "that grade is the one that counts" in get_page_text(student, exam)


def test_late_marking_of_one_part_extends_the_window_of_all(exam, student, instructor, rows, pages):
    exam.opens_at = exam.due_at = get_past_time(days=20)
    release_exam(exam, exam.due_at)
    PaperAnswer.objects.update(read_at=exam.due_at)
    assert get_page_text(student, exam).count("Request a regrade") == 3
    rows[2].grades.update(graded_at=exam.due_at)
    assert get_page_text(student, exam).count("Request a regrade") == 0


def test_staff_correct_a_reading_from_the_request(exam, student, instructor, rows, pages):
    release_exam(exam)
    assert "If it was misread" in get_page_text(student, exam, "request-regrade", 1)
    post_request(student, exam, "It was misread.")
    client, url = (
        make_client(instructor),
        build_url("regrade-reply", exam.course, RegradeRequest.objects.get().pk),
    )
    assert pages[0].get_image_url(answer=1) in client.get(url).text
    response = client.post(url, {"action": "read", "reply": "So it was."})
    assert response.url == build_url("paper-answer", exam, rows[0].pk, next=url)

    confirm_reading(rows[0], get_correct_answer(rows[0]), instructor)
    assert "So it was." in client.get(url).text
    post_reply(instructor)
    assert "The mark went from 0 to 2" in get_page_text(student, exam)


def test_no_reply_reports_a_mark_that_is_unknown(exam, student, instructor, pages):
    release_exam(exam)
    post_request(student, exam, number=2)
    discard_page(pages[0])
    assert "This problem has no mark now" in post_reply(instructor)
    post_reply(instructor, mark="2")
    assert RegradeRequest.objects.get().points_after == 2


def test_a_reply_reports_the_parts_that_follow_through(course, student, instructor):
    exam = make_past_exam(course, ["beta-binomial-study"])
    posterior, mean, *others = get_problem_instance(
        exam, student
    ).assignment_instance.problem_instances.order_by("number")
    wrong_posterior, carried_mean = find_carried_slip(posterior, mean)
    confirm_reading(mean, carried_mean, instructor)
    for row in (posterior, *others):
        create_override(exam, student, 0, assignment_problem=row.assignment_problem)
    release_exam(exam)
    post_request(student, exam)
    confirm_reading(posterior, wrong_posterior, instructor)
    post_reply(instructor)
    points = format_points(mean.assignment_problem.points)
    expected = f"The mark stayed at 0 . With its other parts, the whole problem went from 0 to {points} ."
    assert expected in get_page_text(student, exam)
