"""Deletes the scans of a student who is being erased."""

from django.db.models import Q

from courses.models import Membership
from exports.pdf.page_layout import PageCode
from grading.models import PrintedLayout, ScanBatch, ScanPage


def erase_student_pages(student: Membership) -> None:
    """Delete the pages of `student`, and every scan of their named papers that is no other student's work.

    A page that was uploaded to another assignment has no layout, and is found by its code.
    """
    layouts = PrintedLayout.objects.filter(paper__membership=student)
    codes = [
        PageCode(layout.size, layout.token, page_number).format_text()
        for layout in (row.paper_layout for row in layouts)
        for page_number in range(1, len(layout.pages) + 1)
    ]
    is_named = Q(layout__in=layouts) | Q(code_text__in=codes)
    pages = ScanPage.objects.filter(
        Q(assignment_instance__membership=student) | Q(is_named, assignment_instance=None)
    )
    batch_ids = set(pages.values_list("batch", flat=True))
    pages.delete()
    # The file of one student's pages is often named after them.
    ScanBatch.objects.filter(pk__in=batch_ids, pages=None, chunks=None).delete()
