from decimal import Decimal
from functools import cache
from io import BytesIO
from pathlib import Path

from pypdf import PdfReader

from bayes_engine import bank, load_problem, parse_problem
from bayes_engine.problem_sets import ProblemSet, SetEntry
from exports.pdf.papers import Paper, Question

CUSTOM_PROBLEM_DIRECTORY = Path(__file__).with_name("problems")
# For "own-study". The posterior is Beta(17, 10).
STUDY_GIVEN = {"a": 3, "b": 4, "n": 20, "x": 14}


@cache
def get_problem(slug):
    return bank()[slug] if slug in bank() else load_problem(CUSTOM_PROBLEM_DIRECTORY / f"{slug}.toml")


def make_one_step_problem(
    value, question="Find it.", answer='kind = "number"', draw="n = 'integer(3, 30)'", mistake=""
):
    source = f"""
        title = "One step"
        topic = "intervals"
        level = 1
        answer = {{ {answer} }}
        question = '''{question}'''
        draw = {{ {draw} }}
        step = [{{ name = "result", ask = "What is it?", value = "{value}", show = "It is <<result>>." }}]
    """
    if mistake:
        source += (
            f'mistake = [{{ name = "slip", replace = {{ result = "{mistake}" }}, feedback = "A slip." }}]'
        )
    return parse_problem(source, "one-step")


def make_paper(*slugs, seed=1, code="ABC-123", **recipient):
    return Paper(
        tuple(Question(get_problem(slug).draw(seed), Decimal(2)) for slug in slugs), code, **recipient
    )


def make_problem_set(*slugs, title="Week 3"):
    problem_set = ProblemSet(title=title, problems=tuple(SetEntry(pool=(slug,), points=2) for slug in slugs))
    return problem_set, {slug: get_problem(slug) for slug in slugs}


def open_pdf(pdf):
    return PdfReader(pdf if isinstance(pdf, Path) else BytesIO(pdf))


def extract_pages(pdf):
    return [" ".join(page.extract_text().split()) for page in open_pdf(pdf).pages]


def extract_text(pdf):
    return " ".join(extract_pages(pdf))


def iter_tags(pdf):
    """Yield every element of the structure tree."""
    stack = [open_pdf(pdf).trailer["/Root"]["/StructTreeRoot"]]
    while stack:
        node = stack.pop().get_object()
        if isinstance(node, list):
            stack += node
        elif isinstance(node, dict):
            yield node
            stack += [node["/K"]] if "/K" in node else []
