"""Change written work other than by typing: its files, its on-time version and its late entries.

Each function raises `ChangeRefusedError`. `has_consent` is as in `save_entry`.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from courses.rate_limits import RateLimit
from grading.delivery.late_entries.services import build_late_entry
from grading.delivery.quiz.services import (
    REFUSAL_MESSAGES,
    SaveOutcome,
    find_refusal,
    is_in_time,
    lock_draft,
    save_entry,
)
from grading.delivery.rules import StudentAssignmentContext
from grading.models import AnswerFile, LateEntry, ProblemInstance
from grading.models.instances import ACCEPTABLE_STATUSES
from grading.scores.drafts import DraftUpdate, write_draft
from grading.uploads.limits import UploadError
from grading.uploads.services import store_upload
from grading.written.rules import MAX_ANSWER_BYTES, MAX_ANSWER_FILES
from grading.written.selectors import get_current_files
from grading.written.services import store_version
from jobs.storage.services import calculate_digest

UPLOAD_RATE_LIMIT = RateLimit("uploads by membership", 60, timedelta(minutes=10))


class ChangeRefusedError(Exception):
    """The work was not changed. The message is for the student."""

    def __init__(self, message: str, outcome: SaveOutcome = "refused") -> None:
        super().__init__(message)
        self.outcome = outcome


def add_file(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    name: str,
    content: bytes,
    *,
    index: int = 0,
    has_consent: bool = False,
) -> SaveOutcome:
    """Add the file if it arrived in time, else store it as a late entry. A repeat changes nothing.

    `index` orders the files of one request. Call it outside any transaction. It also raises `StorageError`.
    """
    digest = calculate_digest(content)
    if get_current_files(problem_instance).filter(upload_digest=digest).exists():
        return "saved"
    # Checked here for a quick refusal, and again under the lock.
    _check_change(student_context, problem_instance, has_consent)
    _check_capacity(student_context, problem_instance, digest)
    if not UPLOAD_RATE_LIMIT.consume(str(student_context.membership.pk)):
        raise ChangeRefusedError(
            f"You have uploaded {UPLOAD_RATE_LIMIT.max_count} files in ten minutes. "
            f"Try again in {UPLOAD_RATE_LIMIT.get_seconds_until_reset()} seconds."
        )
    try:
        file = store_upload(
            problem_instance, name, content, student_context.now + timedelta(microseconds=index)
        )
    except UploadError as error:
        raise ChangeRefusedError(str(error)) from error
    return _attach_file(student_context, problem_instance, file, has_consent)


@transaction.atomic
def _attach_file(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    file: AnswerFile,
    has_consent: bool,
) -> SaveOutcome:
    now = student_context.now
    lock_draft(student_context, problem_instance, now)
    if get_current_files(problem_instance).filter(pk=file.pk).exists():
        return "saved"
    # A file that was removed earlier is reused, and the lock stops it from being pruned.
    if not AnswerFile.objects.select_for_update().filter(pk=file.pk).values_list("pk"):
        raise ChangeRefusedError("The file could not be stored. Try again.")
    _check_change(student_context, problem_instance, has_consent)
    _check_capacity(student_context, problem_instance, file.upload_digest, file.content.size)
    late_entries = file.late_entries.filter(status__in=ACCEPTABLE_STATUSES)
    if is_in_time(student_context, now):
        _change_files(student_context, problem_instance, added_file_ids=[file.pk])
        late_entries.update(status=LateEntry.Status.SUPERSEDED, decided_at=now)
        return "saved"
    if not late_entries.exists():
        entry = build_late_entry(student_context, problem_instance, now)
        entry.file = file
        entry.save()
    return "late"


@transaction.atomic
def remove_file(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    file_id: str,
    *,
    has_consent: bool = False,
) -> None:
    """Remove the file `file_id` from the work. Do nothing if the work does not have it."""
    lock_draft(student_context, problem_instance, student_context.now)
    if file_ids := [file.pk for file in get_current_files(problem_instance) if str(file.pk) == file_id]:
        _check_in_time(student_context, student_context.now)
        _check_change(student_context, problem_instance, has_consent)
        _change_files(student_context, problem_instance, removed_file_ids=file_ids)


@transaction.atomic
def restore_on_time_version(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance
) -> None:
    """Undo the changes that were made in the late window. Do nothing if there are none."""
    now = student_context.now
    lock_draft(student_context, problem_instance, now)
    work = student_context.get_written_work(problem_instance)
    if (version := work.restorable_version) is None:
        return
    _check_in_time(student_context, now)
    _check_change(student_context, problem_instance, has_consent=True)
    file_ids = set(version.files.values_list("pk", flat=True))
    store_version(
        problem_instance,
        now,
        work.due_at,
        text=version.text,
        added_file_ids=file_ids,
        removed_file_ids={file.pk for file in work.files} - file_ids,
    )
    write_draft(problem_instance, DraftUpdate.create_successor(problem_instance, version.text, now))


@transaction.atomic
def adopt_late_entry(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    entry_id: int,
    *,
    has_consent: bool = False,
) -> None:
    """Hand in the text or file of a late entry now, after an extension, unless it no longer applies."""
    now = student_context.now
    lock_draft(student_context, problem_instance, now)
    entries = problem_instance.late_entries.filter(pk=entry_id, status__in=ACCEPTABLE_STATUSES)
    if (entry := entries.first()) is None:
        return
    _check_in_time(student_context, now)
    _check_change(student_context, problem_instance, has_consent)
    if entry.file:
        _attach_file(student_context, problem_instance, entry.file, has_consent)
    else:
        update = DraftUpdate.create_successor(problem_instance, entry.text, now)
        save_entry(student_context, problem_instance, update, has_consent=has_consent)
    entries.update(status=LateEntry.Status.SUPERSEDED, decided_at=now)


def _change_files(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    *,
    added_file_ids: Collection[UUID] = (),
    removed_file_ids: Collection[UUID] = (),
) -> None:
    store_version(
        problem_instance,
        student_context.now,
        student_context.get_written_work(problem_instance).due_at,
        added_file_ids=added_file_ids,
        removed_file_ids=removed_file_ids,
    )


def _check_change(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, has_consent: bool
) -> None:
    if refusal := find_refusal(student_context, problem_instance, has_consent):
        raise ChangeRefusedError(REFUSAL_MESSAGES[refusal], refusal)


def _check_in_time(student_context: StudentAssignmentContext, received_at: datetime) -> None:
    if not is_in_time(student_context, received_at):
        raise ChangeRefusedError("It has closed, so your work stays as it was handed in.")


def _check_capacity(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, digest: str, size: int = 0
) -> None:
    """Raise unless the answer can hold one more file, of `size` bytes. After the close, late files count."""
    is_counted = Q(pk__in=get_current_files(problem_instance))
    if not student_context.can_answer:
        is_counted |= Q(
            pk__in=problem_instance.late_entries.filter(status__in=ACCEPTABLE_STATUSES).values("file")
        )
    others = problem_instance.answer_files.filter(is_counted).exclude(upload_digest=digest)
    sizes = list(others.values_list("content__size", flat=True))
    if len(sizes) >= MAX_ANSWER_FILES:
        raise ChangeRefusedError(
            f"An answer can have up to {MAX_ANSWER_FILES} files. Remove one, or combine pages into a PDF."
        )
    if sum(sizes) + size > MAX_ANSWER_BYTES:
        raise ChangeRefusedError(
            f"The files of an answer can total up to {MAX_ANSWER_BYTES // 2**20} MB. Remove one first."
        )
