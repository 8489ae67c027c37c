"""Checks access to the scans of an assignment."""

from django.http import Http404, HttpRequest

from courses.models import Membership
from grading.models import Assignment
from grading.permissions import get_published_assignment


def get_paper_work(request: HttpRequest, course_id: int, assignment_id: int) -> tuple[Membership, Assignment]:
    """Return the requester's staff membership and the assignment, which must be published paper work."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    if not assignment.is_paper:
        raise Http404
    return membership, assignment
