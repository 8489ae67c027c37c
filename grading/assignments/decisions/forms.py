"""One form for each type of question."""

from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict

from courses.models import Membership
from grading.assignments.decisions.selectors import CategoryQuestion, MarkQuestion
from grading.assignments.decisions.services import CategoryDecision, MarkDecision
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import EXCUSED, MISSING

POSTPONE = "leave"
# A longer list is decided as a whole, or in the grid of marks.
MAX_LISTED_STUDENTS = 100
_MARKS = {"missing": MISSING, "excuse": EXCUSED, "zero": "0"}
_MARK_CHOICES = {
    "unrecorded": {"missing": "Count as missing", "excuse": "Excuse", POSTPONE: "Leave for now"},
    "unmarked": {"zero": "Give 0 for each problem without a mark", POSTPONE: "Leave for now"},
    "ungraded": {POSTPONE: "Leave for now"},
}


class MarkQuestionForm(forms.Form):
    """One choice for all students of a `MarkQuestion`, with an optional exception for each student."""

    choice = forms.ChoiceField(widget=forms.RadioSelect, initial=POSTPONE, required=False)

    def __init__(self, question: MarkQuestion, data: QueryDict | None) -> None:
        super().__init__(data, prefix=question.key)
        self.question, choices = question, _MARK_CHOICES[question.state]
        self.fields["choice"].choices = choices  # type: ignore[attr-defined]
        self.fields["choice"].label = f"What should happen in “{question.assignment}”?"
        if len(choices) > 1 and 1 < len(question.students) <= MAX_LISTED_STUDENTS:
            for student in question.students:
                self.fields[str(student.pk)] = forms.ChoiceField(
                    label=student.name, choices={"": "As above", **choices}, required=False
                )

    @property
    def student_fields(self) -> list[tuple[Membership, forms.BoundField]]:
        return [
            (student, self[str(student.pk)])
            for student in self.question.students
            if str(student.pk) in self.fields
        ]

    @property
    def has_exceptions(self) -> bool:
        return any(field.value() for _, field in self.student_fields)

    def clean(self) -> dict[str, Any]:
        shown_version = self.data.get(self.add_prefix("version"))
        if shown_version is None:
            raise forms.ValidationError("This question is new since you opened the page.")
        if shown_version != self.question.version and self.get_decision():
            raise forms.ValidationError("This list has changed since you opened the page. Check it again.")
        return self.cleaned_data

    def get_decision(self) -> MarkDecision | None:
        """Return the decision of a valid form, or None if it is postponed for every student."""
        data = self.cleaned_data
        choices = {
            student.pk: data.get(str(student.pk)) or data.get("choice") for student in self.question.students
        }
        marks = {pk: _MARKS[choice] for pk, choice in choices.items() if choice in _MARKS}
        return MarkDecision(self.question, marks) if marks else None


class CategoryQuestionForm(forms.Form):
    """Give a zero-weight category a weight, move its assignments, or declare it ungraded."""

    choice = forms.ChoiceField(widget=forms.RadioSelect, error_messages={"required": "Choose one of these."})
    weight = forms.DecimalField(
        label="Weight, in %",
        required=False,
        min_value=Decimal("0.01"),
        max_value=Decimal("99.99"),
        decimal_places=2,
        help_text="The other weights shrink in proportion, so that all add up to 100%.",
    )
    destination = forms.TypedChoiceField(label="Category", required=False, coerce=int)

    def __init__(self, question: CategoryQuestion, data: QueryDict | None, *, can_postpone: bool) -> None:
        super().__init__(data, prefix=f"category-{question.category.pk}")
        self.question, category = question, question.category
        self.destinations = {destination.pk: destination for destination in question.weighted_categories}
        self.fields["choice"].choices = {  # type: ignore[attr-defined]
            "weight": f"Give “{category}” a weight",
            "move": "Choose another category",
            "ungraded": f"Keep “{category}” ungraded, and do not ask again",
            **({POSTPONE: "Leave for now"} if can_postpone else {}),
        }
        self.fields["destination"].choices = {  # type: ignore[attr-defined]
            "": "Choose…",
            **{
                pk: f"{destination} ({format_points(destination.weight)}%)"
                for pk, destination in self.destinations.items()
            },
        }

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("choice") == "weight" and not data.get("weight") and "weight" not in self.errors:
            self.add_error("weight", "Type the weight.")
        if data.get("choice") == "move" and not data.get("destination") and "destination" not in self.errors:
            self.add_error("destination", "Choose the category.")
        return data

    def get_decision(self) -> CategoryDecision | None:
        """Return the decision of a valid form, or None if it is postponed."""
        data = self.cleaned_data
        if data["choice"] == "weight":
            return CategoryDecision(self.question, weight=data["weight"])
        if data["choice"] == "move":
            return CategoryDecision(self.question, destination=self.destinations[data["destination"]])
        return None if data["choice"] == POSTPONE else CategoryDecision(self.question)
