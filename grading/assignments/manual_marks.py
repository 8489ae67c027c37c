"""Load and store manually entered marks, and detect conflicts between concurrent markers."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from bayes_engine.parts import group_parts
from courses.models import Membership
from grading.assignments.extensions.services import grant_extensions
from grading.locks import lock_assignment_marks
from grading.models import Assignment, AssignmentProblem, ScoreOverride
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import BLANK, EXCUSED, MISSING, parse_mark
from grading.rules.scoring import Score, list_unmarked_problems
from grading.rules.states import get_mark_state
from grading.scores.services import finalize_and_get_scores

MAX_EXTRA_CREDIT_MARK = Decimal(99_999)
TOTAL_WITHDRAWAL_REASON = "The problem marks count instead"


class MarkSnapshot(NamedTuple):
    """One student's current marks for a `MarkTarget`, as strings in the form that `parse_mark` returns."""

    # The mark that was entered for the target.
    mark: str
    out_of: Decimal
    # `mark` if there is one, and otherwise the score from submissions and problem marks.
    effective: str
    # The mark that was entered for the whole assignment.
    total: str
    score: Score
    target: MarkTarget

    @property
    def is_superseded(self) -> bool:
        """Whether a mark for this problem does not count, because `total` does."""
        return bool(self.target.assignment_problem and self.total)

    @property
    def replaces_problem_marks(self) -> bool:
        """Whether a total would supersede problem marks from staff or from readings, which count now."""
        return not (self.target.assignment_problem or self.total) and self.score.has_staff_mark

    @property
    def is_from_readings(self) -> bool:
        """Whether the target has no typed mark, and has points that come from an answer on paper."""
        return not self.mark and any(
            self.target.assignment_problem in (None, problem.assignment_problem)
            for problem in self.score.problems
            if problem.is_read_from_paper and not problem.is_marked_by_staff
        )

    @property
    def replaces_reading(self) -> bool:
        """Whether a mark for this problem would supersede the points of its answer on paper."""
        return self.target.assignment_problem is not None and self.is_from_readings

    @property
    def can_use_problem_marks(self) -> bool:
        """Whether withdrawing `total` would leave problem marks to count."""
        return self.total not in (BLANK, EXCUSED) and self.score.has_problem_marks

    @property
    def replaces_rubric_grade(self) -> bool:
        """Whether a mark for this problem would supersede a rubric grade that counts now."""
        return not self.mark and any(
            problem.assignment_problem == self.target.assignment_problem and problem.is_marked_by_staff
            for problem in self.score.problems
        )

    @property
    def unmarked_problems(self) -> list[AssignmentProblem]:
        return list_unmarked_problems(self.target.assignment, self.score)

    @property
    def unmarked_problem_count(self) -> int:
        """The number of problems that lack a mark. A problem counts once, however many of its parts do."""
        unmarked = set(self.unmarked_problems)
        problems = group_parts(problem.assignment_problem for problem in self.score.problems)
        return sum(not unmarked.isdisjoint(parts) for parts in problems)


class MarkEdit(NamedTuple):
    """A change to one student's mark."""

    student_id: int
    # The mark that the marker's page showed. If the stored mark differs, the edit is a conflict.
    previous_mark: str
    mark: str
    # For the student. None keeps the comment of the mark that this one replaces.
    comment: str | None = None


@dataclass(frozen=True)
class MarkTarget:
    """What a mark applies to: one problem, or the whole assignment if no problem is given."""

    assignment: Assignment
    assignment_problem: AssignmentProblem | None = None

    def finalize_and_get_snapshots(self, students: QuerySet[Membership]) -> dict[int, MarkSnapshot]:
        """Return snapshots by student id, omitting students who lack this problem or for whom it is void."""
        scores = finalize_and_get_scores([self.assignment], students)
        pairs = ((pk, self.build_snapshot(row[self.assignment.pk])) for pk, row in scores.items())
        return {pk: snapshot for pk, snapshot in pairs if snapshot}

    def get_comments(self, student_ids: Collection[int]) -> dict[int, str]:
        """Return the comment of each student's latest override, by student id."""
        overrides = self.assignment.overrides.filter(
            assignment_problem=self.assignment_problem, membership__in=student_ids
        )
        return dict(overrides.order_by("pk").values_list("membership", "comment"))

    def build_snapshot(self, score: Score) -> MarkSnapshot | None:
        """Return the snapshot for `score`, or None if the student lacks this problem or it is void."""
        state = get_mark_state(self.assignment, score, timezone.now())
        if state in ("scored", "underway"):
            effective = format_points(score.points)
        else:
            effective = {"excused": EXCUSED, "missing": MISSING}.get(state, BLANK)
        total = effective if score.overridden or score.state == "excused" else BLANK
        if self.assignment_problem is None:
            return MarkSnapshot(total, score.possible, effective, total, score, self)
        for problem in score.problems:
            if problem.assignment_problem == self.assignment_problem and not problem.assignment_problem.void:
                effective = (
                    format_points(problem.points) if problem.is_marked_by_staff or problem.attempts else BLANK
                )
                mark = effective if problem.overridden else BLANK
                return MarkSnapshot(mark, problem.assignment_problem.points, effective, total, score, self)
        return None

    def parse_entry(
        self, marker: Membership, text: str, snapshot: MarkSnapshot, limit: Decimal | None = None
    ) -> str:
        """Return `text` as a canonical mark. A `limit` above the maximum allows extra credit.

        Raise `ValueError` if `text` is invalid, or if `marker` is not allowed to give that mark.
        """
        parse = partial(parse_mark, text, snapshot.out_of, is_total=not self.assignment_problem)
        # Extra credit that the student already has can be given again.
        with suppress(ValueError):
            if parse(limit=MAX_EXTRA_CREDIT_MARK) == snapshot.effective:
                limit = MAX_EXTRA_CREDIT_MARK
        mark = parse(limit=limit)
        if mark != snapshot.mark and EXCUSED in (mark, snapshot.mark) and not marker.is_instructor:
            raise ValueError("Only an instructor can excuse a student, or mark one who is excused.")
        return mark


def check_maximum(displayed_maximum: str, snapshot: MarkSnapshot) -> None:
    """Raise `ValueError` if `displayed_maximum` is given and is no longer the student's maximum."""
    maximum = format_points(snapshot.out_of)
    if displayed_maximum and displayed_maximum != maximum:
        raise ValueError(
            f"This is now out of {maximum}, not {displayed_maximum[:10]}. Check the mark and save again."
        )


@transaction.atomic
def save_marks(
    target: MarkTarget,
    edits: Sequence[MarkEdit],
    marker: Membership,
    reason: str,
    *,
    all_or_nothing: bool = False,
) -> dict[int, str]:
    """Store `edits`, except those whose mark someone else has changed since it was displayed.

    Return the current mark of each such conflict, by student id. With `all_or_nothing`, a conflict saves
    nothing.
    """
    lock_assignment_marks(target.assignment)
    students = Membership.objects.filter(pk__in=[edit.student_id for edit in edits])
    snapshots = target.finalize_and_get_snapshots(students)
    current_marks = {pk: snapshot.mark for pk, snapshot in snapshots.items()}
    edits = [edit for edit in edits if current_marks.get(edit.student_id, edit.mark) != edit.mark]
    conflicts = {
        edit.student_id: current_marks[edit.student_id]
        for edit in edits
        if current_marks[edit.student_id] != edit.previous_mark
    }
    if conflicts and all_or_nothing:
        return conflicts
    edits = [edit for edit in edits if edit.student_id not in conflicts]
    for is_excused, note, student_ids in (
        (True, "Excused", [edit.student_id for edit in edits if edit.mark == EXCUSED]),
        (False, "No longer excused", [edit.student_id for edit in edits if edit.previous_mark == EXCUSED]),
    ):
        if student_ids:
            affected_students = list(students.filter(pk__in=student_ids))
            grant_extensions(
                target.assignment, affected_students, {"excused": is_excused}, marker, f"{note}: {reason}"
            )
    is_total = target.assignment_problem is None
    comments = target.get_comments([edit.student_id for edit in edits])
    comments |= {edit.student_id: edit.comment for edit in edits if edit.comment is not None}
    ScoreOverride.objects.bulk_create(
        ScoreOverride(
            membership_id=edit.student_id,
            assignment=target.assignment,
            assignment_problem=target.assignment_problem,
            points=Decimal(0) if edit.mark == MISSING else Decimal(edit.mark) if edit.mark else None,
            possible=snapshots[edit.student_id].out_of if edit.mark and is_total else None,
            missing=edit.mark == MISSING,
            reason=reason,
            comment=comments.get(edit.student_id, "") if edit.mark else "",
            created_by=marker.user,
        )
        for edit in edits
        if edit.mark != EXCUSED
    )
    return conflicts


@transaction.atomic
def save_notes(
    target: MarkTarget,
    student: Membership,
    mark: str,
    marker: Membership,
    reason: str,
    comment: str | None = None,
) -> bool:
    """Log `reason` and `comment` for `mark`. An empty `reason`, or a `comment` of None, keeps the stored one.

    Return False if `mark` is not the typed mark, or has both already.
    """
    assignment = target.assignment
    lock_assignment_marks(assignment)
    snapshot = target.finalize_and_get_snapshots(Membership.objects.filter(pk=student.pk)).get(student.pk)
    if not (mark and snapshot and snapshot.mark == mark):
        return False
    if mark == EXCUSED:
        note = f"Excused: {reason}"
        latest_entry = student.audit_entries.filter(assignment=assignment).order_by("pk").last()
        if latest_entry and latest_entry.text == note:
            return False
        student.audit_entries.create(assignment=assignment, text=note, created_by=marker.user)
        return True
    override = student.overrides.filter(
        assignment=assignment, assignment_problem=target.assignment_problem
    ).latest("pk")
    notes = reason or override.reason, override.comment if comment is None else comment
    if notes == (override.reason, override.comment):
        return False
    # Overrides are append-only, so insert a copy.
    override.pk, (override.reason, override.comment) = None, notes
    override.created_by, override.created_at = marker.user, timezone.now()
    override.save(force_insert=True)
    return True


def withdraw_totals(assignment: Assignment, totals: Mapping[int, str], marker: Membership) -> dict[int, str]:
    """Withdraw `totals`, which are by student id, so that the problem marks count. Excusals remain.

    Return, by student id, the current total of each student whose total was not withdrawn.
    """
    edits = [MarkEdit(pk, total, BLANK) for pk, total in totals.items() if total != EXCUSED]
    excusals = {pk: total for pk, total in totals.items() if total == EXCUSED}
    return excusals | save_marks(MarkTarget(assignment), edits, marker, TOTAL_WITHDRAWAL_REASON)
