"""Parse what a column heading says about its marks: a maximum, a weight, or that they are percentages.

The result is evidence to show to the user. Callers must not rescale marks by it without asking.
"""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

# "1.250" is either 1.25 or 1250.
AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Blackboard groups thousands in a heading, and writes no trailing zeros.
_BLACKBOARD_THOUSANDS = re.compile(r"(\[[^\]:]*: (?:up to )?[1-9])[.,](?=000[ \]])")
_GROUPED_INTEGER = r"[1-9]\d{0,2}(?:[,.' ]000|[,.']\d{3})(?!\d)"
_NUMBER = rf"(?P<number>(?:{_GROUPED_INTEGER}|\d{{1,6}})(?:[.,]\d{{1,5}})?)(?![.,]?\d)"
_UNIT = r"(?:points?|pts?|marks?|punkten?|pkt|puntos|pontos|punti|punten|poäng|p)\b\.?"
_MAXIMUM_WORD = r"max(?:imum|imal|imo|\.)?"
_NOT_A_DATE_OR_WEIGHT = r"(?! ?%|[/.-]\d)"

_DATE = re.compile(r"(?<![\w.])\d{1,4}([/.-])\d{1,2}\1\d{1,4}\b|(?<![\w.])(?:19|20)\d\d ?[/–-] ?\d{1,4}\b")
_WEIGHT = re.compile(rf"(?:\b(?:worth|weight(?:ed)?)[ :=]*)?(?<![\d.,]){_NUMBER} ?(?:%|per ?cent\b)", re.I)
_PERCENT = re.compile(r"%|\b(?:per ?cent(?:age|ual[e]?)?|pct|prozent|pourcentage|porcentaje)\b", re.I)
# Brightspace's and Blackboard's metadata, and Moodle's display type.
_LMS_SUFFIX = re.compile(
    r"(?:Points Grade )?<[^<>]*MaxPoints[^<>]*>|\[Total Pts:[^\]]*\](?: ?\|\d+)?|\((?:Real|Letter)\)", re.I
)
_STATED_MAXIMA = [
    re.compile(pattern + _NOT_A_DATE_OR_WEIGHT + rf"(?: ?{_UNIT})?", re.I)
    for pattern in (
        rf"\b(?:total pts:(?: up to)?|points possible|{_MAXIMUM_WORD} ?(?:{_UNIT}|score)?)[ :=]*{_NUMBER}",
        rf"\b(?:out ?of|sur|sobre|von|su|op|av)[ :]*{_NUMBER}",
        rf"(?<!\d)(?<!\d )/ ?{_NUMBER}",
        rf"(?<=\d) / ?{_NUMBER}",
        rf"(?<=[(\[]) ?(?:0 ?(?:[-–]|to) ?|of ){_NUMBER}",
        rf"(?<![\w.,]){_NUMBER}(?= ?{_UNIT} ?(?:max|possible|[)\]]))",
    )
]
_POSSIBLE_MAXIMA = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"[(\[{{] ?{_NUMBER} ?[)\]}}]",
        rf"(?<![\w.,/]){_NUMBER} ?{_UNIT}",
        rf"(?:\bof |_){_NUMBER}$",
    )
]
_BRACKETED_TEXT = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_ISOLATED_NUMBER = re.compile(rf"(?<![\w/])(?<!\d[.,]){_NUMBER}(?![/\d])")
_NUMBER_BESIDE_MAXIMUM_WORD = [
    re.compile(rf"(?<![\w.,/]){_NUMBER}\W{{0,3}}(?:{_MAXIMUM_WORD}|possible)(?!\w)", re.I),
    re.compile(rf"\b{_MAXIMUM_WORD}\W{{1,3}}{_NUMBER}(?!/)", re.I),
]
_MARK_HEADING = re.compile(
    r"(?:(?:final|total|raw|exam|test|quiz|erreichte) )?(?:marks?|scores?|grades?|results?|total|points?|pts"
    r"|punkte|punktzahl|bewertung|note|nota|calificación|puntos|pontos|voto|punteggio|cijfer|poäng)",
    re.I,
)
_NUMBER_PAIR = re.compile(rf"(?P<first>\d+)/{_NUMBER}")
_MAXIMUM_HEADING = re.compile(
    rf"{_MAXIMUM_WORD} ?(?:{_UNIT}|score|grade|punktzahl|note)?|(?:{_UNIT}|score|note|nota) ?"
    r"(?:possible|available|max(?:imum|imale?|ima)?)|(?:total )?possible(?: points)?|out ?of|sur|barème"
    r"|bestwertung|(?:mögliche|erreichbare|maximale) punkt(?:e|zahl)|calificación máxima",
    re.I,
)
_MAX_HEADING_LENGTH = 500
MAX_BARE_MAXIMUM = 1_000


@dataclass(frozen=True)
class Heading:
    """The parsed parts of a column heading."""

    # The heading without its maximum, weight and percent marker.
    title: str
    maximum: Decimal | None = None
    # False if the number could be something else, as in "Quiz 3/20" or "Midterm (20)".
    is_maximum_certain: bool = False
    # "(%)" or "(Percentage)". A number before the percent sign makes it a `weight` instead.
    is_percent: bool = False
    weight: Decimal | None = None
    # Other readings: 1250 for "out of 1.250", or 20 for "(50 min, total 20)".
    alternative_maxima: tuple[Decimal, ...] = ()

    @property
    def maxima(self) -> tuple[Decimal, ...]:
        return () if self.maximum is None else (self.maximum, *self.alternative_maxima)


def parse_heading(text: str, known_title: str = "") -> Heading:
    """Parse `text`. If it starts with `known_title`, such as "Quiz 3" or "95% intervals", skip that part."""
    text, known_title = _normalize_text(text), _normalize_text(known_title)
    prefix = re.match(rf"'?{re.escape(known_title)}(?!\w)", text, re.I) if known_title else None
    rest = text[prefix.end() :] if prefix else text
    title = _LMS_SUFFIX.sub("", rest)
    undated = _DATE.sub(" ", ungroup_blackboard_maximum(rest))
    maximum_match, is_certain = _find_maximum(undated)
    maxima = list_maximum_readings(maximum_match["number"]) if maximum_match else ()
    if not is_certain:
        maxima = tuple(dict.fromkeys([*maxima, *_list_leftover_numbers(undated)]))
    weight_match = _WEIGHT.search(title)
    for match in (maximum_match, weight_match):
        title = title.replace(match[0], "", 1) if match else title
    is_percent = bool(_PERCENT.search(_WEIGHT.sub("", rest)))
    title = re.sub(r"[(\[][ ,;:]*[)\]]", "", _PERCENT.sub("", title))
    return Heading(
        " ".join(f"{known_title if prefix else ''}{title}".split()).strip(" ,:;-–"),
        maxima[0] if maxima else None,
        is_certain,
        is_percent,
        _parse_lowest_reading(weight_match) if weight_match else None,
        maxima[1:],
    )


def ungroup_blackboard_maximum(heading: str) -> str:
    """Replace "1,000" or "1.000" with "1000" in a heading such as "Exam [Total Pts: 1,000 Score]"."""
    return _BLACKBOARD_THOUSANDS.sub(r"\1", heading)


def list_maximum_readings(text: str) -> tuple[Decimal, ...]:
    """Return the values, ascending, of a cell that is only a maximum, such as "20,00", "/20" or "1.250"."""
    match = re.fullmatch(rf"(?:/ ?)?{_NUMBER}(?: ?{_UNIT})?", _normalize_text(text), re.I)
    if not match:
        return ()
    digits = match["number"]
    if AMBIGUOUS_NUMBER.fullmatch(digits):
        return Decimal(digits.replace(",", ".")), Decimal(re.sub(r"\D", "", digits))
    if grouped := re.match(_GROUPED_INTEGER, digits):
        digits = re.sub(r"\D", "", grouped[0]) + digits[grouped.end() :]
    return (Decimal(digits.replace(",", ".")),)


def parse_maximum(text: str) -> Decimal | None:
    """Return None unless `text` is only a maximum. Raise `ValueError` if it has two readings."""
    readings = list_maximum_readings(text)
    if len(readings) > 1:
        raise ValueError(
            f"The maximum “{text.strip()}” could be a decimal or have a thousands separator. "
            f"Write {readings[0]}0 or {readings[1]}."
        )
    return readings[0] if readings else None


def is_mark_label(text: str) -> bool:
    """Return whether `text` is a generic heading for marks, such as "Score" or "Final grade"."""
    return bool(_MARK_HEADING.fullmatch(_normalize_text(text).replace("_", " ")))


def find_maximum_subject(text: str) -> str | None:
    """Return "Midterm" for "Midterm - Max Points", "" for "Max Points", and None for any other heading."""
    text = _normalize_text(text)
    for boundary in re.finditer(r"^|[ _:(\[–-]+", text):
        if is_maximum_label(text[boundary.end() :].rstrip(")]")):
            return text[: boundary.start()]
    return None


def is_maximum_label(text: str) -> bool:
    """Return whether `text` labels a row or column of maxima, as "Max Points" or "Points Possible" does."""
    return bool(_MAXIMUM_HEADING.fullmatch(_normalize_text(text).replace("_", " ").rstrip(":")))


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:_MAX_HEADING_LENGTH]).split())


def _parse_lowest_reading(match: re.Match[str]) -> Decimal:
    return list_maximum_readings(match["number"])[0]


def _list_leftover_numbers(text: str) -> list[Decimal]:
    """Return the numbers in brackets or beside "max" that are not weights, years or IDs."""
    # "(20,30%)" may be a maximum and a weight, and not a weight with a decimal comma.
    text = _WEIGHT.sub(" ", re.sub(r"(?<=\d),(?=[1-9][05] ?%)", ", ", text))
    matches = [
        *(match for part in _BRACKETED_TEXT.findall(text) for match in _ISOLATED_NUMBER.finditer(part)),
        *(match for pattern in _NUMBER_BESIDE_MAXIMUM_WORD for match in pattern.finditer(text)),
    ]
    readings = (reading for match in matches for reading in list_maximum_readings(match["number"]))
    return [reading for reading in readings if 0 < reading <= MAX_BARE_MAXIMUM]


def _find_maximum(text: str) -> tuple[re.Match[str] | None, bool]:
    """Return the match of a maximum, and whether it is certainly one."""
    for pattern in _STATED_MAXIMA:
        if match := pattern.search(text):
            return match, True
    for pattern in _POSSIBLE_MAXIMA:
        # A larger bare number is a year or Canvas's assignment ID.
        if (match := pattern.search(text)) and 0 < _parse_lowest_reading(match) <= MAX_BARE_MAXIMUM:
            return match, False
    if (pair := _NUMBER_PAIR.search(text)) and not _is_date(pair):
        return re.compile(rf"/{_NUMBER}").search(text, pair.end("first")), False
    return None, False


def _is_date(pair: re.Match[str]) -> bool:
    """Read "10/14", "3/2027" and "24/25" as dates, but "3/20" and "Q1/12" as possible maxima."""
    first, second = int(pair["first"]), _parse_lowest_reading(pair)
    if pair.string[: pair.start()][-1:].isalpha() and len(pair["first"]) == 1:
        return False
    if pair["number"].startswith("0") or pair["first"].startswith("0") or second > MAX_BARE_MAXIMUM:
        return True
    return (first > 12 and (second <= 12 or second == first + 1)) or (second <= 31 and second % 5 != 0)
