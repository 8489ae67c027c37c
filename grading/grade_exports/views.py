"""The export page, and the requests for a spreadsheet, a course archive or an assignment's submissions."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from courses.permissions import require_instructor, require_staff
from grading.assignments.decisions.views import prompt_before_export
from grading.grade_exports.services import (
    SPREADSHEET_JOB,
    enqueue_course_export,
    enqueue_marks_export,
    enqueue_submissions_export,
)
from grading.permissions import get_published_assignment
from grading.rendering import render_marks_page
from jobs.exceptions import TooManyJobsError


@require_safe
def export_marks(request: HttpRequest, course_id: int) -> HttpResponse:
    """Show the export page or, given a `format`, queue the spreadsheet."""
    membership = require_staff(request, course_id)
    file_format = request.GET.get("format")
    if file_format not in ("csv", "xlsx"):
        return render_marks_page(request, membership, "grading/grade_exports/export.html")
    if response := prompt_before_export(request, membership):
        return response
    return redirect(enqueue_marks_export(SPREADSHEET_JOB, membership, {"format": file_format}))


def export_course(request: HttpRequest, course_id: int) -> HttpResponse:
    """Queue the course archive on a POST."""
    membership = require_instructor(request, course_id)
    if request.method == "POST":
        try:
            return redirect(enqueue_course_export(membership))
        except TooManyJobsError as error:
            messages.error(request, str(error))
    return redirect("grading:export-marks", course_id)


def export_submissions(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Queue the zip of an assignment's submissions on a POST."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    if request.method == "POST":
        try:
            return redirect(enqueue_submissions_export(membership, assignment))
        except TooManyJobsError as error:
            messages.error(request, str(error))
    return redirect(assignment)
