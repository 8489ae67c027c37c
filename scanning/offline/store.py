"""The scanned pages in an output directory. Every file is written atomically, so a killed run resumes."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from pydantic import BaseModel, ValidationError

from exports.pdf.page_layout import Box, PageCode, PageLayout
from scanning.readings import PageKind, PageReading, ScannedPage, calculate_crop_bounds

_CROP_QUALITY = 80


class OutputDirectoryError(ValueError):
    """A file in the output directory cannot be used. The message names it, and says what to do."""


class Student(NamedTuple):
    name: str = ""
    student_id: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} {self.student_id}".strip()


class IndexedFile(BaseModel):
    """A scanned file. `id` is a hash of its content."""

    id: str
    name: str
    is_complete: bool = False
    error: str = ""


class StoredPage(BaseModel):
    """A `ScannedPage` without its image. `id` is that of its file, and its position there from 1."""

    id: str
    index: int
    kind: PageKind
    digest: str
    code: PageCode | None
    is_registered: bool
    reading: PageReading
    error: str


class ScanIndex(BaseModel):
    """What earlier runs were given. Later releases read it, so its field names must not change."""

    # A hash of the tokens of the manifest's papers.
    print_run: str
    # In the order in which they were first given.
    files: dict[str, IndexedFile] = {}
    roster: list[Student] = []


class PageStore:
    """Reads and writes the index, pages and images under `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.data_directory = directory / "data"
        self.index_path = self.data_directory / "index.json"

    def load_index(self, tokens: Iterable[str]) -> ScanIndex:
        """Return the stored index, or an empty one. Raises `OutputDirectoryError` for other `tokens`."""
        print_run = hashlib.sha256("".join(sorted(tokens)).encode()).hexdigest()
        if not self.index_path.exists():
            return ScanIndex(print_run=print_run)
        index = _load_model(ScanIndex, self.index_path)
        if index.print_run != print_run:
            raise OutputDirectoryError(
                f"{self.directory} holds the scans of another manifest. Choose another directory."
            )
        return index

    def save_index(self, index: ScanIndex) -> None:
        replace_file(self.index_path, index.model_dump_json().encode())

    def has_page(self, file_id: str, index: int) -> bool:
        return self._get_record_path(format_page_id(file_id, index)).exists()

    def load_pages(self, file_id: str) -> Iterator[StoredPage]:
        """Yield the pages of a file in order, up to the first that is not stored."""
        for index in count():
            if not self.has_page(file_id, index):
                return
            yield _load_model(StoredPage, self._get_record_path(format_page_id(file_id, index)))

    def save_page(self, file_id: str, page: ScannedPage, layout: PageLayout | None) -> None:
        """Store `page` with its image and, if it is registered, a crop of each region of `layout`."""
        page_id = format_page_id(file_id, page.index)
        if page.image:
            replace_file(self.directory / get_image_path(page_id), page.image)
        if layout and page.is_registered and (regions := _list_regions(layout)):
            with Image.open(io.BytesIO(page.image)) as image:
                for name, box in regions.items():
                    bounds = calculate_crop_bounds(box, *image.size, is_full_width=name.startswith("work"))
                    buffer = io.BytesIO()
                    image.crop(bounds).save(buffer, "JPEG", quality=_CROP_QUALITY)
                    replace_file(self.directory / get_image_path(page_id, name), buffer.getvalue())
        record = StoredPage(id=page_id, **page._asdict())
        replace_file(self._get_record_path(page_id), record.model_dump_json().encode())

    def _get_record_path(self, page_id: str) -> Path:
        return self.data_directory / f"{page_id}.json"


def format_page_id(file_id: str, index: int) -> str:
    return f"{file_id}-{index + 1}"


def get_image_path(page_id: str, region: str = "") -> str:
    """Return the relative path of a page's image, or of its crop "identity", "answerN" or "workN"."""
    return f"crops/{page_id}-{region}.jpg" if region else f"pages/{page_id}.jpg"


def replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    except OSError:
        temporary_path.unlink(missing_ok=True)
        raise


def _list_regions(layout: PageLayout) -> dict[str, Box]:
    answer_numbers = {answer.number for answer in layout.answers}
    regions = {f"answer{answer.number}": answer.box for answer in layout.answers}
    regions |= {
        f"work{work.number}": work.box for work in layout.work_regions if work.number not in answer_numbers
    }
    return regions | ({"identity": layout.identity_box} if layout.identity_box else {})


def _load_model[M: BaseModel](model: type[M], path: Path) -> M:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise OutputDirectoryError(
            f"{path} is damaged. Delete {path.parent} and give every scanned file again; "
            "what was typed in the CSV files is kept."
        ) from error
