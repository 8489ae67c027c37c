"""A scanned paper as its grader, its student and the staff who answer a request see it."""

from playwright.sync_api import expect

from tests.grading.factories import get_assignment_url, get_correct_answer, get_problem_instance
from tests.grading.feedback.helpers import make_regrade_request
from tests.grading.marks_helpers import build_url
from tests.grading.rubric_grading.grading_page import build_submission_url
from tests.grading.scan_factories import confirm_reading, place_page
from tests.grading.scanned_work.helpers import (
    PROOF_NUMBER,
    add_spare_sheet,
    get_mistaken_answer,
    make_past_exam,
    release_exam,
)
from tests.grading.written_factories import make_grade


def test_a_scanned_paper_is_accessible(auditor, course, student, classmate, instructor):
    exam, page = make_past_exam(course), auditor.page
    wrong, right, proof = (get_problem_instance(exam, student, number) for number in (1, 2, PROOF_NUMBER))
    first_scan = place_page(exam, student, 1, {2: get_correct_answer(right)})
    place_page(exam, student, 2)
    add_spare_sheet(exam, student)
    next_scan = place_page(exam, classmate, 2)
    confirm_reading(wrong, get_mistaken_answer(wrong), instructor)

    auditor.sign_in_as(instructor)
    with page.expect_response(auditor.server.url + next_scan.get_image_url(work=PROOF_NUMBER)):
        auditor.open_path(build_submission_url(proof))
    first_image = page.locator(f'img[src="{first_scan.get_image_url()}"]')
    expect(first_image).to_have_js_property("naturalWidth", 0)
    page.keyboard.press("w")
    expect(first_image).to_have_js_property("naturalWidth", first_scan.width)
    auditor.assert_accessible()

    make_grade(proof, instructor, adjustment=6)
    release_exam(exam)
    auditor.audit_paths(
        build_submission_url(wrong), build_url("regrade-reply", course, make_regrade_request(wrong).pk)
    )
    auditor.sign_in_as(student)
    auditor.audit_paths(get_assignment_url(exam))
