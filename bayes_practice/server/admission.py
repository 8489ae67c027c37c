"""Admission control: request priorities, and the response to a request that is rejected under load."""

import random
import re
from collections.abc import Mapping
from enum import IntEnum
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings
from django.http import HttpResponse
from django.template.loader import render_to_string

# Below the 10-second timeout of the quiz page, so that a response still has a client when it is ready.
MAX_WAIT_SECONDS = 5
# Randomized, so that rejected clients do not all retry at once.
RETRY_AFTER_SECONDS = range(2, 7)
MAX_RESUBMITTED_BYTES = 2**16
MAX_RESUBMITTED_FIELDS = 500

_GRADED_WORK_PATH = re.compile(r"/courses/\d+/assignments/\d+/work/|/lab/graded/")
_UPLOAD_PATH = re.compile(r"/courses/\d+/assignments/\d+/work/\d+/files/")
_SCAN_UPLOAD_PATH = re.compile(r"/courses/\d+/assignments/\d+/scans/upload/")
# Polling a job is cheap, and the job may belong to graded work.
_COURSE_PATH = re.compile(
    r"/(courses|answer-files|sets|printings|sign-in|sign-up|link|join|jobs/[^/]+/progress)/"
)
_START_FIELD = re.compile(rb"(^|&)action=start(&|$)")


class RequestPriority(IntEnum):
    ANSWER = 0
    # The pages of graded work. A student whose clock is running is served before another may start.
    GRADED_PAGE = 1
    COURSE = 2
    PUBLIC = 3


# By priority. Slow public requests can occupy only two threads, and one is always free for answers.
CONCURRENCY_LIMITS = (4, 3, 3, 2)
# Uploads have threads of their own. With two, one slow file does not block the queue.
UPLOAD_THREAD_COUNT = 2
# Scans have another, so that a file of gigabytes delays no student's upload.
SCAN_THREAD_COUNT = 1


def is_upload(environ: Mapping[str, Any]) -> bool:
    """Return whether the request hands in files. Such a request has no priority, but a queue of its own."""
    return _is_multipart_post(environ, _UPLOAD_PATH)


def is_scan_upload(environ: Mapping[str, Any]) -> bool:
    """Return whether the request uploads scans. Its body is read only once its sender is authorized."""
    return _is_multipart_post(environ, _SCAN_UPLOAD_PATH)


def _is_multipart_post(environ: Mapping[str, Any], path_pattern: re.Pattern[str]) -> bool:
    return (
        environ["REQUEST_METHOD"] == "POST"
        and environ.get("CONTENT_TYPE", "").startswith("multipart/form-data")
        and path_pattern.fullmatch(environ["PATH_INFO"]) is not None
    )


def get_content_length(environ: Mapping[str, Any]) -> int:
    header = str(environ.get("CONTENT_LENGTH", ""))
    return int(header) if header.isdecimal() else 0


def get_max_body_bytes(environ: Mapping[str, Any]) -> int:
    if is_scan_upload(environ):
        return settings.MAX_SCAN_UPLOAD_BYTES
    return settings.MAX_ANSWER_UPLOAD_BYTES if is_upload(environ) else settings.MAX_UPLOAD_BYTES


def is_essential(method: str, path: str) -> bool:
    """Return whether a request is never rejected: a page is broken without its static files."""
    return method in ("GET", "HEAD") and (path.startswith("/static/") or path.rstrip("/") == "/health")


def get_priority(method: str, path: str, body: bytes) -> RequestPriority:
    """Return the priority of a request. A POST that starts a quiz ranks below the pages of a running quiz."""
    if is_essential(method, path):
        return RequestPriority.ANSWER
    if not _GRADED_WORK_PATH.match(path):
        return RequestPriority.COURSE if _COURSE_PATH.match(path) else RequestPriority.PUBLIC
    if method != "POST":
        return RequestPriority.GRADED_PAGE
    return (
        RequestPriority.COURSE
        if _START_FIELD.search(body, 0, MAX_RESUBMITTED_BYTES)
        else RequestPriority.ANSWER
    )


def build_busy_response(environ: dict[str, str], body: bytes) -> HttpResponse:
    """Return a 503 without using the database. A browser gets a page that repeats its request."""
    seconds = str(random.choice(RETRY_AFTER_SECONDS))
    headers = {"Retry-After": seconds, "Cache-Control": "no-store", "X-Frame-Options": "DENY"}
    if "text/html" not in environ.get("HTTP_ACCEPT", ""):
        return HttpResponse("The server is busy.", "text/plain", 503, headers=headers)
    is_post = environ["REQUEST_METHOD"] == "POST"
    if not is_post:
        headers["Refresh"] = seconds
    context = {"is_post": is_post, "fields": _parse_fields(environ, body)}
    return HttpResponse(render_to_string("errors/busy.html", context), status=503, headers=headers)


def build_no_disk_space_response() -> HttpResponse:
    return HttpResponse(render_to_string("errors/no_disk_space.html"), status=HTTPStatus.INSUFFICIENT_STORAGE)


def _parse_fields(environ: dict[str, str], body: bytes) -> list[tuple[str, str]]:
    """Return the form's fields, or none if they cannot or must not be written back into a page."""
    if (
        not environ.get("CONTENT_TYPE", "").startswith("application/x-www-form-urlencoded")
        or len(body) > MAX_RESUBMITTED_BYTES
        or body.count(b"&") >= MAX_RESUBMITTED_FIELDS
    ):
        return []
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return [] if any("password" in name for name, _ in fields) else fields
