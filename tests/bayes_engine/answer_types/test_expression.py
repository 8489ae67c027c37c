import json
import math

import pytest
from scipy import special

from bayes_engine import MarkingScheme, ProblemError, bank
from bayes_engine.answer_types.expression import WRONG_CONSTANT_MESSAGE
from bayes_engine.checks import check_problem
from bayes_engine.guidance import build_hints
from exports.pdf.table_excerpts import build_table_excerpts
from tests.bayes_engine.factories import make_calculation, make_problem, make_steps

UNIT, POSITIVE, REAL = [0, 1], [0, math.inf], [-math.inf, math.inf]


def make_answer(domain=UNIT, proportional=True):
    return {"kind": "expression", "variables": {"t": domain}, "proportional": proportional}


def assert_outcomes(variant, right, wrong):
    expected = dict.fromkeys([variant.answer, *right], "right") | dict.fromkeys(wrong, "wrong")
    assert {entry: variant.mark(entry).outcome for entry in expected} == expected


@pytest.mark.parametrize(
    ("key", "domain", "right", "wrong"),
    [
        (
            "t^8 * (1 - t)^4",
            UNIT,
            ["6435t^8(1-t)^4", "(t^2 - t^3)^4", "t^8-4t^9+6t^10-4t^11+t^12", "1e-300 t^8 (t-1)^(3+1)"],
            [
                "t^9(1-t)^4",
                "t^8(1-t)^5",
                "t^8.01(1-t)^4",
                "0",
                "t - t",
                "1",
                "-t^8(1-t)^4",
                "t^8(1-t)^4 + 1e-9",
            ],
        ),
        (
            "t^4000 * (1 - t)^3000",
            UNIT,
            ["choose(7000, 4000) t^4000 (1-t)^3000", "exp(4000 ln(t) + 3000 ln(1-t))"],
            ["t^4001(1-t)^3000", "t^4000(1-t)^2999", "t^4000.5(1-t)^3000", "0", "1e-300"],
        ),
        ("t^400.5", UNIT, ["t^400 sqrt(t)"], ["t^400", "t^401", "t^400.9"]),
        ("t^(1/3)", UNIT, ["t^0.333", "t^(1/3)"], ["t^0.33", "t^0.5"]),
        (
            "t^400 * exp(-1234.56 * t)",
            POSITIVE,
            ["t^400 exp(-1230t)", "t^400 e^(-1234.6t)", "t^400 exp(-t/0.00081)"],
            ["t^401 exp(-1234.56t)", "t^399 exp(-1230t)", "t^400 exp(-1250t)"],
        ),
        ("t^2.5 * exp(-1200 * t)", POSITIVE, ["t^2.5/e^(1200t)"], ["t^2.5 exp(-1201t)", "t^2.5 exp(-1210t)"]),
        (
            "exp(-(t - 325/3)^2 / (2 * 100/21))",
            REAL,
            ["exp(-(t-108)^2/9.52)", "exp(-0.105(t-108.3)^2)", "exp(-(t-108.3)^2/(2*2.18^2))/sqrt(2pi)"],
            ["exp(-(t-108)^2/4.76)", "exp(-(t-110)^2/9.52)", "exp(-(t-108)^2/9.7)", "exp(-(t+108)^2/9.52)"],
        ),
        ("exp(-(t - 10)^2 / 6)", REAL, ["exp(-0.167(t-10)^2)", "exp(10t/3 - t^2/6)"], ["exp(-0.17(t-10)^2)"]),
        ("exp(7 * t - 3 * exp(t))", REAL, ["exp(t)^7 / exp(3e^t)"], ["exp(8t - 3exp(t))", "exp(7t - 4e^t)"]),
        ("(t + 3)^(-5)", POSITIVE, ["(1 + 0.333t)^-5"], ["(t + 3)^-6", "(t + 4)^-5"]),
        ("abs(t)", REAL, ["sqrt(t^2)"], ["t"]),
    ],
)
def test_proportional_and_rounded_forms_are_right_and_others_are_wrong(key, domain, right, wrong):
    assert_outcomes(make_calculation(make_answer(domain), key=f"expression({key}, t)").draw(0), right, wrong)


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("t^8 * (1 - t)^4 / beta(9, 5)", ["6435t^8(1-t)^4", "t^8(1-t)^4/0.000155"], ["6436t^8(1-t)^4"]),
        ("t^19 * (1 - t)^29 / beta(20, 30)", ["5.66e14 t^19(1-t)^29"], ["5.7e14 t^19(1-t)^29"]),
        ("t - 1/3", ["t - 0.333", "(3t - 1)/3"], ["1/3 - t", "t - 0.33", "abs(t - 1/3)"]),
        ("8 * log(t) + 4 * log(1 - t)", ["ln(t^8(1-t)^4)"], ["ln(t^8(1-t)^4) + 0.001"]),
    ],
)
def test_without_proportional_the_constant_counts(key, right, wrong):
    problem = make_calculation(make_answer(proportional=False), key=f"expression({key}, t)")
    assert_outcomes(problem.draw(0), right, wrong)
    assert problem.draw(0).mark(f"2({key})").message == WRONG_CONSTANT_MESSAGE


@pytest.mark.parametrize("power", [3, 400])
def test_cancelling_decimals_do_not_widen_the_tolerance(power):
    variant = make_calculation(make_answer(), key=f"expression(t^{power} * (1 - t)^{power} / 3, t)").draw(0)
    vague = "(1.01e9 - 1.01e9)"
    entries = [f"t^{vague} (1-t)^{vague}", f"exp({vague} t)", f"t^{power} (1-t)^({power + 1} + {vague})"]
    assert_outcomes(variant, [], entries)


def test_several_variables_are_told_apart():
    answer = {"kind": "expression", "variables": {"mu": REAL, "lambda": POSITIVE}}
    variant = make_calculation(answer, key="expression(lambda^2 * exp(-lambda * mu^2), mu, lambda)").draw(0)
    assert_outcomes(variant, ["λ² exp(−λμ²)"], ["mu^2 exp(-lambda mu^2)", "λ² exp(−λ²μ)"])
    assert variant.instruction.startswith("Give a formula in μ (or “mu”) and λ (or “lambda”; λ > 0). Include")


def test_drawn_zeros_ones_and_negatives_leave_no_trace():
    key = "expression(one * t^one * (1 - t)^zero * exp(-(t - m)^2), t)"
    variant = make_calculation(make_answer(), draw={"one": "1", "zero": "0", "m": "-3"}, key=key).given()
    assert variant.answer == "t exp(−(t + 3)²)"


@pytest.mark.parametrize(
    ("changes", "key", "message"),
    [
        ({"variables": {}}, "1", "name 1 to 4 variables"),
        ({"variables": {"t": [1, 0]}}, "1", "range of t must be"),
        ({"variables": {"a b": UNIT}}, "1", "not a variable's name"),
        ({"variables": {"t": UNIT, "T": UNIT}}, "1", "differ only in case"),
        ({"tolerance": 0.1}, "1", "does not apply"),
        ({"kind": "number"}, "1", "only an expression has this field"),
        ({}, "0.5", "must be an expression"),
        ({}, "expression(t^2)", "then the names of 1 to 4 variables"),
        ({}, "expression(s^2, s)", "s is not in answer.variables"),
        ({}, "expression(t^k, t)", "k is not defined"),
        ({}, "expression(pnorm(t), t)", "cannot hold a variable"),
        ({}, "expression(log(t - 2), t)", "no value at t = "),
        ({}, "expression(t * [1, 2], t)", "wrong type"),
    ],
)
def test_an_invalid_problem_names_its_cause(changes, key, message):
    with pytest.raises(ProblemError, match=message):
        make_calculation(make_answer() | changes, key=key).given()


def test_a_mistake_that_is_proportional_to_the_key_rejects_the_draw():
    mistake = {"name": "doubled", "replace": {"key": "expression(2 * key, t)"}, "feedback": "No."}
    with pytest.raises(ProblemError, match="doubled is too near the key"):
        make_calculation(make_answer(), mistake=[mistake], key="expression(t^2, t)").draw(0)
    variant = make_calculation(
        make_answer(proportional=False), mistake=[mistake], key="expression(t^2, t)"
    ).draw(0)
    assert variant.mark("2t^2").mistake == "doubled"


def test_the_scheme_survives_json():
    for variant in (
        bank()["write-the-kernel"].draw(3),
        make_calculation(make_answer(POSITIVE), key="expression(exp(-t), t)").given(),
    ):
        stored = json.dumps(variant.scheme.to_json(), allow_nan=False)
        assert MarkingScheme.from_json(json.loads(stored)) == variant.scheme


def test_hints_stop_before_a_power_of_the_key_or_another_form_of_it():
    hints = build_hints(bank()["write-the-kernel"].given(a=4, b=6, x=13, n=21))
    assert [bool(hint.show) for hint in hints] == [True, True, False]
    # Both powers are numbers that the question prints.
    hints = build_hints(bank()["write-the-kernel"].given(a=9, b=5, x=12, n=20))
    assert [bool(hint.show) for hint in hints] == [True, True, False]
    steps = make_steps(product="expression(t^(a - 1) * t^x, t)", key="expression(t^(a + x - 1), t)")
    variant = make_problem(answer=make_answer(), step=steps, mistake=None).given(a=4, b=6, x=13, n=21)
    assert [hint.show for hint in build_hints(variant)] == [""]


def test_checks_find_a_wrong_example_and_a_guessable_key():
    problem = make_problem(
        answer=make_answer(),
        step=make_steps(key="expression(t^(100 + 0 * (a + b + x + n)), t)"),
        mistake=None,
        require=["prior_tail(BetaBinomial(n, a, b), x) > 0.01"],
        example=[{"given": {}, "key": key} for key in ("3t^100", "t^101")],
    )
    errors = check_problem(problem, draws=20).errors
    assert [error.field for error in errors] == ["example[2].key", "draw"]


def test_later_parts_follow_a_wrong_expression():
    parts = [
        {"name": "kernel", "question": "Find it.", "answer": make_answer()},
        {"name": "ratio", "question": "Find it.", "answer": {"kind": "number"}},
    ]
    steps = make_steps(
        kernel="expression(t^(a + x), t)", ratio="value_at(kernel, 0.6) / value_at(kernel, 0.5)"
    )
    variant = make_problem(answer=None, mistake=None, part=parts, step=steps).given(a=2, b=3, x=7, n=10)
    assert variant.parts[1].key == pytest.approx(1.2**9)
    assert variant.mark_parts({"kernel": "5t^8", "ratio": "1.2^8"})["ratio"].is_follow_through
    assert variant.mark_parts({"kernel": "17", "ratio": "1"})["ratio"].outcome == "wrong"


def test_an_expression_can_be_evaluated_on_a_list_and_integrated():
    scope = (
        make_calculation(
            {"kind": "number"},
            kernel="expression(t^8 * (1 - t)^4, t)",
            heights="value_at(kernel, [0, 0.5, 1])",
            key="integrate(value_at(kernel, p), p, 0, 1)",
        )
        .given()
        .scope
    )
    assert scope["heights"] == pytest.approx((0, 0.5**12, 0))
    assert scope["key"] == pytest.approx(special.beta(9, 5))


@pytest.mark.parametrize(
    ("answer", "entry"),
    [
        (make_answer() | {"key": "t^7 * (1 - t)^3"}, "120 t^7 (1-t)^3"),
        (make_answer() | {"key": "1"}, "2"),
        (make_answer() | {"key": "t"}, "2t"),
        ({"kind": "distribution", "key": "Beta(1, 1)"}, "U(0, 1)"),
    ],
)
def test_a_fixed_question_states_its_key_directly(answer, entry):
    problem = make_problem(answer=answer, question="Find it.", draw=None, step=None, mistake=None)
    assert problem.draw(0).mark(entry).outcome == "right"
    assert check_problem(problem, draws=5).errors == []


def test_a_key_that_needs_a_table_gets_its_excerpt():
    steps = {"rate": "qgamma(0.9, 7, 2)", "key": "expression(t^2 * exp(-rate * t), t)"}
    assert len(build_table_excerpts(make_calculation(make_answer(POSITIVE), **steps).draw(0))) == 1
