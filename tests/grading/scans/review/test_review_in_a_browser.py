"""The scripts of the review and typing pages: the keyboard, preloading, and saves that fail."""

import pytest
from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.factories import WRONG_ANSWER, get_problem_instance
from tests.grading.marks_helpers import build_url
from tests.grading.scan_factories import make_exam
from tests.grading.scans.review.review_pages import get_reading, make_pending_answers
from tests.live.browser import sign_in

# Longer than the page's MIN_DISPLAY_MS.
READING_TIME_MS = 350


@pytest.fixture
def open_page(live_site, page, instructor):
    sign_in(page, live_site, make_client(instructor))
    return lambda url: page.goto(live_site.url + url)


@pytest.fixture
def rows(open_page, page, course):
    exam, rows = make_pending_answers(course, 4)
    with page.expect_response("**/claims/"):
        open_page(build_url("review-answers", exam))
    return rows


def wait_for_answer(page, row):
    expect(page.locator(f"#answer-{row.pk}-box")).to_be_focused()
    expect(page.locator(".answer-crop")).not_to_have_js_property("naturalWidth", 0)
    page.wait_for_timeout(READING_TIME_MS)


def test_reviewing_by_keyboard_alone(page, rows):
    wait_for_answer(page, rows[0])
    # The second press is a double press, and `down` on a pressed key repeats it.
    page.keyboard.press("Enter")
    page.keyboard.down("Enter")
    wait_for_answer(page, rows[1])
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.type("1.3\n")
    expect(page.get_by_role("alert")).to_contain_text("This cannot be marked")
    wait_for_answer(page, rows[1])
    page.keyboard.press("Shift+Enter")
    wait_for_answer(page, rows[2])
    page.keyboard.press("Alt+ArrowUp")
    wait_for_answer(page, rows[1])
    page.keyboard.press("Alt+w")
    expect(page.locator("#working img")).to_be_in_viewport()
    page.keyboard.type("3/10")
    expect(page.locator(".read-as")).to_have_text("Read as 0.3")
    page.keyboard.press("Enter")
    wait_for_answer(page, rows[2])
    page.keyboard.press("Alt+ArrowDown")
    wait_for_answer(page, rows[3])
    page.keyboard.type("-\n")
    expect(page.get_by_text("1 answer still needs a person")).to_be_visible()
    assert list(map(get_reading, rows)) == [
        ("confirmed", WRONG_ANSWER),
        ("confirmed", "3/10"),
        ("pending", WRONG_ANSWER),
        ("confirmed", ""),
    ]


def test_a_failed_save_is_reported_and_takes_no_keystroke(page, rows):
    wait_for_answer(page, rows[0])
    page.route(f"**/review/{rows[0].pk}/", lambda route: route.abort(), times=1)
    page.keyboard.type("\n0.")
    expect(page.locator("#review-failure")).to_contain_text("An earlier answer is NOT saved")
    page.keyboard.type("25\n")
    wait_for_answer(page, rows[0])
    page.keyboard.press("Enter")
    wait_for_answer(page, rows[2])
    expect(page.locator("#review-failure")).to_be_hidden()
    assert list(map(get_reading, rows[:2])) == [("confirmed", WRONG_ANSWER), ("confirmed", "0.25")]


def test_an_answer_is_not_confirmed_without_its_image(open_page, page, course):
    exam, (row,) = make_pending_answers(course, 1, ["0.1", "0.4"], "beta-equal-tailed")
    page.route("**/*answer=1", lambda route: route.abort())
    open_page(build_url("review-answers", exam))
    for key in ("Tab", "Tab", "1", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#review-status")).to_contain_text("Not confirmed")
    assert get_reading(row) == ("pending", "(0.1, 0.4)")
    page.unroute_all()
    page.keyboard.press("Enter")
    wait_for_answer(page, row)
    page.keyboard.press("Enter")
    expect(page.locator("#review-status")).to_contain_text("(0.1, 1)")


def test_typing_by_keyboard_alone(open_page, page, course, student, classmate):
    exam = make_exam(course, ["beta-mean", "belief-to-prior"])
    open_page(build_url("type-answers", exam, classmate.pk))
    with page.expect_response("**/*answer-*") as preview:
        page.keyboard.type("-")
    assert preview.value.text().strip() == ""
    page.keyboard.type("\nb\n")
    expect(page.get_by_role("heading", level=1)).to_have_text(student.name)
    rows = [get_problem_instance(exam, classmate, number) for number in (1, 2)]
    assert list(map(get_reading, rows)) == [("typed", ""), ("typed", "B")]
