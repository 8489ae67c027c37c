"""Changes to a student's paper or membership lose no page, and give none to the wrong student."""

import pytest

from courses.memberships.services import _merge_memberships
from grading.models import ScanPage
from grading.printing.adoption.services import set_print_runs
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import get_points
from tests.grading.scan_factories import get_layout, make_batch, make_exam, scan_page
from tests.grading.scanned_work.helpers import apply_page_decision, discard_page

Status = ScanPage.Status


@pytest.fixture
def exam(course, student, classmate, instructor):
    return make_exam(course, ["beta-mean"])


def test_removing_a_print_run_deletes_no_page(exam, student, instructor):
    batch, layout = make_batch(exam), get_layout(exam, student)
    first, _ = scan_page(batch, layout), scan_page(batch, layout)
    discard_page(first)
    set_print_runs(exam, [], instructor.user)
    rows = batch.pages.order_by("index").values_list("status", "assignment_instance")
    assert list(rows) == [(Status.DISCARDED, None), (Status.UNIDENTIFIED, None)]


def test_a_page_of_a_merged_duplicate_waits_for_a_person(exam, student, classmate, instructor):
    layout, answer = get_layout(exam, classmate), get_correct_answer(get_problem_instance(exam, classmate))
    assert _merge_memberships(student, classmate, instructor)
    page = scan_page(make_batch(exam), layout, texts={1: answer})
    assert page.status == Status.UNIDENTIFIED

    apply_page_decision(page, lambda editor, pages: editor.assign_pages(pages, student))
    assert get_points(exam, student) == (1, 1)
