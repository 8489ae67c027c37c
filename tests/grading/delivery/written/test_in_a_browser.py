"""Handing in written work against the real server."""

import io
from datetime import timedelta

import pytest
from django.utils import timezone
from PIL import ExifTags, Image
from playwright.sync_api import expect

from grading.models import Assignment, WrittenSubmission
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, make_assignment, start_quiz
from tests.live.browser import sign_in

PROBLEMS = ["explain-a-positive-test"]
FILE_INPUT = "input[type=file][multiple]"


def make_photograph(name="page.jpg", color="ivory"):
    """It is stored sideways, as by a phone that is held upright."""
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (800, 600), color).save(buffer, "JPEG", exif=exif)
    return {"name": name, "mimeType": "image/jpeg", "buffer": buffer.getvalue()}


def get_status(page):
    return page.locator("#written-2 [data-status]")


def get_current_work():
    version = WrittenSubmission.objects.get(is_current=True)
    return version.text, [file.name for file in version.files.all()]


@pytest.fixture
def homework(live_site, page, course, student):
    """Open in `page`."""
    homework = make_assignment(course, problems=PROBLEMS, late_hours=12)
    sign_in(page, live_site, make_client(student))
    page.goto(live_site.url + get_assignment_url(homework, "problem", 1))
    return homework


def test_a_photograph_from_a_phone_appears_upright_on_the_laptop(homework, page):
    page.get_by_role("textbox", name="Your answer to problem 1(b)").fill(
        "The prior is $\\theta^2$.\nSo it is rare."
    )
    expect(get_status(page)).to_contain_text("Handed in")
    expect(page.locator(".written-preview math")).to_be_visible()

    phone = page.context.new_page()
    phone.set_viewport_size({"width": 360, "height": 740})
    phone.goto(page.url)
    phone.route("**/files/", lambda route: route.abort(), times=1)
    broken = {"name": "broken.jpg", "mimeType": "image/jpeg", "buffer": b"\xff\xd8\xff\x00"}
    phone.locator(FILE_INPUT).set_input_files(
        [make_photograph(), broken, make_photograph("other.jpg", "tan")]
    )
    expect(phone.locator("[data-uploads] li")).to_have_count(1)
    expect(phone.locator("[data-uploads]")).to_contain_text("Not handed in.")
    expect(phone.locator("[data-received] img")).to_have_count(2)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    phone.get_by_text("Remove other.jpg").click()
    phone.get_by_role("button", name="Yes, remove it").click()
    expect(phone.locator("[data-received] img")).to_have_count(1)

    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    image = page.locator("[data-received] img")
    expect(image).to_have_js_property("naturalWidth", 600)
    assert get_current_work() == ("The prior is $\\theta^2$.\nSo it is rare.", ["page.jpg"])

    page.locator("#answer-2-box").fill("Typed just before leaving")
    page.get_by_role("link", name="All problems").click()
    expect(page.locator(".part-rows")).to_contain_text("Handed in")
    assert get_current_work() == ("Typed just before leaving", ["page.jpg"])


def test_the_response_to_an_upload_applies_after_an_overlapping_poll(homework, page):
    held_routes = []
    page.route("**/files/", lambda route: held_routes.append(route))
    page.locator(FILE_INPUT).set_input_files(make_photograph())
    with page.expect_response("**/clock/*") as poll:
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    poll.value.finished()
    page.route("**/clock/*", lambda route: route.abort())

    held_routes[0].continue_()
    expect(page.locator("[data-received] img")).to_have_count(1)
    expect(get_status(page)).to_contain_text("Handed in")


def test_typing_in_a_stale_tab_does_not_replace_the_saved_text(homework, page):
    stale_tab = page.context.new_page()
    stale_tab.route("**/clock/*", lambda route: route.abort())
    stale_tab.goto(page.url)
    page.locator("#answer-2-box").fill("Three paragraphs")
    expect(get_status(page)).to_contain_text("Handed in")

    stale_tab.locator("#answer-2-box").press("x")
    expect(get_status(stale_tab)).to_contain_text("Another tab or device")
    stale_tab.locator("#answer-2-box").press("y")
    assert "Another tab or device" in get_status(stale_tab).inner_text()
    assert get_current_work() == ("Three paragraphs", [])

    stale_tab.get_by_role("button", name="Save this text instead").click()
    expect(get_status(stale_tab)).to_contain_text("Handed in")
    assert get_current_work() == ("xy", [])


def test_a_page_left_open_across_the_due_time_asks_before_it_makes_work_late(homework, page):
    textarea = page.locator("#answer-2-box")
    textarea.fill("On time")
    expect(get_status(page)).to_contain_text("Handed in")
    Assignment.objects.update(due_at=timezone.now())
    textarea.fill("On time, and more")
    expect(get_status(page)).to_contain_text("would make your on-time work late")
    expect(textarea).not_to_be_editable()
    assert get_current_work() == ("On time", [])

    page.get_by_label("Change it and hand it in late").check()
    expect(get_status(page)).to_contain_text("Handed in late")
    assert get_current_work() == ("On time, and more", [])
    page.get_by_text("Go back to your on-time version").click()
    page.get_by_role("button", name="Undo the late changes").click()
    expect(textarea).to_have_value("On time")
    expect(textarea).not_to_be_editable()


def test_a_quiz_cannot_be_submitted_during_an_upload(live_site, page, course, student):
    quiz = make_assignment(course, "quiz", PROBLEMS, due_at=timezone.now() + timedelta(hours=2))
    start_quiz(quiz, student)
    sign_in(page, live_site, make_client(student))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(live_site.url + get_assignment_url(quiz))
    held_routes = []
    page.route("**/files/", lambda route: held_routes.append(route))
    page.locator(FILE_INPUT).set_input_files(make_photograph())
    page.locator("#answer-2-box").fill("See the photograph.")
    page.get_by_role("button", name="Review and submit").click()
    expect(page.locator("[data-uploads]")).to_contain_text("Wait for this file")

    held_routes[0].continue_()
    expect(page.locator("#quiz-summary")).to_have_text("1 of 2 saved")
    page.get_by_role("button", name="Review and submit").click()
    expect(page.locator(".saved-entries img")).to_be_visible()
    expect(page.locator(".saved-entries")).to_contain_text("See the photograph.")
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
