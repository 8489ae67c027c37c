"""The staff pages that account for scanned pages, and confirm whose they are."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.models import Membership
from courses.rules import parse_integer
from courses.selectors import get_visible_students
from grading.models import Assignment, ScanPage
from grading.previews.views import get_preview_token, render_grade_preview
from grading.printing.adoption.services import AdoptionError
from grading.rendering import PAGE_SIZE, render_page
from grading.scans.permissions import get_paper_work
from grading.scans.sorting.decisions import (
    Decision,
    DecisionError,
    PageEditor,
    StalePageError,
    apply_decision,
    rotate_page,
)
from grading.scans.sorting.forms import PageAssignmentForm, StudentChoiceForm
from grading.scans.sorting.identity_groups import (
    PagePosition,
    describe_id_mismatch,
    find_front_page,
    find_next_group,
    get_unidentified_pages,
    list_neighbour_pages,
    load_roster,
)
from grading.scans.sorting.page_counts import count_scan_pages, list_missing_pages
from grading.scans.sorting.presenters import PagePresenter, list_proposal_notes
from grading.scans.sorting.rescans import discard_rescans, enqueue_rescan_use
from grading.scans.sorting.rules import parse_page_reference
from grading.scans.sorting.selectors import (
    get_visible_pages,
    list_paper_pages,
    list_rescanned_batches,
    list_student_pages,
)

Status = ScanPage.Status

IMAGES_PER_PAGE = 24

_STATUS_TABS = {
    Status.DUPLICATE: "Duplicates",
    Status.UNREADABLE: "Unreadable",
    Status.FOREIGN: "Foreign",
    Status.BLANK: "Blank",
    Status.DISCARDED: "Discarded",
}


# By the value of a form's "action": the decision, the title of its preview, and its message.
_ACTIONS: dict[str, tuple[Decision, str, str]] = {
    "discard": (PageEditor.discard_pages, "Discard the page?", "Discarded the page."),
    "restore": (PageEditor.restore_pages, "Restore the page?", "Restored the page."),
    "keep": (PageEditor.keep_scan, "Use the later scan?", "The later scan is now in use."),
    "unassign": (PageEditor.unassign_pages, "Take the pages from their student?", "Unassigned."),
}


def _report_decision(request: HttpRequest, assignment: Assignment, text: str, page_id: UUID | None) -> None:
    url = assignment.build_url("scan-page", page_id)
    messages.success(request, format_html('{} <a href="{}">Open it to undo</a>', text, url))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def show_scan_pages(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """List the missing pages, the pages of one status, or each student's pages. A POST resolves a rescan."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    if request.method == "POST":
        return _resolve_rescan(request, membership, assignment)
    students = get_visible_students(membership, include_dropped=True)
    counts = count_scan_pages(assignment, students)
    tabs = [
        ("missing", "Missing", counts.missing_count),
        *((status.value, label, counts.by_status[status]) for status, label in _STATUS_TABS.items()),
        ("placed", "Placed", counts.placed_count),
    ]
    shown = request.GET.get("show")
    if shown not in [name for name, *_ in tabs]:
        # The other pages come first, because they are often the missing ones.
        shown = next((name for name, _, count in tabs[1:4] if count), "missing")
    number, rows = request.GET.get("page"), list[Any]()
    if shown == "missing":
        list_page: Any = Paginator(list_missing_pages(assignment, students), PAGE_SIZE).get_page(number)
        rows = list(list_page)
    elif shown == "placed":
        owners = students.filter(assignment_instances__scan_pages__batch__assignment=assignment).distinct()
        list_page = Paginator(owners, PAGE_SIZE).get_page(number)
        rows = list_student_pages(assignment, list(list_page))
    else:
        pages = get_visible_pages(assignment, students).filter(status=shown)
        pages = pages.select_related("batch", "assignment_instance__membership")
        list_page = Paginator(pages, IMAGES_PER_PAGE).get_page(number)
        rows = [PagePresenter(page, assignment) for page in list_page]
    return render_page(
        request,
        membership,
        "grading/scans/sorting/pages.html",
        assignment=assignment,
        counts=counts,
        page_count=sum(counts.by_status.values()),
        tabs=tabs,
        shown=shown,
        list_page=list_page,
        rows=rows,
        rescanned_batches=list_rescanned_batches(assignment, students) if shown == Status.DUPLICATE else [],
    )


def _resolve_rescan(request: HttpRequest, membership: Membership, assignment: Assignment) -> HttpResponse:
    batch = assignment.scan_batches.filter(pk=parse_integer(request.POST.get("batch"))).first()
    if batch is None:
        messages.error(request, "That file has been deleted.")
    elif request.POST.get("action") == "use-rescans":
        return redirect(enqueue_rescan_use(batch, membership))
    elif request.POST.get("action") == "discard-rescans":
        count = discard_rescans(batch, membership)
        messages.success(request, f"Discarded {count} rescanned page{pluralize(count)} of “{batch}”.")
    return redirect(assignment.build_url("scan-pages", show=Status.DUPLICATE))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def edit_scan_page(request: HttpRequest, course_id: int, assignment_id: int, page_id: UUID) -> HttpResponse:
    """Show one scanned page, and apply a decision about it. With `?show=`, then return to that list."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    students = get_visible_students(membership, include_dropped=True)
    page = get_object_or_404(get_visible_pages(assignment, students), pk=page_id)
    action, error = request.POST.get("action"), ""
    if "quarter_turns" in request.POST:
        rotate_page(page, parse_integer(request.POST["quarter_turns"]))
        return redirect(request.get_full_path())
    presenter = PagePresenter(page, assignment)
    neighbours = [PagePresenter(row, assignment) for row in list_neighbour_pages(page, students)]
    form = PageAssignmentForm(list(students), request.POST if action == "assign" else None, page)
    try:
        if action in _ACTIONS or form.is_valid():
            return _decide_page(request, membership, assignment, page, form)
    except (DecisionError, AdoptionError) as exception:
        error = str(exception)
    front_page = find_front_page(page, [row.page for row in neighbours])
    neighbour_student = PagePresenter(front_page, assignment).student if front_page else None
    form.initial = {
        "student": form.labels[neighbour_student] if neighbour_student else "",
        "page_number": page.page_number,
    }
    return render_page(
        request,
        membership,
        "grading/scans/sorting/page.html",
        assignment=assignment,
        row=presenter,
        form=form,
        error=error,
        neighbours=neighbours,
        neighbour_student=neighbour_student,
        paper_rows=[PagePresenter(row, assignment) for row in list_paper_pages(page)],
        moved_references=request.POST.getlist("pages") if request.method == "POST" else None,
    )


def _decide_page(
    request: HttpRequest, staff: Membership, assignment: Assignment, page: ScanPage, form: PageAssignmentForm
) -> HttpResponse:
    def assign_pages(editor: PageEditor, pages: list[ScanPage]) -> None:
        for row in pages:
            if row == page:
                row.page_number = form.cleaned_data["page_number"]
        editor.assign_pages(pages, form.cleaned_data["membership"])

    if form.is_bound:
        student = form.cleaned_data["membership"]
        decide: Decision = assign_pages
        title, message = f"Assign to {student}?", f"Assigned to {form.labels[student]}."
    else:
        decide, title, message = _ACTIONS[request.POST["action"]]
    url = request.path
    if shown := request.GET.get("show"):
        url = assignment.build_url("scan-pages", show=shown, page=parse_integer(request.GET.get("page"), 1))
    references = request.POST.getlist("pages")
    if preview := apply_decision(assignment, staff, references, decide, get_preview_token(request)):
        return render_grade_preview(request, staff, preview, title=title, cancel_url=url)
    if shown:
        _report_decision(request, assignment, message, page.pk)
    else:
        messages.success(request, message)
    return redirect(url)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def confirm_identities(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show the next group of unidentified pages from `?batch=&index=` on, and give it to a student."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    visible_students = get_visible_students(membership, include_dropped=True)
    students = list(visible_students)
    form = StudentChoiceForm(students, request.POST if request.method == "POST" else None)
    references, error = request.POST.getlist("pages"), ""
    try:
        if form.is_valid():
            return _confirm_group(request, membership, assignment, form, references)
    except StalePageError:
        messages.warning(request, "Someone else has just dealt with those pages, so nothing was saved.")
        return redirect(request.get_full_path())
    except (DecisionError, AdoptionError) as exception:
        error = str(exception)

    roster = load_roster(assignment)
    start = PagePosition(*(parse_integer(request.GET.get(name)) for name in ("batch", "index")))
    group = find_next_group(assignment, roster, form.labels, start)
    context: dict[str, Any] = {"group": group}
    if group:
        first_page = group.pages[0]
        rows = [PagePresenter(page, assignment) for page in sorted(group.pages, key=_get_page_order)]
        # What was typed for one group must not be offered for another.
        if not {row.reference for row in rows} >= set(references):
            form, references = StudentChoiceForm(students, None), []
        neighbours = [] if group.proposal else list_neighbour_pages(first_page, visible_students)
        candidates = [*group.candidates, *(PagePresenter(row, assignment).student for row in neighbours)]
        form.fields["student"].widget.attrs["autofocus"] = True
        if group.proposal:
            form.fields["student"].label = f"If it is not {group.proposal}"
        context |= {
            "rows": [(row, describe_id_mismatch(row.page, group, roster)) for row in rows],
            "checked_references": references or [row.reference for row in rows],
            "proposal_label": form.labels[group.proposal] if group.proposal else "",
            "notes": [note for note in list_proposal_notes(assignment, group) if note != error],
            "candidates": {row.pk: form.labels[row] for row in candidates if row and row in form.labels},
            "position": PagePosition(first_page.batch_id, first_page.index),
        }
    return render_page(
        request,
        membership,
        "grading/scans/sorting/identities.html",
        assignment=assignment,
        form=form,
        error=error,
        remaining_count=get_unidentified_pages(assignment).count(),
        **context,
    )


def _get_page_order(page: ScanPage) -> int:
    return page.page_number or 0


def _confirm_group(
    request: HttpRequest,
    staff: Membership,
    assignment: Assignment,
    form: StudentChoiceForm,
    references: Sequence[str],
) -> HttpResponse:
    if not references:
        raise DecisionError("Select at least one page.")
    student, url = form.cleaned_data["membership"], request.get_full_path()
    preview = apply_decision(
        assignment,
        staff,
        references,
        lambda editor, pages: editor.assign_pages(pages, student),
        get_preview_token(request),
    )
    if preview:
        return render_grade_preview(request, staff, preview, title=f"Assign to {student}?", cancel_url=url)
    text = f"Assigned {len(references)} page{pluralize(len(references))} to {form.labels[student]}."
    _report_decision(request, assignment, text, parse_page_reference(references[0]))
    return redirect(url)
