"""Evaluates the rules of grammar.lark. The parser calls `Evaluator` as it reduces, so no tree is built."""

from enum import Enum, auto
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

from bayes_engine.answers import arithmetic
from bayes_engine.answers.arithmetic import Number
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.functions import calculate_square_root
from bayes_engine.answers.tokens import Terminal

NEGATIVE_ODDS_MESSAGE = "Odds cannot be negative. Type the odds themselves, not their logarithm."
NOT_ODDS_MESSAGE = "That is a probability, not odds. Write odds as in 1:4 or 0.25."


class PercentUsage(Enum):
    """How percent signs occur in a value. The number itself always counts 5% as 0.05."""

    PLAIN = auto()  # no % sign
    PERCENT = auto()  # 5%, 2 * 5%, 100% - 5%
    RATIO = auto()  # 5% / 20%
    MIXED = auto()  # 1 - 5%
    SHARE = auto()  # 1 in 20


class Quantity(NamedTuple):
    """An intermediate value of the grammar."""

    number: Number
    percent_usage: PercentUsage = PercentUsage.PLAIN


class NamedArgument(NamedTuple):
    """An argument such as `sd=2`, which only the calculator accepts."""

    name: str
    number: Number


Parts = list[Quantity]


def _make_result(number: Number, parts: Parts, *, keeps_percent: bool = False) -> Quantity:
    usages = {part.percent_usage for part in parts} - {PercentUsage.PLAIN}
    if not usages:
        return Quantity(number)
    return Quantity(
        number,
        PercentUsage.PERCENT if keeps_percent and usages == {PercentUsage.PERCENT} else PercentUsage.MIXED,
    )


def _has_same_percent_usage(left: Quantity, right: Quantity) -> bool:
    """Return whether both or neither are percentages. Zero matches either."""
    return (left.percent_usage is PercentUsage.PERCENT) == (
        right.percent_usage is PercentUsage.PERCENT
    ) or not (left.number and right.number)


class Evaluator:
    """Lark's transformer: each method is the callback of the grammar rule or alias of the same name."""

    def make_quantity(self, terminals: list[Terminal]) -> Quantity:
        return Quantity(terminals[0].value)

    def get_items(self, parts: Parts) -> Parts:
        return parts

    def evaluate_frequency(self, parts: Parts) -> Parts:
        count, total = parts
        if not 0 <= count.number <= total.number:
            raise Unreadable("In “a in b” the first number must lie between 0 and the second.")
        return [Quantity(arithmetic.divide(count.number, total.number), PercentUsage.SHARE)]

    def evaluate_odds_ratio(self, parts: Parts) -> Quantity:
        if any(part.number < 0 for part in parts):
            raise Unreadable(NEGATIVE_ODDS_MESSAGE)
        if not _has_same_percent_usage(*parts):
            raise Unreadable("Put a % sign on both sides of the odds, or on neither.")
        return Quantity(arithmetic.divide(parts[0].number, parts[1].number))

    def invert_odds(self, parts: Parts) -> Parts:
        return [Quantity(arithmetic.divide(Fraction(1), parts[0].number), parts[0].percent_usage)]

    def make_even_odds(self, parts: Parts) -> Parts:
        return [Quantity(Fraction(1))]

    def check_bounds(self, parts: Parts) -> Parts:
        if not _has_same_percent_usage(*parts):
            raise Unreadable("Only one of the two numbers has a % sign. Put it on both, or on neither.")
        return parts

    def expand_margin(self, parts: Parts) -> Parts:
        if self.check_bounds(parts)[1].number < 0:
            raise Unreadable("The number after ± cannot be negative.")
        return [self.subtract_terms(parts), self.add_terms(parts)]

    def apply_percent_to_bounds(self, parts: list[Parts]) -> Parts:
        return [self.apply_percent([end]) for end in parts[0]]

    def add_terms(self, parts: Parts) -> Quantity:
        return _make_result(
            arithmetic.add(parts[0].number, parts[1].number),
            parts,
            keeps_percent=_has_same_percent_usage(*parts),
        )

    def subtract_terms(self, parts: Parts) -> Quantity:
        return self.add_terms([parts[0], self.negate_operand(parts[1:])])

    def multiply_factors(self, parts: Parts) -> Quantity:
        return _make_result(arithmetic.multiply(parts[0].number, parts[1].number), parts, keeps_percent=True)

    def divide_factors(self, parts: Parts) -> Quantity:
        numerator, denominator = parts
        quotient = arithmetic.divide(numerator.number, denominator.number)
        if denominator.percent_usage is PercentUsage.PLAIN:
            return Quantity(quotient, numerator.percent_usage)
        return Quantity(
            quotient,
            PercentUsage.MIXED if numerator.percent_usage is PercentUsage.PLAIN else PercentUsage.RATIO,
        )

    def reject_ambiguous_divisor(self, parts: Parts) -> NoReturn:
        raise Unreadable("It is unclear how much is under the line. Write it as in 1/(2*4) or (1/2)*4.")

    def negate_operand(self, parts: Parts) -> Quantity:
        return Quantity(arithmetic.negate(parts[0].number), parts[0].percent_usage)

    def evaluate_power(self, parts: Parts) -> Quantity:
        return _make_result(arithmetic.calculate_power(parts[0].number, parts[1].number), parts)

    def evaluate_binomial(self, terminals: list[Terminal]) -> Quantity:
        return Quantity(arithmetic.calculate_binomial(terminals[0].value, terminals[1].value))

    def make_named_argument(self, parts: list[Any]) -> NamedArgument:
        return NamedArgument(parts[0].value, parts[1].number)

    def call_function(self, parts: list[Any]) -> Quantity:
        function, *arguments = parts
        positional = [argument for argument in arguments if not isinstance(argument, NamedArgument)]
        named = dict(argument for argument in arguments if isinstance(argument, NamedArgument))
        if len(positional) + len(named) < len(arguments):
            raise Unreadable(f"{function.text} is given the same named argument twice.")
        return _make_result(
            function.value(*(argument.number for argument in positional), **named), positional
        )

    def evaluate_root(self, parts: Parts) -> Quantity:
        return _make_result(calculate_square_root(parts[0].number), parts)

    def evaluate_factorial(self, parts: Parts) -> Quantity:
        return _make_result(arithmetic.calculate_factorial(parts[0].number), parts)

    def apply_percent(self, parts: Parts) -> Quantity:
        if parts[0].percent_usage is PercentUsage.PERCENT:
            raise Unreadable("The % sign is doubled. Type it once.")
        return Quantity(arithmetic.divide(parts[0].number, Fraction(100)), PercentUsage.PERCENT)
