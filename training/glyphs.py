"""Random images of single characters: distorted MNIST digits and splines. Ink is 255, on 0."""

import math
from functools import cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from scanning.network import FloatArray
from training.templates import DIGIT_TEMPLATES, UNKNOWN_TEMPLATES

CANVAS_SIZE = 64
# OpenCV draws at subpixel positions, given as fixed-point numbers with this many fractional bits.
_FRACTION_BITS = 4
_MNIST_SHARE = 0.5


class _Spline(NamedTuple):
    control_points: FloatArray
    # For each stroke, the matrix that maps all control points to the vertices of a polyline.
    bases: list[FloatArray]


@cache
def _parse_template(template: str) -> _Spline:
    """Return `template` as Catmull-Rom splines. A corner is a repeated control point."""
    strokes = [stroke.split() for stroke in template.split(";")]
    points = np.array([point.rstrip("!").split(",") for stroke in strokes for point in stroke], np.float32)
    coefficients = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    blend = np.vander(np.linspace(0, 1, 5), 4, increasing=True) @ coefficients
    identity = np.eye(len(points))
    bases, offset = [], 0
    for stroke in strokes:
        indices = [offset + index for index, point in enumerate(stroke) for _ in range(1 + ("!" in point))]
        indices = [indices[0], *indices, indices[-1]]
        windows = (indices[start : start + 4] for start in range(len(indices) - 3))
        segments = [blend @ identity[window] for window in windows if window[1] != window[2]]
        bases.append(np.concatenate(segments).astype(np.float32))
        offset += len(stroke)
    return _Spline(points / 100 - 0.5, bases)


def draw_polyline(image: MatLike, points: object, thickness: int) -> None:
    """Draw an antialiased line through `points`, which is array-like with shape (n, 2)."""
    vertices = (np.asarray(points) * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(image, [vertices], False, (255,), thickness, cv2.LINE_AA, _FRACTION_BITS)


def crop_to_ink(image: MatLike) -> MatLike:
    x, y, width, height = cv2.boundingRect(cv2.threshold(image, 60, 255, cv2.THRESH_BINARY)[1])
    return image[y : y + height, x : x + width] if width else image


class GlyphGenerator:
    """Draws glyphs that are cropped to their ink. `images` and `labels` are in MNIST's format."""

    def __init__(self, images: MatLike, labels: MatLike, seed: int) -> None:
        self._images = {digit: images[labels == int(digit)] for digit in DIGIT_TEMPLATES}
        self._random = Random(seed)
        self._rng = np.random.default_rng(seed)
        self._grid = np.dstack(np.meshgrid(*[np.arange(CANVAS_SIZE, dtype=np.float32)] * 2))
        self._displacements = [
            cv2.resize(field, (CANVAS_SIZE, CANVAS_SIZE), interpolation=cv2.INTER_CUBIC)
            for size in (3, 4, 5, 6)
            for field in self._rng.standard_normal((250, size, size, 2), np.float32) * (4 / size)
        ]

    def draw_digit(self, digit: str) -> MatLike:
        if self._random.random() < _MNIST_SHARE:
            return self._distort_glyph(self._draw_mnist_digit(digit))
        return self._distort_glyph(self._draw_template(self._random.choice(DIGIT_TEMPLATES[digit])))

    def draw_unknown_symbol(self) -> MatLike:
        return self._distort_glyph(self._draw_template(self._random.choice(UNKNOWN_TEMPLATES)))

    def reduce_resolution(self, glyph: MatLike) -> MatLike:
        """Return `glyph` as a data set of small, possibly binary, images would store it."""
        random = self._random
        size = random.choice((8, 10, 12, 14, 16, 16, 16, 16, 20, 24, 32))
        height, width = glyph.shape
        # Some data sets stretch each glyph to fill a square.
        small_width = min(size, max(2, round(size * width / height * random.choice((1, 3, 4)))))
        small = cv2.resize(glyph, (small_width, size), interpolation=cv2.INTER_AREA)
        if size >= 12 and random.random() < 0.65:
            threshold = random.uniform(0.15, 0.6) * float(small.max())
            small = cv2.threshold(small, threshold, 255, cv2.THRESH_BINARY)[1]
        interpolation = random.choice((cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC))
        large = cv2.resize(small, (round(48 * small_width / size), 48), interpolation=interpolation)
        if random.random() < 0.5:
            large = cv2.GaussianBlur(large, (5, 5), 0)
            threshold = random.uniform(0.3, 0.6) * float(large.max())
            large = cv2.threshold(large, threshold, 255, cv2.THRESH_BINARY)[1]
        return self._thin_strokes(large) if random.random() < 0.35 else large

    def _draw_mnist_digit(self, digit: str) -> MatLike:
        images = self._images[digit]
        image = images[self._random.randrange(len(images))]
        image = cv2.resize(image, (56, 56), interpolation=cv2.INTER_CUBIC)
        image = cv2.copyMakeBorder(image, 4, 4, 4, 4, cv2.BORDER_CONSTANT)
        if self._random.random() < 0.1:
            return cv2.dilate(image, np.ones((3, 2), np.uint8))
        return self._thin_strokes(image) if self._random.random() < 0.6 else image

    def _thin_strokes(self, image: MatLike) -> MatLike:
        kernel = np.ones((self._random.randint(2, 4),) * 2, np.uint8)
        eroded = cv2.erode(image, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        # Erosion would break strokes that are thin already.
        return eroded if cv2.sumElems(eroded)[0] > 0.35 * cv2.sumElems(image)[0] else image

    def _draw_template(self, template: str) -> MatLike:
        random = self._random
        spline = _parse_template(template)
        noise = self._rng.standard_normal(spline.control_points.shape) * random.uniform(0.015, 0.06)
        points = spline.control_points + noise
        # Move the waist of the glyph up or down, and make its top or its bottom the wider part.
        points[:, 1] += random.gauss(0, 0.2) * (0.25 - points[:, 1] ** 2)
        points[:, 0] *= 1 + random.gauss(0, 0.25) * points[:, 1]
        points = points * (random.uniform(18, 38), 40) + CANVAS_SIZE / 2
        image = np.zeros((CANVAS_SIZE, CANVAS_SIZE), np.uint8)
        thickness = random.choice((1, 1, 2, 2, 2, 3, 3, 4, 5))
        for basis in spline.bases:
            vertices = basis @ points
            if len(vertices) > 12:
                vertices = vertices[random.randrange(3) : len(vertices) - random.randrange(3)]
            draw_polyline(image, vertices, thickness)
        return image

    def _distort_glyph(self, image: MatLike) -> MatLike:
        random = self._random
        angle, slant = random.gauss(0, 0.09), random.gauss(0.04, 0.16)
        matrix = np.array(
            [[math.cos(angle), slant - math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0]]
        )
        matrix[:, 2] = (1 - matrix.sum(axis=1)) * CANVAS_SIZE / 2
        displacement = random.choice(self._displacements)
        sources = cv2.scaleAdd(displacement, random.uniform(-2.2, 2.2), cv2.transform(self._grid, matrix))
        return crop_to_ink(cv2.remap(image, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR))
