"""The page that shows what an assignment's scans need next, the upload, and the removal of a file."""

from collections import defaultdict
from http import HTTPStatus
from typing import Literal

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.models import Membership
from courses.permissions import ARCHIVED_MESSAGE
from courses.request_data import is_xhr_request
from courses.rules import ActionRejectedError
from courses.selectors import get_visible_students
from grading.models import Assignment
from grading.previews.views import get_preview_token
from grading.rendering import render_page
from grading.rules.formatting import join_truncated
from grading.scans.batches import selectors, services
from grading.scans.batches.permissions import get_removable_batch
from grading.scans.permissions import get_paper_work
from grading.uploads.names import clean_upload_name
from jobs.exceptions import StorageError
from scanning.errors import ScanFileError

BATCHES_PER_PAGE = 20
ACCEPTED_TYPES = "application/pdf,image/*,.pdf,.tif,.tiff,.heic,.heif"

type UploadOutcome = Literal["saved", "repeated", "unsupported", "unavailable"]


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def show_scans(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show the files and the work that is left. A POST resumes reading."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    if request.method == "POST":
        services.enqueue_scan_job(assignment)
        return redirect(request.path)
    students = get_visible_students(membership)
    status = selectors.load_scan_status(assignment, students)
    paginator = Paginator(selectors.get_batches_with_counts(assignment), BATCHES_PER_PAGE)
    return render_page(
        request,
        membership,
        "grading/scans/batches/scans.html",
        assignment=assignment,
        status=status,
        batch_page=paginator.get_page(request.GET.get("page")),
        has_scannable_papers=selectors.has_scannable_papers(assignment),
        accepted_types=ACCEPTED_TYPES,
        max_file_bytes=settings.MAX_SCAN_FILE_BYTES,
    )


@never_cache
@require_http_methods(["GET", "HEAD", "OPTIONS", "POST"])
def upload_scans(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Store each posted `file`. The gateway reads a body only after OPTIONS has returned 204."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    if request.method == "OPTIONS":
        if membership.course.archived_at:
            raise PermissionDenied(ARCHIVED_MESSAGE)
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    files = request.FILES.getlist("file")
    if is_xhr_request(request) and len(files) == 1:
        outcome, reason = _store_file(membership, assignment, files[0])
        status = HTTPStatus.SERVICE_UNAVAILABLE if outcome == "unavailable" else HTTPStatus.OK
        return JsonResponse({"outcome": outcome, "reason": reason}, status=status)
    if request.method == "POST":
        _store_form_files(request, membership, assignment, files)
    return redirect("grading:scans", course_id, assignment_id)


def _store_file(
    membership: Membership, assignment: Assignment, file: UploadedFile[bytes]
) -> tuple[UploadOutcome, str]:
    """Return the outcome, and the reason if the file was refused."""
    try:
        is_stored = services.store_batch(assignment, file.name or "", file, membership.user)
    except (ScanFileError, ActionRejectedError) as error:
        return "unsupported", str(error)
    except StorageError as error:
        return "unavailable", str(error)
    return "saved" if is_stored else "repeated", ""


def _store_form_files(
    request: HttpRequest, membership: Membership, assignment: Assignment, files: list[UploadedFile[bytes]]
) -> None:
    """Store `files`, and add one message for each distinct result."""
    names_by_result = defaultdict(list)
    outage = None
    for file in files:
        # Each further file would wait for the storage's timeout too.
        result = outage or _store_file(membership, assignment, file)
        outage = result if result[0] == "unavailable" else None
        names_by_result[result].append(clean_upload_name(file.name or ""))
    for (outcome, reason), names in names_by_result.items():
        if outcome == "saved":
            messages.success(request, f"Uploaded {len(names)} file{pluralize(names)}.")
        elif outcome == "repeated":
            messages.info(request, f"Uploaded before, so nothing changed: {join_truncated(names)}.")
        else:
            messages.error(request, f"Not uploaded: {join_truncated(names)}. {reason}")
    if not files:
        messages.error(request, "Choose a file first.")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def confirm_batch_deletion(
    request: HttpRequest, course_id: int, assignment_id: int, batch_id: int
) -> HttpResponse:
    """Preview and confirm the deletion of a file with its pages, or keep the pages of a failed one."""
    membership, assignment = get_paper_work(request, course_id, assignment_id)
    batch = get_removable_batch(membership, assignment, batch_id)
    scans_page = redirect("grading:scans", course_id, assignment_id)
    if request.POST.get("action") == "keep":
        services.keep_failed_batch(batch)
        return scans_page
    try:
        token = get_preview_token(request) if request.method == "POST" else None
        preview = services.delete_batch_with_preview(batch, membership, token)
    except ActionRejectedError as error:
        messages.error(request, f"“{batch}” is not removed. {error}")
        return scans_page
    if preview is None:
        messages.success(request, f"Removed “{batch}”.")
        return scans_page
    template = "grading/scans/batches/delete.html"
    return render_page(request, membership, template, assignment=assignment, batch=batch, preview=preview)
