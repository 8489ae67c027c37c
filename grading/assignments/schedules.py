"""Store section schedules, and keep them and extensions consistent with the class's times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from courses.models import Membership, Role, Section, User
from grading.models import Assignment, AuditEntry, Extension, SectionSchedule
from grading.rules.dates import calculate_effective_dates, shift_local_time
from grading.rules.formatting import format_datetime


def save_schedule(schedule: SectionSchedule) -> None:
    """Insert or update `schedule`, or delete it if all its times are blank."""
    key: dict[str, Any] = {"assignment": schedule.assignment, "section": schedule.section}
    times = {name: getattr(schedule, name) for name in ("opens_at", "due_at", "added_minutes")}
    if any(times.values()):
        SectionSchedule.objects.update_or_create(**key, defaults=times)
    else:
        SectionSchedule.objects.filter(**key).delete()


@contextmanager
def postpone_date_overrides(assignment: Assignment, user: User | None) -> Iterator[list[str]]:
    """Wrap a change to the opening time of the class or of a section, inside a transaction.

    A schedule or extension that would open before the postponed time moves by the same amount. One that would
    open after the class's new close keeps the old close. On exit, the yielded list has a message about each.
    """
    notes: list[str] = []
    course, stored = assignment.course, Assignment.objects.filter(pk=assignment.pk)
    previous = stored.select_for_update(no_key=True).get()
    before = _get_opening_times(previous)
    yield notes
    current, audit_entries = stored.get(), []
    for schedule in current.section_schedules.select_related("section"):
        if _postpone_override(schedule, before[None], current.opens_at, course.zone):
            notes.append(
                f"Section {schedule.section} now opens on {format_datetime(schedule.opens_at, course)}."
            )
            audit_entries.append(AuditEntry(assignment=current, text=notes[-1], created_by=user))
        elif _preserve_close(schedule, previous.due_at, current.due_at):
            close = format_datetime(calculate_effective_dates(current, schedule=schedule).due_at, course)
            notes.append(f"Section {schedule.section} opens after the new close, and keeps its own: {close}.")
            audit_entries.append(AuditEntry(assignment=current, text=notes[-1], created_by=user))
    after = _get_opening_times(current)
    started = current.assignment_instances.filter(started_at__isnull=False).values("membership_id")
    extensions = current.extensions.filter(membership__role=Role.STUDENT, opens_at__isnull=False)
    for extension in extensions.exclude(membership__in=started).select_related("membership"):
        student = extension.membership
        old, new = (times.get(student.section_id, times[None]) for times in (before, after))
        if student.section_id in after.keys() - before.keys():
            # The section's first opening time says nothing about how far this student's should move.
            old = max(old, extension.opens_at or old)
        if _postpone_override(extension, old, new, course.zone):
            opening = f"now opens on {format_datetime(extension.opens_at, course)}."
            notes.append(f"For {student} it {opening}")
            audit_entries.append(
                AuditEntry(assignment=current, membership=student, text=f"It {opening}", created_by=user)
            )
        elif _preserve_close(extension, previous.due_at, current.due_at):
            notes.append(f"For {student} it opens after the new close, so they keep the previous one.")
    AuditEntry.objects.bulk_create(audit_entries)


def _get_opening_times(assignment: Assignment) -> dict[int | None, datetime]:
    """Return the opening time by section ID, with that of the class under None."""
    return {None: assignment.opens_at} | {
        schedule.section_id: schedule.opens_at
        for schedule in assignment.section_schedules.all()
        if schedule.opens_at
    }


def _postpone_override(
    override: SectionSchedule | Extension, old: datetime, new: datetime, zone: ZoneInfo
) -> bool:
    """Move `override` if the opening time that it overrides has moved from `old` to a later `new`."""
    if new <= old or override.opens_at is None or override.opens_at >= new:
        return False
    delta = timezone.make_naive(new, zone) - timezone.make_naive(old, zone)
    override.opens_at = shift_local_time(override.opens_at, delta, zone)
    override.due_at = override.due_at and shift_local_time(override.due_at, delta, zone)
    override.save(update_fields=["opens_at", "due_at"])
    return True


def _preserve_close(override: SectionSchedule | Extension, old: datetime, new: datetime) -> bool:
    """Give `override` the `old` close of the class, if the `new` one would precede its opening time."""
    if override.opens_at is None or not max(new, override.due_at or new) <= override.opens_at < old:
        return False
    override.due_at = old
    override.save(update_fields=["due_at"])
    return True


def convert_schedules_to_extensions(section: Section) -> None:
    """Copy the schedules of `section` to its students' extensions, so that deleting it changes no score."""
    students = list(Membership.objects.filter(section=section, role=Role.STUDENT))
    for schedule in section.schedules.all():
        for student in students:
            _copy_to_extension(schedule, student)


def preserve_started_assignment_dates(student: Membership) -> None:
    """Copy the section's schedule to an extension, for each assignment that `student` has started."""
    started = student.assignment_instances.filter(started_at__isnull=False).values("assignment_id")
    for schedule in SectionSchedule.objects.filter(section__memberships=student, assignment__in=started):
        _copy_to_extension(schedule, student)


def _copy_to_extension(schedule: SectionSchedule, student: Membership) -> None:
    extension, _ = Extension.objects.get_or_create(assignment_id=schedule.assignment_id, membership=student)
    extension.opens_at = extension.opens_at or schedule.opens_at
    extension.due_at = max(filter(None, (extension.due_at, schedule.due_at)), default=None)
    extension.added_minutes += round(schedule.added_minutes * student.time_multiplier)
    extension.save()
