import numpy as np
import pytest

from bayes_engine import ProblemError, parse_problem
from bayes_engine.checks import check_problem
from bayes_engine.formulas.matrix import Matrix
from bayes_engine.guidance.walkthrough import Walkthrough
from tests.bayes_engine.formulas.evaluation import evaluate_formula

A = "rbind([2, 1], [4, 3])"
REGRESSION = """
title = "A regression"
topic = "intervals"
level = 3
answer = { kind = "number" }
question = "Find the slope's posterior mean. <<columns('x', x, 'y', y)>>"

[draw]
x = "round(runif(8, -5, 5), 1)"
y = "round(rnorm(8, 2 + grid(1, 9, 0.5) * x, 1.5), 1)"

[[step]]
name = "covariance"
ask = "What is the posterior covariance matrix?"
value = "solve(t(cbind(1, x)) %*% cbind(1, x) / 1.5^2 + diag(2) / 10^2)"
show = "It is $V = <<covariance>>$, or <<covariance>> outside maths."

[[step]]
name = "slope"
ask = "What is the slope's mean?"
value = "(covariance %*% t(cbind(1, x)) %*% y / 1.5^2)[2]"
show = "It is <<slope>>."
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("matrix([1, 2, 3, 4, 5, 6], 2)", [[1, 3, 5], [2, 4, 6]]),
        ("matrix([1, 2, 3, 4], 2, byrow=TRUE)", [[1, 2], [3, 4]]),
        ("matrix(7, 1, 2)", [[7, 7]]),
        ("cbind(1, [5, 6], diag(2))", [[1, 5, 1, 0], [1, 6, 0, 1]]),
        (f"rbind({A}, 0)", [[2, 1], [4, 3], [0, 0]]),
        (f"t({A})", [[2, 4], [1, 3]]),
        (f"solve({A})", [[1.5, -0.5], [-2, 1]]),
        (f"solve({A}, [3, 7])", (1, 1)),
        (f"{A} %*% {A}", [[8, 5], [20, 13]]),
        (f"-{A} * {A} + 1", [[-3, 0], [-15, -8]]),
        (f"{A} * [1, 10]", [[2, 1], [40, 30]]),
        (f"floor({A} / 2)", [[1, 0], [2, 1]]),
        (f"{A} %*% [1, 2]", (4, 10)),
        (f"[1, 2] %*% {A}", (10, 7)),
        ("[1, 2] %*% t([3, 4])", [[3, 4], [6, 8]]),
        (f"[det({A}), {A}[2, 1], sum({A}), max({A}), nrow(t([1, 2])), ncol({A})]", (2, 4, 10, 4, 1, 2)),
        (f"concat(diag({A}), matrix_row({A}, 2), matrix_column({A}, 2))", (2, 3, 4, 3, 1, 3)),
        ("[det(matrix(seq(1, 9), 3)), solve(4), solve(diag([1e-9, 1e9]))[1, 1]]", (0, 0.25, 1e9)),
        (
            "[22 / [1, 2] %*% [3, 4], (22 / [1, 2]) %*% [3, 4], 6 / [1, 1] %*% diag(2) %*% [1, 2]]",
            (2, 110, 2),
        ),
    ],
)
def test_a_matrix_formula_has_the_value_of_r(text, expected):
    value = evaluate_formula(text)
    assert isinstance(value, Matrix) == isinstance(expected, list)
    np.testing.assert_allclose(value.array if isinstance(value, Matrix) else value, expected, strict=False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("solve(matrix(seq(1, 9), 3))", "singular"),
        ("solve(cbind(1, [1, 2, 3]))", "square matrix"),
        ("solve(diag(51))", "at most 50 rows"),
        (f"{A} %*% [1, 2, 3]", "cannot multiply 2 × 2 by 3 × 1"),
        (f"{A} + diag(3)", "entry by entry"),
        (f"{A} / 0", "division by zero"),
        (f"{A} * 1e200 * 1e200", "too large"),
        (f"{A}[3, 1]", "no row 3"),
        (f"{A}[1]", r"A\[row, column\]"),
        (f"sort({A})", "needs a list"),
        ("matrix([1, 2, 3], 2)", "do not fill"),
        ("cbind([1, 2], [1, 2, 3])", "different lengths"),
        ("cbind(['1', '2'])", "wrong type"),
        ("diag(1e9)", "1 to 200000 entries"),
        ("seq(1, 10000) %*% t(seq(1, 10000))", "1 to 200000 entries"),
        ("diag(440) %*% diag(440)", "too much work"),
    ],
)
def test_an_invalid_matrix_formula_names_its_cause(text, cause):
    with pytest.raises(ProblemError, match=cause):
        evaluate_formula(text)


def test_a_regression_problem_has_the_ridge_key_and_shows_its_rounded_matrix():
    problem = parse_problem(REGRESSION, "regression")
    variant = problem.given(x=[-1, 0, 1, 2, 3.5], y=[0.2, 1.9, 4.1, 6.3, 8])
    design = np.vstack([np.column_stack([np.ones(5), variant.params["x"]]) / 1.5, np.eye(2) / 10])
    expected = np.linalg.lstsq(design, [*np.divide(variant.params["y"], 1.5), 0, 0])[0]
    assert variant.key == pytest.approx(expected[1])
    entries = [f"{entry:.4g}" for entry in np.linalg.inv(design.T @ design).ravel()]
    assert variant.steps[0].show.count(r"\begin{{pmatrix}} {} & {} \\ {} & {} \end".format(*entries)) == 2
    assert Walkthrough(variant).step_names == []
    assert check_problem(problem, draws=20).errors == []
