"""The two steps of scanning a decoded page. Between them, the parent process looks up the page's layout."""

import hashlib
from typing import NamedTuple

import cv2
import numpy as np

from exports.pdf.page_layout import PAGE_DIMENSIONS, Box, PageLayout
from scanning.blank_pages import is_blank
from scanning.cells import read_page
from scanning.rasters import GreyImage, encode_jpeg, reduce_image, smooth_dithering, warp_box
from scanning.readings import PIXELS_PER_MM, PageKind, PageReading, ScannedPage
from scanning.registration.alignment import find_transform
from scanning.registration.qr_codes import LocatedCode, find_corner_codes, search_for_codes

# The longer side of the stored image of a page that is not registered, which is A4 at 200 dpi.
_MAX_STORED_SIDE = 2400
# A blank page is only ever glanced at.
_MIN_BLANK_SIDE = 500
_MIN_DIGEST_SIDE = 500
# No page can be read from a smaller or a narrower image.
_MIN_PAGE_SIDE = 300
_MAX_ASPECT_RATIO = 5


class DecodedPage(NamedTuple):
    page_index: int
    digest: str
    pixels: GreyImage
    kind: PageKind
    code: LocatedCode | None = None


def identify_page(index: int, pixels: GreyImage) -> DecodedPage:
    """Find the QR code in `pixels`. An image with two codes shows two pages, and is unreadable."""
    digest = _calculate_digest(pixels)
    if min(pixels.shape) < max(_MIN_PAGE_SIDE, max(pixels.shape) / _MAX_ASPECT_RATIO):
        return DecodedPage(index, digest, pixels, PageKind.UNREADABLE)
    pixels = smooth_dithering(pixels)
    codes = find_corner_codes(pixels)
    if not codes and is_blank(pixels):
        return DecodedPage(index, digest, pixels, PageKind.BLANK)
    codes = search_for_codes(pixels, codes)
    if len(codes) != 1:
        return DecodedPage(index, digest, pixels, PageKind.UNREADABLE)
    return DecodedPage(index, digest, pixels, PageKind.CODED, codes[0])


def finish_page(page: DecodedPage, layout: PageLayout | None) -> ScannedPage:
    """Register and encode `page`, and read its cells if `layout` is known."""
    transform = find_transform(page.pixels, page.code, layout) if page.code else None
    reading = PageReading()
    if page.code and transform is not None:
        page_box = Box(0, 0, *PAGE_DIMENSIONS[page.code.content.size])
        image = warp_box(page.pixels, transform, page_box, PIXELS_PER_MM)
        if layout:
            reading = read_page(np.asarray(image, np.uint8), layout)
    else:
        image = _prepare_unregistered_image(page)
    return ScannedPage(
        index=page.page_index,
        kind=page.kind,
        image=encode_jpeg(image),
        width=image.shape[1],
        height=image.shape[0],
        digest=page.digest,
        code=page.code.content if page.code else None,
        is_registered=transform is not None,
        reading=reading,
    )


def _calculate_digest(pixels: GreyImage) -> str:
    """Stored digests recognise a page that is uploaded again, so the calculation must not change."""
    image, _ = reduce_image(pixels, _MIN_DIGEST_SIDE)
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()


def _prepare_unregistered_image(page: DecodedPage) -> GreyImage:
    """Return `page` at a legible size, and upright if its code shows which way that is."""
    image, _ = reduce_image(
        page.pixels, _MIN_BLANK_SIDE if page.kind == PageKind.BLANK else _MAX_STORED_SIDE / 2
    )
    if (scale := _MAX_STORED_SIDE / max(image.shape)) < 1:
        width, height = (max(round(side * scale), 1) for side in image.shape[::-1])
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    if page.code and (turn_count := page.code.count_quarter_turns()):
        rotations = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
        image = cv2.rotate(image, rotations[turn_count - 1])
    return image
