"""Converts LaTeX to a MathML tree, which the HTML, Typst and plain-text writers all read."""

import re
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring

from math_core import LatexError, LatexToMathML

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.latex import normalise_latex, protect_text_spaces
from bayes_engine.documents.latex_limits import MAX_DEPTH, check_latex

MAX_FORMULA_CHARACTERS = 8_000

APPLY_FUNCTION = "\u2061"
INVISIBLE_OPERATORS = (APPLY_FUNCTION, "\u2062", "\u2063", "")

OPERATORS = frozenset("=≈<>≤≥∝∼∣+−×")

_converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True, max_expansions=50)

# The Content-Security-Policy forbids style attributes, so maths.css has a class for each that matters.
_CLASSES_BY_STYLE = {
    "text-align: right": "right",
    "text-align: left": "left",
    "padding-right: 0;": "flush-right",
    "padding-left: 0;": "flush-left",
    "padding-left:1em": "spaced",
    "border-left": "rule-left",
    "border-right": "rule-right",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
}


def _try_convert(latex: str) -> str | None:
    try:
        return _converter.convert_with_local_state(latex, displaystyle=False)
    except LatexError, UnicodeError:
        return None


@lru_cache(maxsize=4096)
def to_mathml(latex: str, display: bool) -> Element:
    """Return the MathML tree of `latex`, or raise `DocumentError`. The tree is cached: do not modify it."""
    return convert_latex(latex, display)


def convert_latex(latex: str, display: bool) -> Element:
    """Return a new MathML tree of `latex` without caching it, or raise `DocumentError`."""
    if len(latex) > MAX_FORMULA_CHARACTERS:
        raise DocumentError(f"It is longer than {MAX_FORMULA_CHARACTERS:,} characters.")
    latex = protect_text_spaces(normalise_latex(latex))
    check_latex(latex, _try_convert)
    try:
        markup = _converter.convert_with_local_state(latex, displaystyle=display)
        root = fromstring(markup.replace("&ApplyFunction;", APPLY_FUNCTION))
    except LatexError as error:
        raise DocumentError(re.sub(r"^\d+: ", "", str(error))) from error
    except (ParseError, UnicodeError) as error:
        raise DocumentError("It holds a character that cannot be shown.") from error
    _adapt_for_browsers(root, 0)
    return root


def make_breakable(formula: Element) -> Element:
    """Return a copy of `formula` with its terms in groups, between which a narrow screen can wrap."""
    groups = [Element("mrow")]
    depth = 0
    for child in formula:
        operator = child.text if child.tag == "mo" else None
        depth += (operator in ("(", "[", "{")) - (operator in (")", "]", "}"))
        if operator in OPERATORS and depth == 0 and len(groups[-1]) and child.get("lspace") != "0":
            groups.append(Element("mrow"))
            child = Element("mo", child.attrib | {"form": "infix"})
            child.text = operator
        groups[-1].append(child)
        if operator == "," and child.get("rspace") != "0":
            groups.append(Element("mrow"))
    if len(groups) == 1:
        return formula
    for group in groups:
        # A row of one sign and words would count as an operator, and lose the space around its sign.
        if all(term.tag in ("mo", "mtext", "mspace") for term in group):
            group.append(Element("mi"))
    copy = Element("math", formula.attrib | {"class": "breakable"})
    copy.extend(groups)
    return copy


def get_classes(element: Element) -> list[str]:
    return element.get("class", "").split()


def _adapt_for_browsers(element: Element, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise DocumentError(f"It is nested more than {MAX_DEPTH} deep.")
    style = element.attrib.pop("style", "")
    if names := [name for declaration, name in _CLASSES_BY_STYLE.items() if declaration in style]:
        element.set("class", " ".join(names))
    # As an accent, Chromium draws the bar so close that the mean of x looks like x.
    if element.tag == "mover" and element[1].text == "¯":
        element.attrib.pop("accent", None)
    # Browsers misplace a stretched line, so it becomes a border.
    if element.tag in ("mover", "munder") and element[1].text in ("\u0332", "\u0305", "‾", "_"):
        element.attrib = {"class": "overline" if element.tag == "mover" else "underline"}
        element.tag = "mrow"
        del element[1]
    # The font's prime is already raised and small.
    if element.tag == "msup" and element[1].text in ("′", "″", "‴"):
        element.set("class", "primed")
    for name in ("id", "href"):
        element.attrib.pop(name, None)
    for child in element:
        _adapt_for_browsers(child, depth + 1)
    if element.tag == "mtable":
        _merge_final_rule(element)


def _merge_final_rule(table: Element) -> None:
    r"""Replace the empty row that carries a final `\hline` by a bottom border on the row above."""
    if (
        len(table) < 2
        or len(table[-1]) != 1
        or len(table[-1][0])
        or "rule-top" not in get_classes(table[-1][0])
    ):
        return
    del table[-1]
    for cell in table[-1]:
        cell.set("class", " ".join([*get_classes(cell), "rule-bottom"]))
