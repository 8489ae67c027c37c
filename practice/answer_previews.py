"""The live previews of a typed answer and of written text."""

from contextlib import suppress

from django.utils.safestring import mark_safe

from bayes_engine import Unreadable
from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.documents import MAX_WRITTEN_LENGTH, DocumentError, to_inline_html, to_written_html
from bayes_engine.plots.svg import to_svg

PREVIEW_PLOT_HEIGHT = 60


def describe_reading(text: str, kind: str, settings: str = "") -> dict[str, str]:
    """Return how `text` parses as an answer of `kind`: {"reading": ...}, {"error": ...}, or {} if blank.

    A reading may come with "maths" and "figure", which are HTML. `settings` is a result of
    `get_preview_settings`. It takes no variant, so the live preview cannot reveal anything about a key.
    """
    answer_type = ANSWER_TYPES.get(kind)
    if answer_type is None or answer_type.web_input is None or not text.strip():
        return {}
    try:
        preview = answer_type.build_preview(text, settings)
    except Unreadable as error:
        return {"error": str(error)}
    description = {"reading": preview.text}
    if preview.latex:
        with suppress(DocumentError):  # too deeply nested to typeset
            description["maths"] = mark_safe(to_inline_html(rf"$\displaystyle {preview.latex.strip()}$"))
    if preview.plot:
        description["figure"] = mark_safe(to_svg(preview.plot, "web", panel_height=PREVIEW_PLOT_HEIGHT))
    return description


def describe_written_text(text: str) -> dict[str, object]:
    """Return the "html" and the "errors" of the preview of `text`. Plain text has no preview."""
    text = text.replace("\r\n", "\n")
    if len(text) > MAX_WRITTEN_LENGTH:
        error = f"The text has {len(text):,} characters; the limit is {MAX_WRITTEN_LENGTH:,}."
        return {"html": "", "errors": [error]}
    rendered = to_written_html(text)
    return {"html": mark_safe(rendered.html) if rendered.has_markup else "", "errors": rendered.errors}
