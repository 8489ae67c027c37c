"""A written question without steps, on the practice and homework pages."""

from bayes_engine import parse_problem
from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.study_helpers import make_study_assignment
from tests.practice.samples import issue_variant

SOURCE = """
title = "Essay"
question = "Why use a prior?"
closing = "It carries knowledge."
answer = { kind = "written" }
rubric = [{ points = 2, text = "Mentions knowledge." }]
"""


def test_practice_shows_the_model_answer_and_the_rubric_on_request(student):
    url = issue_variant(student.user, parse_problem(SOURCE, "essay")).get_absolute_url()
    client = make_client(student)
    page = client.get(url).text
    assert "mark it yourself against the model answer" in page
    assert "knowledge" not in page
    page = client.post(url, {"action": "solution"}, follow=True).text
    assert "It carries knowledge." in page
    assert "Mentions knowledge." in page


def test_homework_takes_text_and_withholds_the_model_answer(course, student):
    homework = make_study_assignment(course, SOURCE, problems=[{"pool": ["coin-study"], "points": 2}])
    page = make_client(student).get(get_assignment_url(homework, "problem", 1)).text
    assert "<textarea" in page
    assert "knowledge" not in page
