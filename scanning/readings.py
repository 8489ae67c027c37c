"""What was read from a scanned page. None of it depends on a key or on a roster."""

from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from exports.pdf.page_layout import Box, PageCode

# The resolution of a registered page image, which is about 152 dpi.
PIXELS_PER_MM = 6

# What a character cell can hold, in the order of the network's outputs. A decimal comma is read as ".".
BLANK, UNKNOWN = " ", "?"
CHARACTERS = f"0123456789.-:{BLANK}{UNKNOWN}"


# People write a little outside the space that they are given, and a new answer beside a crossed-out one.
_CROP_MARGIN_MM, _CROP_RIGHT_MARGIN_MM = 3, 12

# Left, top, right and bottom.
type PixelBounds = tuple[int, int, int, int]


def calculate_crop_bounds(box: Box, width: int, height: int, *, is_full_width: bool = False) -> PixelBounds:
    """Return what a person is shown of `box`, in a registered image of `width` by `height` pixels."""
    left, top = (max(round((edge - _CROP_MARGIN_MM) * PIXELS_PER_MM), 0) for edge in (box.x, box.y))
    right = min(round((box.x + box.width + _CROP_RIGHT_MARGIN_MM) * PIXELS_PER_MM), width)
    bottom = min(round((box.y + box.height + _CROP_MARGIN_MM) * PIXELS_PER_MM), height)
    return (0, top, width, bottom) if is_full_width else (left, top, right, bottom)


class Candidate(NamedTuple):
    """One possible content of a field: its characters, or the letters of its filled options. "" is blank."""

    text: str
    probability: float


class FieldReading(NamedTuple):
    # At least one, the most probable first. The probabilities add up to at most 1.
    candidates: tuple[Candidate, ...]
    # They were read from the correction row.
    is_corrected: bool = False


class PageReading(BaseModel):
    """The database stores this as JSON, so its field names must not change."""

    model_config = ConfigDict(frozen=True)

    # By `AnswerLayout.number`. An answer that is absent needs a person.
    answers: dict[int, tuple[FieldReading, ...]] = {}
    # For each cell of the student ID, the probability of each of `CHARACTERS`.
    id_probabilities: tuple[tuple[float, ...], ...] = ()


class PageKind(StrEnum):
    # It has the QR code of a paper. That paper can be unknown.
    CODED = "coded"
    # It has content, and no such code.
    UNREADABLE = "unreadable"
    BLANK = "blank"


class ScannedPage(NamedTuple):
    """The result of scanning the page at `index`, from 0, of a file."""

    index: int  # type: ignore[assignment]
    kind: PageKind
    # A greyscale JPEG. If `is_registered`, it is exactly the upright page at `PIXELS_PER_MM`.
    image: bytes
    width: int
    height: int
    # Identifies the pixels of the page in the file, so that a page that is uploaded again is recognised.
    digest: str
    code: PageCode | None = None
    is_registered: bool = False
    # Empty unless the page is registered and its layout is known.
    reading: PageReading = PageReading()
    # Why this page of the file could not be decoded. It is then unreadable, and `image` is empty.
    error: str = ""
