"""Tables and select-all answers post several form fields, which are stored as one text."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from bayes_engine import bank, parse_problem
from grading.scores.selectors import get_score
from practice.models import ProblemVersion, Submission
from practice.tutor.selectors import get_variant_results
from tests.accessibility.audit import Auditor
from tests.bayes_engine.factories import make_bayes_table_problem, make_multiple_problem
from tests.factories import PASSWORD, make_client
from tests.grading.factories import get_assignment_url, get_problem_instance, make_assignment, start_quiz
from tests.grading.regrades.helpers import regrade_first_problem
from tests.live.browser import sign_in
from tests.practice.authoring.samples import create_published_problem

HTMX = {"HX-Request": "true"}


@pytest.fixture
def slugs(instructor):
    """Problem 1 is a Bayes table of nine cells. In problem 2, the options A and C are right."""
    problems = (make_bayes_table_problem(), make_multiple_problem())
    return [create_published_problem(instructor, problem.source).slug for problem in problems]


@pytest.fixture
def homework(course, student, slugs):
    return make_assignment(course, problems=slugs, attempts=3)


@pytest.fixture
def quiz(course, student, slugs):
    quiz = make_assignment(course, "quiz", slugs)
    start_quiz(quiz, student)
    return quiz


def get_key_cells(assignment, student):
    return [f"{cell:.4g}" for cell in get_problem_instance(assignment, student).variant.engine_variant.key]


def get_shown_cells(response):
    return re.findall(r'-cell-\d+" name="[^"]+" value="([^"]*)"', response.text)


def test_a_table_earns_its_right_cells_and_is_shown_again(homework, student):
    client, url = make_client(student), get_assignment_url(homework, "problem", 1)
    cells = [*get_key_cells(homework, student)[:6], "", "", "choose(5; 2)"]
    response = client.post(url, {"answer": cells}, follow=True)
    assert "Cells that earn credit: 6 of 9." in response.text
    assert get_shown_cells(response) == cells
    assert float(get_score(homework, student).points) == pytest.approx(6 / 9, abs=0.01)


def test_a_repeated_or_unreadable_table_uses_no_attempt(homework, student):
    client, url = make_client(student), get_assignment_url(homework, "problem", 1)
    for first_cells in (["0.25", ""], ["1/4", " "], ["0.25", "x"], ["", ""]):
        client.post(url, {"answer": first_cells + [""] * 7})
    assert Submission.objects.count() == 1
    client.post(url, {"answer": ["", "0.25"] + [""] * 7})
    assert Submission.objects.count() == 2


def test_a_table_posted_after_the_session_expired_is_restored(homework, student, client):
    url, cells = get_assignment_url(homework, "problem", 1), ["", "1/3"] + [""] * 7
    client.post(url, {"answer": cells})
    client.post(reverse("courses:sign-in"), {"username": student.user.username, "password": PASSWORD})
    assert get_shown_cells(client.get(url)) == cells


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("table", ["1/4", "", "30%"], "0.25; blank; 0.3"),
        ("table", ["1/4", "0.3 0.4"], "In the cell “0.3 0.4”"),
        ("multiple", ["A", "C"], "A, C"),
    ],
)
def test_the_preview_reads_every_field(client, db, kind, fields, expected):
    assert expected in client.get(reverse("practice:preview", args=[kind]), {"answer": fields}).text


def test_homework_withholds_an_options_feedback_until_the_last_attempt(homework, student):
    client, url = make_client(student), get_assignment_url(homework, "problem", 2)
    variant = get_problem_instance(homework, student, 2).variant.engine_variant
    feedback = variant.render_feedback("two")
    assert feedback not in client.post(url, {"answer": ["A", "B", "C"]}, headers=HTMX).text
    assert feedback not in client.get(url).text
    assert feedback in client.post(url, {"answer": ["B"]}, headers=HTMX).text
    client.post(url, {"answer": ["A", "C"]})
    assert float(get_score(homework, student).points) == 0.4


def test_a_quiz_form_saves_and_clears_ticked_options(quiz, student):
    client, url = make_client(student), get_assignment_url(quiz)
    response = client.post(url, {"answer-2": ["A", "C"], "has-answer-2": "", "was-2": ""}, follow=True)
    assert re.findall(r'value="(\w)" checked', response.text) == ["A", "C"]
    client.post(url, {"was-2": "A; C"})
    assert get_problem_instance(quiz, student, 2).draft == "A; C"
    client.post(url, {"has-answer-2": "", "was-2": "A; C"})
    assert get_problem_instance(quiz, student, 2).draft == ""


def test_an_unreadable_cell_in_a_quiz_does_not_lose_the_others(quiz, student):
    client, url, cells = make_client(student), get_assignment_url(quiz), get_key_cells(quiz, student)
    client.post(url, {"answer-1": [cells[0]] + [""] * 8})
    response = client.post(url, {"answer-1": [f"{cells[0]}/", "oops", *cells[2:]]}, follow=True)
    assert "Until you correct it" in response.text
    client.post(url, {"action": "hand-in"})
    assert float(get_score(quiz, student).points) == pytest.approx(8 / 9, abs=0.01)


def test_the_review_counts_the_blank_cells_of_a_table(quiz, student):
    client, url = make_client(student), get_assignment_url(quiz)
    client.post(url, {"answer-1": ["0.2", "0.3"] + [""] * 7})
    assert "7 blank cells" in client.get(f"{url}?review").text


def test_an_entry_that_a_regrade_made_unreadable_is_flagged(course, student, instructor):
    quiz = make_assignment(course, "quiz", ["beta-mean"])
    start_quiz(quiz, student)
    client, url = make_client(student), get_assignment_url(quiz)
    client.post(url, {"answer-1": "0.4"})
    source = bank()["beta-mean"].source.replace('"probability"', '"integer"')
    source = source.replace('value = "a_post / (a_post + b_post)"', 'value = "a_post + b_post"')
    regrade_first_problem(
        instructor, quiz, "mend", ProblemVersion.from_problem(parse_problem(source, "beta-mean"))
    )
    text = client.get(f"{url}?review").text
    assert ("Cannot be marked" in text, "counts instead" in text) == (True, False)


def test_staff_see_the_given_columns_and_the_marked_cells(homework, student, instructor):
    cells = get_key_cells(homework, student)
    make_client(student).post(get_assignment_url(homework, "problem", 1), {"answer": ["0.987", *cells[1:]]})
    text = make_client(instructor).get(get_assignment_url(homework, "student-work", student.pk)).text
    assert re.search("<th[^>]*>Prior</th>", text)
    assert "0.987\xa0✗" in text


def test_a_table_is_filled_by_keyboard_on_a_phone(live_site, page, homework, student):
    page.emulate_media(reduced_motion="reduce")
    sign_in(page, live_site, make_client(student))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(live_site.url + get_assignment_url(homework, "problem", 1))
    assert page.locator(".answer-table").evaluate("box => box.scrollWidth <= box.clientWidth")
    page.locator("#answer-cell-1").focus()
    for key, number in (("ArrowDown", 4), ("ArrowRight", 5), ("Tab", 6), ("ArrowUp", 3), ("ArrowLeft", 2)):
        page.keyboard.press(key)
        expect(page.locator(f"#answer-cell-{number}")).to_be_focused()
    cells = get_key_cells(homework, student)
    page.get_by_label("Likelihood").first.focus()
    for cell in [*cells[0::3], *cells[1::3], *cells[2:6:3], "7/8"]:
        page.keyboard.type(cell)
        page.keyboard.press("Enter")
    expect(page.locator("#answer-reading")).to_contain_text("; 0.875")
    expect(page.get_by_text("Cells that earn credit: 8 of 9.")).to_be_visible()
    Auditor(page, live_site).assert_accessible()


def test_a_quiz_autosaves_cells_and_ticks_and_shares_them_with_a_second_tab(live_site, page, quiz, student):
    page.emulate_media(reduced_motion="reduce")
    sign_in(page, live_site, make_client(student))
    other_tab = page.context.new_page()
    for tab in (other_tab, page):
        tab.goto(live_site.url + get_assignment_url(quiz))
    page.locator("#answer-1-cell-2").evaluate("""input => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text", "0.1\\t0.2\\n\\tchoose(5; 2)\\n");
      input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }""")
    page.locator("#answer-2-A").check()
    page.locator("#answer-2-C").check()
    expect(page.locator("#quiz-summary")).to_have_text("2 of 2 saved")
    expect(page.locator("#answer-2-reading")).to_have_text("Read as A, C")
    other_tab.evaluate("window.dispatchEvent(new Event('online'))")
    expect(other_tab.locator("#answer-2-C")).to_be_checked()
    expect(other_tab.locator("#answer-1-cell-6")).to_have_value("choose(5; 2)")
    expect(other_tab.locator("#answer-1-reading")).to_contain_text("blank; 0.1; 0.2; blank; blank; 10")
    page.reload()
    expect(page.locator("#quiz-summary")).to_have_text("2 of 2 saved")
    drafts = [get_problem_instance(quiz, student, number) for number in (1, 2)]
    assert [row.draft for row in drafts] == ["; 0.1; 0.2; ; ; choose(5\uff1b 2); ; ;", "A; C"]
    Auditor(page, live_site).assert_accessible()


def test_a_wrong_option_in_homework_never_counts_towards_a_recurring_mistake(homework, student):
    make_client(student).post(get_assignment_url(homework, "problem", 2), {"answer": ["A", "B"]})
    assert Submission.objects.get().mistake
    (result,) = get_variant_results([student.user_id])[student.user_id]
    assert (result.outcome, result.mistakes) == ("wrong", frozenset())
