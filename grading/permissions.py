"""Check access to an assignment, and to the files of a print or export job."""

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from courses.models import Membership, Role
from courses.permissions import require_instructor, require_membership, require_staff
from courses.selectors import get_visible_students
from grading.models import Assignment, AssignmentProblem
from jobs.models import Job


def check_assignment_access(membership: Membership, assignment: Assignment) -> None:
    """Raise `Http404` for a student if `assignment` is a draft or withdrawn."""
    if membership.is_student and not assignment.is_visible:
        raise Http404


def _get_assignment(membership: Membership, pk: int) -> Assignment:
    assignment = get_object_or_404(Assignment, course_id=membership.course_id, pk=pk)
    check_assignment_access(membership, assignment)
    assignment.course = membership.course
    return assignment


def get_assignment_for_member(request: HttpRequest, course_id: int, pk: int) -> tuple[Membership, Assignment]:
    """Return the requester's membership and the assignment `pk`.

    Raises `Http404` for a student if the assignment is a draft or withdrawn.
    """
    membership = require_membership(request, course_id)
    return membership, _get_assignment(membership, pk)


def get_assignment_for_staff(request: HttpRequest, course_id: int, pk: int) -> tuple[Membership, Assignment]:
    """Return the requester's membership and the assignment `pk`, for instructors and assistants only."""
    membership = require_staff(request, course_id)
    return membership, _get_assignment(membership, pk)


def get_assignment_for_instructor(
    request: HttpRequest, course_id: int, pk: int
) -> tuple[Membership, Assignment]:
    """Return the requester's membership and the assignment `pk`, for instructors only."""
    membership = require_instructor(request, course_id)
    return membership, _get_assignment(membership, pk)


def get_published_assignment(request: HttpRequest, course_id: int, pk: int) -> tuple[Membership, Assignment]:
    """Return the requester's staff membership and the assignment. Raise `Http404` for a draft."""
    membership, assignment = get_assignment_for_staff(request, course_id, pk)
    if not assignment.published_at:
        raise Http404
    return membership, assignment


def get_published_problem(
    request: HttpRequest, course_id: int, assignment_id: int, pk: int
) -> tuple[Membership, Assignment, AssignmentProblem]:
    """Return the result of `get_published_assignment`, and the assignment's problem or part `pk`."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    return membership, assignment, get_object_or_404(assignment.assignment_problems, pk=pk)


def get_job_owner_membership(job: Job) -> Membership | None:
    """Return the owner's current staff membership in the course `job.payload["course"]`."""
    if job.owner_id is None:
        return None
    memberships = Membership.objects.filter(
        course=job.payload["course"], user__pk=job.owner_id, dropped=False
    )
    return memberships.exclude(role=Role.STUDENT).select_related("course").first()


def check_staff_job_access(job: Job) -> bool:
    """Return whether the owner is still on the course's staff and can see all of `job.result["student_ids"]`.

    A job that belongs to no course is always accessible to its owner.
    """
    if job.payload.get("course") is None:
        return True
    membership = get_job_owner_membership(job)
    return membership is not None and _can_see_students(membership, job)


def check_instructor_job_access(job: Job) -> bool:
    """Return whether the owner is still an instructor of the course and can see all of the job's students."""
    membership = get_job_owner_membership(job)
    return membership is not None and membership.is_instructor and _can_see_students(membership, job)


def _can_see_students(membership: Membership, job: Job) -> bool:
    student_ids = set((job.result or {}).get("student_ids", ()))
    visible = get_visible_students(membership, include_dropped=True).values_list("pk", flat=True)
    return not student_ids or student_ids.issubset(visible)
