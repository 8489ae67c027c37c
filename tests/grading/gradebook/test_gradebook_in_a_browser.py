"""The keyboard and the buttons of the marks pages, which the test client cannot exercise."""

from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.manual_grading.test_counted_mark import PROBLEMS, create_problem_marks
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import get_course_total
from tests.live.browser import sign_in


def test_saving_by_keyboard_keeps_a_total_until_its_button_is_pressed(
    live_site, page, course, instructor, student, classmate
):
    exam = make_closed_assignment(course, "paper", problems=PROBLEMS)
    create_override(exam, student, 0, missing=True)
    create_problem_marks(exam, student, 5)
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + build_url("enter-marks", exam, problem=exam.assignment_problems.last().pk))
    page.get_by_label("Student", exact=True).fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Save marks")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("does not count for Student")).to_be_visible()
    assert get_points(exam, student)[0] == 0
    page.get_by_role("button", name="Use the problem marks").dblclick()
    expect(page.get_by_role("row", name="Student")).to_contain_text(
        ["Mark", "8 of 10 from the problem marks"]
    )
    assert get_points(exam, student)[0] == 8


def test_enter_in_a_field_never_confirms_a_preview_of_weights(live_site, page, course, instructor, student):
    create_override(make_paper_assignment(course), student, 10)
    create_override(
        make_paper_assignment(course, category=course.categories.create(name="Exams")), student, 0
    )
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + build_url("categories", course))
    for index, weight in enumerate(("20", "80")):
        page.get_by_label("Weight, in %").nth(index).fill(weight)
    for _ in range(2):
        with page.expect_navigation():
            page.get_by_label("Weight, in %").first.press("Enter")
        expect(page.get_by_role("row", name="Student").last).to_contain_text("50.00% → 20.00%")
    assert get_course_total(student) == 50
    page.get_by_role("button", name="Save, and lower").dblclick()
    expect(page.get_by_text("Every total now uses these weights").first).to_be_visible()
    assert get_course_total(student) == 20
