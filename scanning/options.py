"""Estimates which cells of a row of options are filled in, ticked or crossed, from the amount of ink."""

import numpy as np
from numpy.typing import NDArray

from scanning.rows import STRAY_INK_DARKNESS, RowImage

# Pixels this near a border are ignored: they show the border, or a mark that overshoots its own cell.
_INSET = 6
# Excludes just the border.
_BORDER_INSET = 3
# A stroke has crossed a border if it is this many pixels beyond it.
_OVERSHOOT = 3
# Darker pixels are ink. Show-through is lighter.
_INK_DARKNESS = 0.15
# Across each range, the probability of a mark rises from 0 to 1.
_COVERAGE_RANGE = (0.015, 0.045)
_STROKE_DARKNESS_RANGE = (0.15, 0.3)
_FILL_DARKNESS_RANGE = (0.15, 0.45)
# Darkness as a fraction of the row's darkest mark. An erased mark is fainter than the mark that replaces it.
_RELATIVE_DARKNESS_RANGE = (0.25, 0.7)
# A cell is filled in, as opposed to ticked or crossed, if ink covers this fraction of it.
_FILL_COVERAGE = 0.65
# Loose shading covers this fraction, and a tick or a cross covers less.
_SHADING_COVERAGE = 0.45


def estimate_marks(row: RowImage) -> tuple[NDArray[np.float64], bool]:
    """Return the probability that each option is marked, and whether the marks may be cancellations."""
    pixels = np.sort(row.crop_interiors(_INSET, _INSET).reshape(len(row.crops), -1), axis=1)
    darkness = pixels[:, round(-_COVERAGE_RANGE[0] * pixels.shape[1])]
    # Half of a mark's own darkness is its edge however much the scan is blurred.
    coverage = np.mean(pixels > np.maximum(darkness / 2, _INK_DARKNESS)[:, None], axis=1)
    is_filled = coverage >= _FILL_COVERAGE
    absolute_scores = np.where(
        is_filled,
        np.interp(darkness, _FILL_DARKNESS_RANGE, (0, 1)),
        np.interp(darkness, _STROKE_DARKNESS_RANGE, (0, 1)),
    )
    relative_darkness = darkness / max(float(darkness.max()), _INK_DARKNESS)
    relative_scores = np.interp(relative_darkness, _RELATIVE_DARKNESS_RANGE, (0, 1))
    darkness_scores = np.minimum(absolute_scores, relative_scores)
    probabilities = np.interp(coverage, _COVERAGE_RANGE, (0, 1)) * darkness_scores
    marked_coverage = coverage[probabilities > 0.5]
    # A student who ticks boxes cancels a tick by scribbling over it.
    has_scribble = len(marked_coverage) > 1 and marked_coverage.max() > marked_coverage.min() + 0.35
    is_marked = probabilities > 0.5
    return probabilities, bool(
        has_scribble
        or _is_struck_through(row)
        or _has_struck_mark(row, is_marked)
        or _find_overshooting_cells(row)[is_marked & (coverage >= _SHADING_COVERAGE)].any()
    )


def _find_overshooting_cells(row: RowImage) -> NDArray[np.bool]:
    """Return which cells have ink beyond both their top and bottom borders, as a cross over a fill has."""
    edges = row.crops[:, [0, -1]]
    return np.asarray((np.ptp(edges, axis=2) > STRAY_INK_DARKNESS).all(axis=1))


def _is_struck_through(row: RowImage) -> bool:
    """Return whether ink runs through the whole width of two adjacent cells, or all cells are filled in."""
    is_ink = row.crop_interiors(_BORDER_INSET, _BORDER_INSET) > _INK_DARKNESS
    # A pencil line has gaps.
    is_spanned = is_ink.any(axis=1).mean(axis=1) > 0.95
    is_filled = is_ink.mean(axis=(1, 2)) >= _FILL_COVERAGE
    # Crosses in adjacent cells meet at the corners, and a line at half height.
    middle = is_ink[:, is_ink.shape[1] // 4 : -is_ink.shape[1] // 4]
    is_joined = (middle[:-1, :, -1] & middle[1:, :, 0]).any(axis=1)
    is_crossed = is_joined & is_spanned[1:] & is_spanned[:-1] & ~(is_filled[1:] & is_filled[:-1])
    return bool(is_crossed.any() or is_filled.all())


def _has_struck_mark(row: RowImage, is_marked: NDArray[np.bool]) -> bool:
    """Return whether a run of marked cells has ink from its left to its right border, and across either.

    That is the only evidence of a line through a cell that is filled in.
    """
    strips = np.sort(row.crop_interiors(-_OVERSHOOT, _BORDER_INSET), axis=1)
    # A border, even a blurred one, is equally dark all the way down, unlike a stroke that meets it.
    has_stroke = strips[:, -1] - strips[:, strips.shape[1] // 5] > _INK_DARKNESS
    inside = _OVERSHOOT + 2
    runs = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in runs:
        left, right = has_stroke[start], has_stroke[stop - 1, ::-1]
        if left[inside] and right[inside] and (left[0] or right[0]):
            return True
    return False
