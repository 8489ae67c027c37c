"""Create a problem's rubric, and save grades."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from courses.queries import insert_row
from grading.locks import lock_assignment_marks
from grading.models import AssignmentProblem, AuditEntry, Grade, ProblemInstance, Rubric, RubricItem
from grading.rubrics.queries import fetch_grade, fetch_paper_part, fetch_rubric, lock_current_work
from grading.rubrics.source_items import build_source_items, calculate_default_maximum
from grading.rules.formatting import format_points
from grading.rules.rubrics import calculate_rubric_points, is_part_credit
from grading.rules.scoring import ZERO
from grading.scanned_work.selectors import get_scanned_pages


class GradeConflictError(Exception):
    """The grade, the rubric or the work changed since the page was shown. The message is for the grader."""


@dataclass(frozen=True)
class GradeEdit:
    """What a grader entered, and the rows that their page showed."""

    item_ids: Collection[int] = ()
    adjustment: Decimal = ZERO
    comment: str = ""
    # 0 if the page showed no grade.
    base_revision: int = 0
    # The attempt that gets part credit, if the problem is auto-graded.
    submission_id: int | None = None
    written_submission_id: int | None = None
    # The `Rubric.revision` that the page showed. None skips the check.
    rubric_revision: int | None = None
    # The `ProblemInstance.scan_digest` that the page showed. None skips the check.
    scan_digest: int | None = None
    # The grader gives 0 although a scanned page of the work is missing.
    confirms_missing_page: bool = False


def get_or_create_rubric(assignment_problem: AssignmentProblem) -> Rubric:
    """Return the rubric. A new one has the problem's own items, or none and the problem's points."""
    if rubric := Rubric.objects.filter(assignment_problem=assignment_problem).first():
        return rubric
    with transaction.atomic():
        rubric, is_new = Rubric.objects.get_or_create(
            assignment_problem=assignment_problem,
            defaults={"maximum": calculate_default_maximum(assignment_problem)},
        )
        if is_new:
            RubricItem.objects.bulk_create(build_source_items(rubric, assignment_problem))
    return rubric


def get_or_create_rubric_with_items(assignment_problem: AssignmentProblem) -> tuple[Rubric, list[RubricItem]]:
    """Return the result of `get_or_create_rubric` and its items. An existing rubric takes one query."""
    if loaded := fetch_rubric(assignment_problem.pk):
        return loaded
    rubric = get_or_create_rubric(assignment_problem)
    return rubric, list(rubric.items.all())


@transaction.atomic
def save_grade(problem_instance: ProblemInstance, edit: GradeEdit, grader: Membership) -> Grade:
    """Store `edit`, and log it if it replaces a grade. Saving the stored grade again changes nothing.

    The caller checks that `grader` can see the student. Raises `GradeConflictError`.
    """
    instance = problem_instance.assignment_instance
    lock_assignment_marks(instance.assignment)
    rubric, items = get_or_create_rubric_with_items(problem_instance.assignment_problem)
    item_points = {item.pk: item.points for item in items}
    item_ids = set(edit.item_ids)
    if not item_ids <= item_points.keys():
        raise GradeConflictError("A rubric item has just been deleted. Check the grade and save again.")
    _check_rubric(rubric, edit)
    points = calculate_rubric_points((item_points[pk] for pk in item_ids), edit.adjustment, rubric.maximum)
    grade, scan_digest = fetch_grade(problem_instance.pk, edit.submission_id), None
    if instance.assignment.is_paper:
        scan_digest = _check_paper_work(problem_instance, edit, grade, points)
    else:
        _check_graded_work(problem_instance, edit)
    values = {
        "adjustment": edit.adjustment,
        "comment": edit.comment,
        "written_submission_id": edit.written_submission_id,
        "scan_digest": scan_digest,
        "is_detached": False,
    }
    if grade is None:
        grade = Grade(
            problem_instance=problem_instance,
            submission_id=edit.submission_id,
            graded_by=grader.user,
            **values,
        )
        insert_row(grade)
        for item_id in item_ids:
            insert_row(Grade.items.through(grade_id=grade.pk, rubricitem_id=item_id))
        return grade

    old_item_ids = set(grade.items.values_list("pk", flat=True))
    if old_item_ids == item_ids and all(getattr(grade, name) == value for name, value in values.items()):
        return grade
    if grade.revision != edit.base_revision:
        raise GradeConflictError("Someone else has just graded this. Save again to replace their grade.")
    old_item_points = (item_points[pk] for pk in old_item_ids)
    old_points = format_points(calculate_rubric_points(old_item_points, grade.adjustment, rubric.maximum))
    AuditEntry.objects.create(
        assignment_id=instance.assignment_id,
        membership_id=instance.membership_id,
        text=f"Graded problem {problem_instance.label} again: {format_points(points)} of "
        f"{format_points(rubric.maximum)} on the rubric, instead of {old_points}.",
        created_by=grader.user,
    )
    Grade.objects.filter(pk=grade.pk).update(
        revision=grade.revision + 1, graded_by=grader.user, graded_at=timezone.now(), **values
    )
    grade.items.set(item_ids)
    grade.refresh_from_db()
    return grade


def _check_rubric(rubric: Rubric, edit: GradeEdit) -> None:
    """Raise `GradeConflictError` if `rubric` differs from the one that the page showed, or is about to."""
    if edit.rubric_revision not in (None, rubric.revision):
        raise GradeConflictError("The rubric has just been changed. Check its items and save again.")
    if rubric.grading_paused_until and timezone.now() < rubric.grading_paused_until:
        raise GradeConflictError("A change to this rubric is being confirmed. Save again in half a minute.")


def _check_graded_work(problem_instance: ProblemInstance, edit: GradeEdit) -> None:
    """Raise `GradeConflictError` unless `edit` names one of the student's attempts, or the current work."""
    if edit.submission_id is not None:
        submissions = problem_instance.variant.submissions.filter(pk=edit.submission_id)
        if edit.written_submission_id or not submissions.exists():
            raise GradeConflictError("That answer is not one of this student's. Reload the page.")
        return
    if is_part_credit(problem_instance.assignment_problem):
        raise GradeConflictError("This student gave no answer, so there is nothing to give part credit for.")
    # Locked, so that a student's save cannot delete the version before the grade refers to it.
    if lock_current_work(problem_instance.pk) != edit.written_submission_id:
        raise GradeConflictError("The student has changed their work. Check the new version and save again.")


def _check_paper_work(
    problem_instance: ProblemInstance, edit: GradeEdit, grade: Grade | None, points: Decimal
) -> int | None:
    """Return the `scan_digest` of a grade of `points` that replaces `grade`.

    Raises `GradeConflictError` unless `edit` is of the current pages and reading.
    """
    stored, answer = fetch_paper_part(problem_instance.pk)
    if stored is None or edit.written_submission_id or edit.scan_digest not in (None, stored.scan_digest):
        raise GradeConflictError("This student’s scanned pages have changed. Check them and save again.")
    if edit.submission_id is not None:
        is_current = problem_instance.variant.submissions.filter(pk=edit.submission_id).exists()
        if not is_current or fetch_grade(problem_instance.pk, None):
            raise GradeConflictError("The reading of this answer has changed. Check it and save again.")
    elif answer and (grade is None or grade.is_detached):
        raise GradeConflictError("This answer now has a reading, so a grade can only be part credit for it.")
    elif (
        not (points or stored.is_scanned or answer or edit.confirms_missing_page)
        and get_scanned_pages(problem_instance.assignment_instance.assignment).exists()
    ):
        raise GradeConflictError("A page of this work is missing. Skip it, or confirm that it gets 0.")
    # Points that were given without any scan come from the paper itself, so a later scan is nothing new.
    return None if points and not stored.scan_digest else stored.scan_digest
