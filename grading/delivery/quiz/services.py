"""Start a quiz, save its drafts, and submit it. Written text on homework is saved as a draft too."""

import unicodedata
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Literal

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from bayes_engine.documents import MAX_WRITTEN_LENGTH
from courses.rate_limits import RateLimit
from grading.delivery.late_entries.services import record_late_draft, retract_late_entries
from grading.delivery.rules import StudentAssignmentContext
from grading.delivery.selectors import is_blocked_until_confirmed
from grading.locks import lock_problem_instances
from grading.models import AssignmentInstance, LateEntry, ProblemInstance
from grading.scores.drafts import DraftUpdate, write_draft
from grading.scores.services import finalize_quizzes, reopen_quizzes, submit_drafts

# The window is short, because a student who has mistyped is losing time.
ACCESS_CODE_RATE_LIMIT = RateLimit("access code attempts by instance", 10, timedelta(minutes=2))

# conflict: a newer entry is stored. refused: it is late, and the problem's limit of late entries is reached.
# The last three apply only to written work, and are explained in `REFUSAL_MESSAGES`.
type SaveOutcome = Literal["saved", "late", "conflict", "refused", "too-long", "needs-consent", "closed"]

REFUSAL_MESSAGES: Mapping[SaveOutcome, str] = {
    "conflict": "Another tab or device has saved a different text.",
    "refused": "It has closed, and this problem has too many late answers.",
    "too-long": f"The text is longer than {MAX_WRITTEN_LENGTH:,} characters. Shorten it, or upload a file.",
    "needs-consent": "The due time has passed, and this change would make your on-time work late.",
    "closed": "You have seen the solution, so this work can no longer be changed.",
}


class AccessCodeError(Exception):
    """The access code was not accepted. The message is for the student."""


def start_quiz(student_context: StudentAssignmentContext, access_code: str) -> bool:
    """Start the timer, unless another request has. Return False if the student may not start now.

    Raises `AccessCodeError` for a rejected `access_code`.
    """
    dates, now = student_context.dates, student_context.now
    if not (student_context.is_awaiting_start and dates.is_open(now)):
        return False
    if is_blocked_until_confirmed(student_context):
        return False
    if student_context.assignment.access_code:
        _check_access_code(student_context, access_code)
    # The time that the request waited in the server is not deducted from the time limit.
    started_at = max(now, min(timezone.now(), dates.closes_at))
    unstarted = AssignmentInstance.objects.filter(pk=student_context.assignment_instance.pk, started_at=None)
    unstarted.update(started_at=started_at)
    return True


def _check_access_code(student_context: StudentAssignmentContext, access_code: str) -> None:
    if not access_code.strip():
        raise AccessCodeError("Type the access code that the staff gave you.")
    # Counted before the comparison, so that concurrent guesses cannot exceed the limit.
    if not ACCESS_CODE_RATE_LIMIT.consume(str(student_context.assignment_instance.pk)):
        raise AccessCodeError("You have tried too many wrong codes. Wait two minutes, then try again.")
    if not constant_time_compare(
        _normalize_code(access_code), _normalize_code(student_context.assignment.access_code)
    ):
        raise AccessCodeError("That is not the access code. Check it with the staff and try again.")


def _normalize_code(access_code: str) -> str:
    return "".join(unicodedata.normalize("NFKC", access_code).casefold().split())


def sync_quiz_state(student_context: StudentAssignmentContext) -> None:
    """Finalize the student's quiz if it has expired, or reopen it if their time has been extended.

    It updates `student_context.assignment_instance`, and makes no query if neither applies.
    """
    instance, dates, now = student_context.assignment_instance, student_context.dates, student_context.now
    if not student_context.assignment.is_quiz or instance.started_at is None:
        return
    if instance.marked_at is None:
        if dates.is_expired(now):
            finalize_quizzes([instance.pk], now)
            instance.refresh_from_db()
        return
    # A queued request may have had time left on arrival only, which is no reason to reopen.
    has_time_left = student_context.has_time_left and not dates.is_closed(timezone.now())
    if has_time_left and not (instance.submitted_at or instance.solutions_seen):
        reopen_quizzes(AssignmentInstance.objects.filter(pk=instance.pk, submitted_at=None))
        instance.refresh_from_db()


def save_entry(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    update: DraftUpdate,
    *,
    has_consent: bool = False,
) -> SaveOutcome:
    """Store `update` as the draft if it arrived in time, else as a late entry. Call `sync_quiz_state` first.

    Afterwards `problem_instance` holds the stored draft. An entry for an open quiz takes one query, unless it
    is written work. `has_consent` is whether the student has agreed to make on-time work late.
    """
    is_written = problem_instance.assignment_problem.is_manually_graded
    if is_written and len(update.text) > MAX_WRITTEN_LENGTH:
        return "too-long"
    is_closed = student_context.dates.is_closed(update.received_at)
    if not (is_closed or is_written) and write_draft(problem_instance, update):
        return "saved"
    with transaction.atomic():
        lock_draft(student_context, problem_instance, update.received_at)
        is_changed = is_written and update.text != problem_instance.draft
        if is_changed and (refusal := find_refusal(student_context, problem_instance, has_consent)):
            return refusal
        if update.is_newer_than(problem_instance) and is_in_time(student_context, update.received_at):
            _amend_draft(student_context, problem_instance, update)
        if problem_instance.draft == update.text:
            # After an extension for homework, the student can still choose to use a late text.
            if is_closed or student_context.assignment_instance.marked_at:
                retract_late_entries(problem_instance, update)
            return "saved"
        if not update.is_newer_than(problem_instance):
            return "conflict"
        return "late" if record_late_draft(student_context, problem_instance, update) else "refused"


def lock_draft(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, received_at: datetime
) -> None:
    """Lock and reload both instances, for a change that arrived at `received_at`. Needs a transaction."""
    instance = student_context.assignment_instance
    # Late entries exist only for finalized quizzes, so `reopen_quizzes` finds every one.
    if student_context.assignment.is_quiz and student_context.dates.is_closed(received_at):
        finalize_quizzes([instance.pk], received_at)
    _lock_instance(student_context)
    problem_instance.refresh_from_db(from_queryset=lock_problem_instances())
    if instance.started_at is None and student_context.assignment.is_homework:
        instance.started_at = received_at
        instance.save(update_fields=["started_at"])


def find_refusal(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, has_consent: bool
) -> SaveOutcome | None:
    """Return why the student may not change this written work, or None if they may."""
    work = student_context.get_written_work(problem_instance)
    if work.is_solution_shown:
        return "closed"
    return "needs-consent" if work.needs_consent and not has_consent else None


@transaction.atomic
def save_form_entries(
    student_context: StudentAssignmentContext,
    texts: Mapping[str, str],
    rendered_texts: Mapping[str, str],
    consent_numbers: Collection[str] = (),
) -> dict[ProblemInstance, SaveOutcome]:
    """Store `texts`, keyed by row number, and return the outcome for each row whose text was not stored.

    A form has no sequence numbers, only `rendered_texts`: the drafts that it was rendered with. If a draft
    has changed since, as when a second POST overtakes the first, the entry that arrived last is kept. Written
    text never replaces a text that its form did not show.
    """
    _lock_instance(student_context)
    failures: dict[ProblemInstance, SaveOutcome] = {}
    rows = lock_problem_instances().filter(assignment_instance=student_context.assignment_instance)
    for problem_instance in rows.filter(number__in=texts).order_by("number"):
        if not student_context.has_draft(problem_instance):
            continue
        number, draft, draft_at = (
            str(problem_instance.number),
            problem_instance.draft,
            problem_instance.draft_at,
        )
        has_changed = draft not in (rendered_texts.get(number, draft), texts[number])
        update = DraftUpdate.create_successor(problem_instance, texts[number], student_context.now)
        is_overtaken = draft_at is not None and draft_at > student_context.now
        if has_changed and (is_overtaken or problem_instance.assignment_problem.is_manually_graded):
            failures[problem_instance] = "conflict"
            continue
        outcome = save_entry(student_context, problem_instance, update, has_consent=number in consent_numbers)
        if outcome not in ("saved", "late"):
            failures[problem_instance] = outcome
    return failures


def _lock_instance(student_context: StudentAssignmentContext) -> None:
    student_context.assignment_instance.refresh_from_db(
        from_queryset=AssignmentInstance.objects.select_for_update()
    )


def is_in_time(student_context: StudentAssignmentContext, received_at: datetime) -> bool:
    """Return whether a change that arrived at `received_at` counts. Call `lock_draft` first."""
    marked_at = student_context.assignment_instance.marked_at
    if student_context.dates.is_closed(received_at):
        return False
    if marked_at is None:
        return True
    # After a step back of the server's clock, an entry copied from the solutions would seem to be in time.
    has_clock_stepped_back = timezone.now() < marked_at
    return received_at < marked_at and not (
        has_clock_stepped_back and student_context.assignment_instance.solutions_seen
    )


def _amend_draft(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, update: DraftUpdate
) -> None:
    """Store an entry that arrived in time, even if the quiz was finalized while it waited."""
    is_locked = problem_instance.is_draft_locked
    due_at = student_context.get_written_work(problem_instance).due_at
    if not write_draft(problem_instance, update, is_draft_locked=is_locked, due_at=due_at):
        return
    if is_locked:
        submit_drafts(ProblemInstance.objects.filter(pk=problem_instance.pk), update.received_at)
    if is_locked or student_context.assignment.is_homework:
        # The page's retry of this same entry may have been stored as late.
        pending = problem_instance.late_entries.filter(status=LateEntry.Status.PENDING, file=None)
        pending.filter(text=update.text).delete()


@transaction.atomic
def submit_quiz(student_context: StudentAssignmentContext) -> None:
    """Record the student's submission of the quiz, and finalize it."""
    instance_id, now = student_context.assignment_instance.pk, student_context.now
    AssignmentInstance.objects.filter(pk=instance_id, submitted_at=None).update(submitted_at=now)
    finalize_quizzes([instance_id], now)
