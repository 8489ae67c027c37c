from jobs.testing import run_jobs
from tests.grading.marks_helpers import build_url


def test_the_download_page_is_accessible_while_it_waits_and_when_it_is_done(auditor, instructor):
    auditor.sign_in_as(instructor)
    auditor.audit_paths(build_url("export-marks", instructor.course, format="csv"))
    with auditor.page.expect_download(timeout=90_000):
        run_jobs()
    auditor.assert_accessible("Your download is starting")
