"""Save the entries of the marks grid, and withdraw totals in favour of problem marks."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.assignments.manual_marks import (
    MarkEdit,
    MarkSnapshot,
    MarkTarget,
    check_maximum,
    save_marks,
    withdraw_totals,
)
from grading.issuing.services import issue_assignment_instances
from grading.models import Assignment
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview, simulate_change

GRID_REASON = "Marked on paper"

# The mark that the page displayed and the text that was entered, by student id.
type GridEntries = dict[int, tuple[str, str]]


@dataclass(frozen=True)
class GridSaveResult:
    """The outcome of `save_grid_entries`. `unsaved_entries` and `errors` are by student id."""

    saved_count: int
    # For each student who was given a mark, the snapshot from before the save.
    previous_snapshots: Mapping[Membership, MarkSnapshot]
    unsaved_entries: GridEntries
    errors: dict[int, str]
    # Entries for students whom the marker can no longer mark.
    skipped_count: int
    # Entries that equal the points from readings. As overrides they would hide a later correction.
    equal_count: int


def prepare_markable_students(marker: Membership, target: MarkTarget) -> QuerySet[Membership]:
    """Return the students whom `marker` can mark for `target`, issuing the assignment first if needed."""
    students = get_visible_students(marker, include_dropped=True)
    if not target.assignment_problem:
        return students
    issue_assignment_instances(target.assignment, students.filter(dropped=False))
    return students.filter(
        assignment_instances__problem_instances__assignment_problem=target.assignment_problem
    )


def save_grid_entries(
    marker: Membership,
    target: MarkTarget,
    students: QuerySet[Membership],
    entries: GridEntries,
    displayed_maxima: Mapping[int, str],
) -> GridSaveResult:
    """Save each of `entries` that belongs to one of `students`, is valid and has no conflict.

    `displayed_maxima` holds the maximum that the page showed, by student id.
    """
    edits, errors, equal_count = [], {}, 0
    snapshots = target.finalize_and_get_snapshots(students.filter(pk__in=entries))
    for student_id, snapshot in snapshots.items():
        previous_mark, text = entries[student_id]
        try:
            check_maximum(displayed_maxima[student_id], snapshot)
            mark = target.parse_entry(marker, text, snapshot)
        except ValueError as error:
            errors[student_id] = str(error)
            continue
        if mark and mark == snapshot.effective and snapshot.is_from_readings:
            equal_count += 1
        else:
            edits.append(MarkEdit(student_id, previous_mark, mark))
    conflicts = save_marks(target, edits, marker, GRID_REASON)
    unsaved_entries = {student_id: entries[student_id] for student_id in errors}
    for student_id, current_mark in conflicts.items():
        unsaved_entries[student_id] = (current_mark, entries[student_id][1])
        action = f"entered {current_mark}" if current_mark else "cleared this"
        errors[student_id] = f"Someone else has just {action}. Save again to replace theirs with yours."
    marked_ids = [edit.student_id for edit in edits if edit.mark and edit.student_id not in conflicts]
    return GridSaveResult(
        saved_count=len(edits) - len(conflicts),
        previous_snapshots={student: snapshots[student.pk] for student in students.filter(pk__in=marked_ids)},
        unsaved_entries=unsaved_entries,
        errors=errors,
        skipped_count=len(entries) - len(snapshots),
        equal_count=equal_count,
    )


def withdraw_totals_with_preview(
    marker: Membership,
    assignment: Assignment,
    students: QuerySet[Membership],
    displayed_totals: Mapping[int, str],
    token: str,
) -> tuple[GradePreview | None, dict[int, str]]:
    """Withdraw the totals of `students`, so that their problem marks count. `displayed_totals` is by id.

    Return the preview that `token` has still to confirm, or None once the change is stored, and the
    conflicts as `withdraw_totals` returns them. A change that is to nobody's disadvantage needs no `token`.
    """
    totals = {student.pk: displayed_totals[student.pk] for student in students}
    conflicts: dict[int, str] = {}

    def apply_change() -> None:
        nonlocal conflicts
        conflicts = withdraw_totals(assignment, totals, marker)

    if not token:
        effects = simulate_change(marker.course, apply_change, assignments=[assignment], students=students)
        token = "" if _is_confirmation_required(effects) else effects.token
    preview = apply_with_preview(
        marker.course, apply_change, assignments=[assignment], students=students, token=token
    )
    return preview, conflicts


def _is_confirmation_required(preview: GradePreview) -> bool:
    """Return whether a grade decreases, or a score is no longer counted in the course total."""
    scores = (score for change in preview.changes for score in change.scores)
    return bool(preview.decrease_count) or not all(score.after and score.after.is_counted for score in scores)
