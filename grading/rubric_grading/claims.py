"""Claims, which keep a submission that one grader has open out of the other graders' queues.

Claims are taken under the assignment's lock, which saving a grade also holds. Two graders therefore never
get the same submission, and nobody gets one whose grade is being saved.
"""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from grading.locks import lock_assignment_marks
from grading.models import GradingClaim, ProblemInstance
from grading.rubric_grading.queries import GradingRows, delete_claim, upsert_claim
from grading.rubric_grading.queue import GradingQueue

CLAIM_DURATION = timedelta(minutes=10)


@transaction.atomic
def claim_next_submission(queue: GradingQueue, cursor: GradingRows | None) -> int | None:
    """Claim the submission that follows `cursor` in `queue`. Return its problem instance id, or None."""
    lock_assignment_marks(queue.assignment_problem.assignment)
    return claim_next_while_locked(queue, cursor)


def claim_next_while_locked(queue: GradingQueue, cursor: GradingRows | None) -> int | None:
    """Like `claim_next_submission`, in a transaction that already holds the assignment's lock."""
    if instance_id := queue.find_next_id(cursor, timezone.now()):
        _store_claim(instance_id, queue.grader)
    return instance_id


@transaction.atomic
def claim_instance(problem_instance: ProblemInstance, grader: Membership) -> None:
    """Take or renew the claim on `problem_instance`, unless another grader has it."""
    lock_assignment_marks(problem_instance.assignment_instance.assignment)
    claims = GradingClaim.objects.filter(pk=problem_instance.pk, expires_at__gt=timezone.now())
    if not claims.exclude(grader=grader).exists():
        _store_claim(problem_instance.pk, grader)


def _store_claim(instance_id: int, grader: Membership) -> None:
    # In an archived course nothing can be graded, and nothing is written.
    if grader.course.archived_at is None:
        upsert_claim(instance_id, grader, timezone.now() + CLAIM_DURATION)


def renew_claim(instance_id: int, grader: Membership) -> None:
    """Extend the claim on the problem instance `instance_id`, if `grader` has it."""
    grader.grading_claims.filter(pk=instance_id).update(expires_at=timezone.now() + CLAIM_DURATION)


def release_claims(instance_ids: Collection[int], grader: Membership) -> None:
    """Delete the claims that `grader` has on the problem instances `instance_ids`."""
    for instance_id in filter(None, instance_ids):
        delete_claim(instance_id, grader)
