"""The decisions page, and the hooks that show it before publishing, releasing and exporting."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from courses.models import Membership
from courses.permissions import require_instructor
from courses.request_data import get_next_path
from grading.assignments.decisions.forms import CategoryQuestionForm, MarkQuestionForm
from grading.assignments.decisions.selectors import find_category_questions, find_mark_questions
from grading.assignments.decisions.services import CategoryDecision, WeightError, apply_decisions
from grading.models import Assignment
from grading.previews.services import apply_with_preview
from grading.previews.views import get_preview_token
from grading.rendering import render_marks_page
from grading.rules.formatting import format_points
from grading.scores.services import finalize_and_read

# In a POST, the questions were shown. In a query string, they were answered.
DECIDED_FIELD = "decided"


def prompt_for_decisions(
    request: HttpRequest,
    membership: Membership,
    assignment: Assignment,
    action: Literal["publish", "release"],
) -> HttpResponse | None:
    """Return the page that asks before `action`, or None if the caller may go ahead.

    The page posts `action` again with the answers, which this function then stores.
    """
    return _handle_questions(
        request,
        membership,
        [assignment],
        action=action,
        heading=f"Before you {action} “{assignment}”",
        submit_label=f"Save and {action}",
        form_url=reverse("grading:assignment-state", args=[membership.course_id, assignment.pk]),
        cancel_url=assignment.get_absolute_url(),
    )


def prompt_before_export(request: HttpRequest, membership: Membership) -> HttpResponse | None:
    """For an instructor's GET, return a redirect to the open questions, which leads back to this URL."""
    course = membership.course
    if (
        request.method != "GET"
        or DECIDED_FIELD in request.GET
        or not membership.is_instructor
        or course.archived_at
    ):
        return None
    assignments, now = list(course.assignments.filter_visible()), timezone.now()
    if not (
        find_category_questions(course, assignments)
        or any(finalize_and_read(find_mark_questions, assignment, now) for assignment in assignments)
    ):
        return None
    query = request.GET.copy()
    query[DECIDED_FIELD] = "1"
    return_url = f"{request.path}?{query.urlencode()}"
    return redirect(reverse("grading:decisions", args=[course.pk], query={"next": return_url}))


def review_decisions(request: HttpRequest, course_id: int) -> HttpResponse:
    """Ask about every published assignment, then redirect to the export in `next` or to the gradebook."""
    membership = require_instructor(request, course_id)
    gradebook_url = reverse("grading:gradebook", args=[course_id])
    export_url = get_next_path(request)
    response = _handle_questions(
        request,
        membership,
        list(membership.course.assignments.filter_visible()),
        action="",
        heading="Before you export" if export_url else "Work that does not count yet",
        submit_label="Save and continue" if export_url else "Save",
        form_url=request.get_full_path(),
        cancel_url=gradebook_url,
    )
    return response or redirect(export_url or gradebook_url)


def _handle_questions(
    request: HttpRequest,
    membership: Membership,
    assignments: Sequence[Assignment],
    *,
    action: str,
    **context: str,
) -> HttpResponse | None:
    """Return the page of questions, or None if there is no question or the answers have been stored."""
    data, now = request.POST if DECIDED_FIELD in request.POST else None, timezone.now()
    mark_forms = [
        MarkQuestionForm(question, data)
        for assignment in assignments
        for question in finalize_and_read(find_mark_questions, assignment, now)
    ]
    category_forms = [
        CategoryQuestionForm(question, data, can_postpone=action != "publish")
        for question in find_category_questions(membership.course, assignments)
    ]
    all_forms, preview, error = [*mark_forms, *category_forms], None, ""
    if all(form.is_valid() for form in all_forms):
        marks = [decision for form in mark_forms if (decision := form.get_decision())]
        categories = [answer for form in category_forms if (answer := form.get_decision())]
        if not (marks or categories):
            return None
        affected = {decision.question.assignment for decision in marks}
        affected.update(
            assignment
            for decision in categories
            if decision.destination
            for assignment in decision.question.assignments
        )
        change = partial(apply_decisions, marks, categories, membership)
        try:
            preview = apply_with_preview(
                membership.course, change, assignments=affected, token=get_preview_token(request)
            )
        except WeightError as exception:
            error = str(exception)
        if not (preview or error):
            _report_decisions(request, membership, categories)
            return None
    elif data is not None:
        error = "Nothing is saved yet. See the notes below."
    return render_marks_page(
        request,
        membership,
        "grading/assignments/decisions.html",
        mark_forms=mark_forms,
        category_forms=category_forms,
        preview=preview,
        error=error,
        action=action,
        **context,
    )


def _report_decisions(
    request: HttpRequest, membership: Membership, categories: Sequence[CategoryDecision]
) -> None:
    summary = "Saved your decisions."
    if any(decision.weight for decision in categories):
        weights = (
            f"{category} {format_points(category.weight)}%"
            for category in membership.course.categories.filter(weight__gt=0)
        )
        summary += f" The weights are now: {', '.join(weights)}."
    messages.success(request, summary)
