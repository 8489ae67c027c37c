"""Formula functions of single numbers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bayes_engine.formulas.broadcasting import ArrayFunction
from bayes_engine.formulas.values import CANCELLATION_THRESHOLD, Value, remove_float_error, to_bool, to_int
from bayes_engine.precision import TIE_BIAS, round_decimals, round_figures


def sqrt(x: float) -> float:
    """Square root."""
    return math.sqrt(x)


def exp(x: float) -> float:
    """e to the power x."""
    return math.exp(x)


def log(x: float) -> float:
    """Natural logarithm."""
    return 0.0 if abs(x - 1) < CANCELLATION_THRESHOLD else math.log(x)


def log10(x: float) -> float:
    """Logarithm to base 10."""
    return log(x) / math.log(10)


def calculate_absolute_value(x: float) -> float:
    """Absolute value."""
    return math.fabs(x)


def floor(x: float) -> float:
    """Round down to a whole number."""
    return float(math.floor(remove_float_error(x)))


def ceiling(x: float) -> float:
    """Round up to a whole number."""
    return float(math.ceil(remove_float_error(x)))


def round_to_decimals(x: float, decimals: float = 0.0) -> float:
    """Round to decimal places, halves away from zero."""
    return round_decimals(x, to_int(decimals, "the number of decimals"))


def round_to_figures(x: float, figures: float) -> float:
    """Round to significant figures."""
    return round_figures(x, to_int(figures, "the number of figures"))


def mod(x: float, divisor: float) -> float:
    """Remainder of x divided by the divisor."""
    return remove_float_error(x - divisor * floor(x / divisor))


def gcd(m: float, n: float) -> float:
    """Greatest common divisor."""
    return float(math.gcd(to_int(m, "m"), to_int(n, "n")))


def logit(p: float) -> float:
    """Log odds of a probability."""
    return log(p / (1 - p))


def plogis(x: float) -> float:
    """Probability from log odds."""
    return math.exp(min(x, 0)) / (1 + math.exp(-abs(x)))


def select_by_condition(condition: float, yes: Value, no: Value) -> Value:
    """One of two values, by a condition."""
    return yes if to_bool(condition) else no


def _calculate_logs(x: Any) -> Any:
    return np.where(abs(x - 1) < CANCELLATION_THRESHOLD, 0.0, np.log(x))


def _round_array(x: Any, decimals: Any = 0.0) -> Any:
    is_supported = np.ndim(decimals) == 0 and decimals in range(12)
    return np.round(x * TIE_BIAS, int(decimals)) if is_supported else math.nan


# By function, its version for NumPy arrays. `broadcasting` says when each applies.
ARRAY_VERSIONS: dict[Callable[..., Value], ArrayFunction] = {
    sqrt: np.sqrt,
    exp: np.exp,
    log: _calculate_logs,
    log10: lambda x: _calculate_logs(x) / math.log(10),
    calculate_absolute_value: np.abs,
    round_to_decimals: _round_array,
    logit: lambda p: _calculate_logs(p / (1 - p)),
    plogis: lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    select_by_condition: np.where,
}
