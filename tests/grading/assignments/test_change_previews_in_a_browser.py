"""The edit form's preview, used by keyboard."""

from playwright.sync_api import expect

from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, make_assignment
from tests.live.browser import sign_in


def test_enter_previews_again_and_a_double_click_scales_once(page, live_site, instructor, student):
    exam = make_assignment(instructor.course, "paper", problems=None, points=20)
    exam.overrides.create(membership=student, points=16, reason="Marked")
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + get_assignment_url(exam, "edit-assignment"))
    page.get_by_label("Marked out of").fill("10")
    for _ in range(2):
        with page.expect_navigation():
            page.get_by_label("Marked out of").press("Enter")
        expect(page.get_by_role("region", name="Grades before and after")).to_contain_text("8 of 10")
    assert exam.overrides.count() == 1

    page.get_by_role("button", name="Confirm the change").dblclick()
    page.wait_for_url(live_site.url + exam.get_absolute_url())
    exam.refresh_from_db()
    assert (exam.points, get_score(exam, student).points, exam.overrides.count()) == (10, 8, 2)
