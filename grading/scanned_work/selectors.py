"""Reads a student's scanned pages, the regions of them that show one part, and the answers to review."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from courses.models import Membership
from exports.pdf.page_layout import PageLayout
from grading.models import Assignment, AssignmentInstance, PaperAnswer, ProblemInstance, ScanPage
from grading.models.instances import build_not_void_condition
from grading.models.scans import REVIEW_STATES, STUDENT_PAGE_STATUSES


class ScanImage(NamedTuple):
    """A crop of `page`, with its size in pixels."""

    page: ScanPage
    url: str
    width: int
    height: int

    @property
    def is_whole_page(self) -> bool:
        return (0, 0, self.width, self.height) == self.page.get_crop_bounds()


def get_student_answers(assignment: Assignment, students: QuerySet[Membership]) -> QuerySet[PaperAnswer]:
    """Return the answers of `students` to `assignment`, in any state."""
    return PaperAnswer.objects.filter(
        problem_instance__assignment_instance__assignment=assignment,
        problem_instance__assignment_instance__membership__in=students.order_by().values("pk"),
    )


def get_review_queue(assignment: Assignment, students: QuerySet[Membership]) -> QuerySet[PaperAnswer]:
    """Return the answers of `students` that need a person.

    An answer to a void part does only if a later part that counts can follow through from it.
    """
    counted_parts = ProblemInstance.objects.filter(
        build_not_void_condition(),
        assignment_instance=OuterRef("problem_instance__assignment_instance"),
        problem_number=OuterRef("problem_instance__problem_number"),
        number__gte=OuterRef("problem_instance__number"),
        assignment_problem__is_manually_graded=False,
    )
    return get_student_answers(assignment, students).filter(Exists(counted_parts), state__in=REVIEW_STATES)


def get_student_pages(instance: AssignmentInstance | int) -> list[ScanPage]:
    """Return the placed pages of `instance` in order, and then its extra pages."""
    rows = ScanPage.objects.filter(assignment_instance=instance, status__in=STUDENT_PAGE_STATUSES)
    pages = list(
        rows.select_related("layout")
        .defer("stored_reading")
        .order_by("-status", "page_number", "batch", "index")
    )
    # Pages share one object for each layout, so that it is validated once.
    layouts = {page.layout_id: page.layout for page in pages}
    for page in pages:
        page.layout = layouts[page.layout_id]
    return pages


def build_page_image(page: ScanPage, **region: int) -> ScanImage:
    """Return the image of `page` that `ScanPage.get_image_url` gives for `region`."""
    left, top, right, bottom = page.get_crop_bounds(**region)
    return ScanImage(page, page.get_image_url(**region), right - left, bottom - top)


def list_work_images(
    problem_instance: ProblemInstance, pages: Iterable[ScanPage] | None = None
) -> list[ScanImage]:
    """Return the regions that hold the working for `problem_instance`. `pages` are `get_student_pages`."""
    number = problem_instance.number
    pages = get_student_pages(problem_instance.assignment_instance_id) if pages is None else pages
    return [build_page_image(page, work=number) for page in list_work_pages(number, pages)]


def list_work_pages(number: int, pages: Iterable[ScanPage]) -> list[ScanPage]:
    """Return the placed pages among `pages` on which part `number` is printed."""
    return [
        page
        for page in pages
        if page.status == ScanPage.Status.PLACED and _has_part(page.page_layout, number)
    ]


def list_missing_page_numbers(pages: Iterable[ScanPage], number: int | None = None) -> list[int]:
    """Return the pages of a student's paper, or of its part `number`, that are not placed among `pages`."""
    layouts = {page.page_number: page.layout for page in pages if page.status == ScanPage.Status.PLACED}
    layout = next(filter(None, layouts.values()), None)
    return [
        page_number
        for page_number, page_layout in enumerate(layout.paper_layout.pages if layout else (), 1)
        if page_number not in layouts and (number is None or _has_part(page_layout, number))
    ]


def _has_part(layout: PageLayout | None, number: int) -> bool:
    return layout is not None and any(region.number == number for region in layout.work_regions)


def get_scanned_pages(assignment: Assignment) -> QuerySet[ScanPage]:
    """Return the pages that are some student's work. If there are none, the papers are marked by eye."""
    statuses = (*STUDENT_PAGE_STATUSES, ScanPage.Status.UNIDENTIFIED)
    return ScanPage.objects.filter(batch__assignment=assignment, status__in=statuses)


def list_spare_pages(pages: Iterable[ScanPage]) -> list[ScanPage]:
    """Return those of `pages` that can hold the working of any part: spare pages and extra sheets."""
    return [
        page
        for page in pages
        if page.status == ScanPage.Status.EXTRA or (page.page_layout and page.page_layout.is_spare)
    ]
