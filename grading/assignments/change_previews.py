"""Apply changes through the grade preview, with warnings about effects that it does not show."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import product

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from courses.models import Course, Membership
from courses.rules import parse_integer
from grading.models import Assignment, AssignmentType, SectionSchedule
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview, simulate_change
from grading.rules.dates import FINALIZATION_DELAY, calculate_effective_dates
from grading.rules.formatting import format_datetime, format_points, join_truncated
from grading.rules.scoring import Score
from grading.scores.selectors import Scores
from grading.scores.student_dates import StudentDates, get_enrolled_students, get_student_dates

# A quiz that opened less than this long ago was meant to start at once.
MAX_PUBLISH_DELAY = timedelta(minutes=15)

# For this long after the preview of an urgent change, students who finish the quiz do not invalidate it.
CONFIRMATION_GRACE_PERIOD = timedelta(minutes=5)
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


def describe_past_dates(assignment: Assignment, now: datetime) -> list[str]:
    """Describe the dates of a draft that have passed. Homework that has merely opened is normal."""
    dates, course = calculate_effective_dates(assignment), assignment.course
    if dates.is_late(now):
        due = format_datetime(dates.due_at, course)
        if assignment.is_quiz:
            return [f"It closed on {due}, so students will not be able to start it."]
        if assignment.is_paper:
            return [f"It was due on {due}. That is right only if the work has already been done."]
        if dates.is_closed(now):
            return [f"It was due on {due}, so it will take no answers and will count as missing."]
        return [f"It was due on {due}, so every answer will be late."]
    if assignment.is_quiz and now - dates.opens_at > MAX_PUBLISH_DELAY:
        opening = format_datetime(dates.opens_at, course)
        return [f"It opened on {opening}, so students can start it as soon as you publish it."]
    return []


def describe_time_zone_change(course: Course, time_zone: str) -> list[str]:
    """Describe how each deadline will be shown in `time_zone`, upcoming ones first."""
    changed_course, now = copy(course), timezone.now()
    changed_course.time_zone = time_zone
    assignments = sorted(course.assignments.filter(withdrawn_at=None), key=lambda row: row.due_at < now)
    deadlines = [(assignment, calculate_effective_dates(assignment).due_at) for assignment in assignments]
    warnings = [
        f"“{assignment}” {'closes' if assignment.is_quiz else 'is due'} "
        f"on {format_datetime(due_at, course)}, "
        f"which will be shown as {format_datetime(due_at, changed_course)}."
        for assignment, due_at in deadlines
        if due_at.astimezone(course.zone).utcoffset() != due_at.astimezone(changed_course.zone).utcoffset()
    ]
    summary = (
        "Every opening time and deadline stays at the same moment, so its time of day changes. "
        "To keep a time of day, edit that assignment afterwards."
    )
    return [summary, *warnings] if warnings else []


def describe_lost_time(
    assignments: Sequence[Assignment], before: Scores, after: Scores, *, include_unopened: bool = False
) -> list[str]:
    """Describe each deadline that moves earlier for students who could still use the time.

    Work that has not opened for a student is left out unless it would be over, or `include_unopened` is set.
    """
    now, student_ids = timezone.now(), defaultdict[tuple[Assignment, str], list[int]](list)
    for student_id in before.keys() & after.keys():
        for assignment in assignments:
            old, new = before[student_id].get(assignment.pk), after[student_id].get(assignment.pk)
            if old is None or new is None or not _can_use_time(old, now) or new.dates.excused:
                continue
            is_affected = not assignment.is_paper and (old.dates.is_open(now) or new.dates.is_closed(now))
            if (is_affected or include_unopened) and (
                loss := _describe_loss_of_time(assignment, old, new, now)
            ):
                student_ids[assignment, loss].append(student_id)
    students = Membership.objects.in_bulk({pk for ids in student_ids.values() for pk in ids})
    return sorted(
        f"For {join_truncated(sorted(students[pk].name for pk in ids))}, “{assignment}” {loss}."
        for (assignment, loss), ids in student_ids.items()
    )


def _can_use_time(score: Score, now: datetime) -> bool:
    return not (score.is_finished or score.dates.excused or score.dates.is_closed(now))


def _describe_loss_of_time(assignment: Assignment, old: Score, new: Score, now: datetime) -> str:
    """Return a phrase such as "would close on … instead of on …", or "" if no time is lost."""
    if not assignment.is_quiz and new.dates.due_at < old.dates.due_at:
        verb, old_end, new_end = "be due", old.dates.due_at, new.dates.due_at
    elif new.dates.closes_at < old.dates.closes_at:
        verb, old_end, new_end = "close", old.dates.closes_at, new.dates.closes_at
    else:
        return ""
    progress = "is in progress, and " if assignment.is_quiz and old.started else ""
    passed = ", which has already passed," if new_end < now else ""
    old_text, new_text = (format_datetime(end, assignment.course) for end in (old_end, new_end))
    return f"{progress}would {verb} on {new_text}{passed} instead of on {old_text}"


def describe_pending_penalties(assignments: Sequence[Assignment], before: Scores, after: Scores) -> list[str]:
    """Describe each increase in the late penalty of ungraded written work, which no score shows yet."""
    student_ids = defaultdict[tuple[Assignment, int], set[int]](set)
    for student_id, assignment in product(before.keys() & after.keys(), assignments):
        old, new = before[student_id].get(assignment.pk), after[student_id].get(assignment.pk)
        if old is None or new is None or new.state != "unmarked":
            continue
        old_penalties = {row.assignment_problem: row.pending_late_penalty for row in old.problems}
        for row in new.problems:
            old_penalty = old_penalties.get(row.assignment_problem, row.pending_late_penalty)
            if row.pending_late_penalty > old_penalty and row.is_awaiting_mark(assignment):
                student_ids[assignment, row.pending_late_penalty].add(student_id)
    return sorted(
        f"For {_join_student_names(ids)}, ungraded written work in “{assignment}” would have a late penalty "
        f"of {penalty}%."
        for (assignment, penalty), ids in student_ids.items()
    )


def _join_student_names(student_ids: Collection[int]) -> str:
    names = Membership.objects.filter(pk__in=student_ids).values_list("name", flat=True)
    return join_truncated(sorted(names))


def describe_lost_marks(
    assignments: Sequence[Assignment], before: Scores, after: Scores, merges: Mapping[int, int]
) -> list[str]:
    """Describe each override of a roster entry that is higher than the student's score after the merge.

    `merges` maps the id of each roster entry to that of the student who gets its work.
    """
    students, warnings = Membership.objects.in_bulk(merges.values()), []
    for source_id, target_id in merges.items():
        for assignment in assignments:
            old, new = (
                before.get(source_id, {}).get(assignment.pk),
                after.get(target_id, {}).get(assignment.pk),
            )
            if old and new and old.has_staff_mark and new.points < old.points:
                warnings.append(
                    f"The roster entry of {students[target_id]} has {format_points(old.points)} of "
                    f"{format_points(old.possible)} in “{assignment}”, "
                    "but after the merge the student would have "
                    f"{format_points(new.points)} of {format_points(new.possible)}."
                )
    return warnings


def apply_assignment_change(
    assignment: Assignment,
    change: Callable[[], object],
    *,
    students: QuerySet[Membership] | None = None,
    token: str = "",
    get_warnings: Callable[[], Sequence[str]] = tuple,
    include_unopened: bool = False,
) -> GradePreview | None:
    """Call `apply_with_preview`, and also require confirmation for lost time and for `get_warnings()`.

    `get_warnings` is called after `change`. `include_unopened` is that of `describe_lost_time`.
    """

    def describe_warnings(before: Scores, after: Scores) -> list[str]:
        lost_time = describe_lost_time([assignment], before, after, include_unopened=include_unopened)
        return [*get_warnings(), *lost_time, *describe_pending_penalties([assignment], before, after)]

    return apply_with_preview(
        assignment.course,
        change,
        assignments=[assignment],
        students=students,
        token=token,
        describe_warnings=describe_warnings,
    )


def apply_student_change(
    course: Course,
    students: QuerySet[Membership],
    change: Callable[[], object],
    *,
    token: str = "",
    merges: Mapping[int, int] | None = None,
) -> GradePreview | None:
    """Preview or commit a change to the sections or time multipliers of `students`, or a merge of some.

    Return the preview if it needs confirmation. `merges` maps the id of each roster entry to that of the
    self-enrolled student who gets its work. Both are in `students`.
    """
    visible = Assignment.objects.filter_visible().filter(course=course).select_related("course")
    if not merges:
        visible = visible.filter(
            Q(kind=AssignmentType.QUIZ) | Q(pk__in=SectionSchedule.objects.values("assignment_id"))
        )
    assignments = list(visible)
    if not (assignments and students.exists()):
        with transaction.atomic():
            change()
        return None

    def describe_warnings(before: Scores, after: Scores) -> list[str]:
        lost_marks = describe_lost_marks(assignments, before, after, merges or {})
        penalties = describe_pending_penalties(assignments, before, after)
        return [*lost_marks, *describe_lost_time(assignments, before, after), *penalties]

    return apply_with_preview(
        course,
        change,
        assignments=assignments,
        students=students,
        token=token,
        describe_warnings=describe_warnings,
    )


@dataclass(frozen=True, kw_only=True)
class TimestampedPreview(GradePreview):
    """A preview whose token also says when it was first shown."""

    shown_at: datetime

    @cached_property
    def token(self) -> str:
        return f"{super().token}_{(self.shown_at - _EPOCH) // _MICROSECOND}"


def apply_urgent_change(
    assignment: Assignment,
    change: Callable[[], object],
    *,
    students: QuerySet[Membership] | None = None,
    token: str = "",
    only_adds_time: bool = False,
) -> GradePreview | None:
    """Preview or commit added time or a withdrawal, which staff must be able to confirm during a quiz.

    A student whose attempt was in progress when the preview was shown had no score to change, so finishing
    since does not invalidate `token`. With `only_adds_time`, only students whose time has expired are scored,
    so that the database is not locked for long during the quiz.
    """
    now, (digest, _, timestamp) = timezone.now(), token.partition("_")
    age = now - _EPOCH - parse_integer(timestamp) * _MICROSECOND
    shown_at = now - age if timedelta() <= age <= CONFIRMATION_GRACE_PERIOD else now
    students = get_enrolled_students(assignment) if students is None else students
    compared = _get_compared_students(assignment, students, shown_at, now, only_closed=only_adds_time)
    preview = apply_with_preview(
        assignment.course, change, assignments=[assignment], students=compared, token=digest
    )
    return preview and _add_timestamp(preview, students, shown_at)


def simulate_urgent_change(assignment: Assignment, change: Callable[[], object]) -> GradePreview:
    """Return the preview of `change` for the class, with a token for `apply_urgent_change`."""
    now, students = timezone.now(), get_enrolled_students(assignment)
    compared = _get_compared_students(assignment, students, now, now, only_closed=False)
    preview = simulate_change(assignment.course, change, assignments=[assignment], students=compared)
    return _add_timestamp(preview, students, now)


def _add_timestamp(preview: GradePreview, students: QuerySet[Membership], shown_at: datetime) -> GradePreview:
    unchanged_count = students.count() - len(preview.changes)
    return TimestampedPreview(preview.changes, unchanged_count, preview.warnings, shown_at=shown_at)


def _get_compared_students(
    assignment: Assignment,
    students: QuerySet[Membership],
    shown_at: datetime,
    now: datetime,
    *,
    only_closed: bool,
) -> QuerySet[Membership]:
    if not assignment.is_quiz:
        return students
    student_ids = [
        row.student.pk
        for row in get_student_dates(assignment, students)
        if not _has_finished_between(row, shown_at, now)
        and (not only_closed or (row.dates.is_closed(now) and not row.assignment_instance.submitted_at))
    ]
    return Membership.objects.filter(pk__in=student_ids)


def _has_finished_between(row: StudentDates, start: datetime, end: datetime) -> bool:
    """Return whether the attempt was submitted, or expired and could be finalized, after `start`."""
    if submitted_at := row.assignment_instance.submitted_at:
        return submitted_at > start
    finalization_delay = FINALIZATION_DELAY if row.assignment_instance.started_at else timedelta()
    return row.dates.is_closed(end) and not row.dates.is_closed(start - finalization_delay)
