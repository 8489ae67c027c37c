"""Resolve an assignment's outages, which ends the hold on its release."""

from datetime import datetime, timedelta
from math import ceil

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from grading.assignments.extensions.services import (
    ONE_MINUTE,
    AddedTimeReport,
    build_homework_extension,
    build_quiz_extension,
    extend_students,
)
from grading.assignments.outages.selectors import sum_losses
from grading.locks import lock_assignment_marks
from grading.models import Assignment, AuditEntry, Extension, Outage
from grading.rules.formatting import format_datetime
from grading.scores.release import get_unresolved_outages
from grading.scores.student_dates import StudentDates, get_enrolled_students


class AlreadyResolvedError(Exception):
    """No outage up to `last_outage_id` is unresolved."""


@transaction.atomic
def dismiss_outages(assignment: Assignment, last_outage_id: int, staff: Membership) -> None:
    """Resolve the outages up to `last_outage_id` without adding time. Raises `AlreadyResolvedError`."""
    _resolve_outages(assignment, last_outage_id, staff, "Dismissed")


@transaction.atomic
def restore_lost_time(
    assignment: Assignment, last_outage_id: int, extra_time: timedelta, staff: Membership
) -> AddedTimeReport:
    """Give each student their lost time in whole minutes, plus `extra_time`, from now if theirs expired.

    Raises `AlreadyResolvedError`.
    """
    outages = _resolve_outages(assignment, last_outage_id, staff, "Gave back the time lost in")
    stored = Assignment.objects.get(pk=assignment.pk)
    students = get_enrolled_students(stored)
    lost_times = {loss.student.pk: loss.duration for loss in sum_losses(outages, students)}

    def build_extension(row: StudentDates, now: datetime) -> Extension:
        duration = ceil(lost_times[row.student.pk] / ONE_MINUTE) * ONE_MINUTE + extra_time
        if stored.is_quiz:
            return build_quiz_extension(stored, row, duration, now)
        late = row.dates.is_late(outages[0].started_at)
        return build_homework_extension(stored, row, duration, now, late=late)

    affected = students.filter(pk__in=lost_times)
    return extend_students(stored, affected, build_extension, staff, "Got back the time lost in an outage.")


def _resolve_outages(
    assignment: Assignment, last_outage_id: int, staff: Membership, action: str
) -> list[Outage]:
    """Resolve only up to `last_outage_id`, the last that the instructor saw. Log it under `action`."""
    lock_assignment_marks(assignment)
    unresolved = get_unresolved_outages([assignment]).filter(pk__lte=last_outage_id)
    outages = list(unresolved)
    if not outages:
        raise AlreadyResolvedError
    unresolved.update(resolved_at=timezone.now())
    start, end = (
        format_datetime(time, staff.course) for time in (outages[0].started_at, outages[-1].ended_at)
    )
    AuditEntry.objects.create(
        assignment=assignment, text=f"{action} the outage from {start} to {end}.", created_by=staff.user
    )
    return outages
