"""Getters that load a student's own assignment and check their access to it.

A student's URLs refer to whoever is signed in, and on a shared browser that can change under an open tab.
Each page is therefore bound to the rows that it was rendered for: a quiz page sends its assignment instance
id, and a homework page its variant id. Neither id grants access.
"""

from uuid import UUID

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from courses.permissions import (
    check_membership_access,
    require_account,
    require_staff,
    require_visible_student,
)
from courses.request_data import get_received_at
from courses.rules import parse_integer
from grading.delivery.rules import StudentAssignmentContext
from grading.issuing.services import get_or_issue_instance
from grading.models import AssignmentInstance, ProblemInstance
from grading.permissions import check_assignment_access
from grading.queries import fetch_student_rows
from grading.rendering import AccessErrorCode
from practice.models import IssuedVariant

# The form field and query parameter that holds the assignment instance id.
INSTANCE_FIELD = "sitting"


def get_student_context(request: HttpRequest, course_id: int, assignment_id: int) -> StudentAssignmentContext:
    """Return the requester's context, and issue a student's problems if they have none yet.

    Raises `Http404` if the assignment is hidden from a student, or a member of staff has no trial of it.
    """
    return _load_context(request, course_id, assignment_id)[0]


def get_student_problem(
    request: HttpRequest, course_id: int, assignment_id: int, number: int
) -> tuple[StudentAssignmentContext, ProblemInstance]:
    """Return `get_student_context` and the requester's problem `number`, or raise `Http404`.

    The caller must check `can_open_problems` before it shows the problem.
    """
    student_context, problem_instance = _load_context(request, course_id, assignment_id, number)
    if problem_instance is None:
        # The problems may have been issued after the query.
        problem_instances = student_context.assignment_instance.problem_instances
        problem_instance = get_object_or_404(problem_instances, number=number)
    return student_context, problem_instance


def _load_context(
    request: HttpRequest, course_id: int, assignment_id: int, number: int | None = None
) -> tuple[StudentAssignmentContext, ProblemInstance | None]:
    now = get_received_at(request)
    rows = fetch_student_rows(require_account(request).pk, course_id, assignment_id, number)
    if rows is None:
        raise Http404
    membership, assignment, instance, extension, schedule, problem_instance = rows
    check_membership_access(request, membership)
    check_assignment_access(membership, assignment)
    if instance is None:
        if membership.is_staff:
            raise Http404
        instance = get_or_issue_instance(assignment, membership)
    student_context = StudentAssignmentContext(membership, assignment, instance, extension, now, schedule)
    return student_context, problem_instance


def get_graded_variant(
    request: HttpRequest, variant_id: UUID
) -> tuple[IssuedVariant, StudentAssignmentContext | None]:
    """Return a graded variant and its owner's context, or None for staff who can see the owner.

    For the owner, the caller must check `can_open_problems` before it shows the variant.
    """
    user = require_account(request)
    problem_instances = ProblemInstance.objects.select_related("assignment_instance__membership", "variant")
    problem_instance = get_object_or_404(problem_instances, variant=variant_id)
    instance = problem_instance.assignment_instance
    owner = instance.membership
    if owner.user_id != user.pk:
        require_visible_student(require_staff(request, owner.course_id), owner.pk)
        return problem_instance.variant, None
    return problem_instance.variant, get_student_context(request, owner.course_id, instance.assignment_id)


def get_bound_instance_id(request: HttpRequest) -> str:
    """Return the id of the assignment instance that the requesting page was rendered for, or ""."""
    return (request.POST if request.method == "POST" else request.GET).get(INSTANCE_FIELD, "")[:20]


def is_bound_to_other_instance(request: HttpRequest, student_context: StudentAssignmentContext) -> bool:
    """Return whether the requesting page was rendered for an instance other than the requester's."""
    return get_bound_instance_id(request) not in ("", str(student_context.assignment_instance.pk))


def is_bound_to_other_variant(request: HttpRequest, problem_instance: ProblemInstance) -> bool:
    """Return whether the posted homework form was rendered for a variant other than the requester's."""
    return request.POST.get("variant", "") not in ("", str(problem_instance.variant_id))


def find_access_error(request: HttpRequest, course_id: int) -> AccessErrorCode:
    """Return why the signed-in account cannot use the assignment instance that `request` is bound to."""
    instances = AssignmentInstance.objects.filter(
        pk=parse_integer(get_bound_instance_id(request)), membership__course__pk=course_id
    )
    instance = instances.select_related("membership").first()
    if instance is None:
        return "unavailable"
    if instance.membership.user_id != request.user.pk:
        return "other-account"
    return "dropped" if instance.membership.dropped else "unavailable"
