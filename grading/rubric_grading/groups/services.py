"""Give or withdraw one decision for a group of wrong answers. Both go through `preview_or_commit`."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import F, QuerySet
from django.utils import timezone

from courses.models import Membership
from courses.rules import ActionRejectedError, calculate_digest
from courses.selectors import get_visible_students
from grading.models import Assignment, AssignmentProblem, AuditEntry, Grade, Rubric, RubricItem
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.rubric_grading.groups.selectors import get_grades_outside, load_wrong_answers
from grading.rubrics.additions import add_item
from grading.rubrics.services import get_or_create_rubric
from grading.rules.formatting import format_points
from grading.scores.grades import IS_EMPTY_GRADE

_GradeItem = Grade.items.through


@dataclass(frozen=True)
class MistakeDecision:
    """The rubric points and the comment for everyone who made `mistake`."""

    mistake: str
    points: Decimal
    comment: str
    # `calculate_decision_version` of the item that the page showed.
    version: str
    # Also add the points to the answers that a grader has graded individually.
    includes_individual: bool = False


def calculate_decision_version(item: RubricItem | None) -> str:
    """Return a digest of the stored decision `item`, or "" if there is none."""
    return calculate_digest((format_points(item.points), item.text))[:16] if item else ""


def preview_or_commit(
    assignment: Assignment, change: Callable[[], None], staff: Membership, *, token: str
) -> GradePreview | None:
    """Commit `change`, or return the preview that needs confirming.

    `token` approves exactly the decreases, so that answers and grades which arrive meanwhile do not void it.
    """
    return apply_with_preview(
        staff.course,
        change,
        assignments=[assignment],
        students=get_visible_students(staff),
        token=token,
        calculate_token=_calculate_token,
    )


def _calculate_token(preview: GradePreview) -> str:
    decreases = [
        (change.student.pk, score.before and score.after and str(score.before.points - score.after.points))
        for change in preview.changes
        for score in change.scores
        if change.is_decrease
    ]
    return calculate_digest(decreases)


def apply_decision(problem: AssignmentProblem, decision: MistakeDecision, staff: Membership) -> None:
    """Store `decision` as a rubric item, and give it to the answers with its mistake that `staff` can see.

    It is idempotent. Raises `ActionRejectedError`.
    """
    rubric = get_or_create_rubric(problem)
    item, is_changed = _save_item(rubric, decision, staff)
    coverages = {"pending", "individual"} if decision.includes_individual else {"pending"}
    answers = [
        answer
        for answer in load_wrong_answers([problem.assignment], [problem.pk], get_visible_students(staff))
        if answer.mistake == decision.mistake and answer.coverage in coverages
    ]
    pending_ids = [answer.submission_id for answer in answers if answer.coverage == "pending"]
    # These hold only the decision on the mistake that the answer had before a regrade.
    _GradeItem.objects.filter(grade__submission__in=pending_ids).delete()
    grades = Grade.objects.filter(submission__in=[answer.submission_id for answer in answers])
    graded_ids = set(grades.values_list("submission", flat=True))
    _mark_grades_changed(grades)
    Grade.objects.bulk_create(
        Grade(
            problem_instance_id=answer.problem_instance_id,
            submission_id=answer.submission_id,
            graded_by=staff.user,
        )
        for answer in answers
        if answer.submission_id not in graded_ids
    )
    _GradeItem.objects.bulk_create(
        _GradeItem(grade_id=pk, rubricitem=item) for pk in grades.values_list("pk", flat=True)
    )
    if answers or is_changed:
        points = f"{format_points(item.points)} of {format_points(rubric.maximum)}"
        action = f"Set the part credit for “{decision.mistake}” in “{problem}” to {points}"
        _log_decision(problem, staff, f"{action}. Answers newly covered: {len(answers)}.")


def _save_item(rubric: Rubric, decision: MistakeDecision, staff: Membership) -> tuple[RubricItem, bool]:
    """Return the item of `decision`, and whether it was created or changed."""
    item = rubric.items.filter(mistake=decision.mistake).first()
    if item and (item.points, item.text) == (decision.points, decision.comment):
        return item, False
    _check_version(item, decision.version)
    if item is None:
        return add_item(rubric, decision.comment, decision.points, decision.mistake), True
    if get_grades_outside(item, staff).exists():
        raise ActionRejectedError(
            "Nothing was saved, because this decision also applies in other sections. "
            "Ask an instructor to change it."
        )
    if item.points != decision.points:
        item.grades.update(rubric_changed_at=timezone.now())
    item.points, item.text = decision.points, decision.comment
    item.save()
    Rubric.objects.filter(pk=rubric.pk).update(revision=F("revision") + 1)
    return item, True


def withdraw_decision(problem: AssignmentProblem, mistake: str, version: str, staff: Membership) -> None:
    """Remove the item of `mistake` from the grades that `staff` can see, and delete it unless others have it.

    Whatever else those grades hold stays. Raises `ActionRejectedError`.
    """
    item = RubricItem.objects.filter(rubric__assignment_problem=problem, mistake=mistake).first()
    if item is None:
        return
    _check_version(item, version)
    outside = get_grades_outside(item, staff)
    grade_ids = list(item.grades.exclude(pk__in=outside).values_list("pk", flat=True))
    if outside.exists():
        item.grades.remove(*grade_ids)
    else:
        item.delete()
        Rubric.objects.filter(pk=item.rubric_id).update(revision=F("revision") + 1)
    grades = Grade.objects.filter(pk__in=grade_ids)
    grades.filter(IS_EMPTY_GRADE).delete()
    _mark_grades_changed(grades)
    if grade_ids or item.pk is None:
        action = f"Withdrew the part credit for “{mistake}” in “{problem}”"
        _log_decision(problem, staff, f"{action}. Answers no longer covered: {len(grade_ids)}.")


def _check_version(item: RubricItem | None, version: str) -> None:
    if calculate_decision_version(item) == version:
        return
    state = f"set it to {format_points(item.points)}, with “{item.text}”" if item else "withdrawn it"
    raise ActionRejectedError(
        f"Nothing was saved, because someone else has just {state}. Save again to replace their decision."
    )


def _mark_grades_changed(grades: QuerySet[Grade]) -> None:
    """Make a grading page that shows one of `grades` stale, and reopen its window for regrade requests."""
    grades.update(revision=F("revision") + 1, rubric_changed_at=timezone.now())


def _log_decision(problem: AssignmentProblem, staff: Membership, text: str) -> None:
    AuditEntry.objects.create(assignment_id=problem.assignment_id, text=text, created_by=staff.user)
