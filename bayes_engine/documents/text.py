"""The plain-text writer, which puts formulas into words."""

import unicodedata
from xml.etree.ElementTree import Element

from markdown_it.tree import SyntaxTreeNode as Node

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.mathml import INVISIBLE_OPERATORS, to_mathml
from bayes_engine.documents.parser import FORMULA_NODE_TYPES, is_display
from bayes_engine.documents.render_cache import render_markdown

_WORDS = {
    "=": "equals",
    "≠": "is not equal to",
    "≈": "is approximately",
    "<": "is less than",
    ">": "is greater than",
    "≤": "is at most",
    "≥": "is at least",
    "+": "plus",
    "−": "minus",
    "±": "plus or minus",
    "×": "times",
    "⋅": "times",
    "·": "times",
    "/": "over",
    "∣": "given",
    "∼": "is distributed as",
    "∝": "is proportional to",
    "∩": "and",
    "∪": "or",
    "∈": "in",
    "→": "tends to",
    "∞": "infinity",
    "∑": "the sum",
    "∏": "the product",
    "∫": "the integral",
    "∂": "partial",
    "′": "prime",
    "∗": "star",
    "!": "factorial",
    "%": "per cent",
}
_ACCENTS = {
    "¯": "bar",
    "ˆ": "hat",
    "^": "hat",
    "\u0302": "hat",
    "˜": "tilde",
    "~": "tilde",
}
_POWERS = {"2": "squared", "3": "cubed", "prime": "prime", "star": "star", "plus": "plus", "minus": "minus"}
_BIG_OPERATORS = ("∑", "∏", "∫")

_SEPARATORS = {
    "root": "\n\n",
    "blockquote": "\n\n",
    "bullet_list": "\n",
    "ordered_list": "\n",
    "list_item": "\n",
    "table": "\n",
    "tbody": "\n",
    "tr": " | ",
}


def describe_formula(formula: Element) -> str:
    """Return the MathML `formula` in words, for alternative text."""
    return (
        " ".join(_describe_element(formula).split())
        .replace(" ,", ",")
        .replace("( ", "(")
        .replace(" )", ")")
        .strip(",")
    )


def _describe_element(element: Element) -> str:
    if element.tag in ("mi", "mo", "mn", "mtext"):
        return _describe_token("".join(element.itertext()), element.tag)
    if element.tag == "mphantom":
        return ""
    parts = [_describe_element(child).strip() for child in element]
    match element.tag, parts:
        case "mfrac", [numerator, denominator] if element.get("linethickness") == "0":
            return f"{numerator} choose {denominator}"
        case "mfrac", [numerator, denominator]:
            return f"{_group_words(numerator)} over {_group_words(denominator)}"
        case "msqrt", _:
            return f"the square root of {_group_words(' '.join(parts))}"
        case "mroot", [base, index]:
            return f"root {index} of {_group_words(base)}"
        case "msubsup" | "munderover", [base, low, high] if element[0].text in _BIG_OPERATORS:
            return f"{base} from {low} to {high} of"
        case "msubsup" | "munderover", [base, low, high]:
            return f"{base} sub {_group_words(low)} {_describe_power(high)}"
        case "msub" | "munder", [base, low]:
            return f"{base} sub {_group_words(low)}"
        case "msup", [base, high]:
            return f"{base} {_describe_power(high)}"
        case "mover", [base, above]:
            return f"{_group_words(base)} {_ACCENTS.get(element[1].text or '', above)}"
        case "mrow", [base] if element.get("class") == "overline":
            return f"{_group_words(base)} bar"
        case "mtable", _:
            return "; ".join(parts)
    return " ".join(parts)


def _describe_token(text: str, tag: str) -> str:
    if text in INVISIBLE_OPERATORS:
        return ""
    if text in _WORDS:
        return _WORDS[text]
    text = unicodedata.normalize("NFKC", text)
    if tag == "mi" and len(text) == 1 and (name := unicodedata.name(text, "")).startswith("GREEK"):
        letter = name.split()[-1].lower().replace("lamda", "lambda")
        return f"capital {letter}" if "CAPITAL" in name else letter
    return text


def _group_words(words: str) -> str:
    return f"({words})" if " " in words else words


def _describe_power(words: str) -> str:
    return _POWERS.get(words) or f"to the power {_group_words(words)}"


def to_text(markdown: str) -> str:
    """Return `markdown` without markup, for labels, titles and CSV cells. The result is not escaped."""
    return render_markdown(markdown, write_plain_text)


def write_plain_text(node: Node) -> str:
    """Return the text of `node` and its descendants."""
    if node.type in FORMULA_NODE_TYPES:
        try:
            return describe_formula(to_mathml(node.content, is_display(node)))
        except DocumentError:
            return node.content
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.type in ("text", "text_special", "code_inline", "fence"):
        return node.content
    return _SEPARATORS.get(node.type, "").join(write_plain_text(child) for child in node.children)
