"""Save what a grader entered on the grading page, and move through the queue."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from grading.assignments.manual_marks import MarkEdit, MarkTarget, save_marks
from grading.issuing.services import issue_assignment_instances
from grading.rubric_grading.claims import claim_next_submission, claim_next_while_locked, release_claims
from grading.rubric_grading.queries import GradingRows
from grading.rubric_grading.queue import GradingQueue
from grading.rubrics.services import GradeConflictError, GradeEdit, save_grade
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import BLANK
from grading.scanned_work.grades import convert_to_part_credit
from grading.scores.services import finalize_expired_quizzes

WITHDRAWAL_REASON = "The rubric grade counts instead"
OVERRIDE_CONFLICT_MESSAGE = "Someone has just typed a mark for this student. Check it and save again."


@dataclass(frozen=True)
class GradeEntry:
    """A grade, and what to do about a typed mark that would count instead."""

    edit: GradeEdit
    # The newest override that the page showed, or 0.
    override_id: int = 0
    withdraws_override: bool = False
    # Paper work: the grade becomes part credit, so that the reading of the answer counts.
    uses_reading: bool = False


def get_override_id(rows: GradingRows) -> int:
    """Return the id of the newest typed mark that counts instead of a grade, or 0."""
    return max((row.pk for row in (rows.problem_override, rows.total_override) if row), default=0)


@transaction.atomic
def save_entry(rows: GradingRows, entry: GradeEntry, grader: Membership) -> None:
    """Store `entry`, and release the grader's claim. Raises `GradeConflictError`, and then stores nothing."""
    problem_instance = rows.problem_instance
    instance = problem_instance.assignment_instance
    if get_override_id(rows) > entry.override_id:
        raise GradeConflictError(OVERRIDE_CONFLICT_MESSAGE)
    save_grade(problem_instance, entry.edit, grader)
    if entry.uses_reading and rows.paper_answer and not rows.is_marked_by_reading:
        convert_to_part_credit(problem_instance)
        instance.membership.audit_entries.create(
            assignment=instance.assignment,
            text=f"The reading of problem {problem_instance.label} counts, with its grade as part credit.",
            created_by=grader.user,
        )
    if entry.withdraws_override and rows.problem_override:
        target = MarkTarget(instance.assignment, problem_instance.assignment_problem)
        withdrawal = MarkEdit(instance.membership_id, format_points(rows.problem_override.points), BLANK)
        if save_marks(target, [withdrawal], grader, WITHDRAWAL_REASON):
            raise GradeConflictError(OVERRIDE_CONFLICT_MESSAGE)
    release_claims([problem_instance.pk], grader)


@transaction.atomic
def save_and_claim_next(
    rows: GradingRows, entry: GradeEntry, queue: GradingQueue, cursor: GradingRows | None
) -> int | None:
    """Save `entry` and claim the next submission with one commit. Return its problem instance id."""
    save_entry(rows, entry, queue.grader)
    return claim_next_while_locked(queue, cursor)


def enter_queue(queue: GradingQueue, cursor: GradingRows | None) -> int | None:
    """Claim the submission after `cursor`, and return its problem instance id, or None.

    At the start and the end of the queue, it first finalizes expired quizzes and issues missing copies.
    """
    if cursor and (instance_id := claim_next_submission(queue, cursor)):
        return instance_id
    assignment = queue.assignment_problem.assignment
    issue_assignment_instances(assignment, queue.students)
    finalize_expired_quizzes(assignment.assignment_instances.all(), timezone.now())
    return claim_next_submission(queue, cursor)
