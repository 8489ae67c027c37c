"""Queue export jobs. A worker writes every file, so that no export blocks a request."""

import hashlib
import json
from typing import Any

from django.urls import reverse

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment
from jobs.enums import QueueName
from jobs.models import Job
from jobs.services import enqueue_job

SPREADSHEET_JOB = "export-gradebook"
LMS_JOB = "export-lms"
ARCHIVE_JOB = "export-course"
SUBMISSIONS_JOB = "export-submissions"

# Students times assignments. An export of this size takes about a second, and does not wait for bulk work.
MAX_INTERACTIVE_CELLS = 4000
# An export's time grows with the rows of an uploaded file too.
MAX_INTERACTIVE_ROWS = 1000


def enqueue_marks_export(
    name: str, membership: Membership, options: dict[str, Any], uploaded_row_count: int = 0
) -> Job:
    """Queue and return the job `name`, with `options` in its payload, for the students of `membership`.

    A small export goes to the interactive queue.
    """
    student_count = get_visible_students(membership).count()
    cell_count = student_count * membership.course.assignments.filter_visible().count()
    is_small = (
        cell_count <= MAX_INTERACTIVE_CELLS and max(student_count, uploaded_row_count) <= MAX_INTERACTIVE_ROWS
    )
    return _enqueue_export(
        name,
        membership,
        options,
        f"Marks of {membership.course}",
        QueueName.INTERACTIVE if is_small else QueueName.BULK,
    )


def enqueue_course_export(membership: Membership) -> Job:
    """Queue the archive of the instructor's course."""
    return _enqueue_export(ARCHIVE_JOB, membership, {}, f"Export of {membership.course}", QueueName.BULK)


def enqueue_submissions_export(membership: Membership, assignment: Assignment) -> Job:
    """Queue the zip of the submissions to `assignment` by the students of `membership`."""
    return _enqueue_export(
        SUBMISSIONS_JOB,
        membership,
        {"assignment": assignment.pk},
        f"Submissions to {assignment}",
        QueueName.BULK,
        return_url=assignment.get_absolute_url(),
    )


def _enqueue_export(
    name: str,
    membership: Membership,
    options: dict[str, Any],
    title: str,
    queue_name: QueueName,
    *,
    return_url: str = "",
) -> Job:
    """Reuse an identical queued job, but not a running one, which may have read older marks."""
    digest = hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()
    key = f"{name}:{membership.pk}:{digest}"
    Job.objects.filter(key=key, state=Job.State.RUNNING).update(key="")
    return enqueue_job(
        name,
        {"course": membership.course_id, **options},
        owner=membership.user,
        title=title,
        key=key,
        return_url=return_url or reverse("grading:export-marks", args=[membership.course_id]),
        queue_name=queue_name,
    )
