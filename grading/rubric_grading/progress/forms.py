"""The filters of one problem's list of submissions."""

from typing import Any

from django import forms
from django.utils.text import Truncator

from courses.models import Membership, Role
from courses.selectors import get_visible_sections
from grading.models import AssignmentProblem, RubricItem
from grading.rubrics.presenters import present_rubric_items
from grading.rules.rubrics import EARLY_ROUNDING, UNNAMED_MISTAKE, can_have_readings
from practice.templatetags.problems import format_mistake_name

_MAX_CHOICE_LENGTH = 70


class SubmissionFilterForm(forms.Form):
    """With anonymous grading it has neither `q` nor `section`, since both could single out a student."""

    q = forms.CharField(label="Name or ID", required=False, max_length=200, widget=forms.SearchInput)
    state = forms.ChoiceField(
        required=False, choices=[("", "All"), ("ungraded", "Ungraded"), ("graded", "Graded")]
    )

    def __init__(self, membership: Membership, problem: AssignmentProblem, *args: Any) -> None:
        super().__init__(*args)
        if problem.assignment.is_graded_anonymously:
            del self.fields["q"]
        elif sections := get_visible_sections(membership):
            self.fields["section"] = forms.ModelChoiceField(sections, required=False, empty_label="All")
        staff = membership.course.memberships.exclude(role=Role.STUDENT).exclude(user=None).order_by("name")
        self._add_choice("grader", "Grader", list(staff.values_list("user", "name")))
        items = present_rubric_items(RubricItem.objects.filter(rubric__assignment_problem=problem), problem)
        choices = [
            (row.item.pk, Truncator(f"{row.signed_points} {row.text}").chars(_MAX_CHOICE_LENGTH))
            for row in items
        ]
        self._add_choice("item", "Rubric item", choices)
        if can_have_readings(problem):
            answers = [("", "Graded by rubric"), ("1", "Read as wrong")]
            self.fields["readings"] = forms.ChoiceField(label="Answers", required=False, choices=answers)
        if not problem.is_manually_graded:
            part = problem.problem
            names = [*part.mistake_names, *(row.mistake for row in part.options.values())]
            names += [EARLY_ROUNDING, UNNAMED_MISTAKE]
            mistakes = [(name, format_mistake_name(name)) for name in dict.fromkeys(names)]
            self._add_choice("mistake", "Mistake", mistakes)

    def _add_choice(self, name: str, label: str, choices: list[tuple[Any, str]]) -> None:
        if choices:
            self.fields[name] = forms.ChoiceField(
                label=label, required=False, choices=[("", "Any"), *choices]
            )
