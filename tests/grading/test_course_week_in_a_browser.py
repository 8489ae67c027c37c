"""One week of a course on the real server, from the class list to the marks in Canvas's file."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from courses.models import Membership
from grading.models import Assignment
from tests.factories import PASSWORD, make_client
from tests.grading.factories import SLUGS, WRONG_ANSWER, get_correct_answer, get_problem_instance
from tests.live.browser import sign_in

CANVAS = Path(__file__).parents[1] / "cases" / "rosters" / "canvas.csv"


def follow_links(page, *names):
    for name in names:
        page.get_by_role("main").get_by_role("link", name=name).first.click()


def click_button(page, name):
    page.get_by_role("button", name=name).first.click()


def download_csv_rows(page, button):
    with page.expect_download() as download:
        button.click()
    with download.value.path().open(encoding="utf_8_sig", newline="") as file:
        return list(csv.reader(file))


def set_up_the_week(page):
    """Returns the students' sign-in links, by name."""
    follow_links(page, "People", "Import a class list")
    page.get_by_label("Class list").set_input_files(CANVAS)
    click_button(page, "Preview")
    click_button(page, "Import")
    follow_links(page, "sign-in links")
    links = {
        row[0]: row[5] for row in download_csv_rows(page, page.get_by_role("button", name="Download as CSV"))
    }

    follow_links(page, "Sets", "New set")
    page.get_by_label("Title").fill("Week 1")
    for slug in SLUGS:
        page.locator(f"[value={slug}]").check()
    click_button(page, "Make the set")
    click_button(page, "Set as homework")
    click_button(page, "Save and publish")
    expect(page.get_by_text("Each student has their own numbers")).to_be_visible()
    return links


def join_and_answer(page, link, name, right):
    page.goto(link)
    page.locator("[name=username]").fill(f"user{name.split()[0]}".encode("ascii", "ignore").decode())
    for box in page.locator("[type=password]").all():
        box.fill(PASSWORD)
    click_button(page, "Join the course")
    follow_links(page, "Week 1", "Start")
    student, homework = Membership.objects.get(name=name), Assignment.objects.get()
    for number, is_right in enumerate(right, 1):
        if number > 1:
            follow_links(page, "Next problem")
        expect(page.get_by_text(f"Problem {number} of 2")).to_be_visible()
        box = page.locator("[name=answer]")
        box.fill(
            get_correct_answer(get_problem_instance(homework, student, number)) if is_right else WRONG_ANSWER
        )
        box.press("Enter")
        expect(page.locator(".verdict").first).to_be_visible()


def mark_a_paper_test(page):
    follow_links(page, "Assignments", "New paper work")
    page.get_by_label("Title").fill("Class test")
    page.get_by_label("Marked out of").fill("10")
    click_button(page, "Save and publish")
    follow_links(page, "Marks", "Class test")
    page.get_by_label("José Núñez").focus()
    for typed in ("6,5", "EX"):
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    page.keyboard.type("9")
    expect(page.get_by_text("3 not saved yet")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Saved 3 marks")).to_be_visible()


def test_a_week_goes_from_the_roster_to_exported_marks(live_site, page, browser, course, instructor):
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + course.get_absolute_url())
    links = set_up_the_week(page)
    for name, right in {"Zoë Müller": (True, True), "José Núñez": (False, False)}.items():
        with browser.new_context() as student_context:
            join_and_answer(student_context.new_page(), links[name], name, right)

    follow_links(page, "Marks", "Week 1")
    expect(page.get_by_role("region", name="Not started: 1")).to_contain_text("Renée O'Neil")
    follow_links(page, "Marks")
    page.get_by_role("row", name="José Núñez").get_by_role("link").click()
    first = page.locator("#problem-1")
    expect(first).to_contain_text(f"{WRONG_ANSWER} read as")
    first.get_by_text("Set the mark for this problem").click()
    first.get_by_label("Mark", exact=True).fill("0.5")
    first.get_by_label("Reason").fill("Right method, shown in office hours")
    click_button(first, "Save the mark")

    follow_links(page, "Regrade for the class")
    second = page.locator("details.card").nth(1)
    second.locator("summary").click()
    second.get_by_label("Void it").check()
    second.get_by_label("Reason").fill("Not taught yet")
    click_button(second, "Preview the changes")
    expect(page.get_by_role("row", name="José Núñez")).to_contain_text("0.5 of 1")
    click_button(page, "Confirm")
    expect(page.get_by_text("Applied by Instructor")).to_be_visible()
    mark_a_paper_test(page)

    follow_links(page, "Marks", "Export")
    rows = download_csv_rows(page, page.get_by_role("link", name="Download CSV"))
    assert rows[0][5:7] == ["Week 1 (out of 1)", "Class test (out of 10)"]
    assert [(row[1], *row[5:7]) for row in rows[1:]] == [
        ("00418", "0.5", "6.5"),
        ("10419", "", "EX"),
        ("00417", "1", "9"),
    ]
    follow_links(page, "Go back", "Fill in a gradebook")
    page.get_by_label("File", exact=True).set_input_files(CANVAS)
    click_button(page, "Match students and columns")
    page.get_by_label("Column for Class test").select_option("new")
    click_button(page, "Update the preview")
    rows = download_csv_rows(page, page.get_by_role("button", name="Download the filled-in file"))
    assert [row[5:7] for row in rows[:5]] == [
        ["Week 1 (501)", "Class test"],
        ["10.00", "10"],
        ["10", "9"],
        ["5", "6.5"],
        ["", "EX"],
    ]
