"""The page that imports marks: upload a file, preview its effect, and confirm."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse

from courses.request_data import get_post_data
from grading.manual_grading.imports.forms import MarksImportForm
from grading.manual_grading.imports.services import (
    MarksChangedError,
    MarksImportPlan,
    apply_marks_import,
    plan_marks_import,
    preview_marks_import,
)
from grading.manual_grading.views import get_requested_target, report_saved_marks
from grading.permissions import get_published_assignment
from grading.previews.views import get_preview_token
from grading.rendering import render_marks_page


def import_marks(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Preview the uploaded file, and apply it once that exact preview is confirmed."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    target = get_requested_target(request, assignment)
    grid_url = reverse("grading:enter-marks", args=[course_id, assignment_id], query=request.GET)
    form = MarksImportForm(get_post_data(request), request.FILES or None)
    plan = preview = None
    if form.is_valid():
        choices = {} if form.is_table_changed else {name: request.POST.get(name, "") for name in request.POST}
        plan = plan_marks_import(membership, target, form.interpretation, choices)
    if plan and plan.is_ready:
        token = get_preview_token(request)
        is_confirmed = token and form.is_previewed and request.POST.get("plan_digest") == plan.digest
        try:
            preview = apply_marks_import(plan, token) if is_confirmed else preview_marks_import(plan)
        except MarksChangedError:
            messages.error(
                request, "Nothing was imported: someone has just changed a mark. Update the preview."
            )
        else:
            if preview is None:
                _report_import(request, plan)
                return redirect(grid_url)
    context = {"target": target, "form": form, "plan": plan, "preview": preview, "grid_url": grid_url}
    return render_marks_page(
        request, membership, "grading/manual_grading/import.html", assignment=assignment, **context
    )


def _report_import(request: HttpRequest, plan: MarksImportPlan) -> None:
    summary = f"Imported {len(plan.changes):,} mark{pluralize(plan.changes)}."
    if totals := plan.withdrawn_totals:
        summary += f" Withdrew {len(totals):,} total{pluralize(totals)}."
    if errors := plan.reading.errors:
        summary += f" Left out {len(errors):,} row{pluralize(errors)}."
    snapshots = {
        change.student: change.snapshot for change in plan.changes if change.student.pk not in totals
    }
    report_saved_marks(request, summary, snapshots)
