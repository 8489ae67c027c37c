"""Finds the QR codes of papers in a scan: first cheaply, then by slower attempts."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import cv2
import numpy as np
import zxingcpp

from exports.pdf.page_layout import (
    CODE_SIZE,
    PAGE_DIMENSIONS,
    Box,
    PageCode,
    get_code_box,
    get_corner_centres,
)
from scanning.rasters import (
    GreyImage,
    Points,
    calculate_area,
    fit_affine,
    list_box_corners,
    map_points,
    reduce_image,
    warp_box,
)
from scanning.registration.corner_marks import find_blobs

_MODULE_COUNT = 25
_SAMPLES_PER_MODULE = 5
# A4 at 145 dpi, where a module has more than 3 pixels.
_MIN_SEARCH_SIDE = 1200
# The dark modules of a code that shows through from another sheet are lighter than this, relative to paper.
_MAX_INK_LEVEL = 0.75
# If the page covers less of the image than this, there is room for a second page.
_MIN_SINGLE_PAGE_COVERAGE = 0.55
_MAX_SINGLE_PAGE_OFFSET = 0.12
# The side of a corner, as a fraction of the image's shorter side.
_CORNER_FRACTION = 0.26


class LocatedCode(NamedTuple):
    content: PageCode
    # In pixels of the scan, clockwise from the code's own top left.
    corners: Points

    @property
    def pixels_per_mm(self) -> float:
        return math.sqrt(calculate_area(self.corners)) / CODE_SIZE

    def predict_positions(self, page_points: Points) -> Points:
        """Return roughly where `page_points` are in the scan, by extrapolating from the code alone."""
        return map_points(
            fit_affine(list_box_corners(get_code_box(self.content.size)), self.corners), page_points
        )

    def count_quarter_turns(self) -> int:
        """Return by how many quarter turns clockwise the page is rotated, from 0 to 3."""
        x, y = self.corners[1] - self.corners[0]
        return round(math.atan2(y, x) / (math.pi / 2)) % 4


def find_corner_codes(pixels: GreyImage) -> list[LocatedCode]:
    """Return the codes in the corners of `pixels`, where a scanner leaves them. This is the fast path."""
    image, divisor = reduce_image(pixels, _MIN_SEARCH_SIDE)
    side = math.ceil(_CORNER_FRACTION * min(image.shape))
    codes = []
    for top, left in itertools.product(*((0, length - side) for length in image.shape)):
        for content, corners in _decode_image(image[top : top + side, left : left + side], 1):
            codes.append(LocatedCode(content, (corners + np.array([left, top])) * divisor))
    return codes


def search_for_codes(pixels: GreyImage, codes: list[LocatedCode]) -> list[LocatedCode]:
    """Return `codes` and those that slower attempts find, while `pixels` has room for another page."""
    attempts = _iter_attempts(pixels)
    while len(codes) < 2 and not (codes and _is_filling_image(codes[0], pixels)):
        if (found := next(attempts, None)) is None:
            break
        codes = _merge_codes(codes, found)
    return codes


def _is_filling_image(code: LocatedCode, pixels: GreyImage) -> bool:
    """Return whether the page of `code` is in the middle of `pixels`, and covers most of it."""
    page_size, image_size = np.array(PAGE_DIMENSIONS[code.content.size]), np.array(pixels.shape[::-1])
    offset = code.predict_positions(page_size[None] / 2) / image_size - 0.5
    coverage = page_size.prod() * code.pixels_per_mm**2 / pixels.size
    return bool(coverage > _MIN_SINGLE_PAGE_COVERAGE and abs(offset).max() < _MAX_SINGLE_PAGE_OFFSET)


def _merge_codes(codes: list[LocatedCode], found: list[LocatedCode]) -> list[LocatedCode]:
    """Return `codes` with those of `found` that are at other positions."""
    merged = list(codes)
    for code in found:
        distances = (np.linalg.norm((code.corners - other.corners).mean(axis=0)) for other in merged)
        if all(distance > CODE_SIZE * code.pixels_per_mm for distance in distances):
            merged.append(code)
    return merged


def _iter_attempts(pixels: GreyImage) -> Iterator[list[LocatedCode]]:
    image, divisor = reduce_image(pixels, _MIN_SEARCH_SIDE)
    yield _decode_image(image, divisor)
    # Blurring turns dithering and speckles into grey.
    blurred = cv2.GaussianBlur(image, (5, 5), min(image.shape) / 1400)
    yield _decode_image(blurred, divisor)
    if divisor > 1:
        yield _decode_image(pixels, 1)
    yield _decode_by_marks(pixels)
    yield _decode_image(blurred, divisor, zxingcpp.Binarizer.GlobalHistogram)
    enlarged = cv2.resize(image, None, fx=1.5, fy=1.5)
    yield _decode_image(enlarged, divisor / 1.5)
    sharpened = cv2.addWeighted(enlarged, 2.5, cv2.GaussianBlur(enlarged, (9, 9), 2.5), -1.5, 0)
    yield _decode_image(sharpened, divisor / 1.5)


def _decode_image(
    image: GreyImage, scale: float, binarizer: zxingcpp.Binarizer = zxingcpp.Binarizer.LocalAverage
) -> list[LocatedCode]:
    """Return the codes in `image`, with their coordinates multiplied by `scale`."""
    codes = []
    for barcode in _read_barcodes(image, binarizer):
        if content := PageCode.parse_text(barcode.text):
            position = barcode.position
            points = (position.top_left, position.top_right, position.bottom_right, position.bottom_left)
            corners = np.array([(point.x, point.y) for point in points], float)
            if not _is_show_through(image, corners, barcode):
                codes.append(LocatedCode(content, corners * scale))
    return codes


def _is_show_through(image: GreyImage, corners: Points, barcode: zxingcpp.Barcode) -> bool:
    """The code on the other side of the sheet is mirrored, and that on the sheet below is faint."""
    box = Box(0, 0, _MODULE_COUNT, _MODULE_COUNT)
    transform = cv2.getPerspectiveTransform(list_box_corners(box).astype("f4"), corners.astype("f4"))
    levels = warp_box(image, transform.astype(float), box, 3)[1::3, 1::3]
    if _is_faint(levels):
        return True
    # zxing reports a mirrored code as its transpose, so compare the modules with the code as it is printed.
    data_mask = cast(dict[str, int], barcode.extra)["DataMask"]
    original = zxingcpp.create_barcode(
        barcode.text, barcode.format, ec_level="Q", version=2, data_mask=data_mask
    )
    is_light = np.array(zxingcpp.write_barcode_to_image(original, add_quiet_zones=False)) > 0
    return is_light.shape == levels.shape and bool(levels.T[is_light].mean() > levels[is_light].mean())


def _is_faint(levels: GreyImage) -> bool:
    ordered = np.sort(levels, axis=None)
    return bool(ordered[ordered.size // 8] >= _MAX_INK_LEVEL * ordered[-ordered.size // 8])


def _read_barcodes(
    image: GreyImage, binarizer: zxingcpp.Binarizer, *, is_pure: bool = False
) -> list[zxingcpp.Barcode]:
    return zxingcpp.read_barcodes(
        image,
        zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode),
        try_rotate=False,
        try_downscale=False,
        try_invert=False,
        binarizer=binarizer,
        is_pure=is_pure,
    )


def _decode_by_marks(pixels: GreyImage) -> list[LocatedCode]:
    """Sample the modules where the corner marks say they are, which needs no intact finder pattern."""
    marks = _find_outermost_marks(pixels)
    if marks is None:
        return []
    for size, turn_count in itertools.product(PAGE_DIMENSIONS, range(4)):
        centres = np.array(get_corner_centres(size), np.float32)
        transform = cv2.getPerspectiveTransform(centres, np.roll(marks, turn_count, axis=0)).astype(float)
        box = get_code_box(size)
        pixels_per_mm = _SAMPLES_PER_MODULE * _MODULE_COUNT / CODE_SIZE
        padding = _SAMPLES_PER_MODULE / pixels_per_mm
        padded_box = Box(box.x - padding, box.y - padding, *[CODE_SIZE + 2 * padding] * 2)
        if content := _decode_modules(warp_box(pixels, transform, padded_box, pixels_per_mm)):
            return [LocatedCode(content, map_points(transform, list_box_corners(box)))]
    return []


def _find_outermost_marks(pixels: GreyImage) -> cv2.typing.MatLike | None:
    """Return the four blobs that enclose the largest area, clockwise."""
    blobs = find_blobs(pixels, 0.85 * min(pixels.shape) / PAGE_DIMENSIONS["a4"][0])
    if len(blobs) < 4:
        return None
    hull = cv2.convexHull(np.array([blob.centre for blob in blobs], np.float32))[:, 0]
    marks = max(map(np.array, itertools.combinations(hull[:12], 4)), key=calculate_area, default=None)
    return marks if marks is not None and calculate_area(marks) > 0.1 * pixels.size else None


def _decode_modules(patch: GreyImage) -> PageCode | None:
    """Decode `patch`, which is a rectified code with a border of about one module."""
    patch = cv2.blur(patch, (3, 3))
    if _is_faint(patch):
        return None
    finder = np.pad(np.pad(np.pad(np.zeros((3, 3)), 1, constant_values=1), 1), 1, constant_values=1)
    centres = (np.arange(_MODULE_COUNT) + 1) * _SAMPLES_PER_MODULE + _SAMPLES_PER_MODULE // 2
    offsets = (0, -1, 1, -2, 2, -4, 4)
    dark, light = np.percentile(patch, [12, 88])
    for x, y, fraction in itertools.product(offsets, offsets, (0.5, 0.35, 0.65)):
        levels = patch[np.ix_(centres + y, centres + x)]
        modules = levels > dark + fraction * (light - dark)
        modules[:8, :8], modules[:8, -8:], modules[-8:, :8] = finder[1:, 1:], finder[1:, :-1], finder[:-1, 1:]
        image = np.pad(modules, 2, constant_values=True).repeat(2, 0).repeat(2, 1) * np.uint8(255)
        for barcode in _read_barcodes(image, zxingcpp.Binarizer.FixedThreshold, is_pure=True):
            return PageCode.parse_text(barcode.text)
    return None
