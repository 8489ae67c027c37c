"""Lists the pages that students lack, and counts the scanned pages by status."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, QuerySet

from courses.models import Membership
from grading.models import (
    Assignment,
    PaperAnswer,
    PrintedLayout,
    ProblemInstance,
    ScanPage,
)
from grading.models.scans import STUDENT_PAGE_STATUSES
from grading.scans.sorting.selectors import UNRESOLVED_STATUSES, get_visible_pages

Status = ScanPage.Status


class MissingPages(NamedTuple):
    student: Membership
    # Empty if the student has no placed page at all.
    page_numbers: list[int]


def list_missing_pages(assignment: Assignment, students: QuerySet[Membership]) -> list[MissingPages]:
    """Return those of `students` whose paper is incomplete, and then those who have no page.

    A page is not missing once its answers are typed. Excused students are left out, and so is a student with
    no page who is dropped, has every answer typed, or has a mark for the whole assignment.
    """
    placed = ScanPage.objects.filter(assignment_instance__assignment=assignment, status=Status.PLACED)
    layouts = PrintedLayout.objects.filter(pk__in=placed.values("layout")).in_bulk()
    placed_numbers, student_layouts = defaultdict(set), {}
    for student_id, number, layout_id in placed.values_list(
        "assignment_instance__membership", "page_number", "layout"
    ):
        placed_numbers[student_id].add(number)
        student_layouts[student_id] = layouts.get(layout_id)
    typed_parts, unread_ids = _load_typed_parts(assignment)
    totals = assignment.overrides.filter(assignment_problem=None).order_by("pk")
    total_marks = dict(totals.values_list("membership", "points"))
    excused = assignment.extensions.filter(excused=True)

    incomplete, absent = [], []
    for student in students.exclude(pk__in=excused.values("membership")).select_related("section"):
        typed = typed_parts[student.pk]
        if layout := student_layouts.get(student.pk):
            # Validating every layout would take most of this function's time.
            numbers = [
                number
                for number in range(1, len(layout.stored_layout["pages"]) + 1)
                if number not in placed_numbers[student.pk] and not _is_page_typed(layout, number, typed)
            ]
            incomplete += [MissingPages(student, numbers)] if numbers else []
        elif not student.dropped and total_marks.get(student.pk) is None:
            absent += [MissingPages(student, [])] if not typed or student.pk in unread_ids else []
    return incomplete + absent


def _load_typed_parts(assignment: Assignment) -> tuple[defaultdict[int, set[int]], set[int]]:
    """Return the numbers of the typed parts by student id, and the students who have an unread answer."""
    rows = ProblemInstance.objects.filter(
        assignment_instance__assignment=assignment, assignment_problem__is_manually_graded=False
    )
    typed_parts = defaultdict(set)
    typed = rows.filter(paper_answer__state=PaperAnswer.State.TYPED)
    for student_id, number in typed.values_list("assignment_instance__membership", "number"):
        typed_parts[student_id].add(number)
    unread_ids = rows.filter(paper_answer=None).values_list("assignment_instance__membership", flat=True)
    return typed_parts, set(unread_ids.distinct())


def _is_page_typed(layout: PrintedLayout, page_number: int, typed_parts: set[int]) -> bool:
    answers = layout.paper_layout.pages[page_number - 1].answers if typed_parts else ()
    return bool(answers) and all(answer.number in typed_parts for answer in answers)


class PageCounts(NamedTuple):
    # The number of pages that have each `ScanPage.Status`.
    by_status: dict[str, int]
    # The number of students who have some pages but not all, and who have none.
    incomplete_count: int
    absent_count: int

    @property
    def unidentified_count(self) -> int:
        return self.by_status[Status.UNIDENTIFIED]

    @property
    def unresolved_count(self) -> int:
        """The number of duplicate, unreadable and foreign pages."""
        return sum(self.by_status[status] for status in UNRESOLVED_STATUSES)

    @property
    def placed_count(self) -> int:
        """The number of pages that are a student's work, including extra working."""
        return sum(self.by_status[status] for status in STUDENT_PAGE_STATUSES)

    @property
    def missing_count(self) -> int:
        """The number of students who lack some or all pages."""
        return self.incomplete_count + self.absent_count


def count_scan_pages(assignment: Assignment, students: QuerySet[Membership]) -> PageCounts:
    """Return the counts of `get_visible_pages` and of `list_missing_pages`, in constant queries."""
    rows = get_visible_pages(assignment, students).order_by().values_list("status").annotate(Count("pk"))
    missing = list_missing_pages(assignment, students)
    incomplete_count = sum(bool(row.page_numbers) for row in missing)
    return PageCounts(
        dict.fromkeys(Status.values, 0) | dict(rows), incomplete_count, len(missing) - incomplete_count
    )
