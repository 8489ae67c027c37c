"""Decodes the pages of a PDF. A page that is one image is extracted, which is faster than rendering it."""

import os
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pypdfium2 as pdfium

from scanning.decoding.sizes import MIN_DECODED_SIDE, check_pixel_count
from scanning.errors import PageDecodeError, ScanFileError
from scanning.limits import MAX_PIXELS
from scanning.rasters import GreyImage, make_pixels_square, reduce_image

_DAMAGED_MESSAGE = "The PDF is damaged or incomplete. Copy it from the scanner again, or scan it again."
_ENCRYPTION_ERRORS = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
# PDFium keeps every stream that it has parsed until the document is closed.
_MAX_CACHED_BYTES = 48 * 2**20
_MAX_CACHED_PAGES = 250
# The longer side of A4 at 150 and at 300 dpi. A MediaBox can be in pixels, so its size is no guide.
_MIN_RENDERED_SIDE, _MAX_RENDERED_SIDE = 1754, 3508
# An extracted image that is darker than this may be a stencil, or have its content in a mask.
_MIN_MEAN_LEVEL = 64
_TRAILER_BYTES = 4096
_MAX_PADDING_BYTES = 2**20


class PdfDocument:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open_document()
        self.page_count = len(self._document)
        if not _has_end_marker(path):
            self.close()
            raise ScanFileError(_DAMAGED_MESSAGE)

    def decode_page(self, index: int) -> GreyImage:
        if self._cached_bytes > _MAX_CACHED_BYTES:
            self.close()
            self._open_document()
        try:
            with closing(self._document[index]) as page:
                objects = list(page.get_objects())
                images = [item for item in objects if item.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE]
                stream_bytes = sum(pdfium.raw.FPDFImageObj_GetImageDataRaw(item, None, 0) for item in images)
                self._cached_bytes += max(stream_bytes, _MAX_CACHED_BYTES // _MAX_CACHED_PAGES)
                for image in images:
                    check_pixel_count(image.get_px_size(), MAX_PIXELS)
                if len(images) == 1 and _is_whole_page(images[0], page, objects):
                    pixels = _extract_image(images[0], page.get_rotation())
                    if cv2.mean(pixels)[0] >= _MIN_MEAN_LEVEL:
                        return pixels
                return _render_page(page, images)
        except pdfium.PdfiumError as error:
            raise PageDecodeError("This page of the PDF is damaged. Scan it again.") from error

    def close(self) -> None:
        self._document.close()

    def _open_document(self) -> None:
        self._cached_bytes = 0
        try:
            self._document = pdfium.PdfDocument(self._path)
        except pdfium.PdfiumError as error:
            if error.err_code in _ENCRYPTION_ERRORS:
                raise ScanFileError("The PDF needs a password. Save a copy without one.") from error
            raise ScanFileError(_DAMAGED_MESSAGE) from error


def _has_end_marker(path: Path) -> bool:
    """PDFium repairs some truncated files, and would then omit their last pages without an error."""
    with path.open("rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _MAX_PADDING_BYTES, 0))
        return b"%%EOF" in stream.read().rstrip(b"\0 \r\n")[-_TRAILER_BYTES:]


def _is_whole_page(image: pdfium.PdfImage, page: pdfium.PdfPage, objects: list[pdfium.PdfObject]) -> bool:
    """Return whether `page` shows all of `image`, parallel to its edges, and none of the other `objects`."""
    if image.level or pdfium.raw.FPDFPage_GetAnnotCount(page):
        return False
    a, b, c, d, _, _ = image.get_matrix().get()
    if not ((a and d and not (b or c)) or (b and c and not (a or d))):
        return False
    if not np.allclose(image.get_bounds(), page.get_bbox(), atol=0.06 * max(page.get_size())):
        return False
    # Text recognition adds invisible text.
    return all(
        item is image
        or pdfium.raw.FPDFTextObj_GetTextRenderMode(item) == pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE
        for item in objects
    )


def _extract_image(image: pdfium.PdfImage, rotation: int) -> GreyImage:
    pixels, _ = reduce_image(_convert_bitmap(image.get_bitmap()), MIN_DECODED_SIDE)
    a, b, c, d, _, _ = image.get_matrix().get()
    # The extents on the page, rightwards and downwards, of the columns and rows. A PDF's y axis points up.
    width, height = (a, d) if a else (-c, -b)
    pixels = pixels if a else pixels.T
    pixel_aspect = abs(width / height) * pixels.shape[0] / pixels.shape[1]
    pixels = pixels[:: 1 if height > 0 else -1, :: 1 if width > 0 else -1]
    pixels = np.ascontiguousarray(np.rot90(pixels, -rotation // 90))
    return make_pixels_square(pixels, 1 / pixel_aspect if rotation % 180 else pixel_aspect)


def _render_page(page: pdfium.PdfPage, images: list[pdfium.PdfImage]) -> GreyImage:
    side = max([_MIN_RENDERED_SIDE, *(max(image.get_px_size()) for image in images)])
    # Rendering in colour is faster than rendering in grey.
    pixels = _convert_bitmap(page.render(scale=min(side, _MAX_RENDERED_SIDE) / max(page.get_size())))
    if pixels.min() == pixels.max():
        # Rendering skips an image that cannot be decoded, so the page would pass as blank. This raises.
        for image in images:
            image.get_bitmap()
    return pixels


def _convert_bitmap(bitmap: pdfium.PdfBitmap) -> GreyImage:
    pixels: GreyImage = bitmap.to_numpy()
    if bitmap.n_channels == 1:
        # A copy, because PDFium frees the buffer with `bitmap`.
        return pixels.reshape(pixels.shape[:2]).copy()
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
