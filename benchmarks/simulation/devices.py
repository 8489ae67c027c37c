"""Degrades greyscale or RGB pages as office scanners and phone cameras do."""

from functools import cache
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.simulation.digits import Pixels
from benchmarks.simulation.handwriting import MM_PER_INCH

type Image = NDArray[Any]

# The rows and values a row of one band of noise. A row of an RGB image has three values a pixel.
_NOISE_SHAPE = (64, 32_000)
# The smooth fields of a photograph are calculated on a grid of this many points a side.
_GRID_SIDE = 96


def simulate_scan(page: Pixels, dpi: int, rng: Random, *, is_bilevel: bool = False) -> Pixels:
    """Return `page` stapled, skewed, perhaps shrunk or rotated, blurred, and with noise, dust and streaks."""
    pixels_per_mm = dpi / MM_PER_INCH
    image = _misalign_page(_add_staple(page, pixels_per_mm, rng), pixels_per_mm, rng)
    image = cv2.GaussianBlur(image, (5, 5), max(rng.uniform(0.04, 0.11) * pixels_per_mm, 0.4))
    black, white = rng.uniform(5, 50), rng.uniform(228, 262)
    tones = black + (white - black) * np.linspace(0, 1, 256) ** rng.uniform(0.85, 1.3)
    image = _add_noise(cv2.LUT(image, tones.clip(0, 255).astype(np.uint8)), rng.randint(1, 6), rng)
    height, width = image.shape[:2]
    for _ in range(rng.choice((0, 0, 0, 0, 1, 2))):
        left = rng.randrange(width)
        streak = image[:, left : left + max(round(rng.uniform(0.08, 0.3) * pixels_per_mm), 1)]
        streak[...] = streak * rng.uniform(0.45, 0.9)
    for _ in range(rng.randrange(40)):
        centre, radius = (rng.randrange(width), rng.randrange(height)), rng.uniform(0.03, 0.2) * pixels_per_mm
        cv2.circle(image, centre, round(radius), (rng.uniform(40, 160),) * 3, cv2.FILLED)
    if is_bilevel:
        image = cv2.threshold(image, white * rng.uniform(0.58, 0.76), 255, cv2.THRESH_BINARY)[1]
    return np.asarray(image, np.uint8)


def build_blank_back(front: Pixels, rng: Random) -> Pixels:
    """Return the unprinted side of `front`, through which it shows."""
    opacity = rng.uniform(0.03, 0.14)
    mirrored = cv2.blur(cv2.flip(front, 1), (5, 5))
    return np.asarray(cv2.convertScaleAbs(mirrored, alpha=opacity, beta=255 * (1 - opacity)), np.uint8)


def simulate_photograph(page: Pixels, long_side: int, rng: Random) -> Pixels:
    """Return the RGB `page` on a desk, in a 3:4 frame, with perspective, curl, a shadow, blur and noise."""
    size = (long_side * 3 // 4, long_side)
    desk_colour = rng.choice(((150, 110, 70), (60, 55, 55), (190, 165, 125), (215, 215, 210)))
    grain = np.random.default_rng(rng.getrandbits(32)).normal(1, 0.05, (200, 6, 1))
    image = cv2.resize((grain * desk_colour).clip(0, 255).astype(np.uint8), size)
    map_x, map_y = (cv2.resize(grid, size) for grid in _project_page(page.shape[1], page.shape[0], rng))
    cv2.remap(page, map_x, map_y, cv2.INTER_LINEAR, image, cv2.BORDER_TRANSPARENT)
    image = cv2.multiply(image, cv2.resize(_build_lighting(rng), size), scale=1 / 255)
    sigma = rng.uniform(0.5, 1.1) * long_side / 2400
    image = cv2.GaussianBlur(image, (7, 7), sigma, sigmaY=sigma * rng.uniform(1, 1.6))
    return np.asarray(_rotate_randomly(_add_noise(image, rng.randint(2, 6), rng), (70, 10, 10, 10), rng))


def _add_staple(page: Pixels, pixels_per_mm: float, rng: Random) -> Image:
    """Give some pages a staple near the top left corner mark, or fold that corner away."""
    defect = rng.random()
    if defect > 0.15:
        return page
    image = page.copy()
    if defect < 0.03:
        side = round(rng.uniform(12, 28) * pixels_per_mm)
        cv2.fillConvexPoly(image, np.array([(0, 0), (side, 0), (0, side)]), (200, 200, 200))
    else:
        x, y, length = (round(mm * pixels_per_mm) for mm in (rng.uniform(4, 12), rng.uniform(12, 20), 8))
        cv2.line(image, (x, y), (x + length, y - length), (70, 70, 70), round(0.6 * pixels_per_mm))
    return image


def _misalign_page(page: Image, pixels_per_mm: float, rng: Random) -> Image:
    height, width = page.shape[:2]
    scale = rng.uniform(0.88, 0.97) if rng.random() < 0.3 else 1.0
    degrees = rng.uniform(-4, 4) if rng.random() < 0.1 else rng.gauss(0, 0.7)
    matrix: Image = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    # The feed's speed is not exact.
    matrix[1, :2] *= rng.gauss(1, 0.003)
    matrix[:, 2] += [rng.gauss(0, 1.2) * pixels_per_mm for _ in range(2)]
    background = (rng.choice((255, 255, 235, 60)) if scale == 1 else 255,) * 3
    image = cv2.warpAffine(page, matrix, (width, height), borderValue=background)
    return _rotate_randomly(image, (72, 2, 24, 2), rng)


def _rotate_randomly(image: Image, weights: tuple[int, int, int, int], rng: Random) -> Image:
    """`weights` are those of 0, 1, 2 and 3 clockwise quarter turns."""
    codes = (None, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
    code = rng.choices(codes, weights)[0]
    return image if code is None else cv2.rotate(image, code)


def _project_page(width: int, height: int, rng: Random) -> tuple[Image, Image]:
    """Return the x and the y in the page of each point of a grid over the photograph."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    half_height, angle = rng.uniform(0.38, 0.45), rng.gauss(0, 0.035)
    offsets = (corners * 2 - 1) * (half_height * width / height, half_height)
    # The camera is tilted, so the far edge is shorter.
    offsets /= 1 + offsets @ [[rng.gauss(0, 0.1)], [rng.gauss(-0.08, 0.1)]]
    offsets = offsets @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    targets = (offsets * (4 / 3, 1) + 0.5 + [rng.gauss(0, 0.015), rng.gauss(0, 0.015)]).astype(np.float32)
    axis = (np.arange(_GRID_SIDE, dtype=np.float32) + 0.5) / _GRID_SIDE
    points = cv2.perspectiveTransform(
        np.dstack(np.meshgrid(axis, axis)), cv2.getPerspectiveTransform(targets, corners)
    )
    u, v = points[..., 0], points[..., 1]
    # Curl displaces the middle of the page by up to 2 mm from where its corners put it.
    curl_u = rng.uniform(-0.006, 0.006) * np.sin(np.pi * v) + rng.uniform(-0.003, 0.003) * np.sin(np.pi * u)
    curl_v = rng.uniform(-0.006, 0.006) * np.sin(np.pi * u) * (0.4 + 0.6 * v)
    return (u + curl_u) * width, (v + curl_v) * height


def _build_lighting(rng: Random) -> Image:
    """Return a grid of RGB gains, out of 255: a tinted gradient, and often the soft shadow of the phone."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, _GRID_SIDE)] * 2)
    gain = rng.uniform(0.72, 0.92) + rng.gauss(0, 0.05) * x + rng.gauss(0, 0.05) * y - 0.05 * (x**2 + y**2)
    if rng.random() < 0.6:
        distance = np.hypot(x - rng.uniform(-1, 1), y - rng.uniform(0, 1.2)) - rng.uniform(0.3, 0.8)
        gain *= 1 - rng.uniform(0.1, 0.25) * (1 - np.tanh(distance / rng.uniform(0.03, 0.15)))
    tint = (1, rng.uniform(0.93, 1), rng.uniform(0.8, 1))
    return np.asarray((gain[..., None] * tint * 255).clip(0, 255), np.uint8)


def _add_noise(image: Image, sigma: int, rng: Random) -> Image:
    rows, noise = image.reshape(len(image), -1), _build_noise(sigma)
    for top in range(0, len(rows), len(noise)):
        band, left = rows[top : top + len(noise)], rng.randrange(noise.shape[1] - rows.shape[1])
        cv2.addWeighted(band, 1, noise[: len(band), left : left + rows.shape[1]], 1, -128, band)
    return rows.reshape(image.shape)


@cache
def _build_noise(sigma: int) -> Pixels:
    return np.random.default_rng(sigma).normal(128, sigma, _NOISE_SHAPE).round().astype(np.uint8)
