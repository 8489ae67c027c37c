"""Keeps or discards all the pages of a rescanned stack at once."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched, chain
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import AuditEntry, ScanBatch, ScanPage
from grading.scans.sorting.identity_groups import PagePosition, iter_groups, load_roster
from grading.scans.sorting.selectors import find_placed_original, get_visible_pages
from grading.scans.sorting.services import lock_scan_pages, replace_page
from jobs.models import Job
from jobs.services import enqueue_job
from scanning.duplicates import have_conflicting_readings

Status = ScanPage.Status

RESCAN_JOB = "use-rescanned-pages"

PAGE_BATCH_SIZE = 500


def _get_duplicates(batch: ScanBatch, staff: Membership) -> QuerySet[ScanPage]:
    students = get_visible_students(staff, include_dropped=True)
    return get_visible_pages(batch.assignment, students).filter(batch=batch, status=Status.DUPLICATE)


def _find_rescans(batch: ScanBatch, staff: Membership) -> dict[int | None, list[UUID]]:
    """Return the ids of the pages of `batch` that repeat a visible placed page, by assignment instance id.

    If the answers on one page differ, the whole paper may be another student's, and is left out.
    """
    assignment = batch.assignment
    placed = get_visible_pages(assignment, get_visible_students(staff, include_dropped=True))
    columns = ("assignment_instance__membership", "page_number", "layout__paper__code")
    original_ids = {
        row[1:]: row[0] for row in placed.filter(status=Status.PLACED).values_list("pk", *columns)
    }
    keys = {row[0]: row[1:] for row in _get_duplicates(batch, staff).values_list("pk", *columns)}
    for group in iter_groups(assignment, load_roster(assignment), PagePosition()):
        if group.proposal and group.paper:
            pages = (page for page in group.pages if page.batch_id == batch.pk)
            keys |= {page.pk: (group.proposal.pk, page.page_number, group.paper.code) for page in pages}
    pairs = [(pk, original_ids[key]) for pk, key in keys.items() if key in original_ids]
    page_ids, conflicting_ids = defaultdict(list), set()
    for chunk in batched(pairs, PAGE_BATCH_SIZE, strict=False):
        stored = ScanPage.objects.in_bulk(list(chain.from_iterable(chunk)))
        for page, original in (
            (stored.get(page_id), stored.get(original_id)) for page_id, original_id in chunk
        ):
            if page and original:
                page_ids[original.assignment_instance_id].append(page.pk)
                if have_conflicting_readings(original.reading, page.reading):
                    conflicting_ids.add(original.assignment_instance_id)
    return {pk: ids for pk, ids in page_ids.items() if pk not in conflicting_ids}


def discard_rescans(batch: ScanBatch, staff: Membership) -> int:
    """Discard the pages of `batch` that repeat a placed page, and return their number. No mark changes."""
    started_at, count = timezone.now(), 0
    # Compared before the transaction, which would otherwise block students' saves on SQLite.
    page_ids = _find_rescans(batch, staff)
    waiting = batch.pages.filter(status__in=(Status.DUPLICATE, Status.UNIDENTIFIED))
    with transaction.atomic():
        lock_scan_pages(batch.assignment)
        for instance_id, ids in page_ids.items():
            count += (
                waiting.filter(pk__in=ids)
                .exclude(decided_at__gt=started_at)
                .update(
                    status=Status.DISCARDED,
                    assignment_instance=instance_id,
                    decided_by=staff.user,
                    decided_at=started_at,
                )
            )
        if count:
            _log_change(batch, staff, f"Discarded {count} rescanned page{pluralize(count)} of “{batch}”.")
    return count


@transaction.atomic
def enqueue_rescan_use(batch: ScanBatch, staff: Membership) -> Job:
    """Queue and return the job that runs `use_rescans`. Raises `TooManyJobsError`."""
    assignment = batch.assignment
    _log_change(batch, staff, f"Chose the rescanned pages of “{batch}” instead of the earlier scans.")
    return enqueue_job(
        RESCAN_JOB,
        {"course": assignment.course_id, "batch": batch.pk},
        owner=staff.user,
        title=f"Using the scans of “{batch}”",
        key=f"{RESCAN_JOB}:{batch.pk}:{staff.pk}",
        next_url=assignment.build_url("scan-pages"),
    )


def use_rescans(batch: ScanBatch, staff: Membership) -> Iterator[tuple[int, int]]:
    """Place each duplicate of `batch` that shows the same sheet as the placed page. No mark is lost.

    Yields the number of pages that are done, and their total.
    """
    duplicates = _get_duplicates(batch, staff)
    page_ids = list(chain.from_iterable(_find_rescans(batch, staff).values()))
    for completed, page_id in enumerate(page_ids, 1):
        with transaction.atomic():
            lock_scan_pages(batch.assignment)
            new = duplicates.filter(pk=page_id).first()
            old = new and new.assignment_instance and find_placed_original(new, new.assignment_instance)
            if new and old and not have_conflicting_readings(old.reading, new.reading):
                for page in (old, new):
                    page.decided_by, page.decided_at = staff.user, timezone.now()
                replace_page(old, new)
        yield completed, len(page_ids)


def _log_change(batch: ScanBatch, staff: Membership, text: str) -> None:
    AuditEntry.objects.create(assignment=batch.assignment, text=text, created_by=staff.user)
