"""The entry points that parse an entry, with the validation of each answer type."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from bayes_engine.answers.arithmetic import to_fraction
from bayes_engine.answers.distributions import Transform, parse_distribution
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.evaluation import NEGATIVE_ODDS_MESSAGE, NOT_ODDS_MESSAGE, PercentUsage, Quantity
from bayes_engine.answers.expressions import parse_expression
from bayes_engine.answers.functions import FloatFunctions
from bayes_engine.answers.normalization import normalize_entry, strip_entry
from bayes_engine.answers.numerals import PLAIN_DECIMAL, parse_plain_decimal
from bayes_engine.answers.parser import StartRule, parse_entry
from bayes_engine.expressions.comparison import Variable
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.tree import iter_leaves
from bayes_engine.families import Distribution

Kind = Literal[
    "probability", "number", "percent", "integer", "odds", "interval", "distribution", "expression", "choice"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Most entries are bare decimals, which need no parser.
_BARE_NUMBER = re.compile(rf"(-?{PLAIN_DECIMAL})")
_BARE_INTERVAL = re.compile(rf"\((-?{PLAIN_DECIMAL}), (-?{PLAIN_DECIMAL})\)")
_DASHED_ODDS = re.compile(r"[0-9]+ *- *[0-9]+(?: *[a-z ]+)?$")


@dataclass(frozen=True, slots=True)
class Reading:
    """A parsed entry. `exact` has one fraction for each number in it, and `text` is shown after “read as”."""

    value: float | int | tuple[float | str | None, ...] | str | Distribution | Expression
    exact: tuple[Fraction, ...]
    text: str


@dataclass(frozen=True, slots=True)
class DistributionReading(Reading):
    """`transforms` says how each parameter was entered: through a transform, such as an SD, or directly."""

    transforms: tuple[Transform | None, ...] = ()


def read_answer(text: str, kind: Kind) -> Reading:
    """Parse `text` as an answer of type `kind`. Raise `Unreadable` with a message for the student."""
    return _READERS[kind](text)


def read_expression(text: str, variables: tuple[Variable, ...] | None = None) -> Reading:
    """Parse `text` as a formula in `variables`, by default any letters. Raise `Unreadable` if invalid."""
    expression = parse_expression(text, variables)
    exact = tuple(Fraction(repr(leaf)) for leaf in iter_leaves(expression.tree) if isinstance(leaf, float))
    return Reading(expression, exact, expression.format_text(_format_value))


def read_list(text: str) -> tuple[Fraction, ...]:
    """Parse numbers separated by commas, semicolons or spaces.

    Raise `Unreadable` if `text` is not such a list.
    """
    return tuple(to_fraction(item.number) for item in parse_entry(normalize_entry(text), "list"))


def calculate(text: str, functions: FloatFunctions) -> float:
    """Evaluate a calculator entry, which may also call `functions`. Raise `Unreadable` if it has no value."""
    return float(
        to_fraction(parse_entry(normalize_entry(text), "single", extra_functions=functions)[0].number)
    )


def _parse_values(text: str, start_rule: StartRule, *, is_integer: bool = False) -> list[Quantity]:
    text = normalize_entry(text)
    if bare := (_BARE_INTERVAL if start_rule == "interval" else _BARE_NUMBER).fullmatch(text):
        return [Quantity(parse_plain_decimal(digits)) for digits in bare.groups()]
    if start_rule == "odds" and _DASHED_ODDS.match(text):
        raise Unreadable("That dash could mean “to” or a subtraction. Write odds with a colon, as in 3:1.")
    return parse_entry(text, start_rule, is_integer=is_integer)


def _format_value(value: float) -> str:
    return f"{value:.10g}".replace("e-0", "e-").replace("e+", "e")


def _make_reading(exact: Fraction, unit: str = "") -> Reading:
    value = exact.numerator / exact.denominator
    return Reading(value, (exact,), _format_value(value) + unit)


def _read_number(text: str) -> Reading:
    return _make_reading(to_fraction(_parse_values(text, "single")[0].number))


def _read_probability(text: str) -> Reading:
    number, percent_usage = _parse_values(text, "single")[0]
    exact = to_fraction(number)
    reading = _make_reading(exact)
    if 0 <= exact.numerator <= exact.denominator:
        return reading
    hint = (
        f" If you mean {reading.text}%, add the % sign."
        if percent_usage is PercentUsage.PLAIN and 1 < exact <= 100
        else ""
    )
    raise Unreadable(f"A probability lies between 0 and 1, and this is {reading.text}.{hint}")


def _read_percent(text: str) -> Reading:
    number, percent_usage = _parse_values(text, "single")[0]
    if percent_usage in (PercentUsage.MIXED, PercentUsage.RATIO):
        raise Unreadable("This box is already in percent, so the % signs are unclear. Leave them out.")
    exact = to_fraction(number)
    return _make_reading(exact if percent_usage is PercentUsage.PLAIN else to_fraction(exact * 100), "%")


def _read_integer(text: str) -> Reading:
    number, percent_usage = _parse_values(text, "single", is_integer=True)[0]
    exact = to_fraction(number)
    if percent_usage in (PercentUsage.PERCENT, PercentUsage.SHARE):
        raise Unreadable("This box takes a whole number, not a share. Type the count alone.")
    if exact.denominator != 1:
        raise Unreadable(f"This box takes a whole number, and {_format_value(float(exact))} is not one.")
    return Reading(exact.numerator, (exact,), str(exact.numerator))


def _read_odds(text: str) -> Reading:
    number, percent_usage = _parse_values(text, "odds")[0]
    if percent_usage in (PercentUsage.PERCENT, PercentUsage.MIXED):
        raise Unreadable(NOT_ODDS_MESSAGE)
    exact = to_fraction(number)
    value = float(exact)
    if value < 0:
        raise Unreadable(NEGATIVE_ODDS_MESSAGE)
    ratio = f"1:{_format_value(1 / value)}" if 0 < value < 1 else f"{_format_value(value)}:1"
    return Reading(
        value, (exact,), f"{ratio} in favour" + (f" ({_format_value(value)})" if 0 < value < 1 else "")
    )


def _read_interval(text: str) -> Reading:
    first, second = _parse_values(text, "interval")
    lower, upper = to_fraction(first.number), to_fraction(second.number)
    if lower > upper:
        raise Unreadable("The ends are the wrong way round. Put the lower end first.")
    ends = float(lower), float(upper)
    return Reading(ends, (lower, upper), f"{_format_value(ends[0])} to {_format_value(ends[1])}")


def _read_distribution(text: str) -> Reading:
    distribution, transforms = parse_distribution(text)
    exact = tuple(Fraction(repr(number)) for number in distribution.components)
    return DistributionReading(
        distribution, exact, distribution.format_description(_format_value), transforms=transforms
    )


def _read_choice(text: str) -> Reading:
    if not text.strip():
        raise Unreadable("Choose one of the options first.")
    option = strip_entry(text)
    if not option.isprintable():
        raise Unreadable("That is not one of the options. Choose again.")
    return Reading(option, (), option)


_READERS: dict[Kind, Callable[[str], Reading]] = {
    "probability": _read_probability,
    "number": _read_number,
    "percent": _read_percent,
    "integer": _read_integer,
    "odds": _read_odds,
    "interval": _read_interval,
    "distribution": _read_distribution,
    "expression": read_expression,
    "choice": _read_choice,
}
