"""Identifies a file by its first bytes, and refuses unsupported and oversized ones without decoding them."""

import re
from typing import Literal

from grading.uploads.limits import MAX_FILE_BYTES, UploadError
from scanning.formats import HEADER_BYTES, IMAGE_SIGNATURE, PDF_SIGNATURE

type FileFormat = Literal["image", "pdf", "text"]

UNSUPPORTED_MESSAGE = (
    "This type of file cannot be shown to your grader. "
    "Upload a photograph, a PNG or JPEG plot, a PDF, a script or a Jupyter notebook."
)

_MARKUP_PROLOG = rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?"
_EXPORT_ADVICE = "Save or export it as a PDF, and upload that."
_REFUSALS = {
    rb"PK\x03\x04.*(\[Content_Types\]\.xml|_rels/|docProps/|word/|xl/|opendocument|\.iwa)"
    rb"|\xd0\xcf\x11\xe0|\{\\rtf": (
        f"Word, Excel, Pages and similar documents cannot be shown to your grader. {_EXPORT_ADVICE}"
    ),
    rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|.{257}ustar": (
        "This is an archive or a compressed file. Upload the photographs, PDFs or scripts in it one by one."
    ),
    rb"....(ftyp|moov)|\x1a\x45\xdf\xa3|RIFF....(AVI |WAVE)|OggS\0|ID3[\2-\4]": (
        "Video and sound cannot be handed in. Upload a still photograph of each page."
    ),
    _MARKUP_PROLOG + rb"<(!DOCTYPE )?svg|%!PS|\xc5\xd0\xd3\xc6": (
        "SVG and PostScript images cannot be shown to your grader. Save the plot as PNG or PDF."
    ),
    _MARKUP_PROLOG + rb"<(!DOCTYPE )?html": (
        "A web page cannot be shown to your grader. Open it in your browser, and print it to a PDF."
    ),
}


def check_size(content: bytes, max_bytes: int, description: str, advice: str) -> None:
    """Raise `UploadError` if `content`, which is `description`, is larger than `max_bytes`."""
    if len(content) > max_bytes:
        raise UploadError(f"This is over the limit of {max_bytes // 2**20} MB for {description}. {advice}")


def detect_format(content: bytes) -> FileFormat:
    """Return which converter reads `content`. Raise `UploadError` if its size or header rules it out."""
    if not content:
        raise UploadError("The file is empty. Check that it was saved, and upload it again.")
    check_size(content, MAX_FILE_BYTES, "one file", "Save it at a lower resolution, or split it.")
    header = content[:HEADER_BYTES]
    if IMAGE_SIGNATURE.match(header):
        return "image"
    for signature, message in _REFUSALS.items():
        if re.match(signature, header, re.DOTALL | re.IGNORECASE):
            raise UploadError(message)
    return "pdf" if PDF_SIGNATURE.search(header) else "text"
