"""The forms of a regrade request and of its reply."""

from typing import Any

from django import forms

from courses.models import Membership
from grading.assignments.manual_marks import MarkEdit, MarkSnapshot, check_maximum
from grading.feedback.forms import MATHS_HELP, CommentField
from grading.rules.formatting import format_points


class RegradeRequestForm(forms.Form):
    text = CommentField(
        "What should the staff look at again?",
        rows=6,
        help_text=f"Say where in your work it is, and why it deserves a different mark. {MATHS_HELP}",
    )


class ReplyForm(forms.Form):
    """A reply, with an optional override. `snapshot` is None for a void problem, which takes no mark."""

    reply = CommentField("Reply to the student", rows=5, help_text=MATHS_HELP)
    mark = forms.CharField(
        required=False,
        max_length=40,
        help_text="It overrides any other mark. Leave it blank to keep the current one.",
    )

    def __init__(self, snapshot: MarkSnapshot | None, marker: Membership, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.snapshot, self.marker = snapshot, marker
        if snapshot:
            self.fields["mark"].label = f"New mark, out of {format_points(snapshot.out_of)} (optional)"

    def clean_mark(self) -> str:
        if not (text := self.cleaned_data["mark"]):
            return ""
        if self.snapshot is None:
            raise forms.ValidationError("This problem is now void, so it takes no mark.")
        try:
            check_maximum(self.data.get("out_of", ""), self.snapshot)
            return self.snapshot.target.parse_entry(self.marker, text, self.snapshot)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error

    def build_edit(self, student: Membership) -> MarkEdit | None:
        """Return the override to store, if a mark was typed. `was` is the mark that the page showed."""
        mark = self.cleaned_data["mark"]
        return MarkEdit(student.pk, self.data.get("was", ""), mark) if mark else None
