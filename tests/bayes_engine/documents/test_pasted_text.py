"""Spaces, dollar signs, asterisks and brackets of pasted text are preserved on the page and on paper."""

import re
import unicodedata

import pytest

from bayes_engine.documents import DocumentError, check_markdown, to_html, to_lms_html, to_typst
from tests.bayes_engine.documents.test_fidelity import RENDERERS


@pytest.mark.parametrize("medium", RENDERERS)
@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"$\text{95\% interval}$", "95% interval"),
        (r"$\text{R \& D}$", "R & D"),
        (r"$\text{a \$ b \# c \_ d \{ e \} f}$", "a $ b # c _ d { e } f"),
        (r"$\textbf{95% CI}$", "95% CI"),
        (r"$\mbox{a \textit{5\% risk} of $x$}$", "5% risk"),
        (r"$\fbox{5\% level}$", "5% level"),
        (r"$\text{p_value of R & D #2}$", "p_value of R & D #2"),
        (r"$\text{ages 5--10}$", "ages 5–10"),
        ("Take E[X](1-p) and f''(x).", "E[X](1-p) and f''(x)"),
    ],
)
def test_text_keeps_its_spaces_and_signs(markdown, expected, medium):
    check_markdown(markdown)
    assert expected in " ".join(unicodedata.normalize("NFKC", RENDERERS[medium](markdown)).split())


def test_an_lms_gets_escapes_outside_the_text_command():
    expected = r"<p>\({\text{95}\%\text{ interval}}\)</p>"
    assert to_lms_html(r"$\text{95\% interval}$", lambda name, alt: "") == expected


@pytest.mark.parametrize(
    ("latex", "space_count"),
    [
        ("P(no disease | positive test)", 2),
        (r"\mathrm{base rate}", 1),
        ("10 log n", 2),
        (r"2 n p \alpha x \cdot abc", 0),
        (r"\begin{array}{ccc ccc} 1 \end{array}", 0),
    ],
)
def test_words_in_a_formula_are_separated(latex, space_count):
    check_markdown(f"${latex}$")
    assert to_html(f"${latex}$").count("<mspace width") == space_count


@pytest.mark.parametrize(
    "markdown",
    [
        "($5 cm$)",
        "$2 dx dy$",
        "($(0, 1]$)",
        "($[0, 1)$)",
        "$P($heads$)$",
        r"$2 \times prior odds$",
        "$1 - P(no rain)$",
        r"$\Var(X) + \Cov(X, Y) + \E[X] + \pmb{x} + \sfrac{1}{2}$",
        r"$5 % + p% + \text{5 % off}$",
    ],
)
def test_ordinary_formulas_pass_the_checks(markdown):
    check_markdown(markdown)
    assert "<math" in to_html(markdown)


@pytest.mark.parametrize(
    "markdown",
    [
        "n *p*(1-p)",
        "n *p* (1-p)",
        "rate *p*(1-p)",
        "2 *3* 4",
        "a *b + c* d",
        "x *y - 1* a",
        "A *B/C* I",
        "a *b + 0.25* 100",
        "2 *b + c* a",
        "5 *4 *3 and 3* 4* 5",
        "x^*, y^*",
        "(a+b) *(c+d)*(e+f)",
        "theta *x*y",
        "prior *likelihood*2",
        "x **2 + y**2",
        "(x)_i and mu_ = 3",
    ],
)
def test_operators_are_not_emphasis(markdown):
    check_markdown(markdown)
    assert to_html(markdown) == f"<p>{markdown}</p>"
    assert markdown in RENDERERS["paper"](markdown)


@pytest.mark.parametrize(
    "markdown",
    [
        "the *p*-value of the *n*th test",
        "a *t*(18) law",
        "(a) *P*(A)",
        "*p*(x) *p*(y)",
        "n *independent* trials",
        "Toss 10 *more* (fair) coins",
        "Given B *P*(A) is",
        "In 2020 **12** were ill",
        "under *H*0",
        "within 2 *SD*s",
        "a *t* 95% interval",
        "a *n + 1* rule",
        "in 2020 *n* a day",
        "a *well-known* a priori",
        "a *t-test* I ran",
    ],
)
def test_emphasis_beside_an_operand_is_emphasis(markdown):
    assert "*" not in to_html(markdown)


@pytest.mark.parametrize("latex", ["P(A|B)", "P(rain)", "f(x, y)", "x - y", "n!", "np", "2x", "A|B"])
def test_backslash_brackets_in_a_sentence_delimit_a_formula(latex):
    assert to_html(rf"Then \[{latex}\] holds.") == to_html(f"Then $${latex}$$ holds.")
    assert to_typst(rf"Then \[{latex}\] holds.") == to_typst(f"Then $${latex}$$ holds.")


@pytest.mark.parametrize(
    "text",
    [
        "[1]",
        "[1-3]",
        "[sic]",
        "[2 marks]",
        "[95% CI]",
        "[a-1, a+1]",
        "E[X|Y]",
        "x[i+1]",
        "Var[X^2]",
        "[Hint: use f(x)]",
    ],
)
def test_escaped_brackets_are_text(text):
    escaped = re.sub(r"[\[\]]", r"\\\g<0>", text)
    assert to_html(f"See {escaped} here.") == f"<p>See {text} here.</p>"


@pytest.mark.parametrize("latex", ["x = 1 % prior mean\n+ 2", "x = 1\n% + 3\n+ 2", "x = %\n2"])
def test_a_latex_comment_is_refused(latex):
    with pytest.raises(DocumentError, match="comment"):
        check_markdown(f"$${latex}$$")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("x y\n1.5 2\n3 -4\nFind r.", "x y<br>1.5 2<br>3 -4<br>Find r."),
        ("Find\n(a) the mean\n(b) the mode", "Find<br>(a) the mean<br>(b) the mode"),
        ("As in part\n(a) and\n12 more", "As in part\n(a) and\n12 more"),
    ],
)
def test_data_rows_and_labelled_parts_keep_their_lines(markdown, expected):
    assert to_html(markdown) == f"<p>{expected}</p>"


def test_a_ruled_array_is_printed_with_its_outer_rules_and_no_empty_row():
    markdown = r"$$\begin{array}{|c|c|} \hline 1 & 2 \\ \hline 3 & 4 \\ \hline \end{array}$$"
    assert "vline:(0,1,2,),hline:(0,1,2,)),1,2;3,4)" in to_typst(markdown)
    assert "4" in RENDERERS["paper"](markdown)
    html = to_html(markdown)
    assert (html.count("<mtr"), html.count("rule-bottom")) == (2, 2)


def test_currency_signs_do_not_merge_table_cells():
    html = to_html("| Cost ($) | Gain ($) |\n|--|--|\n| $5 | 7$ |")
    assert re.findall(r">([^<>]+)</t[hd]>", html) == ["Cost ($)", "Gain ($)", "$5", "7$"]
