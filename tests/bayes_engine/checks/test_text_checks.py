"""The checks on authors' text, in each field and from each entry point."""

from xml.etree.ElementTree import fromstring

import pytest

from bayes_engine.checks import check_problem
from bayes_engine.documents import to_html
from bayes_engine.plots import Chart, Layer, Plot
from bayes_engine.plots.svg import to_svg
from bayes_practice.cli import main
from exports.pdf.renderer import find_print_error
from practice.authoring import checks
from practice.models import CourseProblem, Revision
from tests.bayes_engine.factories import VALID_FIELDS, make_problem, make_source

WIDE_MATRIX = r"\begin{pmatrix}" + r" \\ ".join([" & ".join(["10.25"] * 24)] * 2) + r"\end{pmatrix}"
FIGURE = {"alt": "A line", "range": "[0, 1]", "layers": [{"y": "axis"}], "place": "question"}


def get_errors(draws=3, **changes):
    report = check_problem(make_problem(**changes), draws, print_check=find_print_error)
    return {error.field: error.cause for error in report.errors}


def make_changes(field, text):
    first_step, last_step = VALID_FIELDS["step"]
    return {
        "question": {"question": f"{VALID_FIELDS['question']}\n\n{text}"},
        "closing": {"closing": text},
        "step[1].ask": {"step": [first_step | {"ask": text}, last_step]},
        "step[2].show": {"step": [first_step, last_step | {"show": text}]},
        "mistake[1].feedback": {"mistake": [VALID_FIELDS["mistake"][0] | {"feedback": text}]},
    }[field]


@pytest.mark.parametrize(
    "field", ["question", "closing", "step[1].ask", "step[2].show", "mistake[1].feedback"]
)
@pytest.mark.parametrize(
    ("text", "cause"),
    [(WIDE_MATRIX, "too wide to print"), ("$5-$10", "dollar sign")],
    ids=["matrix", "price"],
)
def test_a_refusal_names_the_field_but_the_problem_still_loads_and_renders(field, text, cause):
    assert cause in get_errors(**make_changes(field, text))[field]
    make_problem(**make_changes(field, text)).draw(0).render_all()


def test_the_longest_text_of_all_draws_is_test_printed():
    row = '<<join(rep(10.25, 24 if a == 12 else 2), " & ")>>'
    closing = rf"\begin{{pmatrix}} {row} \\ {row} \end{{pmatrix}}"
    assert "closing" not in get_errors(draws=1, closing=closing)
    assert "too wide" in get_errors(draws=60, closing=closing)["closing"]


def test_a_character_that_no_font_has_is_refused():
    assert "U+10FFFD" in get_errors(closing="Done \U0010fffd")["closing"]


def test_the_command_makes_test_prints(tmp_path, capsys):
    text = make_source(closing=WIDE_MATRIX)
    (path := tmp_path / "wide.toml").write_text(text)
    assert main(["check-problems", str(path), "--draws", "2"]) == 1
    assert "closing: It cannot be printed." in capsys.readouterr().out


def test_publishing_makes_test_prints(monkeypatch):
    monkeypatch.setattr(checks, "FULL_DRAW_COUNT", 2)
    revision = Revision(source=make_source(closing=WIDE_MATRIX), problem=CourseProblem(slug="wide"))
    _, summary = checks.check_revision(revision, lambda completed, total: None)
    assert [(error.field, "too wide" in error.cause) for error in summary.errors] == [("closing", True)]


def test_instructions_that_are_too_wide_stop_the_printing_with_the_cause(tmp_path, capsys):
    path = tmp_path / "set.toml"
    path.write_text(f"title = 'Wide'\ninstructions = '{WIDE_MATRIX}'\nproblems = ['beta-mean']\n")
    assert main(["print", str(path), "--versions", "1", "--out", str(tmp_path / "out")]) != 0
    assert "too wide" in "".join(capsys.readouterr())
    assert list(tmp_path.glob("out/papers/*.pdf")) == []


def test_plain_text_fields_refuse_markup():
    assert "plain text" in get_errors(title=r"The mean of $\theta$")["title"]
    assert "comment" in get_errors(title="A mean <!-- easy -->")["title"]
    assert "plain text" in get_errors(figure=[FIGURE | {"x_label": r"\(p\)"}])["figure[1]"]
    assert get_errors(title="From $5 to $10", figure=[FIGURE | {"x_label": "Cost ($)"}]) == {}


def test_a_comment_is_removed_with_its_placeholders():
    variant = make_problem(
        figure=[FIGURE | {"alt": "A line <!-- <<a>> -->"}], closing="Done<!-- <<mean>> -->."
    ).draw(0)
    assert (variant.closing, variant.render_figure("f1").alt) == ("Done.", "A line")
    question = VALID_FIELDS["question"].replace("<<x>>", "some <!-- <<x>> -->")
    assert "never shows x" in get_errors(question=question)["question"]


@pytest.mark.parametrize("frame", ["${}$", r"\({}\)", r"\[ {} \]", r"\begin{{align*}}{}\end{{align*}}"])
def test_numbers_are_written_as_latex_inside_every_delimiter(frame):
    closing = make_problem(closing=frame.format("<<0.0000001>>") + " and <<0.0000001>>").draw(0).closing
    assert closing == frame.format(r"1 \times 10^{-7}") + " and 1 × 10⁻⁷"


def test_brackets_in_a_figures_description_stay_text():
    assert "<p>On [0, 1/2]</p>" in to_html(
        make_problem(figure=[FIGURE | {"alt": "On [0, 1/2]"}]).draw(0).statement
    )


def test_a_figure_grows_to_hold_a_wide_label():
    plot = Plot([Chart([Layer("line", [0, 1], [0, 1])], title="W" * 45)], "A line")
    left, _, width, _ = map(float, fromstring(to_svg(plot, "print")).get("viewBox").split())
    assert left + width > 45 * 12.5
