"""Propose, preview, confirm and apply a regrade. Each step is idempotent and commits in one transaction."""

import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from bayes_engine import ProblemError
from courses.models import Membership, Role
from grading.issuing.printed_papers import save_remedies
from grading.issuing.services import issue_assignment_instances
from grading.locks import lock_assignment_marks
from grading.models import (
    AssignmentProblem,
    AuditEntry,
    PaperAnswer,
    ProblemInstance,
    Regrade,
    RegradeChange,
    RegradedSubmission,
    Remedy,
)
from grading.previews.rules import GradePreview
from grading.printing.services import refresh_print_files
from grading.regrades.grade_comparison import get_one_row_per_student, list_effective_rows, restore_preview
from grading.regrades.planner import ProgressCallback, plan_regrade
from grading.regrades.rules import find_part_mismatch
from grading.regrades.selectors import (
    Checkpoint,
    capture_checkpoint,
    find_active_students,
    load_course_settings,
)
from grading.regrades.updates import PartUpdate, RegradePlan, list_part_updates
from grading.rubrics.transfers import update_source_items
from grading.scores.regraded_attempts import RegradedVerdict
from jobs.enums import QueueName
from jobs.services import enqueue_job
from practice.models import ProblemVersion
from practice.services import BATCH_SIZE, save_rekeyed_variants

Effect = RegradeChange.Effect
type TransactionFactory = Callable[[], AbstractContextManager[None]]

REGRADE_JOB = "regrade"
# A regrade of this size takes under a second. A larger one runs as a job. Students count once for each part.
MAX_SYNCHRONOUS_STUDENTS = 150
# A regrade of this size takes a few seconds, and does not wait for bulk work.
MAX_INTERACTIVE_STUDENTS = 600
# Planning starts again if the course's settings change during it, up to this many attempts in all.
MAX_PLANNING_ATTEMPTS = 3
# Students who answered during planning are planned again without the lock, until at most this many remain.
MAX_STUDENTS_UNDER_LOCK = 50
MAX_CATCH_UP_PASSES = 3

OUTDATED_MESSAGE = "This problem was changed again after this preview was made. Make a new one."
# `is_preview_stale` compares stored errors with this text, so a change needs a data migration.
GRADES_CHANGED_MESSAGE = (
    "Grades have changed since this preview was made, so it no longer shows what would happen."
)
REPLACED_MESSAGE = "You have made a newer preview for this problem."
DISCARDED_MESSAGE = "This preview was discarded."

_ROW_FIELDS = [field.attname for field in RegradeChange._meta.concrete_fields if not field.primary_key]


def propose_regrade(
    assignment_problem: AssignmentProblem,
    action: str,
    version: ProblemVersion,
    reason: str,
    instructor: Membership,
    remedy: str = Remedy.CREDIT,
    *,
    is_whole_problem: bool = False,
) -> Regrade:
    """Create and return a regrade, and calculate its preview or queue a job that does.

    If `assignment_problem` is a part, a void or restore applies to that part unless `is_whole_problem`, and a
    new version applies to every part. This cancels the instructor's earlier previews of the problem. A
    preview is immutable, so its id identifies its effects.
    """
    first_part = assignment_problem.load_parts()[0]
    with transaction.atomic():
        _cancel_previews(
            first_part.regrades.filter(confirmed_at=None, created_by=instructor.user), REPLACED_MESSAGE
        )
        regrade = first_part.regrades.create(
            part="" if is_whole_problem else assignment_problem.part,
            action=action,
            old_version_id=assignment_problem.version_id,
            version=version,
            reason=reason,
            remedy=remedy,
            has_totals=True,
            created_by=instructor.user,
        )
        is_queued = _enqueue_if_large(regrade, "preview")
    if not is_queued:
        run_regrade(regrade.pk)
    return regrade


def is_preview_stale(regrade: Regrade) -> bool:
    """Return whether the same change can be previewed again, but this preview cannot be confirmed."""
    is_legacy_preview = regrade.previewed_at and not (
        regrade.has_totals or regrade.applied_at or regrade.error
    )
    return regrade.error == GRADES_CHANGED_MESSAGE or bool(is_legacy_preview)


def repeat_preview(regrade: Regrade, instructor: Membership, remedy: str) -> Regrade:
    """Return a new preview of the same change, or `regrade` if the change is no longer open."""
    if (regrade.confirmed_at or regrade.error) and not is_preview_stale(regrade):
        return regrade
    if regrade.assignment_problem.regrades.filter(applied_at__gt=regrade.created_at).exists():
        Regrade.objects.filter(pk=regrade.pk).update(error=OUTDATED_MESSAGE)
        return regrade
    return propose_regrade(
        regrade.chosen_part or regrade.assignment_problem,
        regrade.action,
        regrade.version,
        regrade.reason,
        instructor,
        remedy,
        is_whole_problem=not regrade.part,
    )


def get_regrade_preview(regrade: Regrade, *, allows_decreases: bool) -> GradePreview:
    """Return what `confirm_regrade` would do with `allows_decreases` or, once it is applied, what it did."""
    rows = regrade.changes.select_related("problem_instance__assignment_instance__membership")
    return _build_effective_preview(regrade, rows, allows_decreases=allows_decreases)


def _build_effective_preview(
    regrade: Regrade, rows: Iterable[RegradeChange], *, allows_decreases: bool
) -> GradePreview:
    """Return the preview of the students' `rows` that take effect with `allows_decreases`."""
    student_rows = [row for row in rows if row.student.role == Role.STUDENT]
    effective_rows = list_effective_rows(student_rows, allows_decreases=allows_decreases)
    changes = restore_preview(regrade.assignment_problem.assignment, effective_rows).changes
    return GradePreview(changes, len(get_one_row_per_student(student_rows)) - len(changes))


def confirm_regrade(regrade: Regrade, instructor: Membership, *, allows_decreases: bool) -> None:
    """Confirm a previewed regrade, and apply it or queue a job that does.

    Only the first confirmation is recorded. A later one resumes a regrade that was interrupted.
    """
    with transaction.atomic():
        ready = Regrade.objects.filter(pk=regrade.pk, previewed_at__isnull=False, applied_at=None, error="")
        ready.filter(confirmed_at=None).update(
            confirmed_at=timezone.now(), allows_decreases=allows_decreases, created_by=instructor.user
        )
        if not ready.exists() or _enqueue_if_large(regrade, "apply"):
            return
    run_regrade(regrade.pk)


@transaction.atomic
def discard_preview(regrade: Regrade) -> None:
    """Cancel the preview of `regrade`, unless it has been confirmed."""
    _cancel_previews(Regrade.objects.filter(pk=regrade.pk, confirmed_at=None), DISCARDED_MESSAGE)


def _cancel_previews(regrades: QuerySet[Regrade], error: str) -> None:
    """Delete the changes of `regrades` and store `error`, which tells a second tab why it cannot confirm."""
    ids = list(regrades.select_for_update().filter(applied_at=None, error="").values_list("pk", flat=True))
    Regrade.objects.filter(pk__in=ids).update(error=error)
    RegradeChange.objects.filter(regrade__in=ids).delete()


def _enqueue_if_large(regrade: Regrade, step: str) -> bool:
    enrolled = regrade.assignment_problem.assignment.course.memberships.filter(
        role=Role.STUDENT, dropped=False
    )
    student_count = max(enrolled.count(), regrade.assignment_problem.problem_instances.count())
    size = student_count * len(regrade.affected_parts)
    if size <= MAX_SYNCHRONOUS_STUDENTS:
        return False
    job = enqueue_job(
        REGRADE_JOB,
        {"regrade": regrade.pk},
        title=str(regrade),
        key=f"regrade:{regrade.pk}:{step}",
        queue_name=QueueName.INTERACTIVE if size <= MAX_INTERACTIVE_STUDENTS else QueueName.BULK,
    )
    Regrade.objects.filter(pk=regrade.pk).update(job=job)
    return True


def run_regrade(
    regrade_id: int,
    commit: TransactionFactory = transaction.atomic,
    progress: ProgressCallback = lambda completed, total: None,
) -> None:
    """Preview a new regrade, or apply a confirmed one. Planning, the slow part, holds no lock.

    `commit` opens each write transaction. A failure is stored in `Regrade.error`.
    """
    if not (regrade := _get_pending_regrade(regrade_id)):
        return
    try:
        error = _run_next_step(regrade, commit, progress)
    except ProblemError as problem_error:
        error = f"This version cannot mark the numbers that were issued. {problem_error}"
    if error:
        with commit():
            _cancel_previews(Regrade.objects.filter(pk=regrade_id), error)


def _run_next_step(regrade: Regrade, commit: TransactionFactory, progress: ProgressCallback) -> str:
    """Return why `regrade` must be cancelled, or an empty string."""
    if regrade.confirmed_at:
        attempt_count = MAX_PLANNING_ATTEMPTS if regrade.has_totals else 0
        is_finished = any(_try_to_apply(regrade, commit, progress) for _ in range(attempt_count))
        return "" if is_finished else GRADES_CHANGED_MESSAGE
    if regrade.action == Regrade.Action.REKEY and (
        mismatch := find_part_mismatch(regrade.parts, regrade.version.problem)
    ):
        return mismatch
    _store_preview(regrade, commit, progress)
    return ""


def _get_pending_regrade(regrade_id: int) -> Regrade | None:
    regrade = (
        Regrade.objects.select_related("assignment_problem__assignment__course", "version")
        .filter(pk=regrade_id)
        .first()
    )
    return regrade if regrade and regrade.is_pending else None


def _issue_missing_instances(regrade: Regrade) -> None:
    """Issue the assignment, because an exemption from a void or a restore is stored on a problem instance."""
    assignment = regrade.assignment_problem.assignment
    condition = Q(pk__in=assignment.overrides.values("membership"))
    if regrade.action != Regrade.Action.REKEY:
        condition |= Q(role=Role.STUDENT, dropped=False)
    issue_assignment_instances(assignment, assignment.course.memberships.filter(condition))


def _store_preview(regrade: Regrade, commit: TransactionFactory, progress: ProgressCallback) -> None:
    _issue_missing_instances(regrade)
    plan = plan_regrade(regrade, None, progress)
    with commit():
        lock_assignment_marks(regrade.assignment_problem.assignment)
        pending = Regrade.objects.filter(pk=regrade.pk, previewed_at=None, error="")
        if pending.update(previewed_at=timezone.now(), has_totals=True):
            # A student may have been erased, or their paper replaced, during planning.
            instances = ProblemInstance.objects.filter(assignment_problem__in=regrade.affected_parts)
            problem_instance_ids = set(instances.values_list("pk", flat=True))
            _save_changes(
                regrade,
                {
                    pk: update
                    for pk, update in plan.items()
                    if update.parts[0].problem_instance.pk in problem_instance_ids
                },
                {},
            )


def _try_to_apply(confirmed: Regrade, commit: TransactionFactory, progress: ProgressCallback) -> bool:
    """Apply or cancel the regrade. Return False if changed course settings require a new plan."""
    _issue_missing_instances(confirmed)
    checkpoint = capture_checkpoint(confirmed.assignment_problem)
    if not (regrade := _get_pending_regrade(confirmed.pk)):
        return True
    stored_rows = {
        row.problem_instance_id: row
        for row in regrade.changes.select_related("problem_instance__assignment_instance__membership")
    }
    expected_token = _build_effective_preview(
        regrade, stored_rows.values(), allows_decreases=regrade.allows_decreases
    ).token
    decreases = {
        pk for pk, row in stored_rows.items() if regrade.allows_decreases and row.effect == Effect.DECREASE
    }
    unfinished_ids = _find_unfinished_quiz_instances(regrade, stored_rows.values())
    course_settings, plan = checkpoint.course_settings, plan_regrade(regrade, decreases, progress)
    for _ in range(MAX_CATCH_UP_PASSES):
        previous, checkpoint = checkpoint, capture_checkpoint(regrade.assignment_problem)
        if _update_plan(regrade, plan, decreases, previous) <= MAX_STUDENTS_UNDER_LOCK:
            break

    with commit():
        lock_assignment_marks(regrade.assignment_problem.assignment)
        if not _get_pending_regrade(regrade.pk):
            return True
        if load_course_settings(regrade.assignment_problem) != course_settings:
            return False
        _update_plan(regrade, plan, decreases, checkpoint)
        rows = (
            part.change for part in list_part_updates(plan) if part.problem_instance.pk not in unfinished_ids
        )
        if _build_effective_preview(regrade, rows, allows_decreases=True).token != expected_token:
            _cancel_previews(Regrade.objects.filter(pk=regrade.pk), GRADES_CHANGED_MESSAGE)
            return True
        _save_changes(regrade, plan, stored_rows)
        _apply_plan(regrade, plan)
        _cancel_previews(regrade.assignment_problem.regrades.all(), OUTDATED_MESSAGE)
    return True


def _find_unfinished_quiz_instances(regrade: Regrade, rows: Iterable[RegradeChange]) -> set[int]:
    """Return the ids of quiz problem instances that had no score at the preview.

    Submitting them must not make the preview stale, or a quiz could not be regraded while the class submits
    it. None of them can lose marks.
    """
    states = ("scheduled", "open", "sitting") if regrade.assignment_problem.assignment.is_quiz else ()
    return {
        row.problem_instance_id for row in rows if row.effect == Effect.NONE and row.state_before in states
    }


def _update_plan(regrade: Regrade, plan: RegradePlan, decreases: Collection[int], since: Checkpoint) -> int:
    """Plan again for the students whose work is newer than `since`, and return how many there are."""
    if not (student_ids := find_active_students(regrade.assignment_problem, since)):
        return 0
    updates = plan_regrade(regrade, decreases, student_ids=student_ids)
    for student_id in student_ids:
        plan.pop(student_id, None)
    plan.update(updates)
    return len(updates)


def _save_changes(regrade: Regrade, plan: RegradePlan, stored_rows: Mapping[int, RegradeChange]) -> None:
    """Replace the `RegradeChange` rows that differ from `plan`. `stored_rows` is by problem instance id."""
    rows = {part.problem_instance.pk: part.change for part in list_part_updates(plan)}
    unchanged_ids = {pk for pk, row in stored_rows.items() if pk in rows and _has_same_values(row, rows[pk])}
    regrade.changes.filter(problem_instance__in=stored_rows.keys() - unchanged_ids).delete()
    new_rows = (row for pk, row in rows.items() if pk not in unchanged_ids)
    RegradeChange.objects.bulk_create(new_rows, batch_size=BATCH_SIZE)


def _has_same_values(first: RegradeChange, second: RegradeChange) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in _ROW_FIELDS)


def _apply_plan(regrade: Regrade, plan: RegradePlan) -> None:
    """Store `plan` and mark `regrade` as applied. The caller holds the lock, so this must be fast."""
    if regrade.action == Regrade.Action.REKEY:
        _save_new_keys(regrade, plan)
    else:
        _save_void(regrade, plan)
    Regrade.objects.filter(pk=regrade.pk).update(applied_at=timezone.now())
    AuditEntry.objects.create(
        assignment=regrade.assignment_problem.assignment,
        text=f"{regrade}. {regrade.reason}",
        created_by_id=regrade.created_by_id,
    )
    refresh_print_files(regrade.assignment_problem.assignment)


def _save_new_keys(regrade: Regrade, plan: RegradePlan) -> None:
    parts = list_part_updates(plan)
    _reopen_machine_readings(parts)
    save_rekeyed_variants(part.rekeyed_variant for part in parts if part.rekeyed_variant)
    RegradedSubmission.objects.bulk_create(
        (row for part in parts for row in part.build_regraded_submissions()),
        batch_size=BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["submission"],
        update_fields=["revision", *RegradedVerdict._fields],
    )
    save_remedies({part.problem_instance.pk: part.remedy for part in parts if part.remedy})
    old_problems = {row.pk: row.problem for row in regrade.parts}
    rows = AssignmentProblem.objects.filter(pk__in=old_problems)
    rows.update(version=regrade.version)
    for row in rows:
        update_source_items(row, old_problems[row.pk])


def _reopen_machine_readings(parts: Iterable[PartUpdate]) -> None:
    """Send to review each machine-read answer that would lose its mark. It keeps the mark until then."""
    losing = {part.problem_instance.pk: part for part in parts if part.is_losing_answer}
    unconfirmed_states = (PaperAnswer.State.ACCEPTED, PaperAnswer.State.REOPENED)
    answers = PaperAnswer.objects.filter(pk__in=losing, state__in=unconfirmed_states)
    for pk in answers.values_list("pk", flat=True):
        losing[pk].retain_accepted_answers()
    answers.update(state=PaperAnswer.State.REOPENED, revision=uuid.uuid4())


def _save_void(regrade: Regrade, plan: RegradePlan) -> None:
    is_void = regrade.action == Regrade.Action.VOID
    changed_ids = [row.pk for row in regrade.affected_parts if row.void != is_void]
    AssignmentProblem.objects.filter(pk__in=changed_ids).update(void=is_void)
    instances = ProblemInstance.objects.filter(assignment_problem__in=changed_ids)
    instances.exclude(remedy__kind=Remedy.VOID).update(void=None)
    exempt_ids = [part.problem_instance.pk for part in list_part_updates(plan) if part.is_void != is_void]
    instances.filter(pk__in=exempt_ids).update(void=not is_void)
