"""Finds the solid squares that can be corner marks."""

from typing import NamedTuple

import cv2
import numpy as np

from exports.pdf.page_layout import CORNER_MARK_SIZE
from scanning.rasters import GreyImage, Points, crop_around, reduce_image

_MIN_PIXELS_PER_MM = 2.4
# The fraction of the surrounding paper's level below which a pixel is ink.
_INK_LEVEL = 0.68
# The fraction of its bounding rectangle that a mark fills. A disc fills 0.79.
_MIN_FILL = 0.74
# In millimetres.
_WINDOW_RADIUS = 15


class Blob(NamedTuple):
    """A dark square, in pixels of the scan."""

    centre: Points
    area: float


def find_blobs(pixels: GreyImage, pixels_per_mm: float) -> list[Blob]:
    """Return the squares in `pixels` of roughly the size of a corner mark at `pixels_per_mm`."""
    image, divisor = reduce_image(pixels, min(pixels.shape) * _MIN_PIXELS_PER_MM / pixels_per_mm)
    side = CORNER_MARK_SIZE * pixels_per_mm / divisor
    image = cv2.blur(image, (3, 3))
    # Closing fills the marks in, and keeps shadows and a dark desk as they are.
    paper = cv2.morphologyEx(image, cv2.MORPH_CLOSE, _build_kernel(2 * side))
    ink = cv2.compare(image, cv2.convertScaleAbs(paper, alpha=_INK_LEVEL), cv2.CMP_LT)
    # Opening removes text, and pen strokes that touch a mark.
    ink = cv2.morphologyEx(ink, cv2.MORPH_OPEN, _build_kernel(0.35 * side))
    blobs = []
    for contour in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        moments = cv2.moments(contour)
        # A contour runs through the centres of the outermost pixels.
        area = (np.sqrt(moments["m00"]) + 1) ** 2
        if not moments["m00"] or not 0.3 < area / side**2 < 2.8:
            continue
        width, length = sorted(cv2.minAreaRect(contour)[1])
        if length < 1.6 * width and moments["m00"] > _MIN_FILL * width * length:
            centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
            blobs.append(Blob(centre * divisor, area * divisor**2))
    return blobs


def find_blobs_near(pixels: GreyImage, pixels_per_mm: float, position: Points) -> list[Blob]:
    """Return the blobs around `position`, which takes a fraction of the time of searching the page."""
    window, origin = crop_around(pixels, position[None], _WINDOW_RADIUS * pixels_per_mm)
    return [Blob(blob.centre + origin, blob.area) for blob in find_blobs(window, pixels_per_mm)]


def _build_kernel(side: float) -> GreyImage:
    return np.ones((int(side) | 1,) * 2, np.uint8)
