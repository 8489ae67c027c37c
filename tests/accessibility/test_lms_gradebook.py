"""The states of the page that fills in an LMS gradebook."""

from playwright.sync_api import expect

from jobs.models import Job
from tests.accessibility.test_states import make_csv_upload, upload_file
from tests.grading.grade_exports.test_lms_gradebooks import make_moodle_file
from tests.grading.marks_helpers import build_url, create_override, make_paper_assignment


def test_a_maximum_is_asked_for_and_enter_previews_without_downloading(auditor, course, instructor, student):
    create_override(make_paper_assignment(course, "Week 1"), student, 11)
    content = make_moodle_file({"Assignment: Week 1": ("-", "4.00")})
    auditor.sign_in_as(instructor)
    upload_file(auditor, build_url("fill-lms", course, decided=1), make_csv_upload(content))
    auditor.assert_accessible("does not say what this column is out of")

    page = auditor.page
    page.get_by_label("“Assignment: Week 1” is out of").fill("20")
    page.keyboard.press("Enter")
    auditor.assert_accessible("22 is written as 20")
    assert not Job.objects.exists()

    page.get_by_role("button", name="Download the filled-in file").click()
    expect(page.get_by_text("The download starts by itself")).to_be_visible()
