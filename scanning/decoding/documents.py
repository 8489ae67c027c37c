"""Opens a file of scans by its content, whatever its name."""

from pathlib import Path
from typing import Protocol

from scanning.errors import ScanFileError
from scanning.formats import HEADER_BYTES, detect_format
from scanning.limits import MAX_FILE_BYTES, MAX_PAGE_COUNT
from scanning.rasters import GreyImage
lazy from scanning.decoding.images import ImageDocument
lazy from scanning.decoding.pdfs import PdfDocument


class ScanDocument(Protocol):
    page_count: int

    def decode_page(self, index: int) -> GreyImage:
        """Return the page at `index` as a viewer shows it, with square pixels. Raise `PageDecodeError`."""

    def close(self) -> None: ...


def open_document(path: Path) -> ScanDocument:
    """Return the document at `path`, which has at least one page. Raise `ScanFileError`."""
    document = _open_by_signature(path)
    if 0 < document.page_count <= MAX_PAGE_COUNT:
        return document
    document.close()
    if not document.page_count:
        raise ScanFileError("The file has no pages. Scan the pages again.")
    raise ScanFileError(f"The file is over the limit of {MAX_PAGE_COUNT:,} pages. Split it.")


def _open_by_signature(path: Path) -> ScanDocument:
    try:
        with path.open("rb") as stream:
            header = stream.read(HEADER_BYTES)
    except OSError as error:
        raise ScanFileError(f"The file cannot be opened: {error.strerror}.") from error
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ScanFileError(f"The file is over the limit of {MAX_FILE_BYTES // 2**30} GB. Split it.")
    return PdfDocument(path) if detect_format(header) == "pdf" else ImageDocument(path)
