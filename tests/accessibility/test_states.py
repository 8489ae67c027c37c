"""Audits the states that pages reach through interaction."""

from pathlib import Path

import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from playwright.sync_api import expect

from courses.accounts.tokens import get_recovery_path, get_setup_path
from jobs.models import Job
from jobs.testing import run_jobs
from tests.accessibility.audit import PHONE
from tests.grading.factories import SLUGS, WRONG_ANSWER, get_assignment_url, make_assignment, make_set
from tests.practice.authoring.samples import SEEDS_SOURCE, create_draft
from tests.practice.samples import CHOICE, CORRECT_ANSWER, PAPER, issue_variant

ROSTERS = Path(__file__).parents[1] / "cases" / "rosters"


def enter_text(auditor, selector, text):
    auditor.page.locator(selector).first.fill(text)
    auditor.page.keyboard.press("Enter")


def upload_file(auditor, url, file):
    auditor.open_path(url)
    auditor.page.locator("[type=file]").set_input_files(file)
    auditor.page.locator("form:has([type=file]) button").first.click()


def make_csv_upload(text):
    return {"name": "marks.csv", "mimeType": "text/csv", "buffer": text.encode()}


def test_verdicts_hints_and_the_walkthrough(auditor, outsider):
    auditor.sign_in_as(outsider)
    auditor.open_path(issue_variant(outsider).get_absolute_url())
    enter_text(auditor, "#answer-box", "0.9")
    auditor.page.get_by_text("That is the sensitivity").wait_for()
    auditor.click_button("Give me a hint")
    auditor.assert_accessible("Ill and positive: 0.09")
    auditor.click_button("Walk me through it")
    enter_text(auditor, "#step-1", "0.08")
    enter_text(auditor, "#step-2", "what?")
    auditor.page.locator("#step-2[aria-invalid]").wait_for()
    auditor.assert_accessible("first goes wrong")
    enter_text(auditor, ".calculator [type=text]", "1/3")
    auditor.page.locator(".calculator-history .result").wait_for()
    enter_text(auditor, "#answer-box", CORRECT_ANSWER)
    auditor.assert_accessible("Worked solution")


def test_a_choice_and_a_paper_task(auditor, outsider):
    auditor.sign_in_as(outsider)
    auditor.open_path(issue_variant(outsider, CHOICE).get_absolute_url())
    auditor.page.get_by_label("Normal").check()
    auditor.click_button("Check")
    auditor.assert_accessible("Look at the support")
    auditor.open_path(issue_variant(outsider, PAPER).get_absolute_url())
    auditor.click_button("solution")
    auditor.assert_accessible("Names the kernel")


def test_a_quiz_from_its_cover_to_submission(auditor, course, student, instructor):
    quiz = make_assignment(course, "quiz", [*SLUGS, "what-may-be-said"], release="manual")
    auditor.sign_in_as(student)
    auditor.audit_paths(get_assignment_url(quiz))
    auditor.click_button("Start the quiz")
    enter_text(auditor, "#problem-1 [type=text]", WRONG_ANSWER)
    enter_text(auditor, "#problem-2 [type=text]", "1/")
    auditor.assert_accessible("it cannot be marked")
    auditor.sign_in_as(instructor)
    auditor.audit_paths(quiz.get_absolute_url())
    auditor.sign_in_as(student)
    auditor.open_path(get_assignment_url(quiz))
    auditor.click_button("Review and submit")
    auditor.assert_accessible("Once you submit")
    auditor.click_button("Submit quiz")
    auditor.assert_accessible("Submitted on")


def test_a_draft_assignment(auditor, course, instructor):
    auditor.sign_in_as(instructor)
    auditor.audit_paths(make_assignment(course, published=False).get_absolute_url())


def test_forms_with_errors(auditor, course, instructor):
    def send_empty(url):
        auditor.open_path(url)
        with auditor.page.expect_navigation():
            auditor.page.locator("main form[method=post]").first.evaluate("form => form.submit()")
        assert auditor.page.locator(".errorlist").count()
        auditor.assert_accessible()

    send_empty(reverse("courses:sign-up"))
    auditor.sign_in_as(instructor)
    send_empty(reverse("grading:new-assignment", args=[course.pk, "homework"]))
    send_empty(reverse("courses:roster", args=[course.pk]))


def test_pages_that_open_with_a_secret(auditor, outsider):
    auditor.audit_paths(get_setup_path(), get_recovery_path(outsider))


def test_joining_by_code(auditor, course, outsider):
    auditor.sign_in_as(outsider)
    auditor.audit_paths(reverse("courses:join", query={"code": course.join_code}))


def test_previews_of_uploaded_files(auditor, course, instructor, student):
    paper = make_assignment(course, "paper", None, points=10)
    auditor.sign_in_as(instructor)
    upload_file(auditor, reverse("courses:roster", args=[course.pk]), ROSTERS / "canvas.csv")
    auditor.assert_accessible("José Núñez")
    upload_file(
        auditor, reverse("grading:fill-lms", args=[course.pk], query={"decided": 1}), ROSTERS / "canvas.csv"
    )
    auditor.assert_accessible("Where the marks go")
    upload_file(
        auditor, get_assignment_url(paper, "import-marks"), make_csv_upload("Student ID,Mark\n00417,7\n")
    )
    auditor.assert_accessible("From the file")
    upload_file(
        auditor,
        get_assignment_url(paper, "import-marks"),
        make_csv_upload("Student ID,Mark /20\n00417,7\n9,7\n"),
    )
    auditor.assert_accessible("What are they out of?")
    auditor.page.get_by_label("Points out of 20").check()
    auditor.click_button("Continue")
    auditor.assert_accessible("Rows that cannot be imported")


def test_a_print_job_waiting_failed_and_done(auditor, course, instructor):
    auditor.sign_in_as(instructor)
    auditor.open_path(reverse("grading:print-set", args=[make_set(course).pk]))
    auditor.click_button("Make the PDFs")
    auditor.assert_accessible("Waiting to start")
    Job.objects.update(state=Job.State.FAILED, error="The disk is full.")
    auditor.page.reload()
    auditor.assert_accessible("The disk is full")
    auditor.click_button("Try again")
    auditor.page.get_by_text("Waiting to start").wait_for()
    run_jobs()
    auditor.assert_accessible("Keep from students")


def test_a_lab_run_and_a_comparison(auditor, outsider):
    auditor.sign_in_as(outsider)
    for _ in range(2):
        auditor.open_path(reverse("practice:lab-target", args=["logistic"]))
        auditor.click_button("Run")
        auditor.page.get_by_text("Waiting to start").wait_for()
        run_jobs()
        auditor.page.locator(".lab-results svg").first.wait_for()
    auditor.assert_accessible()
    for box in auditor.page.locator("[type=checkbox][name=run]").all():
        box.check()
    with auditor.page.expect_navigation():
        auditor.click_button("Compare")
    auditor.assert_accessible()


def test_the_editor_with_an_error_and_the_report_of_the_checks(auditor, instructor):
    auditor.sign_in_as(instructor)
    auditor.open_path(create_draft(instructor).get_absolute_url())
    auditor.page.locator("#source").fill("title = ")
    auditor.page.locator("#preview .error").first.wait_for()
    auditor.assert_accessible()
    auditor.page.locator("#source").fill(SEEDS_SOURCE)
    auditor.click_button("Check and publish")
    auditor.page.get_by_text("Waiting to start").wait_for()
    run_jobs()
    auditor.page.reload()
    auditor.assert_accessible()


@pytest.mark.parametrize("name", ["400", "403", "403_csrf", "404", "413", "500"])
def test_error_pages(auditor, name):
    auditor.open_html(render_to_string(f"{name}.html", {"limit": 2**20}))
    auditor.assert_accessible()


def test_on_a_phone_the_calculator_stays_visible_in_a_quiz_without_moving_the_page(auditor, course, student):
    page = auditor.page
    auditor.sign_in_as(student)
    auditor.open_path(get_assignment_url(make_assignment(course, "quiz", [*SLUGS, "what-may-be-said"])))
    page.set_viewport_size(PHONE)
    auditor.click_button("Start the quiz")
    page.locator("#problem-1 [type=text]").focus()
    page.wait_for_load_state()
    page.evaluate("document.fonts.ready")
    expect(page.get_by_label("Calculation")).to_be_in_viewport()
    scrolled = page.evaluate("scrollY")
    page.get_by_label("Calculation").press_sequentially("1/8\n")
    expect(page.locator(".calculator-history .result")).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled
