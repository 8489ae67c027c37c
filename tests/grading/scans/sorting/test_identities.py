import pytest

from exports.pdf.page_layout import SPARE_SHEET_TOKEN
from grading.models import PrintedLayout
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.scan_factories import make_batch, make_exam, scan_page
from tests.grading.scans.sorting.helpers import (
    confirm_preview,
    get_references,
    list_states,
    list_version_layouts,
    post_decision,
    submit_group,
)


@pytest.fixture
def exam(course, student, classmate, instructor):
    return make_exam(course, version_count=2)


@pytest.fixture
def client(instructor):
    return make_client(instructor)


@pytest.fixture
def layout(exam):
    return list_version_layouts(exam)[0]


def open_queue(client, exam):
    return client.get(get_assignment_url(exam, "scan-identities"))


def test_enter_confirms_each_photocopy_and_records_its_version(
    client, exam, batch, layout, student, classmate
):
    key = layout.paper.problems.get(number=1).printed_variant
    texts = {1: key.format_answer(key.key)}
    order = [(2, "00417"), (1, "418"), (2, "00418"), (1, "       00417")]
    pages = [scan_page(batch, layout, number, texts, student_id=text) for number, text in order]
    pages.append(scan_page(batch, PrintedLayout(token=SPARE_SHEET_TOKEN), student_id="00418"))
    response = open_queue(client, exam)
    for _ in range(3):
        response = submit_group(client, response)
    assert "No page waits" in response.text
    assert list_states(*pages) == [
        *(("placed", membership) for membership in (student, classmate, classmate, student)),
        ("extra", classmate),
    ]
    assert exam.assignment_instances.filter(paper=layout.paper).count() == 2
    assert get_score(exam, student).points == 1


def test_typing_picks_another_student_and_a_page_can_be_split_off(client, exam, batch, layout, classmate):
    pages = [scan_page(batch, layout, 1, student_id="00417"), scan_page(batch, layout, 2, student_id="")]
    response = open_queue(client, exam)
    assert "No ID was read" in response.text
    response = submit_group(client, response, student=classmate.name[:4], pages=get_references(pages[0]))
    assert list_states(*pages) == [("placed", classmate), ("unidentified", None)]
    assert "Choose a student" in submit_group(client, response).text
    submit_group(client, response, chosen=classmate.pk)
    assert list_states(pages[1]) == [("placed", classmate)]


def test_namesakes_are_told_apart(client, exam, batch, layout, student, classmate, course):
    course.memberships.update(name="Li Wei", student_id="", email="")
    page = scan_page(batch, layout, student_id="")
    response = submit_group(client, open_queue(client, exam), student="wei")
    assert "2 students match" in response.text
    submit_group(client, response, student=f"Li Wei #{classmate.pk}")
    assert list_states(page) == [("placed", classmate)]


def test_the_last_pages_of_a_photocopied_version_are_not_grouped(client, exam, batch, layout):
    for number, text in ((1, "00417"), (1, ""), (2, "")):
        scan_page(batch, layout, number, student_id=text)
    assert len(submit_group(client, open_queue(client, exam)).context["group"].pages) == 1


def test_a_student_cannot_get_two_versions_until_the_first_is_undone(client, exam, batch, student):
    pages = [scan_page(batch, layout, student_id="00417") for layout in list_version_layouts(exam)]
    response = submit_group(client, open_queue(client, exam))
    assert "already has pages of version" in response.text
    assert "Nothing was saved" in submit_group(client, response).text

    confirm_preview(client, post_decision(client, "unassign", pages[0]))
    assert exam.assignment_instances.get(membership=student).paper is None
    submit_group(client, response)
    assert list_states(*pages) == [("unidentified", None), ("placed", student)]


def test_the_second_of_two_staff_gets_a_message(client, exam, batch, layout, student):
    page = scan_page(batch, layout, student_id="00417")
    response = open_queue(client, exam)
    submit_group(client, response)
    assert "Someone else has just" in submit_group(client, response, student="00418").text
    assert list_states(page) == [("placed", student)]


def test_an_assistant_skips_the_students_of_other_sections(exam, batch, layout, student, assistant):
    client = make_client(assistant)
    pages = [scan_page(batch, layout, student_id=text) for text in ("00418", "00417")]
    assert "students of other sections" in submit_group(client, open_queue(client, exam)).text
    assert list_states(*pages) == [("unidentified", None), ("placed", student)]


def test_a_rescan_of_unnamed_papers_is_discarded_at_once(client, exam, batch, layout, student):
    scan_page(batch, layout, student_id="00417")
    submit_group(client, open_queue(client, exam))
    rescan = make_batch(exam)
    pages = [scan_page(rescan, layout, student_id=text) for text in ("00417", "00418")]
    url = get_assignment_url(exam, "scan-pages")
    assert "a rescan?" in client.get(url, {"show": "duplicate"}).text
    client.post(url, {"action": "discard-rescans", "batch": rescan.pk})
    assert list_states(*pages) == [("discarded", student), ("unidentified", None)]
