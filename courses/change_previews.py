"""Ask for confirmation before a course or roster change that affects assignments.

`courses` may not import `grading`, so it sends a signal. `grading.receivers` handles it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from django import forms
from django.db.models import QuerySet
from django.dispatch import Signal
from django.http import HttpRequest, HttpResponse

from courses.models import Course, Membership

CONFIRM_FIELD = "confirm"
MAX_LISTED_WARNINGS = 20

# Arguments: `course`, as stored, and `time_zone`, the proposed name.
time_zone_change_proposed = Signal()
# Arguments: those of `apply_or_preview`. Its one receiver returns that function's result.
student_change_requested = Signal()


def get_time_zone_warnings(course_id: int, time_zone: str) -> list[str]:
    """Describe what changing the course's zone to `time_zone` would do to its assignments."""
    course = Course.objects.get(pk=course_id)
    if course.time_zone == time_zone:
        return []
    responses = time_zone_change_proposed.send(None, course=course, time_zone=time_zone)
    warnings = [warning for _, response in responses for warning in response or ()]
    if (omitted_count := len(warnings) - MAX_LISTED_WARNINGS) > 0:
        return [*warnings[:MAX_LISTED_WARNINGS], f"There are {omitted_count} more like these."]
    return warnings


def add_confirmation_field(form: forms.BaseForm, warnings: Sequence[str]) -> None:
    """Call from `clean()`. If there are `warnings`, add a checkbox that validation requires."""
    if not warnings:
        return
    form.fields[CONFIRM_FIELD] = forms.BooleanField(label="Make this change anyway", required=False)
    if CONFIRM_FIELD not in form.data:
        instruction = "Nothing is saved yet. To go ahead, select “Make this change anyway” and save again."
        form.add_error(None, forms.ValidationError([*warnings, instruction]))


def apply_or_preview(
    request: HttpRequest,
    membership: Membership,
    students: QuerySet[Membership],
    change: Callable[[], object],
    *,
    title: str,
    cancel_url: str,
    merges: Mapping[int, int] | None = None,
) -> HttpResponse | None:
    """Run `change`, which sets the sections or time multipliers of `students`, or merges some of them.

    Commit it and return None if it alters no grade and takes no time away, or if `request` confirms it.
    Otherwise roll it back, and return a page with its effects that repeats the POST. `change` runs once,
    and must write only to the database. `merges` maps each roster entry's ID to that of the unconfirmed
    student who absorbs it.
    """
    [(_, response)] = student_change_requested.send(
        None,
        request=request,
        membership=membership,
        students=students,
        change=change,
        title=title,
        cancel_url=cancel_url,
        merges=merges,
    )
    return cast("HttpResponse | None", response)
