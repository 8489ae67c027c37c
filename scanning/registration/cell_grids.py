"""Finds the printed cells of a page, which confirm a transform and stand in for missing corner marks."""

import cv2
import numpy as np

from exports.pdf.page_layout import Box, CellRow, PageLayout
from scanning.rasters import GreyImage, Points, Transform, list_box_corners, map_points, warp_box

_PIXELS_PER_MM = 3
# More than a cell and a row, so that a match that is shifted by one of them loses to the true one.
_SEARCH_RADIUS = 14
_TEMPLATE_PADDING = 2
_MIN_CORRELATION = 0.4


def list_grids(layout: PageLayout) -> list[list[CellRow]]:
    """Return the rows of each answer that has cells, and the row of the student ID."""
    grids = [
        [row for field in answer.fields for row in (field.row, field.correction_row)]
        for answer in layout.answers
        if answer.fields
    ]
    return [*grids, [layout.id_cells]] if layout.id_cells else grids


def locate_grid(pixels: GreyImage, transform: Transform, rows: list[CellRow]) -> tuple[Points, Points] | None:
    """Return the centre of `rows` on the page and in `pixels`, near where `transform` expects it."""
    corners = np.vstack([list_box_corners(row.box) for row in rows])
    origin = corners.min(axis=0) - _TEMPLATE_PADDING
    extent = corners.max(axis=0) + _TEMPLATE_PADDING - origin
    search_box = Box(*(origin - _SEARCH_RADIUS), *(extent + 2 * _SEARCH_RADIUS))
    darkness = _measure_darkness(warp_box(pixels, transform, search_box, _PIXELS_PER_MM))
    scores = cv2.matchTemplate(darkness, _draw_borders(rows, origin, extent), cv2.TM_CCOEFF_NORMED)
    _, correlation, _, position = cv2.minMaxLoc(scores)
    if correlation < _MIN_CORRELATION:
        return None
    centre = origin + extent / 2
    offset = np.array(position) / _PIXELS_PER_MM - _SEARCH_RADIUS
    return centre, map_points(transform, (centre + offset)[None])[0]


def _measure_darkness(patch: GreyImage) -> GreyImage:
    """Return the contrast of thin lines, clipped so that heavy handwriting does not outweigh the borders."""
    darkness = cv2.morphologyEx(patch, cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8))
    return cv2.GaussianBlur(np.minimum(darkness, max(int(patch.mean()) // 4, 1)), (5, 5), 1)


def _draw_borders(rows: list[CellRow], origin: Points, extent: Points) -> GreyImage:
    template = np.zeros(np.round(extent[::-1] * _PIXELS_PER_MM).astype(int), np.uint8)
    fraction_bits = 4
    outlines = [
        np.round(((list_box_corners(cell) - origin) * _PIXELS_PER_MM - 0.5) * 2**fraction_bits).astype(
            np.int32
        )
        for row in rows
        for cell in row.list_cells()
    ]
    cv2.polylines(template, outlines, True, (255,), 1, cv2.LINE_AA, fraction_bits)
    return cv2.GaussianBlur(template, (5, 5), 1)
