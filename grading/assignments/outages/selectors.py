"""Find the assignments and students that an outage affected, and summarize their lost time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Max, QuerySet

from courses.models import Membership
from grading.models import Assignment, AssignmentType, Extension, Outage, SectionSchedule, TimeLoss
from grading.rules.dates import calculate_effective_dates
from grading.rules.outages import calculate_lost_time, is_significant_loss
from grading.scores.release import get_unresolved_outages
from grading.scores.selectors import get_scores
from grading.scores.student_dates import get_enrolled_students, get_student_dates


@dataclass
class StudentLoss:
    """One student's total over several outages."""

    student: Membership
    duration: timedelta = timedelta()
    had_started: bool = False


@dataclass(frozen=True)
class OutageSummary:
    """The unresolved outages of one assignment, oldest first, and the time that students lost in them."""

    outages: Sequence[Outage]
    losses: Sequence[StudentLoss]

    @property
    def last_outage_id(self) -> int:
        return self.outages[-1].pk


def sum_losses(outages: Sequence[Outage], students: QuerySet[Membership]) -> list[StudentLoss]:
    """Return the loss of each of `students` who has one. Those who had started come first."""
    rows = TimeLoss.objects.filter(outage__in=outages, membership__in=students).select_related("membership")
    totals: dict[int, StudentLoss] = {}
    for row in rows:
        total = totals.setdefault(row.membership_id, StudentLoss(row.membership))
        total.duration += row.duration
        total.had_started |= row.had_started
    return sorted(totals.values(), key=lambda total: (not total.had_started, total.student.name))


def get_outage_summary(assignment: Assignment, students: QuerySet[Membership]) -> OutageSummary | None:
    """Return the unresolved outages of `assignment` with the losses of `students`, or None."""
    outages = list(get_unresolved_outages([assignment]))
    return OutageSummary(outages, sum_losses(outages, students)) if outages else None


def find_outages(start: datetime, end: datetime) -> list[tuple[Outage, list[TimeLoss]]]:
    """Return unsaved rows for each assignment on which the period from `start` to `end` cost time."""
    outages = []
    for assignment in _find_candidates(start, end):
        outage = Outage(assignment=assignment, started_at=start, ended_at=end)
        if losses := _find_losses(outage):
            outages.append((outage, losses))
    return outages


def _find_candidates(start: datetime, end: datetime) -> Iterator[Assignment]:
    """Yield the assignments that may have been open for someone, without loading any student."""
    assignments = (
        Assignment.objects.filter_visible()
        .filter(course__archived_at=None, course__is_sample=False)
        .exclude(kind=AssignmentType.PAPER)
        .exclude(kind=AssignmentType.HOMEWORK, due_at__gt=end)
    )
    multipliers = dict(
        Membership.objects.filter(time_multiplier__gt=1)
        .values_list("course_id")
        .annotate(Max("time_multiplier"))
    )
    extensions, schedules = _get_max_overrides(Extension), _get_max_overrides(SectionSchedule)
    late_extensions = Extension.objects.filter(late_until__gte=start - timedelta(minutes=1))
    extended_ids = set(late_extensions.values_list("assignment_id", flat=True))
    for assignment in assignments:
        latest_dates = calculate_effective_dates(
            assignment,
            extensions.get(assignment.pk),
            multipliers.get(assignment.course_id, Decimal(1)),
            schedule=schedules.get(assignment.pk),
        )
        if assignment.pk in extended_ids or not latest_dates.is_closed(start):
            yield assignment


def _get_max_overrides[T: (Extension, SectionSchedule)](model: type[T]) -> dict[int, T]:
    """By assignment ID, return an unsaved row with the latest `due_at` and the most `added_minutes`."""
    rows = model.objects.values_list("assignment_id").annotate(Max("due_at"), Max("added_minutes"))
    return {pk: model(due_at=due_at, added_minutes=minutes) for pk, due_at, minutes in rows}


def _find_losses(outage: Outage) -> list[TimeLoss]:
    """Return every student's loss, or none if no student with an account had a significant one."""
    assignment, start, end = outage.assignment, outage.started_at, outage.ended_at
    lost_times = [
        (row, lost_time)
        for row in get_student_dates(assignment, get_enrolled_students(assignment))
        if not row.is_finished
        and (lost_time := calculate_lost_time(row.dates, row.assignment_instance.started_at, start, end))
    ]
    if lost_times and assignment.is_homework:
        completed = _get_completed_student_ids(assignment, end)
        lost_times = [(row, lost_time) for row, lost_time in lost_times if row.student.pk not in completed]
    if not any(
        row.student.user_id
        and is_significant_loss(row.dates, bool(row.assignment_instance.started_at), lost_time)
        for row, lost_time in lost_times
    ):
        return []
    return [
        TimeLoss(
            outage=outage,
            membership=row.student,
            duration=lost_time,
            had_started=bool(row.assignment_instance.started_at),
        )
        for row, lost_time in lost_times
    ]


def _get_completed_student_ids(homework: Assignment, now: datetime) -> set[int]:
    """Return the students who have solved every problem, or used all its attempts.

    Written work can be improved until the close, so it is never complete.
    """
    return {
        student_id
        for student_id, scores in get_scores([homework], get_enrolled_students(homework), now).items()
        if (problems := scores[homework.pk].problems)
        and all(
            problem.solved or problem.assignment_problem.void or len(problem.attempts) >= homework.attempts
            for problem in problems
        )
    }
