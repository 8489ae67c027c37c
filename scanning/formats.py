"""Identifies a file by its first bytes, without decoding it."""

import re
from typing import Literal

from scanning.errors import ScanFileError

HEADER_BYTES = 1024
IMAGE_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM.{12}.\0\0\0"
    rb"|....ftyp(hei[cxms]|hev[cx]|mif[12]|msf1|avi[fs])",
    re.DOTALL,
)
# Readers accept a PDF after other bytes. A script that mentions the signature does not start a line with it.
PDF_SIGNATURE = re.compile(rb"^(\xef\xbb\xbf)?\s*%PDF-\d", re.MULTILINE)


def detect_format(header: bytes) -> Literal["image", "pdf"]:
    """Return the format of the scans whose first `HEADER_BYTES` are `header`. Raise `ScanFileError`."""
    if not header:
        raise ScanFileError("The file is empty. Save it from the scanner again.")
    if IMAGE_SIGNATURE.match(header):
        return "image"
    if header.startswith(b"PK\x03\x04"):
        raise ScanFileError("This is a ZIP archive or an office document. Extract the scans from it first.")
    if PDF_SIGNATURE.search(header):
        return "pdf"
    raise ScanFileError("This type of file is not supported. Use PDF, TIFF, JPEG, PNG or HEIC.")
