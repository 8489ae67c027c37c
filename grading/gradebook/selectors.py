"""Read the history of marks, for the staff's log and for a student's own page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment, AuditEntry, ProblemInstance, Regrade, RegradeChange, ScoreOverride
from grading.scores.gradebook import Gradebook
from grading.scores.release import GradeRelease
from grading.scores.student_dates import DateLookup


def get_log_entries(viewer: Membership) -> dict[str, QuerySet[Any]]:
    """Return the overrides, applied regrades and audit entries that `viewer` can see, by tab name."""
    course = viewer.course
    is_visible = Q(membership__in=get_visible_students(viewer, include_dropped=True))
    overrides = ScoreOverride.objects.filter(is_visible)
    regrades = Regrade.objects.filter(assignment_problem__assignment__course=course, applied_at__isnull=False)
    audit_entries = AuditEntry.objects.filter(is_visible | Q(membership=None), assignment__course=course)
    return {
        "marks": overrides.select_related("membership", "assignment", "assignment_problem", "created_by"),
        "regrades": regrades.select_related("assignment_problem__assignment", "created_by"),
        "changes": audit_entries.select_related("membership", "assignment", "created_by"),
    }


def get_released_regrade_changes(gradebook: Gradebook, student: Membership) -> QuerySet[RegradeChange]:
    """Return the effects of applied regrades on the released marks of `student`, newest first.

    A change records the whole score, so it stays hidden while that can include an unreleased rubric grade.
    """
    released = [column.assignment for column in gradebook.columns if column.is_released]
    withheld_ids = _find_homework_with_withheld_grades(released, student, gradebook.now)
    released = [assignment for assignment in released if assignment.pk not in withheld_ids]
    changes = RegradeChange.objects.filter(
        problem_instance__assignment_instance__membership=student,
        problem_instance__assignment_instance__assignment__in=released,
        regrade__applied_at__isnull=False,
    ).exclude(effect=RegradeChange.Effect.NONE)
    changes = changes.select_related("regrade__assignment_problem__assignment", "problem_instance")
    return changes.order_by("-regrade__applied_at")


def _find_homework_with_withheld_grades(
    assignments: Sequence[Assignment], student: Membership, now: datetime
) -> set[int]:
    """Return the ids of regraded homework in which `student` can have an unreleased rubric grade.

    The result must not depend on whether they have one, because that would reveal it.
    """
    regraded = RegradeChange.objects.filter(problem_instance__assignment_instance__membership=student)
    rows = ProblemInstance.objects.filter(
        Q(assignment_problem__is_manually_graded=True) | Q(assignment_problem__rubric__isnull=False),
        assignment_instance__in=regraded.values("problem_instance__assignment_instance"),
    ).select_related("assignment_problem")
    homework = {assignment.pk: assignment for assignment in assignments if assignment.is_homework}
    problems = [row.assignment_problem for row in rows if row.assignment_problem.assignment_id in homework]
    if not problems:
        return set()
    lookup, release = (
        DateLookup(homework.values(), get_visible_students(student)),
        GradeRelease(assignments, now),
    )
    withheld_ids = set()
    for problem in problems:
        assignment = homework[problem.assignment_id]
        dates = lookup.get_dates(assignment, student.pk, student.section_id, student.time_multiplier, None)
        if not release.is_released(assignment, dates, [problem]):
            withheld_ids.add(assignment.pk)
    return withheld_ids
