from collections import Counter
from decimal import Decimal

import pytest

from bayes_engine.problem_sets import SetError, dump_set, parse_set, pick_problems

FULL = b"""
title = "Week_3 & 95% #1"
instructions = '''Show your **working** for $\\theta$.
No phones.'''
problems = [
    "beta-mean",
    { problem = "beta-map", points = 2.5 },
    { pool = ["a", "b", "c", "d"], pick = 2, points = 3 },
]
[paper]
size = "letter"
large_print = true
"""


def test_the_smallest_set_is_a_title_and_slugs():
    problem_set = parse_set(b'title = "A"\nproblems = ["x", "y", "x"]', "set.toml")
    assert (problem_set.names, problem_set.total_points) == (("x", "y"), 3)


def test_a_set_survives_saving_and_loading():
    problem_set = parse_set(FULL, "set.toml")
    assert problem_set.total_points == Decimal("9.5")
    assert parse_set(dump_set(problem_set).encode(), "again.toml") == problem_set


def test_a_file_saved_on_windows_reads_the_same():
    assert parse_set(b"\xef\xbb\xbf" + FULL.replace(b"\n", b"\r\n"), "a") == parse_set(FULL, "a")


def test_keywords_and_slugs_may_be_in_any_case():
    shouted = FULL.replace(b'"letter"', b'"Letter"').replace(b"beta-mean", b"Beta-Mean")
    assert parse_set(shouted, "a") == parse_set(FULL, "a")
    assert parse_set(b'title = "A"\nproblems = ["Mine.TOML"]', "a").names == ("Mine.TOML",)


def test_pools_give_distinct_problems_evenly_and_repeatably():
    problem_set = parse_set(FULL, "set.toml")
    picks = [[pick.name for pick in pick_problems(problem_set, seed)] for seed in range(400)]
    assert all(names[:2] == ["beta-mean", "beta-map"] and len(set(names)) == 4 for names in picks)
    assert all(160 < count < 240 for count in Counter(n for names in picks for n in names[2:]).values())
    assert pick_problems(problem_set, 7) == pick_problems(problem_set, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('problems = ["beta-mean"]', "title: this field is required"),
        ('title = "A"\nproblem = ["beta-mean"]', "problem: there is no such field"),
        ('title = "A"\nproblems = []', "problems: name at least one"),
        ('title = "A"\nproblems = "beta-mean"', "problems: write a list"),
        ('title = "A"\nproblems = ["beta-maen"]', 'problems[1]: there is no problem "beta-maen"; did you'),
        ('title = "A"\nproblems = [{pool = ["a"], pick = 2}]', "problems[1]: cannot pick 2 from a pool of 1"),
        ('title = "A"\nproblems = [{points = 2}]', "problems[1]: give either problem or pool"),
        ('title = "A"\nproblems = [{problem = "a", points = nan}]', "problems[1].points: "),
        ('title = "A"\nproblems = ["a"]\npaper = {size = "a3"}', "paper.size: Input should be 'a4'"),
        ('title = "A"\nproblems = ["a"]\ninstructions = "Pay $5"', "instructions: The $"),
        ('title = "A', "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 200_001, "a set file holds at most"),
    ],
    ids=range(13),
)
def test_an_error_names_the_file_the_field_and_the_cause(text, message):
    with pytest.raises(SetError) as raised:
        parse_set(text.encode(), "week.toml", known_slugs=["beta-mean"])
    assert str(raised.value).startswith(f"week.toml: {message}")
