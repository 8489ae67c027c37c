"""The form that selects sets of the ready course, and the date of its first homework."""

from django import forms
from django.http import QueryDict

from bayes_engine.syllabus import SyllabusItem, load_syllabus
from courses.models import Course
from grading.assignments.forms import LocalTimeField, LocalTimesForm


class SyllabusForm(LocalTimesForm, forms.Form):
    """Has `first_due_at` only for a `course`, because homework belongs to one."""

    def __init__(self, course: Course | None, data: QueryDict | None) -> None:
        super().__init__(data)
        names = [item.name for item in load_syllabus()]
        self.fields["sets"] = forms.MultipleChoiceField(
            choices=[(name, name) for name in names],
            initial=names,
            error_messages={"required": "Select at least one set."},
        )
        if course:
            self.fields["first_due_at"] = LocalTimeField(
                course.zone,
                required=False,
                label="Week 1 is due",
                help_text=f"In {course.zone}. With a date, each weekly set also becomes a homework draft "
                "that opens a week before it is due. Students see nothing until you publish it.",
            )

    @property
    def selected_items(self) -> list[SyllabusItem]:
        return [item for item in load_syllabus() if item.name in self.cleaned_data["sets"]]
