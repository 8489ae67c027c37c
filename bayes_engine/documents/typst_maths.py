"""Converts MathML to Typst. Every character is escaped or put in a string, so none can act as code."""

import re
from xml.etree.ElementTree import Element

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.formula_layout import (
    CLOSING_BRACKETS,
    MAX_UNMEASURED_HEIGHT,
    MIN_LINE_WIDTH,
    OPENING_BRACKETS,
    Terms,
    flatten_terms,
    get_max_height,
    get_max_width,
    get_rows,
    is_list,
    is_multiline,
    is_separator,
    parse_length,
    split_terms,
)
from bayes_engine.documents.mathml import INVISIBLE_OPERATORS, OPERATORS, get_classes
from bayes_engine.documents.text import describe_formula

_STRING_ESCAPES = dict.fromkeys((*range(32), *range(127, 160), 8232, 8233), " ") | {
    ord("\\"): "\\\\",
    ord('"'): '\\"',
    0xFEFF: "",  # a byte-order mark, which PDF/UA forbids
}
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_LENGTH = re.compile(r"-?[0-9]+(\.[0-9]+)?(em|pt|mm|cm|in)")
_EMPTY_STRING = '""'

# In ems. A short inline formula is never broken.
_MAX_UNBROKEN_WIDTH = 13
# Typst breaks a formula only after an operator, so a list of data gets an empty one after each separator.
_BREAK_OPPORTUNITY = 'class("relation","")'

# MathML writes accents as spacing characters, and Typst requires combining ones.
_ACCENTS = {
    "¯": "\u0304",
    "ˆ": "\u0302",
    "^": "\u0302",
    "˜": "\u0303",
    "~": "\u0303",
    "˙": "\u0307",
    "¨": "\u0308",
    "ˇ": "\u030c",
    "˘": "\u0306",
    "´": "\u0301",
    "`": "\u0300",
    "→": "\u20d7",
}
_BRACES = {("mover", "⏞"): "overbrace", ("munder", "⏟"): "underbrace"}
_SCRIPTS = {
    "msub": ("br",),
    "msup": ("tr",),
    "msubsup": ("br", "tr"),
    "munder": ("b",),
    "mover": ("t",),
    "munderover": ("b", "t"),
}


def to_typst_string(text: str) -> str:
    """Return `text` as a Typst string literal. Control characters become spaces."""
    return f'"{text.translate(_STRING_ESCAPES)}"'


def to_typst_boolean(value: bool) -> str:
    return str(value).lower()


def to_typst_equation(formula: Element, display: bool) -> str:
    """Return a Typst expression for `formula`, with its description as alternative text.

    Raise `DocumentError` if it has an element that cannot be printed.
    """
    terms = list(formula)
    has_list = is_list(terms)
    body = "".join(
        _write_element(term) + _BREAK_OPPORTUNITY * (has_list and not display and is_separator(term))
        for term in terms
    )
    equation = _write_equation(formula, body, display)
    groups = [terms] if display else split_terms(terms, at_separators=has_list)
    is_wide = any(sum(map(get_max_width, group)) > MIN_LINE_WIDTH for group in groups)
    is_tall = get_max_height(formula) > MAX_UNMEASURED_HEIGHT
    if is_wide or is_tall:
        source_rows = get_rows(terms)
        rows = [split_terms(row, at_separators=is_list(row)) for row in source_rows]
        fine_rows = [
            split_terms(list(flatten_terms(row)), at_separators=True, max_width=MIN_LINE_WIDTH)
            for row in source_rows
        ]
        function = "wide-formula" if display else "wide-inline-formula"
        fine = "none" if fine_rows == rows else _write_rows(fine_rows)
        options = f",max-width:{get_max_width(formula):.1f}em" if display and not is_tall else ""
        if not display and any(map(is_multiline, terms)):
            options = ",can-break:false"
        equation = f"{function}({equation},{_write_rows(rows)},{fine}{options})"
    if (
        not display
        and _estimate_width(formula) <= _MAX_UNBROKEN_WIDTH
        and any(term.text in OPERATORS for term in terms[1:])
    ):
        return f"box({equation})"
    return equation


def _write_equation(formula: Element, body: str, display: bool) -> str:
    alt = to_typst_string(describe_formula(formula) or "blank")
    return f"math.equation(alt:{alt},block:{str(display).lower()},${body or _EMPTY_STRING}$.body)"


def _write_rows(rows: list[list[Terms]]) -> str:
    """Return a Typst function for the nested array, so that it is evaluated only if the formula overflows."""
    arrays = (
        "".join(f"${''.join(map(_write_element, group)) or _EMPTY_STRING}$.body," for group in row)
        for row in rows
    )
    return f"()=>({''.join(f'({array}),' for array in arrays)})"


def _estimate_width(element: Element) -> float:
    """Return a typical width in ems, independent of the drawn numbers."""
    widths = [_estimate_width(child) for child in element]
    if element.tag in ("mfrac", "mtable", "mover", "munder", "munderover"):
        return max(widths, default=0) + 0.3
    if element.tag in ("mi", "mtext"):
        return 0.7 * len("".join(element.itertext()))
    if element.tag == "mo":
        return 0.5 if element.text in (*OPENING_BRACKETS, *CLOSING_BRACKETS, ",", ".") else 1.4
    return {"mn": 3.3, "mspace": 1}.get(element.tag, sum(widths))


def _write_children(parent: Element) -> str:
    return "".join(_write_element(child) for child in parent) or _EMPTY_STRING


def _write_argument(element: Element) -> str:
    return _write_element(element) or _EMPTY_STRING


def _write_element(element: Element) -> str:
    match element.tag:
        case "mi" | "mn" | "mo" | "mtext":
            return _write_token(element)
        case "mrow" if (line := element.get("class")) in ("overline", "underline"):
            return f"{line}({_write_children(element)})"
        case "mrow" | "mstyle" | "mpadded":
            return _write_group(element)
        case "mspace":
            width = parse_length(element.get("width", ""))
            return f"#h({width:.4f}em) " if width else ""
        case "mfrac":
            return _apply_style(element, _write_fraction(element))
        case "msqrt":
            return f"sqrt({_write_children(element)})"
        case "mroot":
            return f"root({_write_argument(element[1])},{_write_argument(element[0])})"
        case "mtable":
            return _write_table(element)
        case "mphantom":
            return f"#hide({_write_equation(element, _write_children(element), False)}) "
        case "menclose" if element.get("notation") == "box":
            equation = _write_equation(element, _write_children(element), False)
            return f"#box(stroke:.5pt,inset:(x:3pt),outset:(y:3pt),{equation}) "
        case "menclose" if "strike" in element.get("notation", ""):
            return f"cancel({_write_children(element)})"
        case tag if tag in _SCRIPTS:
            return _write_scripts(element)
    raise DocumentError(f"It needs a layout that cannot be printed ({element.tag}).")


def _escape_characters(text: str) -> str:
    return "".join(f"\\u{{{ord(character):x}}}" for character in text)


def _write_token(element: Element) -> str:
    text = "".join(element.itertext())
    if text in INVISIBLE_OPERATORS:
        space = element.get("lspace", "")
        return f"#h({space}) " if _LENGTH.fullmatch(space) else ""
    if element.tag == "mn" and _PLAIN_NUMBER.fullmatch(text):
        return text
    if element.tag == "mtext" or len(text) > 1:
        literal = to_typst_string(text.replace("\xa0", " "))
        if element.find(".//b") is not None:
            return f"bold({literal})"
        return f"italic({literal})" if element.find(".//i") is not None else literal
    symbol = _escape_characters(text)
    if element.get("mathvariant") == "normal":
        return f"upright({symbol})"
    if _LENGTH.fullmatch(size := element.get("minsize", "")):
        return f"stretch({symbol},size:#({size}))"
    if text == "|" and element.get("stretchy") == "true":
        return f"mid({symbol})"
    if text == "|" or (text == "," and element.get("rspace") == "0"):
        return f'class("normal",{symbol})'
    return symbol


def _write_group(element: Element) -> str:
    if len(element) == 0:
        return ""
    if len(element) == 3 and element[1].get("linethickness") == "0" and element[0].text == "(":
        return _apply_style(
            element, f"binom({_write_argument(element[1][0])},{_write_argument(element[1][1])})"
        )
    first, last = element[0], element[-1]
    is_stretchy = all(end.tag == "mo" and end.get("stretchy") != "false" for end in (first, last))
    is_fenced = (
        len(element) > 1 and is_stretchy and first.text in OPENING_BRACKETS and last.text in CLOSING_BRACKETS
    )
    return _apply_style(element, f"lr({_write_children(element)})" if is_fenced else _write_children(element))


def _apply_style(element: Element, body: str) -> str:
    style = {"true": "display", "false": "inline"}.get(element.get("displaystyle", ""))
    return f"{style}({body})" if style else body


def _write_fraction(element: Element) -> str:
    numerator, denominator = (_write_argument(child) for child in element)
    has_no_rule = element.get("linethickness") == "0"
    return (
        f"vec(delim:#none,{numerator},{denominator})" if has_no_rule else f"frac({numerator},{denominator})"
    )


def _write_scripts(element: Element) -> str:
    base, script = _write_argument(element[0]), element[1]
    if script.tag == "mo" and script.text and element.tag in ("mover", "munder"):
        if function := _BRACES.get((element.tag, script.text)):
            return f"{function}({base})"
        if element.tag == "mover" and (script.text in _ACCENTS or element.get("accent")):
            return f"accent({base},{_escape_characters(_ACCENTS.get(script.text, script.text[0]))})"
    if element.tag in ("mover", "munder", "munderover") and element[0].text not in ("∑", "∏"):
        base = f"limits({base})"
    positions = _SCRIPTS[element.tag]
    scripts = ",".join(
        f"{position}:{_write_argument(child)}" for position, child in zip(positions, element[1:], strict=True)
    )
    return f"attach({base},{scripts})"


def _write_table(table: Element) -> str:
    rows = [[_write_children(cell) for cell in row] for row in table]
    if not any(rows):
        return ""
    if is_multiline(table):
        return " \\ ".join("&".join(row) for row in rows)
    first_row = [get_classes(cell) for cell in table[0]]
    verticals = "0," * ("rule-left" in get_classes(table)) + "".join(
        f"{i + 1}," for i, names in enumerate(first_row) if "rule-right" in names
    )
    horizontals = "0," * ("rule-top" in get_classes(table)) + "".join(
        f"{i}," for i, row in enumerate(table) if i and len(row) and "rule-top" in get_classes(row[0])
    )
    horizontals += f"{len(rows)}," * any("rule-bottom" in get_classes(cell) for cell in table[-1])
    align = "left" if first_row and all("left" in names for names in first_row) else "center"
    options = (
        f"delim:#none,align:#{align},column-gap:#1em,augment:#(vline:({verticals}),hline:({horizontals}))"
    )
    return f"mat({options},{';'.join(','.join(row or [_EMPTY_STRING]) for row in rows)})"
