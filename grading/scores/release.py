"""Decide whether students may see marks and solutions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q, QuerySet

from courses.models import Membership, Role
from grading.models import (
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    Extension,
    Grade,
    Outage,
    ReleasePolicy,
    SectionSchedule,
    WebHeartbeat,
)
from grading.rules.dates import FINALIZATION_DELAY, EffectiveDates, calculate_effective_dates
from grading.scores.grades import get_scanned_instances
from grading.scores.student_dates import DateLookup, StudentDates, get_enrolled_students, get_student_dates


@dataclass(frozen=True)
class PendingStudent:
    """A student who may still take an assignment, and so delays its release."""

    student: Membership
    closes_at: datetime


def find_students_with_later_close(
    assignments: Sequence[Assignment], now: datetime
) -> dict[int, list[PendingStudent]]:
    """Return, by assignment id, the unfinished students whose close is after both `now` and the class's."""
    pending: dict[int, list[PendingStudent]] = {assignment.pk: [] for assignment in assignments}
    if not assignments:
        return pending
    lookup = DateLookup(assignments)
    students = Membership.objects.filter(
        Q(time_multiplier__gt=1)
        | Q(pk__in=Extension.objects.filter(assignment__in=assignments).values("membership_id"))
        | Q(section_id__in={section_id for _, section_id in lookup.schedules}),
        course_id__in={assignment.course_id for assignment in assignments},
        role=Role.STUDENT,
        dropped=False,
    )
    class_closes = {
        assignment.pk: calculate_effective_dates(assignment).closes_at for assignment in assignments
    }
    instances = AssignmentInstance.objects.filter(assignment__in=assignments, membership__in=students)
    columns = instances.values_list(
        "membership_id", "assignment_id", "started_at", "submitted_at", "solutions_seen"
    )
    assignment_instances = {row[:2]: row[2:] for row in columns}
    for student in students.order_by("name"):
        for assignment in assignments:
            started_at, submitted_at, solutions_seen = assignment_instances.get(
                (student.pk, assignment.pk), (None, None, False)
            )
            if submitted_at or solutions_seen or student.course_id != assignment.course_id:
                continue
            dates = lookup.get_dates(
                assignment, student.pk, student.section_id, student.time_multiplier, started_at
            )
            if dates.closes_at > class_closes[assignment.pk] and not (dates.excused or dates.is_expired(now)):
                pending[assignment.pk].append(PendingStudent(student, dates.closes_at))
    return pending


def get_open_schedules(assignments: Sequence[Assignment], now: datetime) -> list[SectionSchedule]:
    """Return the section schedules that have not closed. Someone could still join the section and start."""
    by_id = {assignment.pk: assignment for assignment in assignments}
    return [
        schedule
        for schedule in SectionSchedule.objects.filter(assignment__in=assignments).select_related("section")
        if not calculate_effective_dates(by_id[schedule.assignment_id], schedule=schedule).is_expired(now)
    ]


def get_released_assignment_ids(assignments: Iterable[Assignment], now: datetime) -> set[int]:
    """Return the ids of the `assignments` whose marks students may see.

    Homework marks are always visible, and those of paper work once the instructor releases them. Any other
    assignment must have closed for every section and student, and its release policy must allow it. An
    unresolved outage holds the release.
    """
    visible = [assignment for assignment in assignments if assignment.is_visible]
    released_ids = {row.pk for row in visible if row.is_homework or is_released_paper(row)}
    candidates = [row for row in visible if not (row.pk in released_ids or is_awaiting_manual_release(row))]
    return get_closed_assignment_ids(candidates, now) | released_ids


def is_released_paper(assignment: Assignment) -> bool:
    """Return whether `assignment` is paper work that the instructor has released."""
    return assignment.is_paper and assignment.released_at is not None


def are_solutions_held(assignment: Assignment, now: datetime) -> bool:
    """Return whether `assignment` is released paper work that some student has yet to take."""
    if not (is_released_paper(assignment) and assignment.assignment_problems.exists()):
        return False
    return bool(get_pending_schedules(assignment, now) or get_pending_students(assignment, now))


def get_pending_students(paper: Assignment, now: datetime) -> list[PendingStudent]:
    """Return the students for whom `paper` has not closed, and who have no mark or have a later date."""
    if calculate_effective_dates(paper).is_expired(now):
        return find_students_with_later_close([paper], now)[paper.pk]
    # Later rows replace earlier ones.
    columns = paper.overrides.order_by("pk").values_list("membership_id", "assignment_problem_id", "points")
    latest = {(student_id, problem_id): points for student_id, problem_id, points in columns}
    marked_ids = {student_id for (student_id, _), points in latest.items() if points is not None}
    grades = Grade.objects.filter(problem_instance__assignment_instance__assignment=paper)
    marked_ids.update(grades.values_list("problem_instance__assignment_instance__membership", flat=True))
    marked_ids.update(get_scanned_instances(paper).values_list("membership", flat=True))
    students = get_enrolled_students(paper)
    return [
        PendingStudent(row.student, row.dates.closes_at)
        for row in get_student_dates(paper, students)
        if not row.is_finished and (row.student.pk not in marked_ids or has_future_date_override(row, now))
    ]


def get_pending_schedules(paper: Assignment, now: datetime) -> list[SectionSchedule]:
    """Return the section schedules of `paper` that name a time after `now`."""
    return [schedule for schedule in get_open_schedules([paper], now) if _has_future_date(schedule, now)]


def has_future_date_override(row: StudentDates, now: datetime) -> bool:
    """Return whether the student's extension or section schedule sets a date after `now`."""
    return any(override and _has_future_date(override, now) for override in (row.extension, row.schedule))


def _has_future_date(override: Extension | SectionSchedule, now: datetime) -> bool:
    return any(
        moment and moment >= now - FINALIZATION_DELAY for moment in (override.opens_at, override.due_at)
    )


def get_closed_assignment_ids(assignments: Sequence[Assignment], now: datetime) -> set[int]:
    """Return the ids of the `assignments` that have closed for everyone and have no unresolved outage."""
    if not assignments:
        return set()
    # `FINALIZATION_DELAY` is subtracted again below, which leaves the earlier of it and the last heartbeat.
    now = clamp_to_last_heartbeat(now - FINALIZATION_DELAY) + FINALIZATION_DELAY
    closed = [
        assignment for assignment in assignments if calculate_effective_dates(assignment).is_expired(now)
    ]
    held_ids = set(get_unresolved_outages(closed).values_list("assignment_id", flat=True))
    held_ids |= {schedule.assignment_id for schedule in get_open_schedules(closed, now)}
    pending = find_students_with_later_close(
        [assignment for assignment in closed if assignment.pk not in held_ids], now
    )
    return {pk for pk, students in pending.items() if not students}


def are_homework_solutions_released(assignment: Assignment, dates: EffectiveDates, now: datetime) -> bool:
    """Return whether a student with `dates` may see solutions.

    Each student has their own variants, so other students' extensions do not delay the release. The solution
    of a fixed question also requires `is_closed_for_everyone`.
    """
    return GradeRelease([assignment], now).is_released(assignment, dates)


@dataclass(frozen=True)
class GradeRelease:
    """Decides for any student whether rubric grades and comments in `assignments` are released at `now`.

    They follow the solutions of homework, and the marks of other work. Each query runs at most once.
    """

    assignments: Sequence[Assignment]
    now: datetime

    def is_released(
        self, assignment: Assignment, dates: EffectiveDates, problems: Iterable[AssignmentProblem] = ()
    ) -> bool:
        """Return whether those of all `problems` are released to a student with `dates`."""
        if not assignment.is_homework:
            return assignment.pk in self._released_ids
        if is_awaiting_manual_release(assignment) or not dates.is_closed(self.now):
            return False
        if not dates.is_closed(self._last_heartbeat) or any(
            outage.assignment_id == assignment.pk and outage.started_at <= dates.closes_at
            for outage in self._outages
        ):
            return False
        return not any(row.problem.has_shared_key for row in problems) or assignment.pk in self._closed_ids

    @cached_property
    def _released_ids(self) -> set[int]:
        return get_released_assignment_ids(self.assignments, self.now)

    @cached_property
    def _closed_ids(self) -> set[int]:
        return get_closed_assignment_ids(self.assignments, self.now)

    @cached_property
    def _last_heartbeat(self) -> datetime:
        return clamp_to_last_heartbeat(self.now)

    @cached_property
    def _outages(self) -> list[Outage]:
        return list(get_unresolved_outages(self.assignments))


def is_closed_for_everyone(assignment: Assignment, now: datetime) -> bool:
    """Return whether no student can still answer `assignment`, so that a shared key may be shown."""
    return assignment.pk in get_closed_assignment_ids([assignment], now)


def is_awaiting_manual_release(assignment: Assignment) -> bool:
    """Return whether the results stay hidden until the instructor releases them."""
    return assignment.release == ReleasePolicy.MANUAL and assignment.released_at is None


def clamp_to_last_heartbeat(now: datetime) -> datetime:
    """Return the earlier of `now` and the last heartbeat. Any outage before that time is already stored.

    Release goes by this time, so nothing is released between an outage's start and its detection.
    Call it before `get_unresolved_outages`.
    """
    return min([now, *WebHeartbeat.objects.values_list("last_seen_at", flat=True)])


def get_unresolved_outages(assignments: Iterable[Assignment]) -> QuerySet[Outage]:
    """Return the outages that hold the release of `assignments`, oldest first."""
    return Outage.objects.filter(assignment__in=list(assignments), resolved_at=None).order_by("pk")
