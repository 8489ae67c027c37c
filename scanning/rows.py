"""Locates a row of cells by its printed borders, and crops its cells. Lengths are in pixels."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from exports.pdf.page_layout import CellRow
from scanning.network import MARGIN_X, MARGIN_Y, FloatArray
from scanning.readings import PIXELS_PER_MM

type _Indices = NDArray[np.intp]

# A row is searched for this far from its printed position, because paper curls.
MAX_OFFSET = round(2.5 * PIXELS_PER_MM)
_OFFSETS = np.arange(-MAX_OFFSET, MAX_OFFSET + 1)
# Each end of a row can be displaced by this much relative to its centre, by rotation or by scale.
_DRIFTS = np.array([0, -1, 1, -2, 2, -3, 3, -4.5, 4.5, -6, 6])
# A multiple of `_PAPER_STRIDE` that holds the offset, the drift and the margin of a crop.
_PADDING = 36
# The paper's brightness is estimated on a grid with this spacing, over a window that no filled cell covers.
_PAPER_STRIDE = 4
_PAPER_WINDOW = np.ones((23, 23), np.uint8)
_STREAK_STRIDE, _MIN_STREAK_DARKNESS = 3, 0.08
# A border is compared with the paper at this distance on both sides.
_RIDGE_RADIUS = 3
# A border's contrast counts up to the maximum, so that a heavy pen stroke cannot outweigh faint borders.
_MIN_BORDER_CONTRAST, _MAX_BORDER_CONTRAST = 0.03, 0.2
# Ink this far beyond an end of a row is writing that did not fit, such as a minus sign. Labels are further.
_MIN_OVERFLOW_DISTANCE, _MAX_OVERFLOW_DISTANCE = 5, 14
# A speck of dust covers fewer pixels.
_MIN_OVERFLOW_AREA = 10
# Excludes the top and bottom borders.
_OVERFLOW_INSET = 4
# Darker pixels outside the cells' interiors are handwriting.
STRAY_INK_DARKNESS = 0.25


class RowImage(NamedTuple):
    # One crop for each cell, with its margin: (cells, height, width), in which paper is 0 and black is 1.
    crops: FloatArray
    # The borders were found. Otherwise the crops may show some other part of the page.
    is_located: bool
    # There is writing just beyond an end of the row.
    has_overflow: bool

    def crop_interiors(self, inset_x: int, inset_y: int) -> FloatArray:
        """Return the part of each cell that is this many pixels inside its borders (outside if negative)."""
        _, height, width = self.crops.shape
        top = round(height * MARGIN_Y / (1 + 2 * MARGIN_Y)) + inset_y
        left = round(width * MARGIN_X / (1 + 2 * MARGIN_X)) + inset_x
        return self.crops[:, top:-top, left:-left]


class RegisteredPage:
    """A registered greyscale page at `PIXELS_PER_MM`, with the local brightness of its paper."""

    def __init__(self, image: NDArray[np.uint8]) -> None:
        self._image = image
        samples = cv2.blur(np.ascontiguousarray(image[2::_PAPER_STRIDE, 2::_PAPER_STRIDE]), (2, 2))
        # Closing removes ink, and keeps the edges of shadows in position.
        self._paper = cv2.morphologyEx(samples, cv2.MORPH_CLOSE, _PAPER_WINDOW).clip(min=1)

    def extract_row(self, row: CellRow, *, is_at_margin: bool = False) -> RowImage:
        """Return the cells of `row`. `is_at_margin` means that nothing is printed to its right."""
        x, y, width, height = (length * PIXELS_PER_MM for length in row.box)
        left, top = (int(start // _PAPER_STRIDE) * _PAPER_STRIDE - _PADDING for start in (x, y))
        darkness = self._measure_darkness(left, top, width + 2 * _PADDING, height + 2 * _PADDING)
        _remove_streaks(darkness, height)
        # The centre of pixel i is at coordinate i + 0.5.
        borders = x - left - 0.5 + np.linspace(0, width, row.cell_count + 1)
        tops, has_horizontals = _fit_horizontal_borders(darkness, borders, y - top - 0.5, height)
        borders, has_verticals = _fit_vertical_borders(darkness, borders, tops, height)
        crop_width = round(width / row.cell_count * (1 + 2 * MARGIN_X))
        crop_height = round(height * (1 + 2 * MARGIN_Y))
        crop_lefts = _round_to_indices((borders[:-1] + borders[1:] + 1 - crop_width) / 2)
        crop_tops = _round_to_indices(tops + (height + 1 - crop_height) / 2)
        crops = [
            darkness[y : y + crop_height, x : x + crop_width]
            for x, y in zip(crop_lefts, crop_tops, strict=True)
        ]
        inset, start, end = _OVERFLOW_INSET, int(borders[0]), int(borders[-1])
        before = darkness[tops[0] + inset : tops[0] + round(height) - inset, start::-1]
        after = darkness[tops[-1] + inset : tops[-1] + round(height) - inset, end:]
        has_overflow = _has_writing(before[:, :_MAX_OVERFLOW_DISTANCE]) or _has_writing(
            after[:, : _PADDING if is_at_margin else _MAX_OVERFLOW_DISTANCE]
        )
        return RowImage(np.stack(crops), has_horizontals and has_verticals, has_overflow)

    def _measure_darkness(self, left: int, top: int, width: float, height: float) -> FloatArray:
        """Return the darkness of a region relative to its paper. It is 0 outside the page."""
        columns, rows = (int(length // _PAPER_STRIDE) + 2 for length in (width, height))
        size = (columns * _PAPER_STRIDE, rows * _PAPER_STRIDE)
        paper = _crop_region(self._paper, left // _PAPER_STRIDE, top // _PAPER_STRIDE, columns, rows)
        brightness = cv2.divide(
            _crop_region(self._image, left, top, *size), cv2.resize(paper, size), dtype=cv2.CV_32F
        )
        # Closing follows the peaks of the noise, so the paper's typical brightness is slightly below 1.
        samples = np.sort(brightness[::7, ::7], axis=None)
        return np.asarray(samples[len(samples) * 3 // 5] - brightness, np.float32)


def _crop_region(
    image: NDArray[np.generic], left: int, top: int, width: int, height: int
) -> NDArray[np.uint8]:
    """Return a region of `image`, repeating the edge pixels where the region extends beyond it."""
    if 0 <= left <= image.shape[1] - width and 0 <= top <= image.shape[0] - height:
        return np.asarray(image[top : top + height, left : left + width], np.uint8)
    rows = image.take(np.arange(top, top + height), axis=0, mode="clip")
    return np.asarray(rows.take(np.arange(left, left + width), axis=1, mode="clip"), np.uint8)


def _has_writing(strip: FloatArray) -> bool:
    """Return whether `strip`, whose columns run outwards from an end of a row, has handwriting."""
    strip = strip[:, _MIN_OVERFLOW_DISTANCE:]
    # A table's rule is equally dark all the way down.
    is_ink = strip - strip.min(axis=0) > STRAY_INK_DARKNESS
    return bool(is_ink[:, 0].any() or np.count_nonzero(is_ink) >= _MIN_OVERFLOW_AREA)


def _remove_streaks(darkness: FloatArray, cell_height: float) -> None:
    """Subtract nearly vertical lines that are much taller than a cell. Dust in a sheet feeder causes them."""
    samples = cv2.dilate(darkness[::_STREAK_STRIDE], np.ones((1, 3), np.uint8))
    window = np.ones((int((cell_height + _PADDING) / _STREAK_STRIDE) | 1, 1), np.uint8)
    streaks = cv2.erode(samples, window, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    if streaks.max() >= _MIN_STREAK_DARKNESS:
        streaks = cv2.dilate(streaks, window).repeat(_STREAK_STRIDE, axis=0)[: len(darkness)]
        darkness -= np.minimum(streaks, darkness).clip(0)


def _round_to_indices(positions: NDArray[np.floating]) -> _Indices:
    return np.asarray(np.floor(positions + 0.5), np.intp)


def _measure_ridges(profiles: FloatArray) -> FloatArray:
    """Return how much darker each position on the first axis is than the positions on both sides of it."""
    ridges, radius = np.zeros_like(profiles), _RIDGE_RADIUS
    ridges[radius:-radius] = profiles[radius:-radius] - (profiles[: -2 * radius] + profiles[2 * radius :]) / 2
    return ridges.clip(0)


def _score_ridges(ridges: FloatArray) -> FloatArray:
    """Saturate `ridges` smoothly, so that the centre of a thick line still has the highest score."""
    return ridges / (ridges + np.float32(_MAX_BORDER_CONTRAST))


@cache
def _list_displacements(count: int) -> NDArray[np.float64]:
    """Return the linear displacements to try for `count` positions along a row: (displacements, count)."""
    drifts = _DRIFTS[:, None] * np.linspace(-1, 1, count)
    return np.asarray(drifts[:, None] + _OFFSETS[:, None], np.float64).reshape(-1, count)


def _fit_horizontal_borders(
    darkness: FloatArray, borders: NDArray[np.float64], top: float, height: float
) -> tuple[_Indices, bool]:
    """Return the position of each cell's top border, and whether the top and bottom borders were found."""
    edges = _round_to_indices(borders)
    profiles = np.add.reduceat(darkness, edges, axis=1)[:, :-1] / np.diff(edges).astype(np.float32)
    ridges, cells, distance = _measure_ridges(profiles), np.arange(len(edges) - 1), round(height)
    scores = _score_ridges(ridges)
    tops = _round_to_indices(top + _list_displacements(len(cells)))
    best = tops[(scores[:-distance] + scores[distance:])[tops, cells].sum(axis=1).argmax()]
    # Contrast is measured towards the outside, because a cell can be filled in.
    upper = profiles[best, cells] - profiles[best - _RIDGE_RADIUS, cells]
    lower = profiles[best + distance, cells] - profiles[best + distance + _RIDGE_RADIUS, cells]
    # The first and the last cell show that the row is not displaced by a whole cell.
    contrasts = np.maximum(upper, lower)
    has_ends = min(contrasts[0], contrasts[-1]) >= contrasts.mean() / 5
    return best, bool(has_ends and min(upper.mean(), lower.mean()) >= _MIN_BORDER_CONTRAST)


def _fit_vertical_borders(
    darkness: FloatArray, borders: NDArray[np.float64], tops: _Indices, height: float
) -> tuple[NDArray[np.float64], bool]:
    """Return the positions of the vertical borders, and whether most of them were found."""
    top = int(tops[len(tops) // 2])
    ridges = _measure_ridges(darkness[top : top + round(height)].mean(axis=0))
    positions = _round_to_indices(borders + _list_displacements(len(borders)))
    best = positions[_score_ridges(ridges)[positions].sum(axis=1).argmax()]
    return best.astype(np.float64), bool(np.mean(ridges[best] >= _MIN_BORDER_CONTRAST) > 0.5)
