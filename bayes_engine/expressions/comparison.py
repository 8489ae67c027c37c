"""Decides whether two expressions are equal, or proportional, from their values at fixed sample points.

Values are compared as logarithms, and must agree within each of two allowances: what the rounding of the
entry's own numbers can explain, and what rounding the expected expression's numbers can change. The first
keeps integers exact. The second stops an entry from widening its own allowance, as θ^(1.01e9 − 1.01e9) would.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayes_engine.expressions.evaluation import Array, evaluate_tree
from bayes_engine.expressions.tree import Node
from bayes_engine.precision import Precision, is_integer

POINT_COUNT = 40
# A power that is not an integer may be this far out at most, so 400 is never taken for 400.5.
MAX_POWER_ERROR = 0.1
# Larger integers, such as normalising constants, may be rounded.
_MAX_EXACT_INTEGER = 1e6
# The sample points lie this near the ends of a domain, relative to its width, and this far out.
_END_DISTANCE = 2e-4
_MAX_OFFSET = 300
# About 500 times the error of one floating-point operation.
_SUM_ERROR = 1e-13
_MAX_CANCELLATION_ERROR = 1e-4
# Coprime with `POINT_COUNT`: each variable visits its points in another order.
_STRIDES = (1, 17, 11, 29)
MAX_VARIABLES = len(_STRIDES)


class Variable(NamedTuple):
    """A variable and the open interval that is its domain. Either end may be infinite."""

    name: str
    low: float = -math.inf
    high: float = math.inf


class _Role(Enum):
    POWER = auto()
    SCALE = auto()  # a factor, a divisor, a base or an added term, which another form may invert
    OTHER = auto()


@dataclass(frozen=True)
class _Profile:
    """An expression at the sample points. `allowance` and `noise` are in units of `log`."""

    sign: Array
    log: Array
    allowance: Array
    noise: Array


def _sample_domain(low: float, high: float) -> Array:
    # The jitter keeps points off round numbers, where an expression may be zero or singular.
    indexes = np.arange(POINT_COUNT)
    fractions = (indexes + 0.5 + 0.4 * np.sin(indexes + 1)) / POINT_COUNT
    if math.isfinite(high - low):
        return low + (high - low) / (1 + _END_DISTANCE ** (2 * fractions - 1))
    offsets = _END_DISTANCE * (_MAX_OFFSET / _END_DISTANCE) ** fractions
    if math.isfinite(low):
        return low + offsets
    return high - offsets if math.isfinite(high) else offsets * (-1.0) ** indexes


@lru_cache(maxsize=64)
def get_sample_points(variables: tuple[Variable, ...]) -> dict[str, Array]:
    """Return `POINT_COUNT` values of each variable, which crowd towards the ends of its domain."""
    return {
        name: _sample_domain(low, high)[(np.arange(POINT_COUNT) * stride + 7 * index) % POINT_COUNT]
        for index, ((name, low, high), stride) in enumerate(zip(variables, _STRIDES, strict=False))
    }


def find_undefined_point(tree: Node, variables: tuple[Variable, ...]) -> dict[str, float] | None:
    """Return a sample point at which `tree` has no finite real value, or None."""
    points = get_sample_points(variables)
    is_undefined = ~(evaluate_tree(tree, points).log < math.inf)
    if not is_undefined.any():
        return None
    indexes = np.flatnonzero(is_undefined)
    return {name: float(values[indexes[len(indexes) // 2]]) for name, values in points.items()}


def _iter_numbers(node: Node, role: _Role = _Role.OTHER) -> Iterator[tuple[float, _Role]]:
    match node:
        case float():
            yield node, role
        case ("neg", operand):
            yield from _iter_numbers(operand, role)
        case ("^", base, exponent):
            yield from _iter_numbers(base, _Role.SCALE)
            yield from _iter_numbers(exponent, _Role.POWER)
        case (operation, *operands):
            for operand in operands:
                yield from _iter_numbers(
                    operand, _Role.SCALE if operation in ("*", "/", "+") else _Role.OTHER
                )


def _is_exact(number: float) -> bool:
    return is_integer(number) and abs(number) < _MAX_EXACT_INTEGER


def _calculate_expected_slack(number: float, role: _Role, precision: Precision) -> float:
    """Return how far rounding, in any form of the expected expression, can move its `number`."""
    unit = 0.0 if _is_exact(number) else precision.calculate_unit(number)
    if role is _Role.SCALE:
        figures = Precision().digits if precision.in_decimals else precision.digits
        return max(unit, 2 * 10.0 ** (1 - max(figures, 2)) * abs(number))
    return min(unit, MAX_POWER_ERROR) if role is _Role.POWER else unit


def _calculate_entry_slack(
    number: float, role: _Role, precision: Precision, exact_integers: frozenset[float] | None
) -> float:
    """Return how far an entered `number` can be from the value that it was rounded from.

    `exact_integers` is a result of `_find_exact_integers`.
    """
    if not _is_exact(number):
        return precision.calculate_unit(number)
    if exact_integers is None or role is _Role.POWER or abs(number) in exact_integers:
        return 0.0
    # 108 can be 108.3 to three figures, but 1201 is not a rounding of anything.
    return precision.calculate_unit(number) / 2 if precision.round_answer(number) == number else 0.0


@lru_cache(maxsize=256)
def _find_exact_integers(expected: Node, precision: Precision) -> frozenset[float] | None:
    """Return the integers that `expected` has, like the 1 of 1 − θ, or None if it has nothing to round."""
    numbers = list(_iter_numbers(expected))
    if all(_is_exact(number) or precision.round_answer(number) == number for number, _ in numbers):
        return None
    return frozenset(abs(number) for number, role in numbers if _is_exact(number) and role is not _Role.POWER)


def _build_profile(tree: Node, variables: tuple[Variable, ...], slacks: list[float]) -> _Profile:
    """Evaluate `tree` as it is, with an error in its sums, and with each number moved by ± its slack.

    Each of those is one row of a single evaluation, whose shape is (rows, `POINT_COUNT`).
    """
    row_count, row, columns = 2 + 2 * sum(map(bool, slacks)), 2, []
    for (number, _), slack in zip(_iter_numbers(tree), slacks, strict=True):
        column = np.full((row_count, 1), number)
        if slack:
            column[row : row + 2, 0] += (slack, -slack)
            row += 2
        columns.append(column)
    sum_error = np.zeros((row_count, 1))
    sum_error[1] = _SUM_ERROR
    value = evaluate_tree(tree, get_sample_points(variables), iter(columns), sum_error)
    sign, log = (np.broadcast_to(array, (row_count, POINT_COUNT)) for array in value)
    with np.errstate(invalid="ignore"):
        changes = np.where(sign == sign[0], np.abs(log - log[0]), math.inf)
    noise = np.nan_to_num(changes[1], nan=math.inf, posinf=math.inf)
    # A change that leaves no value, such as a fractional power of a negative number, allows nothing.
    changes = np.where(np.isnan(log) | np.isnan(changes), 0.0, changes)
    return _Profile(sign[0], log[0], np.maximum(changes[2::2], changes[3::2]).sum(axis=0), noise)


@lru_cache(maxsize=256)
def _get_expected_profile(tree: Node, variables: tuple[Variable, ...], precision: Precision) -> _Profile:
    slacks = [_calculate_expected_slack(*pair, precision) for pair in _iter_numbers(tree)]
    return _build_profile(tree, variables, slacks)


@lru_cache(maxsize=256)
def _get_entry_profile(
    tree: Node, variables: tuple[Variable, ...], precision: Precision, exact_integers: frozenset[float] | None
) -> _Profile:
    slacks = [_calculate_entry_slack(*pair, precision, exact_integers) for pair in _iter_numbers(tree)]
    if any(slacks):
        return _build_profile(tree, variables, slacks)
    return replace(_get_expected_profile(tree, variables, precision), allowance=np.zeros(POINT_COUNT))


def are_equivalent(
    entry: Node, expected: Node, variables: tuple[Variable, ...], precision: Precision, is_proportional: bool
) -> bool:
    """Return whether `entry` equals `expected`, up to a positive factor if `is_proportional`.

    `entry` may have its numbers rounded to `precision`.
    """
    target = _get_expected_profile(expected, variables, precision)
    given = _get_entry_profile(entry, variables, precision, _find_exact_integers(expected, precision))
    noise = given.noise + target.noise

    def is_within(allowance: Array) -> bool:
        is_usable = (noise < _MAX_CANCELLATION_ERROR) & np.isfinite(allowance)
        if is_usable.sum() < POINT_COUNT / 3 or (given.sign != target.sign)[is_usable].any():
            return False
        differences = given.log[is_usable] - target.log[is_usable]
        tolerances = (allowance + noise + 1e-9 + 1e-12 * np.abs(target.log))[is_usable]
        # The bounds on the logarithm of a factor that would reconcile every point.
        low, high = (differences - tolerances).max(), (differences + tolerances).min()
        return bool(low <= high if is_proportional else low <= 0 <= high)

    return is_within(given.allowance) and is_within(target.allowance)
