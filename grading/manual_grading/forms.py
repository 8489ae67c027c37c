"""The form that overrides one student's mark."""

from typing import Any

from django import forms
from django.http import QueryDict

from courses.models import Membership
from grading.assignments.manual_marks import (
    MAX_EXTRA_CREDIT_MARK,
    MarkEdit,
    MarkSnapshot,
    MarkTarget,
    check_maximum,
    save_marks,
)
from grading.feedback.forms import CommentField
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import BLANK, EXCUSED


class OverrideForm(forms.Form):
    """Set or withdraw one student's mark for a target. It is bound only if `data` has its prefix."""

    was = forms.CharField(required=False, widget=forms.HiddenInput)
    out_of = forms.CharField(required=False, widget=forms.HiddenInput)
    mark = forms.CharField(
        required=False, max_length=40, help_text="Leave this blank to withdraw an override."
    )
    reason = forms.CharField(
        label="Private reason",
        required=False,
        max_length=500,
        help_text="Needed to change the mark. Kept in the log, for staff only.",
    )
    # The hidden initial value keeps a stale page from restoring a comment that it did not edit.
    comment = CommentField(
        "Comment for the student (optional)",
        rows=3,
        required=False,
        show_hidden_initial=True,
        help_text="Shown with the mark once the results, or a homework's solutions, are released.",
    )
    extra = forms.BooleanField(required=False, label="Allow more than full marks")

    def __init__(
        self, target: MarkTarget, snapshot: MarkSnapshot, marker: Membership, data: QueryDict, comment: str
    ) -> None:
        prefix = f"item{target.assignment_problem.pk}" if target.assignment_problem else "whole"
        initial = {
            "was": snapshot.mark,
            "mark": snapshot.mark,
            "out_of": format_points(snapshot.out_of),
            "comment": comment,
        }
        super().__init__(data if f"{prefix}-reason" in data else None, prefix=prefix, initial=initial)
        self.target, self.snapshot, self.marker = target, snapshot, marker

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        limit = MAX_EXTRA_CREDIT_MARK if data.get("extra") else None
        try:
            check_maximum(data.get("out_of", ""), self.snapshot)
            data["mark"] = self.target.parse_entry(self.marker, data.get("mark", ""), self.snapshot, limit)
            if not (data["mark"] or data.get("was") or self.snapshot.mark):
                raise ValueError("Type a mark. There is no override to withdraw.")
        except ValueError as error:
            self.add_error("mark", str(error))
        self._clean_notes(data)
        self._replace_value("out_of", format_points(self.snapshot.out_of))
        return data

    def _clean_notes(self, data: dict[str, Any]) -> None:
        """Set `data["comment"]` to None unless it was edited. Only a new comment needs no reason."""
        if "comment" not in self.changed_data:
            data["comment"] = None
        elif data.get("comment") and data.get("mark") in (BLANK, EXCUSED) and "mark" not in self.errors:
            self.add_error("comment", "A comment is shown with a mark. Type a mark, or clear the comment.")
            return
        is_comment_only = "comment" in self.changed_data and data.get("mark") == self.snapshot.mark != EXCUSED
        if data.get("reason") == "" and not is_comment_only:
            self.add_error("reason", "Give a reason for the log.")

    def _replace_value(self, name: str, value: str) -> None:
        """Set what the hidden field `name` holds when this bound form is rendered again."""
        self.data = {**{key: self.data[key] for key in self.data}, self.add_prefix(name): value}

    def save(self, student: Membership) -> bool:
        """Store the mark of `student`. On a conflict, add an error to the form and return False."""
        data = self.cleaned_data
        conflicts = save_marks(
            self.target,
            [MarkEdit(student.pk, data["was"], data["mark"], data["comment"])],
            self.marker,
            data["reason"],
        )
        for current_mark in conflicts.values():
            self._replace_value("was", current_mark)
            action = f"set this to {current_mark}" if current_mark else "withdrawn this override"
            self.add_error(
                "mark", f"Someone else has just {action}. Save again to replace theirs with yours."
            )
        return not conflicts
