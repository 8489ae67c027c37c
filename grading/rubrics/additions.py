"""Changes to a rubric that alter no grade: new items and saved comments."""

from decimal import Decimal

from django.db import transaction

from courses.rules import ActionRejectedError, calculate_digest
from grading.locks import lock_assignment_marks
from grading.models import Rubric, RubricItem, SavedComment
from grading.rubrics.source_items import list_absent_items
from grading.rules.rubrics import MAX_ITEM_COUNT, MAX_SAVED_COMMENT_COUNT


@transaction.atomic
def add_item(rubric: Rubric, text: str, points: Decimal, mistake: str = "") -> RubricItem:
    """Return the item with `text` and `points`, creating it if necessary. Raises `ActionRejectedError`."""
    lock_assignment_marks(rubric.assignment_problem.assignment)
    if item := rubric.items.filter(text=text, points=points, mistake=mistake).first():
        return item
    _check_item_count(rubric)
    return rubric.items.create(text=text, points=points, mistake=mistake)


@transaction.atomic
def add_source_item(rubric: Rubric, version_id: str, index: int) -> None:
    """Add the item at `index` of the problem's version `version_id`. Raises `ActionRejectedError`."""
    assignment_problem = rubric.assignment_problem
    lock_assignment_marks(assignment_problem.assignment)
    assignment_problem.refresh_from_db(fields=["version"])
    absent = list_absent_items(rubric, assignment_problem)
    item = next(
        (row for row in absent if (row.source_version_id, row.source_index) == (version_id, index)), None
    )
    if item is None:
        raise ActionRejectedError("That item has just been added, or the problem has just been regraded.")
    _check_item_count(rubric)
    item.save()


def _check_item_count(rubric: Rubric) -> None:
    if rubric.items.count() >= MAX_ITEM_COUNT:
        raise ActionRejectedError(f"A rubric can have {MAX_ITEM_COUNT} items. Delete one that is not needed.")


@transaction.atomic
def add_saved_comment(rubric: Rubric, text: str) -> None:
    """Save `text` for reuse, unless it is saved already. Raises `ActionRejectedError`."""
    lock_assignment_marks(rubric.assignment_problem.assignment)
    if rubric.saved_comments.filter(text=text).exists():
        return
    if rubric.saved_comments.count() >= MAX_SAVED_COMMENT_COUNT:
        raise ActionRejectedError(
            f"A rubric can have {MAX_SAVED_COMMENT_COUNT} saved comments. Delete one that is not needed."
        )
    rubric.saved_comments.create(text=text)


def update_saved_comment(comment: SavedComment, text: str, expected_digest: str) -> None:
    """Replace the text of `comment`. Raise `ActionRejectedError` unless the old one has `expected_digest`."""
    stored = SavedComment.objects.filter(pk=comment.pk, text=comment.text)
    if text != comment.text and not (
        calculate_digest(comment.text) == expected_digest and stored.update(text=text)
    ):
        raise ActionRejectedError(
            f"Someone else has just changed this to “{comment.text}”. Save again to replace their text."
        )


def delete_saved_comment(rubric: Rubric, comment_id: int) -> None:
    """Delete the saved comment, if it exists. Grades have their own copies of its text."""
    rubric.saved_comments.filter(pk=comment_id).delete()
