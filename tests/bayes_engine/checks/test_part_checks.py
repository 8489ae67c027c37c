"""The checks on problems with parts."""

import pytest

from bayes_engine.checks import check_problem
from bayes_engine.problems import follow_through
from bayes_practice.cli import main
from tests.bayes_engine.factories import make_problem, make_steps
from tests.parts import STUDY_SOURCE, parse_study

MEAN = "<<(a + x) / (a + b + n) | fixed(4)>>"
ODDS = "<<(a + x) / (b + n - x)>>"
EXAMPLE = "[[example]]\ngiven = { a = 4, b = 6, n = 20, x = 14 }\n"


def describe_errors(source=STUDY_SOURCE, draws=12):
    return " / ".join(map(str, check_problem(parse_study(source), draws, is_strict=False).errors))


def test_a_valid_problem_with_an_example_for_each_part_passes():
    assert describe_errors(f"{STUDY_SOURCE}{EXAMPLE}key = {{ mean = 0.6, odds = 1.5, bet = 'yes' }}") == ""


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("{ odds = 1.6 }", "example[1].key.odds: is 1.6, but the steps give 1.5"),
        ("{ odd = 1.5 }", "example[1].key.odd: is not a part; did you mean odds?"),
        ("0.6", "example[1].key: must be a table"),
    ],
)
def test_an_example_is_checked_part_by_part(key, expected):
    assert expected in describe_errors(f"{STUDY_SOURCE}{EXAMPLE}key = {key}", 1)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "Find the odds",
            f"The mean is {MEAN}. Find the odds",
            "part[2].question: gives the key of part mean away",
        ),
        ('text = "Yes"', f'text = "Yes, {MEAN}"', "part[3].option[1].text: gives the key of part mean away"),
        ("are the odds against", f"ignore {MEAN}", "mistake[2].feedback: gives the key of part mean away"),
        ("chance of a failure?", f"complement of {MEAN}?", "step[3].ask: gives the key of part mean away"),
        ("The mean is <<mean>>", f"The odds are {ODDS}", "step[2].show: gives the key of part odds away"),
        ("Find the odds", "Find $$p^12$$, the odds", "part[2].question: The formula"),
        ("The prior is", "$$p^12$$ The prior is", "coin-study.toml: question: The formula"),
        ("give <<x>> successes", "give some successes", "part[1].question: never shows x"),
    ],
)
def test_an_error_in_any_part_is_found(old, new, expected):
    assert expected in describe_errors(STUDY_SOURCE.replace(old, new))


def test_guessability_is_judged_for_each_part():
    source = STUDY_SOURCE.replace("'yes' if odds > 1 else 'no'", "'yes' if odds > 0 else 'no'")
    advice = check_problem(parse_study(source), 40, is_strict=False).advice
    assert {finding.field for finding in advice if "wins 100%" in finding.cause} == {"part[3].option"}


def test_a_mistake_that_costs_a_later_part_is_found(monkeypatch):
    monkeypatch.setattr(follow_through.FollowThroughMarker, "iter_carried_variants", lambda *_: [])
    assert "mistake.ignores-prior: also costs part odds" in describe_errors()


def test_a_trivial_answer_that_earns_later_credit_is_found(monkeypatch):
    for name in ("can_carry_answer", "_is_fair"):
        monkeypatch.setattr(follow_through, name, lambda *_: True)
    assert "part[1]: the trivial answer" in describe_errors()


def test_show_prints_the_marking_of_each_part(tmp_path, capsys):
    (path := tmp_path / "study.toml").write_text(STUDY_SOURCE)
    assert main(["show", str(path), "--seed", "1"]) == 0
    mean, odds, _ = capsys.readouterr().out.split("### (")[1:]
    assert mean.startswith("a) mean, worth 2\n\nAccepted: ")
    assert "- inverted gives" in odds


@pytest.mark.parametrize(
    ("answer", "key", "mistake", "later_key"),
    [
        ({"kind": "distribution"}, "Beta(p, q)", "Beta(p + 3, q)", "p / (p + q)"),
        ({"kind": "interval"}, "[p, q]", "[p - 30, q]", "q / p"),
        ({"kind": "table"}, "[p, q] / 7", "[q, p] / 7", "first[1] / sum(first)"),
        (
            {"kind": "expression", "variables": {"t": [0, 1]}},
            "expression(p * t + q, t)",
            "expression(q * t + p, t)",
            "value_at(first, 0.3)",
        ),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_follow_through_is_checked_from_every_type_of_answer(answer, key, mistake, later_key, monkeypatch):
    problem = make_problem(
        answer=None,
        question="<<a>> and <<b>>",
        draw={"a": "integer(12, 30)", "b": "integer(41, 60)"},
        part=[
            {"name": "first", "question": "First?", "answer": answer},
            {"name": "second", "question": "Second?", "answer": {"kind": "number"}},
        ],
        step=make_steps(p="a + 107", q="b + 129", first=key, second=later_key),
        mistake=[{"name": "slip", "replace": {"first": mistake}, "feedback": "No."}],
    )
    assert check_problem(problem, 3, is_strict=False).errors == []
    monkeypatch.setattr(follow_through.FollowThroughMarker, "iter_carried_variants", lambda *_: [])
    assert [error.field for error in check_problem(problem, 3, is_strict=False).errors] == ["mistake.slip"]
