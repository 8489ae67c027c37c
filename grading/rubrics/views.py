"""The page on which staff edit one problem's rubric."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from courses.request_data import get_next_path
from grading.permissions import get_published_problem
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import render_marks_page
from grading.rubrics.editor import RubricEditor
from grading.rubrics.services import get_or_create_rubric


def edit_rubric(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> HttpResponse:
    """Show and change the rubric's items, maximum and saved comments."""
    membership, assignment, assignment_problem = get_published_problem(
        request, course_id, assignment_id, assignment_problem_id
    )
    rubric = get_or_create_rubric(assignment_problem)
    rubric.assignment_problem = assignment_problem
    editor = RubricEditor(rubric, membership, request.POST)
    if request.method == "POST":
        if preview := editor.perform_action(get_preview_token(request)):
            return render_grade_preview(
                request,
                membership,
                preview,
                title=f"Change the rubric of “{assignment_problem}”",
                cancel_url=request.get_full_path(),
                tab="marks",
                is_anonymous=assignment.is_graded_anonymously,
            )
        if not editor.has_errors:
            messages.success(request, "That change is saved.")
            return redirect(request.get_full_path())
    return render_marks_page(
        request,
        membership,
        "grading/rubrics/edit.html",
        assignment=assignment,
        assignment_problem=assignment_problem,
        editor=editor,
        next_path=get_next_path(request),
    )
