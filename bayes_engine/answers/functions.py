"""The functions and constants that an entry may name."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from bayes_engine.answers import arithmetic
from bayes_engine.answers.arithmetic import WORKING_CONTEXT, Number, approximate
from bayes_engine.answers.errors import Unreadable

FloatFunctions = Mapping[str, Callable[..., float]]

CONSTANTS = {"e": WORKING_CONTEXT.exp(1), "pi": Decimal("3.141592653589793238462643383279502884197")}
ARGUMENT_COMMA_MESSAGE = "Inside a function a comma separates numbers, so write decimals with a point."
_DISTRIBUTION_NAME = re.compile(
    r"[dpq]?(?:beta|binom|norm|gamma|invgamma|pois|t|chisq|exp|unif|nbinom|betabinom|geom|hyper|cauchy"
    r"|lnorm|logis|f|pareto)|l(?:beta|gamma|choose)|phi|inv(?:norm|t)|.+(?:cdf|pdf|ppf|inv|dist)"
)


@dataclass(frozen=True)
class Function:
    """A named function. It accepts `argument_counts` arguments; if that is None, `apply` checks them."""

    name: str
    apply: Callable[..., Number]
    argument_counts: tuple[int, ...] | None = (1,)

    def __call__(self, /, *arguments: Number, **named: Number) -> Number:
        if self.argument_counts and named:
            raise Unreadable(f"Give {self.name} its numbers in order, without names or = signs.")
        if self.argument_counts and len(arguments) not in self.argument_counts:
            expected = "one number" if self.argument_counts == (1,) else "two numbers"
            raise Unreadable(f"{self.name} takes {expected}. {ARGUMENT_COMMA_MESSAGE}")
        return self.apply(*arguments, **named)


def calculate_square_root(number: Number) -> Number:
    """Return the square root of `number`. Raise `Unreadable` if `number` is negative."""
    if number < 0:
        raise Unreadable("The square root of a negative number is not a real number.")
    return WORKING_CONTEXT.sqrt(approximate(number))


def _calculate_logarithm(number: Number, base: Number | None = None) -> Number:
    if number <= 0 or (base is not None and base <= 0):
        raise Unreadable("A logarithm needs a number above zero.")
    natural = WORKING_CONTEXT.ln(approximate(number))
    return natural if base is None else arithmetic.divide(natural, _calculate_logarithm(base))


def _calculate_explicit_logarithm(number: Number, base: Number | None = None) -> Number:
    if base is None:
        raise Unreadable("“log” could be to base e or base 10. Write ln(…) or log10(…).")
    return _calculate_logarithm(number, base)


def _wrap_float_function(name: str, function: Callable[..., float]) -> Function:
    def call_with_floats(*arguments: Number, **named: Number) -> Number:
        floats = [float(arithmetic.to_fraction(argument)) for argument in arguments]
        named_floats = {key: float(arithmetic.to_fraction(number)) for key, number in named.items()}
        try:
            result = float(function(*floats, **named_floats))
        except TypeError:
            if named:
                raise Unreadable(f"{name} does not take the argument {' or '.join(named)}.") from None
            argument_description = "1 number" if len(floats) == 1 else f"{len(floats)} numbers"
            raise Unreadable(
                f"{name} does not take {argument_description}. {ARGUMENT_COMMA_MESSAGE}"
            ) from None
        except ValueError as error:
            raise Unreadable(str(error)) from None
        except ArithmeticError:
            result = math.nan
        if not math.isfinite(result):
            raise Unreadable(f"{name} has no finite value for those numbers.")
        return Decimal(repr(result))

    return Function(name, call_with_floats, None)


_ELEMENTARY_FUNCTIONS = {
    function.name: function
    for function in (
        Function("sqrt", calculate_square_root),
        Function("exp", lambda number: WORKING_CONTEXT.exp(approximate(number))),
        Function("ln", _calculate_logarithm),
        Function("log", _calculate_explicit_logarithm, (1, 2)),
        Function("log10", lambda number: _calculate_logarithm(number, Fraction(10))),
        Function("log2", lambda number: _calculate_logarithm(number, Fraction(2))),
        Function("abs", lambda number: arithmetic.negate(number) if number < 0 else number),
        *(Function(name, arithmetic.calculate_factorial) for name in ("factorial", "fact")),
        *(
            Function(name, arithmetic.calculate_binomial, (2,))
            for name in ("choose", "comb", "combin", "ncr", "c")
        ),
        *(_wrap_float_function(name, getattr(math, name)) for name in ("sin", "cos", "tan", "atan")),
    )
}


def find_function(name: str, extra_functions: FloatFunctions | None) -> Function:
    """Return the function with the lower-case `name`, or raise `Unreadable`.

    `extra_functions` is the calculator's table, or None for an answer field.
    """
    if function := _ELEMENTARY_FUNCTIONS.get(name.replace("log_", "log")):
        return function
    for spelling, float_function in (extra_functions or {}).items():
        if spelling.lower() == name:
            return _wrap_float_function(spelling, float_function)
    if name in ("nan", "na", "inf", "infinity"):
        raise Unreadable(f"“{name}” is not a finite number. Check the calculation that gave it.")
    if extra_functions is not None and name in ("true", "false"):
        raise Unreadable(f"Put the argument's name before {name.upper()}, as in lower.tail=FALSE.")
    if extra_functions is not None:
        raise Unreadable(f"The calculator does not know “{name}”. Check it against the list of functions.")
    if len(name) > 1 and _DISTRIBUTION_NAME.fullmatch(name):
        raise Unreadable(f"The answer box does not work out {name}. Use the calculator and type the result.")
    raise Unreadable(f"“{name}” is not understood here. Type the value alone, without words or units.")
