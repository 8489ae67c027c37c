"""The sampler problem and the lab, through the real server and its worker."""

import numpy as np
from playwright.sync_api import expect

from practice.models import IssuedVariant
from tests.live.browser import wait_for_job

TIMEOUT_MS = 60_000


def start_problem(page, site, slug):
    page.goto(f"{site.url}/problems/{slug}/")
    page.locator(f"form[action$='{slug}/start/'] button").first.click()
    page.wait_for_url("**/work/**", timeout=TIMEOUT_MS)
    return IssuedVariant.objects.get()


def enter_answer(page, text):
    page.get_by_label("Your answer").first.fill(text)
    page.keyboard.press("Enter")


def test_a_visitor_downloads_their_chains_and_is_marked_on_them(live_site, page):
    params = start_problem(page, live_site, "chain-file-interval").params
    expect(page.get_by_role("img", name="Trace plots of the four chains")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download chains.csv").click()
    rows = np.genfromtxt(download.value.path(), delimiter=",", names=True)
    tails = [(1 - params["level"]) / 2, (1 + params["level"]) / 2]
    enter_answer(page, "({:.3g}, {:.3g})".format(*np.quantile(rows["theta"], tails)))
    expect(page.get_by_text("That uses every row")).to_be_visible()
    enter_answer(
        page,
        "({:.3g}, {:.3g})".format(*np.quantile(rows["theta"][rows["iteration"] > params["burn_in"]], tails)),
    )
    expect(page.get_by_role("heading", name="Worked solution")).to_be_visible()


def test_a_proposal_is_tuned_in_the_lab_and_marked_by_that_run(live_site, page):
    best = str(start_problem(page, live_site, "tune-the-proposal").engine_variant.key)
    enter_answer(page, best)
    expect(page.get_by_text("no lab run with that SD")).to_be_visible()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Work in the sampler lab").click()
    opened.value.get_by_label("Proposal SD").fill(best)
    opened.value.keyboard.press("Enter")
    expect(opened.value.get_by_text("Goal reached")).to_be_visible(timeout=TIMEOUT_MS)
    enter_answer(page, best)
    expect(page.get_by_role("heading", name="Worked solution")).to_be_visible()


def test_a_preset_failure_is_replayed_fixed_and_compared_on_a_phone(live_site, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{live_site.url}/lab/")
    page.get_by_role("button", name="Two stories").click()
    expect(page.get_by_text("settled in different places")).to_be_visible(timeout=TIMEOUT_MS)
    page.get_by_role("slider", name="Iteration").fill("700")
    expect(page.get_by_text("Iteration 700")).to_be_visible()
    page.get_by_role("button", name="Fix it").click()
    expect(page.get_by_role("region", name="Run 2")).to_contain_text("looks healthy", timeout=TIMEOUT_MS)
    expect(page.get_by_role("region", name="Run 1")).to_contain_text("chains disagree")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_lab_works_without_javascript(live_site, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{live_site.url}/lab/beta-binomial/")
        page.get_by_role("button", name="Run", exact=True).click()
        wait_for_job(page, plot := page.get_by_role("img", name="against the true density"))
        expect(plot).to_be_visible()
