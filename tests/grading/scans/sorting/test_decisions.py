import pytest

from exports.pdf.page_layout import get_spare_sheet_layout
from grading.models import PaperAnswer, PrintedLayout, ScanPage
from grading.printing.adoption.services import set_print_runs
from grading.rubrics.services import get_or_create_rubric
from grading.scanned_work.services import confirm_answer
from grading.scans.sorting.services import store_scanned_page
from grading.scores.selectors import get_score
from jobs.testing import run_jobs
from scanning.readings import PageKind
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, get_correct_answer, get_problem_instance
from tests.grading.scan_factories import build_scanned_page, get_layout, make_batch, make_exam, scan_page
from tests.grading.scans.sorting.helpers import (
    confirm_preview,
    get_references,
    list_states,
    list_version_layouts,
    post_decision,
)


@pytest.fixture
def client(instructor):
    return make_client(instructor)


@pytest.fixture
def right_texts(exam, student):
    return {1: get_correct_answer(get_problem_instance(exam, student))}


def test_an_unreadable_page_is_assigned_and_all_its_answers_need_review(client, exam, batch, student):
    page = scan_page(batch)
    assert "has 2 pages" in post_decision(client, "assign", page, student="417", page_number=3).text
    post_decision(client, "", page, quarter_turns=5)
    post_decision(client, "assign", page, student="417", page_number=1)
    assert list_states(page) == [("placed", student)]
    assert list(PaperAnswer.objects.values_list("state", "page__quarter_turns")) == [("pending", 1)] * 2
    assert exam.audit_entries.get(membership=student).text == "Assigned scanned page 1 of “stack.pdf”."


def test_a_written_back_is_proposed_for_the_student_of_its_front(client, exam, batch, student, classmate):
    scan_page(batch, get_layout(exam, student), 2)
    back = scan_page(batch, kind=PageKind.BLANK)
    scan_page(batch, get_layout(exam, classmate))
    label = client.get(get_assignment_url(exam, "scan-page", back.pk)).context["form"]["student"].value()
    post_decision(client, "assign", back, student=label)
    assert list_states(back) == [("extra", student)]


def test_the_next_student_is_not_proposed_if_blank_backs_were_omitted(
    client, exam, batch, student, classmate
):
    for page_number in (1, 2):
        scan_page(batch, get_layout(exam, student), page_number)
    back = scan_page(batch)
    scan_page(batch, get_layout(exam, classmate))
    assert client.get(get_assignment_url(exam, "scan-page", back.pk)).context["form"]["student"].value() == ""


def test_a_reading_is_never_used_for_another_page_or_paper(client, exam, batch, course, student):
    page = scan_page(batch, get_layout(exam, student), 2)
    assert (
        "says that this is page 2" in post_decision(client, "assign", page, student="417", page_number=1).text
    )
    foreign = scan_page(batch, get_layout(make_exam(course, title="Final"), student))
    response = post_decision(client, "assign", foreign, student="417", page_number=1)
    assert "can only be extra working" in response.text
    assert ">Final</a>" in response.text
    assert list_states(page, foreign) == [("placed", student), ("foreign", None)]


def test_nothing_is_said_about_a_page_of_another_course(client, exam, batch, other_course):
    scan_page(batch, list_version_layouts(make_exam(other_course, version_count=1, title="Secret final"))[0])
    response = client.get(get_assignment_url(exam, "scan-pages"))
    assert "not from any paper that this course has" in response.text
    assert "Secret final" not in response.text


def test_foreign_pages_are_placed_once_their_run_is_adopted(client, exam, batch, student, right_texts):
    layout, run = get_layout(exam, student), exam.print_runs.get()
    set_print_runs(exam, [], None)
    page = scan_page(batch, layout, 1, right_texts)
    assert "which this assignment does not use" in client.get(get_assignment_url(exam, "scan-pages")).text
    set_print_runs(exam, [run], None)
    run_jobs()
    assert list_states(page) == [("placed", student)]
    assert get_score(exam, student).points == 1


def test_a_discard_is_previewed_and_can_be_undone(client, exam, batch, student, right_texts):
    scanned = build_scanned_page(get_layout(exam, student), 1, right_texts)
    page = store_scanned_page(batch, scanned)
    response = post_decision(client, "discard", page)
    assert "loses 1 marked answer" in response.text
    assert list_states(page) == [("placed", student)]

    confirm_preview(client, response)
    assert store_scanned_page(make_batch(exam), scanned).status == "repeated"
    assert not PaperAnswer.objects.exists()
    post_decision(client, "restore", page)
    assert get_score(exam, student).points == 1


def test_a_moved_paper_is_marked_against_its_own_key(client, exam, batch, student, classmate, right_texts):
    layout = get_layout(exam, student)
    pages = [scan_page(batch, layout, 1, right_texts), scan_page(batch, layout, 2)]
    other_page = scan_page(batch, get_layout(exam, classmate), 2)
    response = post_decision(client, "assign", *pages, student="418", page_number=1)
    assert "already has pages of version" in response.text

    post_decision(client, "unassign", other_page)
    confirm_preview(client, post_decision(client, "assign", *pages, student="418", page_number=1))
    assert list_states(*pages, other_page) == [("placed", classmate)] * 2 + [("unidentified", None)]
    assert get_score(exam, classmate).points == 1
    assert dict(exam.assignment_instances.values_list("membership", "paper")) == {
        student.pk: None,
        classmate.pk: layout.paper_id,
    }


def test_only_the_grades_of_a_page_that_is_taken_away_are_deleted(client, exam, batch, student):
    page, row = scan_page(batch, get_layout(exam, student), 2), get_problem_instance(exam, student, 3)
    get_or_create_rubric(row.assignment_problem)
    row.grades.create(adjustment=1, scan_digest=row.scan_digest)
    post_decision(client, "assign", scan_page(batch), student="417")
    assert get_problem_instance(exam, student, 3).scan_digest != row.grades.get().scan_digest

    response = post_decision(client, "unassign", page)
    assert "This deletes 1 rubric grade" in response.text
    confirm_preview(client, response)
    assert not row.grades.exists()


def test_a_stale_form_changes_nothing(client, exam, batch, student):
    page = scan_page(batch)
    references = get_references(page)
    post_decision(client, "assign", page, student="417")
    assert (
        "Someone else has just" in post_decision(client, "assign", page, student="418", pages=references).text
    )
    assert list_states(page) == [("extra", student)]


def test_an_assistant_changes_only_the_pages_of_their_students(exam, batch, classmate, assistant):
    client, page, hidden = (
        make_client(assistant),
        scan_page(batch),
        scan_page(batch, get_layout(exam, classmate)),
    )
    assert "None of your students" in post_decision(client, "assign", page, student="418").text
    assert "Choose a student" in post_decision(client, "assign", page, chosen=classmate.pk).text
    post_decision(client, "discard", page, hidden)
    assert list_states(page, hidden) == [("unreadable", None), ("placed", classmate)]


def test_a_different_sheet_replaces_the_readings(client, exam, batch, student, right_texts):
    layout = get_layout(exam, student)
    old, new = scan_page(batch, layout, 1, right_texts), scan_page(batch, layout, 1, {1: "0.99999"})
    assert "answers on these two differ" in client.get(get_assignment_url(exam, "scan-pages")).text
    confirm_preview(client, post_decision(client, "keep", new, old))
    assert list_states(old, new) == [("discarded", student), ("placed", student)]
    assert new.answers.filter(state="pending", text="0.99999").exists()


@pytest.mark.parametrize(
    ("action", "expected"), [("discard-rescans", "discarded"), ("use-rescans", "placed")]
)
def test_a_rescan_is_resolved_at_once(client, exam, batch, student, classmate, right_texts, action, expected):
    layout, other_layout, rescan = get_layout(exam, student), get_layout(exam, classmate), make_batch(exam)
    for target, text in ((batch, ""), (rescan, "0.5")):
        pages = [
            scan_page(target, layout, 1, right_texts | {2: "0.?"}),
            scan_page(target, layout, 2),
            scan_page(target, other_layout, 1, {1: text}),
            scan_page(target, other_layout, 2),
        ]
    row = get_problem_instance(exam, student, 2)
    confirm_answer(row, get_correct_answer(row), None, row.paper_answer.revision)
    url = get_assignment_url(exam, "scan-pages")
    assert action in client.get(url).text
    client.post(url, {"action": action, "batch": rescan.pk})
    run_jobs()
    assert [status for status, _ in list_states(*pages)] == [expected, expected, "duplicate", "duplicate"]
    assert get_score(exam, student).points == 2


def test_every_list_and_page_renders(client, exam, batch, student):
    layout = get_layout(exam, student)
    spare_sheet = PrintedLayout(token=get_spare_sheet_layout("a4").token)
    for arguments in ((layout,), (layout,), (layout, 9), (spare_sheet,), ()):
        scan_page(batch, *arguments)
    scan_page(batch, kind=PageKind.BLANK)
    post_decision(client, "discard", scan_page(batch, image=b"", error="The page is damaged."))
    for name in ("missing", "duplicate", "unreadable", "foreign", "blank", "discarded", "placed"):
        assert client.get(get_assignment_url(exam, "scan-pages"), {"show": name}).context["rows"]
    for page in ScanPage.objects.all():
        assert page.get_status_display() in client.get(get_assignment_url(exam, "scan-page", page.pk)).text
