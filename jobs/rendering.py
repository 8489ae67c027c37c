"""File download responses and the context of the progress panel. The caller checks access."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from jobs.exceptions import ObjectMissingError, StorageError
from jobs.models import Job, JobFile, StoredObject
from jobs.permissions import create_progress_token
from jobs.selectors import count_jobs_ahead, get_live_queue_names, get_queued_jobs
from jobs.storage.services import read_object


def build_attachment_response(name: str, content: bytes | str, content_type: str) -> HttpResponse:
    """Return `content` as a download with the file name `name`."""
    return HttpResponse(content, content_type=content_type, headers=_build_download_headers(name))


def build_file_response(file: JobFile) -> StreamingHttpResponse:
    """Return a response that streams `file` as a download."""
    headers = {**_build_download_headers(file.name), "Content-Length": str(file.size)}
    return StreamingHttpResponse(file.iter_chunks(), content_type=file.content_type, headers=headers)


def _build_download_headers(name: str) -> dict[str, str]:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return {"Content-Disposition": str(disposition), "Cache-Control": "private, no-store"}


def build_progress_context(request: HttpRequest, job: Job) -> dict[str, Any]:
    """Return the template context of the progress panel of `job`."""
    is_queued = job.state == Job.State.QUEUED
    return {
        "job": job,
        "token": create_progress_token(request, job),
        "is_queued": is_queued,
        "jobs_ahead_count": count_jobs_ahead(job, get_queued_jobs(job.queue_name)) if is_queued else 0,
        "has_no_worker": job.is_active and job.queue_name not in get_live_queue_names(),
        "poll_interval_ms": calculate_poll_interval_ms(timezone.now() - job.queued_at),
    }


def calculate_poll_interval_ms(age: timedelta) -> int:
    """Return a polling interval that grows with the job's `age`, from 0.1 to 3 seconds."""
    return int(min(3000, max(100, age.total_seconds() * 200)))


def build_object_response(
    stored: StoredObject, headers: dict[str, str], transform: Callable[[bytes], bytes] | None = None
) -> HttpResponse:
    """Return the content of `stored`, after any `transform`, and never as active content."""
    try:
        content = read_object(stored)
    except StorageError as error:
        status = 404 if isinstance(error, ObjectMissingError) else 503
        return HttpResponse(str(error), "text/plain; charset=utf-8", status)
    headers = {**headers, "Content-Security-Policy": "sandbox; default-src 'none'"}
    return HttpResponse(transform(content) if transform else content, stored.content_type, headers=headers)
