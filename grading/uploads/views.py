"""Serve uploaded files and their page images, never as active content."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header, quote_etag
from django.views.decorators.http import require_safe

from grading.models import AnswerFile
from grading.uploads.names import get_download_name
from grading.uploads.permissions import get_file_rows
from jobs.rendering import build_object_response


@require_safe
def show_answer_page(request: HttpRequest, file_id: UUID, number: int) -> HttpResponse:
    """A browser can keep the image, but must ask before each use, so access is checked every time."""
    image = get_file_rows(request, file_id, number).page_image
    if image is None:
        raise Http404
    etag = quote_etag(image.digest)
    return get_conditional_response(request, etag) or build_object_response(image, {"ETag": etag})


@require_safe
def download_answer_file(request: HttpRequest, file_id: UUID) -> HttpResponse:
    rows = get_file_rows(request, file_id)
    file = get_object_or_404(AnswerFile.objects.select_related("content"), pk=file_id)
    is_anonymous = rows.assignment.is_graded_anonymously and rows.viewer != rows.author
    disposition = content_disposition_header(True, get_download_name(file, is_anonymous=is_anonymous))
    headers = {"Content-Disposition": disposition or "attachment", "Cache-Control": "private, no-store"}
    return build_object_response(file.content, headers)
