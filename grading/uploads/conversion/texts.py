"""Decodes a script or other text, and recognises a notebook."""

import codecs
import re

from grading.uploads.conversion.formats import UNSUPPORTED_MESSAGE, check_size
from grading.uploads.conversion.previews import build_preview
from grading.uploads.conversion.results import ConvertedFile
from grading.uploads.limits import MAX_NOTEBOOK_BYTES, MAX_TEXT_BYTES, UploadError
lazy from bayes_engine.tables import encodings
lazy from grading.uploads.conversion.notebooks import convert_notebook

_NOTEBOOK_START = re.compile(r'\s*\{\s*"(cells|metadata|nbformat|nbformat_minor)"\s*:')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_MAX_CONTROL_FRACTION = 0.01
_SAMPLE_LENGTH = 2**16


def convert_text(content: bytes) -> ConvertedFile:
    """Return the script or notebook `content`. Raise `UploadError` if it is not text, blank or too large."""
    check_size(content, MAX_NOTEBOOK_BYTES, "a notebook or script", "Remove long outputs and data from it.")
    text = _decode_text(content)
    if _NOTEBOOK_START.match(text) and ('"cells"' in text or '"nbformat"' in text):
        return convert_notebook(text)
    sample = text[:_SAMPLE_LENGTH]
    if len(_CONTROL_CHARACTER.findall(sample)) > 1 + _MAX_CONTROL_FRACTION * len(sample):
        raise UploadError(UNSUPPORTED_MESSAGE)
    check_size(content, MAX_TEXT_BYTES, "a script or text", "Upload the script without its data.")
    if not (preview := build_preview([{"kind": "code", "text": text}])):
        raise UploadError("The file is blank. Check that it was saved, and upload it again.")
    return ConvertedFile("text", "text/plain", preview=preview)


def _decode_text(content: bytes) -> str:
    """Decode `content`. A wrong guess of a legacy encoding affects only the preview, not the download."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf_16", "replace")
    try:
        return content.decode("utf_8_sig")
    except UnicodeError:
        sample = content[:_SAMPLE_LENGTH].rpartition(b"\n")[0] if len(content) > _SAMPLE_LENGTH else content
    if not (candidates := encodings.find_possible_encodings(sample)):
        raise UploadError(UNSUPPORTED_MESSAGE)
    words = encodings.find_non_ascii_words([sample.decode(candidates[0])])
    # Statistical detection often mistakes a few Western accents for another code page.
    if 3 * sum(map(encodings.is_western_word, words)) < 2 * len(words):
        candidates = encodings.sort_by_likelihood(sample, candidates)
    return content.decode(candidates[0], "replace")
