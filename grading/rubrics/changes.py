"""Changes to a rubric that reach the grades which apply it, each through a grade preview."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import batched

from django.db.models import F
from django.template.defaultfilters import pluralize
from django.utils import timezone

from bayes_engine.documents import to_text
from courses.models import Membership
from courses.rules import ActionRejectedError, calculate_digest
from courses.selectors import get_visible_students
from grading.models import AuditEntry, Grade, Rubric, RubricItem
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.rubrics.presenters import format_signed_points, present_rubric_items
from grading.rubrics.selectors import get_rubric_grades, load_grade_credits, split_grades_by_access
from grading.rubrics.source_items import list_absent_items
from grading.rules.formatting import format_points
from grading.scores.selectors import Scores
from practice.services import BATCH_SIZE

# Long enough to confirm a second preview. The message in `save_grade` states it.
GRADING_PAUSE = timedelta(seconds=30)


@dataclass(frozen=True)
class ItemEdit:
    points: Decimal
    # Ignored for one of the problem's own items, whose text is in each student's numbers.
    text: str = ""
    # For one of the problem's own items: the item of the problem's present version that replaces it.
    source_index: int | None = None


@dataclass
class _Effects:
    """What a change did inside the preview's transaction."""

    # For the preview and the audit log. It is empty if nothing changed.
    description: str = ""
    # For each grade whose credit changed: its id, its student's id, and the old and new credit.
    credits: list[tuple[int, int, Fraction, Fraction]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def calculate_item_fingerprint(item: RubricItem) -> str:
    """Return a digest of `item` and of its problem's version, by which a stale form is detected."""
    version_id = item.rubric.assignment_problem.version_id
    return calculate_digest(
        (format_points(item.points), item.text, item.source_version_id, item.source_index, version_id)
    )


def update_item(
    rubric: Rubric, item_id: int, edit: ItemEdit, staff: Membership, *, fingerprint: str, token: str = ""
) -> GradePreview | None:
    """Store `edit`, or return the preview that needs confirming. Raises `ActionRejectedError`."""

    def apply_edit(effects: _Effects) -> None:
        item = _get_editable_item(rubric, item_id, staff, fingerprint)
        old_item = copy(item)
        item.points = edit.points
        if item.text:
            item.text = edit.text or item.text
        elif edit.source_index is not None:
            absent = list_absent_items(rubric, rubric.assignment_problem)
            if edit.source_index not in {row.source_index for row in absent}:
                raise ActionRejectedError("The replacement is already in the rubric.")
            item.source_version_id, item.source_index = (
                rubric.assignment_problem.version_id,
                edit.source_index,
            )
        if calculate_item_fingerprint(item) != fingerprint:
            item.save()
            effects.description = _describe_update(old_item, item)

    return _apply_change(rubric, apply_edit, staff, token)


def delete_item(
    rubric: Rubric, item_id: int, staff: Membership, *, fingerprint: str, token: str = ""
) -> GradePreview | None:
    """Delete the item, or return the preview that needs confirming. Raises `ActionRejectedError`."""

    def apply_edit(effects: _Effects) -> None:
        item = _get_editable_item(rubric, item_id, staff, fingerprint)
        effects.description = f"{_describe_item(item)} is deleted"
        if count := get_rubric_grades(rubric).filter(items=item).count():
            effects.warnings.append(f"It is removed from {count} grade{pluralize(count)}, with no undo.")
        item.delete()

    return _apply_change(rubric, apply_edit, staff, token)


def set_maximum(
    rubric: Rubric, maximum: Decimal, staff: Membership, *, old_maximum: str, token: str = ""
) -> GradePreview | None:
    """Store `maximum`, or return the preview that needs confirming. Raises `ActionRejectedError`.

    `old_maximum` is the formatted value that the page showed.
    """

    def apply_edit(effects: _Effects) -> None:
        if maximum == rubric.maximum:
            return
        if split_grades_by_access(rubric, staff)[1].exists():
            raise ActionRejectedError("Other sections have grades here, so ask an instructor to change this.")
        if old_maximum != (stored := format_points(rubric.maximum)):
            raise ActionRejectedError(
                f"Someone else has just set the maximum to {stored}. Save again to replace it with yours."
            )
        rubric.maximum = maximum
        rubric.save(update_fields=["maximum"])
        effects.description = f"The maximum of {stored} becomes {format_points(maximum)}"

    return _apply_change(rubric, apply_edit, staff, token)


def _render_text(item: RubricItem) -> str:
    return item.text or to_text(present_rubric_items([item], item.rubric.assignment_problem)[0].text)


def _describe_item(item: RubricItem) -> str:
    return f"“{_render_text(item)}” ({format_signed_points(item.points)})"


def _describe_update(old: RubricItem, new: RubricItem) -> str:
    if _render_text(old) != _render_text(new):
        return f"{_describe_item(old)} becomes {_describe_item(new)}"
    old_points, new_points = map(format_signed_points, (old.points, new.points))
    return f"“{_render_text(new)}” goes from {old_points} to {new_points}"


def _get_editable_item(rubric: Rubric, item_id: int, staff: Membership, fingerprint: str) -> RubricItem:
    """Raise `ActionRejectedError` if the item is deleted, changed, or applied outside `staff`'s sections."""
    if not (item := rubric.items.filter(pk=item_id).first()):
        raise ActionRejectedError("Someone else has just deleted this item.")
    if split_grades_by_access(rubric, staff)[1].filter(items=item).exists():
        raise ActionRejectedError("Other sections have this item, so ask an instructor to change it.")
    if calculate_item_fingerprint(item) != fingerprint:
        raise ActionRejectedError(
            f"Someone else has just changed this item, which is now {_describe_item(item)}. "
            "Check it, and try again if yours should replace theirs."
        )
    return item


def _apply_change(
    rubric: Rubric, change: Callable[[_Effects], None], staff: Membership, token: str
) -> GradePreview | None:
    """Preview or commit `change`.

    A confirmation fails if colleagues have added a decrease. Grading then pauses, so that the next one holds.
    """
    preview = _preview_or_commit(rubric, change, staff, token)
    if preview and token:
        Rubric.objects.filter(pk=rubric.pk).update(grading_paused_until=timezone.now() + GRADING_PAUSE)
        if preview := _preview_or_commit(rubric, change, staff, ""):
            note = "Grading of this problem is paused for half a minute, so that you can confirm this."
            preview = replace(preview, warnings=[note, *preview.warnings])
    if preview:
        rubric.refresh_from_db(fields=["maximum"])
    return preview


def _preview_or_commit(
    rubric: Rubric, change: Callable[[_Effects], None], staff: Membership, token: str
) -> GradePreview | None:
    assignment, effects = rubric.assignment_problem.assignment, _Effects()
    preview = apply_with_preview(
        assignment.course,
        partial(_run_change, rubric, change, staff, effects),
        assignments=[assignment],
        students=get_visible_students(staff),
        token=token,
        describe_warnings=partial(_list_warnings, assignment.pk, effects),
        calculate_token=partial(_calculate_token, effects),
    )
    return preview and replace(preview, warnings=[f"{effects.description}.", *preview.warnings])


def _run_change(
    rubric: Rubric, change: Callable[[_Effects], None], staff: Membership, effects: _Effects
) -> None:
    """Run `change` under the preview's lock, log it, and record its `effects`."""
    rubric.refresh_from_db(fields=["maximum"])
    rubric.assignment_problem.refresh_from_db(fields=["version"])
    before = load_grade_credits(rubric)
    change(effects)
    if not effects.description:
        return
    effects.credits = [
        (pk, new.student_id, before[pk].credit, new.credit)
        for pk, new in load_grade_credits(rubric).items()
        if before.get(pk, new) != new
    ]
    for rows in batched(effects.credits, BATCH_SIZE, strict=False):
        Grade.objects.filter(pk__in=[row[0] for row in rows]).update(rubric_changed_at=timezone.now())
    Rubric.objects.filter(pk=rubric.pk).update(revision=F("revision") + 1, grading_paused_until=None)
    count = len(effects.credits)
    AuditEntry.objects.create(
        assignment_id=rubric.assignment_problem.assignment_id,
        text=f"Rubric of “{rubric.assignment_problem}”: {effects.description}. "
        f"That changed {count} grade{pluralize(count)}.",
        created_by=staff.user,
    )


def _list_warnings(assignment_id: int, effects: _Effects, before: Scores, after: Scores) -> list[str]:
    """Return the change's own warnings, and one for changed grades that the preview's table cannot show."""

    def get_points(scores: Scores, student_id: int) -> Decimal | None:
        score = scores.get(student_id, {}).get(assignment_id)
        return score.points if score and score.state != "excused" else None

    is_decrease = [
        new < old for _, pk, old, new in effects.credits if get_points(before, pk) == get_points(after, pk)
    ]
    if not (count := len(is_decrease)):
        return effects.warnings
    warning = (
        f"{count} rubric grade{pluralize(count)} would change without changing a score at present, and "
        f"{sum(is_decrease)} would fall. That happens with an override, a void or withdrawal, an excused or "
        "dropped student, or an attempt that earns more."
    )
    return [*effects.warnings, warning]


def _calculate_token(effects: _Effects, preview: GradePreview) -> str:
    """Approve the edit and exactly its decreases. Colleagues' other grades do not invalidate it."""
    decreases = sorted((pk, old, new) for pk, _, old, new in effects.credits if new < old)
    student_ids = sorted(change.student.pk for change in preview.changes if change.is_decrease)
    return calculate_digest((effects.description, decreases, student_ids))
