"""The form for one decision on a group of wrong answers."""

from decimal import Decimal

from django import forms
from django.http import QueryDict

from grading.models.rubrics import MAX_COMMENT_LENGTH
from grading.rubric_grading.groups.selectors import MistakeGroup
from grading.rubric_grading.groups.services import MistakeDecision, calculate_decision_version
from grading.rubrics.forms import MultilineField
from grading.rules.formatting import format_points
from practice.templatetags.problems import format_mistake_name


class DecisionForm(forms.Form):
    """The points, up to the rubric's `maximum`, and the comment for `group`."""

    comment = MultilineField(
        label="Comment for these students",
        required=False,
        max_length=MAX_COMMENT_LENGTH,
        help_text="They see it once the results are released. If it is empty, they see the mistake's name.",
    )
    includes_individual = forms.BooleanField(
        label="Also add these points to the answers that were graded individually", required=False
    )

    def __init__(self, group: MistakeGroup, maximum: Decimal, data: QueryDict | None, auto_id: str) -> None:
        item = group.item
        initial = {"points": format_points(item.points), "comment": item.text} if item else {}
        super().__init__(data, initial=initial, auto_id=auto_id)
        self.mistake, self.version = group.mistake, calculate_decision_version(item)
        self.fields["points"] = forms.DecimalField(
            label=f"Points, out of {format_points(maximum)}",
            min_value=0,
            max_value=Decimal(format_points(maximum)),
            decimal_places=2,
        )

    def build_decision(self) -> MistakeDecision:
        """Return what was entered. Requires a valid form."""
        data = self.cleaned_data
        comment = data["comment"] or format_mistake_name(self.mistake)
        version = self.data.get("version", "")
        return MistakeDecision(self.mistake, data["points"], comment, version, data["includes_individual"])
