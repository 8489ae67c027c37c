"""Scans a file page by page, in a worker process. This module imports no decoder and no OpenCV."""

import hashlib
import os
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from exports.pdf.page_layout import (
    SPARE_SHEET_TOKEN,
    PageCode,
    PageLayout,
    PaperLayout,
    get_spare_sheet_layout,
)
from scanning import limits
from scanning.errors import PageDecodeError, ScanFileError
from scanning.readings import PageKind, PageReading, ScannedPage
from scanning.worker.process import ScanWorker, WorkerExitError, acquire_worker, release_worker


def count_pages(path: str | os.PathLike[str]) -> int:
    """Return the number of pages in the file at `path`, which is at least 1. Raise `ScanFileError`."""
    with closing(_FileScanner(Path(path), {})) as scanner:
        return scanner.page_count


def scan_file(
    path: str | os.PathLike[str], layouts: Mapping[str, PaperLayout], start_index: int = 0
) -> Generator[ScannedPage]:
    """Yield the pages of the file at `path` in order, from `start_index`. `layouts` is keyed by token.

    A page that cannot be decoded has an `error`. Raises `ScanFileError` if the file cannot be opened, if its
    only page cannot be decoded, or, after earlier pages were yielded, if too many pages crash the decoder.
    """
    with closing(_FileScanner(Path(path), layouts)) as scanner:
        for index in range(start_index, scanner.page_count):
            yield scanner.scan_page(index)


def find_page_layout(code: PageCode, layouts: Mapping[str, PaperLayout]) -> PageLayout | None:
    """Return the layout of the page that has `code`, or None if it is unknown."""
    is_spare = code.token == SPARE_SHEET_TOKEN
    paper = get_spare_sheet_layout(code.size) if is_spare else layouts.get(code.token)
    return paper.find_page(code.page_number) if paper and paper.size == code.size else None


class _FileScanner:
    """Keeps a file open in a worker, and replaces the worker when it exits."""

    def __init__(self, path: Path, layouts: Mapping[str, PaperLayout]) -> None:
        self._path = path.absolute()
        self._layouts = layouts
        self._crash_count = 0
        # The page that the worker was asked to identify, and has not finished.
        self._pending_index: int | None = None
        self._worker, self.page_count = self._open_file()

    def scan_page(self, index: int) -> ScannedPage:
        try:
            page = self._scan_with_retry(index)
        except PageDecodeError as error:
            if self.page_count == 1:
                raise ScanFileError(str(error)) from error
            digest = hashlib.sha256(f"{self._file_digest}:{index}".encode()).hexdigest()
            return ScannedPage(index, PageKind.UNREADABLE, b"", 0, 0, digest, error=str(error))
        if index + 1 < self.page_count:
            # The worker decodes the next page while the caller stores this one.
            self._request_page(index + 1)
        return page

    def close(self) -> None:
        if self._pending_index is not None or not self._worker.is_running:
            self._worker.stop()
            return
        with suppress(WorkerExitError):
            self._worker.run_request({"action": "close"})
            release_worker(self._worker)

    @cached_property
    def _file_digest(self) -> str:
        with self._path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def _open_file(self, *, may_retry: bool = True) -> tuple[ScanWorker, int]:
        worker = acquire_worker()
        try:
            return worker, worker.run_request({"action": "open", "path": str(self._path)})["page_count"]
        except ScanFileError:
            release_worker(worker)
            raise
        except WorkerExitError as error:
            if may_retry and not error.is_over_limit:
                return self._open_file(may_retry=False)
            raise ScanFileError(_describe_exit("file", error)) from error

    def _scan_with_retry(self, index: int, *, may_retry: bool = True) -> ScannedPage:
        """A worker can be killed from outside, so a page is blamed only for its second exit."""
        try:
            return self._scan_once(index)
        except PageDecodeError:
            self._pending_index = None
            raise
        except WorkerExitError as error:
            self._pending_index = None
            if may_retry and not error.is_over_limit:
                return self._scan_with_retry(index, may_retry=False)
            self._crash_count += 1
            if self._crash_count >= limits.MAX_CRASH_COUNT:
                raise ScanFileError(
                    f"Reading stopped at page {index + 1:,}, because {self._crash_count} pages were damaged "
                    "or too complex. Scan the file again at 300 dpi."
                ) from error
            raise PageDecodeError(_describe_exit("page", error)) from error

    def _request_page(self, index: int) -> None:
        self._pending_index = index
        self._worker.send_request({"action": "identify", "index": index})

    def _scan_once(self, index: int) -> ScannedPage:
        if self._pending_index != index:
            if not self._worker.is_running:
                self._worker.stop()
                self._worker, _ = self._open_file()
            self._request_page(index)
        values = self._worker.receive_reply()["code"]
        code = PageCode(*values) if values else None
        layout = find_page_layout(code, self._layouts) if code else None
        payload = layout.model_dump_json().encode() if layout else b""
        reply = self._worker.run_request({"action": "finish", "payload": payload})
        self._pending_index = None
        page = ScannedPage(**reply["page"], image=reply["payload"])
        reading = PageReading.model_validate_json(reply["page"]["reading"])
        return page._replace(kind=PageKind(page.kind), code=code, reading=reading)


def _describe_exit(subject: str, error: WorkerExitError) -> str:
    if error.is_over_limit:
        return (
            f"The {subject} needs more than {limits.MAX_CPU_SECONDS} seconds or "
            f"{limits.MAX_MEMORY_BYTES // 2**20} MB of memory to decode. Scan it again at 300 dpi."
        )
    return f"The {subject} is damaged: decoding it crashed or timed out. Scan it again."
