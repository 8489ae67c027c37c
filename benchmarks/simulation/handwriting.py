"""Rasterises printed pages and writes on them. Lengths are in millimetres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2
from numpy.typing import NDArray

from benchmarks.simulation.digits import DigitImages, Pixels, load_digits
from exports.pdf.page_layout import Box, CellRow, PageLayout, PaperLayout

cv2.setNumThreads(1)

MM_PER_INCH = 25.4
# Strokes are drawn at this many pixels a millimetre, and then resampled to the page's resolution.
_STROKE_RESOLUTION = 16
_GLYPH_SIDE = 64
# RGB: black, blue and dark blue ink, and pencil.
_INK_COLOURS = ((25, 25, 30), (35, 55, 165), (25, 35, 100), (105, 105, 110))

type Point = tuple[float, float]


class FieldEntry(NamedTuple):
    """What a student writes in a field: its characters, or the letters of the options to mark."""

    text: str
    is_struck_out: bool = False
    correction: str = ""


# By `AnswerLayout.number`, the entry of each field.
type Entries = Mapping[int, Sequence[FieldEntry | str]]


@dataclass(frozen=True)
class WritingStyle:
    """One student's pen and habits."""

    ink_colour: tuple[int, int, int]
    pen_width: float
    # The mean height of a digit, and the standard deviation of its position, as fractions of the cell.
    digit_height: float
    position_error: float
    slant: float
    uses_decimal_comma: bool
    is_right_aligned: bool
    option_mark: str

    @classmethod
    def from_seed(cls, seed: int) -> WritingStyle:
        rng = Random(seed)
        return cls(
            ink_colour=rng.choices(_INK_COLOURS, (35, 35, 15, 15))[0],
            pen_width=rng.uniform(0.3, 0.7),
            digit_height=rng.uniform(0.48, 0.78),
            position_error=rng.uniform(0.03, 0.09),
            slant=rng.gauss(0.04, 0.08),
            uses_decimal_comma=rng.random() < 0.25,
            is_right_aligned=rng.random() < 0.1,
            option_mark=rng.choices(("fill", "cross", "tick"), (50, 35, 15))[0],
        )


def fill_paper(
    pdf: Path | bytes,
    layout: PaperLayout,
    entries: Entries,
    *,
    student_id: str = "",
    dpi: int = 200,
    is_colour: bool = False,
    seed: int = 0,
    digits: DigitImages | None = None,
) -> list[Pixels]:
    """Return each page of `pdf` with `entries` and some working written on it, in greyscale or RGB."""
    pages = []
    for index, page_layout in enumerate(layout.pages):
        pixels = rasterise_page(pdf, index, dpi, is_colour)
        style, rng = WritingStyle.from_seed(seed), Random(f"{seed}-{index}")
        PageWriter(pixels, dpi, style, digits or load_digits(), rng).fill_page(
            page_layout, entries, student_id
        )
        pages.append(pixels)
    return pages


def rasterise_page(pdf: Path | bytes, index: int, dpi: int, is_colour: bool) -> Pixels:
    """Return the page at `index` of `pdf`, as a monochrome printer prints it."""
    with pypdfium2.PdfDocument(pdf) as document:
        bitmap = document[index].render(dpi / 72, grayscale=True)
        pixels: Any = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if is_colour else pixels, np.uint8)


class PageWriter:
    """Writes on `pixels`, a greyscale or RGB page, in place."""

    def __init__(self, pixels: Pixels, dpi: int, style: WritingStyle, digits: DigitImages, rng: Random):
        self.pixels, self.style, self.digits, self.rng = pixels, style, digits, rng
        self.pixels_per_mm = dpi / MM_PER_INCH
        colour = np.array(style.ink_colour, np.float32) / 255
        self.absorption = 1 - (colour if pixels.ndim == 3 else colour @ np.float32([0.3, 0.59, 0.11]))

    def fill_page(self, layout: PageLayout, entries: Entries, student_id: str = "") -> None:
        if student_id and layout.id_cells and layout.identity_box:
            self.write_row(layout.id_cells, student_id)
            self.write_word(layout.identity_box.x + 22, layout.id_cells.box.y + 6, 35)
        for region in layout.work_regions:
            self._write_working(region.box, [answer.box for answer in layout.answers])
        for answer in layout.answers:
            for field, entry in zip(answer.fields, entries.get(answer.number, ()), strict=False):
                text, is_struck_out, correction = FieldEntry(entry) if isinstance(entry, str) else entry
                write = self.mark_options if field.has_options else self.write_row
                used_cells = write(field.row, text)
                if is_struck_out and used_cells:
                    self.strike_out(used_cells if self.rng.random() < 0.5 else field.row.list_cells())
                write(field.correction_row, correction)
            if not answer.fields and answer.number in entries:
                self.write_word(answer.box.x + answer.box.width / 2, answer.box.y + answer.box.height / 2, 30)

    def write_row(self, row: CellRow, text: str) -> list[Box]:
        """Write one character of `text` in each cell of `row`, and return the cells that were used."""
        if len(text) > row.cell_count:
            raise ValueError(f"{text!r} does not fit in {row.cell_count} cells")
        start = row.cell_count - len(text) if self.style.is_right_aligned else 0
        cells = row.list_cells()[start : start + len(text)]
        for character, cell in zip(text, cells, strict=True):
            self.write_character(character, cell)
        return cells

    def write_character(self, character: str, cell: Box) -> None:
        rng, style = self.rng, self.style
        x = cell.x + cell.width * rng.gauss(0.5, style.position_error)
        y = cell.y + cell.height * rng.gauss(0.52, style.position_error * 0.8)
        height = cell.height * style.digit_height * rng.gauss(1, 0.08)
        baseline = min(y + height * 0.45, cell.y + cell.height - 0.9)
        match "," if character == "." and style.uses_decimal_comma else character:
            case " ":
                pass
            case ".":
                self._draw_dot(x, baseline)
            case ",":
                length = rng.uniform(1.2, 2.4)
                tail = [(x + 0.2, baseline - 0.8), (x + 0.1, baseline - 0.8 + length / 2)]
                self.draw_stroke([*tail, (x - length * rng.uniform(0.1, 0.4), baseline - 0.8 + length)])
            case ":":
                self._draw_dot(x + style.slant, y - height * rng.uniform(0.12, 0.28))
                self._draw_dot(x - style.slant, y + height * rng.uniform(0.15, 0.35))
            case "-":
                half_length = cell.width * rng.uniform(0.17, 0.36)
                self.draw_stroke([(x - half_length, y + rng.gauss(0, 0.2)), (x + half_length, y)])
            case digit:
                self._draw_digit(digit, x, y, height, cell.width * rng.uniform(0.6, 0.85))

    def mark_options(self, row: CellRow, letters: str) -> list[Box]:
        """Mark the cell of each of `letters`, and return those cells."""
        cells = [row.list_cells()[ascii_uppercase.index(letter)] for letter in sorted(letters)]
        for cell in cells:
            count = self.rng.randint(9, 20)
            strokes = {
                "fill": [
                    [(0.12 + 0.76 * (step % 2), 0.12 + 0.76 * step / count) for step in range(count + 1)]
                ],
                "cross": [[(0.15, 0.15), (0.85, 0.85)], [(0.85, 0.15), (0.15, 0.85)]],
                "tick": [[(0.2, 0.55), (0.42, 0.82), (0.95, 0.05)]],
            }
            for stroke in strokes[self.style.option_mark]:
                self._draw_in_box(cell, stroke, self.style.position_error * cell.width * 0.7)
        return cells

    def strike_out(self, cells: Sequence[Box]) -> None:
        """Cross out `cells` with one line, two lines, a cross or a zigzag."""
        first, last = cells[0], cells[-1]
        box = Box(first.x - 0.5, first.y, last.x + last.width - first.x + 1, first.height)
        count = max(round(box.width / self.rng.uniform(1, 2.5)), 2)
        styles = (
            [[(0, 0.52), (0.5, 0.5), (1, 0.48)]],
            [[(0, 0.4), (1, 0.38)], [(0, 0.62), (1, 0.6)]],
            [[(0, 0.15), (1, 0.85)], [(0, 0.85), (1, 0.15)]],
            [[(step / count, 0.2 + 0.6 * (step % 2)) for step in range(count + 1)]],
        )
        for stroke in self.rng.choices(styles, (40, 20, 20, 20))[0]:
            self._draw_in_box(box, stroke, 0.5)

    def write_word(self, x: float, y: float, width: float) -> None:
        """Draw loops that resemble a cursive word, from (`x`, `y`) to the right."""
        phases = np.linspace(0, width * 2.6, round(width * 4))
        heights = np.repeat([self.rng.choice((1, 1, 1.3, 2.4)) for _ in phases], 9)[: len(phases)]
        xs, ys = x + phases / 2.6 + 0.7 * np.cos(phases), y - heights * (0.6 + np.sin(phases))
        self.draw_stroke(list(zip(xs, ys, strict=True)))

    def draw_stroke(self, points: Sequence[Point], width: float | None = None) -> None:
        width = width or self.style.pen_width
        origin = np.min(points, axis=0) - width - 0.3
        vertices = np.round((np.array(points) - origin) * _STROKE_RESOLUTION).astype(np.int32)
        size = vertices.max(axis=0) + round((width + 0.3) * _STROKE_RESOLUTION)
        mask = np.zeros(size[::-1], np.uint8)
        cv2.polylines(mask, [vertices], False, (255,), round(width * _STROKE_RESOLUTION) - 1, cv2.LINE_AA)
        self._apply_ink(mask, Box(*origin, *size / _STROKE_RESOLUTION))

    def _write_working(self, region: Box, answer_boxes: Sequence[Box]) -> None:
        """Write lines of words and numbers in the parts of `region` that have no print and no answer."""
        for y in np.arange(region.y + 6, region.y + region.height - 3, 9).tolist():
            top, bottom = (round((y + offset) * self.pixels_per_mm) for offset in (-3.5, 3.5))
            is_in_answer = any(box.y - 3 < y < box.y + box.height + 3 for box in answer_boxes)
            if is_in_answer or self.rng.random() < 0.4 or self.pixels[top:bottom:2, ::2].mean() < 253:
                continue
            x, word_width = region.x + self.rng.uniform(2, 50), self.rng.uniform(10, 35)
            self.write_word(x, y + 1, word_width)
            for index, character in enumerate(f"{self.rng.uniform(0, 30):.3f}"):
                self.write_character(character, Box(x + word_width + 4 + index * 3.6, y - 3.5, 4.5, 7))

    def _draw_in_box(self, box: Box, points: Sequence[Point], error: float) -> None:
        """Draw `points`, which are fractions of `box`, each with the standard deviation `error`."""
        gauss = self.rng.gauss
        self.draw_stroke(
            [(gauss(box.x + x * box.width, error), gauss(box.y + y * box.height, error)) for x, y in points]
        )

    def _draw_dot(self, x: float, y: float) -> None:
        end = (x + self.rng.gauss(0, 0.15), y + self.rng.gauss(0, 0.15))
        self.draw_stroke([(x, y), end], self.style.pen_width + self.rng.uniform(0.1, 0.5))

    def _draw_digit(self, digit: str, x: float, y: float, height: float, max_width: float) -> None:
        images = self.digits[digit]
        glyph = _build_glyph(images[self.rng.randrange(len(images))], self.style.pen_width / height)
        rows, columns = glyph.shape
        width = min(height * columns / rows * self.rng.uniform(0.8, 1.05), max_width)
        shear = self.rng.gauss(self.style.slant, 0.04) * (height / rows) / (width / columns)
        margin = int(abs(shear) * rows / 2) + 1
        matrix = np.array([[1, -shear, margin + shear * rows / 2], [0, 1, 0]])
        slanted = cv2.warpAffine(glyph, matrix, (columns + 2 * margin, rows))
        width *= 1 + 2 * margin / columns
        self._apply_ink(slanted, Box(x - width / 2, y - height / 2, width, height))

    def _apply_ink(self, mask: NDArray[Any], box: Box) -> None:
        """Darken `box` by the coverage in `mask`, with a random pen pressure."""
        left, top, width, height = (round(length * self.pixels_per_mm) for length in box)
        patch = self.pixels[max(top, 0) : top + height, max(left, 0) : left + width]
        if patch.size:
            coverage = cv2.resize(mask, patch.shape[1::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
            coverage *= self.rng.uniform(0.8, 1) / 255
            patch[...] = patch * (1 - np.multiply.outer(coverage, self.absorption))


def _build_glyph(image: Pixels, pen_width: float) -> NDArray[Any]:
    """Return `image` enlarged and cropped to its ink, with strokes nearer to `pen_width` of its height."""
    scaled = (image - image.min()).astype(np.float32) / np.ptp(image)
    scale = _GLYPH_SIDE / len(image)
    enlarged = cv2.resize(np.pad(scaled, 1), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    mask = (cv2.GaussianBlur(enlarged, (0, 0), scale * 0.3) > 0.4).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(mask if mask.any() else np.ones_like(mask))
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    half_width = cv2.dilate(depth, np.ones((7, 7), np.uint8))
    # A stroke keeps at least half of its width, so that thinning does not change the shape.
    erosion = np.clip(half_width - pen_width * height / 2, 0, half_width / 2)
    coverage = np.clip(depth - erosion, 0, 1) * 255
    return np.asarray(coverage[top : top + height, left : left + width], np.uint8)
