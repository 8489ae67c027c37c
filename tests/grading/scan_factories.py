"""Scanned paper work, stored without typesetting or scanning anything."""

import io
import secrets
from functools import cache

from django.db import transaction
from django.utils import timezone
from PIL import Image

from bayes_engine.problem_sets import PaperOptions
from exports.pdf.page_layout import (
    AnswerLayout,
    Box,
    PageCode,
    PageLayout,
    PaperLayout,
    WorkRegion,
    get_id_cells,
    get_identity_box,
)
from grading.models import PaperAnswer, PrintedLayout, ScanPage
from grading.printing.services import build_assignment_run, record_papers, start_print_run
from grading.scanned_work.services import confirm_answer, store_page_answers
from grading.scans.sorting.services import store_scanned_page
from grading.scores.student_dates import get_enrolled_students
from jobs.storage.services import store_object
from scanning.readings import (
    PIXELS_PER_MM,
    PageKind,
    PageReading,
    ScannedPage,
)
from tests.grading.factories import make_assignment
from tests.scanning.reading_factories import build_id_probabilities, build_reading

# Page 1 has the first two, and page 2 the paper task.
EXAM_PROBLEMS = ["beta-mean", "disease-after-positive", {"pool": ["error-base-rate"], "points": 5}]
PARTS_PER_PAGE = 2
IMAGE_SIZE = (210 * PIXELS_PER_MM, 297 * PIXELS_PER_MM)


def make_exam(course, problems=EXAM_PROBLEMS, *, version_count=0, **fields):
    """Create paper work with a named paper for each enrolled student, or with unnamed versions."""
    assignment = make_assignment(course, "paper", problems, **{"title": "Midterm"} | fields)
    run = build_assignment_run(assignment, None, PaperOptions())
    start_print_run(run, None if version_count else get_enrolled_students(assignment), version_count)
    run.job.delete()
    list(record_papers(run))
    for paper in run.papers.all():
        make_layout(paper)
    return assignment


def make_layout(paper):
    rows = list(paper.problems.select_related("variant").order_by("number"))
    identity = {} if paper.name else {"id_cells": get_id_cells("a4"), "identity_box": get_identity_box("a4")}
    pages = []
    for start in range(0, len(rows), PARTS_PER_PAGE):
        tops = {row: 30 + 110 * index for index, row in enumerate(rows[start : start + PARTS_PER_PAGE])}
        answers = [
            AnswerLayout(number=row.number, box=Box(20, top + 80, 170, 16))
            for row, top in tops.items()
            if not row.variant.problem.answer_type.is_manually_graded
        ]
        regions = [WorkRegion(number=row.number, box=Box(20, top, 170, 100)) for row, top in tops.items()]
        pages.append(PageLayout(answers=answers, work_regions=regions, **identity))
    layout = PaperLayout(token=secrets.token_hex(8).upper(), size="a4", pages=pages)
    return paper.layouts.create(token=layout.token, stored_layout=layout.model_dump(mode="json"))


def get_layout(assignment, student):
    return PrintedLayout.objects.get(paper__print_run__assignment=assignment, paper__membership=student)


def make_batch(assignment, name="stack.pdf"):
    return assignment.scan_batches.create(
        name=name, size=1, digest=secrets.token_hex(32), completed_at=timezone.now()
    )


@cache
def build_page_image():
    buffer = io.BytesIO()
    Image.new("L", IMAGE_SIZE, 240).save(buffer, "JPEG")
    return buffer.getvalue()


def make_scan_page(assignment, status, layout=None, page_number=None, reading=None, **fields):
    batch = assignment.scan_batches.first() or make_batch(assignment)
    defaults = {
        "index": batch.pages.count(),
        "image": store_object(build_page_image(), "image/jpeg"),
        "width": IMAGE_SIZE[0],
        "height": IMAGE_SIZE[1],
        "digest": secrets.token_hex(32),
        "code_text": PageCode("a4", layout.token, page_number).format_text() if layout else "",
        "is_registered": layout is not None,
        "stored_reading": (reading or PageReading()).model_dump(mode="json"),
    }
    return batch.pages.create(status=status, layout=layout, page_number=page_number, **defaults | fields)


@transaction.atomic
def place_page(assignment, student, page_number=1, texts=None, probability=0.99):
    """Store a page of the student's named paper, on which `texts` were read, and its answers."""
    page = make_scan_page(
        assignment,
        ScanPage.Status.PLACED,
        get_layout(assignment, student),
        page_number,
        build_reading(texts or {}, probability),
        assignment_instance=assignment.assignment_instances.get(membership=student),
    )
    store_page_answers(page)
    return page


def confirm_reading(problem_instance, text, staff):
    revisions = PaperAnswer.objects.filter(pk=problem_instance.pk).values_list("revision", flat=True)
    return confirm_answer(problem_instance, text, staff.user, revisions.first())


def build_scanned_page(layout=None, page_number=1, texts=None, student_id=None, **fields):
    """Return what the scanner gives for a page of `layout`, or without one for an unreadable page."""
    reading = build_reading(texts or {})
    if student_id is not None:
        reading = reading.model_copy(update={"id_probabilities": build_id_probabilities(student_id)})
    page = ScannedPage(0, PageKind.UNREADABLE, build_page_image(), *IMAGE_SIZE, secrets.token_hex(32))
    if layout:
        code = PageCode("a4", layout.token, page_number)
        page = page._replace(kind=PageKind.CODED, code=code, is_registered=True, reading=reading)
    return page._replace(**fields)


def scan_page(batch, *args, **fields):
    """Store the `build_scanned_page` of the arguments as the next page of `batch`, as the job does."""
    return store_scanned_page(batch, build_scanned_page(*args, **{"index": batch.pages.count()} | fields))
