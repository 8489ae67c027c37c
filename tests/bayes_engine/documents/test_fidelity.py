"""Authors' text reaches the page, the paper, the spoken text and an LMS unchanged, or is refused."""

import json
import re
import unicodedata
from html import unescape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_engine.documents import DocumentError, check_markdown, to_html, to_lms_html, to_text
from bayes_engine.documents.mathml import to_mathml
from exports.pdf.papers import Cover, Paper
from exports.pdf.renderer import render_paper_pdf
from tests.exports.samples import extract_text as samples_extract_text

CASES_PATH = Path(__file__).parents[2] / "cases" / "text.jsonl"
CASES = [json.loads(line) for line in CASES_PATH.read_text(encoding="utf-8").splitlines()]


def remove_whitespace(content):
    return "".join(unicodedata.normalize("NFKC", content).split())


def extract_text(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def render_lms_text(markdown):
    """Return the text of the LMS export, with its formulas typeset from the exported LaTeX."""
    html = to_lms_html(markdown, lambda name, alt: "")

    def typeset_formula(match):
        return match[0] if match[1] is None else "".join(to_mathml(unescape(match[1]), True).itertext())

    return extract_text(re.sub(r"<code>.*?</code>|\\[(\[](.*?)(?<!\\)\\[)\]]", typeset_formula, html))


RENDERERS = {
    "page": lambda markdown: extract_text(to_html(markdown)),
    "paper": lambda markdown: samples_extract_text(render_paper_pdf(Cover("T", markdown), Paper((), "A"))),
    "lms": render_lms_text,
}


@pytest.mark.parametrize("medium", RENDERERS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_text_passes_the_checks_and_is_shown_as_written(case, medium):
    check_markdown(case["text"])
    shown = remove_whitespace(RENDERERS[medium](case["text"]))
    assert [part for part in case["must_contain"] if part not in shown] == []
    assert [part for part in case["must_not_contain"] if part in shown] == []


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"\(2*3\)", "2 star 3"),
        (r"\begin{eqnarray} a &=& 1 \label{x} \\[4pt] &=& 2 \end{eqnarray}", "a equals 1; equals 2"),
        (r"$$1 \\ 2$$", "1; 2"),
        ("$3 5 7$", "3 5 7"),
        (r"$\frac 1 2$", "1 over 2"),
        (r"$\mbox{Beta}$ <!-- 0.643 -->", "Beta"),
    ],
)
def test_pasted_latex_is_spoken(markdown, expected):
    assert to_text(markdown).strip() == expected


def test_an_lms_gets_only_environments_that_mathjax_accepts_inside_delimiters():
    source = r"\begin{eqnarray*} a &=& \mbox{b} \nonumber\\[4pt] &<& 2 \end{eqnarray*}"
    expected = r"\[\begin{aligned} a &amp;= \text{b} \\ &amp;&lt; 2 \end{aligned}\]"
    assert to_lms_html(source, lambda name, alt: "") == expected


@pytest.mark.parametrize(
    "markdown",
    [
        "Tickets cost $5-$10.",
        "Pay $5, $10 or $1,000/$2.50 each.",
        "Pay US$5 or A$7.",
        "Pay 5$ or 10$.",
        "Pay $ 5 - $ 10.",
        "Cost ($) and gain ($)",
        "Give the cost in $ and the gain in $.",
        "Plot data$x against data$y.",
        "The stake is $5 and the prize ($) is 20.",
        "Tickets cost $5 (about 7 CA$).",
        "It is $5 (US$).",
        "It is $5, about 7 CA$.",
        "It is $5 or 4$.",
        "Stakes of $5 win twenty$.",
        "Price ($/kg) and wage ($/h)",
        "Cost ($) = price ($)",
        "Pay $5 for x_1 (in US$).",
        "A is $$ and B is $$ too.",
        "Use =$A$1+SUM($B$2:$B$9).",
    ],
)
def test_prices_are_shown_as_written_and_the_checks_ask_for_an_escape(markdown):
    assert to_html(markdown) == f"<p>{markdown}</p>"
    with pytest.raises(DocumentError, match="dollar sign"):
        check_markdown(markdown)


@pytest.mark.parametrize(
    "markdown",
    [r"2$\times$3", "$ x $", "$2+3=$5", "$5$th", "$2 - p$", "$a$$b$", "$(0, 1)$", "$ |x| $", r"\$$5$"],
)
def test_formulas_that_resemble_prices_are_formulas(markdown):
    check_markdown(markdown)
    assert "<math" in to_html(markdown)


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        ("Shown <!-- the key is 5", "never closed"),
        (r"Take \(2*3*4 in all.", "no matching"),
        (r"\begin{align} a &= 1", r"raw LaTeX \\begin\{align\}"),
        (r"Use \textbf{this}.", r"raw LaTeX \\textbf"),
        ("$p^12$", r"In \^12"),
        ("$10^-3$", r"In \^-3"),
        (r"$\frac123$", "braces"),
        (r"$\eqref{a}$", "not numbered"),
        ("| a | b | c |\n|---|---|---|---|\n| 1 | 2 |", "does not make a table"),
        ('[data](https://example.org "n is 37")', '"n is 37" would not be shown on the page'),
        ("``` 11, 12\n13\n```", '"11 12" would not be shown'),
    ],
)
def test_text_that_would_be_changed_is_refused_with_the_cause(markdown, cause):
    with pytest.raises(DocumentError, match=cause):
        check_markdown(markdown)


def test_a_stored_row_with_excess_cells_is_still_shown_whole():
    assert "2 | 3" in to_html("| a | b |\n|---|---|\n| 1 | 2 | 3 |")


def test_list_numbers_are_the_authors():
    assert to_html("3. a\n7. b") == '<ol start="3"><li>a</li><li value="7">b</li></ol>'
    assert "value" not in to_html("1. a\n1. b")
    assert "3.a7.b" in remove_whitespace(RENDERERS["paper"]("3. a\n7. b"))


FRAGMENTS = [
    *(
        "{n}",
        "{n} ",
        " ",
        "\n",
        "\n\n",
        "*",
        "**",
        "_",
        "`",
        "```",
        "|",
        "\n|---|---|\n",
        "$",
        "$$",
        "> ",
        "- ",
    ),
    *(
        "[",
        "](",
        ")",
        '"',
        "# ",
        "^",
        "&",
        r"\(",
        r"\)",
        r"\[",
        r"\]",
        r"\\",
        r"\text{",
        "}",
        "https://a.org ",
    ),
    *(r"\begin{align*}", r"\end{align*}", "${n}$", r"\({n}*{n}\)", "| {n} | {n} |", "P(A|B)"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_every_number_is_shown_unless_the_checks_refuse_the_text(template):
    pieces = template.split("{n}")
    numbers = [str(101 + index) for index in range(len(pieces) - 1)]
    markdown = "".join(map(str.__add__, pieces, [*numbers, ""], strict=True))
    outputs = [to_html(markdown), to_lms_html(markdown, lambda name, alt: "")]
    try:
        check_markdown(markdown)
    except DocumentError:
        return
    assert all(number in output for number in numbers for output in outputs)
