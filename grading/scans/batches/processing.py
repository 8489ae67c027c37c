"""Reads uploaded files page by page. Each page is stored on its own, so an interrupted job resumes."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Max
from django.utils import timezone

from exports.pdf.page_layout import PaperLayout
from grading.locks import lock_assignment_marks
from grading.models import Assignment, ScanBatch
from grading.scans.batches.selectors import get_unfinished_batches
from grading.scans.batches.services import enqueue_scan_job
from grading.scans.sorting.selectors import load_layouts
from grading.scans.sorting.services import store_scanned_page
from jobs.context import JobContext
from jobs.exceptions import JobFailedError, LeaseLostError, ObjectMissingError, StorageError
from jobs.storage.services import read_object
from scanning.errors import ScanFileError
lazy from scanning.pipeline import count_pages, scan_file

# After this time a job queues its successor, so that printing and regrades need not wait for a whole class.
TIME_SLICE_SECONDS = 180

ARCHIVED_MESSAGE = "The course is archived, so no more pages are read."
DISK_MESSAGE = "The server has too little free disk space to read the file. The file is kept."
MISSING_CONTENT_MESSAGE = "The file is missing or damaged in the site's storage. Upload it again."
UNEXPECTED_ERROR_MESSAGE = "Something went wrong on the server while it was read. The server's log says why."

# These are not caused by a file, so they end the job and the file is kept. The pipeline raises
# `RuntimeError` if its process cannot start.
_RETRYABLE_ERRORS = (
    JobFailedError,
    LeaseLostError,
    StorageError,
    OperationalError,
    InterfaceError,
    RuntimeError,
)

logger = logging.getLogger(__name__)


def process_batches(context: JobContext, assignment: Assignment) -> None:
    """Read the unfinished batches for one time slice, commit the job, and queue another for any that remain.

    Raises `JobFailedError` or `StorageError`.
    """
    batches = list(get_unfinished_batches(assignment))
    # A file that terminates the worker must not block the others.
    if context.job.attempts > 1:
        batches.sort(key=lambda batch: batch.page_count is not None)
    reader = BatchReader(context, load_layouts(assignment), sum(batch.size for batch in batches))
    for batch in batches:
        reader.process_batch(batch)
        if reader.is_time_slice_over:
            break
    # An upload holds the same lock, so either it finds this job done, or its batch is found here.
    with transaction.atomic():
        lock_assignment_marks(assignment)
        with context.commit_results():
            pass
        enqueue_scan_job(assignment)


class BatchReader:
    """Reads the batches of one job, whose files have `total_bytes` together."""

    def __init__(self, context: JobContext, layouts: Mapping[str, PaperLayout], total_bytes: int) -> None:
        self._context, self._layouts = context, layouts
        self._completed_bytes, self._total_bytes = 0, total_bytes
        self._deadline = time.monotonic() + TIME_SLICE_SECONDS

    @property
    def is_time_slice_over(self) -> bool:
        return time.monotonic() >= self._deadline

    def process_batch(self, batch: ScanBatch) -> None:
        """Store the remaining pages of `batch`. An error that concerns only its file is stored on it."""
        path = self._context.get_temporary_directory() / str(batch.pk)
        try:
            if self._check_batch(batch):
                self._write_file(batch, path)
                self._store_pages(batch, path)
        except ScanFileError as error:
            _finish_batch(batch, error=str(error))
        except ObjectMissingError:
            _finish_batch(batch, error=MISSING_CONTENT_MESSAGE)
        except _RETRYABLE_ERRORS:
            raise
        except Exception:
            # A batch that staff have just deleted causes an error too.
            if _finish_batch(batch, error=UNEXPECTED_ERROR_MESSAGE):
                logger.exception("Scan batch %d could not be read.", batch.pk)
        path.unlink(missing_ok=True)
        self._completed_bytes += batch.size

    def _check_batch(self, batch: ScanBatch) -> bool:
        """Return whether `batch` still exists. Raises `JobFailedError` if its course is archived."""
        rows = list(ScanBatch.objects.filter(pk=batch.pk).values_list("assignment__course__archived_at"))
        if rows and rows[0][0]:
            raise JobFailedError(ARCHIVED_MESSAGE)
        return bool(rows)

    def _write_file(self, batch: ScanBatch, path: Path) -> None:
        self._report_progress(batch, 0, f"Opening {batch}")
        try:
            with path.open("wb") as file:
                for chunk in batch.chunks.select_related("content"):
                    file.write(read_object(chunk.content))
        except OSError as error:
            logger.error("Scan batch %d could not be written to %s: %s", batch.pk, path, error)
            raise JobFailedError(DISK_MESSAGE) from None

    def _store_pages(self, batch: ScanBatch, path: Path) -> None:
        page_count = batch.page_count or count_pages(path)
        ScanBatch.objects.filter(pk=batch.pk).update(page_count=page_count)
        start_index = batch.pages.aggregate(index=Max("index", default=-1))["index"] + 1
        if start_index < page_count:
            with closing(scan_file(path, self._layouts, start_index)) as pages:
                for page in pages:
                    if not self._check_batch(batch):
                        return
                    number = page.index + 1
                    activity = f"Reading page {number} of {page_count} in {batch}"
                    self._report_progress(batch, number / page_count, activity)
                    store_scanned_page(batch, page)
                    if self.is_time_slice_over and number < page_count:
                        return
        _finish_batch(batch)

    def _report_progress(self, batch: ScanBatch, fraction: float, activity: str) -> None:
        completed_bytes = self._completed_bytes + fraction * batch.size
        self._context.report_progress(completed_bytes, self._total_bytes, activity)


@transaction.atomic
def _finish_batch(batch: ScanBatch, error: str = "") -> bool:
    """Mark `batch` as complete, or as failed with `error`, and delete its file. Return whether it existed."""
    unfinished = get_unfinished_batches(batch.assignment).filter(pk=batch.pk)
    if not unfinished.update(error=error.replace("\0", ""), completed_at=None if error else timezone.now()):
        return False
    batch.chunks.all().delete()
    return True
