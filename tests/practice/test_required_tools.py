"""The tools that the library lists for a problem."""

import pytest

from bayes_engine import bank
from practice.rules import get_required_tools
from tests.bayes_engine.factories import make_calculation


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("7 / 3", "hand"),
        ("qbeta(0.9, 7, 3)", "calculator"),
        ("integrate(exp(-u^3), u, 0, 2)", "sampler"),
        ("uniroot(u^3 + u - 7, u, 0, 5)", "sampler"),
    ],
)
def test_a_numerical_method_requires_software(formula, expected):
    assert get_required_tools(make_calculation({"kind": "number"}, result=formula)) == expected


@pytest.mark.parametrize(
    ("slug", "expected"),
    [("error-base-rate", "paper"), ("criticise-a-check", "written"), ("write-a-sampler", "sampler")],
)
def test_only_a_problem_without_an_auto_graded_part_is_labelled_by_its_answer(slug, expected):
    assert get_required_tools(bank()[slug]) == expected
