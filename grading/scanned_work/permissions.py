"""Checks access to the image of a scanned page."""

from uuid import UUID

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone

from courses.permissions import require_account, require_membership
from courses.selectors import can_staff_see_student
from grading.models import ScanPage
from grading.models.scans import STUDENT_PAGE_STATUSES
from grading.permissions import check_assignment_access
from grading.scores.release import are_solutions_held, get_released_assignment_ids


def get_viewable_page(request: HttpRequest, page_id: UUID) -> ScanPage:
    """Return the page `page_id`. Raises `Http404` unless the requester can see it.

    Staff see the pages of their students, and those that have no student yet. A student sees their own pages
    once they have been shown their results.
    """
    require_account(request)
    pages = ScanPage.objects.select_related(
        "batch__assignment", "assignment_instance__membership", "image", "layout"
    )
    page = get_object_or_404(pages.defer("stored_reading"), pk=page_id)
    assignment, instance = page.batch.assignment, page.assignment_instance
    viewer = require_membership(request, assignment.course_id)
    check_assignment_access(viewer, assignment)
    if viewer.is_staff:
        is_allowed = instance is None or can_staff_see_student(viewer, instance.membership)
    else:
        now = timezone.now()
        is_allowed = (
            instance is not None
            and instance.membership == viewer
            and instance.solutions_seen
            and page.status in STUDENT_PAGE_STATUSES
            and assignment.pk in get_released_assignment_ids([assignment], now)
            and not are_solutions_held(assignment, now)
        )
    if not is_allowed:
        raise Http404
    return page
