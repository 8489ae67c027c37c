"""The problem page at phone size: scrolling, typed text, giving up, and the calculator's Use button."""

import pytest
from playwright.sync_api import expect

from bayes_engine import bank
from practice.models import IssuedVariant
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
)
from tests.live.browser import sign_in
from tests.parts import STUDY_PARAMS, parse_study
from tests.practice.test_in_a_browser import open_problem

PHONE = {"width": 360, "height": 480}
INTERVAL = bank()["beta-equal-tailed"]
# The input's answer type, its text, and its text after Use of 0.25.
USE_CASES = [
    ("interval", "", "0.25"),
    ("interval", "(", "(0.25"),
    ("interval", "(0.1", "(0.1, 0.25)"),
    ("interval", "[0.1,", "[0.1, 0.25]"),
    ("interval", "()", "(0.25)"),
    ("interval", "(0.1)", "(0.1, 0.25)"),
    ("interval", "(0.1, )", "(0.1, 0.25)"),
    ("interval", "(, 0.9)", "(0.25, 0.9)"),
    ("interval", "0.1 to", "0.1 to 0.25"),
    ("interval", "0,1; ", "0,1; 0.25"),
    ("interval", "(1 + 2) / 30", "(1 + 2) / 30, 0.25"),
    ("interval", "1/choose(5, 2)", "1/choose(5, 2), 0.25"),
    ("interval", "(0.1, 0.2)", "0.25"),
    ("number", "1 - ", "1 - 0.25"),
    ("number", "0.3", "0.25"),
    ("odds", "1 :", "1 :0.25"),
    ("list", "1, 2", "1, 2, 0.25"),
    ("distribution", "Normal(", "Normal(0.25"),
    ("distribution", "Normal(3", "Normal(3, 0.25"),
    ("expression", "theta^", "theta^0.25"),
]


@pytest.fixture(params=[True, False], ids=["javascript", "no-javascript"])
def phone_page(browser, request):
    with browser.new_context(viewport=PHONE, java_script_enabled=request.param) as context:
        yield context.new_page()


def submit_at_bottom_edge(page, selector, text):
    page.locator(selector).fill(text)
    page.locator(selector).evaluate("input => input.scrollIntoView({block: 'end'})")
    page.keyboard.press("Enter")


def test_a_verdict_is_scrolled_into_view_and_giving_up_is_confirmed(live_site, phone_page, outsider):
    page = phone_page
    open_problem(page, live_site, outsider, problem=parse_study(), **STUDY_PARAMS)
    for text, verdict in [("what", "Not marked"), ("0.7", "Not right"), ("0.6", "Correct")]:
        submit_at_bottom_edge(page, "#answer-a-box", text)
        expect(page.locator("#verdict-a", has_text=verdict)).to_be_in_viewport(ratio=0.95)

    page.locator("#answer-b-box").fill("16/9")
    page.get_by_text("Show the solution").click()
    assert not IssuedVariant.objects.filter(solution_shown=True).exists()
    page.get_by_role("button", name="Give up").click()
    expect(page.get_by_text("Worked solution to (b)")).to_be_in_viewport()
    expect(page.locator("#answer-b-box")).to_have_value("16/9")


def test_a_homework_verdict_is_scrolled_into_view(live_site, phone_page, student):
    assignment = make_assignment(student.course)
    sign_in(phone_page, live_site, make_client(student))
    phone_page.goto(f"{live_site.url}{get_assignment_url(assignment)}1/")
    key = get_correct_answer(get_problem_instance(assignment, student))
    for text, verdict in [("what", "Not marked"), (key, "Correct")]:
        submit_at_bottom_edge(phone_page, "#answer-box", text)
        expect(phone_page.locator("#verdict", has_text=verdict)).to_be_in_viewport(ratio=0.95)


def test_typed_text_survives_a_slow_hint_and_a_reload(live_site, page, outsider):
    open_problem(page, live_site, outsider, problem=parse_study(), **STUDY_PARAMS)
    page.get_by_role("button", name="Walk me through it").click()
    page.locator("#step-1-a").fill("2")
    page.locator("#answer-b-box").fill("16/9")
    page.locator("#answer-c-B").check()
    held_routes = []
    page.route("**/work/**", lambda route: held_routes.append(route), times=1)
    with page.expect_request("**/work/**"):
        page.get_by_role("button", name="Give me a hint").click()
    page.locator("#step-1-a").fill("25")
    held_routes[0].continue_()
    for _ in range(2):
        expect(page.get_by_role("heading", name="Hints")).to_be_visible()
        expect(page.locator("#step-1-a")).to_have_value("25")
        expect(page.locator("#answer-b-box")).to_have_value("16/9")
        expect(page.locator("#answer-c-B")).to_be_checked()
        page.reload()


def test_use_completes_an_unfinished_entry(live_site, page, outsider):
    open_problem(page, live_site, outsider, problem=INTERVAL, **INTERVAL.draw(1).params)
    page.get_by_label("Calculation").press_sequentially("1/4\n")
    page.get_by_role("button", name="Use").wait_for()
    results = page.evaluate(
        """cases => cases.map(([kind, text]) => {
          const input = document.getElementById("answer-box");
          input.dataset.answerBox = kind;
          input.value = text;
          document.querySelector("[data-use-result]").click();
          return input.value;
        })""",
        USE_CASES,
    )
    assert results == [expected for *_, expected in USE_CASES]


def test_the_practice_sheet_opens_on_the_topic_chosen_in_the_library(live_site, page):
    page.goto(f"{live_site.url}/problems/")
    page.get_by_label("Topic").select_option("prediction")
    page.wait_for_url("**topic=prediction**")
    page.get_by_role("link", name="Print a practice sheet").click()
    expect(page.get_by_label("Topic")).to_have_value("prediction")
