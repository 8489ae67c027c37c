"""An instructor records which papers the students took, in Chromium."""

from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.printing.helpers import assert_has_paper, make_paper_work, queue_print_run
from tests.live.browser import sign_in, wait_for_job


def test_runs_are_chosen_and_an_unnamed_version_is_recorded(
    live_site, page, problem_set, instructor, student, classmate
):
    sign_in(page, live_site, make_client(instructor))
    named = queue_print_run(instructor, problem_set)
    unnamed_run = queue_print_run(instructor, problem_set, what="versions", versions=2)
    for run in (named, unnamed_run):
        page.goto(live_site.url + run.get_absolute_url())
        wait_for_job(page, page.get_by_role("link", name="Download the key"))
    exam, unnamed_paper = make_paper_work(problem_set), unnamed_run.papers.first()

    page.goto(live_site.url + exam.get_absolute_url())
    page.get_by_role("link", name="Choose the print runs").click()
    page.get_by_label("2 named papers, sections A, B").check()
    page.get_by_label("2 versions").check()
    page.get_by_role("button", name="Save the print runs").dblclick()
    box = page.get_by_label("Student", exact=True)
    expect(box).to_have_value(named.papers.get(membership=student).code)

    second_tab = page.context.new_page()
    second_tab.goto(live_site.url + get_assignment_url(exam, "printed-papers"))
    box.fill(unnamed_paper.code.lower())
    box.press("Enter")
    expect(page.get_by_text("Saved 1 version code.")).to_be_visible()
    second_tab.get_by_label("Student", exact=True).fill("")
    second_tab.get_by_role("button", name="Save the versions").click()
    expect(second_tab.get_by_text(f"Someone else has just recorded {unnamed_paper.code}")).to_be_visible()
    assert_has_paper(exam, student, unnamed_paper)
    assert_has_paper(exam, classmate, named.papers.get(membership=classmate))
    assert exam.audit_entries.count() == 3
