import math
from statistics import NormalDist

import pytest

from bayes_engine.answers import Unreadable, calculate


def qnorm(p, mean=0.0, sd=1.0):
    if not 0 < p < 1:
        raise ValueError("qnorm needs a probability between 0 and 1.")
    return NormalDist(mean, sd).inv_cdf(p)


FUNCTIONS = {"qnorm": qnorm, "Gamma": math.gamma, "endless": lambda x: math.inf, "log": math.log}


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("qnorm(0.975)", 1.959964),
        ("QNORM(97.5%,100,10)", 119.59964),
        ("0,5 * qnorm(1/2, gamma(5), 1)", 12),
        ("qnorm(0.5; 3; 1)", 3),
        ("qnorm(0.975, sd = 1/2, mean=-qnorm(p=0.5, mean=1))", -0.020018),
        ("qnorm(0.975, sd=TRUE, mean=F)", 1.959964),
    ],
)
def test_the_calculator_calls_its_functions(typed, value):
    assert calculate(typed, FUNCTIONS) == pytest.approx(value)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("qnorm(2)", "between 0 and 1"),
        ("qnorm(0.5, 1, 2, 3)", "does not take 4 numbers"),
        ("qnorm(0,5; 1)", "comma separates"),
        ("qnorm(0.5, rate=2)", "does not take the argument rate"),
        ("qnorm(0.5, sd=2, sd=3)", "twice"),
        ("qnorm(0.5, sd=)", "cannot follow “sd=”"),
        ("qnorm(0.5, 0, 1, FALSE)", "name before FALSE"),
        ("sqrt(x=4)", "in order"),
        ("endless(1)", "no finite value"),
        ("gamma(1000)", "no finite value"),
        ("qbeta(0.5, 1, 1)", "does not know"),
        ("log(10)", "base"),
    ],
)
def test_the_calculator_says_what_is_wrong(typed, cause):
    with pytest.raises(Unreadable, match=cause):
        calculate(typed, FUNCTIONS)
