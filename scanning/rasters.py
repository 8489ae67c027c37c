"""Resampling and encoding of greyscale images.

Coordinates are continuous: the first pixel covers 0 to 1, so scaling an image scales them exactly.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from exports.pdf.page_layout import Box

# Shape (height, width), of type uint8. OpenCV's stubs do not preserve the type.
type GreyImage = cv2.typing.MatLike
# Shape (count, 2): x and y.
type Points = NDArray[np.float64]
# Shape (3, 3): a homography from millimetres on the page to pixels of the scan.
type Transform = NDArray[np.float64]

_JPEG_QUALITY = 70
# In source pixels for each output pixel. Above these, bilinear sampling would skip parts of thin strokes.
_MIN_HALVING_STEP = 1.75
_MIN_BLURRING_STEP = 1.4
# Of adjacent pixels. A few streaks or ruled lines stay below it.
_MIN_DITHERED_EDGE_FRACTION = 0.015


def halve_image(image: GreyImage) -> GreyImage:
    """Return the means of the 2 × 2 blocks of `image`. OpenCV is far slower for any other factor."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def reduce_image(image: GreyImage, min_side: float) -> tuple[GreyImage, int]:
    """Halve `image` while its shorter side stays at least `min_side`. Return it and the total divisor."""
    divisor = 1
    while min(image.shape) >= 2 * max(min_side, 1):
        image, divisor = halve_image(image), 2 * divisor
    return image, divisor


def make_pixels_square(image: GreyImage, pixel_aspect: float) -> GreyImage:
    """Stretch `image`, whose pixels are `pixel_aspect` times as wide as they are high, as a fax's are."""
    if 0.98 < pixel_aspect < 1.02 or not 0.2 < pixel_aspect < 5:
        return image
    return cv2.resize(image, None, fx=max(pixel_aspect, 1), fy=max(1 / pixel_aspect, 1))


def smooth_dithering(image: GreyImage) -> GreyImage:
    """Return `image`, blurred to grey if even its emptier rows alternate between black and white."""
    rows = image[:: max(len(image) // 40, 1)].astype(np.int16)
    edge_fractions = np.sort((np.abs(np.diff(rows)) > 128).mean(axis=1))
    is_dithered = edge_fractions[len(rows) // 5] > _MIN_DITHERED_EDGE_FRACTION
    return cv2.GaussianBlur(image, (7, 7), 1.3) if is_dithered else image


def map_points(transform: Transform, points: Points) -> Points:
    mapped = points @ transform[:, :2].T + transform[:, 2]
    return np.asarray(mapped[:, :2] / mapped[:, 2:])


def list_box_corners(box: Box) -> Points:
    """Return the corners of `box`, clockwise from the top left."""
    right, bottom = box.x + box.width, box.y + box.height
    return np.array([(box.x, box.y), (right, box.y), (right, bottom), (box.x, bottom)], float)


def calculate_area(polygon: Points) -> float:
    """Return the area of `polygon`, which is negative if its points run anticlockwise."""
    return cv2.contourArea(polygon.astype(np.float32), oriented=True)


def crop_around(image: GreyImage, points: Points, margin: float) -> tuple[GreyImage, Points]:
    """Return the part of `image` within `margin` of the bounds of `points`, never empty, and its origin."""
    origin = np.clip(points.min(axis=0) - margin, 0, np.array(image.shape[::-1]) - 1).astype(int)
    end = np.maximum(points.max(axis=0) + margin, origin + 1).astype(int)
    return image[origin[1] : end[1], origin[0] : end[0]], origin


def fit_affine(page_points: Points, scan_points: Points) -> Transform:
    """Return the affine transform that maps `page_points` nearest to `scan_points`, by least squares."""
    terms = np.column_stack([page_points, np.ones(len(page_points))])
    return np.vstack([np.linalg.lstsq(terms, scan_points)[0].T, (0, 0, 1)])


def warp_box(image: GreyImage, transform: Transform, box: Box, pixels_per_mm: float) -> GreyImage:
    """Return `box` of the page, upright and without aliasing. What lies outside `image` is white."""
    size = round(box.width * pixels_per_mm), round(box.height * pixels_per_mm)
    corners = map_points(transform, list_box_corners(box))
    step = np.sqrt(abs(calculate_area(corners)) / (size[0] * size[1]))
    image, origin = crop_around(image, corners, 8)
    image, divisor = reduce_image(image, min(image.shape) * _MIN_HALVING_STEP / 2 / step)
    if step / divisor > _MIN_BLURRING_STEP:
        image = cv2.GaussianBlur(image, (3, 3), 0.6)
    # OpenCV's coordinates are those of pixel centres.
    to_page = _build_scaling(1 / pixels_per_mm, np.array(box[:2]) + 0.5 / pixels_per_mm)
    matrix = _build_scaling(1 / divisor, -origin / divisor - 0.5) @ transform @ to_page
    flags, white = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (255,)
    if transform[2, :2].any():
        return cv2.warpPerspective(image, matrix, size, flags=flags, borderValue=white)
    return cv2.warpAffine(image, matrix[:2] / matrix[2, 2], size, flags=flags, borderValue=white)


def _build_scaling(factor: float, offset: Points) -> Transform:
    return np.array([(factor, 0, offset[0]), (0, factor, offset[1]), (0, 0, 1)])


def encode_jpeg(image: GreyImage) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
