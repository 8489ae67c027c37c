"""The forms of the rubric page. Each is submitted alone, and names itself in the `action` field."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from bayes_engine.documents import to_text
from courses.models import Membership
from courses.rules import ActionRejectedError, calculate_digest, parse_integer
from grading.models import Rubric, SavedComment
from grading.previews.rules import GradePreview
from grading.rubrics import additions, changes
from grading.rubrics.forms import CommentForm, ItemForm, MaximumForm, NewItemForm
from grading.rubrics.presenters import RubricItemPresenter, present_rubric_items
from grading.rubrics.selectors import count_item_uses, split_grades_by_access
from grading.rubrics.source_items import find_source_index, list_absent_items, list_source_points
from grading.rules.formatting import format_points
from grading.rules.scoring import ZERO


@dataclass(frozen=True)
class ItemRow:
    presenter: RubricItemPresenter
    form: ItemForm
    # In the viewer's sections.
    use_count: int
    is_editable: bool
    # For one of the problem's own items: its points in the problem, or None if a regrade removed it.
    source_points: Decimal | None

    @property
    def is_outdated(self) -> bool:
        return not self.presenter.item.text and self.source_points is None


class RubricEditor:
    """The rubric page as `staff` sees it. `data` is the POST data, or is empty."""

    def __init__(self, rubric: Rubric, staff: Membership, data: QueryDict) -> None:
        self.rubric, self.staff, self.data = rubric, staff, data
        self.action, _, self.argument = data.get("action", "").partition(":")
        visible_grades, other_grades = split_grades_by_access(rubric, staff)
        self._use_counts, self._other_use_counts = map(count_item_uses, (visible_grades, other_grades))
        # An error that belongs to no form, because its item or comment is gone.
        self.error = ""

    def _build_form[T: forms.Form](self, form_class: type[T], prefix: str, **initial: Any) -> T:
        """Return a form that is bound only if it was submitted."""
        is_submitted = self.data.get("action") == f"save:{prefix}"
        return form_class(self.data.copy() if is_submitted else None, prefix=prefix, initial=initial)

    @cached_property
    def absent_items(self) -> list[RubricItemPresenter]:
        part = self.rubric.assignment_problem
        return present_rubric_items(list_absent_items(self.rubric, part), part)

    @cached_property
    def item_rows(self) -> list[ItemRow]:
        presenters = present_rubric_items(self.rubric.items.all(), self.rubric.assignment_problem)
        return list(map(self._build_item_row, presenters))

    def _build_item_row(self, presenter: RubricItemPresenter) -> ItemRow:
        item, part = presenter.item, self.rubric.assignment_problem
        fingerprint = changes.calculate_item_fingerprint(item)
        form = self._build_form(
            ItemForm, f"item{item.pk}", text=item.text, points=item.points, was=fingerprint
        )
        index = None if item.text else find_source_index(item, part, part.problem)
        if not item.text:
            del form.fields["text"]
        if not item.text and index is None and self.absent_items:
            choices = [(row.item.source_index, to_text(row.text)) for row in self.absent_items]
            form.fields["source_index"] = forms.TypedChoiceField(
                label="Replace its text with",
                choices=[("", "Keep the earlier text"), *choices],
                required=False,
                coerce=int,
                empty_value=None,
            )
        source_points = None if index is None else list_source_points(part.problem)[index]
        use_count = self._use_counts.get(item.pk, 0)
        return ItemRow(presenter, form, use_count, item.pk not in self._other_use_counts, source_points)

    @property
    def positive_total(self) -> Decimal:
        return sum((max(row.presenter.item.points, ZERO) for row in self.item_rows), ZERO)

    @property
    def is_maximum_editable(self) -> bool:
        return not self._other_use_counts

    @cached_property
    def maximum_form(self) -> MaximumForm:
        maximum = self.rubric.maximum
        return self._build_form(MaximumForm, "maximum", points=maximum, was=format_points(maximum))

    @cached_property
    def new_item_form(self) -> NewItemForm:
        return self._build_form(NewItemForm, "item")

    @cached_property
    def new_comment_form(self) -> CommentForm:
        return self._build_form(CommentForm, "comment")

    @cached_property
    def comment_rows(self) -> list[tuple[SavedComment, CommentForm]]:
        return [
            (
                row,
                self._build_form(
                    CommentForm, f"comment{row.pk}", text=row.text, was=calculate_digest(row.text)
                ),
            )
            for row in self.rubric.saved_comments.all()
        ]

    @cached_property
    def submitted_form(self) -> forms.Form | None:
        candidates = [self.maximum_form, self.new_item_form, self.new_comment_form]
        candidates += [row.form for row in self.item_rows] + [form for _, form in self.comment_rows]
        return next((form for form in candidates if form.is_bound), None)

    @property
    def has_errors(self) -> bool:
        return bool(self.error or (self.submitted_form and self.submitted_form.errors))

    def perform_action(self, token: str) -> GradePreview | None:
        """Perform the posted action. Return a preview if it needs confirming, or else set any errors."""
        form = self.submitted_form
        if form and not form.is_valid():
            return None
        try:
            return self._save_form(form, token) if form else self._perform_button_action(token)
        except ActionRejectedError as error:
            if form is None:
                self.error = str(error)
                return None
            form.add_error(None, str(error))
            # The message states the stored value, so submitting again replaces it knowingly.
            form.data = {**self.data.dict(), form.add_prefix("was"): form.initial.get("was")}
            return None

    def _save_form(self, form: forms.Form, token: str) -> GradePreview | None:
        values, rubric, staff = dict(form.cleaned_data), self.rubric, self.staff
        was = values.pop("was", "")
        if form is self.maximum_form:
            return changes.set_maximum(rubric, values["points"], staff, old_maximum=was, token=token)
        if row := next((row for row in self.item_rows if row.form is form), None):
            edit = changes.ItemEdit(**values)
            return changes.update_item(
                rubric, row.presenter.item.pk, edit, staff, fingerprint=was, token=token
            )
        if form is self.new_item_form:
            additions.add_item(rubric, **values)
        elif form is self.new_comment_form:
            additions.add_saved_comment(rubric, values["text"])
        else:
            comment = next(comment for comment, other in self.comment_rows if other is form)
            additions.update_saved_comment(comment, values["text"], was)
        return None

    def _perform_button_action(self, token: str) -> GradePreview | None:
        """Perform an action that has no form. Raises `ActionRejectedError`."""
        number = parse_integer(self.argument)
        match self.action:
            case "delete-item":
                fingerprint = self.data.get(f"item{number}-was", "")
                return changes.delete_item(
                    self.rubric, number, self.staff, fingerprint=fingerprint, token=token
                )
            case "delete-comment":
                additions.delete_saved_comment(self.rubric, number)
            case "add-source-item":
                additions.add_source_item(self.rubric, self.data.get("version", ""), number)
            case _:
                text = self.data.get(f"{self.argument}-text", "")
                typed = f" You had typed “{text}”." if text else ""
                raise ActionRejectedError(f"Nothing was saved, because someone has just deleted that.{typed}")
        return None
