"""Counting functions, and the gamma and beta functions."""

import math

from bayes_engine.formulas.values import to_int

_MAX_EXACT_N = 1000


def factorial(n: float) -> float:
    """n!"""
    if not 0 <= n <= 170:
        raise ValueError("factorial needs a whole number from 0 to 170")
    return float(math.factorial(to_int(n, "n")))


def lchoose(n: float, k: float) -> float:
    """Natural logarithm of choose(n, k)."""
    if not 0 <= to_int(k, "k") <= to_int(n, "n"):
        raise ValueError("k must be from 0 to n")
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def choose(n: float, k: float) -> float:
    """The binomial coefficient."""
    if not 0 <= k <= n:
        return 0.0
    if n > _MAX_EXACT_N:
        return float(round(math.exp(lchoose(n, k))))
    return float(math.comb(to_int(n, "n"), to_int(k, "k")))


def gamma(x: float) -> float:
    """The gamma function."""
    return math.gamma(x)


def lgamma(x: float) -> float:
    """Natural logarithm of the gamma function."""
    return math.lgamma(x)


def lbeta(a: float, b: float) -> float:
    """Natural logarithm of the beta function."""
    if not (a > 0 and b > 0):
        raise ValueError("a and b must be positive")
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def beta(a: float, b: float) -> float:
    """The beta function B(a, b)."""
    return math.exp(lbeta(a, b))
