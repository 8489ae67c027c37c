"""Recognises the numbers and the missing values in the cells of a data file."""

import re
from collections.abc import Iterable
from typing import Literal

type DecimalMark = Literal[".", ","]

_MISSING_MARKERS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "-", "–", "?"})


def _compile_numeral(decimal_mark: str, group_marks: str) -> re.Pattern[str]:
    integer = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group_marks} '’][0-9]{{3}})+)"
    return re.compile(
        rf"[-+−]?(?:{integer}(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?"
    )


_NUMERALS: dict[DecimalMark, re.Pattern[str]] = {
    ".": _compile_numeral(".", ","),
    ",": _compile_numeral(",", "."),
}
_TO_PLAIN_NUMERAL = {
    ".": str.maketrans("−", "-", ", '’"),
    ",": str.maketrans("−,", "-.", ". '’"),
}


def is_missing(cell: str) -> bool:
    """Return whether `cell` is empty, or marks a missing value in a column of numbers."""
    return cell.lower() in _MISSING_MARKERS


def is_numeral(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return bool(_NUMERALS["."].fullmatch(cell) or _NUMERALS[","].fullmatch(cell))


def normalize_numeral(cell: str, decimal_mark: DecimalMark) -> str | None:
    """Return `cell` with a decimal point and no grouping, or None if it is no number with `decimal_mark`."""
    if not _NUMERALS[decimal_mark].fullmatch(cell):
        return None
    return cell.translate(_TO_PLAIN_NUMERAL[decimal_mark]).removeprefix("+")


def detect_decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """Return the decimal mark with which more of `cells` are numbers, or None if there is no difference."""
    distinct_cells = set(cells)
    point_count, comma_count = (
        sum(1 for cell in distinct_cells if pattern.fullmatch(cell)) for pattern in _NUMERALS.values()
    )
    return None if point_count == comma_count else "." if point_count > comma_count else ","
