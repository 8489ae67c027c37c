"""The instructor's decision about an outage."""

from datetime import timedelta
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from courses.rules import parse_integer
from grading.assignments.extensions.forms import MAX_EXTRA_MINUTES, RestoreTimeForm
from grading.assignments.extensions.views import apply_added_time
from grading.assignments.outages.services import AlreadyResolvedError, dismiss_outages, restore_lost_time
from grading.permissions import get_assignment_for_instructor


@require_POST
def resolve_outage(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Apply the posted `action`: `dismiss` the outages, or `restore` the lost time."""
    membership, assignment = get_assignment_for_instructor(request, course_id, assignment_id)
    action, last_outage_id = request.POST.get("action"), parse_integer(request.POST.get("last_outage_id"))
    form = RestoreTimeForm(request.POST)
    try:
        if action == "dismiss":
            dismiss_outages(assignment, last_outage_id, membership)
            messages.success(request, "The outage is dismissed, and it no longer holds the release.")
        elif action == "restore" and form.is_valid():
            extra_time = timedelta(minutes=form.cleaned_data["extra_minutes"] or 0)
            return apply_added_time(
                request,
                membership,
                assignment,
                partial(restore_lost_time, assignment, last_outage_id, extra_time, membership),
                title=f"Give back the time lost in “{assignment}”?",
                action="Gave the lost time back to",
            )
        else:
            messages.error(
                request, f"Nothing was changed. Give a whole number of minutes from 0 to {MAX_EXTRA_MINUTES}."
            )
    except AlreadyResolvedError:
        messages.info(request, "Nothing was changed, because this outage has already been dealt with.")
    return redirect(assignment)
