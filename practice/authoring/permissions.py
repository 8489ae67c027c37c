"""Any staff member may edit a course's problems. Only instructors may publish, release or delete them."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from courses.models import Membership
from courses.permissions import require_staff
from practice.models import CourseProblem, Revision


def get_staff_problem(request: HttpRequest, course_id: int, slug: str) -> tuple[Membership, CourseProblem]:
    """Return the requester's staff membership and the course's problem `slug`, or raise Http404."""
    membership = require_staff(request, course_id)
    return membership, get_object_or_404(membership.course.problems, slug=slug)


def get_instructor_problem(
    request: HttpRequest, course_id: int, slug: str
) -> tuple[Membership, CourseProblem]:
    """Like `get_staff_problem`, but raises PermissionDenied unless the requester is an instructor."""
    membership, problem = get_staff_problem(request, course_id, slug)
    if not membership.is_instructor:
        raise PermissionDenied
    return membership, problem


def get_revision(problem: CourseProblem, number: int) -> Revision:
    """Return revision `number` of `problem`, or raise Http404."""
    return get_object_or_404(problem.revisions, number=number)
