"""Saves pages in the formats that scanners and phones write."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pypdfium2
from PIL import Image, TiffImagePlugin

from benchmarks.simulation.digits import Pixels

JPEG_QUALITY = 70
MULTI_PAGE_SUFFIXES = (".pdf", ".tif")


def save_pages(path: Path, pages: Iterable[Pixels], dpi: int, *, is_bilevel: bool = False) -> None:
    """Write `pages`, one at a time, in the format of the suffix of `path`. A .jpg or .png takes one page."""
    images = (Image.fromarray(page > 127 if is_bilevel else page) for page in pages)
    if path.suffix == ".pdf":
        with pypdfium2.PdfDocument.new() as document:
            for image in images:
                buffer = io.BytesIO()
                image.save(buffer, "PDF", resolution=dpi, **({} if is_bilevel else {"quality": JPEG_QUALITY}))
                with pypdfium2.PdfDocument(buffer.getvalue()) as single_page:
                    document.import_pages(single_page)
            document.save(path)
    elif path.suffix == ".tif":
        with path.open("w+b") as file:
            _write_tiff(file, images, dpi, "group4" if is_bilevel else "tiff_lzw")
    else:
        (image,) = images
        image.save(path, dpi=(dpi, dpi), quality=JPEG_QUALITY, compress_level=1)


def _write_tiff(file: IO[bytes], images: Iterable[Image.Image], dpi: int, compression: str) -> None:
    """Pillow's `save_all` would hold every page in memory. This writer must be freed before `file` closes."""
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image in images:
            image.save(writer, "TIFF", dpi=(dpi, dpi), compression=compression)
            writer.newFrame()
