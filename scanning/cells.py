"""Reads the answers and the student ID of a registered page. See docs/contributor/recognition.md."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from string import ascii_uppercase
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from exports.pdf.page_layout import PageLayout
from scanning.network import classify_cells, load_weights, prepare_input
from scanning.options import estimate_marks
from scanning.readings import BLANK, CHARACTERS, Candidate, FieldReading, PageReading
from scanning.rows import STRAY_INK_DARKNESS, RegisteredPage, RowImage

MAX_CANDIDATES = 8
# Scales the probabilities of a row that is not located, overflows, or has marks that may be cancelled.
UNCERTAINTY_FACTOR = 0.25
_DECIMALS = 4
_MIN_PROBABILITY = 0.002
# A cell is blank without the network if no 2 by 2 pixels this far inside its borders are this dark.
_BLANK_INSET, _BLANK_DARKNESS = 4, 0.12
# In pixels, for a point or comma on a border. The steps of a bilevel border are narrower.
_MIN_POINT_WIDTH, _MAX_POINT_WIDTH, _MIN_POINT_HEIGHT, _MAX_POINT_DISTANCE = 5, 10, 3, 7
# A row that ends this near the right edge of its answer has no suffix and no further field.
_MAX_MARGIN_GAP_MM = 3
# These alone are specks of dirt or the trace of a resting pen, and do not make a correction row count.
_SPECK_CHARACTERS = f"{BLANK}.:"
_SPECK_INDICES = [CHARACTERS.index(character) for character in _SPECK_CHARACTERS]

# A text and its probability.
type _Alternative = tuple[str, float]


class _RowReading(NamedTuple):
    alternatives: list[_Alternative]
    # The probability that the row has no writing.
    unused_probability: float


def read_page(image: NDArray[np.uint8], layout: PageLayout) -> PageReading:
    """Return what is written in the cells of `layout`. Answers without fields are omitted.

    `image` is the greyscale page, registered at `PIXELS_PER_MM`, with its brightness as scanned.
    """
    answers = [answer for answer in layout.answers if answer.fields]
    if not answers and not layout.id_cells:
        return PageReading()
    page = RegisteredPage(image)
    character_rows = {layout.id_cells: page.extract_row(layout.id_cells)} if layout.id_cells else {}
    readings = {}
    for answer in answers:
        for field in answer.fields:
            gap = answer.box.x + answer.box.width - field.row.box.x - field.row.box.width
            for row in (field.row, field.correction_row):
                row_image = page.extract_row(row, is_at_margin=gap < _MAX_MARGIN_GAP_MM)
                if field.has_options:
                    readings[row] = _read_option_row(row_image)
                else:
                    character_rows[row] = row_image
    id_probabilities: tuple[tuple[float, ...], ...] = ()
    classifications = _classify_rows(list(character_rows.values()))
    for (row, row_image), probabilities in zip(character_rows.items(), classifications, strict=True):
        if row is layout.id_cells:
            id_probabilities = _read_id_cells(row_image, probabilities)
        else:
            readings[row] = _read_character_row(row_image, probabilities)
    fields = {
        answer.number: tuple(
            _combine_rows(readings[field.row], readings[field.correction_row]) for field in answer.fields
        )
        for answer in answers
    }
    return PageReading(answers=fields, id_probabilities=id_probabilities)


def _classify_rows(rows: Sequence[RowImage]) -> list[NDArray[np.float64]]:
    """Return the probabilities of `CHARACTERS` for each row, (cells, characters), from one batch."""
    if not rows:
        return []
    masks = [_find_cells_with_ink(row) for row in rows]
    inputs = [prepare_input(crop) for row, mask in zip(rows, masks, strict=True) for crop in row.crops[mask]]
    has_ink = np.concatenate(masks)
    probabilities = np.zeros((len(has_ink), len(CHARACTERS)))
    probabilities[:, CHARACTERS.index(BLANK)] = 1
    if inputs:
        probabilities[has_ink] = classify_cells(np.stack(inputs), load_weights())
    return np.split(probabilities, np.cumsum([len(mask) for mask in masks[:-1]], dtype=int))


def _find_cells_with_ink(row: RowImage) -> NDArray[np.bool]:
    interiors = row.crop_interiors(_BLANK_INSET, _BLANK_INSET)
    pairs = interiors[:, 1:] + interiors[:, :-1]
    return np.asarray((pairs[..., 1:] + pairs[..., :-1]).max(axis=(1, 2)) >= 4 * _BLANK_DARKNESS)


def _read_id_cells(row: RowImage, probabilities: NDArray[np.float64]) -> tuple[tuple[float, ...], ...]:
    if not row.is_located:
        probabilities = UNCERTAINTY_FACTOR * probabilities + (1 - UNCERTAINTY_FACTOR) / len(CHARACTERS)
    return tuple(map(tuple, probabilities.round(_DECIMALS).tolist()))


def _read_character_row(row: RowImage, probabilities: NDArray[np.float64]) -> _RowReading:
    if probabilities[:, CHARACTERS.index(BLANK)].min() == 1:
        texts, unused_probability = [("", 1.0)], 1.0
    else:
        texts = _search_texts([zip(CHARACTERS, cell, strict=True) for cell in probabilities.tolist()])
        unused_probability = min(float(probabilities[:, _SPECK_INDICES].sum(axis=1).prod()), 1.0)
    may_omit_point = texts[0][0].lstrip("-").isdigit() and _has_point_on_border(row, probabilities)
    factor = 1.0 if row.is_located and not row.has_overflow and not may_omit_point else UNCERTAINTY_FACTOR
    return _RowReading(_scale_probabilities(texts, factor), factor * unused_probability)


def _has_point_on_border(row: RowImage, probabilities: NDArray[np.float64]) -> bool:
    """Return whether a point or comma lies on a border between characters. The network ignores it."""
    cells = row.crop_interiors(0, _BLANK_INSET)[probabilities[:, CHARACTERS.index(BLANK)] < 0.5]
    cell_count, height, cell_width = cells.shape
    if cell_count < 2:
        return False
    image = np.hstack(list(cells))
    is_ink = image - np.sort(image, axis=0)[height // 4] > STRAY_INK_DARKNESS
    # Closing rejoins the strokes that subtracting the borders has cut.
    mask = cv2.morphologyEx(is_ink.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 5), np.uint8))
    return any(
        top > height / 2
        and _MIN_POINT_WIDTH <= width <= _MAX_POINT_WIDTH
        and length >= _MIN_POINT_HEIGHT
        and cell_width / 2 < left < image.shape[1] - cell_width / 2
        and (left + width / 2 + _MAX_POINT_DISTANCE) % cell_width <= 2 * _MAX_POINT_DISTANCE
        for left, top, width, length, _ in cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    )


def _read_option_row(row: RowImage) -> _RowReading:
    probabilities, may_be_cancelled = estimate_marks(row)
    marks = zip(ascii_uppercase, probabilities.tolist(), strict=False)
    texts = _search_texts([((letter, probability), ("", 1 - probability)) for letter, probability in marks])
    factor = 1.0 if row.is_located and not row.has_overflow and not may_be_cancelled else UNCERTAINTY_FACTOR
    return _RowReading(_scale_probabilities(texts, factor), factor * float(np.prod(1 - probabilities)))


def _combine_rows(first_row: _RowReading, correction_row: _RowReading) -> FieldReading:
    """Return the readings of the correction row, and those of the first row in so far as that is unused."""
    corrected = [item for item in correction_row.alternatives if item[0].strip(_SPECK_CHARACTERS)]
    alternatives = _scale_probabilities(first_row.alternatives, correction_row.unused_probability) + corrected
    probabilities: defaultdict[str, float] = defaultdict(float)
    for text, probability in alternatives:
        probabilities[text] += probability
    # Rounding down keeps the sum at or below 1.
    best, *others = (
        Candidate(text, math.floor(probability * 10**_DECIMALS) / 10**_DECIMALS)
        for text, probability in _select_best(probabilities.items())
    )
    return FieldReading(
        (best, *(candidate for candidate in others if candidate.probability >= _MIN_PROBABILITY)),
        is_corrected=_select_best(alternatives)[0] in corrected,
    )


def _search_texts(cells: Iterable[Iterable[_Alternative]]) -> list[_Alternative]:
    """Return the most probable texts, without outer blanks, by beam search over each cell's alternatives."""
    beam = [("", 1.0)]
    for cell in cells:
        beam = _select_best(
            (prefix + text, prefix_probability * probability)
            for text, probability in cell
            if probability >= _MIN_PROBABILITY
            for prefix, prefix_probability in beam
        )
    # A trailing point is a speck, or does not change the number.
    return [(text.rstrip(f"{BLANK}.").lstrip(BLANK), probability) for text, probability in beam]


def _select_best(alternatives: Iterable[_Alternative]) -> list[_Alternative]:
    return sorted(alternatives, key=itemgetter(1), reverse=True)[:MAX_CANDIDATES]


def _scale_probabilities(alternatives: Iterable[_Alternative], factor: float) -> list[_Alternative]:
    return [(text, probability * factor) for text, probability in alternatives]
