"""The regrade requests that a member of staff can see."""

from django.db.models import QuerySet

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment, RegradeRequest


def get_visible_requests(staff: Membership, assignment: Assignment | None = None) -> QuerySet[RegradeRequest]:
    """Return the requests of the current students whom `staff` can see, oldest first.

    Those in a withdrawn assignment are omitted. With `assignment`, return only those about it.
    """
    requests = RegradeRequest.objects.filter(
        assignment_instance__membership__in=get_visible_students(staff),
        assignment_instance__assignment__withdrawn_at=None,
    ).select_related("assignment_instance__assignment", "assignment_instance__membership", "problem_instance")
    return requests.filter(assignment_instance__assignment=assignment) if assignment else requests


def count_open_requests(staff: Membership, assignment: Assignment | None = None) -> int:
    """Return how many of `get_visible_requests` have no reply."""
    return get_visible_requests(staff, assignment).filter(replied_at=None).count()
