"""The form field for a comment, a regrade request or a reply."""

from typing import Any

from django import forms

from grading.models.rubrics import MAX_COMMENT_LENGTH
from grading.rubrics.forms import MultilineField

MATHS_HELP = "Write maths between dollar signs."


class CommentField(MultilineField):
    """Text of up to `MAX_COMMENT_LENGTH` characters."""

    def __init__(self, label: str, rows: int, **options: Any) -> None:
        super().__init__(
            label=label, max_length=MAX_COMMENT_LENGTH, widget=forms.Textarea({"rows": rows}), **options
        )
