"""Getters that check access to the answers of paper work."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from courses.rules import parse_integer
from courses.selectors import get_visible_students
from grading.models import ProblemInstance
from grading.scans.permissions import get_paper_work
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.selectors import get_answer_rows


def get_staff_queue(request: HttpRequest, course_id: int, assignment_id: int) -> ReviewQueue:
    """Return the requester's queue, filtered by the query parameter `problem`. It is for staff only."""
    grader, assignment = get_paper_work(request, course_id, assignment_id)
    return ReviewQueue(assignment, grader, parse_integer(request.GET.get("problem")))


def get_answer_row(queue: ReviewQueue, problem_instance_id: int) -> ProblemInstance:
    """Return an automatically graded part. Raise `Http404` unless the grader can see its student."""
    students = get_visible_students(queue.grader, include_dropped=True)
    row = get_object_or_404(get_answer_rows(queue.assignment, students), pk=problem_instance_id)
    row.assignment_instance.assignment = queue.assignment
    return row
