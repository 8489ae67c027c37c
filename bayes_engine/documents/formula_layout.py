"""Size bounds and line-break points of a MathML formula. Bounds are in ems, for any drawn numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

from bayes_engine.documents.mathml import OPERATORS
from bayes_engine.documents.render_cache import widen_numbers

# The narrowest printed line: a nested list in a step of a large-print solution.
MIN_LINE_WIDTH = 18
MAX_UNMEASURED_HEIGHT = 15
OPENING_BRACKETS = ("(", "[", "{", "|", "‖", "⟨", "⌊", "⌈", "\u2063")
CLOSING_BRACKETS = (")", "]", "}", "|", "‖", "⟩", "⌋", "⌉", "\u2063")

_STACKED_TAGS = ("mfrac", "mover", "munder", "munderover")
_DIGIT_WIDTH = 0.5
_NARROW_CHARACTER = re.compile(r"[a-ln-vx-z0-9 \xa0.,:;()/-]")
_MIN_LIST_SEPARATORS = 4
# Narrower than this, a space groups the digits of one number.
_MIN_SEPARATING_SPACE = 0.2
_EMS_PER_UNIT = {"em": 1, "rem": 1, "ex": 0.45, "pt": 0.1, "mm": 0.28, "cm": 2.8, "in": 7.2}
_LENGTH = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)([a-z]+)")

type Terms = list[Element]


def parse_length(length: str) -> float:
    """Return a MathML length in ems, or 0 if it is not one."""
    match = _LENGTH.fullmatch(length)
    return float(match[1]) * _EMS_PER_UNIT.get(match[2], 0) if match else 0


def get_max_text_width(text: str) -> float:
    """Return an upper bound in ems on the width of the plain `text`."""
    text = widen_numbers(text)
    narrow_count = len(_NARROW_CHARACTER.findall(text))
    return 0.56 * narrow_count + 1.05 * (len(text) - narrow_count)


def get_max_width(element: Element) -> float:
    """Return an upper bound in ems on the width of the MathML `element`."""
    text = "".join(element.itertext())
    match element.tag:
        case "mn":
            return _DIGIT_WIDTH * len(widen_numbers(text))
        case "mi" | "mtext":
            return 0.2 + get_max_text_width(text)
        case "mo":
            return 0.8 if text in (*OPENING_BRACKETS, *CLOSING_BRACKETS, ",", ".") else 1.7 * len(text)
        case "mspace":
            return max(parse_length(element.get("width", "")), 0)
        case "mtable":
            column_count = max(map(len, element), default=0)
            columns = ([row[index] for row in element if index < len(row)] for index in range(column_count))
            return sum(max(map(get_max_width, cells)) + 1 for cells in columns)
        case tag if tag in _STACKED_TAGS:
            return max(map(get_max_width, element)) + 0.3
        case "msub" | "msup" | "msubsup":
            return get_max_width(element[0]) + 0.8 * max(map(get_max_width, element[1:]))
    return sum(map(get_max_width, element)) + (element.tag in ("msqrt", "mroot", "menclose"))


def get_max_height(element: Element) -> float:
    """Return an upper bound in ems on the height of the MathML `element`."""
    heights = [get_max_height(child) for child in element]
    return sum(heights) if element.tag in ("mtable", *_STACKED_TAGS) else max(heights, default=1.5)


def is_multiline(element: Element) -> bool:
    """Whether `element` holds the rows of `aligned` or `gathered`, as opposed to a matrix."""
    return element.tag == "mtable" and element.get("displaystyle") == "true"


def get_rows(terms: Sequence[Element]) -> list[Terms]:
    """Return the terms of each row of a formula, without the alignment of its columns."""
    rows: list[Terms] = [[]]
    for term in terms:
        if not is_multiline(term):
            rows[-1].append(term)
            continue
        for row_index, row in enumerate(term):
            cells = [[_make_space()] * (i > 0 and i % 2 == 0) + list(cell) for i, cell in enumerate(row)]
            first, *others = get_rows([child for cell in cells for child in cell])
            rows += [[]] * (row_index > 0)
            rows[-1] = rows[-1] + first
            rows += others
    return [row for row in rows if row]


def is_separator(term: Element) -> bool:
    """Whether `term` is a comma, a semicolon or a space between the values of a list."""
    if term.tag == "mspace":
        return parse_length(term.get("width", "")) >= _MIN_SEPARATING_SPACE
    if term.tag == "mtext":
        return (term.text or "").strip() in ("", ",", ";")
    return term.tag == "mo" and term.text in (",", ";") and term.get("rspace") != "0"


def is_list(terms: Iterable[Element]) -> bool:
    """Whether `terms` has enough separators to be wrapped as a list of values."""
    return sum(map(is_separator, terms)) >= _MIN_LIST_SEPARATORS


def split_terms(terms: Terms, *, at_separators: bool, max_width: float = float("inf")) -> list[Terms]:
    """Split after each infix operator, optionally after each separator, and before exceeding `max_width`."""
    groups: list[Terms] = [[]]
    width = 0.0
    for term in terms:
        term_width = get_max_width(term)
        if groups[-1] and width + term_width > max_width:
            groups, width = [*groups, []], 0
        group = groups[-1]
        follows_operand = bool(group) and (group[-1].tag != "mo" or group[-1].text in CLOSING_BRACKETS)
        group.append(term)
        width += term_width
        if (term.text in OPERATORS and follows_operand) or (at_separators and is_separator(term)):
            groups.append([])
            width = 0
    return [group for group in groups if group]


def flatten_terms(terms: Sequence[Element]) -> Iterator[Element]:
    """Replace each wide bracket, fraction, root, row vector and text by a sequence that can be wrapped."""
    for index, term in enumerate(terms):
        if get_max_width(term) <= 2 * MIN_LINE_WIDTH:
            yield term
        elif term.tag == "mtext" and len(term) == 0:
            yield from (
                _make_token("mtext", word) for word in re.findall(r"\S{1,30}\s*|\s+", term.text or "")
            )
        elif term.tag == "mrow" and not term.get("class") and not any(map(_is_stacked, term)):
            yield from flatten_terms(list(term))
        elif term.tag == "mtable" and len(term) == 1:
            yield from flatten_terms([child for cell in term[0] for child in (*cell, _make_space())][:-1])
        elif term.tag == "msqrt":
            yield from (_make_token("mo", "√"), *_add_parentheses(list(term)))
        elif term.tag == "mfrac" and term.get("linethickness") != "0":
            quotient = [*_add_parentheses([term[0]]), _make_token("mo", "/"), *_add_parentheses([term[1]])]
            neighbours = (*terms[max(index - 1, 0) : index], *terms[index + 1 : index + 2])
            is_factor = any(neighbour.text not in ("=", "≈", "+", "−", ",", ".") for neighbour in neighbours)
            yield from _add_parentheses(quotient) if is_factor else quotient
        else:
            yield term


def _is_stacked(element: Element) -> bool:
    """Whether the brackets around `element` must stretch, as those of a matrix or a binomial coefficient."""
    return (element.tag == "mtable" and len(element) > 1) or element.get("linethickness") == "0"


def _add_parentheses(terms: Terms) -> Terms:
    if len(terms) == 1 and terms[0].tag in ("mn", "mi"):
        return terms
    return [_make_token("mo", "("), *flatten_terms(terms), _make_token("mo", ")")]


def _make_token(tag: str, text: str) -> Element:
    token = Element(tag)
    token.text = text
    return token


def _make_space() -> Element:
    return Element("mspace", width="1em")
