"""Formula functions for quantiles and correlations, of a list or of all a sampler's draws."""

from typing import Literal

import numpy as np

from bayes_engine.formulas.broadcasting import from_array, to_array
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.values import CANCELLATION_THRESHOLD, Value, Vector, require_equal_lengths
from bayes_engine.samplers.chains import Array

# NumPy's names for R's quantile types.
_QUANTILE_METHODS: dict[float, Literal["inverted_cdf", "weibull", "linear"]] = {
    1: "inverted_cdf",
    6: "weibull",
    7: "linear",
}


@np.errstate(all="ignore")
def calculate_quantile(items: Value, probs: Value, type: float = 7.0) -> Value:
    """Quantiles of a distribution, or of a sample by R's type 7 (its default), 6 or 1."""
    numbers, probabilities = to_array(items), to_array(probs)
    if not numbers.size:
        raise ValueError("an empty list has no quantiles")
    if type not in _QUANTILE_METHODS or probabilities.ndim > 1 or not all(abs(probabilities - 0.5) <= 0.5):
        raise ValueError("a quantile needs probabilities from 0 to 1, and the type 1, 6 or 7")
    charge_operations(350 + numbers.size / 20 + 2 * probabilities.size)
    quantiles = np.quantile(np.sort(numbers, axis=None), probabilities, method=_QUANTILE_METHODS[type])
    return from_array(quantiles) if isinstance(probs, Vector) else float(quantiles[0])


def calculate_median(items: Value) -> Value:
    """Median of a sample or a distribution."""
    return calculate_quantile(items, 0.5)


def _calculate_deviations(items: Value) -> Array:
    """Return each number of `items` minus their mean, in one dimension, without floating-point error."""
    numbers = to_array(items).ravel()
    if numbers.size < 2:
        raise ValueError(f"this needs at least 2 numbers, not {numbers.size}")
    charge_operations(80)
    deviations = numbers - numbers.mean()
    return np.where(abs(deviations) < CANCELLATION_THRESHOLD * abs(numbers), 0.0, deviations)


def _pair_deviations(x: Value, y: Value) -> tuple[Array, Array]:
    first, second = _calculate_deviations(x), _calculate_deviations(y)
    require_equal_lengths([len(first), len(second)])
    return first, second


def _sum_products(first: Array, second: Array) -> float:
    total = float(first @ second)
    return 0.0 if abs(total) < CANCELLATION_THRESHOLD * (abs(first) @ abs(second)) else total


@np.errstate(all="ignore")
def calculate_covariance(x: Value, y: Value) -> float:
    """Sample covariance, with divisor n − 1."""
    first, second = _pair_deviations(x, y)
    return _sum_products(first, second) / (len(first) - 1)


@np.errstate(all="ignore")
def calculate_correlation(x: Value, y: Value) -> float:
    """Pearson's correlation."""
    first, second = _pair_deviations(x, y)
    if not (first.any() and second.any()):
        raise ValueError("a constant list has no correlation")
    first, second = first / abs(first).max(), second / abs(second).max()
    return float(np.clip(_sum_products(first, second) / np.sqrt((first @ first) * (second @ second)), -1, 1))
