"""An instructor confirms the students of unnamed papers by keyboard, in Chromium."""

from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.scan_factories import make_batch, make_exam, scan_page
from tests.grading.scans.sorting.helpers import list_states, list_version_layouts
from tests.live.browser import sign_in


def test_enter_confirms_one_group_even_if_it_is_held(live_site, page, course, instructor, student, classmate):
    exam = make_exam(course, version_count=2)
    batch, layout = make_batch(exam), list_version_layouts(exam)[0]
    pages = [scan_page(batch, layout, student_id=text) for text in ("00417", "00418", "")]
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + get_assignment_url(exam, "scan-identities"))
    expect(page.get_by_label("If it is not Student")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.down("Enter")
    expect(page.get_by_label("If it is not Classmate")).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.type("stu")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="No sure match")).to_be_visible()
    assert list_states(*pages) == [("placed", student), ("duplicate", student), ("unidentified", None)]
