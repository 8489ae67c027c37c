"""Double clicks and refused requests, in Chromium against the real server."""

import csv
from pathlib import Path

import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from playwright.sync_api import expect

from bayes_practice.idempotency.receipts import RECEIPT_COOKIE
from practice.models import Submission
from tests.factories import PASSWORD, make_client
from tests.grading.factories import get_assignment_url, make_assignment
from tests.live.browser import sign_in
from tests.practice.samples import CORRECT_ANSWER, issue_variant

LATENCY_MILLISECONDS = 150
CLICK_INTERVAL_MILLISECONDS = 130


def click_twice(page, button):
    """Click twice on a slow connection. Return a list that collects the POSTs which the browser sends."""
    devtools, posts = page.context.new_cdp_session(page), []
    conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", {**conditions, "latency": LATENCY_MILLISECONDS})
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    # A timer in the page keeps the interval exact on a busy machine.
    button.evaluate(
        "(button, interval) => { setTimeout(() => button.click(), interval); button.click(); }",
        CLICK_INTERVAL_MILLISECONDS,
    )
    return posts


@pytest.mark.parametrize("has_key_script", [True, False])
def test_a_double_click_adds_five_minutes_once(page, live_site, instructor, student, has_key_script):
    quiz = make_assignment(instructor.course, "quiz")
    if not has_key_script:
        page.route("**/site.js", lambda route: route.fulfill(content_type="text/javascript", body=""))
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + quiz.get_absolute_url())
    posts = click_twice(page, page.get_by_role("button", name="Add for everyone"))
    expect(page.get_by_role("status").filter(has_text="Added 5 minutes")).to_have_count(1, timeout=30_000)
    quiz.refresh_from_db()
    assert (len(posts), quiz.added_minutes) == (2, 5)
    assert ("idempotency_key=" in posts[0].post_data) == has_key_script


def test_back_and_resubmit_adds_minutes_again(page, live_site, instructor, student):
    quiz = make_assignment(instructor.course, "quiz")
    sign_in(page, live_site, make_client(instructor))
    page.goto(f"{live_site.url}{quiz.get_absolute_url()}?page=1")
    for _ in range(2):
        with page.expect_navigation():
            page.get_by_role("button", name="Add for everyone").click()
        page.go_back()
    quiz.refresh_from_db()
    assert quiz.added_minutes == 10


def test_back_and_resubmit_after_an_error_page_adds_minutes_once(page, live_site, instructor, student):
    quiz = make_assignment(instructor.course, "quiz")

    def replace_response(route):
        route.fetch(max_redirects=0)
        # An error response sets no cookies.
        for name in (RECEIPT_COOKIE, "messages"):
            page.context.clear_cookies(name=name)
        route.fulfill(status=500, content_type="text/html", body=render_to_string("500.html"))

    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + quiz.get_absolute_url())
    page.route(live_site.url + get_assignment_url(quiz, "class-time"), replace_response, times=1)
    with page.expect_navigation():
        page.get_by_role("button", name="Add for everyone").click()
    page.go_back()
    page.get_by_role("button", name="Add for everyone").click()
    expect(page.get_by_role("status").filter(has_text="Added 5 minutes")).to_be_visible(timeout=30_000)
    quiz.refresh_from_db()
    assert quiz.added_minutes == 5


def test_a_double_click_downloads_a_link_that_a_double_click_can_use(page, live_site, instructor, unclaimed):
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + reverse("courses:links", args=[instructor.course_id]))
    with page.expect_download() as download:
        posts = click_twice(page, page.get_by_role("button", name="Download as CSV"))
    [row] = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert len(posts) == 2

    page.context.clear_cookies()
    page.goto(row["Link"])
    page.get_by_label("Username").fill("renee")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    posts = click_twice(page, page.locator("main button.primary"))
    expect(page).to_have_url(live_site.url + instructor.course.get_absolute_url(), timeout=30_000)
    unclaimed.refresh_from_db()
    assert (len(posts), unclaimed.user.username) == (2, "renee")
    expect(page.get_by_role("button", name="Sign out")).to_be_attached()


@pytest.fixture
def submit_while_busy(page, live_site, student):
    """A function that submits a practice answer, of which the first `refusal_count` POSTs get a 503."""

    def submit_answer(text, refusal_count, retry_after):
        bodies, url = [], live_site.url + issue_variant(student.user).get_absolute_url()

        def reject_or_forward(route):
            bodies.append(route.request.post_data)
            if len(bodies) <= refusal_count:
                route.fulfill(status=503, headers={"Retry-After": str(retry_after)})
            else:
                route.continue_()

        sign_in(page, live_site, make_client(student))
        page.goto(url)
        page.route(url, reject_or_forward)
        page.locator("#answer-box").fill(text)
        page.keyboard.press("Enter")
        return bodies

    return submit_answer


def test_a_refused_answer_is_sent_again(page, submit_while_busy):
    bodies = submit_while_busy(CORRECT_ANSWER, refusal_count=2, retry_after=1)
    expect(page.locator("#request-retrying")).to_be_visible()
    expect(page.locator("#answer-box")).to_have_value(CORRECT_ANSWER)
    expect(page.locator("#verdict")).to_contain_text("Correct", timeout=30_000)
    expect(page.locator("#request-retrying")).to_be_hidden()
    expect(page.locator("#request-failed")).to_be_hidden()
    assert [sorted(body.split("&")) for body in bodies] == [sorted(bodies[0].split("&"))] * 3


def test_retries_end_with_an_alert_and_the_answer_in_its_box(page, submit_while_busy):
    bodies = submit_while_busy(CORRECT_ANSWER, refusal_count=99, retry_after=0)
    expect(page.locator("#request-failed")).to_be_visible()
    expect(page.locator("#request-retrying")).to_be_hidden()
    expect(page.locator("#answer-box")).to_have_value(CORRECT_ANSWER)
    assert len(bodies) == 6


def test_a_new_answer_cancels_the_retry_of_the_old_one(page, submit_while_busy):
    page.clock.install()
    bodies = submit_while_busy("0.1", refusal_count=1, retry_after=60)
    expect(page.locator("#request-retrying")).to_be_visible()
    page.locator("#answer-box").fill("0.2")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.keyboard.press("Enter")
    expect(page.locator("#request-retrying")).to_be_hidden()
    page.clock.fast_forward(100_000)
    page.wait_for_load_state("networkidle")
    assert (len(bodies), Submission.objects.get().text) == (2, "0.2")
