"""Builds the layout of a scannable paper from the positions of the markers in `template/scanning.typ`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched, zip_longest

from exports.pdf.page_layout import (
    PAGE_DIMENSIONS,
    AnswerLayout,
    Box,
    CellRow,
    FieldLayout,
    PageCode,
    PageLayout,
    PaperLayout,
    WorkRegion,
    get_id_cells,
    get_identity_box,
)
from exports.pdf.scan_source import get_page_margins
from exports.pdf.typesetting import Marker

# Regions reach this far beyond the text, in millimetres. They exclude the header and the footer, which name
# the student.
_PADDING = 2.0
# A work region includes the side margins, up to the corner marks.
_WORK_MARGIN = 14.0


def build_paper_layout(markers: Sequence[Marker], code: PageCode, is_named: bool) -> PaperLayout:
    """Return the layout of the paper with `markers`, in document order. `code` is that of any page."""
    width, height = PAGE_DIMENSIONS[code.size]
    top_margin, bottom_margin = get_page_margins(is_named)
    text_area = Box(_WORK_MARGIN, top_margin, width - 2 * _WORK_MARGIN, height - top_margin - bottom_margin)
    by_kind: defaultdict[str, list[Marker]] = defaultdict(list)
    for marker in markers:
        by_kind[marker["kind"]].append(marker)
    answers, regions = defaultdict(list), defaultdict(list)
    for page_number, answer in _iter_answers(by_kind, text_area):
        answers[page_number].append(answer)
    for page_number, region in _iter_work_regions(by_kind, text_area):
        regions[page_number].append(region)
    spare_page_numbers = {marker["page"] for marker in by_kind["spare-page"]}
    pages = (
        PageLayout(
            answers=tuple(answers[number]),
            work_regions=tuple(regions[number]),
            id_cells=None if is_named else get_id_cells(code.size),
            identity_box=None if is_named else get_identity_box(code.size),
            is_spare=number in spare_page_numbers,
        )
        for number in range(1, markers[-1]["page"] + 1)
    )
    return PaperLayout(token=code.token, size=code.size, pages=tuple(pages))


def _iter_answers(by_kind: dict[str, list[Marker]], text_area: Box) -> Iterator[tuple[int, AnswerLayout]]:
    rows = defaultdict(list)
    for marker in sorted(by_kind["cell-row"], key=lambda marker: (marker["index"], marker["is_correction"])):
        rows[marker["number"]].append(marker)
    for start, end in zip(by_kind["answer-start"], by_kind["answer-end"], strict=True):
        fields = tuple(
            FieldLayout(
                has_options=row["has_options"], row=_build_row(row), correction_row=_build_row(correction)
            )
            for row, correction in batched(rows[start["number"]], 2, strict=True)
        )
        # Only a grid without cells can continue on the next page.
        bottom = end["y"] if end["page"] == start["page"] else text_area.y + text_area.height
        box = _round_box(
            start["x"] - _PADDING,
            start["y"] - _PADDING,
            end["x"] - start["x"] + 2 * _PADDING,
            bottom - start["y"] + 2 * _PADDING,
        )
        yield start["page"], AnswerLayout(number=start["number"], box=box, fields=fields)


def _iter_work_regions(by_kind: dict[str, list[Marker]], text_area: Box) -> Iterator[tuple[int, WorkRegion]]:
    """A region extends to the next part or to the foot of its page, since students use all that space."""
    starts = by_kind["work-start"]
    for start, end, next_start in zip_longest(starts, by_kind["work-end"], starts[1:]):
        for page_number in range(start["page"], end["page"] + 1):
            top = (start["y"] if page_number == start["page"] else text_area.y) - _PADDING
            is_followed = next_start and next_start["page"] == page_number
            bottom = next_start["y"] if is_followed else text_area.y + text_area.height + _PADDING
            box = _round_box(text_area.x, top, text_area.width, bottom - top)
            yield page_number, WorkRegion(number=start["number"], box=box)


def _build_row(marker: Marker) -> CellRow:
    box = _round_box(marker["x"], marker["y"], marker["width"], marker["height"])
    return CellRow(box=box, cell_count=marker["cell_count"])


def _round_box(*lengths: float) -> Box:
    return Box(*(round(length, 2) for length in lengths))
