"""Check access to an uploaded file."""

from uuid import UUID

from django.http import Http404, HttpRequest

from courses.permissions import check_membership_access, require_account
from courses.selectors import can_staff_see_student
from grading.permissions import check_assignment_access
from grading.uploads.queries import FileRows, fetch_file_rows


def get_file_rows(request: HttpRequest, file_id: UUID, page_number: int = 0) -> FileRows:
    """Return the rows of the file `file_id`, with the image of the page `page_number` if it has one.

    Raises `Http404` unless the requester is its author, or staff who can see its author.
    """
    rows = fetch_file_rows(file_id, require_account(request).pk, page_number)
    if rows is None:
        raise Http404
    viewer = rows.viewer
    check_membership_access(request, viewer)
    check_assignment_access(viewer, rows.assignment)
    if viewer != rows.author and not (viewer.is_staff and can_staff_see_student(viewer, rows.author)):
        raise Http404
    return rows
