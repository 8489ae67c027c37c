"""Getters that check a grader's access to a problem's queue, and to one submission."""

from django.http import Http404, HttpRequest

from courses.models import Membership
from courses.permissions import check_membership_access, require_account, require_staff
from courses.rules import parse_integer
from courses.selectors import can_staff_see_student
from grading.models import AssignmentProblem
from grading.permissions import get_published_problem
from grading.rubric_grading.queries import GradingRows, fetch_grading_rows, fetch_membership
from grading.rubric_grading.queue import GradingQueue


def _require_grader(request: HttpRequest, course_id: int) -> Membership:
    """Do what `require_staff` does, with a quicker query for a request that it allows."""
    user = require_account(request)
    grader = fetch_membership(course_id, user.pk)
    if grader is None or not grader.is_staff:
        return require_staff(request, course_id)
    grader.user = user
    check_membership_access(request, grader)
    return grader


def _build_queue(
    request: HttpRequest, problem: AssignmentProblem, grader: Membership, *, is_for_readings: bool
) -> GradingQueue:
    section_id = parse_integer(request.GET.get("section", ""))
    return GradingQueue(problem, grader, section_id, request.GET.get("early") == "1", is_for_readings)


def get_problem_queue(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> GradingQueue:
    """Return the requester's queue, with the options in the query string. It is for staff only."""
    grader, _, problem = get_published_problem(request, course_id, assignment_id, assignment_problem_id)
    return _build_queue(request, problem, grader, is_for_readings=request.GET.get("readings") == "1")


def get_submission_for_grader(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> tuple[GradingQueue, GradingRows]:
    """Return the requester's queue and the submission. Raise `Http404` unless they can see its student."""
    grader = _require_grader(request, course_id)
    rows = fetch_grading_rows(problem_instance_id)
    if rows is None:
        raise Http404
    instance = rows.problem_instance.assignment_instance
    if instance.assignment_id != assignment_id or not can_staff_see_student(grader, instance.membership):
        raise Http404
    problem = rows.problem_instance.assignment_problem
    return _build_queue(request, problem, grader, is_for_readings=rows.is_marked_by_reading), rows


def find_cursor(queue: GradingQueue, text: str) -> GradingRows | None:
    """Return the rows of the problem instance whose id is `text`, if it is of the queue's problem."""
    instance_id = parse_integer(text)
    rows = fetch_grading_rows(instance_id) if instance_id else None
    return rows if rows and rows.problem_instance.assignment_problem == queue.assignment_problem else None
