"""Parses one numeral exactly, in any digit grouping."""

import re
from fractions import Fraction

from bayes_engine.answers.arithmetic import OUT_OF_RANGE_MESSAGE, divide
from bayes_engine.answers.errors import Unreadable

MAX_EXPONENT = 999

PLAIN_DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
DIGITS = r"(?:[0-9]+(?:[.,'][0-9]+| [0-9]{3}(?![0-9]))*+(?:\.(?!\.))?|\.[0-9]+)"
EXPONENT = r" *e *[-+–]? *[0-9]+"
THOUSANDS_OR_DECIMAL = r"[1-9][0-9]{0,2},[0-9]{3}"

_UNGROUPED = re.compile(r"[0-9]*[.,]?[0-9]*")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<mark>[ ,.'])[0-9]{3}(?:(?P=mark)[0-9]{3})*"
    r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?!,))"  # Indian grouping: 12,34,567
    r"(?:(?!(?P=mark))[.,](?P<decimals>[0-9]*))?"
)
_THOUSANDS_OR_DECIMAL = re.compile(THOUSANDS_OR_DECIMAL)


def parse_plain_decimal(digits: str) -> Fraction:
    """Return the value of `digits`, which may have a sign and a decimal point."""
    whole, _, decimals = digits.partition(".")
    return Fraction(int(whole + decimals), 10 ** len(decimals))


def parse_numeral(text: str) -> Fraction:
    """Return the value of `text`, which matches `DIGITS` and optionally `EXPONENT`.

    Raise `Unreadable` if its grouping is ambiguous or its exponent exceeds `MAX_EXPONENT`.
    """
    digits, _, exponent = text.partition("e")
    value = parse_plain_decimal(_remove_grouping(digits.strip()))
    if not exponent:
        return value
    power = int(exponent.replace(" ", "").replace("–", "-"))
    if abs(power) > MAX_EXPONENT:
        raise Unreadable(OUT_OF_RANGE_MESSAGE)
    return value * Fraction(10) ** power


def parse_mixed_number(text: str) -> Fraction:
    """Return the value of a one-token fraction such as 2 1/4 or ¾.

    Raise `Unreadable` for an improper mixed number.
    """
    *whole, numerator, denominator = map(int, re.findall("[0-9]+", text))
    if whole and numerator >= denominator:
        raise Unreadable(f"“{text}” is not a mixed number. Put + or * between its parts.")
    return Fraction(sum(whole) + Fraction(divide(Fraction(numerator), Fraction(denominator))))


def _remove_grouping(digits: str) -> str:
    if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
        decimal, whole = digits.replace(",", "."), digits.replace(",", "")
        raise Unreadable(f"“{digits}” could mean {decimal} or {whole}. Type the one you mean.")
    if _UNGROUPED.fullmatch(digits):
        return digits.replace(",", ".")
    if grouped := _GROUPED.fullmatch(digits):
        return f"{re.sub('[^0-9]', '', grouped['whole'])}.{grouped['decimals'] or ''}"
    raise Unreadable(
        f"“{digits}” is not one number. Use a single decimal point and no spaces or commas, as in 1234.5."
    )
