"""Tells a blank back from a page with a little faint writing. In doubt a page is not blank.

Lengths are in millimetres, on the assumption that the image is as wide as A4.
"""

import cv2
import numpy as np

from scanning.rasters import GreyImage, Points, reduce_image

_PAGE_WIDTH = 210
_MIN_SIDE = 800
# An image that is darker than this does not show paper.
_MIN_PAPER_LEVEL = 100
# Contrasts are fractions of the paper's level.
_MIN_STROKE_CONTRAST = 0.085
_MAX_NOISE_CONTRAST = 0.3
_MIN_SOLID_CONTRAST = 0.4
_BAND_COUNT = 24
_MAX_STROKE_WIDTH = 1.5
# Shorter marks are dust.
_MIN_STROKE_LENGTH = 2.0
_MIN_WRITING_LENGTH = 3.0
# Nothing this near an edge is writing.
_EDGE_WIDTH = 4
# Punched holes and the edges of a skewed sheet are this near an edge.
_MARGIN_WIDTH = 20
_CORNER_WIDTH = 40
# No pen stroke is this exactly parallel to an edge.
_MAX_STREAK_WIDTH = 0.55


def is_blank(pixels: GreyImage) -> bool:
    """Return whether `pixels` has only noise, show-through, streaks, punched holes and shadows."""
    image, _ = reduce_image(pixels, _MIN_SIDE)
    scale = min(image.shape) / _PAGE_WIDTH
    image = cv2.GaussianBlur(image, (5, 5), 0.15 * scale)
    margin = round(_MARGIN_WIDTH * scale)
    sample = image[margin:-margin:8, margin:-margin:8]
    paper_level = float(np.median(sample))
    solid_area = np.count_nonzero(sample < (1 - _MIN_SOLID_CONTRAST) * paper_level) * (8 / scale) ** 2
    if paper_level < _MIN_PAPER_LEVEL or solid_area > 20:
        return False
    strokes = _find_strokes(image, scale, paper_level)
    if strokes is None:
        return False
    page_size = np.array(image.shape[::-1]) / scale
    total_length = 0.0
    for contour in cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) < _MIN_STROKE_LENGTH * scale:
            continue
        width, length = sorted(side / scale for side in cv2.minAreaRect(contour)[1])
        if length >= _MIN_STROKE_LENGTH and not _is_artefact(contour[:, 0] / scale, width, length, page_size):
            total_length += length
            if total_length >= _MIN_WRITING_LENGTH:
                return False
    return True


def _find_strokes(image: GreyImage, scale: float, paper_level: float) -> GreyImage | None:
    """Return a mask of the thin dark features of `image`, or None if noise could hide them."""
    side = round(_MAX_STROKE_WIDTH * scale) | 1
    darkness = cv2.morphologyEx(image, cv2.MORPH_BLACKHAT, np.ones((side, side), np.uint8))
    # The noise is measured in a quiet band, because faint writing can cover most of a page.
    bands = np.array_split(darkness[::5, ::13], _BAND_COUNT)
    noise_level = 1.6 * sorted(int(np.sort(band, axis=None)[-band.size // 30]) for band in bands)[1]
    if noise_level > _MAX_NOISE_CONTRAST * paper_level:
        return None
    threshold = max(_MIN_STROKE_CONTRAST * paper_level, noise_level)
    _, mask = cv2.threshold(darkness, threshold, 1, cv2.THRESH_BINARY)
    # Dust in a sheet feeder draws a streak along the whole of a column or a row.
    mask[:, mask[::16].mean(axis=0) > 0.5] = 0
    mask[mask[:, ::16].mean(axis=1) > 0.5] = 0
    # A bilevel scan breaks a faint stroke into dots.
    gap = round(0.7 * scale) | 1
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))


def _is_artefact(outline: Points, width: float, length: float, page_size: Points) -> bool:
    """Return whether `outline`, which fits a rectangle of `width` by `length`, is not handwriting."""
    distances = np.minimum(outline, page_size - outline)
    depth = distances.min(axis=1).max()
    is_fold = width < 2 and length > 0.7 * page_size.min()
    is_streak = np.ptp(outline, axis=0).min() < _MAX_STREAK_WIDTH
    is_staple = distances.max() < _CORNER_WIDTH and width < 2 and length > 5
    if depth < _EDGE_WIDTH or is_fold or is_streak or is_staple:
        return True
    if depth > _MARGIN_WIDTH:
        return False
    is_in_corner = distances.max() < _MARGIN_WIDTH
    is_sheet_edge = length > 60 or (width < 1 and length > 15)
    return bool(is_in_corner or is_sheet_edge or _is_hole_rim(outline))


def _is_hole_rim(outline: Points) -> bool:
    """Return whether `outline` follows a circle of the size of a punched hole (Kåsa's fit)."""
    terms = np.column_stack([2 * outline, np.ones(len(outline))])
    centre = np.linalg.lstsq(terms, (outline**2).sum(axis=1))[0][:2]
    radii = np.linalg.norm(outline - centre, axis=1)
    return bool(2 < radii.mean() < 4.5 and radii.std() < 0.3)
