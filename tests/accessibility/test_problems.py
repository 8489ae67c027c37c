"""The markup of every built-in problem and of the notes, a topic to a page."""

import pytest
from django.template import engines
from django.urls import reverse

from bayes_engine import TOPICS, bank
from tests.accessibility.audit import COLOUR_RULES

PAGE = """{% extends "base.html" %}{% load problems %}
{% block head %}{% include "practice/parts/head.html" %}{% endblock %}
{% block content %}<h1>Problems</h1>
{% for variant in variants %}
  <h2>{{ variant.problem.title }}</h2>
  {% render_question variant %}
  {% if variant.options %}{% render_answer_box variant name=variant.problem.slug %}{% endif %}
  {% render_solution variant %}
{% endfor %}
{% endblock %}"""


@pytest.mark.parametrize("topic", TOPICS)
def test_questions_solutions_and_notes(auditor, rf, topic):
    variants = [problem.draw(seed=1) for problem in bank().values() if problem.topic == topic]
    auditor.open_html(engines["django"].from_string(PAGE).render({"variants": variants}, rf.get("/")))
    # A problem's text cannot set a colour, and measuring that of each symbol is slow.
    auditor.assert_accessible("Worked solution", disabled_rules=COLOUR_RULES)
    auditor.open_path(reverse("practice:note", args=[topic]))
    auditor.assert_accessible(disabled_rules=COLOUR_RULES)
