"""Renders the pages of a PDF as images."""

import io
import re

import pypdfium2 as pdfium
from PIL import Image

from grading.uploads.conversion.images import JPEG_QUALITY, calculate_page_scale, encode_page, has_location
from grading.uploads.conversion.results import ConvertedFile, PageImage
from grading.uploads.limits import MAX_PAGE_COUNT, UploadError

_ENCRYPTION_ERRORS = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
# 300 dots an inch. A small plot gains nothing from more.
_MAX_SCALE = 300 / 72
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xe0-\xef]")
_MAX_JPEG_HEADER_BYTES = 2**20


def convert_pdf(content: bytes) -> ConvertedFile:
    """Return the pages of the PDF `content`. Raise `UploadError` if it is locked, damaged or too long.

    If a photograph in it has location data, the download is a new PDF of the page images.
    """
    try:
        document = pdfium.PdfDocument(content)
        if len(document) > MAX_PAGE_COUNT:
            raise UploadError(
                f"The PDF has {len(document):,} pages, and the limit is {MAX_PAGE_COUNT}. "
                "Upload only the pages for this problem."
            )
        document.init_forms()
        pages, is_located = [], _has_uncompressed_location(content)
        for page in document:
            pages.append(_render_page(page))
            is_located = is_located or _has_located_photograph(page)
            page.close()
    except pdfium.PdfiumError as error:
        if error.err_code in _ENCRYPTION_ERRORS:
            raise UploadError("The PDF needs a password. Save or print a copy without one.") from error
        raise UploadError("The PDF is damaged or incomplete. Save or print it as a PDF again.") from error
    return ConvertedFile("pdf", "application/pdf", _build_pdf(pages) if is_located else None, pages)


def _render_page(page: pdfium.PdfPage) -> PageImage:
    scale = min(calculate_page_scale(*page.get_size()), _MAX_SCALE)
    return encode_page(page.render(scale=scale).to_pil().convert("RGB"))


def _has_uncompressed_location(content: bytes) -> bool:
    """Search the file's own bytes, which also covers XMP data and photographs in annotations."""
    offsets = (match.start() for match in _JPEG_START.finditer(content))
    headers = (content[offset : offset + _MAX_JPEG_HEADER_BYTES] for offset in offsets)
    return has_location(content) or any(map(has_location, headers))


def _has_located_photograph(page: pdfium.PdfPage) -> bool:
    images = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
    return any(
        has_location(bytes(image.get_data(decode_simple=True)))
        for image in images
        if image.get_filters(skip_simple=True)
    )


def _build_pdf(pages: list[PageImage]) -> bytes:
    buffer = io.BytesIO()
    for index, page in enumerate(pages):
        image = Image.open(io.BytesIO(page.content))
        image.save(buffer, "PDF", append=index > 0, resolution=210, quality=JPEG_QUALITY)
    return buffer.getvalue()
