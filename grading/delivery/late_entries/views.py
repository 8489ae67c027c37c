"""The page on which staff review an assignment's late entries."""

from collections import Counter
from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.models import Membership
from courses.rules import parse_integer
from grading.assignments.change_previews import apply_assignment_change
from grading.delivery.late_entries.selectors import get_late_entries_for_review, get_visible_late_entries
from grading.delivery.late_entries.services import decide_late_entries
from grading.models import Assignment, LateEntry
from grading.permissions import get_published_assignment
from grading.previews.rules import GradePreview
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import PAGE_SIZE, render_page

Status = LateEntry.Status
# The choices of the lateness filter, by their value in seconds.
MAX_DELAYS = {seconds: timedelta(seconds=seconds) for seconds in (10, 60, 300, 3600)}


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_late_entries(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """List pending or decided late entries, and accept or decline the posted ones."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    if request.method == "POST":
        path = request.get_full_path()
        if preview := _apply_decision(request, membership, assignment):
            return render_grade_preview(
                request, membership, preview, title="Accept late answers?", cancel_url=path
            )
        return redirect(path)
    entries, shows_decided = (
        get_late_entries_for_review(membership, assignment),
        request.GET.get("show") == "decided",
    )
    entries = (
        entries.exclude(status=Status.PENDING) if shows_decided else entries.filter(status=Status.PENDING)
    )
    if max_delay := MAX_DELAYS.get(parse_integer(request.GET.get("within"))):
        entries = entries.filter(received_at__lte=F("deadline_at") + max_delay)
    entry_page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    return render_page(
        request,
        membership,
        "grading/delivery/late_entries/review.html",
        assignment=assignment,
        page=entry_page,
        shows_decided=shows_decided,
        max_delay=max_delay,
        max_delays=MAX_DELAYS,
        unseen_ids=[entry.pk for entry in entry_page if not entry.solutions_seen],
    )


def _apply_decision(
    request: HttpRequest, membership: Membership, assignment: Assignment
) -> GradePreview | None:
    """The button is `accept` or `decline`. Its value lists entry ids; if it is empty, the checkboxes do.

    Return the preview if the decision awaits confirmation.
    """
    accept = "accept" in request.POST
    button_value = request.POST.get("accept" if accept else "decline")
    values = [] if button_value is None else button_value.split() or request.POST.getlist("entry")
    if not values:
        messages.error(request, "Nothing was changed. Select at least one answer first.")
        return None
    entry_ids, counts = [parse_integer(value) for value in values[:PAGE_SIZE]], Counter[Status]()
    student_ids = (
        get_visible_late_entries(membership)
        .filter(pk__in=entry_ids)
        .values("problem_instance__assignment_instance__membership_id")
    )
    if preview := apply_assignment_change(
        assignment,
        lambda: counts.update(decide_late_entries(assignment, entry_ids, membership, accept=accept)),
        students=Membership.objects.filter(pk__in=student_ids),
        token=get_preview_token(request),
    ):
        return preview
    status = Status.ACCEPTED if accept else Status.DECLINED
    if count := counts[status]:
        messages.success(request, f"{status.label} {count} late answer{pluralize(count)}.")
    if skipped_count := len(values) - count:
        messages.warning(
            request,
            f"{skipped_count} answer{pluralize(skipped_count, ' was,s were')} skipped: already decided, "
            "replaced by a newer answer, or for a problem that is solved or has no attempts left.",
        )
    return None
