import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_engine.documents import (
    DocumentError,
    check_markdown,
    html,
    list_figure_names,
    to_html,
    to_inline_html,
    to_lms_html,
    to_text,
)
from bayes_engine.documents.parser import parse_markdown
from bayes_engine.documents.render_cache import render_markdown
from bayes_engine.plots import Chart, Layer, Plot


def test_a_formula_becomes_mathml_with_its_own_numbers():
    assert "<mfrac><mn>9</mn><mn>14</mn></mfrac>" in to_html(r"$\frac{9}{14}$")
    assert "<mfrac><mn>0.25</mn><mn>3</mn></mfrac>" in to_html(r"$\frac{0.25}{3}$")


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script>",
        r"$\text{<script>alert(1)</script>}$",
        r"$\unknown{<script>}$",
        "`<script>`",
        "[x](javascript:alert(1))",
        "[x](/logout)",
        "![x](https://example.org/a.png)",
        '![<img src="x">](figure:a)',
        r"$\color{red} x$ $$\begin{aligned}a&=b\end{aligned}$$",
        "| a |\n|--:|\n| <img> |",
    ],
)
def test_no_text_becomes_a_script_an_image_a_local_link_or_a_style(markdown):
    assert not re.search(r"<script|<img|<a | style=", to_html(markdown))


def test_an_escaped_dollar_and_a_bare_percent_are_literal():
    assert to_html(r"From \$5 to \$10") == "<p>From $5 to $10</p>"
    assert to_text("$95% + x$") == "95 per cent plus x"


def test_tables_and_display_maths_scroll_by_keyboard():
    assert to_html("$$x$$\n\n| a |\n|---|\n| 1 |").count('tabindex="0"') == 2


def test_inline_html_has_no_paragraph():
    assert to_inline_html("The *mean*") == "The <em>mean</em>"


def test_a_figure_is_drawn_by_name():
    plots = {"curve-2": Plot([Chart([Layer("line", [0, 1], [0, 1])])], "A rising line")}
    assert "A rising line" in to_html("![A line](figure:curve-2)", plots.__getitem__)
    assert list_figure_names("![A line](figure:curve-2)") == ("curve-2",)


def test_an_lms_gets_latex_for_mathjax():
    assert to_lms_html("$a<5%$", lambda name, alt: "") == r"<p>\(a&lt;5\%\)</p>"


@pytest.mark.parametrize(
    ("latex", "words"),
    [
        (r"P(D \mid +)", "P (D given plus)"),
        (r"\frac{a + 1}{b}", "(a plus 1) over b"),
        (r"\bar x \le \sigma_0^2", "x bar is at most sigma sub 0 squared"),
        (r"\binom{10}{7}", "(10 choose 7)"),
    ],
)
def test_formulas_are_spoken(latex, words):
    assert to_text(f"${latex}$") == words


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        (r"$\frak1{2} \nonsense 17$", r"nonsense 17\$ cannot be typeset"),
        (r"$\frac{1}{2$", "cannot be typeset"),
        ("It costs $5.", "no partner"),
        ("From $5 to $10.", "dollar sign"),
        ("| a | b |\n|---|---|\n| 1 | 2 | 3 |", "has 3 cells"),
        ("![x](/etc/passwd)", "cannot be shown"),
        ("[x](mailto:a@example.org)", "https"),
        ("$" + r"\sqrt{" * 200 + "x" + "}" * 200 + "$", "cannot be typeset"),
        ("x" * 50_001, "limit"),
        ("*" * 2000 + "x" + "*" * 2000, "nested"),
        ("|a" * 60 + "|\n" + "|-" * 60 + "|\n" + "|1|\n" * 90, "cells"),
    ],
    ids=range(11),
)
def test_check_markdown_names_the_cause(markdown, cause):
    with pytest.raises(DocumentError, match=cause):
        check_markdown(markdown)


PIECES = [
    *(
        "1",
        "2",
        "12",
        "0.25",
        "007",
        ".",
        ". ",
        " ",
        "\n",
        "\n\n",
        "$",
        "$$",
        "^",
        "_",
        "{",
        "}",
        "x",
        "-",
        "*",
    ),
    *(r"\frac", r"\sqrt[", "]", r"\mathbf", r"\text", "&#", ";", "|", "`", r"\times ", "![a](figure:f", ")"),
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from(["{}", "${}$"]))
def test_the_render_cache_never_changes_the_result(text, frame):
    markdown = frame.format(text)
    assert render_markdown(markdown, html.PAGE_WRITER.write_node) == html.PAGE_WRITER.write_node(
        parse_markdown(markdown)
    )


def test_punctuation_stays_on_the_line_of_its_formula():
    html = to_html("Take $a$ and **$b$,** then ($c$). Show $$d$$.")
    assert re.findall("</math>(.*?)</span>", html) == ["", ",", ").", ""]
    wrapping = to_html(r"So $p = 0.2 \times 0.333 + 0.4 \times 0.555 + 0.4 \times 0.112 = 0.333$. Next")
    assert "<mn>0.333</mn><mtext>.</mtext></mrow></math></span> Next" in wrapping
