"""Sorts the foreign and unidentified pages again when the print runs of their assignment change."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q, QuerySet

from grading.models import Assignment, ScanPage
from grading.scans.sorting.services import lock_scan_pages, sort_page
from jobs.services import enqueue_job

Status = ScanPage.Status

SORT_JOB = "sort-scanned-pages"


def _get_sortable_pages(assignment: Assignment) -> QuerySet[ScanPage]:
    is_sortable = Q(status=Status.FOREIGN) | Q(status=Status.UNIDENTIFIED, layout__isnull=False)
    return ScanPage.objects.filter(is_sortable, batch__assignment=assignment).order_by("batch", "index")


def enqueue_sorting(assignment: Assignment) -> None:
    """Queue `sort_waiting_pages` after a change to the print runs of `assignment`, if any page waits."""
    if _get_sortable_pages(assignment).exists():
        enqueue_job(SORT_JOB, {"assignment": assignment.pk}, title=f"Sorting the scans of “{assignment}”")


def sort_waiting_pages(assignment: Assignment) -> Iterator[tuple[int, int]]:
    """Sort the foreign and unidentified pages again, one transaction each. Yield (done, total)."""
    pages = _get_sortable_pages(assignment)
    page_ids = list(pages.values_list("pk", flat=True))
    for completed, page_id in enumerate(page_ids, 1):
        with transaction.atomic():
            lock_scan_pages(assignment)
            if page := pages.filter(pk=page_id).first():
                sort_page(assignment, page, can_place=page.status == Status.FOREIGN or not page.decided_at)
        yield completed, len(page_ids)
