"""Claims answers for one member of staff, and stores their transcriptions."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from grading.locks import lock_assignment_marks
from grading.models import AssignmentInstance, GradingClaim, ProblemInstance
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.scanned_work.services import StaleAnswerError, confirm_answer
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.selectors import are_results_released

CLAIM_DURATION = timedelta(minutes=5)


class ClaimResult(NamedTuple):
    new_rows: list[ProblemInstance]
    # The held rows that still need review, and that no other member of staff has claimed.
    renewed_ids: list[int]


@transaction.atomic
def claim_answers(
    queue: ReviewQueue, cursor_id: int, count: int, held_ids: Collection[int] = ()
) -> ClaimResult:
    """Claim `count` rows after the problem instance `cursor_id`, and renew the claims on `held_ids`.

    The assignment's lock keeps two members of staff from claiming the same row.
    """
    lock_assignment_marks(queue.assignment)
    renewed_ids = list(queue.get_unclaimed_rows().filter(pk__in=held_ids).values_list("pk", flat=True))
    new_ids = list(
        queue.get_rows_after(cursor_id).exclude(pk__in=held_ids).values_list("pk", flat=True)[:count]
    )
    if queue.grader.course.archived_at is None:
        expires_at = timezone.now() + CLAIM_DURATION
        GradingClaim.objects.bulk_create(
            [GradingClaim(pk=pk, grader=queue.grader, expires_at=expires_at) for pk in renewed_ids + new_ids],
            update_conflicts=True,
            unique_fields=["problem_instance"],
            update_fields=["grader", "expires_at"],
        )
    rows = queue.rows.in_bulk(new_ids)
    return ClaimResult([rows[pk] for pk in new_ids], renewed_ids)


def release_claims(problem_instance_ids: Collection[int], grader: Membership) -> None:
    grader.grading_claims.filter(pk__in=problem_instance_ids).delete()


@transaction.atomic
def confirm_entry(entry: AnswerEntry, grader: Membership) -> None:
    """Store the valid `entry`, and release the grader's claim on it. Raises `StaleAnswerError`."""
    if entry.variant_id != entry.row.variant_id:
        raise StaleAnswerError("The student's paper has just changed.")
    confirm_answer(entry.row, entry.reading, grader.user, entry.revision)
    release_claims([entry.row.pk], grader)


def apply_reading_change(
    instance: AssignmentInstance, change: Callable[[], object], token: str
) -> GradePreview | None:
    """Run `change` atomically. If the student can see their mark, do so as `apply_with_preview` does."""
    assignment = instance.assignment
    if are_results_released(assignment):
        students = Membership.objects.filter(pk=instance.membership_id)
        return apply_with_preview(
            assignment.course, change, assignments=[assignment], students=students, token=token
        )
    with transaction.atomic():
        change()
    return None
