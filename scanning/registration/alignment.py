"""Fits the transform from the printed page to the scan, and verifies it.

Four corner marks that form a parallelogram and agree with the QR code verify each other. Any other fit (a
photograph, a missing mark) must also agree with the page's printed cells. Errors are in millimetres.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from exports.pdf.page_layout import (
    CORNER_MARK_SIZE,
    PAGE_DIMENSIONS,
    Box,
    CellRow,
    PageLayout,
    get_code_box,
    get_corner_centres,
)
from scanning.rasters import (
    GreyImage,
    Points,
    Transform,
    calculate_area,
    fit_affine,
    list_box_corners,
    map_points,
)
from scanning.registration.cell_grids import list_grids, locate_grid
from scanning.registration.corner_marks import Blob, find_blobs, find_blobs_near
from scanning.registration.qr_codes import LocatedCode

_MAX_BLOBS_PER_CORNER = 3
# The code alone predicts a mark to within this fraction of its distance, under a photograph's perspective.
_MAX_PREDICTION_ERROR = 0.45
_MAX_AFFINE_ERROR = 0.5
_MAX_MARK_ERROR = 1.0
# Paper that does not lie flat moves the cells this far.
_MAX_GRID_ERROR = 2.0
_MAX_FITS_PER_MARK_COUNT = 3


class _Fit(NamedTuple):
    transform: Transform
    # The corresponding points on the page and in the scan.
    page_points: Points
    scan_points: Points
    error: float

    @property
    def is_affine(self) -> bool:
        return not self.transform[2, :2].any()


def find_transform(pixels: GreyImage, code: LocatedCode, layout: PageLayout | None) -> Transform | None:
    """Return the transform of the page that has `code`, or None if no fit can be verified."""
    predictions = code.predict_positions(np.array(get_corner_centres(code.content.size)))
    candidates = [
        _select_nearest(find_blobs_near(pixels, code.pixels_per_mm, position), position, code)
        for position in predictions
    ]
    if (fits := _list_fits(code, candidates, 4)) and fits[0].is_affine:
        return fits[0].transform
    blobs = find_blobs(pixels, code.pixels_per_mm)
    candidates = [_select_nearest(blobs, position, code) for position in predictions]
    grids = list_grids(layout) if layout else []
    for mark_count in (4, 3, 2):
        for fit in _list_fits(code, candidates, mark_count):
            if mark_count == 4 and fit.is_affine:
                return fit.transform
            if grids:
                refit = _refit_to_grids(pixels, fit, grids)
                # Two marks leave a homography too loosely determined.
                if refit and _is_plausible(refit.transform, code) and (mark_count > 2 or refit.is_affine):
                    return refit.transform
            elif mark_count == 4 or (mark_count == 3 and fit.is_affine):
                # Nothing is read from a page without cells, and its crops have margins.
                return fit.transform
    return None


def _select_nearest(blobs: list[Blob], position: Points, code: LocatedCode) -> list[Blob]:
    """Return those of `blobs` that can be the mark that `code` predicts at `position`."""
    radius = _MAX_PREDICTION_ERROR * math.dist(position, code.corners.mean(axis=0))
    near = (blob for blob in blobs if math.dist(blob.centre, position) < radius)
    return heapq.nsmallest(_MAX_BLOBS_PER_CORNER, near, key=lambda blob: math.dist(blob.centre, position))


def _refit_to_grids(pixels: GreyImage, fit: _Fit, grids: list[list[CellRow]]) -> _Fit | None:
    """Return `fit` with the centres of `grids` as further points, or None if they do not confirm it."""
    matches = [match for rows in grids if (match := locate_grid(pixels, fit.transform, rows))]
    if 2 * len(matches) < len(grids):
        return None
    page_points, scan_points = zip(*matches, strict=True)
    refit = _fit_points(
        np.vstack([fit.page_points, *page_points]), np.vstack([fit.scan_points, *scan_points])
    )
    return refit if refit and refit.error <= _MAX_GRID_ERROR else None


def _list_fits(code: LocatedCode, candidates: list[list[Blob]], mark_count: int) -> list[_Fit]:
    """Return the best fits: affine ones first, because a homography fits almost any four points."""
    fits = _iter_fits(code, candidates, mark_count)
    return heapq.nsmallest(_MAX_FITS_PER_MARK_COUNT, fits, key=lambda fit: (not fit.is_affine, fit.error))


def _iter_fits(code: LocatedCode, candidates: list[list[Blob]], mark_count: int) -> Iterator[_Fit]:
    """Yield the consistent fits to `code` and to `mark_count` of the `candidates`."""
    centres = np.array(get_corner_centres(code.content.size))
    code_corners = list_box_corners(get_code_box(code.content.size))
    for corners in itertools.combinations(range(4), mark_count):
        page_points = np.vstack([centres[list(corners)], code_corners])
        for blobs in itertools.product(*(candidates[corner] for corner in corners)):
            fit = _fit_points(page_points, np.vstack([*(blob.centre for blob in blobs), code.corners]))
            if (
                fit
                and fit.error <= _MAX_MARK_ERROR
                and _is_plausible(fit.transform, code)
                and all(map(_has_mark_size, itertools.repeat(fit.transform), page_points, blobs))
            ):
                yield fit


def _fit_points(page_points: Points, scan_points: Points) -> _Fit | None:
    """Return the affine least-squares fit if it is close, and otherwise the projective one."""
    fit = _evaluate_fit(fit_affine(page_points, scan_points), page_points, scan_points)
    if fit.error <= _MAX_AFFINE_ERROR:
        return fit
    homography, _ = cv2.findHomography(page_points, scan_points)
    return None if homography is None else _evaluate_fit(homography.astype(float), page_points, scan_points)


def _evaluate_fit(transform: Transform, page_points: Points, scan_points: Points) -> _Fit:
    residuals = map_points(np.linalg.pinv(transform), scan_points) - page_points
    return _Fit(transform, page_points, scan_points, float(np.linalg.norm(residuals, axis=1).max()))


def _is_plausible(transform: Transform, code: LocatedCode) -> bool:
    """Return whether `transform` keeps the whole page in front of the camera, at a moderate angle."""
    corners = list_box_corners(Box(0, 0, *PAGE_DIMENSIONS[code.content.size]))
    depths = corners @ transform[2, :2] + transform[2, 2]
    return bool(depths.min() > 0.5 * depths.max()) and calculate_area(map_points(transform, corners)) > 0


def _has_mark_size(transform: Transform, centre: Points, blob: Blob) -> bool:
    left, top = centre - CORNER_MARK_SIZE / 2
    box = Box(left, top, CORNER_MARK_SIZE, CORNER_MARK_SIZE)
    return 0.6 < blob.area / calculate_area(map_points(transform, list_box_corners(box))) < 1.6
