"""Students' and graders' text is shown as typed, apart from its formulas."""

import random
import re
from html import unescape
from xml.etree.ElementTree import fromstring

import pytest

from bayes_engine.documents import MAX_WRITTEN_LENGTH, to_written_html, written_text
from bayes_engine.documents.mathml import to_mathml
from bayes_engine.documents.parser import parse_document
from bayes_engine.documents.written_text import MAX_ERROR_COUNT, MAX_FORMULA_COUNT, MAX_FORMULA_LENGTH

FRAGMENTS = [
    *("$", "$$", r"\(", r"\)", r"\[", r"\]", r"\\", r"\$", "```", "word", *"`{}()[]^_&%#*<>|5x"),
    *(r"\frac", r"\text{", r"\begin{align}", r"\end{align}", r"\left(", r"\def", r"\color{red}"),
    *("<script>", "&amp;", r"\href{a}{b}", " ", "\n", "\n\n", "\r\n", "\t", "\0", "\ud800", "é"),
]


def get_visible_text(text):
    return unescape(re.sub(r"<[^>]*>", "", to_written_html(text).html))


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10, or $5-$10.",
        "$5 for x_1 and $6 for x_2",
        "in $ and the gain in $, or $$ and more $$",
        'a*b*c and **bold** and x_1 + x_2 and P(A|B) < 1 > 0 & "so" -- it\'s...',
        "# comment\n\n\n    indented\n\ttab\n1. one\n1. two\n- 3\n> 0.5\n---\n| a | b |\n|---|---|",
        "fit$log_lik = df$y_1^2\nm[[1]]$x <- summary(fit)$coef_a + df$`my col`",
        'grep("^a$", x); gsub("^b$", "\\\\$", y); f <- \\(x) x^2; g <- \\(y) y',
        "cp $DATA_DIR/$name; =$A$1*$B$2",
        "<script>alert(1)</script> <!-- note --> &amp; ![a](https://example.org/a.png) [b](https://example.org)",
        "$ $ and a lone $",
    ],
)
def test_text_without_formulas_stays_as_typed(text):
    rendered = to_written_html(text)
    assert (get_visible_text(text), rendered.errors, rendered.has_markup) == (text, (), False)


@pytest.mark.parametrize(
    ("text", "is_display"),
    [
        ("So $p = 0.2$.", False),
        ("So $ p = 0.2 $.", False),
        ("the $n$th", False),
        ("Beta$(2, 3)$", False),
        ("It costs $5, so $x$ is large", False),
        ("$a +\n\\theta$", False),
        (r"\(\theta\)", False),
        ("$$x^2$$", True),
        ("$$\nx^2\n$$", True),
        (r"so \[0, 1\] is", True),
        ("\\begin{align*}\na &= b \\\\\n&= c\n\\end{align*}", True),
    ],
)
def test_a_formula_is_typeset(text, is_display):
    rendered = to_written_html(text)
    assert (rendered.html.count("<math"), rendered.errors) == (1, ())
    assert ('display="block"' in rendered.html) == is_display


@pytest.mark.parametrize("formula", [r"$\theta < 0.5$", "$x$", "$(a + b)$", "$2n$", "$ x $", r"\(x\)"])
@pytest.mark.parametrize("before", ["It costs $5 and $10, so ", "Pay $1,000 or ", "With fit$x_1 = 2, "])
def test_a_dollar_sign_before_a_formula_does_not_pair_with_it(before, formula):
    assert get_visible_text(before + formula) == before + get_visible_text(formula)
    assert to_written_html(before + formula).html.count("<math") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"So $\thetaa < 1$.", "thetaa"),
        (r"$\def\a{\a}\a$", "defines a command"),
        (r"$a \phantom{b}$", "invisible"),
        (r"$\label{eq}$", "invisible"),
        (r"\begin{align} a &= b", r"No \end{align} follows"),
        (r"\[ a = b", r"No \] follows"),
        pytest.param(r"\[" + "x" * MAX_FORMULA_LENGTH + r"\]", "within 4,000 characters", id="long"),
    ],
)
def test_an_invalid_formula_is_marked_and_explained(text, cause):
    rendered = to_written_html(text)
    assert get_visible_text(text) == text
    assert 'class="doc-error"' in rendered.html
    assert cause in rendered.errors[0].partition("is shown as typed.")[2]


def test_code_has_no_formulas():
    text = "`$a$` and\n```{r echo=FALSE}\n  x <- '$b$'\n\n# end\n```\nafter"
    assert get_visible_text(text) == "`$a$` and\n{r echo=FALSE}  x <- '$b$'\n\n# end\nafter"


def test_only_line_ends_invalid_characters_and_escaped_dollars_are_replaced():
    assert get_visible_text("a\r\nb\0\ud800 \\$x\\$") == "a\nb\ufffd\ufffd $x$"


def test_the_number_of_conversions_is_bounded(monkeypatch):
    calls = []
    monkeypatch.setattr(written_text, "_convert_short_formula", lambda *args: calls.append(args) or "")
    text = "$x$ " * (MAX_WRITTEN_LENGTH // 4)
    assert get_visible_text(text).count("$x$") == MAX_WRITTEN_LENGTH // 4 - MAX_FORMULA_COUNT
    assert len(calls) == MAX_FORMULA_COUNT
    assert "Only the first 1,000 formulas" in to_written_html(text).errors[0]


def test_the_caches_of_problem_texts_are_not_used():
    before = to_mathml.cache_info(), parse_document.cache_info()
    to_written_html("So $q_{17} = 0.31$.")
    assert (to_mathml.cache_info(), parse_document.cache_info()) == before


@pytest.mark.parametrize("seed", range(4))
def test_random_text_gives_inert_well_formed_markup_with_every_word(seed):
    rng = random.Random(seed)
    for fragment_count in [*range(1, 200), MAX_WRITTEN_LENGTH // 3]:
        text = "".join(rng.choices(FRAGMENTS, k=fragment_count))
        rendered = to_written_html(text)
        root = fromstring(rendered.html.replace("<br>", ""))
        for element in root.iter():
            assert element.tag.startswith("m") or element.tag in ("span", "code", "small")
            assert not {"style", "href", "src", "id"} & element.attrib.keys()
        visible = "".join(root.itertext())
        assert (visible.count("5"), visible.count("w")) == (text.count("5"), text.count("w"))
        assert len(rendered.errors) <= MAX_ERROR_COUNT
