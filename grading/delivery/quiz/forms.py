"""The draft fields of a form that is posted without JavaScript: quiz entries, and written text on homework.

A row has the fields `answer-NUMBER` and `was-NUMBER`, the draft that the form was rendered with.
"""

import re
from collections.abc import Mapping, Sequence

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse

from courses.pending_forms import PendingFormData
from grading.delivery.permissions import get_bound_instance_id
from grading.delivery.quiz.services import REFUSAL_MESSAGES, save_form_entries
from grading.delivery.rules import StudentAssignmentContext
from grading.models import ProblemInstance
from grading.rendering import get_draft_text, is_written_field

_PENDING_ENTRIES = PendingFormData("typed quiz entries")


def get_consent_numbers(request: HttpRequest) -> list[str]:
    """Return the row numbers whose on-time work the student has agreed to make late."""
    return request.POST.getlist("late-consent")


def save_posted_texts(request: HttpRequest, student_context: StudentAssignmentContext) -> bool:
    """Store the edited fields. Return False, with a message for the student, if one was not stored."""
    return _save_texts(
        request, student_context, _get_edited_texts(request), _get_posted_texts(request, "was")
    )


def store_pending_entries(request: HttpRequest, course_id: int, assignment_id: int) -> None:
    """Store entries posted after the session expired, to restore them when their author signs in."""
    if changed := _get_edited_texts(request):
        path = reverse("grading:assignment-instance", args=[course_id, assignment_id])
        _PENDING_ENTRIES.store_data(request, path, changed, get_bound_instance_id(request))


def resume_pending_texts(
    request: HttpRequest, student_context: StudentAssignmentContext, rows: Sequence[ProblemInstance] = ()
) -> Mapping[str, str]:
    """Return the session's unsaved texts by row number, for the page to show. After the close, save them.

    `rows` are those of a homework page. The texts stay in the session for another problem's page, and after
    a POST, which may redirect.
    """
    path, instance_id = student_context.url, str(student_context.assignment_instance.pk)
    texts: Mapping[str, str] = _PENDING_ENTRIES.get_data(request, path, instance_id) or {}
    if request.method == "POST" or (rows and not any(str(row.number) in texts for row in rows)):
        return texts
    _PENDING_ENTRIES.pop_data(request, path, instance_id)
    if student_context.can_answer:
        return texts
    _save_texts(request, student_context, texts, {})
    return {}


def _save_texts(
    request: HttpRequest,
    student_context: StudentAssignmentContext,
    texts: Mapping[str, str],
    rendered_texts: Mapping[str, str],
) -> bool:
    if not texts:
        return True
    failures = save_form_entries(student_context, texts, rendered_texts, get_consent_numbers(request))
    details, retained_texts = [], {}
    for row, outcome in failures.items():
        text = texts[str(row.number)]
        if not row.assignment_problem.is_manually_graded:
            details.append(f"problem {row.label}: “{text[:100]}”")
            continue
        message = f"Your text for problem {row.label} was not saved. {REFUSAL_MESSAGES[outcome]}"
        if student_context.can_answer and outcome != "closed":
            retained_texts[str(row.number)] = text
            messages.error(request, f"{message} What you typed is still in its box.")
        else:
            messages.error(request, f"{message} You typed: “{text}”")
    if details:
        typed = "; ".join(details)
        messages.error(
            request, f"Not saved, because other answers were stored first. You typed, for {typed}."
        )
    if retained_texts:
        instance_id = str(student_context.assignment_instance.pk)
        _PENDING_ENTRIES.store_data(request, student_context.url, retained_texts, instance_id)
    return not failures


def _get_text(request: HttpRequest, field: str) -> str:
    return get_draft_text(request, field, is_written=is_written_field(request, field))


def _get_posted_texts(request: HttpRequest, prefix: str) -> dict[str, str]:
    """Return the fields named `prefix`-NUMBER, by row number."""
    # A group of checkboxes with none ticked posts only its "has-" field.
    matches = (re.fullmatch(rf"(?:has-)?{prefix}-([1-9][0-9]{{0,3}})", name) for name in request.POST)
    return {match[1]: _get_text(request, f"{prefix}-{match[1]}") for match in matches if match}


def _get_edited_texts(request: HttpRequest) -> dict[str, str]:
    """Return the edited fields by row number. The others may be stale copies from another tab."""
    texts = _get_posted_texts(request, "answer")
    return {number: text for number, text in texts.items() if text != _get_text(request, f"was-{number}")}
