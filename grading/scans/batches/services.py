"""Stores uploaded files of scans, queues the job that reads them, and deletes them."""

import hashlib
from functools import partial
from io import SEEK_END
from typing import IO

from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from courses.models import Membership, User
from courses.rules import ActionRejectedError
from courses.selectors import get_visible_students
from grading.locks import lock_assignment_marks
from grading.models import Assignment, AuditEntry, PaperAnswer, ScanBatch, ScanChunk, ScanPage
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview, simulate_change
from grading.scans.batches.selectors import get_unfinished_batches
from grading.scans.sorting.selectors import get_visible_pages
from grading.scans.sorting.services import delete_pages
from grading.uploads.names import clean_upload_name
from jobs.services import enqueue_job
from jobs.storage.services import store_object
from scanning.formats import HEADER_BYTES, detect_format

SCAN_JOB = "scan-batches"
# One chunk at a time is in memory, and is one object in the storage.
CHUNK_BYTES = 4 * 2**20


def store_batch(assignment: Assignment, name: str, file: IO[bytes], user: User | None) -> bool:
    """Store `file` and queue its job. Return False, with no change, if `assignment` already has the file.

    A file that failed is read again from its first page that is not stored. Call this outside any
    transaction. Raises `ScanFileError`, `StorageError`, or `ActionRejectedError` for a draft.
    """
    detect_format(file.read(HEADER_BYTES))
    size = file.seek(0, SEEK_END)
    file.seek(0)
    digest = hashlib.sha256()
    while data := file.read(CHUNK_BYTES):
        digest.update(data)
    duplicates = assignment.scan_batches.filter(digest=digest.hexdigest(), error="")
    if duplicates.exists():
        return False
    file.seek(0)
    objects = [
        store_object(data, "application/octet-stream") for data in iter(partial(file.read, CHUNK_BYTES), b"")
    ]
    with transaction.atomic():
        lock_assignment_marks(assignment)
        if Assignment.objects.filter(pk=assignment.pk, published_at=None).exists():
            raise ActionRejectedError("The assignment has been unpublished.")
        # A concurrent request has stored the same file. Pruning deletes `objects`.
        if duplicates.exists():
            return False
        batch, _ = assignment.scan_batches.update_or_create(
            digest=digest.hexdigest(),
            defaults={"error": "", "completed_at": None},
            create_defaults={"name": clean_upload_name(name), "size": size, "uploaded_by": user},
        )
        ScanChunk.objects.bulk_create(
            ScanChunk(batch=batch, index=index, content=content) for index, content in enumerate(objects)
        )
        enqueue_scan_job(assignment)
    return True


@transaction.atomic
def enqueue_scan_job(assignment: Assignment) -> None:
    """Make sure that an active job has the unfinished batches of `assignment`, if there are any.

    The job has no owner: it reads the files of all staff, and no owner's limit can refuse it.
    """
    lock_assignment_marks(assignment)
    if (batches := get_unfinished_batches(assignment)).exists():
        job = enqueue_job(
            SCAN_JOB,
            {"assignment": assignment.pk},
            title=f"Reading the scans of “{assignment}”",
            key=f"{SCAN_JOB}:{assignment.pk}",
        )
        batches.exclude(job=job).update(job=job)


def keep_failed_batch(batch: ScanBatch) -> None:
    """Count the failed `batch` as complete with the pages that it has. It retains its error."""
    ScanBatch.objects.filter(pk=batch.pk, completed_at=None).exclude(error="").update(
        completed_at=timezone.now()
    )


def delete_batch_with_preview(batch: ScanBatch, staff: Membership, token: str | None) -> GradePreview | None:
    """Delete `batch` and return None, or return the preview that needs confirming.

    If `token` is None, nothing is deleted. Raises `ActionRejectedError` if `batch` has a page of a student
    whom `staff` cannot see.
    """
    assignment, warnings = batch.assignment, list[str]()
    confirmed = PaperAnswer.objects.filter(
        problem_instance__assignment_instance__assignment=assignment, state=PaperAnswer.State.CONFIRMED
    )

    def delete_batch() -> None:
        visible_pages = get_visible_pages(assignment, get_visible_students(staff, include_dropped=True))
        if batch.pages.exclude(pk__in=visible_pages.values("pk")).exists():
            raise ActionRejectedError("It has pages of other sections, so only an instructor can remove it.")
        confirmed_count = confirmed.count()
        _transfer_repeated_pages(batch)
        if page_count := batch.pages.count():
            text = f"Removed a file of scans with {page_count} page{pluralize(page_count)}."
            AuditEntry.objects.create(assignment=assignment, text=text, created_by=staff.user)
        delete_pages(batch.pages.all())
        ScanBatch.objects.filter(pk=batch.pk).delete()
        if lost_count := confirmed_count - confirmed.count():
            warnings.append(
                f"This deletes {lost_count} reading{pluralize(lost_count)} that a person confirmed."
            )

    run_change = simulate_change if token is None else partial(apply_with_preview, token=token)
    return run_change(
        assignment.course, delete_batch, assignments=[assignment], describe_warnings=lambda *scores: warnings
    )


def _transfer_repeated_pages(batch: ScanBatch) -> None:
    """Move each page of `batch` that another batch repeats to that batch, which has no image of it."""
    originals = batch.pages.filter(error="").exclude(status=ScanPage.Status.REPEATED)
    repeats = ScanPage.objects.filter(
        batch__assignment=batch.assignment_id,
        status=ScanPage.Status.REPEATED,
        digest__in=originals.values("digest"),
    )
    for repeat in repeats.exclude(batch=batch).order_by("batch", "index"):
        if original_id := originals.filter(digest=repeat.digest).values_list("pk", flat=True).first():
            repeat.delete()
            ScanPage.objects.filter(pk=original_id).update(batch=repeat.batch_id, index=repeat.index)
