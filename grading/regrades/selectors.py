"""Read a stored regrade for its pages, and detect changes that were made while it was planned."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, Exists, Max, OuterRef, Q, QuerySet, When
from django.utils import timezone

from courses.models import Role
from courses.rules import parse_integer
from grading.models import (
    Assignment,
    AssignmentProblem,
    AuditEntry,
    Grade,
    ProblemInstance,
    Regrade,
    RegradeChange,
    ScoreOverride,
)
from grading.previews.rules import GradePreview
from grading.regrades.grade_comparison import list_effective_rows, restore_preview, restore_projected_preview
from practice.models import Submission

Effect, ManualMark = RegradeChange.Effect, RegradeChange.ManualMark

# A manual mark that was given under a key that the regrade replaces.
NEEDS_RECHECK = Q(is_key_changed=True) & ~Q(manual_mark="")


@dataclass(frozen=True)
class RegradeTables:
    """The two tables of a regrade's page. Neither lists a student whose mark was retained."""

    current: GradePreview
    deferred: GradePreview


@dataclass(frozen=True)
class PartSummary:
    """The numbers of students for whom a regrade changes one part, changes its key, or outdates its mark."""

    part: AssignmentProblem
    changed_count: int = 0
    changed_key_count: int = 0
    recheck_count: int = 0


@dataclass(frozen=True)
class RegradeSummary:
    """One regrade's effect on one student. `rows` are those of the parts that it changed, in order."""

    rows: Sequence[RegradeChange]

    @property
    def change(self) -> RegradeChange:
        """A row with the scores, which all `rows` share, and with their most significant effect."""
        return min(self.rows, key=lambda row: Effect.values.index(row.effect))


@dataclass(frozen=True)
class KeyChange:
    """The old and new key as Markdown. Both are empty for written work, or if the paper is not on record."""

    row: RegradeChange
    old_key: str
    new_key: str


def get_assignment_regrades(assignment: Assignment) -> QuerySet[Regrade]:
    """Return the applied regrades and the open previews of `assignment`, newest first."""
    regrades = Regrade.objects.filter(assignment_problem__assignment=assignment, error="")
    return regrades.select_related("assignment_problem__assignment", "created_by").order_by("-pk")


def get_student_regrade_changes(regrade: Regrade) -> QuerySet[RegradeChange]:
    """Return the regrade's changes for students, excluding staff trials."""
    rows = regrade.changes.filter(problem_instance__assignment_instance__membership__role=Role.STUDENT)
    return rows.select_related("problem_instance__assignment_instance__membership")


def count_effects(regrade: Regrade) -> dict[str, int]:
    """Return the number of students with each `Effect` value, and with each reason for attention."""
    conditions = {
        **{effect: Q(effect=effect) for effect in Effect.values},
        "all": Q(),
        "changed_keys": Q(is_key_changed=True),
        "to_recheck": NEEDS_RECHECK,
        "totals_to_recheck": NEEDS_RECHECK & Q(manual_mark=ManualMark.TOTAL),
        "retained_gains": Q(retained_points__isnull=False),
        "remedies": ~Q(remedy=""),
    }
    counts = {
        name: Count("problem_instance__assignment_instance", filter=condition, distinct=True)
        for name, condition in conditions.items()
    }
    return get_student_regrade_changes(regrade).aggregate(**counts)


def summarize_parts(regrade: Regrade) -> list[PartSummary]:
    """Return what `regrade` changes in each part that it applies to. A one-part problem has one summary."""
    rows = get_student_regrade_changes(regrade).values_list("problem_instance__assignment_problem")
    counts = rows.annotate(
        changed_count=Count("pk", filter=Q(is_part_changed=True)),
        changed_key_count=Count("pk", filter=Q(is_key_changed=True)),
        recheck_count=Count("pk", filter=NEEDS_RECHECK & Q(manual_mark=ManualMark.PROBLEM)),
    )
    counts_by_id = {pk: values for pk, *values in counts}
    return [PartSummary(part, *counts_by_id.get(part.pk, ())) for part in regrade.affected_parts]


def get_regrade_tables(regrade: Regrade) -> RegradeTables:
    """Return the grade changes that take effect now, and the deferred decreases."""
    stored_rows = get_student_regrade_changes(regrade).defer("old_scheme", "new_scheme")
    rows = list_effective_rows(stored_rows, allows_decreases=True)
    assignment = regrade.assignment_problem.assignment
    return RegradeTables(
        restore_preview(assignment, [row for row in rows if not row.is_deferred_decrease]),
        restore_projected_preview(assignment, rows),
    )


def get_detail_rows(regrade: Regrade) -> QuerySet[RegradeChange]:
    """Return the rows that need more explanation than their grades, the most urgent first."""
    rows = get_student_regrade_changes(regrade).filter(is_part_changed=True)
    if regrade.has_totals and regrade.action != Regrade.Action.REKEY:
        rows = rows.filter(effect__in=(Effect.RETAINED, Effect.OVERRIDDEN))
    else:
        rows = rows.filter(Q(is_key_changed=True) | ~Q(remedy="") | ~Q(effect=Effect.NONE))
    later_marks = ScoreOverride.objects.filter(
        Q(assignment_problem=OuterRef("problem_instance__assignment_problem")) | Q(assignment_problem=None),
        assignment=regrade.assignment_problem.assignment,
        membership=OuterRef("problem_instance__assignment_instance__membership"),
        created_at__gt=OuterRef("regrade__applied_at"),
        # A mark that was only scaled to a new maximum has not been checked.
        original_points=None,
    )
    later_grades = Grade.objects.filter(
        problem_instance=OuterRef("problem_instance"), graded_at__gt=OuterRef("regrade__applied_at")
    )
    rank = Case(
        When(NEEDS_RECHECK, then=0),
        *(When(effect=effect, then=index) for index, effect in enumerate(Effect, 1)),
    )
    rows = rows.select_related(
        "problem_instance__variant", "problem_instance__assignment_instance__assignment"
    ).annotate(is_rechecked=Exists(later_marks) | Exists(later_grades))
    student = "problem_instance__assignment_instance__membership"
    return rows.order_by(rank, f"{student}__name", f"{student}__pk", "problem_instance__number")


def summarize_regrades(rows: Iterable[RegradeChange]) -> list[RegradeSummary]:
    """Return a summary for each regrade among one student's `rows`, in their order.

    If a regrade changed none of a problem's parts, its summary has all of them.
    """
    rows_by_regrade = defaultdict(list)
    for row in rows:
        rows_by_regrade[row.regrade_id].append(row)
    return [
        RegradeSummary(
            sorted(
                [row for row in group if row.is_part_changed] or group,
                key=lambda row: row.problem_instance.number,
            )
        )
        for group in rows_by_regrade.values()
    ]


def describe_key_changes(regrade: Regrade, rows: Iterable[RegradeChange]) -> list[KeyChange]:
    """Return the old and new key of each of `rows`."""
    return [
        KeyChange(
            row,
            row.problem_instance.variant.restore_with_scheme(row.old_version_id, row.old_scheme).answer,
            row.problem_instance.variant.restore_with_scheme(regrade.version_id, row.new_scheme).answer,
        )
        if regrade.action == Regrade.Action.REKEY
        and row.problem_instance.assignment_instance.has_known_variants
        else KeyChange(row, "", "")
        for row in rows
    ]


def find_rows_to_recheck(
    assignment: Assignment, assignment_problem: AssignmentProblem | None, regrade_id: str
) -> QuerySet[RegradeChange] | None:
    """Return the rows whose manual mark predates a corrected key.

    The mark is that of `assignment_problem`, or the total if it is None. `regrade_id` is a query parameter:
    return None if it names no applied regrade of `assignment`.
    """
    applied = Regrade.objects.filter(assignment_problem__assignment=assignment, applied_at__isnull=False)
    if not (pk := parse_integer(regrade_id)) or not (regrade := applied.filter(pk=pk).first()):
        return None
    rows = (
        get_student_regrade_changes(regrade)
        .filter(NEEDS_RECHECK)
        .select_related(
            "regrade", "problem_instance__variant", "problem_instance__assignment_instance__assignment"
        )
    )
    rows = rows.order_by("problem_instance__number")
    if assignment_problem is None:
        return rows.filter(manual_mark=ManualMark.TOTAL)
    return rows.filter(
        manual_mark=ManualMark.PROBLEM, problem_instance__assignment_problem=assignment_problem
    )


@dataclass(frozen=True)
class Checkpoint:
    """The state of a course at `taken_at`, for detecting changes that are made during planning."""

    taken_at: datetime
    # A change in these can affect any student's grades.
    course_settings: tuple[object, ...]
    last_submission_id: int
    last_override_id: int
    last_problem_instance_id: int
    last_grade_id: int


def capture_checkpoint(assignment_problem: AssignmentProblem) -> Checkpoint:
    """Return the current checkpoint of the problem's course."""
    last_ids = (
        model.objects.aggregate(pk=Max("pk", default=0))["pk"]
        for model in (Submission, ScoreOverride, ProblemInstance, Grade)
    )
    return Checkpoint(timezone.now(), load_course_settings(assignment_problem), *last_ids)


def load_course_settings(assignment_problem: AssignmentProblem) -> tuple[object, ...]:
    """Return a comparable snapshot of the course's settings.

    Audit entries represent extensions, schedules, and changes to rubrics and grades.
    """
    course = assignment_problem.assignment.course
    return (
        list(course.categories.values_list()),
        list(course.assignments.values_list()),
        list(AssignmentProblem.objects.filter(assignment__course=course).values_list()),
        list(
            course.memberships.order_by("pk").values_list(
                "pk", "role", "dropped", "section", "time_multiplier"
            )
        ),
        AuditEntry.objects.filter(assignment__course=course).count(),
    )


def find_active_students(assignment_problem: AssignmentProblem, since: Checkpoint) -> set[int]:
    """Return the ids of memberships with a submission, mark or instance that is newer than `since`.

    Other courses are not filtered out, so that the queries read only the newest rows.
    """
    answers = Submission.objects.filter(pk__gt=since.last_submission_id)
    overrides = ScoreOverride.objects.filter(pk__gt=since.last_override_id)
    problem_instances = ProblemInstance.objects.filter(pk__gt=since.last_problem_instance_id)
    grades = Grade.objects.filter(pk__gt=since.last_grade_id)
    assignment_instances = assignment_problem.assignment.assignment_instances.filter(
        Q(started_at__gte=since.taken_at) | Q(marked_at__gte=since.taken_at)
    )
    return {
        *answers.values_list("variant__problem_instance__assignment_instance__membership", flat=True),
        *overrides.values_list("membership", flat=True),
        *grades.values_list("problem_instance__assignment_instance__membership", flat=True),
        *problem_instances.values_list("assignment_instance__membership", flat=True),
        *assignment_instances.values_list("membership", flat=True),
    } - {None}
