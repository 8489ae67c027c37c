"""Drafts of quiz entries and written text: a conditional write that orders entries by a logical clock."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db import transaction

from grading.models import ProblemInstance
from grading.queries import update_draft
from grading.written.services import store_version
from practice.selectors import find_unreadable_reason


@dataclass(frozen=True)
class DraftUpdate:
    """An entry with its logical time.

    A page, identified by `writer`, gives each entry a `sequence` above every one that it has sent or seen.
    `base_sequence` is that of the stored draft as the page knew it. An entry can thus replace the page's own
    earlier entries, in whatever order they are processed, but never another page's that it has not seen.
    """

    text: str
    received_at: datetime
    sequence: int
    base_sequence: int
    writer: str = ""

    @classmethod
    def create_successor(
        cls, problem_instance: ProblemInstance, text: str, received_at: datetime, min_sequence: int = 0
    ) -> Self:
        """Return an update that replaces the current draft. The caller must lock `problem_instance`."""
        return cls(
            text,
            received_at,
            max(problem_instance.draft_sequence + 1, min_sequence),
            problem_instance.draft_sequence,
        )

    def is_newer_than(self, problem_instance: ProblemInstance) -> bool:
        """Return whether this update may replace the draft. `update_draft` tests the same atomically."""
        has_seen_draft = (
            problem_instance.draft_sequence <= self.base_sequence
            or problem_instance.draft_writer == self.writer
        )
        return problem_instance.draft_sequence < self.sequence and has_seen_draft


def write_draft(
    problem_instance: ProblemInstance,
    update: DraftUpdate,
    *,
    is_draft_locked: bool = False,
    due_at: datetime | None = None,
) -> bool:
    """Store `update` in the database and in `problem_instance`, and return whether it was stored.

    It is stored only if it is newer than the draft, and the row's lock equals `is_draft_locked`. Written text
    also becomes the current version of the work. `due_at` is as in `store_version`.
    """
    if not problem_instance.assignment_problem.is_manually_graded:
        return _swap_draft(problem_instance, update, is_draft_locked)
    with transaction.atomic():
        # The update locks the row until the version is stored.
        if is_stored := _swap_draft(problem_instance, update, is_draft_locked):
            store_version(problem_instance, update.received_at, due_at, text=update.text)
    return is_stored


def _swap_draft(problem_instance: ProblemInstance, update: DraftUpdate, is_draft_locked: bool) -> bool:
    text = update.text
    readable_text = _find_readable_text(problem_instance, text)
    is_stored = update_draft(
        problem_instance.pk,
        text,
        update.received_at,
        sequence=update.sequence,
        base_sequence=update.base_sequence,
        writer=update.writer,
        readable_text=readable_text,
        is_draft_locked=is_draft_locked,
    )
    if not is_stored:
        return False
    problem_instance.draft, problem_instance.draft_at = text, update.received_at
    problem_instance.draft_sequence, problem_instance.draft_writer = update.sequence, update.writer
    if readable_text is not None:
        problem_instance.last_readable, problem_instance.last_readable_at = readable_text, update.received_at
    return True


def _find_readable_text(problem_instance: ProblemInstance, text: str) -> str | None:
    """Return `text` if it can be marked, else the readable cells of a table, else None."""
    # A blank counts as readable here: clearing the field withdraws the answer.
    if not find_format_error(problem_instance, text):
        return text
    variant = problem_instance.variant.engine_variant
    recovered = variant.answer_type.recover_entry(variant, text, problem_instance.last_readable)
    return None if recovered is None or find_format_error(problem_instance, recovered) else recovered


def find_format_error(problem_instance: ProblemInstance, text: str) -> str:
    """Return why `text` cannot be marked, or "". The result never depends on the key."""
    if not text.strip() or problem_instance.assignment_problem.is_manually_graded:
        return ""
    return find_unreadable_reason(problem_instance.variant, text)
