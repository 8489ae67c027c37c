"""Parse a mark as staff type it into the canonical string that is compared and displayed."""

import re
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from courses.rosters.parsing.cells import clean_cell
from grading.rules.formatting import format_points
from grading.rules.scoring import CENT

BLANK, EXCUSED, MISSING = "", "EX", "M"
_KEYWORDS = {
    **dict.fromkeys(("", "-", "--", "–", "—", "n/a", "na", "nan", "null", "none"), BLANK),
    **dict.fromkeys(("ex", "exc", "excused", "exempt"), EXCUSED),
    **dict.fromkeys(("m", "missing", "abs", "absent"), MISSING),
}
_MARK_PATTERN = re.compile(
    r"\+?([0-9.,]{1,25}) ?(?:(%)|(?:/|of|out of) ?([0-9.,]{1,25}))?(?: ?(?:pts?|points?))?"
)
# East Asian keyboards type these. NFKC is not used, because it would also read "4²" as 42.
_FULLWIDTH_TO_ASCII = str.maketrans("０１２３４５６７８９．，／％", "0123456789.,/%")


class NumericMark(NamedTuple):
    """A number as it was written, before it is scaled."""

    value: Decimal
    # What the text itself says that `value` is out of: 20 for "18/20", and 100 for "90%".
    denominator: Decimal | None
    is_percent: bool


def parse_numeric_mark(text: str, maximum: Decimal) -> NumericMark | None:
    """Return None if `text` is not written as a number. Raise `ValueError` if it is invalid or ambiguous."""
    if not (parts := _MARK_PATTERN.fullmatch(clean_cell(text).lower().translate(_FULLWIDTH_TO_ASCII))):
        return None
    if parts[2]:
        return NumericMark(_parse_decimal(parts[1], Decimal(100)), Decimal(100), is_percent=True)
    denominator = _parse_decimal(parts[3], maximum) if parts[3] else None
    return NumericMark(_parse_decimal(parts[1], maximum), denominator, is_percent=False)


def parse_mark(text: str, out_of: Decimal, *, is_total: bool = True, limit: Decimal | None = None) -> str:
    """Return `BLANK`, `EXCUSED`, `MISSING` or a number such as "7.5". Raise `ValueError` for invalid `text`.

    A `limit` above `out_of` allows extra credit. `EXCUSED` and `MISSING` are valid only if `is_total`.
    """
    text = clean_cell(text)
    if (keyword := _KEYWORDS.get(text.lower())) is not None:
        if keyword and not is_total:
            raise ValueError("Only a whole assignment can be excused or missing. Give this problem a number.")
        return keyword
    if not (number := parse_numeric_mark(text, out_of)):
        alternatives = ", EX for excused or M for missing" if is_total else ""
        raise ValueError(
            f"“{text[:40]}” is not a mark. Give a number from 0 to {format_points(out_of)}{alternatives}."
        )
    mark = number.value
    if number.is_percent:
        mark = mark * out_of / 100
    elif number.denominator not in (None, out_of):
        raise ValueError(f"“{text}” is not out of {format_points(out_of)}, the maximum here.")
    if mark >= (limit or out_of) + CENT / 2:
        raise ValueError(f"{text} is more than the {format_points(limit or out_of)} that can be given here.")
    return format_points(mark.quantize(CENT, ROUND_HALF_UP))


def _parse_decimal(text: str, maximum: Decimal) -> Decimal:
    """Treat the last point or comma as the decimal mark.

    Raise `ValueError` if it could be a thousands separator in a value of at most `maximum`.
    """
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and int(digits := re.sub(r"\D", "", text)) <= maximum:
        raise ValueError(f"“{text}” could be {digits} or a decimal. Write it without separating thousands.")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", text):
        text = re.sub(r"[.,](?=.*[.,])", "", text)
    if not re.fullmatch(r"\d+[.,]?\d*|[.,]\d+", text):
        raise ValueError(f"“{text}” is not a number.")
    return Decimal(text.replace(",", "."))


def is_blank(text: str) -> bool:
    """Return whether `text` is empty or a placeholder such as "n/a"."""
    return _KEYWORDS.get(clean_cell(text).lower()) == BLANK


def is_mark(text: str) -> bool:
    """Return whether `text` is written as a number, EXCUSED or MISSING, whatever its size."""
    text = clean_cell(text).lower()
    return bool(_KEYWORDS.get(text) or _MARK_PATTERN.fullmatch(text.translate(_FULLWIDTH_TO_ASCII)))
