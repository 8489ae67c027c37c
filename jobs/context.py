"""The interface that a handler uses during one attempt at a job: progress, result files and the commit."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.db import transaction
from django.utils import timezone

from jobs import leases, selectors, temporary_directories
from jobs.enums import Priority
from jobs.exceptions import LeaseLostError
from jobs.models import FileChunk, Job, JobFile, sanitize_text
from jobs.write_lock import share_write_lock

CHUNK_BYTES = 2**20
PROGRESS_INTERVAL_SECONDS = 0.25
# Charged to every finished job, for its own row and the small rows that come with it.
ROW_OVERHEAD_BYTES = 10_000


class JobContext:
    """The argument of a handler. `result` is stored with the job when it is committed."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.payload: dict[str, Any] = job.payload
        self.result: Any = None
        # For the disk budget. `save_file` adds to it; a handler adds what it writes to rows of its own.
        self.stored_bytes = 0
        self._directory: Path | None = None
        self.is_committed = False
        self._reported_at = float("-inf")

    def report_progress(self, completed: float, total: float, activity: str = "") -> None:
        """Store the percentage and `activity`, at most once in `PROGRESS_INTERVAL_SECONDS`.

        Raises `LeaseLostError` if the lease is lost.
        """
        if time.monotonic() - self._reported_at < PROGRESS_INTERVAL_SECONDS or self.is_committed:
            return
        percent = min(100, max(0, int(100 * completed / total))) if total else None
        if not selectors.select_leased_job(self.job).update(
            percent=percent, activity=sanitize_text(activity)
        ):
            raise LeaseLostError
        self._reported_at = time.monotonic()

    def get_temporary_directory(self) -> Path:
        """Return a private directory that is removed when this attempt ends, even if it is killed."""
        self._directory = temporary_directories.create_directory(self.job)
        return self._directory

    def save_file(self, name: str, content: bytes | IO[bytes], content_type: str) -> JobFile:
        """Store a result file, which can be downloaded once the job is done. Raises `LeaseLostError`."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        with self._lock_leased_job():
            file = self.job.files.create(name=sanitize_text(name), content_type=content_type)
        # One transaction for each chunk, so that the write lock is never held for long.
        while data := source.read(CHUNK_BYTES):
            with share_write_lock():
                FileChunk.objects.create(file=file, data=data)
            file.size += len(data)
        file.save(update_fields=["size"])
        self.stored_bytes += file.size
        return file

    @contextmanager
    def commit_results(self) -> Iterator[None]:
        """Open a transaction that also marks the job as done, so that its writes happen exactly once.

        Raises `LeaseLostError` if the lease is lost.
        """
        with self._lock_leased_job():
            yield
            selectors.select_leased_job(self.job).update(
                state=Job.State.DONE,
                result=self.result,
                charged_bytes=calculate_charged_bytes(self.job, self.stored_bytes),
                finished_at=timezone.now(),
                **leases.CLEARED_LEASE_FIELDS,
            )
        self.is_committed = True

    @contextmanager
    def _lock_leased_job(self) -> Iterator[None]:
        with transaction.atomic():
            if not selectors.select_leased_job(self.job).select_for_update().values_list("pk"):
                raise LeaseLostError
            yield

    def remove_temporary_directory(self) -> None:
        """Remove the temporary directory, if the handler requested one."""
        if self._directory:
            temporary_directories.remove_directory(self._directory)


def calculate_charged_bytes(job: Job, stored_bytes: int) -> int:
    """Return the bytes that count against the budget when `job` finishes having stored `stored_bytes`."""
    return stored_bytes + ROW_OVERHEAD_BYTES if Priority(job.priority).is_public else 0
