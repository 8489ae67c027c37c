"""A problem with parts in a browser: keyboard use, and the audit of each of its pages."""

from playwright.sync_api import expect

from grading.issuing.services import get_or_issue_instance
from practice.models import CourseProblem, ProblemVersion, Submission
from tests.grading.factories import get_assignment_url, make_assignment
from tests.parts import STUDY_PARAMS, parse_study
from tests.practice.samples import issue_variant


def test_enter_checks_one_part_and_leaves_the_text_of_the_others(auditor, outsider):
    page = auditor.page
    auditor.sign_in_as(outsider)
    auditor.open_path(issue_variant(outsider, parse_study(), **STUDY_PARAMS).get_absolute_url())
    first, second = page.locator("#answer-a-box"), page.locator("#answer-b-box")
    first.fill("0.7")
    second.press_sequentially("7/3\n")
    expect(page.locator("#verdict-b")).to_contain_text("uses your answer to (a)")
    first.press("Enter")
    auditor.assert_accessible("That is the sample proportion")
    expect(second).to_have_value("7/3")
    expect(page.locator("#verdict-b")).to_be_empty()
    second.press("Enter")
    expect(page.locator("#verdict-b")).to_contain_text("Correct by follow-through")
    expect(page.locator("#answer-c-A")).to_be_focused()
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    expect(first).to_be_focused()
    first.fill("0.6")
    page.locator("#answer-a-button").dblclick()
    auditor.assert_accessible("That is the whole study")
    assert Submission.objects.count() == 4


def test_homework_quiz_and_results(auditor, course, instructor):
    problem = parse_study()
    version = ProblemVersion.from_problem(problem)
    CourseProblem.objects.create(course=course, slug=problem.slug, title=problem.title, published=version)
    homework, quiz = (make_assignment(course, kind, [problem.slug]) for kind in ("homework", "quiz"))
    auditor.sign_in_as(instructor)
    for assignment in (homework, quiz):
        get_or_issue_instance(assignment, instructor)
    auditor.audit_paths(get_assignment_url(homework), get_assignment_url(homework, "problem", 1))
    auditor.open_path(get_assignment_url(quiz))
    auditor.click_button("Start the quiz")
    auditor.page.locator("#answer-2-box").press_sequentially("1.23\n")
    auditor.assert_accessible("1 of 3 saved")
    auditor.click_button("Review and submit")
    auditor.click_button("Submit quiz")
    auditor.assert_accessible("That is the whole study")
