"""Store the instructor's decisions. Callers run `apply_decisions` through `apply_with_preview`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from courses.models import Course, Membership
from grading.assignments.decisions.selectors import CategoryQuestion, MarkQuestion
from grading.assignments.manual_marks import MarkEdit, MarkTarget, save_marks
from grading.models import Assignment, AssignmentProblem, AuditEntry, Category
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import BLANK
from grading.scores.totals import insert_weights

MISSING_WORK_REASON = "Not submitted"


class WeightError(Exception):
    """New weights leave none for another category. The message is for the instructor."""


@dataclass(frozen=True)
class MarkDecision:
    """The instructor's answer to a `MarkQuestion`."""

    question: MarkQuestion
    # By student id: M or EX for the whole assignment, or 0 for each problem without a mark.
    marks: Mapping[int, str]


@dataclass(frozen=True)
class CategoryDecision:
    """With neither `weight` nor `destination`, the category stays ungraded."""

    question: CategoryQuestion
    weight: Decimal | None = None
    destination: Category | None = None


def apply_decisions(
    mark_decisions: Sequence[MarkDecision],
    category_decisions: Sequence[CategoryDecision],
    instructor: Membership,
) -> None:
    """Store the decisions. Raise `WeightError` as `add_weights` does."""
    for mark_decision in mark_decisions:
        _save_missing_marks(mark_decision, instructor)
    if weights := {
        decision.question.category.pk: decision.weight for decision in category_decisions if decision.weight
    }:
        add_weights(instructor.course, weights)
    for decision in category_decisions:
        if decision.destination:
            _move_assignments(decision.question, decision.destination, instructor)
        elif not decision.weight:
            Category.objects.filter(pk=decision.question.category.pk).update(is_ungraded=True)


def _save_missing_marks(decision: MarkDecision, instructor: Membership) -> None:
    """Reload the marks under the lock, so that one entered since the question was shown is preserved."""
    assignment, marks = decision.question.assignment, decision.marks
    snapshots = MarkTarget(assignment).finalize_and_get_snapshots(Membership.objects.filter(pk__in=marks))
    if decision.question.state == "unrecorded":
        edits = [
            MarkEdit(pk, BLANK, marks[pk])
            for pk, snapshot in snapshots.items()
            if not snapshot.score.has_problem_marks
        ]
        save_marks(MarkTarget(assignment), edits, instructor, MISSING_WORK_REASON)
        return
    edits_by_problem: dict[AssignmentProblem, list[MarkEdit]] = {}
    for pk, snapshot in snapshots.items():
        for assignment_problem in snapshot.unmarked_problems:
            edits_by_problem.setdefault(assignment_problem, []).append(MarkEdit(pk, BLANK, marks[pk]))
    for assignment_problem, edits in edits_by_problem.items():
        save_marks(MarkTarget(assignment, assignment_problem), edits, instructor, MISSING_WORK_REASON)


def _move_assignments(question: CategoryQuestion, destination: Category, instructor: Membership) -> None:
    Assignment.objects.filter(pk__in=[assignment.pk for assignment in question.assignments]).update(
        category=destination
    )
    text = f"Category: {question.category} → {destination}."
    AuditEntry.objects.bulk_create(
        AuditEntry(assignment=assignment, text=text, created_by=instructor.user)
        for assignment in question.assignments
        if assignment.published_at
    )


def add_weights(course: Course, added: Mapping[int, Decimal]) -> None:
    """Set the weights in `added`, by category id, and scale the others so that all sum to 100.

    Raise `WeightError` if another weight would become 0 or less.
    """
    others = course.categories.filter(weight__gt=0).exclude(pk__in=added)
    weights = insert_weights(dict(others.values_list("pk", "weight")), added)
    if min(weights.values()) <= 0:
        added_sum = format_points(Decimal(sum(added.values())))
        raise WeightError(
            f"New weights of {added_sum}% leave nothing for another category. "
            "Choose less, or set every weight on the Weights page."
        )
    for pk, weight in weights.items():
        course.categories.filter(pk=pk).update(weight=weight, is_ungraded=False)
