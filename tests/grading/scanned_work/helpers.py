"""An exam with two auto-graded parts of 2 points on page 1, and a proof of 5 points on page 2."""

from django.utils import timezone

from courses.models import Role
from grading.models import ScanPage
from grading.scans.sorting.decisions import PageEditor, apply_decision
from grading.scans.sorting.rules import get_page_reference
from tests.grading.marks_helpers import get_past_time
from tests.grading.rubric_grading.mistake_helpers import MISTAKE, SLUG
from tests.grading.scan_factories import make_exam, make_scan_page
from tests.grading.written_factories import PAPER_TASK

PROBLEMS = [
    {"pool": [SLUG], "points": 2},
    {"pool": ["beta-mean"], "points": 2},
    {"pool": [PAPER_TASK], "points": 5},
]
PROOF_NUMBER = 3


def make_past_exam(course, problems=PROBLEMS, **fields):
    dates = {"opens_at": get_past_time(days=3), "due_at": get_past_time(days=1)}
    return make_exam(course, problems, **{"release": "manual", "regrade_request_days": 7} | dates | fields)


def release_exam(exam, released_at=None):
    exam.released_at = released_at or timezone.now()
    exam.save()


def get_mistaken_answer(problem_instance):
    variant = problem_instance.variant.engine_variant
    return variant.format_entry(variant.mistakes[MISTAKE])


def apply_page_decision(page, decide):
    """Apply `decide` to `page` as the instructor, and confirm any preview."""
    exam = page.batch.assignment
    page.refresh_from_db()
    instructor = exam.course.memberships.filter(role=Role.INSTRUCTOR)[0]
    arguments = exam, instructor, [get_page_reference(page)], decide
    if preview := apply_decision(*arguments):
        assert apply_decision(*arguments, preview.token) is None


def add_spare_sheet(exam, student):
    page = make_scan_page(exam, ScanPage.Status.UNREADABLE)
    apply_page_decision(page, lambda editor, pages: editor.assign_pages(pages, student))
    return page


def discard_page(page):
    apply_page_decision(page, PageEditor.discard_pages)


def find_carried_slip(posterior, mean):
    """Return a wrong answer to the first part of `beta-binomial-study`, and the mean that follows from it."""
    a, b = posterior.variant.engine_variant.key.components
    # A slip is not carried if it makes a guess right, which depends on the draw.
    slips = ((f"Beta({a + n}, {b})", f"{(a + n) / (a + b + n):.4f}") for n in range(5, 40))
    return next(
        slip
        for slip in slips
        if mean.variant.engine_variant.mark(slip[1], {"posterior": slip[0]}).is_follow_through
    )
