"""Load scores for any number of students in a fixed number of queries.

Nothing here writes. A quiz whose time has expired has no submissions until it is finalized, so these
functions raise `UnfinalizedQuizError` instead of returning a score without them. Views, tasks and services
call them through `grading.scores.services.finalize_and_read`, which handles that error.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from courses.models import Membership
from grading.models import (
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    AssignmentType,
    ProblemInstance,
    Remedy,
    ScoreOverride,
)
from grading.rules.scoring import (
    NO_MANUAL_WORK,
    Attempt,
    ManualWork,
    Score,
    TotalOverride,
    calculate_assignment_score,
    calculate_problem_score,
)
from grading.scores.grades import load_grade_records
from grading.scores.regraded_attempts import RegradedVerdict
from grading.scores.release import GradeRelease
from grading.scores.student_dates import DateLookup
from practice.models import Submission
from practice.selectors import get_verdict

# By the student's id, then the assignment's.
Scores = dict[int, dict[int, Score]]
_StudentAssignmentKey = tuple[int, int]
_ATTEMPT_COLUMNS = (
    "pk",
    "variant__problem_instance",
    "correct",
    "received_at",
    "hints_taken",
    "used_walkthrough",
    "mistake",
    "is_blank",
    "partial_credit",
    "is_follow_through",
    "is_rounding_error",
)


class UnfinalizedQuizError(RuntimeError):
    """Scores cannot be read until the quiz instances `instance_ids`, expired by `now`, are finalized."""

    def __init__(self, instance_ids: Sequence[int], now: datetime) -> None:
        super().__init__(
            f"The quiz instances {instance_ids} had expired by {now.isoformat()}, and are not finalized. "
            "Read scores through finalize_and_read()."
        )
        self.instance_ids, self.now = instance_ids, now


class ProblemRecord(NamedTuple):
    """The columns of a problem instance that scoring needs."""

    pk: int
    # Its `void` is this student's value.
    assignment_problem: AssignmentProblem
    is_credited: bool


@dataclass(frozen=True)
class ScoreRecords:
    """The inputs of `calculate_scores`. A regrade's preview scores a modified copy."""

    assignments: Sequence[Assignment]
    now: datetime
    # Id, section id and time multiplier.
    students: Sequence[tuple[int, int | None, Decimal]]
    assignment_problems: Mapping[int, AssignmentProblem]
    date_lookup: DateLookup
    # Id, `started_at` and `marked_at`.
    assignment_instances: Mapping[_StudentAssignmentKey, tuple[int, datetime | None, datetime | None]]
    # By assignment instance id.
    problem_instances: Mapping[int, Sequence[ProblemRecord]]
    # By problem instance id.
    attempts: Mapping[int, Sequence[Attempt]]
    manual_work: Mapping[int, ManualWork]
    # By assignment problem id.
    problem_marks: Mapping[_StudentAssignmentKey, Mapping[int, Decimal | None]]
    totals: Mapping[_StudentAssignmentKey, TotalOverride | None]


def get_scores(
    assignments: Iterable[Assignment],
    students: QuerySet[Membership],
    now: datetime | None = None,
    *,
    as_released: bool = False,
) -> Scores:
    """Return every student's score in every assignment, released or not. Raises `UnfinalizedQuizError`.

    With `as_released`, work whose rubric grade is not released to its student is scored as if ungraded.
    Everything that a student sees must be loaded that way.
    """
    records = load_score_records(assignments, students, now or timezone.now())
    return calculate_scores(_omit_unreleased_grades(records) if as_released else records)


def get_score(
    assignment: Assignment, student: Membership, now: datetime | None = None, *, as_released: bool = False
) -> Score:
    """Return one student's score, as `get_scores` does."""
    students = Membership.objects.filter(pk=student.pk)
    return get_scores([assignment], students, now, as_released=as_released)[student.pk][assignment.pk]


def _omit_unreleased_grades(records: ScoreRecords) -> ScoreRecords:
    """Return a copy of `records` without the rubric grades that their students may not see yet."""
    release = GradeRelease(records.assignments, records.now)
    attempts, manual_work = dict(records.attempts), dict(records.manual_work)
    for (student_id, section_id, multiplier), assignment in product(records.students, records.assignments):
        instance_id, started_at, _ = records.assignment_instances.get(
            (student_id, assignment.pk), (0, None, None)
        )
        for pk, problem, _ in records.problem_instances.get(instance_id, ()):
            work, problem_attempts = manual_work.get(pk, NO_MANUAL_WORK), attempts.get(pk, ())
            if work.credit is None and not any(attempt.granted_credit for attempt in problem_attempts):
                continue
            dates = records.date_lookup.get_dates(assignment, student_id, section_id, multiplier, started_at)
            if release.is_released(assignment, dates, [problem]):
                continue
            if problem_attempts:
                attempts[pk] = [attempt._replace(granted_credit=0.0) for attempt in problem_attempts]
            if work.received_at:
                manual_work[pk] = ManualWork(work.received_at)
            else:
                manual_work.pop(pk, None)
    return replace(records, attempts=attempts, manual_work=manual_work)


def find_expired_quiz_ids(instances: QuerySet[AssignmentInstance], now: datetime) -> list[int]:
    """Return the ids of the unfinalized quiz `instances` that closed over `FINALIZATION_DELAY` before `now`.

    It takes one query if no quiz is in progress.
    """
    in_progress = instances.filter(
        assignment__kind=AssignmentType.QUIZ, started_at__isnull=False, marked_at=None
    )
    student_columns = ("membership_id", "membership__section_id", "membership__time_multiplier", "started_at")
    rows = list(in_progress.values_list("pk", "assignment_id", *student_columns))
    if not rows:
        return []
    quizzes = Assignment.objects.in_bulk({row[1] for row in rows})
    lookup = DateLookup(quizzes.values())
    return [
        pk for pk, quiz_id, *student in rows if lookup.get_dates(quizzes[quiz_id], *student).is_expired(now)
    ]


def load_score_records(
    assignments: Iterable[Assignment], students: QuerySet[Membership], now: datetime
) -> ScoreRecords:
    """Load the inputs of `calculate_scores`. Raises `UnfinalizedQuizError`."""
    assignments = list(assignments)
    filters = {"assignment__in": assignments, "membership__in": students.order_by().values("pk")}
    instances = AssignmentInstance.objects.filter(**filters)
    has_quiz = any(assignment.is_quiz for assignment in assignments)
    if has_quiz and (expired_ids := find_expired_quiz_ids(instances, now)):
        raise UnfinalizedQuizError(expired_ids, now)

    problems = AssignmentProblem.objects.filter(assignment__in=assignments).in_bulk()
    date_lookup = DateLookup(assignments, students)
    problem_marks, totals = _load_overrides(ScoreOverride.objects.filter(**filters))
    grades = load_grade_records(
        instances, has_written_work=any(problem.is_manually_graded for problem in problems.values())
    )
    instance_rows = instances.values_list("membership_id", "assignment_id", "pk", "started_at", "marked_at")
    return ScoreRecords(
        assignments=assignments,
        now=now,
        assignment_problems=problems,
        date_lookup=date_lookup,
        problem_marks=problem_marks,
        totals=totals,
        attempts=_load_attempts(instances, grades.granted_credits),
        manual_work=grades.manual_work,
        problem_instances=_load_problem_instances(instances, problems),
        assignment_instances={row[:2]: row[2:] for row in instance_rows},
        students=list(students.values_list("pk", "section_id", "time_multiplier")),
    )


def calculate_scores(records: ScoreRecords) -> Scores:
    """Apply the scoring rules to `records`, without reading the database."""
    problems_by_assignment = defaultdict(list)
    for problem in records.assignment_problems.values():
        problems_by_assignment[problem.assignment_id].append(problem)
    attempts, manual_work = records.attempts, records.manual_work
    scores: Scores = {}
    for student_id, section_id, multiplier in records.students:
        scores[student_id] = {}
        for assignment in records.assignments:
            key = (student_id, assignment.pk)
            instance_id, started_at, marked_at = records.assignment_instances.get(key, (0, None, None))
            dates = records.date_lookup.get_dates(assignment, student_id, section_id, multiplier, started_at)
            overrides = records.problem_marks.get(key, {})
            problem_records = records.problem_instances.get(instance_id, ())
            # Credit for a missing option requires participation. Opening it after the close is not enough.
            has_participated = (started_at is not None and not dates.is_closed(started_at)) or any(
                attempts.get(pk) or pk in manual_work or overrides.get(problem.pk) is not None
                for pk, problem, _ in problem_records
            )
            problem_scores = [
                calculate_problem_score(
                    assignment,
                    problem,
                    dates,
                    attempts.get(pk, ()),
                    overrides.get(problem.pk),
                    is_credited and has_participated,
                    manual_work.get(pk, NO_MANUAL_WORK),
                )
                for pk, problem, is_credited in problem_records
            ]
            scores[student_id][assignment.pk] = calculate_assignment_score(
                assignment,
                problems_by_assignment[assignment.pk],
                dates,
                problem_scores,
                records.now,
                started=started_at is not None,
                finished=marked_at is not None,
                total=records.totals.get(key),
            )
    return scores


def _load_attempts(
    instances: QuerySet[AssignmentInstance], granted_credits: Mapping[int, float]
) -> Mapping[int, Sequence[Attempt]]:
    """Return the attempts by problem instance id, in order, with their verdicts under the current key."""
    submissions = Submission.objects.filter(variant__problem_instance__assignment_instance__in=instances)
    ordered = submissions.annotate(is_blank=Q(text="")).order_by("number")
    rows = list(ordered.values_list(*_ATTEMPT_COLUMNS, "revision", "variant__revision"))
    has_regrade = any(revision != current_revision for *_, revision, current_revision in rows)
    regraded = load_regraded_verdicts(submissions) if has_regrade else {}
    attempts = defaultdict(list)
    for pk, problem_id, correct, received_at, hint_count, used_walkthrough, mistake, *details, _, _ in rows:
        attempt = Attempt(correct, received_at, hint_count, used_walkthrough, False, mistake, *details)
        if pk in granted_credits:
            attempt = attempt._replace(granted_credit=granted_credits[pk])
        attempts[problem_id].append(regraded[pk].apply_to(attempt) if pk in regraded else attempt)
    return attempts


def load_regraded_verdicts(submissions: QuerySet[Submission]) -> Mapping[int, RegradedVerdict]:
    """Return the current verdicts by submission id, for the submissions that precede a regrade."""
    columns = (f"regraded_submission__{name}" for name in ("revision", *RegradedVerdict._fields))
    stale = submissions.exclude(revision=F("variant__revision")).values_list(
        "pk", "variant__revision", *columns
    )
    verdicts, missed_ids = {}, []
    for pk, revision, regraded_revision, *values in stale.iterator(10_000):
        if revision == regraded_revision:
            verdicts[pk] = RegradedVerdict._make(values)
        else:
            missed_ids.append(pk)
    # These were submitted while a regrade was being stored. No decrease was approved, so they retain credit.
    for row in Submission.objects.filter(pk__in=missed_ids).select_related("variant"):
        verdicts[row.pk] = RegradedVerdict.from_verdict(get_verdict(row.variant, row)).retain_credit(row)
    return verdicts


def apply_void_override(assignment_problem: AssignmentProblem, void: bool) -> AssignmentProblem:
    """Return the problem with the `void` value of one student, as a copy if that differs."""
    if void != assignment_problem.void:
        assignment_problem = copy(assignment_problem)
        assignment_problem.void = void
    return assignment_problem


def _load_problem_instances(
    instances: QuerySet[AssignmentInstance], problems: Mapping[int, AssignmentProblem]
) -> Mapping[int, Sequence[ProblemRecord]]:
    rows = (
        ProblemInstance.objects.filter(assignment_instance__in=instances)
        .order_by("assignment_instance_id", "number")
        .values_list("assignment_instance_id", "pk", "assignment_problem_id", "void", "remedy__kind")
    )
    records = defaultdict(list)
    for instance_id, pk, problem_id, void, remedy in rows.iterator(10_000):
        problem = problems[problem_id] if void is None else apply_void_override(problems[problem_id], void)
        records[instance_id].append(ProblemRecord(pk, problem, remedy == Remedy.CREDIT))
    return records


def _load_overrides(
    rows: QuerySet[ScoreOverride],
) -> tuple[
    Mapping[_StudentAssignmentKey, Mapping[int, Decimal | None]],
    Mapping[_StudentAssignmentKey, TotalOverride | None],
]:
    """Return the latest problem overrides, by problem id, and total overrides. None is a cancelled one."""
    problem_marks: dict[_StudentAssignmentKey, dict[int, Decimal | None]] = defaultdict(dict)
    totals: dict[_StudentAssignmentKey, TotalOverride | None] = {}
    columns = ("membership_id", "assignment_id", "assignment_problem_id", "points", "possible", "missing")
    values = rows.order_by("pk").values_list(*columns)
    for student_id, assignment_id, problem_id, points, possible, missing in values:
        key = (student_id, assignment_id)
        if problem_id is None:
            totals[key] = None if points is None else TotalOverride(points, possible, missing)
        else:
            problem_marks[key][problem_id] = points
    return problem_marks, totals
