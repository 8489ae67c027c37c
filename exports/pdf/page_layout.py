"""The positions of everything that is read from a scanned page, and the content of its QR code.

Lengths are in millimetres from the top left corner of the page. Does not import Typst.
Printed pages outlive a release, so the constants here change only with a new `CODE_PREFIX`.
"""

import re
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

type PaperSize = Literal["a4", "letter"]

PAGE_DIMENSIONS: dict[PaperSize, tuple[float, float]] = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}

# Each corner has a solid square, whose centre is this far from both edges.
CORNER_MARK_OFFSET = 11.0
CORNER_MARK_SIZE = 4.0
# The QR code has 25 modules a side: version 2, with error correction level Q.
CODE_SIZE = 15.0
CODE_PREFIX = "B1"
TOKEN_LENGTH = 16
MAX_PAGE_NUMBER = 999
# Every loose spare sheet has this token. It is not a hash, so no paper has it.
SPARE_SHEET_TOKEN = "0" * TOKEN_LENGTH

_SIZE_LETTERS: dict[PaperSize, str] = {"a4": "A", "letter": "L"}
_CODE_PATTERN = re.compile(rf"{CODE_PREFIX}([AL])([0-9A-Z]{{{TOKEN_LENGTH}}})([0-9]{{3}})")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class PageCode(NamedTuple):
    """The content of a page's QR code. `token` identifies one typeset paper, and cannot be guessed."""

    size: PaperSize
    token: str
    page_number: int

    def format_text(self) -> str:
        return f"{CODE_PREFIX}{_SIZE_LETTERS[self.size]}{self.token}{self.page_number:03}"

    @classmethod
    def parse_text(cls, text: str) -> Self | None:
        """Return the code that `format_text` wrote as `text`, or None if it is some other QR code."""
        if not (match := _CODE_PATTERN.fullmatch(text)):
            return None
        size = next(size for size, letter in _SIZE_LETTERS.items() if letter == match[1])
        return cls(size, match[2], int(match[3]))


def get_corner_centres(size: PaperSize) -> list[tuple[float, float]]:
    """Return the centres of the corner marks, clockwise from the top left."""
    width, height = PAGE_DIMENSIONS[size]
    near, right, bottom = CORNER_MARK_OFFSET, width - CORNER_MARK_OFFSET, height - CORNER_MARK_OFFSET
    return [(near, near), (right, near), (right, bottom), (near, bottom)]


def get_code_box(size: PaperSize) -> Box:
    """Return the position of the QR code, which ends at the right margin and at the corner marks' base."""
    width, height = PAGE_DIMENSIONS[size]
    return Box(width - 20 - CODE_SIZE, height - 9 - CODE_SIZE, CODE_SIZE, CODE_SIZE)


class _LayoutModel(BaseModel):
    """Manifests and the database store these as JSON, so their field names must not change."""

    model_config = ConfigDict(frozen=True)


class CellRow(_LayoutModel):
    """`cell_count` adjacent cells of equal width that fill `box`. The box runs through their borders."""

    box: Box
    cell_count: int

    def list_cells(self) -> list[Box]:
        x, y, width, height = self.box
        cell_width = width / self.cell_count
        return [Box(x + index * cell_width, y, cell_width, height) for index in range(self.cell_count)]


class FieldLayout(_LayoutModel):
    """The cells of one `PaperField`. If `correction_row` has any writing, it counts instead of `row`."""

    # Each cell is an option to fill in, as opposed to a place for one character.
    has_options: bool
    row: CellRow
    correction_row: CellRow


class AnswerLayout(_LayoutModel):
    """The answer to one automatically graded part. Exactly one page of the paper has it."""

    # Counts the parts of the paper from 1, as `Paper.parts` orders them.
    number: int
    # Encloses the fields and their labels.
    box: Box
    # Empty if only a person can read the answer, as for a formula.
    fields: tuple[FieldLayout, ...] = ()


class WorkRegion(_LayoutModel):
    """The share of one page that the statement, working space and answer of part `number` take."""

    number: int
    box: Box


class PageLayout(_LayoutModel):
    answers: tuple[AnswerLayout, ...] = ()
    work_regions: tuple[WorkRegion, ...] = ()
    # Every page of an unnamed paper has both, because copies of one version have the same QR codes.
    id_cells: CellRow | None = None
    # Encloses `id_cells` and the handwritten name.
    identity_box: Box | None = None
    # A page at the end of the paper, for extra working on any problem.
    is_spare: bool = False


class PaperLayout(_LayoutModel):
    """The pages of one typeset paper, from page 1."""

    token: str
    size: PaperSize
    pages: tuple[PageLayout, ...]

    def find_page(self, page_number: int) -> PageLayout | None:
        return self.pages[page_number - 1] if 1 <= page_number <= len(self.pages) else None


def get_spare_sheet_layout(size: PaperSize) -> PaperLayout:
    """Return the layout of a loose spare sheet, which is the same for every print run."""
    page = PageLayout(id_cells=get_id_cells(size), identity_box=get_identity_box(size))
    return PaperLayout(token=SPARE_SHEET_TOKEN, size=size, pages=(page,))


ID_CELL_COUNT = 12


def get_id_cells(size: PaperSize) -> CellRow:
    """Return the cells for the student ID, at the top right of each page of an unnamed paper."""
    width = 7.0 * ID_CELL_COUNT
    return CellRow(box=Box(PAGE_DIMENSIONS[size][0] - 20 - width, 13, width, 9), cell_count=ID_CELL_COUNT)


def get_identity_box(size: PaperSize) -> Box:
    return Box(18, 7, PAGE_DIMENSIONS[size][0] - 36, 17)
