"""Strict validation of Markdown, for the problem checks.

The writers render what they can and never raise for it.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from html import unescape

from markdown_it.tree import SyntaxTreeNode as Node

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.escaping import DELIMITER_ROW
from bayes_engine.documents.html import write_page
from bayes_engine.documents.latex import find_comment, normalise_latex
from bayes_engine.documents.mathml import to_mathml
from bayes_engine.documents.parser import (
    FORMULA_NODE_TYPES,
    Document,
    check_length,
    get_figure_name,
    get_http_url,
    is_display,
    parse_document,
)
from bayes_engine.documents.render_cache import render_markdown, replace_numbers
from bayes_engine.documents.typst import write_blocks
from bayes_engine.documents.typst_maths import to_typst_equation

# A backslash inside a word is taken for part of a path, such as C:\\data.
_RAW_LATEX = re.compile(r"(?<![\w:\\])\\[a-zA-Z]+(?:\{[a-zA-Z*]+\})?")
_UNBRACED_NUMBER = re.compile(
    r"(?:[\^_]|\\sqrt)\s*(?:-\s*\d|\d\.?\d)[\d.]*|\\[dt]?frac\s*\d[\d.]{2,}|(?P<escape>\\.)"
)
_TEXT_TYPES = ("text", "text_special")
_REFERENCE = re.compile(r"\\(?:eq)?ref\b")

_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
# Source that is markup: a link's address, a code block's language, a list's number, a row's spacing.
_MARKDOWN_SYNTAX = re.compile(
    r"<(?i:https?):[^\s<>]*>|(?<=\]\()(?i:https?|figure):\S*"
    r"|(?:```|~~~) ?(?:\{.*\}|[a-zA-Z][\w+-]*)"
    r"|^[ \t>*+-]*\d+[.)](?!\S)|\\\\\[[\d.]+[a-z]{2}\]",
    re.MULTILINE,
)
# The same in a formula: commands, with those arguments that name an environment, a length or a colour.
_LATEX_SYNTAX = re.compile(
    r"\\begin\{(?:sub|d)?array\}\s*\{[^{}]*\}|\\genfrac(?:\{[^{}]*\}){4}|\\cfrac\[\w\]"
    r"|\\(?:begin|end|[hm]space|(?:text)?color)\s*(?:\[\w+\])?\{[^{}]*\}"
    r"|\\(?:m?kern|[hm]skip)\s*[-\d.]+\s*[a-z]{2}|\\[a-zA-Z]+|\\.",
    re.DOTALL,
)
_HTML_TAG = re.compile(r"<[^>]*>")
_TYPST_TOKEN = re.compile(
    r'alt:"(?:\\.|[^"\\])*"|#h\([^)]*\)|"(?P<string>(?:\\.|[^"\\])*)"|\\u\{(?P<code_point>[0-9a-f]+)\}'
    r"|(?P<digits>[0-9]+)|\0(?P<figure>[^\0]*)\0"
)


def check_markdown(markdown: str, *, allows_literal_markup: bool = False) -> None:
    """Raise `DocumentError` unless `markdown` can be typeset as written, on the web and in print.

    `allows_literal_markup` accepts prose that looks like markup but is shown as typed, such as a lone `$`.
    """
    check_length(markdown)
    try:
        _check_source(replace_numbers(markdown), allows_literal_markup)
    except DocumentError:
        # Check again without placeholders, so that the message quotes the author's own numbers.
        _check_source(markdown, allows_literal_markup)


def list_figure_names(markdown: str) -> tuple[str, ...]:
    """Return the names of the figures that `markdown` shows, in order."""
    return tuple(render_markdown(markdown, _write_figure_names).split())


def _write_figure_names(root: Node) -> str:
    return " ".join(get_figure_name(node) or "" for node in root.walk() if node.type == "image")


@lru_cache(maxsize=1024)
def _check_source(markdown: str, allows_literal_markup: bool) -> None:
    document = parse_document(markdown)
    if document.errors:
        raise DocumentError(document.errors[0])
    _check_nodes(document.root)
    if not allows_literal_markup:
        _check_literal_markup(document.root)
    _check_no_text_is_lost(document)


def _check_nodes(root: Node) -> None:
    for node in root.walk():
        if node.type in FORMULA_NODE_TYPES:
            _check_formula(node)
        elif node.type == "text" and "<!--" in node.content:
            raise DocumentError(
                f'The comment in "{_make_excerpt(node.content)}" is never closed by -->, '
                "so it would be shown."
            )
        elif node.type == "text_special" and node.markup == r"\(":
            raise DocumentError("A \\( has no matching \\) in its paragraph. Write ( for a bracket.")
        elif node.type == "image" and not get_figure_name(node):
            raise DocumentError(f"The image {node.attrs['src']} cannot be shown. Write ![text](figure:NAME).")
        elif node.type == "link" and not get_http_url(node):
            raise DocumentError(f"The link to {node.attrs['href']} must start with https:// or http://.")


def _check_literal_markup(root: Node) -> None:
    for node in root.walk():
        if node.type == "inline":
            _check_raw_latex(
                "".join(child.content if child.type in _TEXT_TYPES else " " for child in node.walk())
            )
        elif node.type == "text":
            _check_text(node.content)


def _check_text(text: str) -> None:
    if "$" in text:
        raise DocumentError(
            f'The $ in "{_make_excerpt(text)}" has no partner, or is read as a price. '
            "Write \\$ for a dollar sign, or \\( and \\) around a formula."
        )
    if "-" in text and DELIMITER_ROW.fullmatch(text):
        raise DocumentError(
            f'The line "{_make_excerpt(text)}" does not make a table. '
            "The line above it must have as many cells."
        )


def _check_raw_latex(text: str) -> None:
    if command := _RAW_LATEX.search(text):
        raise DocumentError(
            f'shows the raw LaTeX {command[0]} in "{_make_excerpt(text[max(command.start() - 30, 0) :])}". '
            "Put a formula between $ signs, close each environment, and use Markdown for everything else."
        )


def _check_formula(node: Node) -> None:
    try:
        if _REFERENCE.search(node.content):
            raise DocumentError("Equations are not numbered. Give one a \\tag{1}, and refer to it as (1).")
        if comment := find_comment(node.content):
            raise DocumentError(
                f'The LaTeX comment "{_make_excerpt(comment)}" would be shown. Remove it, or write % as \\%.'
            )
        to_typst_equation(to_mathml(node.content, is_display(node)), is_display(node))
        for match in _UNBRACED_NUMBER.finditer(normalise_latex(node.content)):
            if not match["escape"]:
                raise DocumentError(
                    f"In {match[0]}, LaTeX takes only one character. Put the number in {{braces}}."
                )
    except DocumentError as error:
        raise DocumentError(
            f"The formula ${_make_excerpt(node.content)}$ cannot be typeset. {error}"
        ) from error


def _make_excerpt(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 80 else text[:79] + "…"


def _check_no_text_is_lost(document: Document) -> None:
    """Raise `DocumentError` if a word or number of `document` is missing from the HTML or Typst output."""
    expected = _count_tokens(unescape(_MARKDOWN_SYNTAX.sub(" ", document.prose)))
    formulas = (
        normalise_latex(node.content) for node in document.root.walk() if node.type in FORMULA_NODE_TYPES
    )
    formula_text = _normalise_characters(_LATEX_SYNTAX.sub(" ", " ".join(formulas)))
    # A formula's letters are set one by one, and its unbraced arguments split numbers, as in \frac12.
    expected_characters = Counter(filter(str.isalnum, formula_text + "".join(expected.elements())))
    outputs = {
        "on the page": unescape(_HTML_TAG.sub(" ", write_page(document.root))),
        "on paper": _extract_typst_text(write_blocks(document.root)),
    }
    for medium, rendered in outputs.items():
        # Code shows an entity as written.
        output = f"{rendered} {unescape(rendered)}" if "&" in rendered else rendered
        missing = expected - _count_tokens(output) or expected_characters - Counter(
            _normalise_characters(output)
        )
        if missing:
            raise DocumentError(
                f'"{" ".join(missing)[:80]}" would not be shown {medium}, because it is read as markup. '
                "Put it in a line of ordinary text, or write a backslash before the sign that precedes it."
            )


def _normalise_characters(text: str) -> str:
    """Map mathematical alphabets to plain letters, and separate accents from letters."""
    return unicodedata.normalize("NFKD", text)


def _count_tokens(text: str) -> Counter[str]:
    return Counter(_TOKEN.findall(_normalise_characters(text)))


def _extract_typst_text(source: str) -> str:
    """Return the strings, escapes and numbers of the Typst `source`, without alternative texts."""
    text, previous_end = "", 0
    for match in _TYPST_TOKEN.finditer(source):
        # Adjacent strings are printed as one.
        text += "" if source[previous_end : match.start()] == "#" else " "
        text += chr(int(match["code_point"], 16)) if match["code_point"] else "".join(match.groups(""))
        previous_end = match.end()
    return text
