"""The buttons of the grading form that add an item or use a saved comment, without saving the grade."""

from dataclasses import dataclass

from django import forms
from django.http import QueryDict

from courses.rules import ActionRejectedError, parse_integer
from grading.models import Rubric
from grading.rubrics.additions import add_item, add_saved_comment, delete_saved_comment
from grading.rubrics.forms import CommentForm, NewItemForm

ACTION_FIELD = "rubric_action"


@dataclass
class RubricAction:
    """The outcome of one button. `data` is the grade in progress, for the form that is shown again."""

    name: str
    data: QueryDict
    message: str = ""
    error: str = ""

    @property
    def is_about_item(self) -> bool:
        return self.name == "add-item"

    @property
    def item_text(self) -> str:
        return self.data.get("item-text", "")

    @property
    def item_points(self) -> str:
        return self.data.get("item-points", "")


def handle_rubric_action(data: QueryDict, rubric: Rubric) -> RubricAction | None:
    """Perform the action that the grading form's `data` asks for, or return None if it saves the grade.

    Enter in a new item's fields presses Save, so a new item that is filled in is added instead.
    """
    default = "add-item" if data.get("item-text", "").strip() else ""
    name, _, argument = (data.get(ACTION_FIELD) or default).partition(":")
    if not name:
        return None
    action = RubricAction(name, data.copy())
    try:
        action.message = _perform_action(action, rubric, parse_integer(argument))
    except ActionRejectedError as error:
        action.error = str(error)
    return action


def _perform_action(action: RubricAction, rubric: Rubric, comment_id: int) -> str:
    """Return the message for the grader. Raises `ActionRejectedError`."""
    data = action.data
    match action.name:
        case "add-item":
            item = add_item(rubric, **_validate_form(NewItemForm(data)).cleaned_data)
            data.appendlist("items", str(item.pk))
            data["item-text"] = data["item-points"] = ""
            return "Added the item and applied it. The grade is not saved yet."
        case "save-comment":
            form = _validate_form(CommentForm({"text": data.get("comment", "")}))
            add_saved_comment(rubric, form.cleaned_data["text"])
            return "Saved the comment for reuse. The grade is not saved yet."
        case "insert-comment":
            if not (comment := rubric.saved_comments.filter(pk=comment_id).first()):
                raise ActionRejectedError("Someone else has just deleted that saved comment.")
            data["comment"] = f"{data.get('comment', '').rstrip()}\n\n{comment.text}".lstrip()
            return "Inserted the comment. The grade is not saved yet."
        case "delete-comment":
            delete_saved_comment(rubric, comment_id)
            return "Deleted the saved comment. Grades that have it keep it."
    raise ActionRejectedError("That button is not recognised. Nothing was saved.")


def _validate_form[T: forms.Form](form: T) -> T:
    """Return `form`, or raise `ActionRejectedError` with all of its errors."""
    if not form.is_valid():
        raise ActionRejectedError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form
