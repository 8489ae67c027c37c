"""Prints an exam with the `print` command, has simulated students take it, and scans the stack."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple

from benchmarks.simulation.answers import SimulatedAnswer, simulate_answer
from benchmarks.simulation.devices import build_blank_back, simulate_photograph, simulate_scan
from benchmarks.simulation.digits import Pixels, load_digits
from benchmarks.simulation.files import MULTI_PAGE_SUFFIXES, save_pages
from benchmarks.simulation.handwriting import PageWriter, WritingStyle, rasterise_page
from exports.pdf.manifest import read_scannable_papers
from exports.pdf.page_layout import PageLayout

MISSING_SHARE, RESCANNED_SHARE = 0.01, 0.015
# Each device's pages are split into batches at these fractions. The first batches are a tenth of the stack.
BATCH_BOUNDS = (0, 0.1, 0.3, 0.65, 1)


class Device(NamedTuple):
    """A scanner's settings, or a phone. `weight` is its share of the pages."""

    suffix: str
    mode: Literal["colour", "grey", "bilevel"]
    dpi: int
    weight: int
    is_duplex: bool = False
    # The long side of a phone's photograph in pixels, or 0 for a scanner.
    photograph_side: int = 0

    @property
    def name(self) -> str:
        if self.photograph_side:
            return f"phone JPEG {self.photograph_side**2 * 0.75 / 1e6:.0f} MP"
        return f"{self.mode} {self.suffix[1:].upper()} {self.dpi} dpi{' duplex' * self.is_duplex}"


DEVICES = (
    Device(".pdf", "grey", 150, 14),
    Device(".pdf", "grey", 200, 10, is_duplex=True),
    Device(".pdf", "grey", 300, 14),
    Device(".pdf", "colour", 200, 12),
    Device(".pdf", "bilevel", 300, 15),
    Device(".tif", "bilevel", 200, 11),
    Device(".tif", "bilevel", 600, 3),
    Device(".tif", "grey", 200, 3),
    Device(".png", "grey", 150, 4),
    Device(".jpg", "colour", 300, 4),
    Device(".jpg", "colour", 180, 8, photograph_side=2400),
    Device(".jpg", "colour", 280, 2, photograph_side=4000),
)


@dataclass(frozen=True)
class Sheet:
    """One page as a student handed it in. `answers` are those on it, by part number."""

    pdf: Path
    layout: PageLayout
    version: str
    page_number: int
    student_id: str
    answers: dict[int, SimulatedAnswer]
    # The answer kind of each of `answers`.
    kinds: dict[int, str]


class Batch(NamedTuple):
    """Sheets that one device scans into one file, or into a directory with a file for each."""

    path: Path
    device: Device
    # Its position among the device's batches.
    number: int
    sheets: Sequence[Sheet]

    def list_sides(self) -> list[tuple[Path, int, Sheet | None]]:
        """Return each scanned side's file, its position there from 1, and its sheet, or None for a back."""
        sides = [
            side for sheet in self.sheets for side in ((sheet, None) if self.device.is_duplex else (sheet,))
        ]
        if self.device.suffix in MULTI_PAGE_SUFFIXES:
            return [(self.path, position, side) for position, side in enumerate(sides, 1)]
        return [(self.path / f"{index:04}{self.device.suffix}", 1, side) for index, side in enumerate(sides)]


def build_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "bayes_practice", *map(str, arguments)]


def print_exam(directory: Path, set_text: str, student_ids: Sequence[str], version_count: int = 0) -> Path:
    """Write roster.csv in `directory`, print named papers or unnamed versions, and return the manifest."""
    directory.mkdir(parents=True)
    set_file, roster = directory / "set.toml", directory / "roster.csv"
    set_file.write_text(set_text)
    rows = (f"Student {number},{student_id}\n" for number, student_id in enumerate(student_ids, 1))
    roster.write_text(f"Name,Student ID\n{''.join(rows)}")
    recipients = ("--versions", version_count) if version_count else ("--roster", roster)
    command = build_command("print", set_file, *recipients, "--out", directory / "print")
    subprocess.run(command, check=True, capture_output=True)
    return directory / "print" / "manifest.json"


def take_exam(manifest: Path, student_ids: Sequence[str], rng: Random) -> Iterator[Sheet]:
    """Yield each student's sheets. Unnamed versions are handed out in turn."""
    pdfs = sorted(manifest.parent.glob("papers/*.pdf"))
    papers = list(zip(pdfs, read_scannable_papers(manifest).values(), strict=True))
    for index, student_id in enumerate(student_ids):
        pdf, (paper, layout) = papers[index % len(papers)]
        for page_number, page in enumerate(layout.pages, 1):
            parts = {box.number: paper.parts[box.number - 1].variant for box in page.answers if box.fields}
            answers = {number: simulate_answer(part, rng) for number, part in parts.items()}
            kinds = {number: part.answer_type.kind for number, part in parts.items()}
            yield Sheet(pdf, page, paper.code, page_number, student_id, answers, kinds)


def plan_batches(sheets: Sequence[Sheet], directory: Path, rng: Random) -> list[Batch]:
    """Shuffle `sheets`, lose a few, scan a few twice, and divide them among `DEVICES`."""
    stack = rng.sample(sheets, round(len(sheets) * (1 - MISSING_SHARE)))
    stack += rng.sample(stack, round(len(stack) * RESCANNED_SHARE))
    rng.shuffle(stack)
    batches, offset, sheets_per_weight = [], 0, len(stack) / sum(device.weight for device in DEVICES)
    for device in DEVICES:
        bounds = [round((offset + bound * device.weight) * sheets_per_weight) for bound in BATCH_BOUNDS]
        offset += device.weight
        for number, (start, stop) in enumerate(pairwise(bounds)):
            name = f"{device.name.replace(' ', '-')}-{number}"
            suffix = device.suffix if device.suffix in MULTI_PAGE_SUFFIXES else ""
            if start < stop:
                batches.append(Batch(directory / f"{name}{suffix}", device, number, stack[start:stop]))
    return batches


def write_batch(batch: Batch, digits_path: Path | None, seed: int) -> None:
    """Fill in and scan the sheets of `batch`."""
    device, files = batch.device, [file for file, _, _ in batch.list_sides()]
    files[0].parent.mkdir(parents=True, exist_ok=True)
    sides = _scan_sides(batch, digits_path, seed)
    if device.suffix in MULTI_PAGE_SUFFIXES:
        save_pages(batch.path, sides, device.dpi, is_bilevel=device.mode == "bilevel")
    else:
        for file, side in zip(files, sides, strict=True):
            save_pages(file, [side], 72 if device.photograph_side else device.dpi)


def _scan_sides(batch: Batch, digits_path: Path | None, seed: int) -> Iterator[Pixels]:
    device, rng = batch.device, Random(f"{seed} {batch.path.name}")
    for sheet in batch.sheets:
        page = rasterise_page(sheet.pdf, sheet.page_number - 1, device.dpi, device.mode == "colour")
        # A sheet that is scanned twice has the same writing both times.
        style = WritingStyle.from_seed(int(sheet.student_id))
        writer_rng = Random(f"{sheet.student_id} {sheet.page_number}")
        entries = {number: answer.entries for number, answer in sheet.answers.items()}
        writer = PageWriter(page, device.dpi, style, load_digits(digits_path), writer_rng)
        writer.fill_page(sheet.layout, entries, sheet.student_id)
        for side in (page, build_blank_back(page, rng)) if device.is_duplex else (page,):
            if device.photograph_side:
                yield simulate_photograph(side, device.photograph_side, rng)
            else:
                yield simulate_scan(side, device.dpi, rng, is_bilevel=device.mode == "bilevel")
