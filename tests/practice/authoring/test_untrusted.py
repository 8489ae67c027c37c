import json
import os
import subprocess
import sys
import zipfile
from io import BytesIO
from xml.etree import ElementTree

import pytest
from django.urls import reverse

from bayes_engine import ProblemError, parse_problem
from bayes_engine.checks import check_problem
from bayes_engine.documents import check_markdown
from bayes_engine.problem_sets import PaperOptions, ProblemSet, SetEntry
from exports.lms.moodle import export_moodle
from exports.lms.qti import export_qti
from exports.pdf.papers import Cover, Paper, Question
from exports.pdf.renderer import render_solutions_pdf
from practice.authoring.presenters import build_problem_preview
from tests.exports.samples import extract_text
from tests.factories import make_client
from tests.practice.authoring import expensive_problems
from tests.practice.authoring.samples import (
    SEEDS_SOURCE,
    build_problem_url,
    create_draft,
    create_published_problem,
    publish_source,
)

MARKUP = """<img src=x onerror=alert(1)>"]]></svg>#panic("x")"""
MARKED_UP = f"""
title = '{MARKUP}'
topic = "intervals"
level = 1
answer = {{ kind = "number", label = '{MARKUP}' }}
question = '''{MARKUP} <<n>> $\\text{{<img src=x>#panic("x")}}$ [a](javascript:alert(1))'''
require = ['''n > 200 or "<img src=x>" == "" ''']
draw = {{ n = "integer(100, 9999)", w = '"<img src=x>"' }}
step = [{{ name = "k", ask = '{MARKUP}', value = "n / 7", show = '{MARKUP}' }}]
mistake = [{{ name = "slip", replace = {{ k = "n / 3" }}, feedback = '{MARKUP}' }}]
[[figure]]
place = "question"
alt = '{MARKUP}'
titles = ['{MARKUP}']
x_label = '{MARKUP}'
categories = "[w]"
layers = [{{ kind = "bars", y = "1", label = '{MARKUP}' }}]
"""


def test_every_expensive_file_is_shown_or_refused_within_a_cap_on_time_and_memory():
    run = subprocess.run(
        [sys.executable, "-m", expensive_problems.__name__],
        env=os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert [name for name, _, html_length, errors in results if html_length or errors] == list(
        expensive_problems.FILES
    ), run.stderr


def test_a_problem_too_slow_for_a_class_previews_but_is_not_published():
    source = expensive_problems.build_source(value="a / 7 + 0 * sum(round(seq(1, 5000) * a))")
    assert build_problem_preview(source, "slow").errors == []
    (error,) = check_problem(parse_problem(source, "slow")).errors
    assert "too slow to issue to a class" in error.cause


def test_brackets_as_people_write_them_are_typeset():
    check_markdown(
        "$" + r"(\bar x) [0, 1) \left(\frac12\right] \bigl(\theta\bigr) \lvert x\rvert (x^2) " * 12 + "$"
    )


@pytest.mark.parametrize("line", ['title = "Sprouting seeds"', 'a = "integer(2, 9)"'])
def test_an_escaped_nul_is_refused_before_a_database_meets_it(line):
    with pytest.raises(ProblemError, match="control character"):
        parse_problem(SEEDS_SOURCE.replace(line, line[:-1] + '\\u0000"'), "nul")


def test_markup_in_any_field_stays_text_on_every_page(instructor):
    problem, client = create_published_problem(instructor, MARKED_UP, released=True), make_client(instructor)
    publish_source(instructor, problem, MARKED_UP + "\n")
    unreadable = create_draft(instructor, SEEDS_SOURCE + '"<img src=x>" = 1')
    pages = [
        *(problem.get_absolute_url(), unreadable.get_absolute_url(), build_problem_url("revisions", problem)),
        *(build_problem_url("revision", problem, 2), reverse("practice:authoring", args=[problem.course_id])),
        *(reverse("practice:library"), client.post(reverse("practice:start", args=[problem.slug])).url),
    ]
    for page in (client.get(url).text for url in pages):
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page
        assert 'href="javascript' not in page


def test_markup_in_any_field_stays_text_in_print_and_in_exports():
    problem = parse_problem(MARKED_UP, "marked-up")
    paper = Paper((Question(problem.draw(1), None),), code="A")
    assert "#panic(" in extract_text(render_solutions_pdf(Cover("Week 1", "", PaperOptions()), paper))
    chosen = ProblemSet(title="Week 1", problems=(SetEntry(pool=("marked-up",)),)), {"marked-up": problem}, 1
    with zipfile.ZipFile(BytesIO(export_qti(*chosen).data)) as package:
        files = [package.read(name) for name in package.namelist() if name.endswith(".xml")]
    for root in map(ElementTree.fromstring, [export_moodle(*chosen).data, *files]):
        html = [
            element
            for element in root.iter()
            if "html" in (element.get("format", "") + element.get("texttype", ""))
        ]
        assert not any("<img src=x" in "".join(element.itertext()) for element in html)
