from grading.models import ScanPage
from grading.scans.batches.services import enqueue_scan_job
from tests.access.rule import INSTRUCTOR, STAFF, Rule, get_course_arguments
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.scan_factories import make_exam, make_scan_page, place_page


def create_scanned_exam(fixtures):
    """Return an exam with an accepted and a pending answer, unsorted pages, and a batch in each state."""
    student = fixtures.student
    exam = make_exam(fixtures.course)
    place_page(exam, student, texts={1: get_correct_answer(get_problem_instance(exam, student)), 2: ""})
    for status in (ScanPage.Status.UNREADABLE, ScanPage.Status.UNIDENTIFIED):
        make_scan_page(exam, status)
    exam.scan_batches.create(name="locked.pdf", size=9000, digest="1", error="It needs a password.")
    exam.scan_batches.create(name="rest.pdf", size=9000, digest="2")
    enqueue_scan_job(exam)
    return exam


def create_exam_arguments(fixtures):
    return {**get_course_arguments(fixtures), "assignment_id": create_scanned_exam(fixtures).pk}


def create_batch_arguments(fixtures):
    exam = create_scanned_exam(fixtures)
    return {
        **get_course_arguments(fixtures),
        "assignment_id": exam.pk,
        "batch_id": exam.scan_batches.first().pk,
    }


RULES = {
    "grading:scans": Rule(STAFF, create_exam_arguments),
    "grading:upload-scans": Rule(STAFF, create_exam_arguments),
    "grading:delete-scan-batch": Rule(INSTRUCTOR, create_batch_arguments),
}
