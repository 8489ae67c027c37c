"""Nothing is printed outside the margins, as measured by Poppler."""

import re
import shutil
import subprocess
from random import Random

import pytest

from bayes_engine.problem_sets import PaperOptions
from exports.pdf.papers import Cover, Paper, Question
from exports.pdf.renderer import render_paper_pdf, render_solutions_pdf
from exports.pdf.typesetting import TypesettingError
from tests.bayes_engine.factories import VALID_FIELDS, make_choice_problem, make_problem

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")

POINTS_PER_MM = 72 / 25.4
WORD = re.compile(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>')
ROW_END = r" \\ "


def make_values(count):
    return [f"{index + 100}.25" for index in range(count)]


def make_table(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def make_environment(name, rows):
    return rf"\begin{{{name}}}{ROW_END.join(rows)}\end{{{name}}}"


WIDE_TEXTS = {
    "display list": lambda values: f"$${', '.join(values)}$$",
    "display sum": lambda values: f"$${' + '.join(values)}$$",
    "spaced list": lambda values: "$$" + r" \quad ".join(values) + "$$",
    "thin-spaced list": lambda values: "$" + r"\,".join(values) + "$",
    "stretched brackets": lambda values: rf"$$x = \left({', '.join(values)}\right)$$",
    "numerator": lambda values: rf"$$\bar x = \frac{{{' + '.join(values)}}}{{n}}$$",
    "root": lambda values: rf"$$\sqrt{{{' + '.join(values)}}}$$",
    "row vector": lambda values: make_environment("pmatrix", [" & ".join(values)]),
    "aligned row": lambda values: make_environment("align*", ["x &= " + ", ".join(values), "y &= 1"]),
    "text in a formula": lambda values: rf"$$\text{{{' and '.join(values)}}}$$",
    "inline rows": lambda values: "$" + make_environment("aligned", ["x &= " + " + ".join(values)]) + "$",
    "inline list": lambda values: f"Take ${', '.join(values)}$ here.",
    "inline fraction": lambda values: rf"Take $\frac{{{' + '.join(values)}}}{{n}}$ here.",
    "inline group": lambda values: rf"Take $\left\{{{', '.join(values)}\right\}}$ here.",
    "code block": lambda values: f"```\nx=c({','.join(values)})\n```",
    "code span": lambda values: f"Run `x=c({','.join(values)})` now.",
    "code spans": lambda values: ",".join(f"`{value}`" for value in values),
    "long word": ",".join,
    "address": lambda values: f"<https://example.org/{'_'.join(values)}>",
    "table of numbers": lambda values: make_table(["x", *values], ["y", *values]),
    "formula in a cell": lambda values: make_table(
        ["a", "b", "c"], [f"${', '.join(values)}$", "some words", "d"]
    ),
    "word in a cell": lambda values: make_table(["a", "b", "c"], [",".join(values), ",".join(values), "d"]),
    "nested list": lambda values: f"- a\n  - b\n    - $${' + '.join(values)}$$\n    - c\n  - d\n- e",
}
TALL_TEXTS = {
    "rows of a formula": lambda values: make_environment("align*", [f"x &= {value}" for value in values]),
    "code with blank lines": lambda values: "```\n" + "\n\n\n".join(values) + "\n```",
    "stacked fractions": lambda values: "\n\n".join(
        rf"$\dfrac{{\dfrac{{{v}}}{{2}}}}{{3}}$" for v in values[:24]
    ),
    "tall cells": lambda values: make_table(
        ["a", "b"], *([f"{value} " + "word " * 60, "b"] for value in values[:19])
    ),
    "wide and tall table": lambda values: make_table(*([value, *["1000000"] * 11] for value in values)),
}


def assert_printed_inside_margins(pdf, markdown):
    report = subprocess.run(
        ["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout.decode()
    width, height = map(float, re.search(r'<page width="(.*?)" height="(.*?)"', report).groups())
    words = [(*map(float, box), word) for *box, word in WORD.findall(report)]
    margin = 20 * POINTS_PER_MM - 1
    assert [word for left, _, right, _, word in words if left < margin or right > width - margin] == []
    # The footer is in the bottom margin, so only the test's values count there.
    values = [(top, word) for _, top, _, _, word in words if ".25" in word and "…" not in word]
    assert [word for top, word in values if top > height - 22 * POINTS_PER_MM] == []
    printed = "".join(word for *_, word in words)
    assert [value for value in re.findall(r"\d{3}\.25", markdown) if value not in printed] == []


def make_paper(printed_problem):
    return Paper((Question(printed_problem.draw(1)),), "A")


def make_cover(large_print=False):
    return Cover("Test", options=PaperOptions(large_print=large_print))


@pytest.mark.parametrize("large_print", [False, True])
@pytest.mark.parametrize("name", [*WIDE_TEXTS, *TALL_TEXTS])
def test_every_value_of_a_question_is_printed(name, large_print):
    markdown = WIDE_TEXTS[name](make_values(24)) if name in WIDE_TEXTS else TALL_TEXTS[name](make_values(60))
    pdf = render_paper_pdf(make_cover(large_print), make_paper(make_problem(question=markdown)))
    assert_printed_inside_margins(pdf, markdown)


def test_random_texts_in_any_field_are_printed_whole():
    random = Random(3)
    first_step, last_step = VALID_FIELDS["step"]
    for _ in range(12):
        make_text = random.choice([*WIDE_TEXTS.values(), *TALL_TEXTS.values()])
        markdown = make_text(make_values(random.randint(2, 45)))
        printed_problem = random.choice(
            [
                lambda text: make_problem(closing=text),
                lambda text: make_problem(step=[first_step | {"ask": text}, last_step]),
                lambda text: make_problem(step=[first_step, last_step | {"show": text}]),
                lambda text: make_choice_problem('"yes"', {"yes": "Yes", "no": text}),
                lambda text: make_problem(
                    answer={"kind": "paper", "task": "proof"},
                    mistake=None,
                    rubric=[{"points": 1, "text": text}],
                ),
            ]
        )(markdown)
        pdf = render_solutions_pdf(make_cover(random.random() < 0.5), make_paper(printed_problem))
        assert_printed_inside_margins(pdf, markdown)


def test_titles_instructions_and_labels_are_printed_whole():
    word = ",".join(make_values(16))
    paper = make_paper(make_problem(title=word[:80], answer={"kind": "probability", "label": f"${word}$"}))
    assert_printed_inside_margins(render_paper_pdf(Cover(word, f"$${word}$$"), paper), word)
    assert_printed_inside_margins(render_solutions_pdf(Cover("Test"), paper), word[:80])


@pytest.mark.parametrize("name", ["long word", "rows of a formula", "tall cells"])
def test_a_scannable_paper_and_its_cover_print_every_value(name):
    markdown = (WIDE_TEXTS | TALL_TEXTS)[name](make_values(40))
    label = ",".join(make_values(16))
    problem = make_problem(question=markdown, answer={"kind": "probability", "label": f"${label}$"})
    options = PaperOptions(
        size="letter", large_print=True, cover=True, course=label, date=label, formula_sheet=markdown
    )
    paper = Paper((Question(problem.draw(1)),), "A", scan_secret="secret")
    assert_printed_inside_margins(render_paper_pdf(Cover(label, options=options), paper), markdown)


def test_a_drawn_number_of_any_length_is_printed_whole():
    paper = make_paper(make_problem(question="$$x = " + "1234567890" * 12 + "$$"))
    assert_printed_inside_margins(render_paper_pdf(make_cover(), paper), "")


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        (make_environment("pmatrix", [" & ".join(make_values(24))] * 2), "too wide to print"),
        (make_environment("pmatrix", make_values(120)), "too tall to print"),
        ("> " * 16 + "A quotation", "nested too deep"),
    ],
    ids=["wide matrix", "tall matrix", "deep nesting"],
)
def test_a_paper_that_would_lose_text_is_not_printed(markdown, cause):
    with pytest.raises(TypesettingError, match=cause):
        render_paper_pdf(make_cover(), make_paper(make_problem(question=markdown)))
