"""Evaluates an expression on arrays, as signs and logarithms, so that θ^400 does not underflow."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from bayes_engine.expressions.tree import Node

type Array = NDArray[np.float64]


class LogValue(NamedTuple):
    """Numbers as `sign` × exp(`log`). Where a number is undefined, `log` is NaN."""

    sign: Array
    log: Array

    @classmethod
    def from_numbers(cls, numbers: ArrayLike) -> LogValue:
        array = np.asarray(numbers, dtype=np.float64)
        return cls(np.sign(array), np.log(np.abs(array)))

    def to_numbers(self) -> Array:
        return self.sign * np.exp(self.log)

    def to_snapped_numbers(self) -> Array:
        """Return the numbers, with integers restored: exp(log(8)) is not exactly 8."""
        numbers = self.to_numbers()
        nearest = np.rint(numbers)
        return np.where(np.abs(numbers - nearest) <= 1e-13 * np.abs(nearest), nearest, numbers)


def _add_values(left: LogValue, right: LogValue) -> LogValue:
    largest = np.maximum(left.log, right.log)
    scale = np.where(np.isneginf(largest), 0.0, largest)
    total = left.sign * np.exp(left.log - scale) + right.sign * np.exp(right.log - scale)
    return LogValue(np.sign(total), scale + np.log(np.abs(total)))


def _negate_value(value: LogValue) -> LogValue:
    return LogValue(-value.sign, value.log)


def _multiply_values(left: LogValue, right: LogValue) -> LogValue:
    return LogValue(left.sign * right.sign, left.log + right.log)


def _divide_values(left: LogValue, right: LogValue) -> LogValue:
    return LogValue(left.sign * right.sign, np.where(right.sign == 0, np.nan, left.log - right.log))


def _raise_to_power(base: LogValue, exponent: LogValue) -> LogValue:
    power = exponent.to_snapped_numbers()
    sign = np.power(base.sign, power)  # NaN for a fractional power of a negative number
    return LogValue(sign, np.where(np.isfinite(sign), base.log * power, np.nan))


def _calculate_gamma(value: LogValue, offset: float = 0.0) -> LogValue:
    numbers = value.to_snapped_numbers() + offset
    return LogValue(scipy.special.gammasgn(numbers), scipy.special.gammaln(numbers))


def _calculate_beta(a: LogValue, b: LogValue) -> LogValue:
    return _divide_values(
        _multiply_values(_calculate_gamma(a), _calculate_gamma(b)), _calculate_gamma(_add_values(a, b))
    )


def _calculate_binomial(n: LogValue, k: LogValue) -> LogValue:
    denominator = _multiply_values(
        _calculate_gamma(k, 1), _calculate_gamma(_add_values(n, _negate_value(k)), 1)
    )
    return _divide_values(_calculate_gamma(n, 1), denominator)


_OPERATIONS: dict[str, Callable[..., LogValue]] = {
    "+": _add_values,
    "-": lambda left, right: _add_values(left, _negate_value(right)),
    "*": _multiply_values,
    "/": _divide_values,
    "^": _raise_to_power,
    "neg": _negate_value,
    "e": lambda: LogValue.from_numbers(math.e),
    "pi": lambda: LogValue.from_numbers(math.pi),
    "exp": lambda value: LogValue(np.ones_like(value.log), value.to_numbers()),
    "log": lambda value: LogValue.from_numbers(np.where(value.sign > 0, value.log, np.nan)),
    "sqrt": lambda value: LogValue(value.sign, np.where(value.sign < 0, np.nan, value.log / 2)),
    "abs": lambda value: LogValue(np.abs(value.sign), value.log),
    "gamma": _calculate_gamma,
    "factorial": lambda value: _calculate_gamma(value, 1),
    "beta": _calculate_beta,
    "choose": _calculate_binomial,
}


def evaluate_tree(
    root: Node,
    variables: Mapping[str, Array],
    numbers: Iterator[ArrayLike] | None = None,
    sum_error: Array | None = None,
) -> LogValue:
    """Return the value of `root` at `variables`. Arrays broadcast against each other.

    `numbers` replaces the tree's numbers, from left to right. `sum_error` is a relative error to put in the
    first term of each sum, which shows where cancellation makes the result unreliable.
    """

    sum_counter = count(1)

    def evaluate_node(node: Node) -> LogValue:
        if isinstance(node, str):
            return LogValue.from_numbers(variables[node])
        if not isinstance(node, tuple):
            return LogValue.from_numbers(node if numbers is None else next(numbers))
        operands = [evaluate_node(operand) for operand in node[1:]]
        # A constant sum, such as the power in (θ − 1)^(3 − 1), must stay an integer.
        is_variable_sum = node[0] in ("+", "-") and any(np.shape(item.log)[-1:] > (1,) for item in operands)
        if sum_error is not None and is_variable_sum:
            # Irregular weights, since equal errors would cancel just as the terms do.
            weight = 2 + math.sin(next(sum_counter) ** 2)
            operands[0] = LogValue(operands[0].sign, operands[0].log + weight * sum_error)
        return _OPERATIONS[node[0]](*operands)

    with np.errstate(all="ignore"):
        value = evaluate_node(root)
    return LogValue(*np.broadcast_arrays(*value, *variables.values())[:2])
