"""Scans the files that are not yet in a `PageStore`. Each thread drives one of the pipeline's processes."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from threading import Event
from typing import NamedTuple

from exports.pdf.page_layout import PaperLayout
from scanning.errors import ScanFileError
from scanning.offline.store import IndexedFile, PageStore, ScanIndex
from scanning.pipeline import count_pages, find_page_layout, scan_file

SCAN_SUFFIXES = frozenset({".pdf", ".tif", ".tiff", ".jpg", ".jpeg", ".png", ".heic", ".heif"})
# More processes could exceed 1 GB of memory in total.
MAX_DEFAULT_PROCESSES = 3
# Less input than this takes less time to scan than another process takes to start.
_MIN_BYTES_PER_PROCESS = 3 * 2**20


class _PageRange(NamedTuple):
    path: Path
    file_id: str
    start: int
    # None is the end of the file.
    stop: int | None


@dataclass
class _RangeScanner:
    store: PageStore
    layouts: Mapping[str, PaperLayout]
    report_page: Callable[[], object]
    cancelled: Event = field(default_factory=Event)

    def scan_range(self, page_range: _PageRange) -> str:
        """Store the pages of `page_range` that are not stored yet. Return the file's error, or ""."""
        path, file_id, start, stop = page_range
        while start != stop and self.store.has_page(file_id, start):
            start += 1
        try:
            with closing(scan_file(path, self.layouts, start)) as pages:
                for page in islice(pages, None if stop is None else stop - start):
                    if self.cancelled.is_set():
                        break
                    self.store.save_page(
                        file_id, page, page.code and find_page_layout(page.code, self.layouts)
                    )
                    self.report_page()
        except ScanFileError as error:
            return str(error)
        return ""


def find_scan_files(
    paths: Iterable[Path], output_directory: Path, warn: Callable[[str], object]
) -> list[Path]:
    """Return `paths`, with each directory replaced by the scans under it. Other files there go to `warn`."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        output = output_directory.resolve()
        for file in sorted(filter(Path.is_file, path.rglob("*"))):
            is_hidden = any(name.startswith(".") for name in file.relative_to(path).parts)
            if is_hidden or file.resolve().parent in (output / "pages", output / "crops", output / "data"):
                continue
            if file.suffix.lower() in SCAN_SUFFIXES:
                files.append(file)
            elif not file.resolve().is_relative_to(output):
                warn(f"Skipped {file}, which is not named as a PDF, TIFF, JPEG or PNG file.")
    return files


def scan_new_files(
    paths: Sequence[Path],
    layouts: Mapping[str, PaperLayout],
    store: PageStore,
    index: ScanIndex,
    process_count: int | None,
    report_progress: Callable[[int], object],
) -> list[str]:
    """Add the files at `paths` to `store` and `index`, and return an error message for each that fails.

    `report_progress` gets the number of pages that have been scanned.
    """
    errors, new_paths = [], {}
    for path in paths:
        try:
            with path.open("rb") as stream:
                # The letter keeps a spreadsheet from reading the id as a number.
                file_id = f"f{hashlib.file_digest(stream, 'sha256').hexdigest()[:14]}"
        except OSError as error:
            errors.append(f"{path}: {error.strerror}.")
            continue
        name = str(path).encode(errors="replace").decode()
        if not index.files.setdefault(file_id, IndexedFile(id=file_id, name=name)).is_complete:
            new_paths[file_id] = path
    store.save_index(index)

    sizes = {file_id: path.stat().st_size for file_id, path in new_paths.items()}
    process_count = process_count or min(os.process_cpu_count() or 1, MAX_DEFAULT_PROCESSES)
    bytes_per_process = max(sum(sizes.values()) / process_count, _MIN_BYTES_PER_PROCESS)
    # The largest files go first, so that the processes finish together.
    ranges = [
        page_range
        for file_id in sorted(sizes, key=sizes.__getitem__, reverse=True)
        for page_range in _split_file(new_paths[file_id], file_id, round(sizes[file_id] / bytes_per_process))
    ]
    page_counter = count(1)
    scanner = _RangeScanner(store, layouts, lambda: report_progress(next(page_counter)))
    with ThreadPoolExecutor(
        min(math.ceil(sum(sizes.values()) / bytes_per_process), process_count) or 1
    ) as pool:
        try:
            results = list(zip(ranges, pool.map(scanner.scan_range, ranges), strict=True))
        finally:
            scanner.cancelled.set()
    messages = {page_range.file_id: message for page_range, message in results if message}
    for file_id in new_paths:
        index.files[file_id].error = messages.get(file_id, "")
        index.files[file_id].is_complete = file_id not in messages
    store.save_index(index)
    return errors + [f"{new_paths[file_id]}: {message}" for file_id, message in messages.items()]


def _split_file(path: Path, file_id: str, range_count: int) -> list[_PageRange]:
    starts = [0]
    if range_count > 1:
        # `scan_range` reports the error.
        with suppress(ScanFileError):
            page_count = count_pages(path)
            starts = list(range(0, page_count, math.ceil(page_count / range_count)))
    return [_PageRange(path, file_id, *bounds) for bounds in zip(starts, [*starts[1:], None], strict=True)]
