"""The import choices on a phone without JavaScript."""

from pathlib import Path

from django.urls import reverse
from playwright.sync_api import expect

from tests.factories import make_client
from tests.live.browser import sign_in

PARTICIPANTS = Path(__file__).parents[2] / "cases" / "rosters" / "moodle5-participants.csv"


def test_questions_are_answered_and_a_double_click_imports_once(live_site, browser, course, instructor):
    with browser.new_context(java_script_enabled=False, viewport={"width": 360, "height": 740}) as context:
        page = context.new_page()
        sign_in(page, live_site, make_client(instructor))
        page.goto(f"{live_site.url}{reverse('courses:roster', args=[course.pk])}")
        page.get_by_label("Class list").set_input_files(PARTICIPANTS)
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("Lab A", exact=True).select_option("include")
        page.get_by_label("Project 1", exact=True).select_option("exclude")
        page.get_by_role("button", name="Continue").click()
        page.get_by_text("Change how the file is read").click()
        page.get_by_label("Also leave out these rows").fill("2, 6-7")
        page.keyboard.press("Enter")
        expect(page.get_by_text("4 read, 3 left out")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not course.sections.exists()
        page.get_by_role("button", name="Import", exact=True).dblclick()
        expect(page.get_by_text("Students imported: 4 added.")).to_be_visible()
    sections = (
        course.memberships.filter(role="student").order_by("pk").values_list("section__name", flat=True)
    )
    assert list(sections) == ["Lab A", "Lab A", None, None]
