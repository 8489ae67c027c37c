from grading.models import ScanPage
from tests.access.rule import STAFF, STAFF_OF_STUDENT, Rule, get_course_arguments
from tests.grading.scan_factories import get_layout, make_batch, make_exam, scan_page
from tests.grading.scans.sorting.helpers import get_references, list_version_layouts


def get_exam_arguments(fixtures, exam):
    return {**get_course_arguments(fixtures), "assignment_id": exam.pk}


def scan_twice(fixtures):
    student = fixtures.unclaimed
    exam = make_exam(fixtures.course)
    for batch in (make_batch(exam), make_batch(exam, "rescan.pdf")):
        pages = [scan_page(batch, get_layout(exam, student), number) for number in (1, 2)]
    return exam, pages


def create_duplicates(fixtures):
    return get_exam_arguments(fixtures, scan_twice(fixtures)[0])


def create_duplicate(fixtures):
    exam, pages = scan_twice(fixtures)
    return {**get_exam_arguments(fixtures, exam), "page_id": pages[0].pk}


def create_unidentified_pages(fixtures):
    student = fixtures.unclaimed
    exam = make_exam(fixtures.course, version_count=2)
    batch = make_batch(exam)
    for number in (1, 2):
        scan_page(batch, list_version_layouts(exam)[0], number, student_id=student.student_id)
    return get_exam_arguments(fixtures, exam)


HIDDEN_STUDENT = {"other_assistant": lambda fixtures: "Renée"}

RULES = {
    "grading:scan-pages": Rule(STAFF, create_duplicates, hides=HIDDEN_STUDENT),
    "grading:scan-page": Rule(
        STAFF_OF_STUDENT,
        create_duplicate,
        data=lambda fixtures: {
            "action": "discard",
            "pages": get_references(*ScanPage.objects.filter(status="duplicate")),
        },
    ),
    "grading:scan-identities": Rule(STAFF, create_unidentified_pages, hides=HIDDEN_STUDENT),
}
