"""Load the released feedback on one student's assignment, in a fixed number of queries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Max

from grading.feedback.grades import GradePresenter, load_grade_presenters
from grading.feedback.release import TOTAL_NUMBER, get_release_time, get_released_numbers
from grading.models import (
    Assignment,
    AssignmentInstance,
    ProblemInstance,
    RegradeChange,
    RegradeRequest,
    ScoreOverride,
)
from grading.rules.scoring import Score
from grading.scores.release import GradeRelease

# For each problem or part, and for a total.
MAX_REGRADE_REQUESTS = 3


@dataclass(frozen=True)
class Feedback:
    """What a student is told about one problem or part, or about the total if `problem_instance` is None."""

    problem_instance: ProblemInstance | None
    points: Decimal
    possible: Decimal
    # Those of earlier versions of the work are omitted.
    grades: Sequence[GradePresenter]
    # That of the override that counts.
    comment: str
    requests: Sequence[RegradeRequest]
    # None if this mark cannot be the subject of a regrade request.
    request_deadline: datetime | None
    now: datetime

    @property
    def number(self) -> int:
        return self.problem_instance.number if self.problem_instance else TOTAL_NUMBER

    @property
    def has_open_request(self) -> bool:
        return any(request.replied_at is None for request in self.requests)

    @property
    def is_request_limit_reached(self) -> bool:
        return len(self.requests) >= MAX_REGRADE_REQUESTS

    @property
    def can_request_regrade(self) -> bool:
        is_in_time = self.request_deadline is not None and self.now <= self.request_deadline
        return is_in_time and not (self.has_open_request or self.is_request_limit_reached)


def load_feedback(
    assignment: Assignment,
    instance: AssignmentInstance,
    problem_instances: Sequence[ProblemInstance],
    score: Score,
    now: datetime,
) -> Mapping[int, Feedback]:
    """Return the feedback on `problem_instances` and on the total, by row number. Omit what is not released.

    `score` is the student's score for all of `instance`.
    """
    student = instance.membership
    numbers = get_released_numbers(GradeRelease([assignment], now), assignment, student, score)
    if not numbers:
        return {}
    rows = [row for row in problem_instances if row.number in numbers]
    grades = load_grade_presenters(assignment, instance, rows, score)
    overrides = {
        row.assignment_problem_id: row
        for row in student.overrides.filter(assignment=assignment).order_by("pk")
    }
    requests = list(instance.regrade_requests.all())
    allows_requests = (
        assignment.regrade_request_days
        and student.is_student
        and not (score.dates.excused or student.course.archived_at)
    )
    released_at = get_release_time(assignment, student, score) if allows_requests else None
    if released_at and assignment.is_paper:
        released_at = max([released_at, *_list_paper_marking_times(instance, overrides.values())])
    regrade_times = _get_regrade_times(instance) if allows_requests else {}

    def build_feedback(row: ProblemInstance | None) -> Feedback:
        pk, problem_id = (row.pk, row.assignment_problem_id) if row else (None, None)
        override = overrides.get(problem_id)
        points, possible, is_counted = score.points, score.possible, score.overridden
        if row:
            problem = score.problems[row.number - 1]
            points, possible = problem.points, problem.assignment_problem.points
            is_counted = not (
                score.overridden or problem.assignment_problem.void or problem.is_awaiting_mark(assignment)
            )
        row_grades = [shown for shown in grades.get(pk or 0, ()) if shown.status != "outdated"]
        deadline = None
        if released_at and is_counted:
            times = [
                released_at,
                regrade_times.get(pk or 0),
                *_list_change_times(row_grades, override, overrides.get(None)),
            ]
            deadline = max(filter(None, times)) + timedelta(days=assignment.regrade_request_days)
        comment = override.comment if override and override.points is not None else ""
        row_requests = [request for request in requests if request.problem_instance_id == pk]
        return Feedback(row, points, possible, row_grades, comment, row_requests, deadline, now)

    feedback = {row.number: build_feedback(row) for row in rows}
    return feedback | {TOTAL_NUMBER: build_feedback(None)} if TOTAL_NUMBER in numbers else feedback


def _list_paper_marking_times(
    instance: AssignmentInstance, overrides: Iterable[ScoreOverride]
) -> list[datetime]:
    """Return when the parts of a paper with readings were last marked, or nothing for any other paper.

    Each time applies to every part: results appear once all are marked, and a reading changes later parts.
    """
    read_at, graded_at = instance.problem_instances.aggregate(
        Max("paper_answer__read_at"), Max("grades__graded_at")
    ).values()
    return [read_at, graded_at or read_at, *(row.created_at for row in overrides)] if read_at else []


def _get_regrade_times(instance: AssignmentInstance) -> dict[int, datetime | None]:
    """Return when a regrade for the class last affected each problem instance, by its id."""
    changes = RegradeChange.objects.filter(problem_instance__assignment_instance=instance)
    return dict(changes.order_by().values_list("problem_instance").annotate(Max("regrade__applied_at")))


def _list_change_times(
    grades: Sequence[GradePresenter], *overrides: ScoreOverride | None
) -> list[datetime | None]:
    """The withdrawal of an override, of the total too, changes which mark counts."""
    grade_times = (
        time for shown in grades for time in (shown.grade.graded_at, shown.grade.rubric_changed_at)
    )
    return [*grade_times, *(override.created_at for override in overrides if override)]
