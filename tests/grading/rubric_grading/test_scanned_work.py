"""Rubric grades and part credit for paper work that is scanned or typed."""

import pytest

from grading.gradebook.item_analysis import analyze_problems
from grading.models import Grade, ScanPage
from grading.rules.rubrics import UNNAMED_MISTAKE
from grading.scans.sorting.services import delete_pages
from grading.scores.selectors import get_score
from tests.factories import add_students, make_client
from tests.grading.factories import WRONG_ANSWER, get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import build_url, extract_main_text, get_points
from tests.grading.rubric_grading.grading_page import (
    SCRIPT_HEADERS,
    GradingPage,
    build_queue_url,
    build_submission_url,
)
from tests.grading.rubric_grading.mistake_helpers import MISTAKE, get_groups_url, post_decision
from tests.grading.scan_factories import confirm_reading, place_page
from tests.grading.scanned_work.helpers import (
    PROOF_NUMBER,
    add_spare_sheet,
    discard_page,
    get_mistaken_answer,
    make_past_exam,
)
from tests.grading.written_factories import make_grade
from tests.queries import capture_statements


@pytest.fixture
def exam(course, student, classmate):
    return make_past_exam(course)


@pytest.fixture
def answer(exam, student):
    return get_problem_instance(exam, student)


@pytest.fixture
def proof(exam, student):
    return get_problem_instance(exam, student, PROOF_NUMBER)


def open_page(grader, problem_instance):
    return GradingPage(grader, build_submission_url(problem_instance))


def get_progress(exam, staff):
    return make_client(staff).get(build_url("grading-progress", exam))


def get_counts(exam, staff):
    """Return how many are graded, left and without a page, by the label of each problem that is listed."""
    rows = get_progress(exam, staff).context["rows"]
    return {row.label: (row.graded_count, row.left_count, row.not_due_count) for row in rows}


def test_a_proof_is_graded_on_its_region(exam, student, instructor, proof):
    assert get_counts(exam, instructor) == dict.fromkeys("123", (0, 2, 0))
    first, second = (place_page(exam, student, number) for number in (1, 2))
    spare_sheet = add_spare_sheet(exam, student)
    assert get_counts(exam, instructor) == {"3": (0, 1, 1)}
    assert "1 written answer to grade" in make_client(instructor).get(exam.course.get_absolute_url()).text

    page = GradingPage(instructor, build_queue_url(proof))
    shown, _, collapsed = page.response.text.partition('<details class="scanned-work"')
    assert f'src="{second.get_image_url(work=PROOF_NUMBER)}"' in shown
    assert all(f'src="{row.get_image_url()}"' in collapsed for row in (first, second, spare_sheet))
    assert "1 ungraded student has a page missing" in extract_main_text(page.submit(adjustment="6"))
    assert get_points(exam, student) == (3, 9)


def test_an_uncropped_page_starts_hidden_without_names(course, student, instructor):
    exam = make_past_exam(course, is_graded_anonymously=True)
    ScanPage.objects.filter(pk=place_page(exam, student, 2).pk).update(is_registered=False)
    html = open_page(instructor, get_problem_instance(exam, student, PROOF_NUMBER)).response.text
    assert html.index("which could not be cropped") < html.index('class="answer-page"')
    assert student.name not in html


def test_a_zero_for_a_missing_page_is_confirmed_and_checked_again(exam, student, instructor, proof):
    place_page(exam, student, 1)
    page = open_page(instructor, proof)
    assert "Page 2 of this paper is missing." in extract_main_text(page.response)
    assert "Not saved. A page of this work is missing." in page.submit(no_credit="on").text
    assert not Grade.objects.exists()

    page.submit(no_credit="on", confirms_missing_page="on")
    assert get_counts(exam, instructor)["3"] == (1, 0, 1)
    place_page(exam, student, 2)
    assert get_counts(exam, instructor)["3"] == (0, 1, 1)


@pytest.mark.parametrize(
    ("change", "is_noticed"), [("replace", True), ("remove", True), ("spare", True), ("other page", False)]
)
def test_a_changed_page_returns_the_grade_to_the_queue(
    exam, student, classmate, instructor, proof, change, is_noticed
):
    place_page(exam, classmate, 1)
    scan = place_page(exam, student, 2)
    open_page(instructor, proof).submit(adjustment="6")
    if change in ("replace", "remove"):
        discard_page(scan)
    if change in ("replace", "other page"):
        place_page(exam, student, 2 if change == "replace" else 1)
    if change == "spare":
        add_spare_sheet(exam, student)
    assert get_counts(exam, instructor)["3"] == (not is_noticed, is_noticed, 1)
    assert get_points(exam, student) == (3, 9)

    page = open_page(instructor, proof)
    assert ("added, replaced or removed after it was graded" in page.response.text) == is_noticed
    page.submit(adjustment="6")
    assert get_counts(exam, instructor)["3"] == (1, 0, 1)


def test_points_from_the_paper_itself_outlive_a_later_scan(exam, student, instructor, proof):
    open_page(instructor, proof).submit(adjustment="6")
    place_page(exam, student, 2)
    assert get_counts(exam, instructor)["3"] == (1, 0, 1)


@pytest.mark.parametrize("change", ["page", "reading"])
def test_a_stale_page_saves_no_grade(exam, student, instructor, answer, change):
    page = open_page(instructor, answer)
    if change == "page":
        place_page(exam, student, texts={1: get_correct_answer(answer)})
    else:
        confirm_reading(answer, get_correct_answer(answer), instructor)
    assert "Not saved." in page.submit(no_credit="on").text
    assert (Grade.objects.count(), get_points(exam, student)) == (0, (2, 9))


def test_a_pending_reading_goes_to_review(exam, student, instructor, answer):
    place_page(exam, student, texts={1: WRONG_ANSWER})
    page = open_page(instructor, answer)
    assert not page.submission.can_grade
    assert build_url("paper-answer", exam, answer.pk) in page.response.text
    assert "2 scanned answers are waiting for review" in extract_main_text(get_progress(exam, instructor))
    response = make_client(instructor).get(build_queue_url(answer, readings=1))
    assert response.url == build_url("grading-progress", exam)


@pytest.mark.parametrize("text", [WRONG_ANSWER, ""])
def test_part_credit_is_for_the_working_of_a_wrong_reading(exam, student, instructor, answer, text):
    scan = place_page(exam, student)
    confirm_reading(answer, text, instructor)
    (card,) = make_client(instructor).get(get_groups_url(exam)).context["cards"]
    assert (card["group"].mistake, card["group"].student_count) == (UNNAMED_MISTAKE, 1)
    page = GradingPage(instructor, build_queue_url(answer, readings=1))
    assert scan.get_image_url(work=1) in page.response.text
    page.submit(adjustment="0.5")
    assert get_points(exam, student) == (0.5, 9)
    row = get_progress(exam, instructor).context["part_credit_rows"][0]
    assert (row.wrong_count, row.graded_count, row.unread_count) == (1, 1, 1)
    reports = analyze_problems(exam, {student.pk: get_score(exam, student)})
    assert (reports[0].final_rate, reports[0].mean_credit) == (0, 25)

    for corrected_text, expected_points in [(get_correct_answer(answer), 2), ("0.99999", 0.5)]:
        confirm_reading(answer, corrected_text, instructor)
        assert get_points(exam, student) == (expected_points, 9)


def test_part_credit_outlives_its_page(exam, student, instructor, answer):
    scan = place_page(exam, student)
    confirm_reading(answer, WRONG_ANSWER, instructor)
    open_page(instructor, answer).submit(adjustment="0.5", comment="Good start")
    discard_page(scan)
    assert get_score(exam, student).problems[0].is_awaiting_mark(exam)
    assert "given on a reading that has been removed" in open_page(instructor, answer).response.text

    place_page(exam, student)
    confirm_reading(answer, WRONG_ANSWER, instructor)
    assert (get_points(exam, student), Grade.objects.get().comment) == ((0.5, 9), "Good start")
    assert "changed after the part credit was given" in get_progress(exam, instructor).text


@pytest.mark.parametrize(("adjustment", "expected_points"), [(0, 0), (0.25, 0.25)])
def test_a_corrected_reading_loses_the_credit_of_its_mistake(
    exam, student, instructor, answer, adjustment, expected_points
):
    confirm_reading(answer, get_mistaken_answer(answer), instructor)
    post_decision(instructor, exam, MISTAKE, "1")
    make_grade(answer, instructor, [0], adjustment=adjustment, submission=answer.variant.submissions.get())
    confirm_reading(answer, f"{get_mistaken_answer(answer)}0", instructor)
    assert get_points(exam, student) == (1 + adjustment, 9)

    confirm_reading(answer, WRONG_ANSWER, instructor)
    assert get_points(exam, student) == (expected_points, 9)
    assert Grade.objects.exists() == bool(adjustment)


def test_an_earlier_grade_counts_until_a_grader_chooses_the_reading(exam, student, instructor, answer):
    make_grade(answer, instructor, adjustment="0.5")
    place_page(exam, student, texts={1: get_correct_answer(answer)})
    assert get_points(exam, student) == (0.5, 9)
    assert "counts instead of the reading" in get_progress(exam, instructor).text
    assert analyze_problems(exam, {student.pk: get_score(exam, student)})[0].final_rate == 25

    open_page(instructor, answer).submit(adjustment="0.5", uses_reading="on")
    assert get_points(exam, student) == (2, 9)
    confirm_reading(answer, WRONG_ANSWER, instructor)
    assert get_points(exam, student) == (0.5, 9)


def test_a_decision_leaves_out_an_earlier_grade(exam, instructor, answer):
    make_grade(answer, instructor, adjustment="0.5")
    confirm_reading(answer, get_mistaken_answer(answer), instructor)
    assert make_client(instructor).get(get_groups_url(exam)).context["cards"] == []


def test_the_list_separates_unread_answers_from_wrong_ones(exam, student, classmate, instructor, answer):
    confirm_reading(answer, WRONG_ANSWER, instructor)
    for query, expected in [({}, classmate), ({"readings": 1}, student), ({"q": student.name}, student)]:
        url = build_url("problem-submissions", exam, answer.assignment_problem_id, **query)
        assert [row.student for row in make_client(instructor).get(url).context["rows"]] == [expected]


def test_a_background_save_of_a_scan_takes_no_more_queries_than_a_photograph(course, instructor):
    students = add_students(course, 3)
    exam = make_past_exam(course)
    scans = {
        get_problem_instance(exam, student, PROOF_NUMBER): place_page(exam, student, 2)
        for student in students
    }
    first, shown, following = sorted(scans, key=lambda row: row.variant_id)
    page = GradingPage(instructor, build_queue_url(first))
    page.client.post(page.submission.claims_url, {"action": "preload"})
    data = page.build_data([0], shown=shown.pk)
    with capture_statements() as statements:
        state = page.client.post(page.url, data, headers=SCRIPT_HEADERS).json()
    assert scans[following].get_image_url(work=PROOF_NUMBER) in state["html"]
    assert len(statements) == 24


def test_a_deleted_spare_sheet_returns_the_grade_to_the_queue(exam, student, instructor, proof):
    place_page(exam, student, 2)
    sheet = add_spare_sheet(exam, student)
    make_grade(proof, instructor, adjustment=6)
    delete_pages(ScanPage.objects.filter(pk=sheet.pk))
    assert get_counts(exam, instructor)["3"] == (0, 1, 1)
