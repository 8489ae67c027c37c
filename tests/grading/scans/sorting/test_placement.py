import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bayes_engine.problem_sets import PaperOptions
from grading.models import PaperAnswer, ScanPage
from grading.printing.adoption.services import record_student_papers
from grading.printing.services import build_assignment_run, record_papers, start_print_run
from grading.scanned_work.services import confirm_answer
from grading.scans.batches.selectors import count_unresolved_scans
from grading.scans.sorting.page_counts import list_missing_pages
from grading.scans.sorting.selectors import load_layouts
from grading.scans.sorting.services import delete_pages, store_scanned_page
from grading.scores.selectors import get_score
from grading.scores.student_dates import get_enrolled_students
from scanning.readings import PageKind
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.scan_factories import (
    build_scanned_page,
    get_layout,
    make_batch,
    make_exam,
    make_layout,
    scan_page,
)

Status = ScanPage.Status


def record_paper(exam, student, paper):
    codes = dict(exam.assignment_instances.values_list("membership", "paper__code"))
    record_student_papers(exam, {student.pk: paper}, {student.pk: codes[student.pk] or ""}, None)


def reprint_paper(exam, student):
    run = build_assignment_run(exam, None, PaperOptions())
    start_print_run(run, [student])
    list(record_papers(run))
    return make_layout(run.papers.get())


def test_a_named_page_goes_to_its_student_once(exam, batch, student):
    texts = {1: get_correct_answer(get_problem_instance(exam, student))}
    scanned = build_scanned_page(get_layout(exam, student), 1, texts)
    page = store_scanned_page(batch, scanned)
    assert (page.status, page.assignment_instance.membership) == (Status.PLACED, student)
    assert store_scanned_page(batch, scanned) == page

    repeated = store_scanned_page(make_batch(exam), scanned)
    assert (repeated.status, repeated.image, repeated.assignment_instance) == (Status.REPEATED, None, None)
    assert get_score(exam, student).points == 1


def test_a_page_goes_to_whoever_took_the_paper(exam, batch, student, classmate):
    layout = get_layout(exam, student)
    record_paper(exam, classmate, layout.paper)
    assert scan_page(batch, layout, 1).status == Status.UNIDENTIFIED

    record_paper(exam, student, None)
    assert scan_page(batch, layout, 2).assignment_instance.membership == classmate
    assert scan_page(batch, get_layout(exam, classmate)).status == Status.UNIDENTIFIED


@pytest.mark.parametrize("title", ["Midterm", "Midterm, corrected"])
def test_the_first_printing_is_placed_after_a_reprint(exam, batch, student, title):
    layout, exam.title = get_layout(exam, student), title
    reprint = reprint_paper(exam, student)
    assert scan_page(batch, layout, 1).assignment_instance.paper.code == layout.paper.code
    assert scan_page(batch, reprint, 2).status == ("placed" if title == "Midterm" else "unidentified")


def test_typesettings_with_other_page_breaks_are_not_mixed(exam, batch, student):
    layout = get_layout(exam, student)
    other = make_layout(layout.paper)
    other.stored_layout["pages"].reverse()
    other.save()
    assert [scan_page(batch, layout, 1).status, scan_page(batch, other, 2).status] == [
        "placed",
        "unidentified",
    ]


def test_every_other_page_has_a_status(exam, batch, course, student):
    layout, other_exam = get_layout(exam, student), make_exam(course, version_count=1)
    foreign = other_exam.print_runs.get().papers.get().layouts.get()
    pages = [
        *(scan_page(batch, layout) for _ in range(2)),
        *(scan_page(batch, kind=PageKind.BLANK, digest="white") for _ in range(2)),
        *(scan_page(batch, image=b"", digest="", error="The page is damaged.") for _ in range(2)),
        scan_page(batch, foreign),
        scan_page(batch, layout, 9),
        scan_page(make_batch(other_exam), foreign, student_id=student.student_id),
    ]
    assert [page.status for page in pages] == [
        *("placed", "duplicate", "blank", "blank", "unreadable", "unreadable"),
        *("foreign", "foreign", "unidentified"),
    ]
    assert count_unresolved_scans(exam, get_enrolled_students(exam)).page_count == 5
    assert load_layouts(exam)[foreign.token] == foreign.paper_layout
    assert "X" * 16 not in load_layouts(exam)


def test_the_queries_for_a_page_do_not_grow(exam, batch, student, classmate):
    counts = []
    for membership in (student, classmate):
        scanned = build_scanned_page(get_layout(exam, membership), index=batch.pages.count())
        with CaptureQueriesContext(connection) as queries:
            store_scanned_page(batch, scanned)
        counts.append(len(queries))
        for _ in range(3):
            scan_page(batch, get_layout(exam, membership), 2)
    assert counts[1] <= counts[0]


def test_missing_pages_are_listed_until_they_are_scanned_or_typed(exam, batch, student, classmate):
    students = get_enrolled_students(exam)
    scan_page(batch, get_layout(exam, student), 2)
    assert list_missing_pages(exam, students) == [(student, [1]), (classmate, [])]

    exam.extensions.create(membership=classmate, excused=True)
    for number in (1, 2):
        confirm_answer(get_problem_instance(exam, student, number), "", None, None)
    assert list_missing_pages(exam, students) == []


def test_a_rescan_takes_over_the_readings_of_a_deleted_batch(exam, batch, student):
    layout, row = get_layout(exam, student), get_problem_instance(exam, student)
    scan_page(batch, layout, 1, {1: "0.99999"})
    confirm_answer(row, "0.99998", None, row.paper_answer.revision)
    rescan = scan_page(make_batch(exam), layout, 1, {1: "0.99999"})
    delete_pages(batch.pages.all())
    answer = PaperAnswer.objects.get(pk=row.pk)
    assert (answer.page, answer.page.status, answer.text, answer.state) == (
        rescan,
        "placed",
        "0.99998",
        "confirmed",
    )
