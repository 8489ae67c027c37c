"""Forms that copy and delete a course."""

from datetime import date
from typing import Any

from django import forms

from courses.models import Course
from grading.assignments.forms import VALID_YEARS


class CopyCourseForm(forms.Form):
    """The title, term and start date of a course's copy."""

    title = forms.CharField(max_length=200)
    term = forms.CharField(label="Term (optional)", max_length=100, required=False)
    starts = forms.DateField(
        label="The first assignment opens on",
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        help_text="Every date moves by as many days, and keeps its time of day.",
    )

    def clean_starts(self) -> date:
        starts: date = self.cleaned_data["starts"]
        if starts.year not in VALID_YEARS:
            raise forms.ValidationError("Give the year in four digits, such as 2027.")
        return starts


class DeleteCourseForm(forms.Form):
    """Confirms a deletion by requiring the course's title, ignoring case and spacing."""

    title = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, course: Course, *args: Any) -> None:
        super().__init__(*args)
        self.course = course
        self.fields["title"].label = f"Type the course's title, “{course.title}”, to confirm"

    def clean_title(self) -> None:
        if self.cleaned_data["title"].casefold().split() != self.course.title.casefold().split():
            raise forms.ValidationError("That is not the course's title, so nothing was deleted.")
