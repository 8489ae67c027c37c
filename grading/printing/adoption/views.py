"""The staff page that links paper work to its printed papers."""

from functools import partial

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.models import Membership
from courses.rules import parse_integer
from courses.selectors import get_visible_students
from grading.models import Assignment
from grading.permissions import get_published_assignment
from grading.previews.views import get_preview_token, render_grade_preview
from grading.printing.adoption.forms import PrintRunsForm, VersionTable
from grading.printing.adoption.selectors import get_students_without_paper
from grading.printing.adoption.services import (
    AdoptionError,
    apply_paper_change,
    record_student_papers,
    set_print_runs,
)
from grading.rendering import PAGE_SIZE, paginate_students, render_page


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def edit_printed_papers(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show and save the print runs of paper work (instructors only) and each student's version code."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    if not assignment.is_paper:
        raise Http404
    action = request.POST.get("action")
    if action == "runs" and not membership.is_instructor:
        raise PermissionDenied
    runs_form = None
    if membership.is_instructor:
        runs_form = PrintRunsForm(assignment, membership.user, request.POST if action == "runs" else None)

    students = get_visible_students(membership, include_dropped=True)
    student_page = paginate_students(request, membership, students)
    # Include the posted students: they may have moved to another page since the form was rendered.
    posted_ids = [
        parse_integer(name.removeprefix("code-")) for name in request.POST if name.startswith("code-")
    ]
    shown_students = students.filter(pk__in=[*student_page.page.object_list, *posted_ids[: 2 * PAGE_SIZE]])
    table = VersionTable(
        assignment,
        list(shown_students.select_related("section")),
        request.POST if action == "versions" else None,
    )
    error = ""
    try:
        if runs_form and runs_form.is_valid():
            return _save_runs(request, membership, assignment, runs_form)
        if action == "versions" and not table.has_errors:
            return _save_versions(request, membership, assignment, table)
    except AdoptionError as exception:
        error = str(exception)
    return render_page(
        request,
        membership,
        "grading/printing/adoption/papers.html",
        assignment=assignment,
        runs_form=runs_form,
        table=table,
        student_page=student_page,
        error=error,
        has_runs=assignment.print_runs.exists(),
        missing_count=get_students_without_paper(assignment, get_visible_students(membership)).count(),
    )


def _save_runs(
    request: HttpRequest, membership: Membership, assignment: Assignment, form: PrintRunsForm
) -> HttpResponse:
    change = partial(
        set_print_runs, assignment, form.get_chosen_runs(), membership.user, form.get_declined_runs()
    )
    if preview := apply_paper_change(assignment, change, get_preview_token(request)):
        return render_grade_preview(
            request, membership, preview, title="Change the print runs?", cancel_url=request.path
        )
    messages.success(request, "Saved the print runs.")
    return redirect(request.path)


def _save_versions(
    request: HttpRequest, membership: Membership, assignment: Assignment, table: VersionTable
) -> HttpResponse:
    papers, url = table.changed_papers, request.get_full_path()
    expected_codes = {row.student.pk: row.stored_code for row in table.rows}
    preview = apply_paper_change(
        assignment,
        partial(record_student_papers, assignment, papers, expected_codes, membership.user),
        get_preview_token(request),
        Membership.objects.filter(pk__in=papers),
    )
    if preview:
        return render_grade_preview(
            request, membership, preview, title="Change the versions?", cancel_url=url
        )
    messages.success(request, f"Saved {len(papers)} version code{pluralize(len(papers))}.")
    return redirect(url)
