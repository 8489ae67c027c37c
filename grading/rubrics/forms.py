"""The forms that add and change a rubric's items, its maximum and its saved comments."""

from decimal import Decimal
from typing import Any

from django import forms

from grading.models.rubrics import MAX_COMMENT_LENGTH
from grading.rules.formatting import format_points
from grading.rules.rubrics import MAX_ITEM_LENGTH, parse_rubric_points


class RubricPointsField(forms.Field):
    """Positive, negative or zero points. A blank optional field gives None."""

    # The numeric keypads of phones have no minus sign, so there is no `inputmode`.
    widget = forms.TextInput(attrs={"size": 6, "autocomplete": "off"})

    def prepare_value(self, value: Any) -> Any:
        return format_points(value) if isinstance(value, Decimal) else value

    def to_python(self, value: Any) -> Decimal | None:
        if not (text := str(value or "").strip()):
            return None
        try:
            return parse_rubric_points(text)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class MultilineField(forms.CharField):
    """Text in which a line break counts as one character, as it does in the browser's length limit."""

    widget = forms.Textarea(attrs={"rows": 2})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class NewItemForm(forms.Form):
    prefix = "item"

    text = MultilineField(
        max_length=MAX_ITEM_LENGTH, error_messages={"required": "Describe the item. Students see this text."}
    )
    points = RubricPointsField(error_messages={"required": "Give the item’s points, such as 2, -0.5 or 0."})


class ItemForm(NewItemForm):
    """An existing item. The text of one of the problem's own differs by student, so it has no text field."""

    # The item's fingerprint when the page was shown.
    was = forms.CharField(required=False, widget=forms.HiddenInput)


class MaximumForm(forms.Form):
    prefix = "maximum"

    was = forms.CharField(required=False, widget=forms.HiddenInput)
    points = RubricPointsField(label="Rubric points for full credit")

    def clean_points(self) -> Decimal:
        points: Decimal = self.cleaned_data["points"]
        if points <= 0:
            raise forms.ValidationError("The maximum must be more than 0.")
        return points


class CommentForm(forms.Form):
    text = MultilineField(
        label="Comment", max_length=MAX_COMMENT_LENGTH, error_messages={"required": "Type a comment first."}
    )
    was = forms.CharField(required=False, widget=forms.HiddenInput)
