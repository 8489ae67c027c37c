"""Measures the time and memory of a command, and the CPU time of rasterising the same scans. Needs Linux."""

import os
import subprocess
import time
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pypdfium2
from PIL import Image, ImageSequence

from benchmarks.print import measure_resident_bytes


class Cost(NamedTuple):
    seconds: float
    # These two include every descendant process.
    cpu_seconds: float
    peak_bytes: int


def measure_command(command: Sequence[str]) -> Cost:
    """Run `command`. Raises `CalledProcessError` if it fails."""
    start, peak_bytes = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (result := os.wait4(process.pid, os.WNOHANG))[0]:
            peak_bytes = max(peak_bytes, measure_resident_bytes(process.pid))
            time.sleep(0.02)
        _, status, usage = result
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes)


def measure_rasterising(file: Path, dpi: int) -> float:
    """Return the CPU seconds in which PDFium renders each page of `file` at its own resolution, `dpi`.

    PDFium reads only PDF, so an image file is first wrapped in one, off the clock.
    """
    documents = [file.read_bytes()] if file.suffix == ".pdf" else _wrap_images(file, dpi)
    start = time.process_time()
    for content in documents:
        with pypdfium2.PdfDocument(content) as document:
            for page in document:
                page.render(dpi / 72).close()
                page.close()
    return time.process_time() - start


def measure_decoding(file: Path) -> float:
    """Return the CPU seconds in which Pillow decodes each page of the image `file`."""
    start = time.process_time()
    with Image.open(file) as image:
        for frame in ImageSequence.Iterator(image):
            frame.load()
    return time.process_time() - start


def _wrap_images(file: Path, dpi: int) -> list[bytes]:
    """Return a PDF of each page: a JPEG as it is, a bilevel page as CCITT, and any other as Deflate."""
    documents = []
    with Image.open(file) as image:
        for frame in ImageSequence.Iterator(image):
            buffer = BytesIO()
            if frame.mode == "1":
                frame.save(buffer, "PDF", resolution=dpi)
            else:
                with pypdfium2.PdfDocument.new() as document:
                    width, height = (length * 72 / dpi for length in frame.size)
                    pdf_image, page = pypdfium2.PdfImage.new(document), document.new_page(width, height)
                    if image.format == "JPEG":
                        pdf_image.load_jpeg(file, inline=True)
                    else:
                        pdf_image.set_bitmap(pypdfium2.PdfBitmap.from_pil(frame))
                    pdf_image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
                    page.insert_obj(pdf_image)
                    page.gen_content()
                    document.save(buffer)
            documents.append(buffer.getvalue())
    return documents
