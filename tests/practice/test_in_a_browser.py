"""Practice in Chromium, against the real `serve`."""

from playwright.sync_api import expect

from practice.models import IssuedVariant, Submission
from tests.factories import PASSWORD, make_client
from tests.live.browser import sign_in
from tests.practice.samples import CHOICE, CORRECT_ANSWER, KEY_DIGITS, issue_variant


def open_problem(page, site, user, **problem):
    sign_in(page, site, make_client(user))
    page.goto(site.url + issue_variant(user, **problem).get_absolute_url())


def test_a_visitor_practises_then_signs_up_and_keeps_the_work(live_site, page):
    page.goto(live_site.url)
    page.get_by_role("button", name="Diagnostic tests and odds").click()
    question = page.locator(".question").inner_text()
    page.reload()
    expect(page.locator(".question")).to_have_text(question, use_inner_text=True)

    page.get_by_role("link", name="Problems", exact=True).click()
    page.get_by_label("Search").fill("beta mean")
    expect(page).to_have_url(f"{live_site.url}/problems/?q=beta%20mean&topic=&level=&tools=")
    page.locator("[formaction='/problems/beta-mean/start/']").click()
    box, verdict = page.locator("#answer-box"), page.locator("#verdict")
    box.fill("1/1000")
    expect(page.get_by_label("How your answer is read")).to_have_text("Read as 0.001")
    page.get_by_role("button", name="Check").dblclick()
    expect(verdict).to_contain_text("Not right yet")

    given = IssuedVariant.objects.latest("issued_at").params
    page.get_by_label("Calculation").fill("({a} + {x}) / ({a} + {b} + {n})".format(**given))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Use").click()
    page.keyboard.press("Enter")
    expect(verdict).to_contain_text("Correct")
    expect(page.locator(".solution math").first).to_be_visible()
    assert Submission.objects.count() == 2

    page.get_by_role("link", name="Sign up").first.click()
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Your name").fill("New Comer")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{live_site.url}/progress/history/")
    expect(page.get_by_text("Solved")).to_have_count(1)


def test_help_is_never_taken_for_an_answer_and_focus_follows_the_walkthrough(live_site, page, outsider):
    page.set_viewport_size({"width": 360, "height": 740})
    open_problem(page, live_site, outsider)
    page.locator("#answer-box").fill("0.2")
    page.get_by_role("button", name="Give me a hint").click()
    expect(page.get_by_text("Ill and positive: 0.09.")).to_be_visible()
    page.get_by_role("button", name="Walk me through it").click()
    for number, entry in enumerate(["0.09", "0.18", "0.27"], 1):
        expect(page.locator(f"#step-{number}")).to_be_focused()
        page.keyboard.type(f"{entry}\n")
    expect(page.get_by_text("0.27 is right for your earlier value")).to_be_visible()
    expect(page.locator("#answer-box")).to_have_value("0.2")
    assert not Submission.objects.exists()
    assert KEY_DIGITS not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_answer_that_does_not_reach_the_server_is_reported_and_kept(live_site, page, outsider):
    open_problem(page, live_site, outsider)
    page.context.set_offline(True)
    page.locator("#answer-box").press_sequentially(f"{CORRECT_ANSWER}\n")
    expect(page.get_by_role("alert")).to_contain_text("did not go through")
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Correct")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_it_all_works_without_javascript(live_site, browser, outsider):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        open_problem(page, live_site, outsider)
        page.locator("#answer-box").fill(CORRECT_ANSWER)
        with context.expect_page() as calculator:
            page.get_by_label("Calculation").press_sequentially("pnorm(0)\n")
        expect(calculator.value.locator(".result")).to_contain_text("0.5")
        page.get_by_role("button", name="Show how it is read").click()
        expect(page.get_by_label("How your answer is read")).to_contain_text(KEY_DIGITS)
        page.locator("#answer-box").press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Correct")

        open_problem(page, live_site, outsider, problem=CHOICE)
        page.get_by_label("Beta").check()
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Correct")
