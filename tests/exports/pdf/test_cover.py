"""The cover, the formula sheet and the spare pages."""

import re
from decimal import Decimal

import pytest

from bayes_engine.problem_sets import PaperOptions, SetError, dump_set, parse_set
from exports.pdf.papers import Cover, Paper, Question
from exports.pdf.renderer import render_paper_pdf, render_scannable_paper
from tests.exports.samples import extract_pages, make_one_step_problem, make_paper, open_pdf

DETAILS = {"course": "STAT 340 #1", "date": "9 January 2027", "duration": "90 minutes"}


def parse_options(lines):
    return parse_set(f'title = "Exam"\nproblems = ["beta-mean"]\n[paper]\n{lines}'.encode(), "set.toml")


def test_the_cover_comes_first_and_the_formula_sheet_and_spare_pages_last():
    options = PaperOptions(cover=True, formula_sheet="Bayes' rule: $p \\propto q$", spare_pages=2, **DETAILS)
    paper = make_paper("beta-mean", "own-study", name="Ana", scan_secret="secret")
    pdf, layout = render_scannable_paper(Cover("Midterm", "No phones.", options), paper)
    cover, first, *_, formula_sheet, spare, last = extract_pages(pdf)
    assert all(text in cover for text in (*DETAILS.values(), "Ana", "No phones.", "2 problems, 4 points"))
    assert re.search(r"Points 1 2 2 \(a\) 0.4 \(b\) 0.2 .* \(f\) 0.2 2 Total 4", cover)
    assert first.startswith("Problem 1")
    assert formula_sheet.startswith("Formula sheet Bayes")
    assert all(page.startswith("Extra working") for page in (spare, last))
    assert [page.is_spare for page in layout.pages[-3:]] == [False, True, True]
    assert not any(page.work_regions for page in (layout.pages[0], *layout.pages[-3:]))
    assert b"<pdfuaid:part>1" in open_pdf(pdf).trailer["/Root"]["/Metadata"].get_data()


def test_without_a_cover_the_details_are_under_the_title():
    pdf = render_paper_pdf(Cover("Midterm", options=PaperOptions(**DETAILS)), make_paper("beta-mean"))
    [page] = extract_pages(pdf)
    assert "Midterm STAT 340 #1 · 9 January 2027 · 90 minutes · 1 problem, 2 points" in page


def test_the_table_of_points_lists_200_problems_in_large_print():
    question = Question(make_one_step_problem("n / 7").draw(1), Decimal("999.25"))
    options = PaperOptions(cover=True, large_print=True, working_space="none")
    pdf = render_paper_pdf(Cover("Final", options=options), Paper((question,) * 200, "A"))
    cover = " ".join(page.extract_text() for page in open_pdf(pdf).pages[:6]).partition("Find it.")[0]
    assert cover.count("999.25") == 200 + cover.count("999.25 points")
    assert "199850" in cover.partition("Total")[2]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("date = 2027-01-09", {"date": "9 January 2027"}),
        ("date = 2027-01-09T14:00:00", {"date": "9 January 2027, 14:00"}),
        ("duration = 90", {"duration": "90 minutes"}),
        ('duration = "2 hours"', {"duration": "2 hours"}),
        ("formula_sheet = '''\n$\\theta$\n\n$x$'''", {"formula_sheet": "$\\theta$\n\n$x$"}),
        ("scannable = false", {"scannable": False}),
    ],
)
def test_a_set_file_keeps_its_paper_options(line, expected):
    problem_set = parse_options(line)
    assert problem_set.paper.model_dump(exclude_defaults=True) == expected
    assert parse_set(dump_set(problem_set).encode(), "set.toml") == problem_set


@pytest.mark.parametrize(
    "line", ["spare_pages = 21", "duration = -5", 'course = "a\\u0000"', "formula_sheet = '$\\nonsense$'"]
)
def test_an_invalid_paper_option_is_named(line):
    with pytest.raises(SetError, match=f"set.toml: paper.{line.split()[0]}: "):
        parse_options(line)
