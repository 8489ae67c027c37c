"""Keeps rubric grades in step with the pages and readings that they were given on.

Every function needs `lock_assignment_marks`. On paper, a problem instance has at most one grade.
"""

from collections.abc import Iterable
from operator import attrgetter

from django.db.models import F
from django.utils import timezone

from courses.rules import calculate_digest
from grading.models import AssignmentInstance, Grade, ProblemInstance, ScanPage
from grading.rules.rubrics import get_mistake_group
from grading.scanned_work.selectors import (
    get_student_pages,
    list_missing_page_numbers,
    list_spare_pages,
    list_work_pages,
)
from grading.scores.grades import IS_EMPTY_GRADE
from practice.models import Submission

# A digest must fit in a signed 64-bit column, and in the 18 decimal digits of `parse_integer`.
_DIGEST_HEX_LENGTH = 14
_get_answer_identity = attrgetter("text", "mistake", "is_rounding_error")


def update_scan_digests(instance: AssignmentInstance, excluded_page: ScanPage | None = None) -> None:
    """Set `is_scanned` and `scan_digest` of each part from the student's pages, without `excluded_page`.

    A grade that was given on another digest still counts, and returns to the grading queue.
    """
    pages = [page for page in get_student_pages(instance) if page != excluded_page]
    spare_pages = list_spare_pages(pages)
    for pk, number, *stored in instance.problem_instances.values_list(
        "pk", "number", "is_scanned", "scan_digest"
    ):
        work_pages = list_work_pages(number, pages)
        is_scanned = bool(work_pages) and not list_missing_page_numbers(pages, number)
        page_ids = [page.pk.hex for page in (*work_pages, *spare_pages)]
        digest = int(calculate_digest(page_ids)[:_DIGEST_HEX_LENGTH], 16) if page_ids else 0
        if stored != [is_scanned, digest]:
            ProblemInstance.objects.filter(pk=pk).update(is_scanned=is_scanned, scan_digest=digest)


def detach_grades(submissions: Iterable[Submission]) -> None:
    """Keep the part credit of `submissions`, which are about to be deleted, for each part's next reading."""
    Grade.objects.filter(submission__in=submissions).update(submission=None, is_detached=True)


def attach_grade(submission: Submission, previous: Submission | None) -> None:
    """Give the part's detached grade to `submission`, which replaces `previous`.

    The grade loses the decisions on mistakes that `submission` does not have, and is deleted if that is all.
    """
    grade = Grade.objects.filter(problem_instance__variant=submission.variant_id, is_detached=True).first()
    if grade is None:
        return
    stored = Grade.objects.filter(pk=grade.pk)
    stored.update(submission=submission, is_detached=False)
    if previous and _get_answer_identity(previous) == _get_answer_identity(submission):
        return
    mistake = get_mistake_group(submission.mistake, submission.is_rounding_error)
    if stale_items := list(grade.items.exclude(mistake__in=("", mistake))):
        grade.items.remove(*stale_items)
        stored.update(revision=F("revision") + 1, rubric_changed_at=timezone.now())
        stored.filter(IS_EMPTY_GRADE).delete()


def convert_to_part_credit(problem_instance: ProblemInstance) -> None:
    """Let the reading give the mark of `problem_instance`, with its rubric grade as part credit."""
    grades = problem_instance.grades.filter(submission=None)
    grades.filter(IS_EMPTY_GRADE).delete()
    submission = problem_instance.variant.submissions.first()
    grades.update(submission=submission, is_detached=submission is None, revision=F("revision") + 1)
