"""Simulates the scans of a one-page paper. The pages are drawn and their readings made up, which is quick."""

import io
import secrets
from collections.abc import Mapping, Sequence

lazy from PIL import Image, ImageDraw

from bayes_engine.problem_sets import PaperOptions
from courses.models import Membership
from exports.pdf.page_layout import (
    PAGE_DIMENSIONS,
    TOKEN_LENGTH,
    AnswerLayout,
    Box,
    CellRow,
    FieldLayout,
    PageCode,
    PageLayout,
    PaperLayout,
    WorkRegion,
)
from grading.demo.simulation import StudentSimulator
from grading.models import Assignment, PrintedPaper, PrintedProblem
from grading.printing.services import build_assignment_run, record_papers, start_print_run
from grading.scans.sorting.services import store_scanned_page
from jobs.models import Job
from jobs.storage.services import calculate_digest
from scanning.readings import PIXELS_PER_MM, Candidate, FieldReading, PageKind, PageReading, ScannedPage

# Each has one number as its answer.
SCANNED_PROBLEMS = "beta-mean next-trial gamma-poisson-mean"

_CELL_COUNT = 8
_WIDTH, _HEIGHT = (round(length * PIXELS_PER_MM) for length in PAGE_DIMENSIONS["a4"])


def simulate_scans(exam: Assignment, staff: Membership, simulator: StudentSimulator) -> None:
    """Print `exam` for the students of `simulator`, and store their pages. The last page has no QR code."""
    print_run = build_assignment_run(exam, staff.user, PaperOptions())
    start_print_run(print_run, simulator.skills)
    # The run's page typesets the files on request.
    assert print_run.job_id
    Job.objects.filter(pk=print_run.job_id).delete()
    list(record_papers(print_run))
    papers = list(print_run.papers.select_related("membership").order_by("pk"))
    batch = exam.scan_batches.create(
        name="sample-scans.pdf",
        size=30_000 * len(papers),
        digest=secrets.token_hex(32),
        uploaded_by=staff.user,
        uploaded_at=exam.due_at,
        completed_at=exam.due_at,
        page_count=len(papers),
    )
    for index, paper in enumerate(papers):
        page = _simulate_page(index, paper, simulator)
        if paper is papers[-1]:
            page = page._replace(
                kind=PageKind.UNREADABLE, code=None, is_registered=False, reading=PageReading()
            )
        store_scanned_page(batch, page)


def _simulate_page(index: int, paper: PrintedPaper, simulator: StudentSimulator) -> ScannedPage:
    """Store a layout for `paper`, and return its page with the student's answers."""
    assert paper.membership
    rows, rng = list(paper.problems.select_related("variant").order_by("number")), simulator.rng
    token = secrets.token_hex(TOKEN_LENGTH // 2).upper()
    layout = PaperLayout(token=token, size="a4", pages=(_build_page_layout(len(rows)),))
    paper.layouts.create(token=token, stored_layout=layout.model_dump(mode="json"))
    texts = {row.number: simulator.simulate_entry(row.variant, paper.membership) for row in rows}
    readings: dict[int, tuple[FieldReading, ...]] = {
        number: (FieldReading((Candidate(text, 0.99 if rng.random() < 0.9 else 0.5),)),)
        for number, text in texts.items()
    }
    image = _draw_page(paper, rows, layout.pages[0], texts)
    return ScannedPage(
        *(index, PageKind.CODED, image, _WIDTH, _HEIGHT, calculate_digest(image)),
        code=PageCode("a4", token, 1),
        is_registered=True,
        reading=PageReading(answers=readings),
    )


def _build_page_layout(part_count: int) -> PageLayout:
    answers, regions = [], []
    for number in range(1, part_count + 1):
        top = 80 * number - 40
        row, correction_row = (
            CellRow(box=Box(left, top + 55, 7 * _CELL_COUNT, 9), cell_count=_CELL_COUNT) for left in (25, 95)
        )
        field = FieldLayout(has_options=False, row=row, correction_row=correction_row)
        answers.append(AnswerLayout(number=number, box=Box(22, top + 49, 132, 18), fields=(field,)))
        regions.append(WorkRegion(number=number, box=Box(20, top, 170, 70)))
    return PageLayout(answers=tuple(answers), work_regions=tuple(regions))


def _draw_page(
    paper: PrintedPaper, rows: Sequence[PrintedProblem], layout: PageLayout, texts: Mapping[int, str]
) -> bytes:
    """Return a JPEG of the page, with `texts`, by part number, in its cells."""
    image = Image.new("L", (_WIDTH, _HEIGHT), 250)
    draw = ImageDraw.Draw(image)

    def draw_text(x: float, y: float, text: str, font_size: int = 22, anchor: str = "ls") -> None:
        draw.text((x * PIXELS_PER_MM, y * PIXELS_PER_MM), text, 30, font_size=font_size, anchor=anchor)

    draw_text(20, 22, "Sample data: a generated page, not a scan", 32)
    draw_text(20, 30, f"Student ID {paper.student_id}, version {paper.code}")
    for row, answer, region in zip(rows, layout.answers, layout.work_regions, strict=True):
        draw_text(20, region.box.y + 8, f"Problem {row.number}", 28)
        field = answer.fields[0]
        for label, cells in (("Answer", field.row), ("Correction", field.correction_row)):
            draw_text(cells.box.x, cells.box.y - 2, label, 18)
            for x, y, width, height in cells.list_cells():
                corners = [value * PIXELS_PER_MM for value in (x, y, x + width, y + height)]
                draw.rectangle(corners, outline=0)
        for character, cell in zip(texts[row.number], field.row.list_cells(), strict=False):
            draw_text(cell.x + cell.width / 2, cell.y + cell.height - 2, character, 40, "ms")
    buffer = io.BytesIO()
    image.save(buffer, "JPEG")
    return buffer.getvalue()
