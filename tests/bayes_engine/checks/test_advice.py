"""Which findings block an instructor's own problem, and which are only advice."""

import pytest

from bayes_engine.checks import check_problem
from bayes_practice.cli import main
from tests.bayes_engine.factories import VALID_FIELDS, make_problem, make_source, make_steps

QUESTION = VALID_FIELDS["question"]
FIXED = {"draw": None, "mistake": None, "question": "Find it.", "step": make_steps(mean="0.375")}
LOW_VARIETY = {"draw": VALID_FIELDS["draw"] | {"a": 2, "b": 9, "n": 20, "x": "integer(3, 8)"}}


def make_mistake(value, feedback):
    return [{"name": "slip", "replace": {"mean": value}, "feedback": feedback}]


def join_findings(findings):
    return " / ".join(map(str, findings))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"step": make_steps(mean="0.375 + 0 * (a + b + n + x)"), "mistake": None},
            "the key is the same for every student",
        ),
        (LOW_VARIETY, "distinct sets of numbers"),
        (LOW_VARIETY, "aim for 5% or less"),
        ({"step": make_steps(mean="x / x + 0 * (a + b + n)"), "mistake": None}, "a trivial guess is right"),
        ({"step": [{"name": "mean", "value": "(a + x) / (a + b + n)"}]}, "step[1].ask: is missing"),
        ({"question": QUESTION + " It costs $5."}, "has no partner"),
        ({"question": QUESTION + r" \theta"}, "shows the raw LaTeX"),
        ({"closing": "So n >> 1."}, "leaves a stray >>"),
    ],
)
def test_advice_is_an_error_only_by_the_strict_standard(changes, expected):
    problem = make_problem(**changes)
    report = check_problem(problem, 40, is_strict=False)
    assert report.errors == []
    assert expected in join_findings(report.advice)
    assert expected in join_findings(check_problem(problem, 40).errors)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"example": [{"given": {"a": 2, "b": 2, "x": 7, "n": 10}, "key": 0.7}]}, "example[1].key"),
        ({"question": "<<a>> <<b>> <<x>>"}, "never shows n"),
        ({"question": QUESTION + " $5, and $$p^12$$"}, "Put the number in {braces}"),
        ({"question": QUESTION + " $5 <!-- the key"}, "never closed"),
        ({"mistake": make_mistake("x / n", "Try <<top / (a + b + n)>>.")}, "gives the key away"),
        (FIXED | {"mistake": make_mistake("0.6", "It is 37.5%.")}, "feedback: gives the key away"),
        ({"require": ["x > n"]}, "the condition x > n fails"),
    ],
)
def test_a_wrong_grade_a_leak_or_a_failed_draw_is_always_an_error(changes, expected):
    assert expected in join_findings(check_problem(make_problem(**changes), 10, is_strict=False).errors)


def test_a_hint_may_repeat_a_key_that_the_question_prints():
    steps = make_steps(prior="0.37", mean="prior")
    problem = make_problem(**FIXED | {"question": "The prior is 0.37.", "step": steps})
    assert check_problem(problem).errors == []


def test_the_command_passes_advice_unless_it_is_strict(tmp_path, capsys):
    (path := tmp_path / "narrow.toml").write_text(make_source(**LOW_VARIETY))
    assert main(["check-problems", str(path), "--draws", "40"]) == 0
    assert f"advice: {path}: draw: 40 draws gave only" in capsys.readouterr().out
    assert main(["check-problems", str(path), "--draws", "40", "--strict"]) == 1
    assert "ERROR narrow" in capsys.readouterr().out
