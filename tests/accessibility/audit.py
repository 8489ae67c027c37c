"""The checks that every page must pass: axe-core in both colour schemes, and no overflow on a phone."""

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import Page

from tests.factories import make_client
from tests.live.browser import sign_in

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"]
COLOUR_RULES = ["color-contrast", "link-in-text-block"]

_VIOLATIONS = """async options => {
  await document.fonts.ready;
  const { violations } = await axe.run({ ...options, resultTypes: ["violations"], preload: false });
  return violations.flatMap(({ id, nodes }) => nodes.slice(0, 5).map(
    (node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`));
}"""


class Auditor:
    """Drives one page of the browser."""

    def __init__(self, page: Page, server):
        self.page, self.server = page, server

    def sign_in_as(self, person):
        self.page.context.clear_cookies()
        sign_in(self.page, self.server, make_client(person))

    def open_path(self, path):
        return self.page.goto(self.server.url + path)

    def audit_paths(self, *paths):
        for path in paths:
            assert self.open_path(path).status == 200, path
            self.assert_accessible()

    def open_html(self, html):
        """Open `html` as if the site had served it."""
        self.page.route(
            "**/fixture/", lambda route: route.fulfill(body=html, content_type="text/html"), times=1
        )
        self.open_path("/fixture/")

    def click_button(self, name):
        self.page.get_by_role("main").get_by_role("button", name=name).first.click()

    def assert_accessible(self, expected_text=None, disabled_rules=()):
        """Wait until `expected_text` is visible, if given, then fail on any violation."""
        if expected_text:
            self.page.get_by_text(expected_text).filter(visible=True).first.wait_for()
        violations = self.find_violations(disabled_rules)
        assert not violations, "\n".join([self.page.url, *violations])

    def find_violations(self, disabled_rules=()):
        page = self.page
        page.wait_for_load_state()
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        rule_options = {rule: {"enabled": False} for rule in disabled_rules}
        violations = page.evaluate(_VIOLATIONS, {"runOnly": TAGS, "rules": rule_options})

        # Only the colour and scrolling rules depend on the colour scheme and the viewport.
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE)
        repeated_rules = [
            rule for rule in [*COLOUR_RULES, "scrollable-region-focusable"] if rule not in disabled_rules
        ]
        violations += [
            f"dark phone, {violation}"
            for violation in page.evaluate(_VIOLATIONS, {"runOnly": repeated_rules})
        ]
        width = page.evaluate("document.documentElement.scrollWidth")
        if width > PHONE["width"]:
            violations.append(f"overflow: {width} px wide on a phone")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(DESKTOP)
        return violations
