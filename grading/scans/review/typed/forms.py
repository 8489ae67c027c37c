"""Loads, binds and validates the entries of one student's paper."""

from collections.abc import Sequence

from django.http import QueryDict
from django.template.defaultfilters import pluralize

from courses.models import Membership
from grading.models import AssignmentInstance
from grading.rules.formatting import join_truncated
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.selectors import get_answer_rows


def load_entries(instance: AssignmentInstance) -> list[AnswerEntry]:
    """Return the stored entries. Without a paper on record, the variants are not the student's."""
    if not instance.paper_id:
        return []
    rows = get_answer_rows(instance.assignment, Membership.objects.filter(pk=instance.membership_id))
    return [AnswerEntry.from_typed(row) for row in rows.order_by("number")]


def bind_entries(entries: Sequence[AnswerEntry], data: QueryDict) -> list[AnswerEntry]:
    """Bind only the edited entries, so that a stale page cannot overwrite the others."""
    pairs = ((entry, entry.bind_data(data)) for entry in entries)
    return [bound if bound.name in data and bound.is_changed else entry for entry, bound in pairs]


def find_entry_error(data: QueryDict, instance: AssignmentInstance, entries: Sequence[AnswerEntry]) -> str:
    """Return why the posted answers cannot be saved, or ""."""
    if not instance.paper_id or data.get("paper") != str(instance.paper_id):
        names = (name for name in data if name.startswith("answer-"))
        texts = filter(None, (" ".join(data.getlist(name)).strip() for name in names))
        return (
            "Nothing is saved, because the version code has just changed. Check it, and save again. "
            f"You had typed: {' · '.join(texts)}"
        )
    labels = [entry.row.label for entry in entries if entry.is_changed and not entry.is_valid]
    return (
        f"Nothing is saved yet. Check problem{pluralize(labels)} {join_truncated(labels)}." if labels else ""
    )
