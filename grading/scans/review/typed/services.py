"""Stores and removes the answers that staff typed for one student."""

from collections.abc import Sequence
from functools import partial

from courses.models import Membership
from grading.models import AssignmentInstance
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.scanned_work.services import StaleAnswerError, remove_typed_answers
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.services import confirm_entry


class StaleEntriesError(Exception):
    """The answers of the problem instances `row_ids` changed after the page was rendered."""

    def __init__(self, row_ids: Sequence[int]) -> None:
        super().__init__(f"The answers of the problem instances {row_ids} have changed.")
        self.row_ids = row_ids


def store_entries(entries: Sequence[AnswerEntry], grader: Membership) -> None:
    """Store the valid `entries`. Call it in a transaction, because it then raises `StaleEntriesError`."""
    stale_ids = []
    for entry in entries:
        try:
            confirm_entry(entry, grader)
        except StaleAnswerError:
            stale_ids.append(entry.row.pk)
    if stale_ids:
        raise StaleEntriesError(stale_ids)


def remove_answers_with_preview(
    instance: AssignmentInstance, grader: Membership, token: str
) -> GradePreview | None:
    """Delete the typed answers of `instance` and return None, or return the preview that needs confirming."""
    return apply_with_preview(
        instance.assignment.course,
        partial(remove_typed_answers, instance, grader.user),
        assignments=[instance.assignment],
        students=Membership.objects.filter(pk=instance.membership_id),
        token=token,
        describe_warnings=lambda before, after: ["This deletes the typed answers, with no undo."],
    )
