from dataclasses import replace

import pytest

from bayes_engine.checks import check_problem
from bayes_engine.checks.marking import find_marking_errors
from bayes_engine.marking_scheme import AcceptedRange
from bayes_practice.cli import main
from tests.bayes_engine.factories import (
    VALID_FIELDS,
    make_calculation,
    make_choice_problem,
    make_problem,
    make_source,
    make_steps,
)

QUESTION = VALID_FIELDS["question"]
THREE = '["one", "two", "three"][k]'


def make_mistake(value, feedback="No."):
    return [{"name": "slip", "replace": {"mean": value}, "feedback": feedback}]


def describe_errors(problem, draws=60):
    return " / ".join(str(error) for error in check_problem(problem, draws).errors)


def test_valid_files_pass():
    assert describe_errors(make_problem(require=["prior_tail(BetaBinomial(n, a, b), x) > 0.01"]), 1000) == ""
    assert describe_errors(make_choice_problem(THREE, {"one": "aa", "two": "bb", "three": "cc"}), 1000) == ""


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"mistake": make_mistake("mean + 0.0001")}, "the mistake slip is too near the key"),
        (
            {"mistake": make_mistake("x / n", "Try <<top / (a + b + n)>>.")},
            "mistake[1].feedback: gives the key away",
        ),
        (
            {"step": make_steps(early="(a + x) / (a + b + n)", mean="early")},
            "step[1].show: gives the key away",
        ),
        (
            {"step": make_steps(mean="(a + x) / (a + b + n) * (a - 2) / (a - 2)")},
            "step[1].value: division by zero",
        ),
        ({"question": QUESTION + " a>>"}, "question: leaves a stray >>"),
        ({"question": QUESTION + r" \theta"}, r"question: shows the raw LaTeX \theta"),
        ({"question": QUESTION + r" $\frac{1}$"}, "cannot be typeset"),
        ({"question": QUESTION + " $x"}, "has no partner"),
        ({"question": QUESTION + " 0.30000000000000004"}, "unrounded number 0.30000000000000004"),
        ({"question": QUESTION + " <<a / 7>>"}, "question: shows the unrounded number"),
        ({"question": QUESTION + " <<a / 8 | fixed(1)>>"}, "the key must follow from what is shown"),
        ({"question": "<<a>> <<b>> <<x>>"}, "question: never shows n"),
        ({"figure": [{"alt": "$\\theta$", "range": "[0, 1]"}]}, "figure[1]: shows the raw LaTeX"),
        (
            {"example": [{"given": {"a": 2, "b": 2, "x": 7, "n": 10}, "key": 0.6431}]},
            "example[1].key: is 0.6431",
        ),
        ({"require": ["a == 2 and b == 2"]}, "over 97% of draws are rejected"),
    ],
)
def test_a_broken_file_is_caught(changes, error):
    assert error in describe_errors(make_problem(**changes))


@pytest.mark.parametrize(
    ("problem", "error"),
    [
        (
            make_problem(draw=VALID_FIELDS["draw"] | {"a": 2, "b": 9, "n": "integer(8, 25)"}),
            "distinct sets of numbers",
        ),
        (make_problem(answer={"kind": "probability", "decimals": 2}, mistake=None), "aim for 5% or less"),
        (make_problem(mistake=make_mistake("2 + mean")), "mistake.slip: never came up"),
        (
            make_calculation(
                {"kind": "integer"}, {"k": "integer(100, 9000)"}, None, "<<k>>", key="7 + mod(k, 3)"
            ),
            "aim for 30% or less",
        ),
        (
            make_choice_problem('"one" if k < 3 else "two"', {"one": "a", "two": "b", "six": "c"}, False),
            "position A wins",
        ),
        (
            make_choice_problem('"one" if k < 3 else "two"', {"one": "a", "two": "b", "six": "c"}),
            "the text 'a' wins",
        ),
        (
            make_choice_problem(
                THREE,
                {id: f'{id}<<"!!!" if k == {k} else "">>' for k, id in enumerate(["one", "two", "three"], 1)},
            ),
            "the longest option wins",
        ),
    ],
)
def test_a_guessable_problem_is_caught(problem, error):
    assert error in describe_errors(problem, 1000)


@pytest.mark.parametrize(
    ("scheme", "error"),
    [
        ({"accepted_ranges": (AcceptedRange(0.64285, 0.64286),)}, "gives 0.643, which is marked wrong"),
        ({"accepted_ranges": (AcceptedRange(0.6, 0.8),)}, "which is marked right"),
        ({"mistakes": {"ignores-prior": 0.7, "twin": 0.7}}, "not recognised"),
    ],
)
def test_a_wrong_mark_is_caught(scheme, error):
    variant = make_problem().given(a=2, b=2, x=7, n=10)
    broken = replace(variant, scheme=replace(variant.scheme, **scheme))
    assert any(error in str(actual) for actual in find_marking_errors(broken))


def test_the_command_fails_on_an_error_and_names_the_file(tmp_path, capsys):
    (tmp_path / "good.toml").write_text(make_source())
    (tmp_path / "bad.toml").write_text(make_source(level=9))
    assert main(["check-problems", str(tmp_path / "good.toml"), "--draws", "30"]) == 0
    assert main(["check-problems", str(tmp_path / "bad.toml")]) == 1
    assert "bad.toml: level: should be less" in capsys.readouterr().out


def test_show_prints_a_variant_or_suggests_a_slug(capsys):
    assert main(["show", "beta-mean", "--seed", "7"]) == 0
    assert "**Answer:**" in capsys.readouterr().out
    assert main(["show", "beta-maen"]) == 1
    assert "did you mean beta-mean?" in capsys.readouterr().err
