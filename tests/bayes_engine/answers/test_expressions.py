import math
from random import Random

import numpy as np
import pytest

from bayes_engine import Unreadable, read_answer
from bayes_engine.answers.readers import read_expression
from bayes_engine.documents import check_markdown
from bayes_engine.expressions.comparison import Variable
from bayes_engine.expressions.evaluation import evaluate_tree
from bayes_engine.expressions.expression import Expression
from bayes_engine.formulas.phrases import format_number

THETA = (Variable("theta", 0, 1),)
POINT = 0.3


def evaluate_at_point(tree):
    with np.errstate(all="ignore"):
        return float(evaluate_tree(tree, {"theta": np.array(POINT)}).to_numbers())


@pytest.mark.parametrize(
    ("expected", "entries"),
    [
        (
            POINT**8 * (1 - POINT) ** 4,
            [
                "theta^8*(1-theta)^4",
                "θ⁸(1−θ)⁴",
                "Theta**8 [1 - ϑ]**4",
                r"p(\theta \mid x) \propto \theta^{8} \cdot (1-\theta)^{4}",
                "exp(8log(theta) + 4 ln(1-theta))",
                "(theta - 1)^4 theta theta^7",
            ],
        ),
        (120 * POINT, ["choose(10, 7)theta", "C(10,3) θ", "5! theta", "Γ(6)θ", "theta/B(3, 8)/3", "1.2e2θ"]),
        (POINT * math.exp(-2 * POINT), ["thetaexp(-2theta)", "θe^(−2θ)", r"\frac{\theta}{e^{2\theta}}"]),
        (math.sqrt(POINT / math.pi), ["√θ/√π", "sqrt(theta/pi)", "theta^0,5 * pi^-0.5", "(θ/π)^½"]),
        (math.log10(POINT), ["log10(theta)", "log(theta, 10)", "-abs(log2(θ)/log2(10))"]),
        (-(POINT**2), ["-theta^2"]),
    ],
)
def test_each_spelling_has_the_value(expected, entries):
    values = [evaluate_at_point(read_expression(entry, THETA).value.tree) for entry in entries]
    assert values == pytest.approx([expected] * len(entries), rel=1e-12)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("theta^x", r"“x” is not known here\. Use theta \(θ\)"),
        ("thetha^2", "“thetha” is not known"),
        ("theta2", "“theta2” is not known"),
        ("sqrt theta", "needs brackets"),
        ("e^-2theta", "where the power ends"),
        ("e^theta/2", "where the power ends"),
        ("theta^-1/2", "where the power ends"),
        ("1/2theta", "under the line"),
        ("(1 - theta", "never closed"),
        ("theta, 0 < theta < 1", "without the range"),
        ("log(theta - 1)", "no value at θ = "),
        ("theta/0", "no value"),
        ("exp(theta, 2)", "one argument"),
        ("Beta(9, 5)", "not the name of a distribution"),
        ("θ" + "!" * 100, "too long"),
        ("+".join("θ" * 200), "too long"),
        ("__import__('os')", "not understood"),
    ],
)
def test_an_unclear_entry_is_refused_with_its_cause(entry, message):
    with pytest.raises(Unreadable, match=message):
        read_expression(entry, THETA)


def test_a_variable_can_have_a_subscript_or_the_name_of_a_function():
    variables = (Variable("theta1", 0, 1), Variable("beta", 0, 1), Variable("pi", 0, 1), Variable("N", 0, 1))
    assert read_expression("θ₁ theta_1 β(1 - π) n", variables).text == "θ₁ θ₁ β(1 − π) N"


def test_without_variables_any_letter_is_one():
    reading = read_answer("2x theta^3", "expression")
    assert (reading.text, reading.value.used_names) == ("2 x θ³", {"x", "theta"})


def make_random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["theta", "theta", 2.0, 3.0, -2.0, 0.5, -1.5, 1.5e-7, 25000.0, ("e",), ("pi",)])
    operation = rng.choice([*"+-**//^^", "neg", "exp", "sqrt", "abs", "factorial"])
    operand_count = 2 if len(operation) == 1 else 1
    return (operation, *(make_random_tree(rng, depth - 1) for _ in range(operand_count)))


def test_what_is_shown_can_be_entered_again_and_typeset():
    rng, checked_count = Random(0), 0
    for _ in range(400):
        expression = Expression(make_random_tree(rng, 3), THETA)
        if 1e-50 < abs(expected := evaluate_at_point(expression.tree)) < 1e50:
            text = expression.format_text(format_number)
            actual = evaluate_at_point(read_answer(text, "expression").value.tree)
            assert actual == pytest.approx(expected, rel=1e-6), text
            check_markdown(f"${expression.format_latex(lambda n: format_number(n, latex=True)).strip()}$")
            checked_count += 1
    assert checked_count > 200
