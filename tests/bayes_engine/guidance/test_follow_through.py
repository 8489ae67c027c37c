"""A walkthrough carries a plausible slip forward, and does not check the answer to another variant."""

from statistics import mean

import pytest

from bayes_engine import bank, read_answer
from bayes_engine.guidance import Walkthrough
from benchmarks.follow_through import (
    draw_variants,
    format_entry,
    is_answer_confirmed,
    list_walkthrough_problems,
)
from tests.bayes_engine.factories import make_calculation
from tests.practice.samples import SCREENING

# The steps are 0.1218 (ill), 0.1462 (healthy) and 0.268 (positive).
VARIANT = SCREENING.given(prevalence=0.14, sensitivity=0.87, specificity=0.83)


def get_outcomes(variant, *entries):
    return [step.outcome for step in Walkthrough(variant, entries).steps]


def test_practice_rarely_confirms_a_graded_answer_anywhere_in_the_bank():
    rates = {}
    for problem in list_walkthrough_problems():
        graded, practice = (draw_variants(problem, 4, graded=graded) for graded in (True, False))
        rates[problem.slug] = mean(is_answer_confirmed(one, other) for one in practice for other in graded)
    assert len(rates) >= 66
    assert mean(rates.values()) < 0.015
    assert {slug: rate for slug, rate in rates.items() if rate > 0.25} == {}


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param("0.17", id="named mistake"),
        pytest.param("0.15", id="rounded to two figures"),
        pytest.param("0.14", id="truncated"),
        pytest.param("0.1", id="rounded to one figure"),
        pytest.param("0.1455", id="rounded within the step"),
        pytest.param("0.1642", id="transposed digits"),
        pytest.param("0.162", id="dropped digit"),
        pytest.param("0.11462", id="doubled digit"),
        pytest.param("0.1562", id="digit off by one"),
        pytest.param("0.01462", id="misplaced decimal point"),
        pytest.param("0.8538", id="complement"),
        pytest.param("0.2924", id="doubled"),
        pytest.param("0.7138", id="complement of an operand"),
        pytest.param("0.86", id="omitted factor"),
    ],
)
def test_a_plausible_slip_is_carried_to_the_answer(entry):
    positive = 0.1218 + float(entry)
    walkthrough = Walkthrough(VARIANT, ["0.1218", entry, format_entry(positive)])
    assert [step.outcome for step in walkthrough.steps] == ["right", "slip", "follows"]
    assert walkthrough.is_follow_through(read_answer(f"{0.1218 / positive:.3g}", "probability"))


@pytest.mark.parametrize("entry", ["0.0574", "0.1337", "0.1853", "0.33"])
def test_an_unrelated_value_is_replaced_by_the_right_one(entry):
    walkthrough = Walkthrough(VARIANT, ["0.1218", entry, "0.268"])
    assert [step.outcome for step in walkthrough.steps] == ["right", "unusable", "right"]
    assert walkthrough.steps[1].show == "Healthy and positive: 0.1462."


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["0.1281", "0.1642"], ["slip", "unusable"]),
        (["0.1281", "0.17", "0.2981"], ["slip", "slip", "follows"]),
        (["0.12", "0.15", "0.27"], ["slip", "slip", "follows"]),
        (["0.12", "0.1642", "0.2842"], ["slip", "slip", "follows"]),
    ],
)
def test_only_one_isolated_slip_is_carried_beside_rounding_and_named_mistakes(entries, expected):
    assert get_outcomes(VARIANT, *entries) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("39", "slip"),
        ("41", "slip"),
        ("50", "slip"),
        ("4", "slip"),
        ("37", "slip"),
        ("43", "unusable"),
        ("35", "unusable"),
    ],
)
def test_slips_in_a_count(entry, expected):
    variant = bank()["beta-mean"].given(a=3, b=5, x=37, n=60)
    assert get_outcomes(variant, entry) == [expected]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("0.123, 0.465, 0.789", "slip"),
        ("0.12, 0.46, 0.79", "slip"),
        ("0.877, 0.544, 0.211", "slip"),
        ("0.789, 0.456, 0.123", "slip"),
        ("0.132, 0.465, 0.789", "unusable"),
        ("0.123, 0.291, 0.789", "unusable"),
    ],
)
def test_slips_in_a_list(entry, expected):
    problem = make_calculation(
        {"kind": "number"}, items="[0.123, 0.456, 0.789]", total="sum(items * [1, 2, 3])"
    )
    assert get_outcomes(problem.given(), entry) == [expected]


@pytest.mark.parametrize("entry", ["1e300", "-1e-300", "0"])
@pytest.mark.parametrize("step_value", ["0", "-2.5", "1e-200", "3e200"])
def test_extreme_values_are_marked_without_an_error(step_value, entry):
    variant = make_calculation({"kind": "number"}, first=step_value, last="first * 0 + 7.7").given()
    assert get_outcomes(variant, entry) == ["right" if entry == step_value else "unusable"]


def test_a_walkthrough_opens_when_the_search_for_a_slip_is_too_costly():
    operands = [f"p{index}" for index in range(30)]
    heavy = " + ".join(["sum(sqrt(seq(1, 500) * p0))"] * 4)
    problem = make_calculation(
        {"kind": "number"},
        dict.fromkeys(operands, 0.3),
        first=f"{heavy} + {' + '.join(operands)}",
        last="1 / first",
    )
    assert get_outcomes(problem.given(), "777.7") == ["unusable"]
