"""The form with which a grader applies the rubric to one submission."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict

from courses.rules import parse_integer
from grading.models.rubrics import MAX_COMMENT_LENGTH
from grading.rubric_grading.presenters import GradeTotal, SubmissionPresenter
from grading.rubric_grading.services import GradeEntry, get_override_id
from grading.rubrics.forms import MultilineField, RubricPointsField
from grading.rubrics.services import GradeEdit
from grading.rules.formatting import format_points
from grading.rules.scoring import ZERO

EMPTY_GRADE_MESSAGE = "Select a rubric item, type an adjustment, or select “No credit”."
SHOWN_FIELDS = (
    "base_revision",
    "attempt_id",
    "written_submission_id",
    "rubric_revision",
    "override_id",
    "scan_digest",
)


class GradeForm(forms.Form):
    """A grade. Its page also posts the ids and revisions that it showed, which `save_grade` checks."""

    items = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    no_credit = forms.BooleanField(required=False)
    adjustment = RubricPointsField(required=False)
    comment = MultilineField(required=False, max_length=MAX_COMMENT_LENGTH)
    withdraws_override = forms.BooleanField(required=False)
    confirms_missing_page = forms.BooleanField(required=False)
    uses_reading = forms.BooleanField(required=False)

    def clean_items(self) -> list[int]:
        return parse_item_ids(self.cleaned_data["items"] or ())

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        # A zero must be chosen, so that a stray Enter cannot give one.
        if not (data["items"] or data["no_credit"]) and data["adjustment"] is None:
            raise forms.ValidationError(EMPTY_GRADE_MESSAGE)
        if data["no_credit"] and (data["items"] or data["adjustment"]):
            raise forms.ValidationError("“No credit” cannot be combined with an item or an adjustment.")
        return data

    def build_entry(self) -> GradeEntry:
        """Return what the valid form says."""
        data, shown = self.cleaned_data, {name: parse_integer(self.data.get(name)) for name in SHOWN_FIELDS}
        edit = GradeEdit(
            item_ids=data["items"],
            adjustment=data["adjustment"] or ZERO,
            comment=data["comment"],
            base_revision=shown["base_revision"],
            submission_id=shown["attempt_id"] or None,
            written_submission_id=shown["written_submission_id"] or None,
            rubric_revision=shown["rubric_revision"],
            scan_digest=shown["scan_digest"],
            confirms_missing_page=data["confirms_missing_page"],
        )
        return GradeEntry(edit, shown["override_id"], data["withdraws_override"], data["uses_reading"])


def parse_item_ids(values: Iterable[str]) -> list[int]:
    """Return the ids among `values`. An id of a deleted item is kept, so that saving reports the conflict."""
    return sorted({parse_integer(value) for value in values} - {0})


def get_shown_values(submission: SubmissionPresenter) -> dict[str, int]:
    """Return the value of each of `SHOWN_FIELDS` for a page that shows `submission` now."""
    values = (
        submission.grade.revision if submission.grade else 0,
        submission.attempt.pk if submission.attempt else 0,
        submission.written_submission_id or 0,
        submission.rubric.revision,
        get_override_id(submission.rows),
        submission.problem_instance.scan_digest,
    )
    return dict(zip(SHOWN_FIELDS, values, strict=True))


@dataclass(frozen=True)
class GradeInputs:
    """The contents of the form's inputs. Two are equal if they would save the same grade."""

    item_ids: list[int]
    has_no_credit: bool
    adjustment: str
    comment: str

    @classmethod
    def from_grade(cls, submission: SubmissionPresenter) -> GradeInputs:
        """Return the stored grade of `submission`, or empty inputs."""
        if (grade := submission.grade) is None:
            return cls([], False, "", "")
        item_ids = sorted(submission.grade_item_ids)
        adjustment = format_points(grade.adjustment) if grade.adjustment else ""
        return cls(item_ids, not (item_ids or adjustment), adjustment, grade.comment)

    @classmethod
    def from_data(cls, data: QueryDict) -> GradeInputs:
        """Return what was posted, whether or not it is valid."""
        comment = data.get("comment", "").replace("\r\n", "\n").strip()
        item_ids = parse_item_ids(data.getlist("items"))
        return cls(
            item_ids, "no_credit" in data and not item_ids, data.get("adjustment", "").strip(), comment
        )

    def calculate_total(self, submission: SubmissionPresenter) -> GradeTotal:
        """Return what these inputs earn. An invalid adjustment counts as 0."""
        adjustment: Decimal | None = None
        with suppress(forms.ValidationError):
            adjustment = GradeForm.base_fields["adjustment"].clean(self.adjustment)
        return submission.calculate_total(self.item_ids, adjustment or ZERO)
