"""Markdown with LaTeX, parsed once and written as HTML, Typst or plain text.

The text is untrusted: every writer escapes all of it, and none passes markup through.
"""

from bayes_engine.documents.bounds import get_max_text_height
from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.html import to_html, to_inline_html, to_lms_html
from bayes_engine.documents.text import to_text
from bayes_engine.documents.typst import to_typst
from bayes_engine.documents.typst_maths import to_typst_boolean, to_typst_string
from bayes_engine.documents.validation import check_markdown, list_figure_names
from bayes_engine.documents.written_text import MAX_WRITTEN_LENGTH, to_written_html

__all__ = [
    "MAX_WRITTEN_LENGTH",
    "DocumentError",
    "check_markdown",
    "get_max_text_height",
    "list_figure_names",
    "to_html",
    "to_inline_html",
    "to_lms_html",
    "to_text",
    "to_typst",
    "to_typst_boolean",
    "to_typst_string",
    "to_written_html",
]
