"""Decides which commas, spaces and dashes separate numbers, and which belong to a number.

Afterwards a comma between two digits is always part of a number.
"""

import re

from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.functions import ARGUMENT_COMMA_MESSAGE
from bayes_engine.answers.numerals import DIGITS, EXPONENT, THOUSANDS_OR_DECIMAL

_BRACKET_OR_COMMA = re.compile(r"(?P<name>[a-z]+_?(?:10|2)? *)?(?P<open>[(\[{])|(?P<close>[)\]}])|[,;]")
_NOT_A_FUNCTION = re.compile(r"(?:x|e|pi|to|and|in|of)(?:10|2)? *")
_CALL = re.compile(r"[a-z]_?(?:10|2)? *[(\[{]")
_NAMED_ARGUMENT = re.compile(r"[(,] *[a-z][a-z0-9_.]* *=")
# Marks the commas of a function call, so that no later rule mistakes them for anything else.
ARGUMENT_COMMA = "\n"

_EXPLICIT_SEPARATOR = re.compile(r"[;±<]|(?<![0-9]),|,(?![0-9])|(?<![a-z])(?:to|and)(?![a-z])|\+ ?/? ?-|\.\.")
_GAP = re.compile(r"(?<=[0-9.%)\]!]) +(?=[-+–]?\.?[0-9])")
_ENDPOINT = rf"{DIGITS}(?:{EXPONENT})?+(?:/{DIGITS})? *%?"
_DASH_RANGE = re.compile(rf"([(\[]? *{_ENDPOINT}) *[-–] *({_ENDPOINT} *[)\]]? *%?)")
_ONE_NUMBER_OR_TWO = re.compile(
    rf"[-+]?(?:0,[0-9]+(?:,[0-9]+,[0-9]+)*|{THOUSANDS_OR_DECIMAL}(?:\.[0-9]+)?)%?"
)
_PADDED_PART = re.compile(r"; *0[0-9]")

_COUNT = rf"(?<![0-9.,]){THOUSANDS_OR_DECIMAL}(?![0-9.,])"
_GROUPED_COUNT = re.compile(_COUNT)
_SUM_OF_COUNTS = re.compile(r"[-+0-9, ]+")
_FREQUENCY = re.compile(r"([0-9,]+) *(?:in|out of)(?: every)? *([0-9,]+)")


def mark_arguments(text: str, *, allows_names: bool = False) -> str:
    """Replace the separators inside function calls by `ARGUMENT_COMMA`.

    Raise `Unreadable` for named arguments unless `allows_names`, or if commas and semicolons are mixed.
    """
    if not _CALL.search(text):
        return text
    if not allows_names and _NAMED_ARGUMENT.search(text):
        raise Unreadable("Give a function its numbers in order, without names or = signs.")
    in_call = [False]
    separators_seen: set[str] = set()

    def replace_separator(match: re.Match[str]) -> str:
        if match["open"]:
            in_call.append(
                in_call[-1] or bool(match["name"] and not _NOT_A_FUNCTION.fullmatch(match["name"]))
            )
        elif match["close"]:
            if len(in_call) > 1:
                in_call.pop()
        elif in_call[-1]:
            separators_seen.add(match[0])
            return ARGUMENT_COMMA
        return match[0]

    text = _BRACKET_OR_COMMA.sub(replace_separator, text)
    if len(separators_seen) > 1:
        raise Unreadable(ARGUMENT_COMMA_MESSAGE)
    return text


def mark_items(text: str, *, as_range: bool) -> str:
    """Insert semicolons in an interval or list that is separated only by spaces, bare commas or a dash.

    A dash separates only if `as_range`. Raise `Unreadable` if the boundaries are ambiguous.
    """
    if _EXPLICIT_SEPARATOR.search(text):
        return text
    marked = _GAP.sub(";", text)
    if marked == text:
        if as_range and (ends := _DASH_RANGE.fullmatch(text)):
            return f"{ends[1]};{ends[2]}"
        marked = text.replace(",", ";")
    if _ONE_NUMBER_OR_TWO.fullmatch(text) or _PADDED_PART.search(marked):
        raise Unreadable("It is unclear where one number ends here. Put a semicolon between the numbers.")
    return marked


def ungroup_counts(text: str, *, is_integer: bool) -> str:
    """Remove thousands commas where only a count is possible: in “1 in 1,000”, or if `is_integer`."""
    if frequency := _FREQUENCY.fullmatch(text):
        # "1 in 1,645" may be the reciprocal of a probability, written with a decimal comma.
        has_counts = frequency[1] != "1" or frequency[2].endswith("00")
    else:
        has_counts = is_integer and bool(_SUM_OF_COUNTS.fullmatch(text))
    return _GROUPED_COUNT.sub(lambda match: match[0].replace(",", ""), text) if has_counts else text
