"""Collects what pages show of a script or notebook, up to the limits on a preview."""

import re
from collections.abc import Iterable

from grading.uploads.conversion.results import PreviewBlock
from grading.uploads.limits import MAX_PREVIEW_BLOCKS, MAX_PREVIEW_CHARACTERS

TRUNCATION_NOTE = "The file continues. Download it to see the rest."

_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# PostgreSQL cannot store a NUL or a lone surrogate.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]")


def build_preview(blocks: Iterable[PreviewBlock]) -> list[PreviewBlock]:
    """Return the `blocks` that are not blank, as printable text. A note ends a preview that is truncated."""
    preview: list[PreviewBlock] = []
    remaining_count = MAX_PREVIEW_CHARACTERS
    for block in blocks:
        text = re.sub(r"\r+\n?", "\n", _TERMINAL_ESCAPE.sub("", block["text"]))
        if not (text := _UNPRINTABLE.sub("\ufffd", text).lstrip("\n").rstrip()):
            continue
        preview.append({"kind": block["kind"], "text": text[:remaining_count]})
        remaining_count -= len(text)
        if remaining_count <= 0 or len(preview) >= MAX_PREVIEW_BLOCKS:
            return [*preview, {"kind": "note", "text": TRUNCATION_NOTE}]
    return preview
