"""Drives the page that fills in an LMS gradebook, posting what a browser would."""

from bayes_engine.tables import read_table
from jobs.testing import follow_download
from tests.courses.rosters.helpers import get_form_values
from tests.factories import make_client
from tests.grading.marks_helpers import build_url, make_upload


def upload_gradebook(instructor, content):
    return make_client(instructor).post(
        build_url("fill-lms", instructor.course), {"file": make_upload(content)}
    )


def submit_preview(instructor, preview, **changes):
    return make_client(instructor).post(
        build_url("fill-lms", instructor.course), get_form_values(preview) | changes
    )


def request_filled_file(instructor, content, **choices):
    """Upload `content`, update the preview with `choices`, and press the download button."""
    preview = upload_gradebook(instructor, content)
    if choices:
        preview = submit_preview(instructor, preview, **choices)
    return submit_preview(instructor, preview, download="")


def download_filled_file(instructor, content, **choices):
    return follow_download(make_client(instructor), request_filled_file(instructor, content, **choices).url)


def get_filled_rows(instructor, content, **choices):
    return read_table(download_filled_file(instructor, content, **choices).getvalue()).rows
