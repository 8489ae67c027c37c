"""Read-only queries for the marks grid and for the page of one student's work."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from bayes_engine import Variant
from bayes_engine.parts import group_parts
from grading.assignments.manual_marks import MarkTarget
from grading.models import Assignment, AssignmentInstance, AssignmentProblem, ProblemInstance, RegradeChange
from grading.rules.scoring import group_into_pools
from practice.models import Submission


@dataclass(frozen=True)
class NumberedProblem:
    """The rows of one problem of an assignment, and its number on students' pages and papers."""

    parts: Sequence[AssignmentProblem]
    # None if it differs between students, as in a pool from which several problems are picked.
    number: int | None

    @property
    def title(self) -> str:
        return self.parts[0].version.problem.title

    @property
    def has_parts(self) -> bool:
        return len(self.parts) > 1


def list_numbered_problems(assignment: Assignment) -> list[NumberedProblem]:
    """Return the problems of `assignment` in order."""
    problems, next_number = [], 1
    rows = assignment.assignment_problems.select_related("version")
    for pool_rows in group_into_pools(rows):
        pool = group_parts(pool_rows)
        pick = pool[0][0].pick
        problems += [NumberedProblem(parts, next_number if pick == 1 else None) for parts in pool]
        next_number += pick
    return problems


def list_mark_targets(assignment: Assignment) -> list[MarkTarget]:
    """Return the total and the manually graded problems, with the default target first.

    The default is the total for paper work, and otherwise the first manually graded problem.
    """
    # A void problem still counts for students whose mark a regrade retained.
    assignment_problems = assignment.assignment_problems.filter(
        Q(void=False) | Q(problem_instances__void=False)
    ).distinct()
    problem_targets = [
        MarkTarget(assignment, assignment_problem)
        for assignment_problem in assignment_problems
        if assignment_problem.is_manually_graded or assignment.is_paper
    ]
    return (
        [MarkTarget(assignment), *problem_targets]
        if assignment.is_paper
        else [*problem_targets, MarkTarget(assignment)]
    )


def get_submissions_by_variant(assignment_instance: AssignmentInstance) -> Mapping[UUID, list[Submission]]:
    """Return the submissions in order, by variant id. A variant without any maps to an empty list."""
    rows = Submission.objects.filter(variant__problem_instance__assignment_instance=assignment_instance)
    submissions = defaultdict(list)
    for submission in rows.order_by("number"):
        submissions[submission.variant_id].append(submission)
    return submissions


def get_applied_changes(assignment_instance: AssignmentInstance) -> list[RegradeChange]:
    """Return the changes that applied regrades made to `assignment_instance`, newest first."""
    changes = RegradeChange.objects.filter(
        problem_instance__assignment_instance=assignment_instance, regrade__applied_at__isnull=False
    )
    return list(changes.select_related("regrade__created_by", "problem_instance").order_by("-pk"))


def restore_original_variant(
    problem_instance: ProblemInstance, changes: Sequence[RegradeChange]
) -> Variant | None:
    """Return the variant as it was first shown, or None if its question has not changed since.

    `changes` is the result of `get_applied_changes`.
    """
    first_change = next(
        (change for change in reversed(changes) if change.problem_instance_id == problem_instance.pk), None
    )
    if first_change is None:
        return None
    variant = problem_instance.variant
    original = variant.restore_with_scheme(first_change.old_version_id, first_change.old_scheme)
    current = variant.engine_variant
    is_changed = (original.scenario, original.question) != (current.scenario, current.question)
    return original if is_changed else None
