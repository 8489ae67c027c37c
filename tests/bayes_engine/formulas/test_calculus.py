import math

import numpy as np
import pytest
from scipy import special, stats

from bayes_engine import ProblemError
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.formula import Formula
from tests.bayes_engine.formulas.evaluation import count_operations, evaluate_formula

Y = np.random.default_rng(1).normal(170, 8, 50)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("x^2, x, 3, 0", -9),
        ("x^2, x, 2, 2", 0),
        ("x^80 * (1 - x)^40, x, 0, 1", special.beta(81, 41)),
        ("x^-0.5 * (1 - x)^-0.9, x, 0, 1", special.beta(0.5, 0.1)),
        ("x^150 * exp(-10 * x), x, 0, Inf", math.gamma(151) / 10**151),
        ("x^-41 * exp(-5 / x), x, 0, Inf", math.gamma(40) / 5**40),
        ("dgamma(x, 0.001, 0.001), x, 0, Inf", 1),
        ("dnorm(1000, x, 0.01), x, -Inf, Inf", 1),
        ("dnorm(2 * x, 1000, 0.01), x, -Inf, Inf", 0.5),
        ("dnorm(x, 3, 0.001), x, -1e6, 1e6", 1),
        ("dnorm(x), x, -Inf, -8", stats.norm.cdf(-8)),
        ("x * dnorm(x), x, -Inf, Inf", 0),
        ("dcauchy(x, 50, 2), x, -Inf, Inf", 1),
        ("dnorm(x, 0, 10) + dnorm(x + 37, 0, 0.001), x, -Inf, Inf", 2),
        ("dexp(x, 0.01) + dgamma(x, 10000, 20), x, 0, Inf", 2),
        ("0.3 < x < 0.3001, x, 0, 1", 1e-4),
        ("abs(x)^-0.5, x, -1, 1", 4),
        ("x if x > -1 else log(-1), x, 0, 2", 2),
        (
            "prod(dnorm(y, mu, 8)) * dnorm(mu, 160, 20), mu, -Inf, Inf",
            stats.multivariate_normal([160] * 50, 64 * np.eye(50) + 400).pdf(Y),
        ),
    ],
)
def test_an_integral_has_its_closed_form_value(arguments, expected):
    assert evaluate_formula(f"integrate({arguments})", y=Y) == pytest.approx(expected, rel=1e-6, abs=0)


def test_peaks_of_any_position_and_width_are_found():
    generator = np.random.default_rng(2)
    for shape, rate in 10 ** generator.uniform([-1, -3], [5, 4], (40, 2)):
        mean = evaluate_formula("integrate(x * dgamma(x, a, b), x, 0, Inf)", a=shape, b=rate)
        assert mean == pytest.approx(shape / rate, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("x^2 - 2, x, 0, 2", math.sqrt(2)),
        ("x^3, x, -1, 2", 0),
        ("x - 1, x, 0, 1", 1),
        ("log(x) + 30, x, 0, 1", math.exp(-30)),
        ("pgamma(x, 3, 2) - 0.975, x, 0, Inf", stats.gamma(3, scale=0.5).ppf(0.975)),
        ("dnorm(x) - dnorm(x, 1), x, -Inf, Inf", 0.5),
        ("integrate(dbeta(u, 9, 5), u, 0, x) - 0.5, x, 0, 1", stats.beta(9, 5).median()),
    ],
)
def test_a_root_has_its_closed_form_value(arguments, expected):
    assert evaluate_formula(f"uniroot({arguments})") == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("integrate(1 / x, x, 0, 1)", "diverges"),
        ("integrate(1 / (1 - x), x, 0, 1)", "diverges"),
        ("integrate(x^-1.5, x, 0, 1)", "diverges"),
        ("integrate(1 / (3 * x - 1), x, 0, 1)", "diverges|division by zero"),
        ("integrate(x * dcauchy(x), x, -Inf, Inf)", "diverges"),
        ("integrate(exp(x), x, 0, Inf)", "too large"),
        ("integrate(sqrt(x - 0.001), x, 0, 1)", "nonnegative"),
        ("integrate(x^3000 * (1 - x)^3000, x, 0, 1)", "underflows"),
        ("integrate(x * [1, 2], x, 0, 1)", "one number for each x"),
        ("integrate(x, 2, 0, 1)", "variable's name"),
        ("integrate(y, x, 0, 1)", "does not use its variable x"),
        ("integrate(x * runif(1), x, 0, 1)", "cannot be random"),
        ("integrate(integrate(integrate(x * y * z, x, 0, 1), y, 0, 1), z, 0, 1)", "too much work"),
        ("uniroot(x^2 - 2, x, -2, 2)", "same sign"),
        ("uniroot((x > 0.3) - 0.5, x, 0, 1)", "jumps across 0 at 0.3"),
        ("uniroot(x, x, 1, -1)", "lower must be below upper"),
    ],
)
def test_a_value_that_would_be_wrong_is_an_error(text, cause):
    with pytest.raises(ProblemError, match=cause):
        evaluate_formula(text)


def test_the_variable_is_bound_only_in_the_expression():
    assert evaluate_formula("x + integrate(a * x, x, 0, [x, 1])", x=2, a=3) == pytest.approx((8, 3.5))
    assert Formula("integrate(a * x, x, b, Inf)", SourceLocation("")).names == {"a", "b"}
    assert evaluate_formula("Inf + TRUE", Inf=1, TRUE=2) == 3


def test_a_repeated_integral_is_charged_once_and_other_inputs_give_another_value():
    text = "integrate(x^a, x, 0, 1)"
    assert count_operations(f"{text} + {text}", a=2) < 1.1 * count_operations(text, a=2)
    assert evaluate_formula(f"uniroot({text} - 0.25, a, 1, 9)") == pytest.approx(3)
