"""Store answers that arrived late, and apply the staff's decisions about them."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from grading.delivery.late_entries.selectors import get_answers_before_entry, get_visible_late_entries
from grading.delivery.rules import StudentAssignmentContext
from grading.locks import lock_assignment_marks
from grading.models import Assignment, AssignmentInstance, AuditEntry, LateEntry, ProblemInstance
from grading.models.instances import ACCEPTABLE_STATUSES, MAX_LATE_ENTRIES
from grading.rules.formatting import format_duration
from grading.rules.scoring import calculate_max_attempts
from grading.scores.drafts import DraftUpdate
from grading.scores.release import are_homework_solutions_released, get_released_assignment_ids
from grading.scores.selectors import get_score
from grading.scores.services import apply_late_entry, submit_drafts
from practice.rules import Policy
from practice.services import submit_answer

Status = LateEntry.Status


def record_late_draft(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, update: DraftUpdate
) -> bool:
    """Store `update` as a late entry. Return False if `MAX_LATE_ENTRIES` is reached.

    The caller must have locked the assignment instance, and finalized it if it is a quiz.
    """
    stored = list(problem_instance.late_entries.filter(file=None))
    is_retry = any((other.text, other.sequence) == (update.text, update.sequence) for other in stored)
    acceptable = [other for other in stored if other.is_acceptable]
    if is_retry or (acceptable and acceptable[-1].text == update.text):
        return True
    entry = build_late_entry(student_context, problem_instance, update.received_at)
    entry.text, entry.sequence = update.text, update.sequence
    # Accepted entries are not counted, because each took a decision by staff.
    counted = [other for other in stored if other.status != LateEntry.Status.ACCEPTED]
    if len(counted) >= MAX_LATE_ENTRIES:
        if not _can_replace(counted[-1], entry):
            return False
        counted[-1].delete()
    entry.save()
    return True


def build_late_entry(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, received_at: datetime
) -> LateEntry:
    """Return an unsaved entry without text or file, which records the circumstances at `received_at`."""
    assignment, instance = student_context.assignment, student_context.assignment_instance
    dates = student_context.dates
    if assignment.is_homework:
        is_released = are_homework_solutions_released(assignment, dates, received_at)
    else:
        is_released = assignment.pk in get_released_assignment_ids([assignment], received_at)
    return LateEntry(
        problem_instance=problem_instance,
        received_at=received_at,
        deadline_at=min(dates.closes_at, instance.marked_at or received_at, received_at),
        solutions_released=is_released,
        solutions_seen=instance.solutions_seen,
    )


def _can_replace(old: LateEntry, new: LateEntry) -> bool:
    """Return whether `new` may replace `old`. One from before the release of solutions must remain."""
    return old.status == LateEntry.Status.SUPERSEDED or (
        old.status == LateEntry.Status.PENDING
        and old.sequence <= new.sequence
        and (old.solutions_released, old.solutions_seen) == (new.solutions_released, new.solutions_seen)
    )


def retract_late_entries(problem_instance: ProblemInstance, update: DraftUpdate) -> None:
    """Supersede the late entries that precede `update`, which returns to the text that counts."""
    earlier = problem_instance.late_entries.filter(
        status__in=ACCEPTABLE_STATUSES, file=None, sequence__lt=update.sequence
    )
    earlier.update(status=LateEntry.Status.SUPERSEDED, decided_at=update.received_at)


def decide_late_entries(
    assignment: Assignment, entry_ids: Iterable[int], staff: Membership, *, accept: bool
) -> Counter[Status]:
    """Accept or decline `entry_ids` in the order in which they were typed, and count the new statuses.

    Entries that are already decided, or hidden from `staff`, are skipped.
    """
    entries = get_visible_late_entries(staff).filter(
        pk__in=entry_ids, problem_instance__assignment_instance__assignment=assignment
    )
    statuses = (
        _decide_entry(assignment, pk, assignment_instance_id, staff, accept=accept)
        for pk, assignment_instance_id in list(
            entries.values_list("pk", "problem_instance__assignment_instance_id")
        )
    )
    return Counter(status for status in statuses if status)


@transaction.atomic
def _decide_entry(
    assignment: Assignment, pk: int, assignment_instance_id: int, staff: Membership, *, accept: bool
) -> Status | None:
    # Wait for any regrade, so that the entry is marked against the current key.
    lock_assignment_marks(assignment)
    assignment_instance = (
        AssignmentInstance.objects.select_for_update().filter(pk=assignment_instance_id).first()
    )
    entry = LateEntry.objects.select_related("problem_instance__variant").filter(pk=pk).first()
    if not (
        assignment_instance and entry and (entry.is_acceptable if accept else entry.status == Status.PENDING)
    ):
        return None
    if not accept:
        status = Status.DECLINED
    elif assignment.is_quiz:
        status = Status.ACCEPTED
        apply_late_entry(entry)
        submit_drafts(ProblemInstance.objects.filter(pk=entry.problem_instance_id), entry.received_at)
    elif entry.problem_instance.assignment_problem.is_manually_graded:
        status = _amend_homework_work(assignment, assignment_instance.membership, entry)
    else:
        status = _submit_homework_answer(assignment, assignment_instance.membership, entry)
    entry.status, entry.decided_by, entry.decided_at = status, staff.user, timezone.now()
    entry.save()
    if status != Status.SUPERSEDED:
        lateness = format_duration(entry.lateness)
        label = entry.problem_instance.label
        subject = "a file for" if entry.file_id else "an answer to"
        text = f"{status.label} {subject} problem {label} that arrived {lateness} late."
        AuditEntry.objects.create(
            assignment=assignment,
            membership_id=assignment_instance.membership_id,
            text=text,
            created_by=staff.user,
        )
    return status


def _amend_homework_work(assignment: Assignment, student: Membership, entry: LateEntry) -> Status:
    """Apply `entry` to written work, unless it is a text that the student replaced during an extension."""
    draft_at = entry.problem_instance.draft_at
    if not entry.file_id and draft_at and draft_at > entry.received_at:
        return Status.SUPERSEDED
    apply_late_entry(entry, get_score(assignment, student).dates)
    return Status.ACCEPTED


def _submit_homework_answer(assignment: Assignment, student: Membership, entry: LateEntry) -> Status:
    """Use one attempt, dated at the student's close, so that any late penalty applies."""
    issued_variant = entry.problem_instance.variant
    # In memory only. A solution that the student opened after the entry arrived does not block the entry.
    issued_variant.solution_shown = False
    result = submit_answer(
        issued_variant,
        entry.text,
        Policy(max_attempts=calculate_max_attempts(assignment, issued_variant), shows_verdicts=True),
        author_id=student.user_id,
        received_at=min(entry.received_at, get_score(assignment, student).dates.closes_at),
        earlier_answers=get_answers_before_entry(entry),
    )
    return Status.ACCEPTED if result.status == "marked" else Status.SUPERSEDED
