"""Working that rounds every operation to four figures is accepted, or the question says not to round."""

import math

import pytest

from bayes_engine import MarkingScheme, bank
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.operation_rounding import ROUNDING_KEY
from bayes_engine.problem_format.step_sequence import make_step_rounder
from bayes_engine.problems.screening import OPERATION_ROUNDING_REASON
from tests.bayes_engine.factories import make_calculation, make_problem

NUMBER = {"kind": "number"}


def round_four(number):
    return float(f"{number:.4g}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 / 3", 1 / 3),
        ("1 / 3 + 1 / 7", 0.3333 + 0.1429),
        ("sqrt(2 / 3) / 7", round_four(math.sqrt(0.6667)) / 7),
        ("-(1 / 3)", -1 / 3),
        ("min(1, (1 / 3) / 7)", 0.3333 / 7),
        ("sum([1, 2] / 3) / 7", 1 / 7),
        ("1 / 3 / 7 if 1 / 3 * 3 == 1 else 0", 0.3333 / 7),
        ("length(seq(0, 1, 1 / 3)) / 7", 4 / 7),
    ],
)
def test_only_intermediate_arithmetic_is_rounded(text, expected):
    formula = Formula(text, SourceLocation("sample")).with_rounded_operations
    assert formula({ROUNDING_KEY: make_step_rounder(round_four)}) == pytest.approx(expected, rel=1e-12)


def test_a_power_of_a_rounded_quotient_is_accepted():
    problem = make_calculation(
        NUMBER, {"a": "integer(200, 900)", "k": "integer(30, 60)"}, result="(a / (a + 3))^k"
    )
    outside_count = 0
    for seed in range(200):
        variant = problem.draw(seed)
        a, k = variant.params["a"], variant.params["k"]
        answer = round_four(a / (a + 3)) ** k
        assert variant.mark(f"{answer:.3g}").outcome == "right"
        assert variant.working_advice.startswith("Keep at least four")
        outside_count += abs(float(f"{answer:.3g}") - variant.key) > 0.001
    assert outside_count


def test_a_draw_in_which_cancellation_amplifies_the_rounding_is_rejected():
    problem = make_calculation(
        NUMBER, {"x": "integer(3, 12)"}, result="x / 7 - x / 7.7 * (1 + (x == 8) / 10.05)"
    )
    reasons = []
    variants = [problem.draw(seed, on_reject=lambda error: reasons.append(str(error))) for seed in range(60)]
    assert OPERATION_ROUNDING_REASON in reasons
    assert 8 not in {variant.params["x"] for variant in variants}


def test_a_problem_that_always_needs_more_figures_is_still_issued_with_a_narrow_range():
    problem = make_calculation(NUMBER, {"n": "integer(200, 900)"}, result="1 - (1 - 1 / 70000)^n")
    variant = problem.draw(1)
    assert variant.instruction.endswith("Do not round until the final answer.")
    restored = problem.restore_variant(variant.params, MarkingScheme.from_json(variant.scheme.to_json()))
    assert restored.instruction == variant.instruction
    (accepted,) = variant.accepted_ranges
    assert accepted.high - accepted.low < variant.key / 50


@pytest.mark.parametrize(
    ("answer", "steps", "has_advice"),
    [
        ({"kind": "integer"}, {"result": "x + 30"}, False),
        (NUMBER, {"top": "x + 30", "result": "top / (top + 7)"}, False),
        (NUMBER, {"share": "x / 7", "result": "share + 2"}, True),
        (NUMBER, {"result": "sqrt(x / 7)"}, True),
        (NUMBER, {"result": "0.375"}, True),
        ({"kind": "integer"}, {"result": "44"}, False),
    ],
)
def test_figures_are_mentioned_only_where_a_value_can_be_rounded(answer, steps, has_advice):
    variant = make_calculation(answer, {"x": "integer(8, 20)"}, **steps).given(x=15)
    assert ("four significant figures" in variant.question) == has_advice


def test_the_advice_on_several_parts_is_given_once_at_the_start():
    advice = [part.working_advice for part in bank()["beta-binomial-study"].draw(1).parts]
    assert advice == ["In every part, keep at least four significant figures while you work.", "", "", ""]
    assert make_problem().draw(1).working_advice == ""
