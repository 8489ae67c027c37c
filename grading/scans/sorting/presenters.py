"""What the pages that account for scans show about each scanned page."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from courses.models import Membership
from grading.models import Assignment, PrintedLayout, ScanPage
from grading.scanned_work.selectors import ScanImage, build_page_image
from grading.scans.sorting.identity_groups import IdentityGroup
from grading.scans.sorting.rules import get_page_reference
from grading.scans.sorting.selectors import (
    describe_layout_conflict,
    find_placed_original,
    get_course_layouts,
    get_placed_pages,
)
from scanning.duplicates import have_conflicting_readings

Status = ScanPage.Status


@dataclass
class PagePresenter:
    page: ScanPage
    assignment: Assignment

    @property
    def url(self) -> str:
        return self.assignment.build_url("scan-page", self.page.pk)

    @property
    def reference(self) -> str:
        return get_page_reference(self.page)

    @property
    def student(self) -> Membership | None:
        return self.page.assignment_instance.membership if self.page.assignment_instance else None

    @property
    def image(self) -> ScanImage | None:
        return build_page_image(self.page) if self.page.image_id else None

    @property
    def identity_image(self) -> ScanImage:
        return build_page_image(self.page, identity=1)

    @cached_property
    def original(self) -> PagePresenter | None:
        """The placed page of which this one is a duplicate."""
        instance = self.page.assignment_instance
        original = (
            find_placed_original(self.page, instance)
            if instance and self.page.status == Status.DUPLICATE
            else None
        )
        return PagePresenter(original, self.assignment) if original else None

    @property
    def differs_from_original(self) -> bool:
        return self.original is not None and have_conflicting_readings(
            self.original.page.reading, self.page.reading
        )

    @cached_property
    def foreign_layout(self) -> PrintedLayout | None:
        """The layout that the code of a foreign page names, unless it is unknown or of another course."""
        layouts = get_course_layouts(self.assignment).select_related("paper__print_run__assignment")
        code = self.page.code
        return layouts.filter(token=code.token).defer("stored_layout").first() if code else None


def list_proposal_notes(assignment: Assignment, group: IdentityGroup) -> list[str]:
    """Return what a person should know before they confirm the proposed student of `group`."""
    student, layout = group.proposal, group.pages[0].layout
    if student is None:
        return []
    notes = [f"{student} has dropped the course."] if student.dropped else []
    instance = assignment.assignment_instances.filter(membership=student).first()
    if not (instance and layout):
        return notes
    if conflict := describe_layout_conflict(instance, layout):
        return [*notes, conflict]
    repeated = get_placed_pages(instance).filter(page_number__in=[page.page_number for page in group.pages])
    if numbers := _format_page_numbers(
        repeated.order_by("page_number").values_list("page_number", flat=True)
    ):
        notes.append(f"{student} already has {numbers}. Another scan of a page is listed as a duplicate.")
    return notes


def _format_page_numbers(numbers: Iterable[int | None]) -> str:
    """Return text such as "pages 1, 3", or "" if there are no `numbers`."""
    texts = list(map(str, numbers))
    return f"page{'s' * (len(texts) > 1)} {', '.join(texts)}" if texts else ""
