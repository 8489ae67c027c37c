"""Grant extensions and excusals, and add time to assignments."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from courses.models import Membership
from grading.assignments.schedules import postpone_date_overrides, save_schedule
from grading.models import Assignment, AuditEntry, Extension, SectionSchedule
from grading.rules.dates import calculate_close_delay, calculate_effective_dates
from grading.scores.services import reopen_quizzes
from grading.scores.student_dates import StudentDates, get_enrolled_students, get_student_dates

EXTENSION_FIELDS = ("opens_at", "due_at", "added_minutes", "excused", "reason")
ONE_MINUTE = timedelta(minutes=1)


@dataclass
class AddedTimeReport:
    """Which students got more time, and which could not. Excused students are in no list."""

    extended: list[Membership] = field(default_factory=list)
    # The subset of `extended` who had started a quiz, and whose time had expired.
    reopened: list[Membership] = field(default_factory=list)
    submitted: list[Membership] = field(default_factory=list)
    saw_solutions: list[Membership] = field(default_factory=list)

    def add_student(self, row: StudentDates, now: datetime) -> None:
        """Add the student to the lists that apply at `now`, before any time is added."""
        if row.dates.excused:
            return
        if row.assignment_instance.solutions_seen:
            self.saw_solutions.append(row.student)
        elif row.assignment_instance.submitted_at:
            self.submitted.append(row.student)
        else:
            self.extended.append(row.student)
            if row.dates.time_allowed and row.assignment_instance.started_at and row.dates.is_closed(now):
                self.reopened.append(row.student)


def grant_extensions(
    assignment: Assignment,
    students: Sequence[Membership],
    values: Mapping[str, Any],
    staff: Membership,
    note: str,
) -> None:
    """Set the `Extension` fields in `values` for each of `students`, and log `note`."""
    extensions = [Extension(assignment=assignment, membership=student, **values) for student in students]
    save_extensions(extensions, list(values), staff, note)


def save_extensions(
    extensions: Sequence[Extension], fields: Sequence[str], staff: Membership, note: str
) -> None:
    """Insert `extensions`, or update only `fields` where the student has one. Log `note` unless empty."""
    for extension in extensions:
        extension.pk, extension.granted_by, extension.granted_at = None, staff.user, timezone.now()
    Extension.objects.bulk_create(
        extensions,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["membership", "assignment"],
        update_fields=[*fields, "granted_by", "granted_at"],
    )
    AuditEntry.objects.bulk_create(
        AuditEntry(
            assignment_id=row.assignment_id, membership_id=row.membership_id, text=note, created_by=staff.user
        )
        for row in extensions
        if note
    )


@transaction.atomic
def add_time_for_all(quiz: Assignment, minutes: int, staff: Membership) -> AddedTimeReport:
    """Add `minutes` to every time limit and to the close. Where the time has expired, they count from now."""
    stored = Assignment.objects.select_for_update(no_key=True).get(pk=quiz.pk)
    now, report = timezone.now(), AddedTimeReport()
    for row in get_student_dates(stored, get_enrolled_students(stored)):
        report.add_student(row, now)
    if report.extended:
        stored.added_minutes += minutes
        earlier_additions = stored.time_additions if stored.reopened_until else []
        stored.time_additions = [*earlier_additions, [now.timestamp(), minutes]]
        stored.reopened_until = max(now, stored.reopened_until or now) + minutes * ONE_MINUTE
        stored.save(update_fields=["added_minutes", "reopened_until", "time_additions"])
        reopen_quizzes(stored.assignment_instances.filter(membership__in=report.reopened, submitted_at=None))
        AuditEntry.objects.create(
            assignment=quiz, text=f"Added {minutes} minutes for everyone.", created_by=staff.user
        )
    return report


@transaction.atomic
def add_time_for_group(
    quiz: Assignment, students: QuerySet[Membership], minutes: int, staff: Membership
) -> AddedTimeReport:
    """Add `minutes`, scaled by each time multiplier, for `students` only."""
    stored = Assignment.objects.select_for_update(no_key=True).get(pk=quiz.pk)

    def build_extension(row: StudentDates, now: datetime) -> Extension:
        duration = ceil(minutes * row.student.time_multiplier) * ONE_MINUTE
        return build_quiz_extension(stored, row, duration, now)

    return extend_students(
        stored, students, build_extension, staff, f"Added {minutes} minutes with their section."
    )


def extend_students(
    assignment: Assignment,
    students: QuerySet[Membership],
    build_extension: Callable[[StudentDates, datetime], Extension],
    staff: Membership,
    note: str,
) -> AddedTimeReport:
    """Save `build_extension(row, now)` for each unfinished student, and reopen the expired quizzes.

    The caller must lock `assignment`. `note` is logged for each student.
    """
    now, report, extensions = timezone.now(), AddedTimeReport(), []
    for row in get_student_dates(assignment, students):
        report.add_student(row, now)
        if not row.is_finished:
            extensions.append(build_extension(row, now))
    save_extensions(extensions, ["added_minutes", "due_at", "late_until"], staff, note)
    reopen_quizzes(assignment.assignment_instances.filter(membership__in=report.reopened, submitted_at=None))
    return report


@transaction.atomic
def add_time_for_student(
    quiz: Assignment, student: Membership, minutes: int, staff: Membership, now: datetime
) -> None:
    """Add `minutes` and reopen the quiz, even if submitted. After expiry they count from `now`."""
    Membership.objects.select_for_update(no_key=True).get(pk=student.pk)
    [row] = get_student_dates(quiz, Membership.objects.filter(pk=student.pk))
    extension = build_quiz_extension(quiz, row, minutes * ONE_MINUTE, now)
    save_extensions([extension], ["added_minutes", "due_at"], staff, f"Added {minutes} minutes.")
    reopen_quizzes(quiz.assignment_instances.filter(membership=student))


def build_quiz_extension(
    quiz: Assignment, row: StudentDates, duration: timedelta, now: datetime
) -> Extension:
    """Return an unsaved extension that gives `duration` more, counted from `now` if the time has run out."""
    extension = copy(row.extension)
    extension.assignment, extension.membership = quiz, row.student
    target = max(now, row.dates.closes_at) + duration
    # An extension adds to the student's own dates, which `reopened_until` may be hiding.
    quiz_without_reopening = copy(quiz)
    quiz_without_reopening.reopened_until = None
    own_dates = calculate_effective_dates(
        quiz_without_reopening,
        extension,
        row.student.time_multiplier,
        row.assignment_instance.started_at,
        row.schedule,
    )
    if row.assignment_instance.started_at:
        extension.added_minutes += ceil((target - own_dates.closes_at) / ONE_MINUTE)
    else:
        delay = calculate_close_delay(quiz, extension, row.student.time_multiplier, row.schedule)
        extension.due_at = target - delay
    return extension


def build_homework_extension(
    homework: Assignment, row: StudentDates, duration: timedelta, now: datetime, *, late: bool
) -> Extension:
    """Return an unsaved extension that moves the due date by `duration`, counted from `now` if it has passed.

    With `late`, it moves the end of the late window instead, so that the late penalty still applies.
    """
    extension = copy(row.extension)
    extension.assignment, extension.membership = homework, row.student
    deadline = row.dates.closes_at if late else row.dates.due_at
    end = (max(now, deadline) + duration).replace(second=0, microsecond=0)
    if late:
        extension.late_until = end
    else:
        extension.due_at = end
    return extension


@transaction.atomic
def update_schedule(
    schedule: SectionSchedule,
    staff: Membership,
    *,
    description: str,
    excused_students: Sequence[Membership] = (),
    excusal_reason: str = "",
) -> list[str]:
    """Save `schedule`, excuse `excused_students`, and log `description` unless it is empty.

    Return a message for each extension that moved with a postponement.
    """
    assignment = schedule.assignment
    with postpone_date_overrides(assignment, staff.user) as postponements:
        save_schedule(schedule)
    if excused_students:
        values = {"excused": True, "reason": excusal_reason}
        grant_extensions(assignment, excused_students, values, staff, "Excused with their section.")
    if description:
        text = f"Section {schedule.section}. {description}"
        AuditEntry.objects.create(assignment=assignment, text=text, created_by=staff.user)
    return postponements
