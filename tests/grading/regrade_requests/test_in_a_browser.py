"""From new feedback to a regrade reply, at the width of a phone."""

from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.feedback.helpers import COMMENT, make_graded_problem
from tests.grading.written_factories import make_grade
from tests.live.browser import sign_in


def test_a_student_reads_feedback_asks_and_gets_a_reply(live_site, page, course, instructor, student):
    make_grade(make_graded_problem(student, instructor), instructor, [0, 2], adjustment=-1, comment=COMMENT)
    page.set_viewport_size({"width": 360, "height": 740})

    def open_course(membership):
        sign_in(page, live_site, make_client(membership))
        page.goto(live_site.url + course.get_absolute_url())

    open_course(student)
    page.get_by_role("link", name="Week 1").first.click()
    page.get_by_role("button", name="Show feedback and solution").click()
    expect(page.get_by_text(COMMENT)).to_be_visible()
    page.get_by_role("link", name="Request a regrade").click()
    page.get_by_label("What should the staff look at again?").fill("Line 2 has $p = 0.2$.")
    page.get_by_role("button", name="Send the request").dblclick()
    expect(page.get_by_text("Waiting for a reply")).to_have_count(1)

    open_course(instructor)
    page.get_by_role("link", name="1 regrade request").click()
    page.get_by_role("link", name="problem 1").click()
    page.get_by_label("Reply to the student").fill("So it does.")
    page.get_by_label("New mark").fill("5")
    page.get_by_role("button", name="Send the reply").click()
    expect(page.get_by_text("No request is waiting")).to_be_visible()

    open_course(student)
    page.get_by_role("link", name="Week 1").first.click()
    expect(page.get_by_text("So it does.")).to_be_visible()
