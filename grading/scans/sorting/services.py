"""Stores each scanned page, and gives it to its student where no person is needed."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from grading.issuing.services import issue_assignment_instances
from grading.locks import lock_assignment_marks, lock_course_grades
from grading.models import (
    Assignment,
    AssignmentInstance,
    PrintedLayout,
    PrintedPaper,
    PrintedProblem,
    ScanBatch,
    ScanPage,
)
from grading.printing.adoption.selectors import get_examined_students
from grading.printing.adoption.services import record_student_papers
from grading.scanned_work.services import (
    delete_pages_and_answers,
    move_page_answers,
    remove_page_answers,
    store_page_answers,
)
from grading.scans.sorting.selectors import (
    can_mix_layout,
    find_coded_layout,
    find_placed_original,
    get_paper_holders,
)
from jobs.storage.services import store_object
from scanning.duplicates import have_conflicting_readings
from scanning.readings import PageKind, ScannedPage

Status = ScanPage.Status


def lock_scan_pages(assignment: Assignment) -> None:
    """Block other changes to the pages of `assignment`. Recording a paper needs the course's lock too."""
    lock_course_grades(assignment.course_id)
    lock_assignment_marks(assignment)


def store_scanned_page(batch: ScanBatch, scanned_page: ScannedPage) -> ScanPage:
    """Store and sort `scanned_page` of `batch`, and return its row. Call it outside any transaction.

    Idempotent. Raises `StorageError`.
    """
    stored = batch.pages.filter(index=scanned_page.index)
    if existing := stored.first():
        return existing
    page = ScanPage(
        batch=batch,
        index=scanned_page.index,
        status=Status.BLANK if scanned_page.kind == PageKind.BLANK else Status.UNREADABLE,
        width=scanned_page.width,
        height=scanned_page.height,
        digest=scanned_page.digest,
        code_text=scanned_page.code.format_text() if scanned_page.code else "",
        is_registered=scanned_page.is_registered,
        stored_reading=scanned_page.reading.model_dump(mode="json"),
        error=scanned_page.error,
    )
    was_repeated = _is_repeated(page)
    if scanned_page.image and not was_repeated:
        page.image = store_object(scanned_page.image, "image/jpeg")
    with transaction.atomic():
        lock_scan_pages(batch.assignment)
        if existing := stored.first():
            return existing
        if _is_repeated(page):
            page.status, page.image, page.stored_reading = Status.REPEATED, None, {}
            page.save()
            return page
        if not was_repeated:
            sort_page(batch.assignment, page)
            return page
    # The earlier page has just been deleted, so this one needs its image after all.
    return store_scanned_page(batch, scanned_page)


def _is_repeated(page: ScanPage) -> bool:
    if page.error:
        return False
    others = ScanPage.objects.filter(batch__assignment=page.batch.assignment_id, digest=page.digest, error="")
    # The blank backs of one file can have identical pixels.
    if page.status == Status.BLANK:
        others = others.exclude(batch=page.batch)
    return others.exclude(status=Status.REPEATED).exists()


def sort_page(assignment: Assignment, page: ScanPage, *, can_place: bool = True) -> None:
    """Save `page`, which has no answers stored, with the status that its QR code implies.

    Without `can_place`, it goes to no student. The caller must hold `lock_scan_pages`.
    """
    layout, code = find_coded_layout(assignment, page), page.code
    page.assignment_instance, page.layout = None, layout
    page.page_number = code.page_number if code and layout else None
    if can_place and layout and (instance := _find_owner(assignment, layout)):
        place_page(page, instance)
        return
    if layout or page.is_spare_sheet:
        page.status = Status.UNIDENTIFIED
    elif page.status != Status.BLANK:
        page.status = Status.FOREIGN if code else Status.UNREADABLE
    page.save()


def _find_owner(assignment: Assignment, layout: PrintedLayout) -> AssignmentInstance | None:
    """Return the instance of the only student who can have written on the named paper of `layout`."""
    paper = layout.paper
    if paper.membership_id is None:
        return None
    issue_assignment_instances(assignment, assignment.course.memberships.filter(pk=paper.membership_id))
    holders = list(get_paper_holders(assignment, paper)[:2]) or _record_reprint(assignment, paper)
    if len(holders) != 1 or not can_mix_layout(holder := holders[0], layout):
        return None
    # A merge can leave the record with a dropped duplicate of the student who is named on the paper.
    return holder if holder.membership_id == paper.membership_id or not holder.membership.dropped else None


def _record_reprint(assignment: Assignment, paper: PrintedPaper) -> list[AssignmentInstance]:
    """Record `paper` for its student, if they have only another printing of its variants, and no work yet.

    Return its holders.
    """
    first_variants = PrintedProblem.objects.filter(paper=paper, number=1).values("variant")
    instances = assignment.assignment_instances.filter(
        membership=paper.membership_id, paper__problems__variant__in=first_variants, scan_pages=None
    ).exclude(membership__in=get_examined_students(assignment))
    if codes := dict(instances.values_list("membership", "paper__code")):
        record_student_papers(assignment, dict.fromkeys(codes, paper), codes, None)
    return list(get_paper_holders(assignment, paper))


def place_page(page: ScanPage, instance: AssignmentInstance) -> None:
    """Save `page` as a page of the paper on record for `instance`, or as a duplicate if they have that page.

    The caller must hold `lock_scan_pages`.
    """
    is_duplicate = find_placed_original(page, instance) is not None
    page.assignment_instance, page.status = instance, Status.DUPLICATE if is_duplicate else Status.PLACED
    page.save()
    if not is_duplicate:
        store_page_answers(page)


def replace_page(old: ScanPage, new: ScanPage) -> None:
    """Discard the placed page `old`, and place its duplicate `new`. The caller must hold `lock_scan_pages`.

    If they seem to show one sheet, its readings and marks are kept.
    """
    is_same_sheet = not have_conflicting_readings(old.reading, new.reading)
    if not is_same_sheet:
        remove_page_answers(old)
    old.status, new.status = Status.DISCARDED, Status.PLACED
    old.save()
    new.save()
    if is_same_sheet:
        move_page_answers(old, new)
    store_page_answers(new)


def delete_pages(pages: QuerySet[ScanPage]) -> None:
    """Delete `pages` with their readings. The oldest remaining duplicate of a placed page replaces it.

    The caller must hold `lock_assignment_marks`.
    """
    page_ids = list(pages.values_list("pk", flat=True))
    duplicates = ScanPage.objects.filter(status=Status.DUPLICATE).exclude(pk__in=pages.values("pk"))
    has_duplicate = Exists(
        duplicates.filter(
            assignment_instance=OuterRef("assignment_instance"), page_number=OuterRef("page_number")
        )
    )
    for page in pages.filter(has_duplicate, status=Status.PLACED).select_related("assignment_instance"):
        replacements = duplicates.filter(
            assignment_instance=page.assignment_instance, page_number=page.page_number
        )
        replace_page(page, replacements.earliest("batch", "index"))
    delete_pages_and_answers(ScanPage.objects.filter(pk__in=page_ids))
