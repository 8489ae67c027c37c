"""Which earlier answers follow-through carries, on case studies of the kind that instructors write."""

import math

import pytest

from bayes_engine.formulas.budget import OPERATION_LIMIT, OperationBudget
from bayes_engine.problems.carry_rules import is_plausible_slip
from bayes_engine.problems.restatements import infer_restated_values
from tests.bayes_engine.factories import BAYES_TABLE_FIELDS, make_problem, make_steps

OPTIONS = [{"id": id, "text": id, "feedback": "No."} for id in ("low", "high")]
CHOICE = {"kind": "choice", "shuffle": False}


def make_variant(answers, mistake=None, draw=None, question="A study.", **values):
    """Return a fixed question with the steps `values`, and a part for each kind or table in `answers`."""
    parts = [
        {"name": name, "question": "Find it.", "answer": {"kind": answer} if type(answer) is str else answer}
        | ({"option": OPTIONS} if answer is CHOICE else {})
        for name, answer in answers.items()
    ]
    fields = {"answer": None, "question": question, "draw": draw, "mistake": mistake}
    return make_problem(**fields, part=parts, step=make_steps(**values)).given()


def get_scores(variant, *texts):
    answers = {part.name: text for part, text in zip(variant.parts, texts, strict=True)}
    return [verdict.score for verdict in variant.mark_parts(answers).values()]


@pytest.mark.parametrize(
    ("factor", "expected"), [("0.95", 1), ("0.833", 1), ("0.12", 1), ("0.003", 0), ("0.31", 0), ("1e-300", 0)]
)
def test_a_choice_follows_only_a_credible_slip(factor, expected):
    variant = make_variant(
        {"factor": "number", "model": CHOICE}, factor="1.2", model="'high' if factor > 1 else 'low'"
    )
    assert get_scores(variant, factor, "A") == [0, expected]


@pytest.mark.parametrize(
    ("posterior", "interval", "expected"),
    [
        ("N(61, 9)", "(55.1, 66.9)", 1),
        ("N(61, 0.0001)", "(61.0, 61.0)", 0),
        ("N(123456, 9)", "(123000, 123000)", 0),
        ("N(61, 1e20)", "(-1.96e10, 1.96e10)", 0),
    ],
)
def test_an_extreme_answer_or_one_that_collapses_an_interval_is_not_carried(posterior, interval, expected):
    variant = make_variant(
        {"posterior": "distribution", "interval": "interval"},
        posterior="Normal(24, 6)",
        interval="quantile(posterior, [0.025, 0.975])",
    )
    assert get_scores(variant, posterior, interval) == [0, expected]


@pytest.mark.parametrize(
    ("odds", "chance", "expected"),
    [("3", "0.75", 1), ("0.0003", "0.0003", 0), ("50000", "1", 0), ("1e300", "1", 0)],
)
def test_a_key_of_one_half_follows_a_slip_but_no_copy_or_guess(odds, chance, expected):
    variant = make_variant({"odds": "odds", "chance": "probability"}, odds="1", chance="odds / (1 + odds)")
    assert get_scores(variant, odds, chance) == [0, expected]


@pytest.mark.parametrize(("entry", "expected"), [(-0.7, 1), (0.7, 1), (0.999999999, 0)])
def test_a_fixed_key_of_zero_carries_a_slip_of_either_sign(entry, expected):
    variant = make_variant(
        {"shift": "number", "ratio": "number"}, draw={"k": "7"}, shift="k - 7", ratio="3 * exp(shift)"
    )
    assert get_scores(variant, str(entry), f"{3 * math.exp(entry):.3g}") == [0, expected]


@pytest.mark.parametrize("slip", [0.12251, 0.123, 0.12349])
def test_a_wrong_answer_may_be_reused_unrounded(slip):
    variant = make_variant({"chance": "probability", "wait": "number"}, chance="0.27", wait="1 / chance")
    assert get_scores(variant, "0.123", f"{1 / slip:.3g}") == [0, 1]
    assert get_scores(variant, "0.123", f"{1.015 / slip:.3g}") == [0, 0]


def test_a_wrong_parameter_may_be_reused_unrounded():
    variant = make_variant(
        {"posterior": "distribution", "precision": "number"},
        spread="2.7",
        posterior="Normal(12, spread)",
        precision="1 / spread",
    )
    assert get_scores(variant, "N(12, 1.23)", f"{1 / 1.2251:.3g}") == [0, 1]


@pytest.mark.parametrize(("first", "second", "expected"), [("14", "42", 1), ("39", "117", 0), ("6", "18", 0)])
def test_a_key_that_coincides_with_a_printed_number_needs_a_credible_slip(first, second, expected):
    variant = make_variant(
        {"first": "number", "second": "number"},
        question="The counts are 42, 117, 6 and 18.",
        first="12",
        second="3 * first",
    )
    assert get_scores(variant, first, second) == [0, expected]


def test_a_slip_in_a_tiny_likelihood_is_not_extreme():
    variant = make_variant({"tiny": "number", "scaled": "number"}, tiny="0.3^30", scaled="7 * tiny")
    assert get_scores(variant, "2e-24", "1.4e-23") == [0, 1]


@pytest.mark.parametrize(
    ("kind", "formula", "entry"),
    [
        ("percent", "100 * inner", "37%"),
        ("odds", "inner / (1 - inner)", "37:63"),
        ("number", "sqrt(inner)", "sqrt(0.37)"),
        ("distribution", "Normal(12, inner^2)", "N(12, sd = 0.37)"),
    ],
)
def test_a_step_that_an_answer_restates_is_carried(kind, formula, entry):
    variant = make_variant(
        {"shown": kind, "count": "number"}, inner="0.23", shown=formula, count="900 * inner"
    )
    assert get_scores(variant, entry, "333") == [0, 1]
    assert get_scores(variant, entry, "300") == [0, 0]


def test_a_step_is_not_recovered_from_a_function_without_an_inverse():
    variant = make_variant(
        {"size": "integer", "count": "number"}, exact="7.3", size="ceiling(exact)", count="30 * exact"
    )
    assert [get_scores(variant, "12", str(count))[1] for count in range(330, 361)] == [0] * 31


@pytest.mark.parametrize(("kernel", "ratio", "expected"), [("theta^3", "3.375", 1), ("theta", "1.5", 0)])
def test_an_expression_without_numbers_is_not_carried(kernel, ratio, expected):
    variant = make_variant(
        {"kernel": {"kind": "expression", "variables": {"theta": [0, 1]}}, "ratio": "number"},
        kernel="expression(theta^5, theta)",
        ratio="value_at(kernel, 0.6) / value_at(kernel, 0.4)",
    )
    assert get_scores(variant, kernel, ratio) == [0, expected]


def test_a_costly_calculation_is_carried():
    variant = make_variant(
        {"rate": "number", "area": "number"},
        rate="7 / 3",
        area="integrate(integrate(exp(-rate * u - v), u, 0, Inf), v, 0, Inf)",
    )
    assert get_scores(variant, "4", "0.25") == [0, 1]


def test_inverting_a_costly_step_stops_at_the_operation_limit():
    variant = make_variant(
        {"area": "number", "wait": "number"},
        rate="7 / 3",
        area="integrate(integrate(exp(-rate * u - v), u, 0, Inf), v, 0, Inf)",
        wait="5 / rate",
    )
    part, budget = variant.parts[0], OperationBudget("test", 10 * OPERATION_LIMIT)
    with budget:
        assert infer_restated_values(part.problem, part.scope, {"area": 0.3}) == {"area": 0.3}
    assert budget.consumed < 2 * OPERATION_LIMIT


def test_feedback_that_is_undefined_for_carried_values_does_not_raise():
    mistake = [{"name": "halved", "replace": {"total": "first / 2"}, "feedback": "Not <<sqrt(base - 20)>>."}]
    variant = make_variant(
        {"first": "number", "total": "number"},
        mistake,
        first="31",
        base="first - 2",
        total="first + base",
    )
    assert get_scores(variant, "13", "6.5") == [0, 0]


@pytest.fixture(scope="module")
def table_variant():
    return make_variant(
        {"posterior": BAYES_TABLE_FIELDS["answer"], "factor": "number"},
        draw={"values": "[0.2, 0.7]", "prior": "[0.4, 0.6]"},
        likelihood="values^2",
        product="prior * likelihood",
        posterior="product / sum(product)",
        factor="likelihood[2] / likelihood[1]",
    )


def test_a_column_is_carried_when_the_key_column_is_blank(table_variant):
    assert get_scores(table_variant, "0.07;;; 0.49;;", "7") == pytest.approx([1 / 6, 1])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("0.4; 0.16; 0.352; 0.49; 0.294; 0.648", True),
        ("0.123; 0.016; 0.516; 0.777; 0.294; 0.948", False),
        ("0.123; 0.0492; 0.143; 0.49; 0.294; 0.857", False),
    ],
)
def test_a_plausible_table_has_one_slip_in_any_column(table_variant, table, expected):
    part = table_variant.parts[0]
    assert is_plausible_slip(part, part.mark(table)) == expected
