"""Finds where a function changes sign."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

lazy from scipy import optimize

from bayes_engine.formulas.calculus.substitution import (
    RealFunction,
    Substitution,
    evaluate_finite,
    try_evaluate,
)

_BRACKET_COORDINATES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 40)
# A larger value at the root, relative to the change over its bracket, means a jump or a pole.
_MAX_RELATIVE_RESIDUAL = 1e-6


def _find_outermost(function: RealFunction, points: list[float], indices: Iterable[int]) -> int:
    """Return the first of `indices` at whose point `function` is finite and has not underflowed to 0."""
    for index in indices:
        if try_evaluate(function, points[index]):
            return index
    evaluate_finite(function, points[len(points) // 2])
    raise ValueError("the expression is 0 throughout, so it has no single root")


def find_root(function: RealFunction, lower: float, upper: float) -> float:
    """Return an x from `lower` to `upper`, either of which may be infinite, at which `function` is 0.

    Raise `ValueError` unless `function` has opposite signs towards the two limits and passes through 0.
    """
    if not lower < upper:
        raise ValueError(f"lower must be below upper, but they are {lower:g} and {upper:g}")
    function, substitution = cache(function), Substitution(lower, upper)
    inner = [substitution.map_coordinate(u)[0] for u in substitution.build_grid(_BRACKET_COORDINATES)]
    limits = [limit for limit in (lower, upper) if math.isfinite(limit)]
    points = sorted({*limits, *inner})
    first = _find_outermost(function, points, range(len(points)))
    last = _find_outermost(function, points, reversed(range(len(points))))
    is_rising = function(points[last]) > 0
    if (function(points[first]) > 0) == is_rising:
        for limit in limits:
            if try_evaluate(function, limit) == 0:
                return limit
        raise ValueError("the expression has the same sign at both limits; give limits around one root")
    index = bisect_left(
        points, True, first, last, key=lambda x: (evaluate_finite(function, x) > 0) == is_rising
    )
    left, right = points[index - 1], points[index]
    root, _ = optimize.brentq(
        lambda x: evaluate_finite(function, x),
        left,
        right,
        xtol=1e-15 * (right - left),
        maxiter=200,
        full_output=True,
        disp=False,
    )
    if abs(function(root)) > _MAX_RELATIVE_RESIDUAL * abs(function(right) - function(left)):
        raise ValueError(f"the expression jumps across 0 at {root:g}, so it has no root there")
    return 0.0 if abs(root) < 1e-14 * (right - left) else float(root)
