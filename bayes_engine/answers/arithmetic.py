"""Arithmetic at a bounded cost.

A `Fraction` is exact. A result that is irrational or exceeds `MAX_EXACT_BITS` becomes a `Decimal`, whose
exponent range lets 0.5^2000 / 0.4^2000 be evaluated although neither operand fits a float.
"""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from bayes_engine.answers.errors import Unreadable

Number = Fraction | Decimal

MAX_EXACT_BITS = 4096
MAX_FACTORIAL = 1000
MAX_CHOOSE = 1_000_000
OUT_OF_RANGE_MESSAGE = "That is too large or too close to zero to work with. Check the powers and exponents."

_TRAPS = [decimal.Overflow, decimal.Underflow, decimal.InvalidOperation, decimal.DivisionByZero]
WORKING_CONTEXT = decimal.Context(prec=40, Emax=99_999, Emin=-99_999, traps=_TRAPS)
# Dropping the guard digits at the end makes sqrt(2)^2 exactly 2.
_FINAL_CONTEXT = decimal.Context(prec=30, Emax=308, Emin=-307, traps=[*_TRAPS, decimal.Subnormal])


def approximate(number: Number) -> Decimal:
    """Return `number` as a `Decimal` at the working precision."""
    if isinstance(number, Decimal):
        return number
    return WORKING_CONTEXT.divide(number.numerator, number.denominator)


def to_fraction(number: Number) -> Fraction:
    """Return a final result as a `Fraction`. Raise `Unreadable` if it is outside the range of a float."""
    if isinstance(number, Decimal) or _count_bits(number) > 1000:
        try:
            rounded = _FINAL_CONTEXT.plus(approximate(number))
        except ArithmeticError:
            raise Unreadable(OUT_OF_RANGE_MESSAGE) from None
        if math.isinf(rounded):
            raise Unreadable(OUT_OF_RANGE_MESSAGE)
        if isinstance(number, Decimal):
            return Fraction(rounded)
    return number


def _count_bits(number: Fraction) -> int:
    numerator, denominator = number.as_integer_ratio()
    return max(numerator.bit_length(), denominator.bit_length())


def _limit_precision(number: Fraction) -> Number:
    return number if _count_bits(number) <= MAX_EXACT_BITS else approximate(number)


def _make_operation(
    exact: Callable[[Fraction, Fraction], Fraction], inexact: Callable[[Decimal, Decimal], Decimal]
) -> Callable[[Number, Number], Number]:
    def apply_operation(left: Number, right: Number) -> Number:
        if isinstance(left, Decimal) or isinstance(right, Decimal):
            return inexact(approximate(left), approximate(right))
        return _limit_precision(exact(left, right))

    return apply_operation


add = _make_operation(operator.add, WORKING_CONTEXT.add)
multiply = _make_operation(operator.mul, WORKING_CONTEXT.multiply)
_divide_unchecked = _make_operation(operator.truediv, WORKING_CONTEXT.divide)


def negate(number: Number) -> Number:
    return number.copy_negate() if isinstance(number, Decimal) else -number


def divide(numerator: Number, denominator: Number) -> Number:
    """Return the quotient. Raise `Unreadable` if `denominator` is zero."""
    if not denominator:
        raise Unreadable("That divides by zero, so it has no value.")
    return _divide_unchecked(numerator, denominator)


def calculate_power(base: Number, exponent: Number) -> Number:
    """Return `base` to the power `exponent`. Raise `Unreadable` if that is undefined or not real."""
    if not base and exponent <= 0:
        raise Unreadable("Zero to a power of zero or less has no value.")
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        exponent_numerator, exponent_denominator = exponent.as_integer_ratio()
        if exponent_denominator == 1 and _count_bits(base) * abs(exponent_numerator) <= MAX_EXACT_BITS:
            return base**exponent_numerator
    base, exponent = approximate(base), approximate(exponent)
    if base < 0 and exponent != WORKING_CONTEXT.to_integral_value(exponent):
        raise Unreadable("A negative number to a fractional power is not a real number.")
    return WORKING_CONTEXT.power(base, exponent)


def calculate_factorial(number: Number) -> Number:
    """Return `number`!. Raise `Unreadable` unless `number` is an integer from 0 to `MAX_FACTORIAL`."""
    return _limit_precision(Fraction(math.factorial(_to_count(number, "A factorial", MAX_FACTORIAL))))


def calculate_binomial(total: Number, chosen: Number) -> Number:
    """Return the binomial coefficient. Raise `Unreadable` for invalid or too large arguments."""
    n, k = _to_count(total, "choose", MAX_CHOOSE), _to_count(chosen, "choose", MAX_CHOOSE)
    if k > n:
        raise Unreadable("In choose(n, k) the total n comes first, and k cannot exceed it.")
    if min(k, n - k) > MAX_FACTORIAL:
        raise Unreadable(f"That is too large: in choose(n, k), k or n − k must be at most {MAX_FACTORIAL}.")
    return _limit_precision(Fraction(math.comb(n, k)))


def _to_count(number: Number, operation_name: str, limit: int) -> int:
    if not 0 <= number <= limit or (count := to_fraction(number)).denominator != 1:
        raise Unreadable(f"{operation_name} needs a whole number from 0 to {limit}.")
    return count.numerator
