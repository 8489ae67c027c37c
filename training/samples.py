"""Labelled images of cells from a simulated scanner or phone. Lengths are pixels of a registered page."""

from collections import deque
from random import Random

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scanning.network import FloatArray, prepare_input
from scanning.readings import BLANK, CHARACTERS, PIXELS_PER_MM, UNKNOWN
from training.glyphs import GlyphGenerator, draw_polyline

MARGIN = PIXELS_PER_MM
CELL_WIDTH, CELL_HEIGHT = 7 * PIXELS_PER_MM, 9 * PIXELS_PER_MM
WIDTH, HEIGHT = CELL_WIDTH + 2 * MARGIN, CELL_HEIGHT + 2 * MARGIN
# How often each of `CHARACTERS` is drawn.
_CLASS_WEIGHTS = (7, 9, 7, 7, 8, 7, 7, 9, 8, 9, 4, 2, 1.5, 5, 13)

type _Bounds = tuple[int, int, int, int]


def _create_canvas() -> MatLike:
    return np.zeros((HEIGHT, WIDTH), np.uint8)


def _paste_image(canvas: MatLike, image: MatLike, x: int, y: int) -> None:
    """Add the ink of `image` with its top left corner at (x, y). What is outside `canvas` is dropped."""
    image = image[max(-y, 0) : max(HEIGHT - y, 0), max(-x, 0) : max(WIDTH - x, 0)]
    region = canvas[max(y, 0) :, max(x, 0) :][: image.shape[0], : image.shape[1]]
    np.maximum(region, image, out=region)


class SampleGenerator:
    """Draws network inputs. `images` and `labels` are in MNIST's format."""

    def __init__(self, images: MatLike, labels: MatLike, seed: int) -> None:
        self._glyphs = GlyphGenerator(images, labels, seed)
        self._random = Random(seed + 1)
        self._noise = np.random.default_rng(seed + 1).standard_normal((512, 512), np.float32)
        # Recent glyphs are reused as neighbours and as show-through.
        self._recent_glyphs: deque[MatLike] = deque(maxlen=16)
        self._draw_digit(_create_canvas(), "0")

    def generate_samples(self, count: int) -> tuple[FloatArray, NDArray[np.int64]]:
        """Return `count` inputs, and their labels as indices of `CHARACTERS`."""
        labels = self._random.choices(range(len(CHARACTERS)), _CLASS_WEIGHTS, k=count)
        crops = (self._simulate_scan(self._draw_character(CHARACTERS[label])) for label in labels)
        return np.stack([prepare_input(crop) for crop in crops]), np.array(labels, np.int64)

    def _draw_character(self, character: str) -> MatLike:
        random = self._random
        canvas = _create_canvas()
        x = WIDTH / 2 + random.uniform(-12, 12)
        if character.isdigit():
            self._draw_digit(canvas, character)
        elif character == ".":
            self._draw_separator(canvas, x, MARGIN + CELL_HEIGHT * random.triangular(0.45, 0.96, 0.82))
        elif character == ":":
            y, distance = HEIGHT / 2 + random.uniform(-5, 8), random.uniform(5, 14)
            self._draw_point(canvas, x, y - distance)
            self._draw_point(canvas, x + random.gauss(0, 2), y + distance)
        elif character == "-":
            radius = random.uniform(5, 17)
            x = WIDTH / 2 + random.uniform(-1, 1) * min(18 - radius, 8)
            y, rise = HEIGHT / 2 + random.uniform(-9, 9), random.gauss(0, 0.12) * radius
            self._draw_line(canvas, (x - radius, y + rise), (x + radius, y - rise))
        elif character == UNKNOWN:
            self._draw_unknown(canvas)
        else:
            assert character == BLANK
        self._draw_neighbours(canvas)
        return canvas

    def _draw_digit(self, canvas: MatLike, digit: str = "") -> _Bounds:
        return self._draw_glyph(canvas, self._glyphs.draw_digit(digit or str(self._random.randrange(10))))

    def _draw_glyph(self, canvas: MatLike, glyph: MatLike) -> _Bounds:
        """Draw `glyph` at a random size and position, and return its (x, y, width, height)."""
        random = self._random
        if random.random() < 0.4:
            glyph = self._glyphs.reduce_resolution(glyph)
        height = round(CELL_HEIGHT * random.triangular(0.33, 1, 0.58))
        aspect_ratio = glyph.shape[1] / glyph.shape[0] * random.lognormvariate(-0.08, 0.17)
        width = max(3, round(min(height * aspect_ratio, CELL_WIDTH * random.uniform(0.85, 1.05))))
        glyph = cv2.resize(glyph, (width, height), interpolation=cv2.INTER_AREA)
        glyph = cv2.convertScaleAbs(glyph, alpha=255 / max(int(glyph.max()), 1))
        x = round((WIDTH - width) / 2 + random.triangular(-1, 1) * ((CELL_WIDTH - width) / 2 + 4))
        y = round((HEIGHT - height) / 2 + random.triangular(-1, 1) * ((CELL_HEIGHT - height) / 2 + 4))
        _paste_image(canvas, glyph, x, y)
        self._recent_glyphs.append(glyph)
        return x, y, width, height

    def _draw_line(self, canvas: MatLike, start: tuple[float, float], end: tuple[float, float]) -> None:
        middle = [(a + b) / 2 + self._random.gauss(0, 0.8) for a, b in zip(start, end, strict=True)]
        draw_polyline(canvas, (start, middle, end), self._random.choice((1, 1, 2, 2, 3, 4)))

    def _draw_point(self, canvas: MatLike, x: float, y: float) -> None:
        random = self._random
        end = (x + random.gauss(0, 0.9), y + random.gauss(0, 0.9))
        draw_polyline(canvas, ((x, y), end), random.choice((2, 2, 3, 3, 4, 5, 6, 7)))

    def _draw_separator(self, canvas: MatLike, x: float, y: float) -> None:
        """Draw a decimal point or a decimal comma."""
        random = self._random
        if y < 0.6 * HEIGHT or random.random() < 0.55:
            self._draw_point(canvas, x, y)
            return
        length = random.uniform(5, 15)
        middle = (x + random.uniform(-0.15, 0.15) * length, y + 0.2 * length)
        end = (x - random.uniform(0, 0.6) * length, y + 0.7 * length)
        draw_polyline(canvas, ((x, y - 0.3 * length), middle, end), random.randint(1, 3))
        if random.random() < 0.3:
            self._draw_point(canvas, x, y - 0.3 * length)

    def _draw_unknown(self, canvas: MatLike) -> None:
        random = self._random
        kind = random.choice(("struck",) * 4 + ("symbol",) * 3 + ("crossed", "scribble", "pair", "point"))
        if kind == "symbol":
            self._draw_glyph(canvas, self._glyphs.draw_unknown_symbol())
        elif kind == "struck":
            self._draw_struck_character(canvas)
        elif kind == "pair":
            self._draw_digit_pair(canvas)
        else:
            x, y, width, height = self._draw_digit(canvas)
            left, right, top, bottom = x - 4, x + width + 4, y - 2, y + height + 2
            if kind == "point":
                side = right + 2 if x + width / 2 < WIDTH / 2 else left - 2
                if not MARGIN + 2 < side < WIDTH - MARGIN - 2:
                    self._draw_digit(canvas)
                self._draw_point(canvas, side, y + height - random.uniform(0, 4))
            elif kind == "crossed":
                self._draw_line(canvas, (left, top), (right, bottom))
                self._draw_line(canvas, (left, bottom), (right, top))
            else:
                count = random.randint(6, 18)
                points = [(random.uniform(left, right), random.uniform(top, bottom)) for _ in range(count)]
                draw_polyline(canvas, points, random.randint(1, 4))

    def _draw_struck_character(self, canvas: MatLike) -> None:
        random = self._random
        left, right = -2, WIDTH + 2
        if (content := random.random()) < 0.75:
            x, _, width, _ = self._draw_digit(canvas)
            # The line begins or ends in the first and last cells of an answer.
            if (end := random.random()) < 0.2:
                left = x - random.randint(2, 10)
            elif end < 0.4:
                right = x + width + random.randint(2, 10)
        elif content < 0.87:
            self._draw_point(canvas, WIDTH / 2 + random.uniform(-10, 10), HEIGHT * random.uniform(0.6, 0.8))
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            y, rise = HEIGHT * random.triangular(0.2, 0.8), random.gauss(0, random.choice((2, 2, 9, 14)))
            self._draw_line(canvas, (left, y + rise), (right, y - rise))

    def _draw_digit_pair(self, canvas: MatLike) -> None:
        """Draw two digits side by side, or one over the other."""
        random = self._random
        if random.random() < 0.4:
            for digit in random.sample("023456789", 2):
                self._draw_digit(canvas, digit)
            return
        height = random.randint(22, 42)
        for x in (MARGIN + 1, WIDTH // 2 + 1):
            glyph = self._glyphs.draw_digit(str(random.randrange(10)))
            width = max(3, min(random.randint(14, 19), height * glyph.shape[1] // glyph.shape[0]))
            glyph = cv2.resize(glyph, (width, height), interpolation=cv2.INTER_AREA)
            _paste_image(canvas, glyph, x + (19 - width) // 2, (HEIGHT - height) // 2 + random.randint(-4, 4))

    def _draw_neighbours(self, canvas: MatLike) -> None:
        random = self._random
        for side in ("left", "right", "above"):
            if random.random() < (0.04 if side == "above" else 0.35):
                glyph = random.choice(self._recent_glyphs)
                height, width = glyph.shape
                overlap = round(random.triangular(0, MARGIN + 6, 2))
                y = (HEIGHT - height) // 2 + random.randint(-8, 8)
                if side == "above":
                    _paste_image(canvas, glyph, (WIDTH - width) // 2, overlap - height)
                else:
                    _paste_image(canvas, glyph, overlap - width if side == "left" else WIDTH - overlap, y)

    def _draw_borders(self) -> MatLike:
        random = self._random
        canvas = _create_canvas()
        x, y, scale = random.gauss(-0.5, 0.9), random.gauss(-0.5, 0.9), random.gauss(0, 0.4)
        left, right = MARGIN + x - scale, WIDTH - MARGIN + x + scale
        top, bottom, tilt = MARGIN + y, HEIGHT - MARGIN + y, random.gauss(0, 0.3)
        start, end = left if random.random() < 0.2 else -1, right if random.random() < 0.15 else WIDTH
        thickness = random.choice((1, 1, 1, 2))
        for level in (top, bottom):
            draw_polyline(canvas, ((start, level - tilt), (end, level + tilt)), thickness)
        for level in (left, right):
            draw_polyline(canvas, ((level + tilt, top), (level - tilt, bottom)), thickness)
        return canvas

    def _sample_noise(self) -> FloatArray:
        x, y = self._random.randrange(512 - WIDTH), self._random.randrange(512 - HEIGHT)
        return self._noise[y : y + HEIGHT, x : x + WIDTH]

    def _simulate_scan(self, writing: MatLike) -> FloatArray:
        """Return the darkness, from 0 to 1, of a scan of `writing` in its printed cell."""
        random = self._random
        is_bilevel = random.random() < 0.25
        ink = random.uniform(0.7, 1) if is_bilevel or random.random() < 0.6 else random.uniform(0.3, 0.7)
        image: MatLike = writing * np.float32(ink / 255)
        if random.random() < 0.25:
            # The grain of a pencil.
            image *= 1 + self._sample_noise() * random.uniform(0.1, 0.3)
        image = np.maximum(image, self._draw_borders() * np.float32(random.triangular(0.2, 1, 0.9) / 255))
        for _ in range(random.choice((0, 0, 0, 0, 1, 1, 3))):
            x, y = random.randrange(WIDTH), random.randrange(HEIGHT)
            image[y : y + random.randint(1, 2), x : x + random.randint(1, 2)] = random.uniform(0.3, 1)
        if random.random() < 0.03:
            # `scanning.rows` subtracts a scanner's streak, which leaves a gap in the strokes that it crosses.
            x = random.randrange(WIDTH)
            columns = np.s_[:, x : x + random.randint(1, 3)]
            image[columns] = image[columns] * random.uniform(0, 0.7)
        if random.random() < 0.15:
            reverse = _create_canvas()
            for glyph in random.sample(self._recent_glyphs, min(2, len(self._recent_glyphs))):
                _paste_image(reverse, glyph[:, ::-1], random.randint(-15, 40), random.randint(-15, 45))
            image += cv2.blur(reverse, (3, 3)) * np.float32(random.uniform(0.03, 0.16) / 255)
        image = cv2.GaussianBlur(image, (7, 7), random.triangular(0.3, 0.9 if is_bilevel else 1.5, 0.5))
        image = image + self._sample_noise() * random.triangular(0, 0.05, 0) + random.gauss(0, 0.015)
        if is_bilevel:
            image = cv2.threshold(image, random.uniform(0.25, 0.6) * ink, 1, cv2.THRESH_BINARY)[1]
            image = cv2.GaussianBlur(image, (3, 3), random.uniform(0.3, 0.7))
        elif random.random() < 0.2:
            options = (cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 80))
            encoded = cv2.imencode(".jpg", (230 - 220 * image).clip(0, 255).astype(np.uint8), options)[1]
            image = (230 - np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.float32)) / 220
        return np.asarray(image, np.float32)
